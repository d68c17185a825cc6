//! Routes one session's events and keys to its layers and its view.

use std::sync::Arc;
use std::time::Instant;

use crossterm::cursor::SetCursorStyle;
use crossterm::event::{KeyCode, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};

use super::components::field::Field;
use super::components::transcript::{Direction, Voice};
use super::input::key_press::KeyPress;
use super::input::keymap::Action;
use super::layers::{
    AnswerLayer, BrowseLayer, ChangesLayer, CheckOutputLayer, CommitLayer, HelpLayer, LayerContext,
    LayerRequest, Layers, Outcome, PickLayer, PlanLayer, QuestionLayer, SearchLayer,
    SideQuestionLayer, StageLayer,
};
use super::render::viewport::Scroll;
use super::session_view::{Delivery, SessionView, WindowRequest};
use super::submit;
use super::terminal::editor::EditorError;
use super::window::{TerminalTask, Window};
use crate::agent::{Command, Ending, Event, Question, QuickCommand, StageReview, Topic, UiConfig};
use crate::config::Mode;
use crate::conversation::Prompt;

const WHEEL_ROWS: isize = 3;

/// One open session, whether or not it is the one on the screen.
pub struct Tab {
    pub id: usize,
    pub view: SessionView,
    pub layers: Layers,
    /// Where the top layer was last drawn.
    pub panel_area: Rect,
    pub config: Option<Arc<UiConfig>>,
    /// Its agent has ended.
    pub is_closed: bool,
    /// The review that opens when the running command has finished.
    review: Option<StageReview>,
    /// The plan that is offered when the running command has finished.
    plan: Option<String>,
    has_failed: bool,
    /// The last key was an Esc that had nothing to stop.
    follows_escape: bool,
}

/// What a session is doing.
#[derive(Clone, Copy)]
pub enum TabState {
    New,
    Working,
    Waiting,
    Done,
    Failed,
}

impl TabState {
    pub fn words(self) -> &'static str {
        match self {
            Self::New => "empty",
            Self::Working => "working",
            Self::Waiting => "waiting for you",
            Self::Done => "done",
            Self::Failed => "failed",
        }
    }

    /// This stands for the words where there is no room for them.
    pub fn mark(self) -> char {
        match self {
            Self::New => '·',
            Self::Working => '…',
            Self::Waiting => '?',
            Self::Done => '✓',
            Self::Failed => '✗',
        }
    }
}

impl Tab {
    pub fn new(id: usize, view: SessionView) -> Self {
        Self {
            id,
            view,
            layers: Layers::default(),
            panel_area: Rect::default(),
            config: None,
            is_closed: false,
            review: None,
            plan: None,
            has_failed: false,
            follows_escape: false,
        }
    }

    pub fn state(&self) -> TabState {
        if self.layers.waits_for_user() {
            TabState::Waiting
        } else if self.view.is_busy() {
            TabState::Working
        } else if self.has_failed {
            TabState::Failed
        } else if self.view.title.is_some() {
            TabState::Done
        } else {
            TabState::New
        }
    }

    pub fn on_event(&mut self, event: Event, window: &mut Window) {
        match event {
            Event::Ask(question) => self.open_question(question, window),
            Event::QuestionWithdrawn => self.drop_questions(window),
            Event::Offer { pick, command } => {
                self.view.request = Some(WindowRequest::Offer { pick, command })
            }
            Event::Copy(text) => self.view.copy(Some(text), window),
            Event::Changes { title, files } => self.layers.push(ChangesLayer::new(title, files)),
            Event::Review(review) => self.review = Some(review),
            Event::ReviewChanged(review) => self.with_layers(window, |layers, context| {
                layers.on_review_changed(&review, context)
            }),
            Event::AttemptsChanged(table) => self.layers.on_attempts_changed(&table),
            Event::QuestionChanged => self.layers.on_question_changed(),
            Event::Forked(session) => self.view.request = Some(WindowRequest::OpenSession(session)),
            Event::CheckStateChanged => self.with_layers(window, Layers::on_check_state_changed),
            Event::SideAnswer(answer) => {
                if let Some(late) = self.layers.on_side_answer(answer) {
                    SideQuestionLayer::leave_in(&mut self.view.transcript, &late);
                }
            }
            Event::Plan(plan) => self.plan = Some(plan),
            Event::Ended { ref ending, .. } => {
                let has_finished = *ending == Ending::Finished;
                self.has_failed = matches!(ending, Ending::Failed(_) | Ending::Unusable(_));
                self.with_layers(window, Layers::drop_questions_of_turn);
                // An open review may hide the transcript, where the error goes.
                if let Ending::Failed(why) = ending
                    && self.layers.waits_for_user()
                {
                    self.view.status.flash.clone_from(why);
                }
                self.view.on_event(event, window);
                submit::waiting(&mut self.view, window);
                self.open_decision(has_finished);
            }
            event => self.view.on_event(event, window),
        }
    }

