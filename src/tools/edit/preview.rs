//! Shows a call of `edit_file` while it streams.

use super::{Edit, MAX_EDITS};
use crate::effect::Preview;
use crate::text::editor::Editor;
use crate::text::head;
use crate::text::json_stream::{PathSegment, Token};
use crate::text::revision::Revision;
use crate::tools::context::{Context, ToolError};
use crate::tools::previews::Previews;
use crate::tools::target::Target;
use crate::tools::tool::Previewer;

/// Shows the file up to the edit that is being written. What follows it reads as not reached.
#[derive(Default)]
pub struct EditPreviewer {
    path: String,
    /// The file, and its text with the edits that are whole made in it.
    opened: Option<(Target, Revision)>,
    edits: Vec<ArrivingEdit>,
    /// How many edits have been made in the revision.
    applied: usize,
    /// Where the last of those ends.
    reached: usize,
    previews: Previews,
    has_news: bool,
    /// The call is going to fail, so the later edits are not worth making.
    has_mismatch: bool,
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
        let whole = self.edits.len().saturating_sub(1);
        let Some((target, revision)) = &mut self.opened else {
            return;
        };
        if self.has_mismatch || self.applied >= whole {
            return;
        }

        let arrived = &mut self.edits[self.applied..whole];
        for arriving in arrived.iter_mut() {
            if arriving.edit.adapt_to(target, context).is_err() {
                self.has_mismatch = true;
                return;
            }
        }
        let replacements: Vec<_> = arrived
            .iter()
            .map(|arriving| arriving.edit.replacement())
            .collect();
        let mut editor = Editor::new(revision, &replacements, context.limits.file_bytes());
        self.has_mismatch = (0..replacements.len())
            .any(|index| context.stop.is_cancelled() || editor.apply(index).is_err());
        self.reached = editor.end_of_last_edit().unwrap_or(self.reached);
        *revision = editor.finish();
        self.applied = whole;
    }

    /// The new text, as far as the edit that is being written if its place is known yet.
    fn text_so_far(&self, target: &Target, text: &str, context: &Context) -> String {
        if let Some(ArrivingEdit {
            edit,
            is_old_text_whole: true,
        }) = self.edits.get(self.applied)
            && let Some(at) = memchr::memmem::find(
                text.as_bytes(),
                target.meant_for_preview(&edit.old_text, context).as_bytes(),
            )
        {
            return [
                head(text, at),
                &target.meant_for_preview(&edit.new_text, context),
            ]
            .concat();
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
        Ok(())
    }

    fn take_preview(&mut self, context: &Context) -> Option<Preview> {
        self.apply_whole_edits(context);
        let (target, revision) = self.opened.as_ref()?;
        if !self.has_news {
            return None;
        }
        let text = self.text_so_far(target, revision.text.text(), context);
        self.has_news = false;
        Some(self.previews.next(target, text))
    }
}
