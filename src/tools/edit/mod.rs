//! Implements `edit_file`, which replaces parts of a file.

mod preview;

use preview::EditPreviewer;
use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::parse;
use super::context::{Context, ToolError};
use super::notebook;
use super::target::Target;
use super::tool::{Previewer, Proposal, Tool, ToolKind, spec};
use crate::conversation::ToolSpec;
use crate::effect::Remark;
use crate::text::editor::Editor;
use crate::text::matcher::{Fit, Replacement};

pub const NAME: &str = "edit_file";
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
    /// Turns both texts into what they mean for this file.
    fn adapt_to(&mut self, target: &Target, context: &Context) -> Result<(), ToolError> {
        self.old_text = target.meant(&self.old_text, context)?;
        self.new_text = target.meant(&self.new_text, context)?;
        Ok(())
    }

    fn replacement(&self) -> Replacement<'_> {
        Replacement {
            old: &self.old_text,
            new: &self.new_text,
            everywhere: self.replace_all == Some(true),
        }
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
        spec(NAME, description, &["path", "edits"], properties)
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Change
    }

    fn previewer(&self) -> Option<Box<dyn Previewer>> {
        Some(Box::<EditPreviewer>::default())
    }

    fn propose(&self, arguments: &Value, context: &Context) -> Result<Proposal, ToolError> {
        let Arguments { path, mut edits } = parse(arguments)?;
        if !(1..=MAX_EDITS).contains(&edits.len()) {
            return Err(ToolError::new(format!(
                "give between 1 and {MAX_EDITS} edits"
            )));
        }
        let target = Target::open_existing(&path, context)?;
        for edit in &mut edits {
            edit.adapt_to(&target, context)?;
        }
        let replacements: Vec<_> = edits.iter().map(Edit::replacement).collect();
        if let Some(revision) = notebook::edit_cells(&target, &replacements)? {
            let content = target.with_revision(revision);
            return target.propose(content, context);
        }
        let mut editor = Editor::new(
            &target.file.revise(),
            &replacements,
            context.limits.file_bytes(),
        );
        let mut fits = Vec::new();
        for index in 0..edits.len() {
            if context.stop.is_cancelled() {
                return Err(ToolError::new("the user stopped the turn"));
            }
            let number = index + 1;
            match editor.apply(index) {
                Ok(fit) => fits.push(fit),
                Err(mismatch) => {
                    return Err(ToolError::new(format!(
                        "{} was not changed. Edit {number} of {}: {mismatch}",
                        target.path(),
                        edits.len()
                    )));
                }
            }
        }

        let mut revision = editor.finish();
        revision.end_like(target.text());

        let mut content = target.with_revision(revision);
        content.remark = remark_on(&fits);
        content.seen = target.known_after(
            &content.diff,
            replacements.iter().map(|edit| edit.new),
            context,
        );
        target.propose(content, context)
    }
}

/// Tells of the edits that were not made just as they were sent.
fn remark_on(fits: &[Fit]) -> Option<Remark> {
    let mut sentences = Vec::new();
    for (fit, what) in [
        (Fit::Loose, "matched loosely, with whitespace forgiven"),
        (
            Fit::Reindented,
            "started inside an indentation, so its lines were put at the file's depth",
        ),
    ] {
        let numbers: Vec<String> = (1..)
            .zip(fits)
            .filter(|(_, found)| **found == fit)
            .map(|(number, _)| number.to_string())
            .collect();
        if !numbers.is_empty() {
            sentences.push(format!("Edit {} {what}.", numbers.join(", ")));
        }
    }
    let label = if fits.contains(&Fit::Loose) {
        "loose match"
    } else {
        "indented"
    };
    (!sentences.is_empty()).then(|| Remark {
        label,
        for_model: sentences.join(" "),
    })
}
