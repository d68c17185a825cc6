//! Routes the agent's events to the parts of the screen. Each part owns its state.

use std::collections::VecDeque;
use std::time::Instant;

use super::Parting;
use super::composer::Composer;
use super::pane::Pane;
use super::picker::Picker;
use super::prompt::Prompt;
use super::status::{Countdown, StatusLine, TICK};
use super::theme::Theme;
use super::todos::Todos;
use super::transcript::{Transcript, Voice};
use super::viewport::Scroll;
use crate::agent::{Command, Ending, Event, Handle, Question, Topic};
use crate::conversation::{self, Message};

pub struct App {
    pub(super) agent: Handle,
    pub(super) theme: Theme,
    pub(super) transcript: Transcript,
    pub(super) pane: Pane,
    pub(super) todos: Todos,
    pub(super) prompt: Option<Prompt>,
    pub(super) picker: Option<(Picker, Question)>,
    pub(super) composer: Composer,
    pub(super) status: StatusLine,
    /// Typed during a turn, and sent after it.
    pub(super) queued: VecDeque<String>,
    session: Option<String>,
    has_messages: bool,
}

impl App {
    pub fn new(agent: Handle, first: Option<Command>, prompt: Option<String>) -> Self {
        let theme = Theme::default();
        let (transcript, todos, pane, queued, session) = Default::default();
        let (composer, status) = (Composer::new("Ask redraft…", &theme), StatusLine::default());
        let mut app = Self {
            agent,
            theme,
            transcript,
            todos,
            pane,
            prompt: None,
            picker: None,
            composer,
            status,
            queued,
            session,
            has_messages: false,
        };
        first.into_iter().for_each(|command| app.start(command));
        app.queued.extend(prompt);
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
            self.start(Command::Prompt(conversation::Prompt::new(text)));
        }
    }

    pub fn on_event(&mut self, event: Event) {
        if !matches!(
            event,
            Event::Notice(_) | Event::Warning(_) | Event::Unsaved(_) | Event::Gauges(_) | Event::Activity(_)
        ) {
            self.status.retry = None;
        }
        if matches!(event, Event::Call { .. } | Event::Message(_) | Event::Ended { .. }) {
            self.status.activity = "";
        }
        self.status.heard = Some(Instant::now());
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
            Event::Ask(question) => match &question.topic {
                Topic::Pick(pick) => self.picker = Some((Picker::new(pick.clone(), &self.theme), question)),
                _ => self.prompt = Some(Prompt::new(question)),
            },
            Event::Activity(activity) => self.status.activity = activity,
            Event::Void => {
                self.pane = Pane::default();
                self.transcript.discard();
            }
            Event::Retry { message, attempt, of, wait } => {
                self.status.retry = Some(Countdown { message, attempt, of, until: Instant::now() + wait });
            }
            Event::Notice(text) => self.transcript.say(Voice::Notice, &text),
            Event::Warning(text) => self.transcript.say(Voice::Warning, &text),
            Event::Unsaved(problem) => self.status.unsaved = problem,
            Event::Ended { ending, .. } => self.on_end(ending),
            Event::Compose(text) => self.composer.insert(&text),
            Event::Closed | Event::Changes { .. } => {}
        }
    }

    fn on_message(&mut self, message: &Message) {
        self.has_messages = true;
        self.todos.follow(message);
        match message {
            Message::User(prompt) => self.transcript.say(Voice::User, &prompt.text),
            Message::Assistant(_) | Message::Note(_) | Message::Compaction(_) | Message::Reversal(_) => {}
            Message::ToolResult(outcome) => {
                self.prompt = None;
                self.pane.close(&outcome.call);
                self.transcript.conclude(outcome);
            }
        }
        self.transcript.settle();
    }

    fn on_end(&mut self, ending: Ending) {
        (self.prompt, self.picker, self.status.busy_since) = (None, None, None);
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

    pub(super) fn take_back_queued(&mut self) {
        for text in std::mem::take(&mut self.queued) {
            self.composer.insert(&if self.composer.is_empty() { text } else { format!("\n{text}") });
        }
    }

    /// When the screen will change with no input. `None` while idle.
    pub fn next_change(&self, now: Instant) -> Option<Instant> {
        match &self.prompt {
            Some(prompt) => prompt.arming.next_change(now),
            None => (self.is_busy() && self.picker.is_none()).then(|| now + TICK),
        }
    }

    pub fn parting(self) -> Parting {
        Parting { session: self.session.filter(|_| self.has_messages), unsaved: self.status.unsaved }
    }
}
