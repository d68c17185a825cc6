//! A question that waits for the user. Its body scrolls; its controls stay.

use std::sync::Arc;
use std::time::Instant;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::text::{Line, Span};

use crate::agent::{Amendment, Answer, Question, Topic};
use crate::conversation::CallId;
use crate::conversation::effect::{Choice, Effect};
use crate::text::diff::Diff;
use crate::text::lines::Lines;
use crate::tui::components::diff::{Pane, Review};
use crate::tui::components::field::Field;
use crate::tui::components::text_view::TextView;
use crate::tui::input::typing_guard::TypingGuard;
use crate::tui::render::theme::{RenderContext, Theme};
use crate::tui::render::viewport::{Items, Scroll, Viewport};
use crate::tui::render::wrap::{Breaks, clip, hidden_lines, key_rows, wrap};

const MAX_LISTED: usize = 5;
const EDITED: &str = "edited by you";

enum Body {
    Diff { state: &'static str, review: Box<Review> },
    Text(TextView, Viewport),
}

#[derive(Clone, PartialEq)]
enum Action {
    Answer(Answer),
    /// Opens a line to answer in, under this placeholder.
    Write(&'static str),
    Edit,
    /// Only changes what is shown or selected.
    View,
    Peek,
}

pub enum Pressed {
    Answer(Answer),
    /// This text, under this file name, is to be opened in the user's editor.
    Edit(String, String),
    Nothing,
}

pub struct Prompt {
    question: Question,
    asks: &'static str,
    body: Body,
    /// This change and those that follow it, and which of them is being looked at.
    waiting: Vec<(CallId, String)>,
    peeking: usize,
    pub arming: TypingGuard,
    /// Takes the composer's place, and leaves its draft alone.
    pub words: Option<Field>,
}

impl Prompt {
    pub fn new(question: Question) -> Self {
        let ((asks, body), waiting) = match &question.topic {
            Topic::Effect { effect, waiting, .. } => (present(effect), waiting.clone()),
            Topic::Choice(Choice { question, choices }) => {
                let numbered: String =
                    (1..).zip(choices).map(|(number, choice)| format!("\n  {number}. {choice}")).collect();
                (("Your answer?", text(&format!("{question}{numbered}"), Breaks::Words)), Vec::new())
            }
            Topic::GoOn | Topic::Pick(_) => (("Approve going on?", text("", Breaks::Words)), Vec::new()),
        };
        Self { question, asks, body, waiting, peeking: 0, arming: TypingGuard::default(), words: None }
    }

    pub fn review(&self) -> Option<&Review> {
        if let Body::Diff { review, .. } = &self.body { Some(review) } else { None }
    }

    /// The keys that answer, then those that only look.
    fn controls(&self) -> Vec<(char, String, Action)> {
        let answer = |key, label: &str, answer| (key, label.to_owned(), Action::Answer(answer));
        let mut controls = vec![answer('y', "yes", Answer::Yes), answer('n', "no", Answer::No)];
        match &self.question.topic {
            _ if self.peeking > 0 => controls.clear(),
            Topic::Choice(Choice { choices, .. }) => {
                controls =
                    ('1'..).zip(choices).map(|(key, choice)| answer(key, "", Answer::Words(choice.clone()))).collect();
                controls.extend([
                    ('t', "type an answer".into(), Action::Write("Your answer…")),
                    answer('n', "none", Answer::No),
                ]);
            }
            Topic::Effect { always, .. } => {
                controls.push(('r', "reject with a note".into(), Action::Write("Say what you want instead…")));
                controls.extend(always.iter().map(|rule| answer('a', &format!("always: {rule}"), Answer::Always)));
            }
            Topic::GoOn | Topic::Pick(_) => {}
        }
        if let Some(review) = self.review().filter(|_| self.peeking == 0) {
            let (taken, hunks) = review.share();
            if taken < hunks {
                controls[0].1 = format!("yes, {taken} of {hunks} hunks");
            }
            controls.extend(
                (self.waiting.len() > 1 && self.amendment().is_none())
                    .then(|| answer('A', &format!("all {}", self.waiting.len()), Answer::All)),
            );
            controls.push(('e', "edit".into(), Action::Edit));
            let toggle = (hunks > 1).then_some((' ', "take or leave hunk"));
            let views = toggle
                .into_iter()
                .chain(review.keys())
                .chain([('f', if review.full_screen { "pane" } else { "full screen" })]);
            controls.extend(views.map(|(key, label)| (key, label.into(), Action::View)));
        }
        controls.extend((self.waiting.len() > 1).then(|| ('\t', "look at the next".into(), Action::Peek)));
        controls
    }

