//! Routes the agent's events to the parts of the screen. Each part owns its state.

use std::collections::VecDeque;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use ratatui::layout::Rect;

use super::outside::{Clipboard, notify};
use super::overlay::Overlay;
use super::prompt::Prompt;
use super::{Input, Parting};
use crate::agent::{Command, Ending, Event, Handle, Topic, UiConfig};
use crate::conversation::{self, Message};
use crate::tui::components::composer::{Completion, Composer, Finder};
use crate::tui::components::diff::{Pane, Viewer};
use crate::tui::components::picker::Picker;
use crate::tui::components::status::{Countdown, StatusLine, TICK};
use crate::tui::components::todos::Todos;
use crate::tui::components::transcript::{TranscriptView, Voice};
use crate::tui::input::keymap::Keymap;
use crate::tui::render::theme::Theme;
use crate::tui::render::viewport::Scroll;
use crate::tui::terminal::background::Background;

/// After a shorter turn, the user has hardly looked away.
const LONG_TURN: Duration = Duration::from_secs(10);

/// Something that needs the terminal for itself.
pub enum TerminalTask {
    Edit { text: String, name: String },
    Suspend,
}

pub struct App {
    pub(super) agent: Handle,
    pub(super) inputs: mpsc::Sender<Input>,
    pub(super) ui_config: Option<Arc<UiConfig>>,
    pub(super) theme: Arc<Theme>,
    pub(super) keymap: Keymap,
    pub(super) background: Background,
    pub(super) transcript: TranscriptView,
    /// Where it was last drawn.
    pub(super) transcript_area: Rect,
    pub(super) todos: Todos,
    pub(super) pane: Pane,
    pub(super) prompt: Option<Prompt>,
    pub(super) overlay: Option<Overlay>,
    pub(super) composer: Composer,
    pub(super) completion: Completion,
    pub(super) finder: Option<Finder>,
    pub(super) status: StatusLine,
    /// To be sent once the running turn is over.
    pub(super) queued: VecDeque<conversation::Prompt>,
    pub(super) clipboard: Clipboard,
    pub(super) terminal_task: Option<TerminalTask>,
    pub(super) out_of_focus: bool,
    /// Those of the theme and the keys. Each is told once.
    problems: Vec<String>,
    session: Option<String>,
    has_messages: bool,
}

impl App {
    pub(super) fn new(agent: Handle, inputs: mpsc::Sender<Input>) -> Self {
        let theme = Arc::new(Theme::plain());
        Self {
            agent,
            inputs,
            ui_config: None,
            composer: Composer::new(&theme),
            theme,
            keymap: Keymap::new(&Default::default()).0,
            background: Background::default(),
            transcript: TranscriptView::default(),
            transcript_area: Rect::default(),
            todos: Todos::default(),
            pane: Pane::default(),
            prompt: None,
            overlay: None,
            completion: Completion::default(),
            finder: None,
            status: StatusLine::default(),
            queued: VecDeque::new(),
            clipboard: Clipboard::default(),
            terminal_task: None,
            out_of_focus: false,
            problems: Vec::new(),
            session: None,
            has_messages: false,
        }
    }

    pub fn begin(&mut self, first: Option<Command>, prompt: Option<String>) {
        if let Some(command) = first {
            self.start(command);
        }
        self.queued.extend(prompt.map(conversation::Prompt::new));
        self.send_queued();
    }

    pub fn is_busy(&self) -> bool {
        self.status.busy_since.is_some()
    }

    pub(super) fn start(&mut self, command: Command) {
        self.status.busy_since = Some(Instant::now());
        self.transcript.scroll(Scroll::End);
        self.agent.send(command);
    }

    pub(super) fn send_queued(&mut self) {
        if !self.is_busy()
            && let Some(prompt) = self.queued.pop_front()
        {
            self.start(Command::Typed(prompt));
        }
    }