    /// Opens the review or the plan that the last command has left.
    fn open_decision(&mut self, has_finished: bool) {
        let review = self.review.take();
        let plan = self.plan.take();
        // A prompt that was queued has begun the next turn, which ends with its own.
        if !has_finished || self.view.is_busy() {
            return;
        }
        if let Some(review) = review {
            let answer = self.view.transcript.newest_answer().unwrap_or_default();
            let (layer, selection) = StageLayer::new(review, answer);
            self.view.agent.keep_checked(selection);
            self.layers.insert_at_bottom(layer);
        } else if let Some(plan) = plan {
            self.layers.insert_at_bottom(PlanLayer::new(plan));
        }
    }

    fn open_question(&mut self, question: Question, window: &Window) {
        if let Topic::Pick(pick) = &question.topic {
            self.layers
                .push(PickLayer::for_question(pick.clone(), question));
        } else if let Topic::Commit(_) = &question.topic {
            self.layers.push(CommitLayer::new(question));
        } else if !self.view.is_busy() {
            // It comes from a job, or from checks that the user has just started in a review.
            self.layers
                .push(QuestionLayer::new(question, self.view.agent.mode()));
        } else {
            self.view.asking = question.call.clone();
            if let (Some(board), Some(number)) = (&mut self.view.board, question.attempt) {
                board.on_question(number);
            }
            // It waits below whatever the user has opened, so that it cannot take keys that were
            // meant for that.
            self.layers
                .insert_at_bottom(QuestionLayer::new(question, self.view.agent.mode()));
            window.call_user("waiting for you");
        }
    }

    /// Another tab takes the screen, so no key that comes later is an answer to this one.
    pub fn on_hidden(&mut self) {
        self.layers.disarm();
        self.view.status.flash.clear();
        self.follows_escape = false;
    }

    pub fn on_key(&mut self, mut key: KeyPress, window: &mut Window) {
        self.view.status.flash.clear();
        let follows_escape = std::mem::take(&mut self.follows_escape);
        if key.event.code == KeyCode::Esc && self.is_writing() {
            self.with_layers(window, |layers, context| layers.on_typing(key.now, context));
            if self.view.composer.escape() {
                return;
            }
        }
        if !self.view.composer.is_empty() || self.layers.has_question() {
            key = key.while_typing();
        }
        match self.with_layers(window, |layers, context| layers.on_key(key, context)) {
            Outcome::Passed | Outcome::CloseAndPass => {}
            Outcome::StopTurn => return self.stop(window),
            Outcome::Consumed | Outcome::Close => return,
        }
        if self.view.on_key(key, window) {
            return;
        }
        let can_rewind =
            !self.view.is_busy() && self.view.composer.is_empty() && self.view.title.is_some();
        match key.action {
            Some(Action::Stop) if can_rewind && follows_escape => self.view.start(Command::Rewind),
            Some(Action::Stop) if can_rewind => {
                self.follows_escape = true;
                self.view.status.flash = "Press it again to go back to an earlier prompt.".into();
            }
            Some(action) => self.act(action, window),
            None => {}
        }
    }

    /// Whether Esc is meant for vim before any layer. A layer that is answered by single keys passes typing on.
    fn is_writing(&mut self) -> bool {
        let composer = &self.view.composer;
        composer.vim.is_some()
            && self.layers.field().is_none()
            && self
                .layers
                .top()
                .is_none_or(|top| top.as_guarded().is_some() && !composer.is_empty())
    }

