//! Implements a question that waits for the user. Its keys answer only when they cannot be typing,
//! and only while it is in view.

mod body;
mod controls;

use body::Body;
use controls::{Control, ControlAction};
use crossterm::event::KeyCode;
use ratatui::text::{Line, Span};

use super::context::{LayerContext, LayerRequest};
use super::layer::{AnswerKey, Guarded, Layer, Outcome, Panel, Placement};
use crate::agent::{Answer, Question, Topic};
use crate::config::Mode;
use crate::conversation::Prompt;
use crate::tui::components::composer::Composer;
use crate::tui::components::diff::TakenHunks;
use crate::tui::components::diff::error_rows;
use crate::tui::components::field::Field;
use crate::tui::components::transcript::TranscriptView;
use crate::tui::input::key_press::KeyPress;
use crate::tui::input::keymap::{Action, Keymap};
use crate::tui::render::viewport::Scroll;
use crate::tui::render::wrap::{Breaks, wrap};

/// A narrower panel would break every word.
const MIN_WIDTH: usize = 16;
const ROOMY_HEIGHT: usize = 12;

/// Shows a question, and takes its answer. A key that is not one of its own goes on to the
/// composer.
pub struct QuestionLayer {
    /// This is taken when it is answered.
    question: Option<Question>,
    body: Body,
    /// A note or an answer in words is typed here, so that the composer's text is left alone.
    words: Option<Field>,
    /// The mode in which it was asked.
    mode: Mode,
    /// The panel has room only for the keys that are needed.
    is_cramped: bool,
    /// How the composer was at the first key after the question came.
    was_composer_empty: Option<bool>,
    /// These were taken before the last run of keys, which may yet turn out to be typing.
    before_run: Option<TakenHunks>,
}

