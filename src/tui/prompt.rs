//! A question that waits for the user. Its body scrolls; its controls stay.

use std::ops::Range;
use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::text::{Line, Span};

use super::diff_view::{Review, Reviewing};
use super::pane::header;
use super::theme::Theme;
use super::viewport::{Items, Scroll, View, Viewport};
use super::wrap::{Breaks, spread, wrap};
use crate::agent::{Answer, Question, Topic};
use crate::conversation::effect::Effect;
use crate::text::{count, segments, span};

/// Keys answer only after the prompt has been in view, and the keyboard still, for this long.
const QUIET: Duration = Duration::from_millis(400);

enum Body {
    Diff { path: String, new_file: bool, review: Box<Review> },
    Text(Text),
}

struct Text {
    text: String,
    segments: Vec<Range<usize>>,
}

impl Text {
    fn new(text: String) -> Self {
        let line_ends = text
            .split_inclusive('\n')
            .scan(0, |start, line| Some((std::mem::replace(start, *start + line.len()), line)));
        let segments = line_ends
            .flat_map(|(start, line)| segments(line, 2000).map(move |part| start + part.start..start + part.end));
        Self { segments: segments.collect(), text }
    }
}

impl Items for Text {
    fn count(&self) -> usize {
        self.segments.len()
    }

    fn rows(&self, index: usize, width: usize) -> Vec<Line<'static>> {
        wrap(&[span(&self.text, self.segments[index].clone()).trim_end_matches('\n').into()], width, Breaks::Anywhere)
    }
}

pub struct Prompt {
    question: Question,
    asks: &'static str,
    body: Body,
    viewport: Viewport,
    /// When it was first drawn or a key was last typed, whichever is later.
    quiet_since: Option<Instant>,
}

impl Prompt {
    pub fn new(question: Question) -> Self {
        let (asks, body) = match &question.topic {
            Topic::Effect(Effect::Write(change)) => {
                let (path, review) = (change.location.shown.clone(), Box::new(Review::new(change.diff.clone())));
                ("Approve this change?", Body::Diff { path, new_file: change.before.is_none(), review })
            }
            Topic::Effect(Effect::ReadOutside(location)) => {
                ("Approve reading this?", Body::Text(Text::new(location.shown.clone())))
            }
            Topic::GoOn => ("Approve going on?", Body::Text(Text::new(String::new()))),
        };
        Self { question, asks, body, viewport: Viewport::at_start(), quiet_since: None }
    }

    pub fn is_diff(&self) -> bool {
        matches!(self.body, Body::Diff { .. })
    }

    pub fn arms_at(&self) -> Option<Instant> {
        self.quiet_since.map(|since| since + QUIET)
    }

    fn is_armed(&self, now: Instant) -> bool {
        self.arms_at().is_some_and(|armed| now >= armed)
    }

    pub fn typed(&mut self, now: Instant) {
        self.quiet_since = self.quiet_since.and(Some(now));
    }

    pub fn answer_for(&self, key: KeyEvent, now: Instant) -> Option<Answer> {
        match key.code {
            _ if !self.is_armed(now) || !key.modifiers.is_empty() => None,
            KeyCode::Char('y') => Some(Answer::Yes),
            KeyCode::Char('n') => Some(Answer::No),
            _ => None,
        }
    }

    pub fn answer(self, answer: Answer) {
        self.question.answer(answer);
    }

    pub fn scroll(&mut self, scroll: Scroll) {
        self.viewport.scroll(scroll);
    }

    /// At most `height` rows.
    pub fn rows(&mut self, width: usize, height: usize, now: Instant, theme: &Theme) -> Vec<Line<'static>> {
        self.quiet_since.get_or_insert(now);
        let mut rows = Vec::new();
        if let Body::Diff { path, new_file, review } = &self.body {
            let state = Span::styled(if *new_file { "  new file" } else { "" }, theme.quiet);
            rows.push(header(path, review.diff.counts(), state, width, theme));
            if !rows[0].to_string().contains(path.as_str()) {
                rows.extend(wrap(&[Span::styled(path, theme.strong)], width, Breaks::Anywhere));
            }
        }
        for reason in &self.question.reasons {
            rows.extend(wrap(
                &[Span::styled(format!("! Asking because {reason}."), theme.warning)],
                width,
                Breaks::Words,
            ));
        }
        rows.truncate(height / 2);
        let room = height.saturating_sub(rows.len() + 1);
        let (View { rows: body, items }, total) = match &self.body {
            Body::Diff { review, .. } => {
                (self.viewport.lay_out(&Reviewing(review, theme), width, room), Reviewing(review, theme).count())
            }
            Body::Text(text) => (self.viewport.lay_out(text, width, room), text.count()),
        };
        rows.extend(body);
        rows.push(self.controls(items.start, total - items.end, width, now, theme));
        rows
    }

    fn controls(&self, above: usize, below: usize, width: usize, now: Instant, theme: &Theme) -> Line<'static> {
        let key = if self.is_armed(now) { theme.accent.patch(theme.strong) } else { theme.quiet };
        let keys = [
            Span::styled(self.asks, theme.strong),
            Span::styled("  y", key),
            " yes".into(),
            Span::styled("  n", key),
            " no".into(),
        ];
        let hidden = match (above, below) {
            (0, 0) => String::new(),
            (_, 0) => format!("↑ {} above", count(above, "line")),
            _ => format!("↓ {} below", count(below, "line")),
        };
        let hidden = Span::styled(hidden, theme.warning);
        let fits = keys.iter().map(Span::width).sum::<usize>() + hidden.width() < width;
        spread(&keys, &[if fits { hidden } else { Span::default() }], width)
    }
}