    /// Follows up on all the keys that came together, or on a wait for keys that has run out.
    pub fn after_keys(&mut self, now: Instant, window: &mut Window) {
        self.with_layers(window, |layers, context| {
            layers.release_held_key(now, context)
        });
        if self.layers.is_empty() {
            let stage = self.view.stage_view();
            self.view
                .suggestions
                .follow(&self.view.composer, stage, window);
        } else {
            self.view.suggestions.close();
        }
    }

    fn act(&mut self, action: Action, window: &mut Window) {
        let Self { view, layers, .. } = self;
        match action {
            Action::Send => {
                submit::composed(Delivery::AtNextStep, view, window);
                if layers.has_question() && view.status.flash.is_empty() {
                    view.status.flash = "The question still waits for one of its keys.".into();
                }
            }
            Action::Queue if view.is_busy() => submit::composed(Delivery::AfterTurn, view, window),
            Action::NewLine => self.focused_field().insert("\n"),
            Action::Undo | Action::Redo => self.focused_field().undo(action == Action::Redo),
            Action::Stop => self.stop(window),
            Action::StopWithNote => {
                view.stop_for_note();
                self.drop_questions(window);
                submit::composed(Delivery::AfterTurn, &mut self.view, window);
            }
            Action::Background => view.agent.send_to_background(),
            Action::Interrupt if !view.composer.is_empty() => view.composer.clear(),
            Action::Interrupt if view.is_busy() => self.stop(window),
            Action::Interrupt | Action::Quit => view.request = Some(WindowRequest::Quit),
            Action::Mode => view.switch_to_next_mode(),
            Action::Editor if layers.is_empty() => {
                window.terminal_task = Some(TerminalTask::Edit {
                    text: view.composer.prompt().text,
                    name: "prompt.md".into(),
                });
            }
            Action::PasteImage => match window.clipboard.image() {
                Ok(image) => view.composer.attach(image),
                Err(error) => view.status.flash = error.to_string(),
            },
            Action::Unfold if view.composer.has_folded_paste() => {
                if let Err(why) = view.composer.open_paste() {
                    view.status.flash = format!(
                        "{why}. {} opens it in your editor.",
                        window.keymap.name(Action::Editor)
                    );
                }
            }
            Action::Scrollback => window.terminal_task = Some(TerminalTask::PrintTranscript),
            Action::Unfold => view.transcript.unfolded = !view.transcript.unfolded,
            Action::Suspend => window.terminal_task = Some(TerminalTask::Suspend),
            Action::History => layers.push(PickLayer::of_prompt_history(&window.prompt_history())),
            Action::Search => layers.push(SearchLayer::new()),
            Action::Browse => {
                view.transcript.step(Direction::Backwards);
                layers.push(BrowseLayer::default());
            }
            Action::Help => layers.push(HelpLayer::new(None)),
            Action::Queue | Action::Editor => {}
            // The window, or whoever can scroll, has taken these already.
            Action::NextSession
            | Action::PageUp
            | Action::PageDown
            | Action::ScrollUp
            | Action::ScrollDown => {}
        }
    }

    fn stop(&mut self, window: &mut Window) {
        // The turn is stopped first, so that a dropped question cannot pass for a rejection.
        self.view.stop();
        self.drop_questions(window);
    }

    fn drop_questions(&mut self, window: &mut Window) {
        self.with_layers(window, Layers::drop_questions);
    }

