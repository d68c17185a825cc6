//! The pane while changes stream. It holds nothing once their calls are over.

use ratatui::text::{Line, Span};

use super::diff_view::Streaming;
use super::theme::Theme;
use super::viewport::{Scroll, Viewport};
use super::wrap::spread;
use crate::conversation::CallId;
use crate::conversation::effect::Preview;
use crate::text::diff::Counts;
use crate::text::head;
use crate::text::live_diff::LiveDiff;

struct Live {
    call: CallId,
    path: String,
    diff: LiveDiff,
    viewport: Viewport,
}

/// The one that grew last is shown.
#[derive(Default)]
pub struct Pane(Vec<Live>);

impl Pane {
    pub fn is_open(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn grow(&mut self, call: CallId, Preview { path, old, keep, text }: Preview) {
        let mut live = match self.0.iter().position(|live| live.call == call) {
            Some(known) => self.0.remove(known),
            None => Live { call, path, diff: LiveDiff::new(old.clone()), viewport: Viewport::default() },
        };
        if keep < live.diff.sides().1.text().len() {
            let longer = std::mem::replace(&mut live.diff, LiveDiff::new(old));
            live.diff.push(head(longer.sides().1.text(), keep));
        }
        live.diff.push(&text);
        self.0.push(live);
    }

    pub fn close(&mut self, call: &CallId) {
        self.0.retain(|live| live.call != *call);
    }

    pub fn scroll(&mut self, scroll: Scroll) {
        self.0.last_mut().into_iter().for_each(|live| live.viewport.scroll(scroll));
    }

    pub fn rows(&mut self, width: usize, height: usize, spinner: char, theme: &Theme) -> Vec<Line<'static>> {
        let Some(live) = self.0.last_mut() else { return Vec::new() };
        let state = Span::styled(format!("  {spinner} writing"), theme.accent);
        let mut rows = vec![header(&live.path, live.diff.counts(), state, width, theme)];
        rows.extend(live.viewport.lay_out(&Streaming(&live.diff, theme), width, height.saturating_sub(1)).rows);
        rows
    }
}

pub fn header(path: &str, counts: Counts, state: Span<'_>, width: usize, theme: &Theme) -> Line<'static> {
    let (added, removed) = (format!("+{}", counts.added), format!(" -{}", counts.removed));
    let right = [Span::styled(added, theme.good), Span::styled(removed, theme.error), state];
    spread(&[Span::styled(path, theme.strong)], &right, width)
}
