//! Holds the open sessions, and routes each event and key to the right one.

use std::time::{Duration, Instant};

use crossterm::event::{Event as TerminalEvent, KeyEvent};
use ratatui::Frame;

use super::components::transcript::Voice;
use super::input::key_press::{Burst, KeyPress, gather_paste};
use super::input::key_records::KeyRecords;
use super::input::keymap::Action;
use super::layers::{PickLayer, SideQuestionLayer};
use super::session_view::{Detaching, SessionView, WindowRequest};
use super::tab::Tab;
use super::terminal::editor::EditorError;
use super::window::Window;
use super::{layout, tab_bar};
use crate::agent::{Agents, Command, Event, SetUp, Start, StatusInfo};
use crate::config::Mode;

/// A second request to quit counts as a yes for this long.
const QUIT_AGAIN_WITHIN: Duration = Duration::from_secs(10);
const LAST_MOMENT: Duration = Duration::from_secs(2);

/// Starts an agent with this model and effort, whose events come with this tab's id.
pub type TabOpener = Box<dyn Fn(usize, &StatusInfo, &Start) -> Result<SessionView, String>>;

/// What there is to say once the screen is the shell's again.
#[derive(Default)]
pub struct Parting {
    /// The id of each session that is kept and has any message, with its number of staged files.
    pub sessions: Vec<(String, usize)>,
    /// The turns of these sessions are to go on in the background.
    pub handed_over: Vec<String>,
    /// This says why a turn that was to do so cannot.
    pub not_handed_over: Option<String>,
    pub last_answer: Option<String>,
    pub unsaved: Option<String>,
}

/// The whole interface.
pub struct App {
    pub window: Window,
    /// There is always at least one.
    tabs: Vec<Tab>,
    shown: usize,
    tabs_opened: usize,
    agents: Agents,
    open_session: TabOpener,
    key_records: KeyRecords,
    quit_asked_at: Option<Instant>,
    /// The user has asked to leave the demo, and was offered the set-up.
    is_leaving_demo: bool,
}

impl App {
    /// The first tab has the id 0.
    pub fn new(view: SessionView, agents: Agents, open_session: TabOpener) -> Self {
        Self {
            window: Window::new(),
            tabs: vec![Tab::new(0, view)],
            shown: 0,
            tabs_opened: 1,
            agents,
            open_session,
            key_records: KeyRecords::default(),
            quit_asked_at: None,
            is_leaving_demo: false,
        }
    }

    pub fn tab(&mut self) -> &mut Tab {
        &mut self.tabs[self.shown]
    }

    pub fn on_event(&mut self, id: usize, event: Event) {
        let Some(index) = self.tabs.iter().position(|tab| tab.id == id) else {
            return;
        };
        match event {
            Event::Configured(config) => {
                self.tabs[index].view.composer.use_vim_keys(config.ui.vim);
                self.tabs[index].config = Some(config);
                if index == self.shown {
                    self.restyle();
                }
            }
            Event::ShowSession(session, shown) => {
                if let Some(other) = self
                    .tabs
                    .iter()
                    .position(|tab| tab.view.session.as_ref() == Some(&session))
                {
                    self.show(other);
                    let _ = shown.send(());
                }
            }
            Event::Closed => self.on_closed(index),
            event => {
                let has_ended = matches!(event, Event::Ended { .. });
                self.tabs[index].on_event(event, &mut self.window);
                self.meet_request(index, Instant::now());
                // A turn looks over a moment before it is, and a user who quits then needs no
                // warning.
                if has_ended
                    && self.running().is_none()
                    && self
                        .quit_asked_at
                        .is_some_and(|asked| asked.elapsed() < LAST_MOMENT)
                {
                    self.agents.quit();
                }
            }
        }
    }

    /// While the program ends, each tab stays for what it has to say at the parting.
    fn on_closed(&mut self, index: usize) {
        if self.tabs.len() == 1 || self.agents.is_quitting() {
            self.tabs[index].is_closed = true;
            return;
        }
        let closed = self.tabs.remove(index);
        self.shown = if index < self.shown {
            self.shown - 1
        } else {
            self.shown.min(self.tabs.len() - 1)
        };
        self.restyle();
        if let Some(why) = closed.view.status.unsaved {
            self.tab().view.transcript.say(
                Voice::Error,
                &format!("the closed session's newest messages are not saved: {why}"),
            );
        }
    }

