//! Decides which hosts one command may reach, and remembers what became of each.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use url::Host;

use crate::lock;
use crate::process::broker::HeldCommand;
use crate::text::first_and_more;

/// Hosts that are wanted within this time of each other are one question.
const GATHERING: Duration = Duration::from_millis(200);
/// The user has to be able to read all that they approve.
const MAX_HOSTS_IN_QUESTION: usize = 12;
/// A command that wants more is a crawler or a fault, and gets no further question.
const MAX_HOSTS: usize = 200;

/// Where a gate learns what the user allows.
pub struct HostRules {
    /// This may block.
    pub allow: Box<dyn Fn(&Host) -> bool + Send + Sync>,
    pub ask: Box<dyn Fn(HostQuestion) + Send + Sync>,
    /// The user is shown this in a question.
    pub command: String,
}

/// A command waits for the user to allow these hosts.
pub struct HostQuestion {
    pub hosts: Vec<String>,
    pub command: String,
    /// The command has ended, and needs no answer any more.
    pub withdrawn: CancellationToken,
    /// To drop this is to say that there is nobody to ask.
    pub reply: oneshot::Sender<HostAnswer>,
}

/// What the user says to a [`HostQuestion`].
pub enum HostAnswer {
    Allowed,
    Refused { note: Option<String> },
}

/// What has become of a host.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum State {
    Waiting,
    Allowed,
    RefusedByUser {
        note: Option<String>,
    },
    NobodyToAsk,
    OnThisMachine,
    /// Tests use a name under `.invalid` because it leads nowhere.
    NoSuchName,
    Unreachable(String),
    TooMany,
}

/// The hosts of one command.
pub struct Gate {
    rules: HostRules,
    /// The command's time limit stands still while a question is open.
    pub(in crate::process) held: HeldCommand,
    ended: CancellationToken,
    hosts: Mutex<Vec<Entry>>,
    /// This is held from the gathering of a question to its answer.
    asking: tokio::sync::Mutex<()>,
}

struct Entry {
    host: Host,
    state: State,
    /// The model has been told of this state.
    is_told: bool,
}

impl Gate {
    pub(super) fn new(rules: HostRules, ended: CancellationToken) -> Self {
        Self {
            rules,
            held: HeldCommand::default(),
            ended,
            hosts: Mutex::default(),
            asking: tokio::sync::Mutex::default(),
        }
    }

    /// Runs work for no longer than the command does.
    pub(super) fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<Option<T>> {
        tokio::spawn(self.ended.clone().run_until_cancelled_owned(work))
    }

    /// Waits until it is known whether the command may reach this host.
    pub(super) async fn admit(self: &Arc<Self>, host: &Host) -> Result<(), State> {
        // A client may give up and try again, which must not take the question off the screen.
        let deciding = self.spawn(Arc::clone(self).decide(host.clone()));
        match deciding.await.ok().flatten().unwrap_or(State::Waiting) {
            State::Allowed | State::Unreachable(_) => Ok(()),
            refused => Err(refused),
        }
    }

    async fn decide(self: Arc<Self>, host: Host) -> State {
        if let Some(state) = self.state_of(&host)
            && !matches!(state, State::Waiting | State::NobodyToAsk)
        {
            return state;
        }
        let (gate, asked) = (Arc::clone(&self), host.clone());
        if crate::blocking(move || (gate.rules.allow)(&asked)).await {
            return State::Allowed;
        }
        if self
            .state_of(&host)
            .is_none_or(|state| state == State::NobodyToAsk)
        {
            self.note(&host, State::Waiting);
        }
        let _alone = self.asking.lock().await;
        while self.state_of(&host) == Some(State::Waiting) {
            self.ask_about_waiting_hosts().await;
        }
        self.state_of(&host).unwrap_or(State::TooMany)
    }

