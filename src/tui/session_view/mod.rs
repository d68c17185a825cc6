//! Implements one session's screen: its transcript, its live diff, its composer and its status.

mod attempts;
mod outbox;
mod rows;
mod suggestions;
mod work;

use std::sync::Arc;
use std::time::{Duration, Instant};

use attempts::Board;
use crossterm::event::{KeyCode, KeyEvent};
pub use outbox::{Delivery, Outbox};
use ratatui::layout::{Position, Rect};
use suggestions::{OnFiles, Suggestions};

use super::components::composer::Composer;
use super::components::diff::Pane;
use super::components::status::StatusLine;
use super::components::todos::Todos;
use super::components::transcript::{TranscriptView, Voice};
use super::input::key_press::KeyPress;
use super::input::keymap::Action;
use super::render::viewport::Scroll;
use super::window::Window;
use crate::agent::{
    AttemptsCommand, Command, Ending, Event, Handle, Pick, QuickCommand, StageCommand,
};
use crate::attempts::Lineup;
use crate::config::Mode;
use crate::conversation::{CallId, Message, Prompt};
use crate::text::excerpt;
use crate::workspace::Workspace;

/// After a shorter turn, the user has hardly looked away.
const LONG_TURN: Duration = Duration::from_secs(10);
const MAX_TITLE: usize = 60;

/// What a session asks of the window around it.
pub enum WindowRequest {
    /// The choice from this list is the argument of this slash command.
    Offer {
        pick: Pick,
        command: &'static str,
    },
    /// The answer to this `/btw` is on its way.
    AwaitSideAnswer(String),
    AnotherSession,
    /// The stored session with this id is opened beside this one.
    OpenSession(String),
    ListSessions,
    /// Sessions are numbered from 1.
    ShowSession(usize),
    Detach,
    Quit,
}

/// How far a turn has come on its way to the background.
#[derive(PartialEq, Eq)]
pub enum Detaching {
    Asked,
    HandedOver,
    Failed(String),
}

/// Shows one agent's events, and sends it what the user writes.
pub struct SessionView {
    pub agent: Handle,
    pub transcript: TranscriptView,
    /// Where the transcript was last drawn.
    pub transcript_area: Rect,
    pub pane: Pane,
    pub composer: Composer,
    pub suggestions: Suggestions,
    pub status: StatusLine,
    pub outbox: Outbox,
    /// The session's id, if it is kept.
    pub session: Option<String>,
    /// There is one once the session has a prompt.
    pub title: Option<String>,
    /// The call that the newest question is about.
    pub asking: Option<CallId>,
    pub request: Option<WindowRequest>,
    /// The next prompt gets these attempts.
    pub next_attempts: Option<Lineup>,
    /// There is one while attempts run.
    pub board: Option<Board>,
    pub detaching: Option<Detaching>,
    /// The attempts have been summed up, which says all about how the command has ended.
    has_ranked: bool,
    todos: Todos,
}

impl SessionView {
    pub fn new(agent: Handle, on_files: OnFiles) -> Self {
        Self {
            outbox: Outbox::new(agent.clone()),
            agent,
            transcript: TranscriptView::default(),
            transcript_area: Rect::default(),
            pane: Pane::default(),
            composer: Composer::new(),
            suggestions: Suggestions::new(on_files),
            status: StatusLine::default(),
            todos: Todos::default(),
            session: None,
            title: None,
            asking: None,
            request: None,
            next_attempts: None,
            board: None,
            detaching: None,
            has_ranked: false,
        }
    }

    pub fn begin(&mut self, first: Option<Command>, prompt: Option<String>) {
        if let Some(command) = first {
            self.start(command);
        }
        if let Some(text) = prompt {
            self.send(Prompt::new(text), Delivery::AfterTurn);
        }
    }

    pub fn is_busy(&self) -> bool {
        self.status.busy_since.is_some()
    }

    pub fn has_turn(&self) -> bool {
        self.agent.has_turn() && !self.status.is_stopping
    }

    /// Whether closing the session would stop something, or put staged changes out of sight.
    pub fn has_work(&self) -> bool {
        self.is_busy()
            || self.status.worktrees.staged_files > 0
            || self.status.worktrees.is_in_use()
    }

