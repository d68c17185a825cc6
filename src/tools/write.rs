//! Implements `write_to_file`, which creates a file or replaces all of it.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::parse;
use super::context::{Context, ToolError};
use super::target::{NewContent, Target, unshown_caution};
use super::tool::{Previewer, Proposal, Salvage, Tool, ToolKind, spec};
use super::{read, rebase};
use crate::conversation::{Draft, Seen, ToolSpec};
use crate::effect::Preview;
use crate::secrets::Mask;
use crate::text::json_stream::{PathSegment, Token, field};
use crate::text::lines::Lines;
use crate::text::{count, excerpt, head, span, tail};

pub const NAME: &str = "write_to_file";
/// The model is shown this many of a draft's last lines.
const QUOTED_LINES: usize = 5;

/// The tool `write_to_file`.
pub struct WriteFile;

/// The arguments of `write_to_file`.
#[derive(Deserialize)]
struct Arguments<'a> {
    path: &'a str,
    content: &'a str,
    continues: Option<bool>,
}

impl Tool for WriteFile {
    fn spec(&self) -> ToolSpec {
        let properties = json!({
            "path": { "type": "string" },
            "continues": {
                "type": "boolean",
                "description": "Append to the draft of a write that was cut off",
            },
            "content": { "type": "string", "description": "The whole file, with nothing left out" },
        });
        let description =
            "Create a file or replace all of it. Missing folders are made. Give `content` last.";
        spec(NAME, description, &["path", "content"], properties)
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Change
    }

    fn previewer(&self) -> Option<Box<dyn Previewer>> {
        Some(Box::<WritePreviewer>::default())
    }

    fn propose(&self, arguments: &Value, context: &Context) -> Result<Proposal, ToolError> {
        let Arguments {
            path,
            content,
            continues,
        } = parse(arguments)?;
        let target = Target::open(path, context)?;
        let path = target.path();
        let text = match (continues, context.read_state.draft(path)) {
            (Some(true), Some(draft)) => target.meant(&[draft, content].concat(), context)?,
            (Some(true), None) => {
                return Err(ToolError::new(format!(
                    "{path} has no draft to continue; send the whole file, without `continues`"
                )));
            }
            _ => target.meant(content, context)?,
        };
        let content = whole_text(&target, text, context)?;
        target.propose(content, context)
    }
}

/// Returns the tool's spec with the argument `continues` left out.
pub fn without_continues(spec: &ToolSpec) -> ToolSpec {
    let mut spec = spec.clone();
    if let Some(properties) = spec.parameters["properties"].as_object_mut() {
        properties.shift_remove("continues");
    }
    spec
}

/// The target is to have this text, whatever it has now.
pub fn whole_text(
    target: &Target,
    text: String,
    context: &Context,
) -> Result<NewContent, ToolError> {
    refuse_copied_note(&text, target)?;
    let text = Arc::new(Lines::new(text));
    if target.is_stale(context) {
        return rebase::write_over_stale(target, text, context);
    }
    let mut content = target.with_text(Arc::clone(&text));
    content.seen = Some(Seen::whole(target.path(), &text));
    content.cautions.extend(unshown_caution(
        &content.diff,
        &target.unshown_lines(context),
    ));
    Ok(content)
}

/// A model that writes such a note back has taken a part of a text for the whole.
fn refuse_copied_note(text: &str, target: &Target) -> Result<(), ToolError> {
    let is_new = |line: &&str| !target.text().text().contains(line.trim());
    match text.lines().filter(|line| read::is_note(line)).find(is_new) {
        Some(note) => Err(ToolError::new(format!(
            "{} was not written: {} is a tool's note, and no part of the file. To change a file that \
             you have read in part, edit it",
            target.path(),
            excerpt(note, 80)
        ))),
        None => Ok(()),
    }
}

/// Shows the new text as it comes, and keeps its finished lines if the call is cut off.
#[derive(Default)]
struct WritePreviewer {
    path: String,
    /// The target is known only once the path's closing quote has come.
    target: Option<Target>,
    /// The draft that the target has.
    draft: Option<Arc<str>>,
    content: String,
    continues: Option<bool>,
    shown: Option<Shown>,
}