    fn action(&self, key: KeyEvent) -> Option<(char, Action)> {
        let pressed = match (key.code, key.modifiers - KeyModifiers::SHIFT) {
            (KeyCode::Char(character), KeyModifiers::NONE) => character,
            (KeyCode::Tab, KeyModifiers::NONE) => '\t',
            _ => return None,
        };
        self.controls().into_iter().find(|control| control.0 == pressed).map(|(key, _, action)| (key, action))
    }

    /// Whether the key only looks, if it is one of this prompt's.
    pub fn is_harmless(&self, key: KeyEvent) -> Option<bool> {
        self.action(key).map(|(_, action)| matches!(action, Action::View | Action::Peek))
    }

    fn amendment(&self) -> Option<Amendment> {
        let Body::Diff { state, review } = &self.body else { return None };
        let ((taken, hunks), edited) = (review.share(), *state == EDITED);
        (edited || taken < hunks).then(|| Amendment { text: Arc::new(Lines::new(review.result())), edited })
    }

    pub fn press(&mut self, key: KeyEvent, theme: &Theme) -> Pressed {
        match (self.action(key), &mut self.body) {
            (Some((_, Action::Answer(Answer::Yes))), _) => {
                return Pressed::Answer(self.amendment().map_or(Answer::Yes, Answer::Amended));
            }
            (Some((_, Action::Answer(answer))), _) => return Pressed::Answer(answer),
            (Some((_, Action::Write(placeholder))), _) => {
                self.arming.forget();
                self.words = Some(Field::new(placeholder, theme));
            }
            (Some((_, Action::Edit)), Body::Diff { review, .. }) => {
                return Pressed::Edit(review.result(), review.path().into());
            }
            (Some((key, Action::View)), Body::Diff { review, .. }) => review.press(key),
            (Some((_, Action::Peek)), _) => self.peeking = (self.peeking + 1) % self.waiting.len(),
            _ => {}
        }
        Pressed::Nothing
    }

    /// Shows the user's version in the proposal's place. The keys arm anew, so it is seen before it can be approved.
    pub fn edited(&mut self, text: String) {
        if let Some(review) = self.review().filter(|review| review.result() != text) {
            let diff = Arc::new(Diff::new(Arc::clone(review.old()), Arc::new(Lines::new(text))));
            self.body = Body::Diff { state: EDITED, review: Box::new(Review::new(review.path(), diff)) };
        }
        self.arming = TypingGuard::default();
    }

    pub fn answer(self, answer: Answer) {
        let edits = self.amendment().filter(|amendment| amendment.edited).zip(self.proposed());
        self.question.answer(match (answer, edits) {
            (Answer::Words(note), Some((edits, proposed))) => Answer::Words(format!(
                "{note}\nThey had edited it so:\n{}",
                Diff::new(proposed, edits.text).patch(1, 10_000)
            )),
            (answer, _) => answer,
        });
    }

    fn proposed(&self) -> Option<Arc<Lines>> {
        if let Topic::Effect { effect: Effect::Write(change), .. } = &self.question.topic {
            Some(Arc::clone(&change.diff.new))
        } else {
            None
        }
    }

