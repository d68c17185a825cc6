//! Holds the pane that shows changes while they stream. It holds nothing once their calls are over.

use std::time::Instant;

use ratatui::text::{Line, Span};

use super::paint::{Colours, LinePart, Painter, SEGMENT, header};
use crate::conversation::CallId;
use crate::effect::Preview;
use crate::text::diff::{Kind, Row};
use crate::text::live_diff::LiveDiff;
use crate::text::{count, head, tail};
use crate::tui::render::theme::RenderContext;
use crate::tui::render::viewport::{Items, Scroll, Viewport};

/// Text that comes faster than this cannot be read, so it is not coloured either.
const READABLE_LINES_A_SECOND: f32 = 80.0;

/// This is the preview of one call that is still arriving.
struct Live {
    call: CallId,
    path: String,
    diff: LiveDiff,
    colours: Colours,
    opened: Instant,
    /// The preview had this many lines when it opened.
    first_lines: usize,
    viewport: Viewport,
}

impl Live {
    fn is_readable(&self) -> bool {
        let (_, new) = self.diff.sides();
        let seconds = self.opened.elapsed().as_secs_f32();
        let lines = new.finished().saturating_sub(self.first_lines) as f32;
        seconds > 0.2 && lines < seconds * READABLE_LINES_A_SECOND
    }
}

/// The pane holds the previews of all open calls, and shows the one that grew last.
#[derive(Default)]
pub struct Pane(Vec<Live>);

impl Pane {
    pub fn is_open(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn grow(
        &mut self,
        call: CallId,
        Preview {
            path,
            old,
            keep,
            text,
        }: Preview,
    ) {
        // A patch goes on from one file to the next.
        self.0.retain(|live| live.call != call || live.path == path);
        let mut live = match self.0.iter().position(|live| live.call == call) {
            Some(known) => self.0.remove(known),
            None => Live {
                call,
                colours: Colours::new(&path),
                path,
                diff: LiveDiff::new(old.clone()),
                opened: Instant::now(),
                first_lines: text.matches('\n').count(),
                viewport: Viewport::default(),
            },
        };
        if keep < live.diff.sides().1.text().len() {
            let longer = std::mem::replace(&mut live.diff, LiveDiff::new(old));
            live.diff.push(head(longer.sides().1.text(), keep));
            live.colours = Colours::new(&live.path);
        }
        live.diff.push(&text);
        self.0.push(live);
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
        let Some(live) = self.0.last_mut() else {
            return Vec::new();
        };
        let (old, new) = live.diff.sides();
        let colours = if live.is_readable() {
            Some(&live.colours)
        } else {
            None
        };
        let streaming = Streaming {
            diff: &live.diff,
            painter: Painter {
                old,
                new,
                colours,
                context,
            },
        };
        let state = Span::styled(format!("  {state}"), context.accent);
        let mut rows = vec![header(
            &live.path,
            live.diff.counts(),
            state,
            width,
            context,
        )];
        rows.extend(
            live.viewport
                .lay_out(&streaming, width, height.saturating_sub(1))
                .rows,
        );
        rows
    }
}

/// This lists the finished lines, then the line being written, then what is not reached.
struct Streaming<'a> {
    diff: &'a LiveDiff,
    painter: Painter<'a>,
}

impl Items for Streaming<'_> {
    fn count(&self) -> usize {
        self.diff.rows().len() + 1 + usize::from(self.diff.not_reached() > 0)
    }

    fn rows(&self, index: usize, width: usize) -> Vec<Line<'static>> {
        let Self { diff, painter } = self;
        let Painter {
            old, new, context, ..
        } = painter;
        if let Some(&row) = diff.rows().get(index) {
            let text = row.text(old, new);
            let end = Span::styled(if text.len() > SEGMENT { "…" } else { "" }, context.quiet);
            return painter.rows(
                LinePart {
                    end,
                    ..LinePart::new(row, 0..head(text, SEGMENT).len())
                },
                width,
            );
        }
        if index > diff.rows().len() {
            return painter.gap(format!(
                "{} not reached yet",
                count(diff.not_reached(), "line")
            ));
        }
        let text = new.unfinished();
        let newest = LinePart::new(
            Row::new(Kind::Added, 0, new.finished()),
            text.len() - tail(text, SEGMENT).len()..text.len(),
        );
        painter.rows(
            LinePart {
                end: Span::styled("▌", context.accent),
                unfinished: true,
                ..newest
            },
            width,
        )
    }
}
