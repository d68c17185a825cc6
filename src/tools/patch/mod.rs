//! Implements `apply_patch`, which adds, changes, moves and deletes files as one change set.

mod files;
mod outcome;
mod preview;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use preview::PatchPreviewer;
use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::parse;
use super::context::{Context, ToolError};
use super::tool::{FileCall, Previewer, Proposal, Tool, ToolKind, spec};
use super::{edit, write};
use crate::conversation::{Report, ToolSpec};
use crate::effect::FileChange;
use crate::text::patch::{self, Action, FilePatch, Parser};

pub const NAME: &str = "apply_patch";
const MAX_FILES: usize = 1000;
const GRAMMAR: &str = include_str!("../../../assets/patch.lark");

const DESCRIPTION: &str = "\
Change, add, move or delete files, all or none. The patch is plain text:
*** Begin Patch
*** Update File: PATH
*** Move to: PATH (optional)
@@ a line above, such as the function's first (optional)
 three lines that stay, before and after
-a line to remove
+a line to add
*** Add File: PATH
+each line
*** Delete File: PATH
*** End Patch";

/// The tool `apply_patch`.
pub struct ApplyPatch;

/// The arguments of `apply_patch`.
#[derive(Deserialize)]
struct Arguments<'a> {
    input: &'a str,
}

impl Tool for ApplyPatch {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            text_grammar: Some(GRAMMAR),
            ..spec(
                NAME,
                DESCRIPTION,
                &["input"],
                json!({ "input": { "type": "string" } }),
            )
        }
    }

    fn subject(&self) -> &str {
        "input"
    }

    fn shown_subject(&self, input: &str) -> String {
        let mut parser = Parser::default();
        // The paths before a bad line still say what the call was about.
        let _ = input.lines().try_for_each(|line| parser.push_line(line));
        let mut paths: Vec<&str> = parser.files.iter().map(|file| file.path.as_str()).collect();
        let mut named = HashSet::new();
        paths.retain(|path| named.insert(*path));
        paths.join(", ")
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Change
    }

    fn previewer(&self) -> Option<Box<dyn Previewer>> {
        Some(Box::<PatchPreviewer>::default())
    }

    fn file_calls(&self, arguments: &Value) -> Vec<FileCall> {
        let files =
            patch::parse(arguments["input"].as_str().unwrap_or_default()).unwrap_or_default();
        files.iter().flat_map(as_file_calls).collect()
    }

    fn propose(&self, arguments: &Value, context: &Context) -> Result<Proposal, ToolError> {
        let Arguments { input } = parse(arguments)?;
        let files = patch::parse(input)
            .map_err(|error| ToolError::new(format!("Nothing was changed: {error}")))?;
        if files.len() > MAX_FILES {
            return Err(ToolError::new(format!(
                "Nothing was changed: a patch may have {MAX_FILES} files; split it"
            )));
        }
        let changes = changes(&files, context).map_err(|error| match error {
            ToolError::Failed(why) => ToolError::new(format!("Nothing was changed: {why}")),
            other => other,
        })?;
        if changes.is_empty() {
            return Ok(Report::ok(
                "The files already have this content, so nothing changed.",
                "unchanged",
            )
            .into());
        }
        Ok(Proposal::change(changes))
    }
}

fn changes(sections: &[FilePatch], context: &Context) -> Result<Vec<FileChange>, ToolError> {
    let outcomes = outcome::of(sections, context)?;
    let mut changes = Vec::new();
    for index in 0..outcomes.len() {
        if context.stop.is_cancelled() {
            return Err(ToolError::new("the user stopped the turn"));
        }
        changes.extend(files::change(index, &outcomes, context)?);
    }
    let mut places = HashSet::new();
    for side in changes.iter().flat_map(|change| change.by_path()) {
        if !places.insert(side.location.real()) {
            let path = side.location.shown();
            return Err(ToolError::new(format!(
                "the patch names {path} twice; name it once"
            )));
        }
    }
    Ok(changes)
}

fn as_file_calls(FilePatch { path, action }: &FilePatch) -> Vec<FileCall> {
    let call = |tool, arguments, leaves_file| FileCall {
        tool,
        arguments,
        leaves_file,
    };
    match action {
        Action::Add(content) => vec![call(
            write::NAME,
            json!({ "path": path, "content": content }),
            true,
        )],
        Action::Delete => vec![call(
            write::NAME,
            json!({ "path": path, "content": "" }),
            false,
        )],
        Action::Update { move_to, chunks } => {
            let edits: Value = chunks
                .iter()
                .map(|chunk| json!({ "old_text": chunk.old_text(), "new_text": chunk.new_text() }))
                .collect();
            let mut calls = vec![call(
                edit::NAME,
                json!({ "path": path, "edits": edits }),
                move_to.is_none(),
            )];
            calls.extend(
                move_to
                    .iter()
                    .map(|path| call(edit::NAME, json!({ "path": path, "edits": edits }), true)),
            );
            calls
        }
    }
}