    /// Returns `None` until every agent has closed.
    pub fn parting(&self) -> Option<Parting> {
        if !self.tabs.iter().all(|tab| tab.is_closed) {
            return None;
        }
        let views = || self.tabs.iter().map(|tab| &tab.view);
        let is_handed_over = |view: &&SessionView| view.detaching == Some(Detaching::HandedOver);
        Some(Parting {
            sessions: views()
                .filter(|view| view.title.is_some() && !is_handed_over(view))
                .filter_map(|view| {
                    Some((view.session.clone()?, view.status.worktrees.staged_files))
                })
                .collect(),
            handed_over: views()
                .filter(is_handed_over)
                .filter_map(|view| view.session.clone())
                .collect(),
            not_handed_over: views().find_map(|view| match &view.detaching {
                Some(Detaching::Failed(why)) => Some(why.clone()),
                _ => None,
            }),
            last_answer: Some(&self.tabs[self.shown].view)
                .filter(|view| !is_handed_over(view))
                .and_then(|view| view.transcript.newest_answer()),
            unsaved: views().find_map(|view| view.status.unsaved.clone()),
        })
    }

    pub fn on_terminal(&mut self, mut batch: Vec<TerminalEvent>, now: Instant) {
        let was_light = self.window.background.light;
        batch.retain(|event| !self.window.background.swallows(event));
        let batch: Vec<_> = batch
            .into_iter()
            .filter_map(|event| self.key_records.typed(event, &self.window.keymap))
            .collect();
        if self.window.background.light != was_light {
            self.restyle();
        }
        let burst = Burst::of(&batch);
        for event in gather_paste(batch) {
            match event {
                TerminalEvent::Key(key) => self.on_key(key, burst, now),
                TerminalEvent::Paste(text) => {
                    self.tabs[self.shown].on_paste(&text, now, &mut self.window)
                }
                TerminalEvent::Mouse(mouse) => {
                    self.tabs[self.shown].on_mouse(mouse, &mut self.window)
                }
                TerminalEvent::FocusGained => self.window.is_out_of_focus = false,
                TerminalEvent::FocusLost => self.window.is_out_of_focus = true,
                TerminalEvent::Resize(..) => {}
            }
            self.meet_request(self.shown, now);
        }
        self.tabs[self.shown].after_keys(now, &mut self.window);
    }

    pub fn on_edited(&mut self, edited: Result<String, EditorError>) {
        self.tabs[self.shown].on_edited(edited, &mut self.window);
    }

    pub fn on_files(&mut self, query: &str, paths: Vec<String>) {
        self.tabs[self.shown]
            .view
            .suggestions
            .on_files(query, paths, &self.window);
    }

    fn on_key(&mut self, event: KeyEvent, burst: Burst, now: Instant) {
        let mut key = KeyPress {
            event,
            action: self.window.keymap.action(event),
            burst,
            now,
        };
        let has_others = self.tabs.len() > 1;
        let is_in_demo = self.tab().view.status.info.demo.is_some();
        match key.action {
            Some(Action::Interrupt) if self.is_leaving_demo && is_in_demo => {
                return self.agents.quit();
            }
            // A list has its own use for the usual key.
            Some(Action::NextSession) if has_others && self.tab().layers.field().is_none() => {
                return self.show((self.shown + 1) % self.tabs.len());
            }
            Some(Action::NextSession) => key.action = None,
            _ => {}
        }
        self.tabs[self.shown].on_key(key, &mut self.window);
    }

    /// Does what a tab has asked of the window, if anything.
    fn meet_request(&mut self, index: usize, now: Instant) {
        let Some(request) = self.tabs[index].view.request.take() else {
            return;
        };
        match request {
            WindowRequest::Offer { pick, command } => self.tabs[index]
                .layers
                .push(PickLayer::for_command(pick, command)),
            WindowRequest::AwaitSideAnswer(question) => self.tabs[index]
                .layers
                .push(SideQuestionLayer::new(question)),
            WindowRequest::ListSessions => {
                let list =
                    PickLayer::for_command(tab_bar::list(&self.tabs, self.shown), "sessions");
                self.tab().layers.push(list);
            }
            WindowRequest::ShowSession(number) if (1..=self.tabs.len()).contains(&number) => {
                self.show(number - 1)
            }
            WindowRequest::ShowSession(number) => {
                self.tab().view.transcript.say(
                    Voice::Error,
                    &format!("No open session has the number {number}. /sessions lists them."),
                );
            }
            WindowRequest::AnotherSession => self.open_tab(index, &Start::New),
            WindowRequest::OpenSession(id) => self.open_tab(index, &Start::Session(id)),
            WindowRequest::Detach => self.detach(),
            WindowRequest::Quit => self.quit(now),
        }
    }

