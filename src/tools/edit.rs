//! Implements `edit_file`, which replaces parts of a file.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::context::{Context, ToolError};
use super::target::Target;
use super::tool::{Previewer, Proposal, Tool, ToolKind, parse, spec};
use crate::conversation::{Seen, ToolSpec};
use crate::effect::{Preview, Remark};
use crate::text::json_stream::{PathSegment, Token};
use crate::text::matcher::{self, Match, Mismatch};
use crate::text::revision::Revision;
use crate::text::{head, span};

const MAX_EDITS: usize = 1000;

/// The tool `edit_file`.
pub struct EditFile;

/// The arguments of `edit_file`.
#[derive(Deserialize)]
struct Arguments {
    path: String,
    edits: Vec<Edit>,
}

/// One replacement.
#[derive(Default, Deserialize)]
struct Edit {
    old_text: String,
    new_text: String,
    replace_all: Option<bool>,
}

impl Edit {
    fn find(
        &self,
        target: &Target,
        revision: &Revision,
        context: &Context,
    ) -> Result<Match, Mismatch> {
        let old = target.file.plain(&self.old_text);
        let new = target.file.plain(&self.new_text);
        let room = context
            .limits
            .file_bytes()
            .checked_sub(revision.text.text().len())
            .ok_or(Mismatch::TooLarge)?;
        matcher::find(
            &revision.text,
            &old,
            &new,
            self.replace_all == Some(true),
            room + target.text().text().len(),
        )
    }
}

impl Tool for EditFile {
    fn spec(&self) -> ToolSpec {
        let edit = json!({
            "old_text": {
                "type": "string",
                "description": "Copied exactly, with just enough around it to be unique",
            },
            "new_text": { "type": "string" },
            "replace_all": { "type": "boolean" },
        });
        let edit =
            json!({ "type": "object", "properties": edit, "required": ["old_text", "new_text"] });
        let properties =
            json!({ "path": { "type": "string" }, "edits": { "type": "array", "items": edit } });
        let description = "Change parts of a file. Edits apply in order, all or none. Prefer this \
                           to rewriting a file.";
        spec("edit_file", description, &["path", "edits"], properties)
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Change
    }

    fn previewer(&self) -> Option<Box<dyn Previewer>> {
        Some(Box::<EditPreviewer>::default())
    }

    fn propose(&self, arguments: &Value, context: &Context) -> Result<Proposal, ToolError> {
        let Arguments { path, edits } = parse(arguments)?;
        if !(1..=MAX_EDITS).contains(&edits.len()) {
            return Err(ToolError::new(format!(
                "give between 1 and {MAX_EDITS} edits"
            )));
        }
        let target = Target::open_existing(&path, context)?;
        let mut revision = target.file.revise();
        let mut loose = Vec::new();
        for (number, edit) in (1..).zip(&edits) {
            if context.stop.is_cancelled() {
                return Err(ToolError::new("the user stopped the turn"));
            }
            let found = edit.find(&target, &revision, context).map_err(|mismatch| {
                ToolError::new(format!(
                    "{} was not changed. Edit {number} of {}: {mismatch}",
                    target.path(),
                    edits.len()
                ))
            })?;
            if found.loose {
                loose.push(number.to_string());
            }
            revision.apply(&found.splices);
        }
        revision.end_like(target.text());

        let mut content = target.with_revision(revision);
        if !loose.is_empty() {
            let for_model = format!(
                "Edit {} matched loosely, with whitespace forgiven.",
                loose.join(", ")
            );
            content.remark = Some(Remark {
                label: "loose match",
                for_model,
            });
        }
        if !target.is_stale(context) {
            content.seen = Some(Seen::whole(target.path(), &content.diff.new));
        }
        target.propose(content, context)
    }
}

