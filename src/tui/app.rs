//! Routes the agent's events to the parts of the screen. Each part owns its state.

use std::collections::VecDeque;
use std::time::Instant;

use super::composer::Composer;
use super::pane::Pane;
use super::prompt::Prompt;
use super::status::{Countdown, StatusLine, TICK};
use super::theme::Theme;
use super::todos::Todos;
use super::transcript::{Transcript, Voice};
use super::viewport::Scroll;
use super::{Opening, Parting};
use crate::agent::{Command, Ending, Event, Handle};
use crate::conversation::{self, Message};

pub struct App {
    pub(super) agent: Handle,
    pub(super) theme: Theme,
    pub(super) transcript: Transcript,
    pub(super) pane: Pane,
    pub(super) todos: Todos,
    pub(super) prompt: Option<Prompt>,
    pub(super) composer: Composer,
    pub(super) status: StatusLine,
    /// Typed during a turn, and sent after it.
    pub(super) queued: VecDeque<String>,
    session: String,
    has_messages: bool,
}

impl App {
    pub fn new(agent: Handle, opening: Opening) -> Self {
        let theme = Theme::default();
        let (transcript, todos, pane, queued, session) = Default::default();
        let (composer, status) =
            (Composer::new("Ask redraft…", &theme), StatusLine { banner: opening.banner, ..StatusLine::default() });
        let mut app = Self {
            agent,
            theme,
            transcript,
            todos,
            pane,
            prompt: None,
            composer,
            status,
            queued,
            session,
            has_messages: false,
        };
        app.queued.extend(opening.prompt);
        app.send_queued();
        app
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
            && let Some(text) = self.queued.pop_front()
        {
            self.start(Command::Prompt(conversation::Prompt { text }));
        }
    }

    pub fn on_event(&mut self, event: Event) {
        if !matches!(event, Event::Notice(_) | Event::Warning(_) | Event::Unsaved(_) | Event::Gauges(_)) {
            self.status.retry = None;
        }
        match event {
            Event::Opened { session, history } => {
                (self.session, self.has_messages) = (session, !history.is_empty());
                self.transcript = Transcript::of(&history);
                self.todos = Todos::default();
                history.iter().for_each(|message| self.todos.follow(message));
            }
            Event::Gauges(gauges) => self.status.gauges = gauges,
            Event::Message(message) => self.on_message(&message),
            Event::Text(text) => self.transcript.stream(Voice::Model, &text),
            Event::Reasoning(text) => self.transcript.stream(Voice::Reasoning, &text),
            Event::Call { id, name, subject } => self.transcript.call(id, name, &subject),
            Event::Preview(call, preview) => self.pane.grow(call, preview),
            Event::PreviewFailed(call) => {
                self.pane.close(&call);
                self.transcript.hold(&call);
            }
            Event::Output(call, lines) => self.transcript.glimpse(&call, lines),
            Event::Ask(question) => self.prompt = Some(Prompt::new(question)),
            Event::Retry { message, attempt, of, wait } => {
                self.pane = Pane::default();
                self.transcript.discard();
                self.status.retry = Some(Countdown { message, attempt, of, until: Instant::now() + wait });
            }
            Event::Notice(text) => self.transcript.say(Voice::Notice, &text),
            Event::Warning(text) => self.transcript.say(Voice::Warning, &text),
            Event::Unsaved(problem) => self.status.unsaved = problem,
            Event::Ended { ending, .. } => self.on_end(ending),
            Event::Closed => {}
        }
    }

    fn on_message(&mut self, message: &Message) {
        self.has_messages = true;
        self.todos.follow(message);
        match message {
            Message::User(prompt) => self.transcript.say(Voice::User, &prompt.text),
            Message::Assistant(_) => {}
            Message::ToolResult(outcome) => {
                self.prompt = None;
                self.pane.close(&outcome.call);
                self.transcript.conclude(outcome);
            }
        }
        self.transcript.settle();
    }

    fn on_end(&mut self, ending: Ending) {
        (self.prompt, self.status.busy_since) = (None, None);
        match ending {
            Ending::Finished => {}
            Ending::Interrupted => self.transcript.say(Voice::Notice, "Stopped."),
            Ending::Failed(message) => {
                self.transcript.say(Voice::Error, &message);
                self.take_back_queued();
            }
        }
        self.send_queued();
    }

    pub(super) fn take_back_queued(&mut self) {
        for text in std::mem::take(&mut self.queued) {
            self.composer.insert(&if self.composer.is_empty() { text } else { format!("\n{text}") });
        }
    }

    /// When the screen will change with no input. `None` while idle.
    pub fn next_change(&self, now: Instant) -> Option<Instant> {
        match &self.prompt {
            Some(prompt) => prompt.arming.next_change(now),
            None => self.is_busy().then(|| now + TICK),
        }
    }

    pub fn parting(self) -> Parting {
        Parting { session: self.has_messages.then_some(self.session), unsaved: self.status.unsaved }
    }
}
