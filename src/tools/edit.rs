use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::change::Target;
use super::{Context, Previewer, Proposal, Tool, ToolError};
use crate::conversation::ToolSpec;
use crate::conversation::effect::{Preview, Remark};
use crate::text::json_stream::{PathSegment, Token};
use crate::text::matcher::{self, Match, Mismatch};
use crate::text::revision::Revision;
use crate::text::{head, span};

const MAX_EDITS: usize = 1000;

pub struct EditFile;

#[derive(Deserialize)]
struct Arguments {
    path: String,
    edits: Vec<Edit>,
}

#[derive(Default, Deserialize)]
struct Edit {
    old_text: String,
    new_text: String,
    replace_all: Option<bool>,
}

impl Edit {
    fn find(&self, target: &Target, revision: &Revision, context: &Context) -> Result<Match, Mismatch> {
        let (old, new) = (target.file.plain(&self.old_text), target.file.plain(&self.new_text));
        let room = context.limits.file_bytes().checked_sub(revision.text.text().len()).ok_or(Mismatch::TooLarge)?;
        matcher::find(&revision.text, &old, &new, self.replace_all == Some(true), room + target.view().text().len())
    }
}

impl Tool for EditFile {
    fn spec(&self) -> ToolSpec {
        let edit = json!({
            "old_text": { "type": "string", "description": "Copied exactly, with just enough around it to be unique" },
            "new_text": { "type": "string" },
            "replace_all": { "type": "boolean" },
        });
        let edit = json!({ "type": "object", "properties": edit, "required": ["old_text", "new_text"] });
        let properties = json!({ "path": { "type": "string" }, "edits": { "type": "array", "items": edit } });
        let description = "Change parts of a file. Edits apply in order, all or none. Prefer this to rewriting a file.";
        super::spec("edit_file", description, &["path", "edits"], properties)
    }

    fn previewer(&self) -> Option<Box<dyn Previewer>> {
        Some(Box::<EditPreviewer>::default())
    }

    fn propose(&self, arguments: Value, context: &Context) -> Result<Proposal, ToolError> {
        let Arguments { path, edits } = super::parse(arguments)?;
        if !(1..=MAX_EDITS).contains(&edits.len()) {
            return Err(ToolError::new(format!("give between 1 and {MAX_EDITS} edits")));
        }
        let target = Target::open_existing(&path, context)?;
        // A mismatch quotes the file, which would be reading it.
        let quotable = context.may_read(&target.location);
        let (mut revision, mut loose) = (target.file.revise(), Vec::new());
        for (number, edit) in (1..).zip(&edits).take_while(|_| !context.stop.is_cancelled()) {
            let found = edit.find(&target, &revision, context).map_err(|mismatch| {
                let mismatch = if quotable || !matches!(mismatch, Mismatch::Absent(_)) {
                    mismatch
                } else {
                    Mismatch::Absent(String::new())
                };
                ToolError::new(format!(
                    "{} was not changed. Edit {number} of {}: {mismatch}",
                    target.location.shown,
                    edits.len()
                ))
            })?;
            loose.extend(found.loose.then(|| number.to_string()));
            revision.apply(&found.splices);
        }
        revision.end_like(target.view());
        let for_model = format!("Edit {} matched loosely, with whitespace forgiven.", loose.join(", "));
        let remark = (!loose.is_empty()).then_some(Remark { label: "loose match", for_model });
        target.revise(revision, remark, context)
    }
}

/// Shows the file up to the edit that is being written. What follows it reads as not reached.
#[derive(Default)]
struct EditPreviewer {
    path: String,
    /// The file, with the edits before `applied` made.
    opened: Option<(Target, Revision)>,
    edits: Vec<Arriving>,
    applied: usize,
    /// The end of the last edit that was applied.
    reached: usize,
    shown: Option<String>,
    changed: bool,
}

#[derive(Default)]
struct Arriving {
    edit: Edit,
    old_is_whole: bool,
}

impl Previewer for EditPreviewer {
    fn feed(&mut self, at: &[PathSegment], token: Token<'_>, context: &Context) -> Result<(), ToolError> {
        match (at, token) {
            ([PathSegment::Key(key)], Token::Text(text)) if key == "path" => self.path.push_str(text),
            ([PathSegment::Key(key)], Token::TextEnd) if key == "path" && self.opened.is_none() => {
                let target = Target::open_existing(&self.path, context)?;
                let revision = target.file.revise();
                self.opened = Some((target, revision));
            }
            ([PathSegment::Key(key), PathSegment::Index(index @ ..MAX_EDITS), PathSegment::Key(name)], token)
                if key == "edits" =>
            {
                self.edits.resize_with(self.edits.len().max(index + 1), Arriving::default);
                let Arriving { edit, old_is_whole } = &mut self.edits[*index];
                match (name.as_str(), token) {
                    ("old_text", Token::Text(text)) => edit.old_text.push_str(text),
                    ("old_text", Token::TextEnd) => *old_is_whole = true,
                    ("new_text", Token::Text(text)) => edit.new_text.push_str(text),
                    ("replace_all", Token::Word(word)) => edit.replace_all = Some(word == "true"),
                    _ => {}
                }
            }
            _ => return Ok(()),
        }
        self.changed = true;
        // An edit is whole once the next has begun. A mismatch is left for the real attempt to report.
        while let Some((target, revision)) = self.opened.as_mut().filter(|_| self.applied + 1 < self.edits.len()) {
            if let Ok(Match { splices, .. }) = self.edits[self.applied].edit.find(target, revision, context) {
                let untouched = revision.text.text().len() - splices.last().map_or(0, |last| last.span.end);
                revision.apply(&splices);
                self.reached = revision.text.text().len().saturating_sub(untouched);
            }
            self.applied += 1;
        }
        Ok(())
    }

    fn take_preview(&mut self) -> Option<Preview> {
        let (target, revision) = self.opened.as_ref().filter(|_| std::mem::take(&mut self.changed))?;
        let text = revision.text.text();
        let current = self.edits.get(self.applied).filter(|current| current.old_is_whole).and_then(
            |Arriving { edit, .. }| {
                let at = memchr::memmem::find(text.as_bytes(), target.file.plain(&edit.old_text).as_bytes())?;
                Some(head(text, at).to_owned() + &target.file.plain(&edit.new_text))
            },
        );
        let wanted = current.unwrap_or_else(|| head(text, self.reached).into());
        let shown = self.shown.replace(wanted.clone()).unwrap_or_default();
        let common = if wanted.starts_with(&shown) {
            shown.len()
        } else {
            shown.bytes().zip(wanted.bytes()).take_while(|(a, b)| a == b).count()
        };
        let keep = wanted.floor_char_boundary(common);
        Some(Preview {
            path: target.location.shown.clone(),
            old: Arc::clone(target.view()),
            keep,
            text: span(&wanted, keep..).into(),
        })
    }
}