    /// Lends the layers what they may touch, and then carries out what they have asked for.
    fn with_layers<T>(
        &mut self,
        window: &mut Window,
        work: impl FnOnce(&mut Layers, &mut LayerContext<'_>) -> T,
    ) -> T {
        let mut context = LayerContext {
            is_busy: self.view.is_busy(),
            composer: &mut self.view.composer,
            transcript: &mut self.view.transcript,
            requests: Vec::new(),
        };
        let result = work(&mut self.layers, &mut context);
        for request in context.requests {
            carry_out(request, &mut self.view, &mut self.layers, window);
        }
        result
    }

    pub fn on_paste(&mut self, text: &str, now: Instant, window: &mut Window) {
        self.with_layers(window, |layers, context| layers.on_typing(now, context));
        match self.layers.field() {
            Some(field) => {
                field.insert(text);
                self.with_layers(window, |layers, context| {
                    if let Some(top) = layers.top() {
                        top.on_pasted(context);
                    }
                });
            }
            None => self.view.composer.paste(text),
        }
    }

    pub fn on_mouse(&mut self, mouse: MouseEvent, window: &mut Window) {
        let at = Position::new(mouse.column, mouse.row);
        let row_in_transcript = self.view.row_in_transcript(at);
        let in_panel = Position::new(
            at.x.saturating_sub(self.panel_area.x),
            at.y.saturating_sub(self.panel_area.y),
        );
        let rows = match (mouse.kind, row_in_transcript) {
            (MouseEventKind::ScrollUp, _) => -WHEEL_ROWS,
            (MouseEventKind::ScrollDown, _) => WHEEL_ROWS,
            (MouseEventKind::Down(MouseButton::Left), Some(row)) => {
                return self.view.transcript.click(row);
            }
            (MouseEventKind::Down(MouseButton::Left), None) if self.panel_area.contains(at) => {
                return self.with_layers(window, |layers, context| {
                    if let Some(top) = layers.top() {
                        top.on_click(in_panel, context);
                    }
                });
            }
            _ => return,
        };
        match self.layers.top() {
            _ if row_in_transcript.is_some() => self.view.transcript.scroll(Scroll::Rows(rows)),
            Some(layer) => layer.on_wheel(rows, in_panel, &mut self.view.transcript),
            None => self.view.scroll(Scroll::Rows(rows)),
        }
    }

    pub fn on_edited(&mut self, edited: Result<String, EditorError>, window: &mut Window) {
        match edited {
            Ok(text) => self.with_layers(window, |layers, context| layers.on_edited(text, context)),
            Err(error) => self.view.transcript.say(Voice::Error, &error.to_string()),
        }
    }

    /// When the screen will change with no input. This is `None` while nothing is going on.
    pub fn next_change(&self, now: Instant) -> Option<Instant> {
        if self.layers.has_question() {
            self.layers.next_change(now)
        } else {
            self.view
                .status
                .next_tick(now)
                .or(self.layers.next_change(now))
        }
    }

    /// The cursor shows vim's mode too, where the user is looking.
    pub fn cursor_shape(&mut self) -> SetCursorStyle {
        match &self.view.composer.vim {
            None => SetCursorStyle::DefaultUserShape,
            Some(vim) if vim.is_inserting() || self.layers.field().is_some() => {
                SetCursorStyle::SteadyBar
            }
            Some(_) => SetCursorStyle::SteadyBlock,
        }
    }

    fn focused_field(&mut self) -> &mut Field {
        self.layers.field().unwrap_or(&mut self.view.composer.field)
    }
}

fn carry_out(
    request: LayerRequest,
    view: &mut SessionView,
    layers: &mut Layers,
    window: &mut Window,
) {
    match request {
        LayerRequest::Answer(question, answer) => question.answer(answer),
        LayerRequest::Start(command) => view.start(command),
        LayerRequest::KeepChecked(selection) => view.agent.keep_checked(selection),
        LayerRequest::KeepChoices(stage, choices) => view
            .agent
            .send_beside(QuickCommand::KeepChoices(stage, choices)),
        LayerRequest::ShowCheckOutput(report) => layers.push(CheckOutputLayer::new(report)),
        LayerRequest::ShowAnswer(text) => layers.push(AnswerLayer::new(text)),
        LayerRequest::ShowKeys(keys) => layers.push(HelpLayer::new(Some(keys))),
        LayerRequest::LendTerminal(loan) => {
            window.terminal_task = Some(TerminalTask::LendToGit(loan))
        }
        LayerRequest::Submit(line) => {
            submit::send(Prompt::new(line), Delivery::AfterTurn, view, window)
        }
        LayerRequest::SwitchMode(mode) => view.agent.start_in(mode),
        LayerRequest::StopAskingAboutEdits => {
            // A stricter mode that the user has chosen since the question still holds.
            if view.agent.mode() == Mode::Ask {
                view.agent.start_in(Mode::Edits);
            }
        }
        LayerRequest::Flash(text) => view.status.flash = text.into(),
        LayerRequest::Edit { text, name } => {
            window.terminal_task = Some(TerminalTask::Edit { text, name })
        }
        LayerRequest::Copy(text) => view.copy(text, window),
        LayerRequest::PageOutRows => view.page_out_rows(window),
    }
}
