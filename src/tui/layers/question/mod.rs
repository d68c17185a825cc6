//! Implements a question that waits for the user. Its keys answer only when they cannot be typing,
//! and only while it is in view.

mod body;
mod controls;

use std::time::Instant;

use body::Body;
use controls::{Control, ControlAction};
use crossterm::event::KeyCode;
use ratatui::text::{Line, Span};

use super::layer::{Layer, Outcome, Panel, Placement, too_small};
use crate::agent::{Answer, Question, Topic};
use crate::config::Mode;
use crate::conversation::Prompt;
use crate::tui::components::diff::error_rows;
use crate::tui::components::field::Field;
use crate::tui::input::key_press::KeyPress;
use crate::tui::input::keymap::{Action, Keymap};
use crate::tui::input::typing_guard::{KeyUse, TypingGuard};
use crate::tui::render::viewport::Scroll;
use crate::tui::render::wrap::{Breaks, wrap};
use crate::tui::session_view::SessionView;
use crate::tui::window::{TerminalTask, Window};

/// A narrower panel would break every word.
const MIN_WIDTH: usize = 16;
const ROOMY_HEIGHT: usize = 12;

/// Shows a question, and takes its answer. A key that is not one of its own goes on to the
/// composer.
pub struct QuestionLayer {
    /// This is taken when it is answered.
    question: Option<Question>,
    body: Body,
    guard: TypingGuard,
    /// A note or an answer in words is typed here, so that the composer's text is left alone.
    words: Option<Field>,
    /// The mode in which it was asked.
    mode: Mode,
    /// The panel has room only for the keys that are needed.
    is_cramped: bool,
    /// How the composer was at the first key after the question came.
    was_composer_empty: Option<bool>,
}

impl QuestionLayer {
    pub fn new(question: Question, mode: Mode) -> Self {
        Self {
            body: Body::of(&question.topic),
            question: Some(question),
            guard: TypingGuard::default(),
            words: None,
            mode,
            is_cramped: false,
            was_composer_empty: None,
        }
    }

    fn controls(&self) -> Vec<Control> {
        self.question
            .as_ref()
            .map(|question| {
                controls::offered(
                    &question.topic,
                    &self.body,
                    self.mode == Mode::Ask && !self.is_cramped,
                )
            })
            .unwrap_or_default()
    }

    fn action_of(&self, key: char) -> Option<ControlAction> {
        self.controls()
            .into_iter()
            .find(|control| control.key == key)
            .map(|control| control.action)
    }

    /// Returns `None` unless the key is one of the question's, and can be meant as that.
    fn take_as_control(
        &mut self,
        key: KeyPress,
        view: &SessionView,
        window: &mut Window,
    ) -> Option<Outcome> {
        let pressed = if key.event.code == KeyCode::Tab && key.event.modifiers.is_empty() {
            '\t'
        } else {
            key.character()?
        };
        let action = self.action_of(pressed)?;
        match self
            .guard
            .take(pressed, key, action.only_looks(), !view.composer.is_empty())
        {
            KeyUse::AtOnce => Some(self.act(pressed, action, view, window)),
            KeyUse::Held => Some(Outcome::Consumed),
            KeyUse::AsTyping => None,
        }
    }

    fn act(
        &mut self,
        key: char,
        action: ControlAction,
        view: &SessionView,
        window: &mut Window,
    ) -> Outcome {
        match action {
            ControlAction::Answer(answer) => return self.answer(answer),
            ControlAction::StopAsking => {
                // A stricter mode that the user has chosen since still holds.
                if view.agent.mode() == Mode::Ask {
                    view.agent.start_in(Mode::Edits);
                }
                return self.answer(Answer::Yes);
            }
            ControlAction::Write(placeholder) => {
                self.words = Some(Field::new(placeholder, &window.theme))
            }
            ControlAction::Edit => {
                if let Some(diff) = self.body.diff() {
                    window.terminal_task = Some(TerminalTask::Edit {
                        text: diff.result(),
                        name: diff.path().into(),
                    });
                }
            }
            ControlAction::View => self.body.press(key),
            ControlAction::NextFile => self.body.select_next_file(),
        }
        Outcome::Consumed
    }

    /// People answer an open question by just typing. What they began before it came is no answer.
    fn is_answered_by_composer(&self, view: &SessionView) -> bool {
        let is_open = self.question.as_ref().is_some_and(
            |question| matches!(&question.topic, Topic::Choice(choice) if choice.is_open),
        );
        let text = view.composer.field.text();
        is_open
            && self.words.is_none()
            && self.was_composer_empty == Some(true)
            && !text.trim().is_empty()
            && !text.starts_with(['/', '!'])
    }

    fn on_key_in_words(&mut self, key: KeyPress) -> Outcome {
        let Some(words) = &mut self.words else {
            return Outcome::Passed;
        };
        match key.action {
            Some(Action::Stop | Action::Interrupt) => self.words = None,
            Some(Action::Send) if words.text().trim().is_empty() => {}
            Some(Action::Send) => {
                let answer = Answer::Words(words.text());
                return self.answer(answer);
            }
            Some(_) => return Outcome::Passed,
            None => words.key(key.event),
        }
        Outcome::Consumed
    }

