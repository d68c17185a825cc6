//! Implements one background command: its state, its output and its input.

use std::io::{PipeWriter, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::state::{Ports, State, follow_ports};
use crate::effect::Run;
use crate::process::child::{Child, Exit};
use crate::process::output::Output;
use crate::process::proxy::Gate;
use crate::text::{excerpt, span};

/// A job that has answered its input is taken to be done after this much silence.
const SILENCE: Duration = Duration::from_millis(200);

/// What there is to know of a job beside its process.
pub struct JobSpec {
    pub run: Arc<Run>,
    pub is_sandboxed: bool,
    /// This tells the user of a new port or of the end, unless a call is waiting to report that.
    pub notify: Arc<dyn Fn(String) + Send + Sync>,
}

/// A job is one background command, running or ended.
pub struct Job {
    pub id: usize,
    pub spec: JobSpec,
    pub output: Output,
    /// A sandboxed job has one, unless it has no proxy.
    pub gate: Option<Arc<Gate>>,
    pub started: Instant,
    state: watch::Sender<State>,
    stop: CancellationToken,
    has_ended: CancellationToken,
    input: mpsc::Sender<String>,
    /// This is the input since the last line end, which the next input will complete.
    unfinished_line: Mutex<String>,
    is_end_reported: AtomicBool,
    /// These ports have ended a wait already.
    awaited_ports: Mutex<Ports>,
}

impl Job {
    pub(super) fn start(id: usize, mut child: Child, spec: JobSpec) -> Arc<Self> {
        let job = Arc::new(Self {
            id,
            spec,
            output: child.output.clone(),
            gate: child
                .confined
                .as_ref()
                .and_then(|confined| confined.gate.clone()),
            started: Instant::now(),
            state: watch::Sender::new(State::Running(Ports::new())),
            stop: CancellationToken::new(),
            has_ended: CancellationToken::new(),
            input: feed(child.input.take()),
            unfinished_line: Mutex::default(),
            is_end_reported: AtomicBool::new(false),
            awaited_ports: Mutex::default(),
        });
        tokio::spawn(Arc::clone(&job).supervise(child));
        job
    }

    async fn supervise(self: Arc<Self>, child: Child) {
        let on_change = |ports| self.change_state(State::Running(ports));
        let ports = follow_ports(child.id(), child.private_network.clone(), on_change);
        let exit = tokio::select! {
            exit = child.finish(self.spec.run.timeout, &self.stop) => exit,
            never = ports => match never {},
        };
        self.change_state(State::Ended(exit));
        self.has_ended.cancel();
    }

    fn change_state(&self, state: State) {
        let is_news = !matches!(&state, State::Running(ports) if ports.is_empty());
        self.state.send_replace(state);
        if is_news && self.state.receiver_count() == 0 {
            (self.spec.notify)(self.line());
        }
    }

    pub fn exit(&self) -> Option<Exit> {
        match *self.state.borrow() {
            State::Running(_) => None,
            State::Ended(exit) => Some(exit),
        }
    }

    /// The job's number and state, as in `job 1 (running, at localhost:8080)`.
    pub fn title(&self) -> String {
        format!("job {} ({})", self.id, *self.state.borrow())
    }

    pub fn line(&self) -> String {
        format!("{}: {}", self.title(), excerpt(&self.command(), 200))
    }

    pub fn command(&self) -> String {
        self.spec.run.program.to_string()
    }

    /// The addresses at which the user reaches it.
    pub fn addresses(&self) -> Vec<String> {
        let ports = self.ports().into_values().flatten();
        ports
            .map(|port| format!("http://localhost:{port}"))
            .collect()
    }

    fn ports(&self) -> Ports {
        match &*self.state.borrow() {
            State::Running(ports) => ports.clone(),
            State::Ended(_) => Ports::new(),
        }
    }

    /// Waits until the job has ended, or listens. An open port ends one wait only, since a test run
    /// may have one and still has to be waited for.
    pub async fn ended_or_listening(&self) {
        if self.ports().is_empty() || self.ports() == *crate::lock(&self.awaited_ports) {
            self.changed().await;
        }
        *crate::lock(&self.awaited_ports) = self.ports();
    }

    /// Returns true only the first time that it is called after the job's end.
    pub fn take_unreported_end(&self) -> bool {
        self.exit().is_some() && !self.is_end_reported.swap(true, Ordering::Relaxed)
    }

    /// Waits until the job has ended, or its ports have changed.
    pub async fn changed(&self) {
        if self.exit().is_none() {
            let _ = self.state.subscribe().changed().await;
        }
    }

    /// Waits until the job has ended, or has printed something new and then fallen silent.
    pub async fn answered(&self) {
        let at_first = self.output.lock().total();
        let mut printed = at_first;
        while tokio::time::timeout(SILENCE, self.changed()).await.is_err() {
            let now = self.output.lock().total();
            if now == printed && now != at_first {
                return;
            }
            printed = now;
        }
    }

    pub fn unfinished_line(&self) -> String {
        crate::lock(&self.unfinished_line).clone()
    }

    /// Returns false if the job takes no input any more.
    pub fn write(&self, text: &str) -> bool {
        let mut line = crate::lock(&self.unfinished_line);
        match text.rfind('\n') {
            Some(end) => *line = span(text, end + 1..).into(),
            None => *line += text,
        }
        self.exit().is_none() && self.input.send(text.into()).is_ok()
    }

    /// Waits for the end. Unlike a call that waits, this does not keep the user from being told.
    pub async fn ended(&self) {
        self.has_ended.cancelled().await;
    }

    pub async fn stop(&self) {
        let mut state = self.state.subscribe();
        self.stop.cancel();
        let _ = state
            .wait_for(|state| matches!(state, State::Ended(_)))
            .await;
    }
}

/// A job need not read its input, so a thread of its own does the writing.
fn feed(pipe: Option<PipeWriter>) -> mpsc::Sender<String> {
    let (sender, texts) = mpsc::channel::<String>();
    if let Some(mut pipe) = pipe {
        let write_all = move || {
            texts
                .iter()
                .try_for_each(|text| pipe.write_all(text.as_bytes()))
        };
        // Without the thread, the job simply takes no input.
        let _ = std::thread::Builder::new()
            .name("input".into())
            .spawn(write_all);
    }
    sender
}
