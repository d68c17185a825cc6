//! Keeps commands going in the background, until they are stopped or redraft ends.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::child::{Child, Exit};
use super::output::Output;
use crate::text::excerpt;

const MAX_RUNNING: usize = 16;
/// Ended jobs are forgotten, oldest first, beyond this.
const MAX_KEPT: usize = 64;

/// This says why a job cannot be started or found.
#[derive(Debug, thiserror::Error)]
pub enum JobError {
    #[error("{MAX_RUNNING} jobs are running, which is the limit; stop one")]
    TooMany,
    #[error("there is no job {0}; jobs end when redraft does")]
    Unknown(usize),
}

/// A job is one background command, running or ended.
struct Job {
    id: usize,
    label: String,
    output: Output,
    exit: Arc<OnceLock<Exit>>,
    stop: CancellationToken,
    supervisor: Option<JoinHandle<()>>,
}

impl Job {
    fn is_running(&self) -> bool {
        self.exit.get().is_none()
    }

    fn line(&self) -> String {
        format!(
            "job {} ({}): {}",
            self.id,
            self.exit.get().map_or("running".into(), Exit::to_string),
            self.label
        )
    }

    async fn stop(&mut self) {
        self.stop.cancel();
        if let Some(supervisor) = self.supervisor.take() {
            let _ = supervisor.await;
        }
    }
}

/// This holds the jobs, and numbers them from 1.
#[derive(Default)]
pub struct Jobs {
    jobs: Vec<Job>,
    started: usize,
}

impl Jobs {
    pub fn running(&self) -> usize {
        self.jobs.iter().filter(|job| job.is_running()).count()
    }

    pub fn check_room(&self) -> Result<(), JobError> {
        if self.running() < MAX_RUNNING {
            Ok(())
        } else {
            Err(JobError::TooMany)
        }
    }

    pub fn adopt(&mut self, child: Child, command: &str, timeout: Option<Duration>) -> usize {
        if self.jobs.len() >= MAX_KEPT
            && let Some(oldest) = self.jobs.iter().position(|job| !job.is_running())
        {
            self.jobs.remove(oldest);
        }
        let output = child.output.clone();
        let exit = Arc::new(OnceLock::new());
        let stop = CancellationToken::new();
        let ended = Arc::clone(&exit);
        let stopped = stop.clone();
        let supervisor = tokio::spawn(async move {
            let _ = ended.set(child.finish(timeout, &stopped).await);
        });
        self.started += 1;
        self.jobs.push(Job {
            id: self.started,
            label: excerpt(command, 200),
            output,
            exit,
            stop,
            supervisor: Some(supervisor),
        });
        self.started
    }

    pub fn list(&self) -> String {
        if self.jobs.is_empty() {
            return "There are no jobs.".into();
        }
        self.jobs
            .iter()
            .map(Job::line)
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Returns the job's state, and its output since the last read.
    pub fn read(&mut self, id: usize) -> Result<String, JobError> {
        let job = self.find(id)?;
        let state = job.line();
        let output = job.output.lock().take().text();
        Ok(format!(
            "{state}\n{}",
            if output.is_empty() {
                "[No new output.]"
            } else {
                &output
            }
        ))
    }

    pub async fn stop(&mut self, id: usize) -> Result<String, JobError> {
        self.find(id)?.stop().await;
        self.read(id)
    }

    pub async fn stop_all(&mut self) {
        futures_util::future::join_all(self.jobs.iter_mut().map(Job::stop)).await;
    }

    fn find(&mut self, id: usize) -> Result<&mut Job, JobError> {
        self.jobs
            .iter_mut()
            .find(|job| job.id == id)
            .ok_or(JobError::Unknown(id))
    }
}