    async fn ask_about_waiting_hosts(&self) {
        let _waiting = self.held.wait_for_user();
        tokio::time::sleep(GATHERING).await;
        let mut hosts = self.hosts_that_are(|state| *state == State::Waiting);
        hosts.truncate(MAX_HOSTS_IN_QUESTION);
        let (reply, answer) = oneshot::channel();
        (self.rules.ask)(HostQuestion {
            hosts: hosts.iter().map(Host::to_string).collect(),
            command: self.rules.command.clone(),
            withdrawn: self.ended.clone(),
            reply,
        });
        let state = match answer.await {
            Ok(HostAnswer::Allowed) => State::Allowed,
            Ok(HostAnswer::Refused { note }) => State::RefusedByUser { note },
            Err(_) if self.ended.is_cancelled() => return std::future::pending().await,
            Err(_) => State::NobodyToAsk,
        };
        for host in &hosts {
            self.note(host, state.clone());
        }
    }

    pub(super) fn note(&self, host: &Host, state: State) {
        let mut hosts = lock(&self.hosts);
        let has_room = hosts.len() < MAX_HOSTS;
        let new = Entry {
            host: host.clone(),
            state,
            is_told: false,
        };
        match hosts.iter_mut().find(|entry| entry.host == *host) {
            Some(entry) if entry.state == new.state => {}
            Some(entry) => *entry = new,
            None if has_room => hosts.push(new),
            None => {}
        }
    }

    fn state_of(&self, host: &Host) -> Option<State> {
        let hosts = lock(&self.hosts);
        let entry = hosts.iter().find(|entry| entry.host == *host)?;
        Some(entry.state.clone())
    }

    fn hosts_that_are(&self, is_wanted: impl Fn(&State) -> bool) -> Vec<Host> {
        let hosts = lock(&self.hosts);
        let wanted = hosts.iter().filter(|entry| is_wanted(&entry.state));
        wanted.map(|entry| entry.host.clone()).collect()
    }

    /// The hosts that the command wanted and was not allowed.
    pub fn refused_hosts(&self) -> Vec<String> {
        let is_refused = |state: &State| {
            matches!(
                state,
                State::Waiting | State::RefusedByUser { .. } | State::NobodyToAsk
            )
        };
        Vec::from_iter(self.hosts_that_are(is_refused).iter().map(Host::to_string))
    }

    /// Returns a line for each reason why hosts were not reached, unless an earlier call has.
    pub fn take_notes(&self) -> Vec<String> {
        let mut groups: Vec<(State, Vec<String>)> = Vec::new();
        for entry in lock(&self.hosts).iter_mut() {
            if std::mem::replace(&mut entry.is_told, true) || entry.state == State::Allowed {
                continue;
            }
            match groups.iter_mut().find(|(state, _)| *state == entry.state) {
                Some((_, hosts)) => hosts.push(entry.host.to_string()),
                None => groups.push((entry.state.clone(), vec![entry.host.to_string()])),
            }
        }
        let note = |(state, hosts): (State, Vec<String>)| {
            let hosts = first_and_more(hosts.into_iter(), MAX_HOSTS_IN_QUESTION).join(", ");
            format!("[{}]", state.describe(&hosts))
        };
        groups.into_iter().map(note).collect()
    }
}

impl State {
    pub(super) fn describe(&self, hosts: &str) -> String {
        let refused = format!("The sandbox kept it from reaching {hosts}");
        match self {
            Self::Allowed => format!("It may reach {hosts}."),
            Self::Waiting => format!("{refused}: the user has not answered yet."),
            Self::RefusedByUser { note: None } => format!("{refused}: the user said no."),
            Self::RefusedByUser { note: Some(note) } => format!("{refused}. The user says: {note}"),
            Self::NobodyToAsk => format!("{refused}: nobody is here to allow that."),
            Self::OnThisMachine => {
                format!("{refused}, which leads to this machine or a link-local address.")
            }
            Self::Unreachable(why) => {
                format!("{hosts} is allowed, but could not be reached: {why}.")
            }
            Self::NoSuchName => format!("There is no host {hosts}."),
            Self::TooMany => format!("{refused}: one command may ask for {MAX_HOSTS} hosts."),
        }
    }
}
