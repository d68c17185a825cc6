//! The pane while changes stream. It holds nothing once their calls are over.

use std::time::Instant;

use ratatui::text::{Line, Span};

use super::paint::{Colours, LinePart, Painter, SEGMENT, header};
use crate::conversation::CallId;
use crate::conversation::effect::Preview;
use crate::text::diff::{Counts, Kind, Row};
use crate::text::live_diff::LiveDiff;
use crate::text::{count, head, tail};
use crate::tui::render::theme::RenderContext;
use crate::tui::render::viewport::{Items, Scroll, Viewport};

/// Text that comes faster than this cannot be read, so it is not coloured either.
const READABLE_LINES_A_SECOND: f32 = 80.0;

struct Live {
    call: CallId,
    path: String,
    diff: LiveDiff,
    colours: Colours,
    /// When it opened, and with how many lines.
    opened: (Instant, usize),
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
            None => {
                let (diff, opened) = (LiveDiff::new(old.clone()), (Instant::now(), text.matches('\n').count()));
                Live { call, colours: Colours::new(&path), path, diff, opened, viewport: Viewport::default() }
            }
        };
        if keep < live.diff.sides().1.text().len() {
            let longer = std::mem::replace(&mut live.diff, LiveDiff::new(old));
            live.diff.push(head(longer.sides().1.text(), keep));
            live.colours = Colours::new(&live.path);
        }
        live.diff.push(&text);
        self.0.push(live);
    }

    /// Whether it has that call's preview.
    pub fn show(&mut self, call: &CallId) -> bool {
        self.0.sort_by_key(|live| live.call == *call);
        self.0.last().is_some_and(|live| live.call == *call)
    }

    pub fn counts(&self, call: &CallId) -> Option<Counts> {
        self.0.iter().find(|live| live.call == *call).map(|live| live.diff.counts())
    }

    pub fn close(&mut self, call: &CallId) {
        self.0.retain(|live| live.call != *call);
    }

    pub fn scroll(&mut self, scroll: Scroll) {
        if let Some(live) = self.0.last_mut() {
            live.viewport.scroll(scroll);
        }
    }

    pub fn rows(
        &mut self,
        state: &str,
        width: usize,
        height: usize,
        context: &RenderContext<'_>,
    ) -> Vec<Line<'static>> {
        let Some(Live { path, diff, colours, opened, viewport, .. }) = self.0.last_mut() else { return Vec::new() };
        let ((old, new), seconds) = (diff.sides(), opened.0.elapsed().as_secs_f32());
        let readable =
            seconds > 0.2 && (new.finished().saturating_sub(opened.1) as f32) < seconds * READABLE_LINES_A_SECOND;
        let streaming =
            Streaming { diff, painter: Painter { old, new, colours: readable.then_some(colours), context } };
        let mut rows =
            vec![header(path, diff.counts(), Span::styled(format!("  {state}"), context.accent), width, context)];
        rows.extend(viewport.lay_out(&streaming, width, height.saturating_sub(1)).rows);
        rows
    }
}

/// The finished lines, then the line being written, then what is not reached.
struct Streaming<'a> {
    diff: &'a LiveDiff,
    painter: Painter<'a>,
}

impl Items for Streaming<'_> {
    fn count(&self) -> usize {
        self.diff.rows().len() + 1 + usize::from(self.diff.not_reached() > 0)
    }

    fn rows(&self, index: usize, width: usize) -> Vec<Line<'static>> {
        let (Self { diff, painter }, Painter { old, new, context, .. }) = (self, &self.painter);
        if let Some(&row) = diff.rows().get(index) {
            let text = row.text(old, new);
            let end = Span::styled(if text.len() > SEGMENT { "…" } else { "" }, context.quiet);
            return painter.rows(LinePart { end, ..LinePart::new(row, 0..head(text, SEGMENT).len()) }, width);
        }
        if index > diff.rows().len() {
            return painter.gap(format!("{} not reached yet", count(diff.not_reached(), "line")));
        }
        let text = new.unfinished();
        let newest =
            LinePart::new(Row::new(Kind::Added, 0, new.finished()), text.len() - tail(text, SEGMENT).len()..text.len());
        painter.rows(LinePart { end: Span::styled("▌", context.accent), unfinished: true, ..newest }, width)
    }
}
