//! Shows a call of `apply_patch` while it streams, one file after another.

use super::files;
use crate::effect::Preview;
use crate::text::head;
use crate::text::json_stream::{PathSegment, Token, field};
use crate::text::patch::{Action, FilePatch, Parser};
use crate::tools::context::{Context, ToolError};
use crate::tools::previews::Previews;
use crate::tools::target::Target;
use crate::tools::tool::Previewer;

/// Shows the file that the patch has come to, up to its newest whole line.
#[derive(Default)]
pub struct PatchPreviewer {
    parser: Parser,
    unfinished_line: String,
    /// The file that is shown, with its place in the patch.
    shown: Option<(usize, Target, Previews)>,
    has_news: bool,
}

impl Previewer for PatchPreviewer {
    fn feed(&mut self, at: &[PathSegment], token: Token<'_>, _: &Context) -> Result<(), ToolError> {
        let (Some("input"), Token::Text(text)) = (field(at), token) else {
            return Ok(());
        };
        for piece in text.split_inclusive('\n') {
            self.unfinished_line.push_str(piece);
            if piece.ends_with('\n') {
                let line = std::mem::take(&mut self.unfinished_line);
                self.parser
                    .push_line(line.lines().next().unwrap_or_default())
                    .map_err(ToolError::new)?;
                self.has_news = true;
            }
        }
        Ok(())
    }

    /// What cannot be opened or placed is left for the real attempt to report.
    fn take_preview(&mut self, context: &Context) -> Option<Preview> {
        if !std::mem::take(&mut self.has_news) {
            return None;
        }
        let index = self.parser.files.len().checked_sub(1)?;
        let FilePatch { path, action } = &self.parser.files[index];
        if self
            .shown
            .as_ref()
            .is_none_or(|(shown, ..)| *shown != index)
        {
            self.shown = Some((
                index,
                Target::open_for_preview(path, context).ok()?,
                Previews::default(),
            ));
        }
        let (_, target, previews) = self.shown.as_mut()?;
        let text = match action {
            Action::Add(text) => target.meant_for_preview(text, context),
            Action::Delete => String::new(),
            Action::Update { chunks, .. } => {
                let chunks = files::unmasked(chunks, target, context).ok()?;
                let (revision, _) = files::revised(path, &target.file, &[chunks]).ok()?;
                up_to_last_change(target.text().text(), revision.text.text()).into()
            }
        };
        Some(previews.next(target, text))
    }
}

/// The lines that both texts end with read as not reached.
fn up_to_last_change<'a>(old: &str, new: &'a str) -> &'a str {
    let ends = old
        .split_inclusive('\n')
        .rev()
        .zip(new.split_inclusive('\n').rev());
    let shared: usize = ends
        .take_while(|(old, new)| old == new)
        .map(|(line, _)| line.len())
        .sum();
    head(new, new.len() - shared)
}
