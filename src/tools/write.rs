use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::change::Target;
use super::{Context, Previewer, Proposal, Salvage, Tool, ToolError, rework};
use crate::conversation::effect::Preview;
use crate::conversation::{Draft, ToolSpec};
use crate::text::json_stream::{PathSegment, Token, field};
use crate::text::{count, excerpt, head, span, tail};

const QUOTED_LINES: usize = 5;

pub struct WriteFile;

#[derive(Deserialize)]
struct Arguments {
    path: String,
    content: String,
    continues: Option<bool>,
}

impl Tool for WriteFile {
    fn spec(&self) -> ToolSpec {
        let properties = json!({
            "path": { "type": "string" },
            "continues": { "type": "boolean", "description": "Append to the draft of a write that was cut off" },
            "content": { "type": "string", "description": "The whole file, with nothing left out" },
        });
        let description = "Create a file or replace all of it. Missing folders are made. Give `content` last.";
        super::spec("write_to_file", description, &["path", "content"], properties)
    }

    fn previewer(&self) -> Option<Box<dyn Previewer>> {
        Some(Box::<WritePreviewer>::default())
    }

    fn propose(&self, arguments: Value, context: &Context) -> Result<Proposal, ToolError> {
        let Arguments { path, mut content, continues } = super::parse(arguments)?;
        let target = Target::open(&path, context)?;
        let shown = &target.location.shown;
        if continues == Some(true) {
            let missing = || ToolError::new(format!("{shown} has no draft to continue; send the whole file"));
            content.insert_str(0, context.read_state.draft(shown).ok_or_else(missing)?);
        }
        let text = target.file.plain(&content).into_owned();
        if target.is_stale(context) {
            rework::merge_stale(target, text, context)
        } else {
            target.rewrite(text, context)
        }
    }
}

#[derive(Default)]
struct WritePreviewer {
    path: String,
    /// Known only once the path's closing quote has come. With it, the draft that the path has.
    target: Option<(Target, Option<Arc<str>>)>,
    content: String,
    continues: Option<bool>,
    shown: Option<Shown>,
}

#[derive(Clone, Copy, PartialEq)]
struct Shown {
    after_draft: bool,
    /// Bytes of `content`, and of the preview that they made.
    content: usize,
    preview: usize,
}

impl WritePreviewer {
    /// The kept draft that this call adds to. `continues` may come last, or be cut off: until it has come, a call
    /// that opens with the draft's first line starts over, and any other goes on.
    fn earlier(&self) -> &str {
        let draft = self.target.as_ref().and_then(|(_, draft)| draft.as_deref()).unwrap_or_default();
        let opening = draft.split_inclusive('\n').take(2).collect::<String>();
        let starts_over = self.content.starts_with(&opening) || opening.starts_with(&self.content);
        if self.continues.unwrap_or(!starts_over) { draft } else { "" }
    }
}

impl Previewer for WritePreviewer {
    fn feed(&mut self, at: &[PathSegment], token: Token<'_>, context: &Context) -> Result<(), ToolError> {
        match (field(at), token) {
            (Some("path"), Token::Text(text)) => self.path.push_str(text),
            (Some("path"), Token::TextEnd) if self.target.is_none() => {
                let target = Target::open(&self.path, context)?;
                let draft = context.read_state.draft(&target.location.shown).cloned();
                self.target = Some((target, draft));
            }
            (Some("content"), Token::Text(text)) => self.content.push_str(text),
            (Some("continues"), Token::Word(word)) => self.continues = Some(word == "true"),
            _ => {}
        }
        Ok(())
    }

    fn take_preview(&mut self) -> Option<Preview> {
        let ((target, _), earlier) = (self.target.as_ref()?, self.earlier());
        // A last CR waits for the LF that may follow it.
        let (after_draft, end) = (!earlier.is_empty(), self.content.len() - usize::from(self.content.ends_with('\r')));
        let (keep, text) = match self.shown.filter(|shown| shown.after_draft == after_draft) {
            Some(shown) if shown.content == end => return None,
            Some(shown) => (shown.preview, target.file.plain(span(&self.content, shown.content..end)).into_owned()),
            None => (0, target.file.plain(&[earlier, head(&self.content, end)].concat()).into_owned()),
        };
        let preview = Preview { path: target.location.shown.clone(), old: Arc::clone(target.view()), keep, text };
        self.shown = Some(Shown { after_draft, content: end, preview: keep + preview.text.len() });
        Some(preview)
    }

    fn salvage(&self, context: &Context) -> Option<Salvage> {
        let ((target, draft), earlier) = (self.target.as_ref()?, self.earlier());
        let own = head(&self.content, self.content.rfind('\n').map_or(0, |last| last + 1));
        // Cut before it could be told from a new start, a call leaves the draft as it was.
        let earlier = if own.is_empty() && self.continues != Some(false) {
            draft.as_deref().unwrap_or_default()
        } else {
            earlier
        };
        let text = [earlier, own].concat();
        if text.is_empty()
            || text.len() > context.limits.file_bytes()
            || (self.continues == Some(true) && draft.is_none())
        {
            return None;
        }
        let (path, lines) = (&target.location.shown, count(text.matches('\n').count(), "line"));
        let last = text.rmatch_indices('\n').nth(QUOTED_LINES).map_or(&*text, |(at, _)| span(&text, at + 1..));
        let advice = format!(
            "Nothing was written. Its finished lines are kept as a draft of {lines}, from \"{}\" on. To go on, call write_to_file \
             with continues: true, and content that starts at the next line. The draft ends:\n{}",
            excerpt(text.lines().next().unwrap_or_default(), 60),
            tail(last, 2000)
        );
        Some(Salvage {
            arguments: json!({ "path": self.path, "continues": !earlier.is_empty(), "content": own }),
            new_lines: own.matches('\n').count(),
            summary: format!("draft of {lines} kept"),
            advice,
            draft: Draft { path: path.clone(), text: Some(text.into()) },
        })
    }
}