/// Shows the file up to the edit that is being written. What follows it reads as not reached.
#[derive(Default)]
struct EditPreviewer {
    path: String,
    /// The file, and its text with the edits that are whole made in it.
    opened: Option<(Target, Revision)>,
    edits: Vec<ArrivingEdit>,
    /// How many edits have been made in the revision.
    applied: usize,
    /// Where the last of those ends.
    reached: usize,
    /// The text that the previews so far add up to.
    shown: String,
    has_news: bool,
}

/// An edit whose arguments may still be streaming.
#[derive(Default)]
struct ArrivingEdit {
    edit: Edit,
    is_old_text_whole: bool,
}

impl EditPreviewer {
    fn add_to_edit(&mut self, index: usize, name: &str, token: Token<'_>) {
        if index >= self.edits.len() {
            self.edits.resize_with(index + 1, ArrivingEdit::default);
        }
        let ArrivingEdit {
            edit,
            is_old_text_whole,
        } = &mut self.edits[index];
        match (name, token) {
            ("old_text", Token::Text(text)) => edit.old_text.push_str(text),
            ("old_text", Token::TextEnd) => *is_old_text_whole = true,
            ("new_text", Token::Text(text)) => edit.new_text.push_str(text),
            ("replace_all", Token::Word(word)) => edit.replace_all = Some(word == "true"),
            _ => {}
        }
    }

    /// An edit is whole once the next has begun. A mismatch is left for the real attempt to report.
    fn apply_whole_edits(&mut self, context: &Context) {
        let Some((target, revision)) = &mut self.opened else {
            return;
        };
        while self.applied + 1 < self.edits.len() && !context.stop.is_cancelled() {
            if let Ok(Match { splices, .. }) = self.edits[self.applied]
                .edit
                .find(target, revision, context)
            {
                let untouched =
                    revision.text.text().len() - splices.last().map_or(0, |last| last.span.end);
                revision.apply(&splices);
                self.reached = revision.text.text().len().saturating_sub(untouched);
            }
            self.applied += 1;
        }
    }

    /// The new text, as far as the edit that is being written if its place is known yet.
    fn text_so_far(&self, target: &Target, text: &str) -> String {
        if let Some(ArrivingEdit {
            edit,
            is_old_text_whole: true,
        }) = self.edits.get(self.applied)
            && let Some(at) = memchr::memmem::find(
                text.as_bytes(),
                target.file.plain(&edit.old_text).as_bytes(),
            )
        {
            return [head(text, at), &target.file.plain(&edit.new_text)].concat();
        }
        head(text, self.reached).into()
    }
}

impl Previewer for EditPreviewer {
    fn feed(
        &mut self,
        at: &[PathSegment],
        token: Token<'_>,
        context: &Context,
    ) -> Result<(), ToolError> {
        use PathSegment::{Index, Key};
        match (at, token) {
            ([Key(key)], Token::Text(text)) if key == "path" => self.path.push_str(text),
            ([Key(key)], Token::TextEnd) if key == "path" && self.opened.is_none() => {
                let target = Target::open_existing(&self.path, context)?;
                let revision = target.file.revise();
                self.opened = Some((target, revision));
            }
            ([Key(key), Index(index @ ..MAX_EDITS), Key(name)], token) if key == "edits" => {
                self.add_to_edit(*index, name, token);
            }
            _ => return Ok(()),
        }
        self.has_news = true;
        self.apply_whole_edits(context);
        Ok(())
    }

    fn take_preview(&mut self) -> Option<Preview> {
        let (target, revision) = self.opened.as_ref()?;
        if !self.has_news {
            return None;
        }
        let text = self.text_so_far(target, revision.text.text());
        let common = if text.starts_with(&self.shown) {
            self.shown.len()
        } else {
            self.shown
                .bytes()
                .zip(text.bytes())
                .take_while(|(shown, new)| shown == new)
                .count()
        };
        let keep = text.floor_char_boundary(common);
        let preview = Preview {
            path: target.path().into(),
            old: Arc::clone(target.text()),
            keep,
            text: span(&text, keep..).into(),
        };
        self.shown = text;
        self.has_news = false;
        Some(preview)
    }
}