    fn open_tab(&mut self, like: usize, start: &Start) {
        let from = &self.tabs[like].view;
        let mode = from.agent.mode();
        let shares_files = from.is_busy() && !matches!(mode, Mode::Stage | Mode::Plan);
        let opened = if from.status.info.demo.is_some() {
            Err("the demo has only one; /setup leaves the demo".into())
        } else {
            (self.open_session)(self.tabs_opened, &from.status.info, start)
        };
        let mut view = match opened {
            Ok(view) => view,
            Err(why) => {
                return self
                    .tab()
                    .view
                    .transcript
                    .say(Voice::Error, &format!("No other session was opened: {why}"));
            }
        };
        view.agent.start_in(mode);
        self.agents.add(view.agent.clone());
        if matches!(start, Start::Session(_)) {
            let key = self.window.keymap.name(Action::NextSession);
            view.status.flash =
                format!("This is a fork. The first session is still open, and {key} goes there.");
        } else if shares_files {
            view.status.flash =
                "The other session works in the same files. Stage mode would keep the two apart."
                    .into();
        }
        self.tabs.push(Tab::new(self.tabs_opened, view));
        self.tabs_opened += 1;
        self.show(self.tabs.len() - 1);
    }

    fn show(&mut self, index: usize) {
        self.tab().on_hidden();
        self.shown = index;
        self.restyle();
    }

    fn quit(&mut self, now: Instant) {
        let demo = self.tab().view.status.info.demo.as_ref();
        if demo.is_some_and(|demo| demo.leads_to_setup) && !self.is_leaving_demo {
            self.is_leaving_demo = true;
            let key = self.window.keymap.name(Action::Interrupt).to_owned();
            let view = &mut self.tab().view;
            view.status.flash = format!(
                "That was the demo. Choose a model for your own project, or press {key} to leave."
            );
            return view.start(Command::SetUp(SetUp::AnyProvider));
        }
        let Some(running) = self.running() else {
            return self.agents.quit();
        };
        if self
            .quit_asked_at
            .replace(now)
            .is_some_and(|asked| now < asked + QUIT_AGAIN_WITHIN)
        {
            return self.agents.quit();
        }
        let mut warning = format!("{running} is still running. Do that again to stop it and quit.");
        if self.why_not_detach().is_none() {
            warning += " /detach quits and lets it go on.";
        }
        self.tab().view.status.flash = warning;
    }

    /// Quits, and has every running turn go on in the background.
    fn detach(&mut self) {
        if let Some(why) = self.why_not_detach() {
            return self.tab().view.transcript.say(Voice::Notice, why);
        }
        for tab in &mut self.tabs {
            if tab.view.has_turn() && tab.view.agent.hand_over() {
                tab.view.detaching = Some(Detaching::Asked);
            }
        }
        self.agents.quit();
    }

    fn why_not_detach(&self) -> Option<&'static str> {
        let views = || self.tabs.iter().map(|tab| &tab.view);
        if views().any(|view| view.status.info.demo.is_some()) {
            Some("The demo cannot be detached.")
        } else if !views().any(SessionView::is_busy) {
            Some("No turn is running, so there is nothing to detach. /quit leaves.")
        } else if views().any(|view| view.is_busy() && !view.has_turn()) {
            Some("Only a turn that has begun can be detached. Try again in a moment.")
        } else if views().any(|view| !view.outbox.is_empty()) {
            Some("A prompt still waits to be sent, and would be lost. ↑ takes it back.")
        } else {
            None
        }
    }

    /// What quitting would stop, if anything.
    fn running(&self) -> Option<&'static str> {
        if self.tabs.iter().any(|tab| tab.view.is_busy()) {
            Some("A turn")
        } else if self
            .tabs
            .iter()
            .any(|tab| tab.view.status.running_jobs() > 0)
        {
            Some("A job")
        } else if self
            .tabs
            .iter()
            .any(|tab| tab.view.status.worktrees.has_visitor)
        {
            Some("`redraft stage run`")
        } else {
            None
        }
    }

    /// The window looks as the shown tab's configuration says.
    fn restyle(&mut self) {
        if let Some(config) = self.tab().config.clone() {
            self.window.config = Some(config);
        }
        for problem in self.window.restyle() {
            self.tab().view.transcript.say(Voice::Warning, &problem);
        }
    }

    /// Returns whether something was left uncoloured at `colour_until`.
    pub fn draw(&mut self, frame: &mut Frame<'_>, now: Instant, colour_until: Instant) -> bool {
        let bar = tab_bar::row(
            &self.tabs,
            self.shown,
            frame.area().width.into(),
            &self.window,
        );
        layout::draw(
            frame,
            &self.window,
            bar,
            &mut self.tabs[self.shown],
            now,
            colour_until,
        )
    }
}