    pub fn on_event(&mut self, event: Event) {
        self.status.on_event(&event);
        match event {
            Event::Opened { session, history } => {
                (self.session, self.has_messages) = (session, !history.is_empty());
                (self.transcript, self.todos) = (TranscriptView::of(&history), Todos::default());
                for message in &history {
                    self.todos.follow(message);
                }
            }
            Event::Configured(ui_config) => {
                self.ui_config = Some(ui_config);
                self.restyle();
            }
            Event::Message(message) => self.on_message(&message),
            Event::Text(text) => self.transcript.answer(&text),
            Event::Reasoning(text) => self.transcript.reason(&text),
            Event::Call { id, name, subject } => self.transcript.call(id, name, &subject),
            Event::Preview(call, preview) => self.pane.grow(call, preview),
            Event::PreviewFailed(call) => {
                self.pane.close(&call);
                self.transcript.hold(&call);
            }
            Event::Output(call, lines) => self.transcript.show_tail(&call, lines),
            Event::Written(..) => {}
            Event::Ask(question) => match &question.topic {
                Topic::Pick(pick) => {
                    self.overlay =
                        Some(Overlay::Pick(Picker::new(pick.clone(), &self.theme).into(), Some(question.into())))
                }
                _ => {
                    self.prompt = Some(Prompt::new(question));
                    self.notify("waiting for you");
                }
            },
            Event::Changes { title, files } => {
                self.overlay = Some(Overlay::Changes(Box::new(Viewer::new(title, files))))
            }
            Event::Compose(text) => self.composer.take_back(conversation::Prompt::new(text)),
            Event::Void => {
                self.pane = Pane::default();
                self.transcript.discard();
            }
            Event::Retry { message, attempt, of, wait } => {
                self.status.retry = Some(Countdown { message, attempt, of, until: Instant::now() + wait })
            }
            Event::Notice(text) => self.transcript.say(Voice::Notice, &text),
            Event::Warning(text) => self.transcript.say(Voice::Warning, &text),
            Event::StatusInfo(status_info) => self.status.status_info = status_info,
            Event::Unsaved(problem) => self.status.unsaved = problem,
            Event::Ended { ending, .. } => self.on_end(ending),
            Event::Activity(_) | Event::Closed => {}
        }
    }

    pub(super) fn restyle(&mut self) {
        let Some(ui_config) = self.ui_config.clone() else { return };
        let (keymap, mut problems) = Keymap::new(&ui_config.keys);
        let theme = Theme::load(&ui_config.ui.theme, self.background.light, &ui_config.themes);
        (self.keymap, self.theme) = (
            keymap,
            theme.map_err(|problem| problems.push(problem.to_string())).map_or(Arc::clone(&self.theme), Arc::new),
        );
        problems
            .iter()
            .filter(|problem| !self.problems.contains(problem))
            .for_each(|problem| self.transcript.say(Voice::Warning, problem));
        self.problems = problems;
    }

    pub fn wants_mouse(&self) -> bool {
        self.ui_config.as_ref().is_some_and(|ui_config| ui_config.ui.mouse)
    }

    fn notify(&self, text: &'static str) {
        if self.out_of_focus && self.ui_config.as_ref().is_some_and(|ui_config| ui_config.ui.notify) {
            notify(text);
        }
    }

    fn on_message(&mut self, message: &Arc<Message>) {
        self.has_messages = true;
        self.todos.follow(message);
        self.transcript.follow(message);
        if let Message::ToolResult(outcome) = &**message {
            self.pane.close(&outcome.call);
        }
        self.shed();
    }

    pub(super) fn shed(&mut self) {
        if let Some(ui_config) = &self.ui_config {
            self.transcript.shed(&ui_config.scratch);
        }
    }

    fn on_end(&mut self, ending: Ending) {
        if self.status.busy_since.take().is_some_and(|since| since.elapsed() > LONG_TURN) {
            self.notify("the turn has ended");
        }
        self.drop_questions();
        // Steering that came too late for its turn starts the next.
        self.agent.take_steering().into_iter().rev().for_each(|prompt| self.queued.push_front(prompt));
        match ending {
            Ending::Finished => {}
            Ending::Interrupted => self.transcript.say(Voice::Notice, "Stopped."),
            Ending::Failed(message) | Ending::Unusable(message) => {
                self.transcript.say(Voice::Error, &message);
                self.take_back_queued();
            }
        }
        self.send_queued();
    }

    /// A note that was being written to one is not lost with it.
    pub(super) fn drop_questions(&mut self) {
        let note = self.prompt.take().and_then(|prompt| prompt.words).filter(|words| !words.is_empty());
        if let Some(words) = note {
            self.composer.take_back(conversation::Prompt::new(words.text()));
        }
        self.overlay.take_if(|overlay| matches!(overlay, Overlay::Pick(_, Some(_))));
    }

    pub(super) fn take_back_queued(&mut self) {
        self.agent
            .take_steering()
            .into_iter()
            .chain(std::mem::take(&mut self.queued))
            .for_each(|prompt| self.composer.take_back(prompt));
    }

    /// When the screen will change with no input. `None` while idle.
    pub fn next_change(&self, now: Instant) -> Option<Instant> {
        match (&self.prompt, &self.overlay) {
            (Some(prompt), _) => prompt.arming.next_change(now),
            (_, Some(Overlay::Pick(_, Some(_)))) => None,
            _ => self.is_busy().then(|| now + TICK),
        }
    }

    pub fn parting(self) -> Parting {
        Parting { session: self.session.filter(|_| self.has_messages), unsaved: self.status.unsaved }
    }
}
