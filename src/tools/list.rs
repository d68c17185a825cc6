//! Implements `list_files`, which lists a folder as deep as fits.

use std::collections::BTreeMap;
use std::sync::mpsc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::parse;
use super::context::{Context, ToolError};
use super::tool::{NOTE_BYTES, Proposal, Tool, ToolKind, spec};
use super::walk::Walk;
use crate::conversation::{Report, ToolSpec};
use crate::text::{count, head};

const MAX_ENTRIES: usize = 500;

/// The tool `list_files`.
pub struct ListFiles;

/// The arguments of `list_files`.
#[derive(Deserialize)]
struct Arguments<'a> {
    path: Option<&'a str>,
    glob: Option<&'a str>,
}

impl Tool for ListFiles {
    fn spec(&self) -> ToolSpec {
        let properties = json!({
            "path": { "type": "string" },
            "glob": { "type": "string", "description": "Such as *.rs" },
        });
        spec(
            "list_files",
            "List the files under a folder, without ignored ones.",
            &[],
            properties,
        )
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Read
    }

    fn propose(&self, arguments: &Value, context: &Context) -> Result<Proposal, ToolError> {
        let Arguments { path, glob } = parse(arguments)?;
        let walk = Walk::new(path, glob, context)?;
        let (sender, found) = mpsc::channel();
        walk.run(|| |file| drop(sender.send(file.location.shown().to_owned())));
        let mut files: Vec<String> = found.try_iter().collect();
        if files.is_empty() {
            return Ok(Report::ok(
                format!("No files.{}", walk.skipped.notes()),
                count(0, "file"),
            )
            .into());
        }
        files.sort_unstable();
        let start_depth = match walk.start().shown() {
            "." => 0,
            start => start.split('/').count(),
        };
        let output = listing(&files, start_depth, context.limits.result_bytes());
        Ok(Report::ok(output, count(files.len(), "file")).into())
    }
}

/// Lists as deep as fits. What lies deeper is counted by folder.
fn listing(files: &[String], start_depth: usize, bytes: usize) -> String {
    let deepest = files
        .iter()
        .map(|file| file.matches('/').count())
        .max()
        .unwrap_or(0);
    let mut entries = folded_at(files, start_depth);
    for depth in start_depth + 1..=deepest {
        let deeper = folded_at(files, depth);
        if deeper.len() > MAX_ENTRIES {
            break;
        }
        entries = deeper;
    }
    let mut output = String::new();
    for (shown, (name, files)) in entries.iter().enumerate() {
        let line = if name.ends_with('/') {
            format!("{name} ({})\n", count(*files, "file"))
        } else {
            format!("{name}\n")
        };
        if shown == MAX_ENTRIES || output.len() + line.len() + NOTE_BYTES > bytes {
            return format!(
                "{output}[{} more. Narrow it with path or glob.]",
                entries.len() - shown
            );
        }
        output += &line;
    }
    output
}

/// The files down to this depth, and the folders at it, each with the number of files that it
/// stands for.
fn folded_at(files: &[String], depth: usize) -> BTreeMap<&str, usize> {
    let mut entries = BTreeMap::new();
    for file in files {
        let entry = match file.match_indices('/').nth(depth) {
            Some((slash, _)) => head(file, slash + 1),
            None => file,
        };
        *entries.entry(entry).or_default() += 1;
    }
    entries
}
