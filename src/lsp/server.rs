//! Runs one language server, and gives it one check at a time.

use std::convert::Infallible;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::client::{Client, FileEvent, Gone};
use super::errors::{CodeError, Edit};
use super::wire::Wire;
use crate::process::Child;

/// Loading a large project takes minutes. A server that needs longer for a check is stopped.
const LONGEST_CHECK: Duration = Duration::from_secs(600);

/// What a server has found in one check. An error says why it has failed instead.
pub type Findings = Result<Vec<CodeError>, String>;

/// A handle on a running server. Dropping it stops the server.
pub struct Server {
    jobs: mpsc::UnboundedSender<Job>,
    /// This is set while a check is under way.
    is_busy: Arc<AtomicBool>,
    task: tokio::task::JoinHandle<()>,
}

enum Job {
    Check(Vec<Edit>, watch::Sender<Option<Findings>>),
    Tell(Vec<(PathBuf, FileEvent)>),
}

impl Server {
    /// The child must have been started with `Input::Dialogue`.
    pub fn new(mut child: Child, root: PathBuf, settings: Value) -> io::Result<Self> {
        let (input, answers) = child
            .input
            .take()
            .zip(child.answers.take())
            .ok_or(io::ErrorKind::BrokenPipe)?;
        let wire = Wire::new(input, answers)?;
        let (jobs, queue) = mpsc::unbounded_channel();
        let is_busy = Arc::default();
        let worker = Worker {
            queue,
            is_busy: Arc::clone(&is_busy),
            waiting: None,
        };
        let task = tokio::spawn(worker.run(child, wire, root, settings));
        Ok(Self {
            jobs,
            is_busy,
            task,
        })
    }

    pub fn has_ended(&self) -> bool {
        self.jobs.is_closed()
    }

    pub fn is_busy(&self) -> bool {
        self.is_busy.load(Ordering::Relaxed)
    }

    /// The receiver holds `None` until the check is over.
    pub fn check(&self, edits: Vec<Edit>) -> watch::Receiver<Option<Findings>> {
        let (findings, receiver) = watch::channel(None);
        self.is_busy.store(true, Ordering::Relaxed);
        let _ = self.jobs.send(Job::Check(edits, findings));
        receiver
    }

    pub fn tell_of_files(&self, files: Vec<(PathBuf, FileEvent)>) {
        let _ = self.jobs.send(Job::Tell(files));
    }

    /// When this returns, the server has been killed. It holds nothing that it would have to save.
    pub async fn stop(mut self) {
        self.task.abort();
        let _ = (&mut self.task).await;
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// The task that speaks with the server.
struct Worker {
    queue: mpsc::UnboundedReceiver<Job>,
    is_busy: Arc<AtomicBool>,
    /// The check that is under way.
    waiting: Option<watch::Sender<Option<Findings>>>,
}

impl Worker {
    async fn run(mut self, child: Child, wire: Wire, root: PathBuf, settings: Value) {
        let Err(gone) = match timeout(LONGEST_CHECK, Client::start(wire, &root, settings)).await {
            Ok(Ok(client)) => self.serve(client).await,
            Ok(Err(gone)) => Err(gone),
            Err(_) => Err(Gone::Silent),
        };
        let errors = child.output.clone();
        let exit = child
            .finish(Some(Duration::from_millis(200)), &CancellationToken::new())
            .await;
        // A clean exit is no cause: a server ends that way when we give up and close its input.
        let mut why = match (gone, &exit) {
            (Gone::Refused(words), _) => {
                format!("it refused to work: {}", crate::text::excerpt(&words, 300))
            }
            (_, crate::process::Exit::Ended { .. }) if !exit.is_success() => {
                format!("it ended with {exit}")
            }
            _ => "it gave no answer".into(),
        };
        let last_words = errors.lock().tail(2);
        if !last_words.is_empty() {
            why += &format!(": {}", crate::text::excerpt(&last_words, 300));
        }
        self.queue.close();
        let mut unanswered = Vec::from_iter(self.waiting);
        while let Ok(job) = self.queue.try_recv() {
            if let Job::Check(_, findings) = job {
                unanswered.push(findings);
            }
        }
        for findings in unanswered {
            findings.send_replace(Some(Err(why.clone())));
        }
    }

    async fn serve(&mut self, mut client: Client) -> Result<Infallible, Gone> {
        loop {
            let job = tokio::select! {
                job = self.queue.recv() => job.ok_or(Gone::Silent)?,
                taken = client.take_message() => {
                    taken?;
                    continue;
                }
            };
            match job {
                Job::Tell(files) => client.tell_of_files(&files),
                // Nobody waits for the check of a change that was rejected.
                Job::Check(_, findings) if findings.is_closed() => {}
                Job::Check(edits, findings) => {
                    self.waiting = Some(findings.clone());
                    let errors = timeout(LONGEST_CHECK, client.introduced_errors(&edits))
                        .await
                        .unwrap_or(Err(Gone::Silent))?;
                    self.waiting = None;
                    findings.send_replace(Some(Ok(errors)));
                }
            }
            if self.queue.is_empty() {
                self.is_busy.store(false, Ordering::Relaxed);
            }
        }
    }
}