/// How much the previews so far have shown.
#[derive(Clone, Copy)]
struct Shown {
    starts_with_draft: bool,
    content_bytes: usize,
    /// The bytes of preview that the draft and that much content made.
    preview_bytes: usize,
}

impl WritePreviewer {
    fn open(&mut self, context: &Context) -> Result<(), ToolError> {
        let target = Target::open_for_preview(&self.path, context)?;
        self.draft = context.read_state.draft(target.path()).cloned();
        self.target = Some(target);
        Ok(())
    }

    /// The draft that this call adds to. `continues` may come last, or be cut off. Until it has
    /// come, a call that opens with the draft's first lines starts over, and any other goes on.
    fn continued_draft(&self) -> &str {
        let draft = self.draft.as_deref().unwrap_or_default();
        let opening: String = draft.split_inclusive('\n').take(2).collect();
        let starts_over = self.content.starts_with(&opening) || opening.starts_with(&self.content);
        if self.continues.unwrap_or(!starts_over) {
            draft
        } else {
            ""
        }
    }
}

impl Previewer for WritePreviewer {
    fn feed(
        &mut self,
        at: &[PathSegment],
        token: Token<'_>,
        context: &Context,
    ) -> Result<(), ToolError> {
        match (field(at), token) {
            (Some("path"), Token::Text(text)) => self.path.push_str(text),
            (Some("path"), Token::TextEnd) if self.target.is_none() => self.open(context)?,
            (Some("content"), Token::Text(text)) => self.content.push_str(text),
            (Some("continues"), Token::Word(word)) => self.continues = Some(word == "true"),
            _ => {}
        }
        Ok(())
    }

    fn take_preview(&mut self, context: &Context) -> Option<Preview> {
        let target = self.target.as_ref()?;
        let draft = self.continued_draft();
        let starts_with_draft = !draft.is_empty();
        // A last CR waits for the LF that may follow it.
        let finished = self.content.strip_suffix('\r').unwrap_or(&self.content);
        let end = Mask::finished_part(finished).len();
        let (keep, text) = match self
            .shown
            .filter(|shown| shown.starts_with_draft == starts_with_draft)
        {
            Some(shown) if shown.content_bytes >= end => return None,
            Some(shown) => (
                shown.preview_bytes,
                span(&self.content, shown.content_bytes..end).to_owned(),
            ),
            None => (0, [draft, head(&self.content, end)].concat()),
        };
        let text = target.meant_for_preview(&text, context);
        self.shown = Some(Shown {
            starts_with_draft,
            content_bytes: end,
            preview_bytes: keep + text.len(),
        });
        Some(Preview {
            path: target.path().into(),
            old: Arc::clone(target.text()),
            keep,
            text,
        })
    }

    fn salvage(&self, context: &Context) -> Option<Salvage> {
        let target = self.target.as_ref()?;
        if self.continues == Some(true) && self.draft.is_none() {
            return None;
        }
        let finished = head(
            &self.content,
            self.content.rfind('\n').map_or(0, |last| last + 1),
        );
        // A call that is cut before it can be told from a new start leaves the draft as it was.
        let earlier = if finished.is_empty() && self.continues != Some(false) {
            self.draft.as_deref().unwrap_or_default()
        } else {
            self.continued_draft()
        };
        let text = [earlier, finished].concat();
        if text.is_empty() || text.len() > context.limits.file_bytes() {
            return None;
        }
        let lines = count(text.matches('\n').count(), "line");
        let last_lines = text
            .rmatch_indices('\n')
            .nth(QUOTED_LINES)
            .map_or(&*text, |(at, _)| span(&text, at + 1..));
        let advice = format!(
            "Nothing was written. Its finished lines are kept as a draft of {lines}, from \"{}\" \
             on. To go on, call write_to_file with continues: true, and content that starts at \
             the next line. The draft ends:\n{}",
            excerpt(text.lines().next().unwrap_or_default(), 60),
            tail(last_lines, 2000)
        );
        Some(Salvage {
            arguments: json!({
                "path": self.path,
                "continues": !earlier.is_empty(),
                "content": finished,
            }),
            new_lines: finished.matches('\n').count(),
            summary: format!("draft of {lines} kept"),
            advice,
            draft: Draft {
                path: target.path().into(),
                text: Some(text.into()),
            },
        })
    }
}