    fn answer(&mut self, answer: Answer) -> Outcome {
        if let Some(question) = self.question.take() {
            question.answer(self.body.with_users_changes(answer));
        }
        Outcome::Close
    }

    /// Returns `None` if there is no room for the reasons, the keys that answer, and some of what
    /// is asked about.
    fn rows_that_fit(&mut self, panel: &Panel<'_>) -> Option<Vec<Line<'static>>> {
        let &Panel {
            width,
            height,
            now,
            context,
            ..
        } = panel;
        let question = self.question.as_ref()?;
        let mut reasons = Vec::new();
        for reason in &question.reasons {
            let reason = Span::styled(format!("! Asking because {reason}."), context.warning);
            reasons.extend(wrap(&[reason], width, Breaks::Words));
        }
        let controls = self.controls();
        let is_armed = self.guard.is_armed(now) && self.words.is_none();
        let answers = controls::answer_rows(
            self.body.asks(&question.topic),
            &controls,
            is_armed,
            width,
            context,
        );
        let spare = height.checked_sub(reasons.len() + answers.len() + self.body.min_height())?;
        if width < MIN_WIDTH {
            return None;
        }
        // The list of files and the keys that only look give way to the body.
        let mut looks = controls::look_rows(&controls, width, context);
        looks.truncate(spare / 3);
        let mut rows = self.body.list_rows(width, spare / 2, context);
        rows.extend(reasons);
        if let Topic::Effect { errors, .. } = &question.topic {
            rows.extend(error_rows(&crate::lock(errors), width, spare / 6, context));
        }
        rows.extend(self.body.rows(
            width,
            height - rows.len() - answers.len() - looks.len(),
            context,
        ));
        rows.extend(answers);
        rows.extend(looks);
        Some(rows)
    }
}

impl Layer for QuestionLayer {
    fn on_key(&mut self, key: KeyPress, view: &mut SessionView, window: &mut Window) -> Outcome {
        self.was_composer_empty
            .get_or_insert(view.composer.is_empty());
        // In a note, the arrows move the caret.
        let scroll = if self.words.is_some() {
            key.bound_scroll()
        } else {
            key.reading_scroll()
        };
        if let Some(scroll) = scroll {
            // Scrolling is not typing, but a held key that any other follows is no answer.
            if self.guard.held_key_due().is_some() {
                self.on_typing(key.now, view);
            }
            self.body.scroll(scroll);
            return Outcome::Consumed;
        }
        if self.words.is_none()
            && let Some(outcome) = self.take_as_control(key, view, window)
        {
            return outcome;
        }
        self.on_typing(key.now, view);
        if key.action == Some(Action::Send) && self.is_answered_by_composer(view) {
            let words = view.composer.prompt().text;
            view.composer.sent();
            return self.answer(Answer::Words(words));
        }
        self.on_key_in_words(key)
    }

    fn hint(&self, keymap: &Keymap) -> String {
        match self.words {
            Some(_) => format!(
                "{} send · {} back",
                keymap.name(Action::Send),
                keymap.name(Action::Stop)
            ),
            None => format!("↑↓ scroll · {} stop", keymap.name(Action::Stop)),
        }
    }

    fn rows(&mut self, panel: &Panel<'_>) -> Vec<Line<'static>> {
        self.guard.on_drawn(panel.now);
        self.is_cramped = panel.height < ROOMY_HEIGHT;
        self.rows_that_fit(panel).unwrap_or_else(|| {
            // What cannot be seen cannot be approved.
            self.guard = TypingGuard::default();
            too_small(panel)
        })
    }

    fn placement(&self) -> Placement {
        self.body.placement()
    }

    fn field(&mut self) -> Option<&mut Field> {
        self.words.as_mut()
    }

    fn scroll(&mut self, scroll: Scroll, _: &mut SessionView) {
        self.body.scroll(scroll);
    }

    fn is_question(&self) -> bool {
        true
    }

    /// A note that was being written is not lost with its question.
    fn on_dropped(&mut self, view: &mut SessionView) {
        if let Some(words) = self.words.take().filter(|words| !words.is_empty()) {
            view.composer.take_back(Prompt::new(words.text()));
        }
    }

    fn guard(&self) -> Option<&TypingGuard> {
        Some(&self.guard)
    }

    fn on_covered(&mut self) {
        self.guard = TypingGuard::default();
    }

    fn on_typing(&mut self, now: Instant, view: &mut SessionView) {
        view.composer
            .field
            .insert(&self.guard.on_typed(now).replace('\t', ""));
    }

    /// The keys arm anew, so that the user's version is seen before it can be approved.
    fn on_edited(&mut self, text: String, _: &mut SessionView) {
        self.body.replace_text(text);
        self.guard = TypingGuard::default();
    }

    fn release_held_key(
        &mut self,
        now: Instant,
        view: &mut SessionView,
        window: &mut Window,
    ) -> Outcome {
        let Some(key) = self.guard.release(now) else {
            return Outcome::Passed;
        };
        match self.action_of(key) {
            Some(action) => self.act(key, action, view, window),
            None => Outcome::Passed,
        }
    }
}