impl QuestionLayer {
    pub fn new(question: Question, mode: Mode) -> Self {
        Self {
            body: Body::of(&question.topic),
            question: Some(question),
            words: None,
            mode,
            is_cramped: false,
            was_composer_empty: None,
            before_run: None,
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

    fn scroll_of(&self, key: KeyPress) -> Option<Scroll> {
        // In a note, the arrows move the caret.
        if self.words.is_some() {
            key.bound_scroll()
        } else {
            key.reading_scroll()
        }
    }

    fn act(&mut self, key: char, action: ControlAction, context: &mut LayerContext<'_>) -> Outcome {
        match action {
            ControlAction::Answer(answer) => return self.answer(answer, context),
            ControlAction::StopAsking => {
                context.request(LayerRequest::StopAskingAboutEdits);
                return self.answer(Answer::Yes, context);
            }
            ControlAction::Write(placeholder) => self.words = Some(Field::new(placeholder)),
            ControlAction::Edit => {
                if let Some(diff) = self.body.diff() {
                    context.request(LayerRequest::Edit {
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
    fn is_answered_by_composer(&self, composer: &Composer) -> bool {
        let is_open = self.question.as_ref().is_some_and(
            |question| matches!(&question.topic, Topic::Choice(choice) if choice.is_open),
        );
        let text = composer.field.text();
        is_open
            && self.words.is_none()
            && self.was_composer_empty == Some(true)
            && !text.trim().is_empty()
            && !text.starts_with(['/', '!'])
    }

    fn on_key_in_words(&mut self, key: KeyPress, context: &mut LayerContext<'_>) -> Outcome {
        let Some(words) = &mut self.words else {
            return Outcome::Passed;
        };
        match key.action {
            Some(Action::Stop | Action::Interrupt) => self.words = None,
            Some(Action::Send) if words.text().trim().is_empty() => {}
            Some(Action::Send) => {
                let answer = Answer::Words(words.text());
                return self.answer(answer, context);
            }
            Some(_) => return Outcome::Passed,
            None => words.key(key.event),
        }
        Outcome::Consumed
    }

    fn answer(&mut self, answer: Answer, context: &mut LayerContext<'_>) -> Outcome {
        if let Some(question) = self.question.take() {
            let answer = self.body.with_users_changes(answer);
            context.request(LayerRequest::Answer(question.into(), answer));
        }
        Outcome::Close
    }

    /// Returns `None` if there is no room for the reasons, the keys that answer, and some of what
    /// is asked about.
    fn rows_that_fit(&mut self, panel: &Panel<'_>) -> Option<Vec<Line<'static>>> {
        let &Panel {
            width,
            height,
            is_armed,
            context,
            ..
        } = panel;
        let question = self.question.as_ref()?;
        let mut reasons = Vec::new();
        if let Some(number) = question.attempt {
            let mut asker = vec![Span::styled(
                format!("Attempt {number} asks."),
                context.strong,
            )];
            if question.topic.identity().is_some() {
                asker.push(Span::styled(
                    " Your answer holds for each that asks the same.",
                    context.quiet,
                ));
            }
            reasons.extend(wrap(&asker, width, Breaks::Words));
        }
        for reason in &question.reasons {
            let reason = Span::styled(format!("! Asking because {reason}."), context.warning);
            reasons.extend(wrap(&[reason], width, Breaks::Words));
        }
        let controls = self.controls();
        let is_armed = is_armed && self.words.is_none();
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
    fn on_key(&mut self, key: KeyPress, context: &mut LayerContext<'_>) -> Outcome {
        if let Some(scroll) = self.scroll_of(key) {
            self.body.scroll(scroll);
            return Outcome::Consumed;
        }
        if key.action == Some(Action::Send) && self.is_answered_by_composer(context.composer) {
            let words = context.composer.prompt().text;
            context.composer.sent();
            return self.answer(Answer::Words(words), context);
        }
        self.on_key_in_words(key, context)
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

    fn rows(&mut self, panel: &Panel<'_>) -> Option<Vec<Line<'static>>> {
        self.is_cramped = panel.height < ROOMY_HEIGHT;
        self.rows_that_fit(panel)
    }

    fn placement(&self) -> Placement {
        self.body.placement()
    }

    fn field(&mut self) -> Option<&mut Field> {
        self.words.as_mut()
    }

    fn scroll(&mut self, scroll: Scroll, _: &mut TranscriptView) {
        self.body.scroll(scroll);
    }

    fn is_question(&self) -> bool {
        true
    }

    fn outlives_turn(&self) -> bool {
        let topic = self.question.as_ref().map(|question| &question.topic);
        matches!(topic, Some(Topic::Hosts { .. }))
    }

    /// A note that was being written is not lost with its question.
    fn on_dropped(&mut self, context: &mut LayerContext<'_>) {
        // A job goes on after Esc, and would ask again.
        if self.outlives_turn()
            && let Some(question) = self.question.take()
        {
            question.answer(Answer::No);
        }
        if let Some(words) = self.words.take().filter(|words| !words.is_empty()) {
            context.composer.take_back(Prompt::new(words.text()));
        }
    }

    fn as_guarded(&mut self) -> Option<&mut dyn Guarded> {
        Some(self)
    }

    fn on_edited(&mut self, text: String, _: &mut LayerContext<'_>) {
        self.before_run = None;
        self.body.replace_text(text);
    }
}

impl Guarded for QuestionLayer {
    fn answer_key(&mut self, key: KeyPress, composer: &Composer) -> Option<AnswerKey> {
        self.was_composer_empty.get_or_insert(composer.is_empty());
        if self.words.is_some() || self.only_moves(key) {
            return None;
        }
        let is_tab = key.event.code == KeyCode::Tab && key.event.modifiers.is_empty();
        let pressed = if is_tab { '\t' } else { key.character()? };
        let only_looks = self.action_of(pressed)?.only_looks();
        Some(AnswerKey {
            pressed,
            only_looks,
        })
    }

    fn on_answer_key(&mut self, pressed: char, context: &mut LayerContext<'_>) -> Outcome {
        match self.action_of(pressed) {
            Some(action) => self.act(pressed, action, context),
            None => Outcome::Passed,
        }
    }

    fn on_run_begun(&mut self) {
        if let Body::Changes { review, .. } = &self.body {
            self.before_run = Some(review.taken_hunks());
        }
    }

    fn on_run_was_typing(&mut self, _: &mut LayerContext<'_>) {
        if let (Body::Changes { review, .. }, Some(taken)) =
            (&mut self.body, self.before_run.take())
        {
            review.go_back_to(taken);
        }
    }

    fn only_moves(&self, key: KeyPress) -> bool {
        self.scroll_of(key).is_some()
    }
}