    pub fn on_event(&mut self, event: Event, window: &Window) {
        self.status.on_event(&event);
        match event {
            Event::Opened {
                session,
                title,
                history,
            } => {
                let warnings = self.board.take().map(Board::into_warnings);
                self.session = session;
                let stored = title.map(|title| excerpt(&title, MAX_TITLE));
                self.title =
                    stored.or_else(|| history.iter().find_map(|message| title_in(message)));
                self.transcript = TranscriptView::of(&history);
                self.pane = Pane::default();
                for warning in warnings.unwrap_or_default() {
                    self.transcript.say(Voice::Warning, &warning);
                }
                self.todos = Todos::default();
                for message in &history {
                    self.todos.follow(message);
                }
            }
            Event::Message(message) => self.on_message(message, window),
            Event::ReturnPrompt(prompt) => self.composer.take_back(prompt),
            Event::AttemptsBegun(attempts) => self.board = Some(Board::new(attempts)),
            Event::InAttempt(number, event) => {
                if let Some(board) = &mut self.board {
                    board.on_event(number, *event, &mut self.transcript, &mut self.pane);
                }
            }
            Event::AttemptsRanked(table, _) => {
                self.has_ranked = true;
                self.transcript
                    .say(Voice::Notice, &table.summary().join("\n"));
            }
            Event::HandedOver => self.detaching = Some(Detaching::HandedOver),
            Event::Ended { ending, .. } => self.on_end(ending, window),
            event => {
                if let (Event::Warning(warning), Some(board)) = (&event, &mut self.board) {
                    board.keep_warning(warning);
                }
                work::show(event, &mut self.transcript, &mut self.pane)
            }
        }
    }

    fn on_message(&mut self, message: Arc<Message>, window: &Window) {
        if self.title.is_none() {
            self.title = title_in(&message);
        }
        self.todos.follow(&message);
        work::show(
            Event::Message(message),
            &mut self.transcript,
            &mut self.pane,
        );
        self.page_out_rows(window);
    }

    fn on_end(&mut self, ending: Ending, window: &Window) {
        self.status.is_stopping = false;
        if let Some(mut board) = self.board.take() {
            board.watch(None, &mut self.transcript, &mut self.pane);
        }
        if let (Some(Detaching::Asked), Ending::Failed(why) | Ending::Unusable(why)) =
            (&self.detaching, &ending)
        {
            self.detaching = Some(Detaching::Failed(why.clone()));
        }
        if self
            .status
            .busy_since
            .take()
            .is_some_and(|since| since.elapsed() > LONG_TURN)
        {
            window.call_user("the turn has ended");
        }
        let has_ranked = std::mem::take(&mut self.has_ranked);
        match ending {
            Ending::Finished => {}
            Ending::Interrupted if has_ranked => {}
            Ending::Failed(_) if has_ranked => self.take_back_waiting(),
            Ending::Interrupted => self.transcript.say(Voice::Notice, "Stopped."),
            Ending::Failed(message) | Ending::Unusable(message) => {
                self.transcript.say(Voice::Error, &message);
                self.take_back_waiting();
            }
        }
    }

    /// Moves the transcript's rows that are far out of view from memory to a file.
    pub fn page_out_rows(&mut self, window: &Window) {
        if let Some(config) = &window.config {
            self.transcript.page_out(&config.scratch);
        }
    }

    /// Scrolls, completes or types. Returns false for a key that is left to its bound action.
    pub fn on_key(&mut self, key: KeyPress, window: &Window) -> bool {
        let jumps =
            self.composer.is_empty() && matches!(key.event.code, KeyCode::Home | KeyCode::End);
        if let Some(scroll) = if jumps {
            key.reading_scroll()
        } else {
            key.bound_scroll()
        } {
            self.scroll(scroll);
            return true;
        }
        if self.suggestions.on_key(key, &mut self.composer) {
            return true;
        }
        if self.on_vim_key(key, window) {
            return true;
        }
        if key.action.is_none() {
            self.write(key.event, window);
        }
        key.action.is_none()
    }

    /// A key that is bound keeps its action, but for vim's own Ctrl+R.
    fn on_vim_key(&mut self, key: KeyPress, window: &Window) -> bool {
        let Composer {
            vim: Some(vim),
            field,
            ..
        } = &mut self.composer
        else {
            return false;
        };
        if let Some(arrow) = vim.arrow_meant_by(key.event, field) {
            self.write(arrow.into(), window);
            return true;
        }
        let is_taken = matches!(key.action, None | Some(Action::History))
            && self
                .composer
                .edit(|field, vim| vim.is_some_and(|vim| vim.on_key(key.event, field)));
        if is_taken {
            self.composer.stop_recalling();
        }
        is_taken
    }

