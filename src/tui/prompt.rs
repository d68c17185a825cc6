//! A question that waits for the user. Its body scrolls; its controls stay.

use std::time::Instant;

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::text::{Line, Span};

use super::arming::Arming;
use super::composer::Composer;
use super::diff_view::{Review, Reviewing};
use super::pane::header;
use super::text_view::TextView;
use super::theme::Theme;
use super::viewport::{Items, Scroll, View, Viewport};
use super::wrap::{Breaks, wrap};
use crate::agent::{Answer, Question, Topic};
use crate::conversation::effect::{Choice, Effect};
use crate::text::count;

enum Body {
    Diff { path: String, state: String, review: Box<Review> },
    Text(TextView),
}

#[derive(Clone)]
enum Action {
    Answer(Answer),
    /// Opens a line to answer in, under this placeholder.
    Write(&'static str),
}

struct Control {
    key: char,
    label: String,
    action: Action,
}

fn control(key: char, label: &str, action: Action) -> Control {
    Control { key, label: label.into(), action }
}

pub struct Prompt {
    question: Question,
    asks: &'static str,
    body: Body,
    controls: Vec<Control>,
    viewport: Viewport,
    pub arming: Arming,
    /// Takes the composer's place, and leaves its draft alone.
    pub words: Option<Composer>,
}

impl Prompt {
    pub fn new(question: Question) -> Self {
        let mut controls =
            vec![control('y', "yes", Action::Answer(Answer::Yes)), control('n', "no", Action::Answer(Answer::No))];
        let (asks, body) = match &question.topic {
            Topic::Effect { effect, always, .. } => {
                controls.push(control('r', "reject with a note", Action::Write("Say what you want instead…")));
                controls.extend(
                    always.iter().map(|rule| control('a', &format!("always: {rule}"), Action::Answer(Answer::Always))),
                );
                present(effect)
            }
            Topic::Choice(Choice { question, choices }) => {
                let pick =
                    |(key, choice): (char, &String)| control(key, "", Action::Answer(Answer::Words(choice.clone())));
                controls = ('1'..).zip(choices).map(pick).collect();
                controls.extend([
                    control('t', "type an answer", Action::Write("Your answer…")),
                    control('n', "none", Action::Answer(Answer::No)),
                ]);
                let numbered: String =
                    (1..).zip(choices).map(|(number, choice)| format!("\n  {number}. {choice}")).collect();
                ("Your answer?", Body::Text(TextView::new(&format!("{question}{numbered}"), Breaks::Words)))
            }
            Topic::GoOn | Topic::Pick(_) => ("Approve going on?", Body::Text(TextView::new("", Breaks::Words))),
        };
        Self { question, asks, body, controls, viewport: Viewport::at_start(), arming: Arming::default(), words: None }
    }

    pub fn is_diff(&self) -> bool {
        matches!(self.body, Body::Diff { .. })
    }

    fn action(&self, key: KeyEvent) -> Option<Action> {
        let control =
            self.controls.iter().find(|control| key.code == KeyCode::Char(control.key) && key.modifiers.is_empty());
        control.map(|control| control.action.clone())
    }

    pub fn has_key(&self, key: KeyEvent) -> bool {
        self.action(key).is_some()
    }

    pub fn press(&mut self, key: KeyEvent, theme: &Theme) -> Option<Answer> {
        match self.action(key)? {
            Action::Answer(answer) => return Some(answer),
            Action::Write(placeholder) => self.words = Some(Composer::new(placeholder, theme)),
        }
        None
    }

    pub fn answer(self, answer: Answer) {
        self.question.answer(answer);
    }

    pub fn scroll(&mut self, scroll: Scroll) {
        self.viewport.scroll(scroll);
    }

    /// At most `height` rows.
    pub fn rows(&mut self, width: usize, height: usize, now: Instant, theme: &Theme) -> Vec<Line<'static>> {
        self.arming.drawn(now);
        let mut rows = Vec::new();
        if let Body::Diff { path, state, review } = &self.body {
            rows.push(header(path, review.diff.counts(), Span::styled(state, theme.quiet), width, theme));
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
        let mut controls = self.control_rows(width, now, theme);
        controls.truncate((height / 3).max(1));
        rows.truncate(height / 3);
        let room = height.saturating_sub(rows.len() + controls.len() + 1);
        let (View { rows: body, items }, total) = match &self.body {
            Body::Diff { review, .. } => {
                (self.viewport.lay_out(&Reviewing(review, theme), width, room), Reviewing(review, theme).count())
            }
            Body::Text(text) => (self.viewport.lay_out(text, width, room), text.count()),
        };
        rows.extend(body);
        let hidden = [("↑", items.start, "above"), ("↓", total - items.end, "below")]
            .into_iter()
            .filter(|(_, lines, _)| *lines > 0);
        let hidden: String =
            hidden.map(|(arrow, lines, side)| format!("{arrow} {} {side}  ", count(lines, "line"))).collect();
        rows.extend((height > 1).then(|| Line::styled(hidden, theme.warning)));
        rows.extend(controls);
        rows
    }

    fn control_rows(&self, width: usize, now: Instant, theme: &Theme) -> Vec<Line<'static>> {
        let key = if self.arming.is_armed(now) && self.words.is_none() {
            theme.accent.patch(theme.strong)
        } else {
            theme.quiet
        };
        let mut rows = vec![Line::from(Span::styled(self.asks, theme.strong))];
        for control in &self.controls {
            let spans = [
                Span::styled(format!("  {}", control.key), key),
                format!(" {}", control.label).trim_end().to_owned().into(),
            ];
            let shown = wrap(&spans, width, Breaks::Anywhere);
            match rows.last_mut().filter(|row| shown.len() == 1 && row.width() + shown[0].width() <= width) {
                Some(row) => row.extend(shown.into_iter().flatten()),
                None => rows.extend(shown),
            }
        }
        rows
    }
}

fn present(effect: &Effect) -> (&'static str, Body) {
    let text = |text: &str| Body::Text(TextView::new(text, Breaks::Anywhere));
    match effect {
        Effect::Write(change) => {
            let state = match (&change.before, &change.remark) {
                (None, _) => "  new file".into(),
                (_, note) => note.as_ref().map(|note| format!("  {}", note.label)).unwrap_or_default(),
            };
            let (path, review) = (change.location.shown.clone(), Box::new(Review::new(change.diff.clone())));
            ("Approve this change?", Body::Diff { path, state, review })
        }
        Effect::ReadOutside(location) => ("Approve reading this?", text(&location.shown)),
        Effect::Run(run) if run.background => {
            ("Approve running this in the background?", text(&run.program.to_string()))
        }
        Effect::Run(run) => ("Approve running this?", text(&run.program.to_string())),
        Effect::RunOutside(run, output) => (
            "Approve running it again, outside the sandbox?",
            text(&format!("{}\n\nIts output ended:\n{output}", run.program)),
        ),
        Effect::Fetch(fetch) => ("Approve fetching from this site?", text(fetch.url.as_str())),
        Effect::Job(action) => ("Approve this?", text(&format!("{action:?}"))),
    }
}