    pub fn scroll(&mut self, scroll: Scroll, pane: &mut Pane) {
        match &mut self.body {
            _ if self.peeking > 0 => pane.scroll(scroll),
            Body::Diff { review, .. } => review.scroll(scroll),
            Body::Text(_, viewport) => viewport.scroll(scroll),
        }
    }

    /// At most `height` rows.
    pub fn rows(
        &mut self,
        pane: &mut Pane,
        width: usize,
        height: usize,
        now: Instant,
        context: &RenderContext<'_>,
    ) -> Vec<Line<'static>> {
        self.arming.drawn(now);
        let mut rows = self.list(pane, width, context);
        for reason in &self.question.reasons {
            rows.extend(wrap(
                &[Span::styled(format!("! Asking because {reason}."), context.warning)],
                width,
                Breaks::Words,
            ));
        }
        rows.truncate(height / 3);
        let mut controls = self.control_rows(width, now, context);
        controls.truncate((height / 3).max(1));
        let room = height.saturating_sub(rows.len() + controls.len());
        rows.extend(match &mut self.body {
            _ if self.peeking > 0 && pane.show(&self.waiting[self.peeking].0) => {
                pane.rows("as it streamed", width, room, context)
            }
            _ if self.peeking > 0 => Vec::new(),
            Body::Diff { state, review } => review.rows(state, width, room, context),
            Body::Text(text, viewport) => {
                let view = viewport.lay_out(text, width, room.saturating_sub(1));
                view.rows
                    .into_iter()
                    .chain([hidden_lines(view.items, text.count(), context.warning)])
                    .take(room)
                    .collect()
            }
        });
        rows.extend(controls);
        rows
    }

    fn list(&self, pane: &Pane, width: usize, theme: &Theme) -> Vec<Line<'static>> {
        let row = |(index, (call, path)): (usize, &(CallId, String))| {
            let (mark, style) = if index == self.peeking { ("›", theme.accent) } else { (" ", theme.quiet) };
            let counts = pane.counts(call).filter(|_| index > 0).map(|counts| counts.to_string()).unwrap_or_default();
            clip(&[Span::styled(format!("{mark} {}/{} {path}  {counts}", index + 1, self.waiting.len()), style)], width)
        };
        let listed =
            self.waiting.iter().enumerate().skip((self.peeking + 1).saturating_sub(MAX_LISTED)).take(MAX_LISTED);
        listed.filter(|_| self.waiting.len() > 1).map(row).collect()
    }

    fn control_rows(&self, width: usize, now: Instant, theme: &Theme) -> Vec<Line<'static>> {
        let key = if self.arming.is_armed(now) && self.words.is_none() {
            theme.accent.patch(theme.strong)
        } else {
            theme.quiet
        };
        let (looks, answers): (Vec<_>, Vec<_>) =
            self.controls().into_iter().partition(|control| matches!(control.2, Action::View | Action::Peek));
        let named = |(key, label, _): (char, String, Action)| {
            (key.to_string().replace(' ', "space").replace('\t', "tab"), label)
        };
        let asks = Span::styled(if self.peeking > 0 { "Approve them in order:" } else { self.asks }, theme.strong);
        let mut rows = key_rows(asks, answers.into_iter().map(named), key, Default::default(), width);
        rows.extend(key_rows(Span::default(), looks.into_iter().map(named), theme.accent, theme.quiet, width));
        rows
    }
}

fn text(text: &str, breaks: Breaks) -> Body {
    Body::Text(TextView::new(text, breaks), Viewport::at_start())
}

fn present(effect: &Effect) -> (&'static str, Body) {
    let Effect::Write(change) = effect else { return (effect.question(), text(&effect.detail(), Breaks::Code)) };
    let state =
        change.remark.as_ref().map_or(if change.before.is_none() { "new file" } else { "" }, |remark| remark.label);
    (
        effect.question(),
        Body::Diff { state, review: Box::new(Review::new(&change.location.shown, change.diff.clone())) },
    )
}