    /// Up at the top of the composer takes back the waiting prompts, or else goes into the history.
    fn write(&mut self, key: KeyEvent, window: &Window) {
        let (is_at_top, is_at_bottom) = self.composer.field.is_at_edges();
        match key.code {
            KeyCode::Up if self.composer.is_empty() && !self.outbox.is_empty() => {
                self.take_back_waiting()
            }
            KeyCode::Up if is_at_top || self.composer.is_recalling() => {
                self.composer.recall_older(&window.prompt_history())
            }
            KeyCode::Left | KeyCode::Right
                if self.composer.is_empty()
                    && let Some(board) = &mut self.board =>
            {
                board.watch(
                    board.neighbour(key.code == KeyCode::Right),
                    &mut self.transcript,
                    &mut self.pane,
                )
            }
            KeyCode::Down if is_at_bottom => self.composer.recall_newer(&window.prompt_history()),
            _ => {
                self.composer.stop_recalling();
                self.composer.edit(|field, _| field.key(key));
            }
        }
    }

    pub fn scroll(&mut self, scroll: Scroll) {
        if self.pane.is_open() {
            self.pane.scroll(scroll)
        } else {
            self.transcript.scroll(scroll)
        }
    }

    pub fn send(&mut self, prompt: Prompt, delivery: Delivery) {
        if self.board.is_some() {
            // Attempts are not steered, so this goes to the one that is chosen.
            self.outbox.add(prompt, Delivery::AfterTurn)
        } else if self.is_busy() {
            self.outbox.add(prompt, delivery)
        } else if let Some(lineup) = self.next_attempts.take() {
            self.start_attempts(lineup, prompt)
        } else {
            self.start(Command::Typed(prompt))
        }
    }

    pub fn start_attempts(&mut self, lineup: Lineup, prompt: Prompt) {
        self.next_attempts = None;
        self.start(Command::Attempts(AttemptsCommand::Start {
            lineup,
            prompt,
            argument: None,
        }));
    }

    pub fn switch_to_next_mode(&mut self) {
        let next = self.agent.mode().next();
        if !self.asks_before_switching_to(next) {
            self.agent.set_mode(next);
        }
    }

    pub fn switch_mode_to(&mut self, mode: Mode) {
        if !self.asks_before_switching_to(mode) {
            self.agent.start_in(mode);
            self.transcript
                .say(Voice::Notice, &format!("{}.", mode.promise()));
        }
    }

    /// Has the agent ask first, if the switch would leave staged changes behind. During a turn it
    /// cannot, so it asks before the next one.
    fn asks_before_switching_to(&mut self, mode: Mode) -> bool {
        let leaves_stage = self.agent.mode().works_in_stage() && !mode.works_in_stage();
        let asks = leaves_stage && self.status.worktrees.staged_files > 0 && !self.is_busy();
        if asks {
            self.start(Command::Stage(StageCommand::SwitchTo(mode)));
        }
        asks
    }

    /// The stage's files, if the next prompt would go there.
    pub fn stage_view(&self) -> Option<Arc<Workspace>> {
        self.status
            .worktrees
            .view
            .clone()
            .filter(|_| self.agent.mode() == Mode::Stage)
    }

    pub fn start(&mut self, command: Command) {
        self.status.busy_since = Some(Instant::now());
        self.transcript.scroll(Scroll::End);
        self.agent.send(command);
    }

    /// Starts a command that need not wait for the running one.
    pub fn start_beside(&mut self, command: QuickCommand) {
        if let (QuickCommand::Rename(new), Some(title)) = (&command, &mut self.title) {
            *title = excerpt(new, MAX_TITLE);
        }
        if self.is_busy() {
            self.transcript.scroll(Scroll::End);
            self.agent.send_beside(command);
        } else {
            self.start(Command::Quick(command));
        }
    }

    /// Stops the turn, and gives back the prompts that waited for it.
    pub fn stop(&mut self) {
        self.take_back_waiting();
        self.stop_turn();
    }

    /// Stops the turn for a note that is to follow it.
    pub fn stop_for_note(&mut self) {
        if self.composer.is_empty() {
            self.status.flash = "Say what to do instead. A write's finished lines are kept.".into();
        }
        self.stop_turn();
    }

    fn stop_turn(&mut self) {
        self.status.is_stopping = self.is_busy();
        self.agent.stop();
    }

    fn take_back_waiting(&mut self) {
        for prompt in self.outbox.take_all() {
            self.composer.take_back(prompt);
        }
    }

    pub fn copy(&mut self, text: Option<String>, window: &mut Window) {
        self.status.flash = match text {
            Some(text) => window.clipboard.copy(&text).into(),
            None => "There is nothing to copy.".into(),
        };
    }

    /// Which of the transcript's rows is at this place on the screen, if any is.
    pub fn row_in_transcript(&self, place: Position) -> Option<usize> {
        self.transcript_area
            .contains(place)
            .then(|| usize::from(place.y - self.transcript_area.y))
    }
}

fn title_in(message: &Message) -> Option<String> {
    Some(excerpt(&message.prompt()?.text, MAX_TITLE))
}
