//! Keeps commands going in the background, until they are stopped or their session is closed.

mod job;
mod state;

use std::sync::{Arc, Mutex, Weak};

pub use job::{Job, JobSpec};

use super::child::Child;
use crate::text::excerpt;

const MAX_RUNNING: usize = 16;

/// Ended jobs are forgotten, oldest first, beyond this.
const MAX_KEPT: usize = 64;

/// This says why a job cannot be started or found.
#[derive(Debug, thiserror::Error)]
pub enum JobError {
    #[error("{MAX_RUNNING} jobs are running, which is the limit; stop one")]
    TooMany,
    #[error("there is no job {0}; jobs end when their session is closed")]
    Unknown(usize),
}

/// This holds the jobs, and numbers them from 1.
#[derive(Clone, Default)]
pub struct Jobs(Arc<Mutex<Vec<Arc<Job>>>>);

/// This tells at any time how many of some jobs are running.
#[derive(Clone, Debug, Default)]
pub struct JobCounter(Weak<Mutex<Vec<Arc<Job>>>>);

impl JobCounter {
    pub fn running(&self) -> usize {
        self.0.upgrade().map_or(0, |jobs| Jobs(jobs).running())
    }
}

impl Jobs {
    pub fn all(&self) -> Vec<Arc<Job>> {
        crate::lock(&self.0).clone()
    }

    pub fn at_work(&self) -> Vec<Arc<Job>> {
        let mut jobs = self.all();
        jobs.retain(|job| job.exit().is_none());
        jobs
    }

    pub fn has_had_any(&self) -> bool {
        !self.all().is_empty()
    }

    /// Names each running job, after the addresses at which the user reaches it.
    pub fn describe(&self) -> Vec<String> {
        let describe = |job: &Arc<Job>| {
            let (addresses, command) = (job.addresses(), excerpt(&job.command(), 200));
            if addresses.is_empty() {
                format!("Still running: {command}")
            } else {
                format!("Try it at {}: {command}", addresses.join(", "))
            }
        };
        self.at_work().iter().map(describe).collect()
    }

    pub fn running(&self) -> usize {
        self.all().iter().filter(|job| job.exit().is_none()).count()
    }

    pub fn counter(&self) -> JobCounter {
        JobCounter(Arc::downgrade(&self.0))
    }

    pub fn check_room(&self) -> Result<(), JobError> {
        if self.running() < MAX_RUNNING {
            Ok(())
        } else {
            Err(JobError::TooMany)
        }
    }

    pub fn adopt(&self, child: Child, spec: JobSpec) -> Arc<Job> {
        let mut jobs = crate::lock(&self.0);
        let id = jobs.last().map_or(1, |newest| newest.id + 1);
        if jobs.len() >= MAX_KEPT
            && let Some(oldest) = jobs.iter().position(|job| job.exit().is_some())
        {
            jobs.remove(oldest);
        }
        let job = Job::start(id, child, spec);
        jobs.push(Arc::clone(&job));
        job
    }

    pub fn find(&self, id: usize) -> Result<Arc<Job>, JobError> {
        self.all()
            .into_iter()
            .find(|job| job.id == id)
            .ok_or(JobError::Unknown(id))
    }

    pub async fn stop_all(&self) {
        futures_util::future::join_all(self.all().iter().map(|job| job.stop())).await;
    }
}
