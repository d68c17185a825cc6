//! Carries out approved effects.

mod fetch;
mod run;
mod write;

use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use crate::config::{Folders, Limits, Settings};
use crate::conversation::Report;
use crate::conversation::effect::{Effect, JobAction};
use crate::policy::Approved;
use crate::process::Jobs;
use crate::workspace::Survey;

pub enum Applied {
    Done(Report),
    /// The call may be proposed again, with leave to read this place.
    Granted(PathBuf),
    /// A further step that needs its own consent, and the report to give without it.
    Then(Effect, Option<Report>),
}

pub enum Progress {
    /// The newest lines of a running command.
    Output(String),
    Warning(String),
}

/// What an effect is carried out with.
pub struct Stage<'a> {
    pub folders: &'a Folders,
    pub project: &'a Path,
    pub settings: &'a Settings,
    /// Those of the settings, tightened for the model in use.
    pub limits: &'a Limits,
    pub stop: &'a CancellationToken,
    pub progress: &'a dyn Fn(Progress),
}

/// What lasts from one effect to the next.
#[derive(Default)]
pub struct Applier {
    pub jobs: Jobs,
    /// The files that commands should leave alone, as they were while none was running.
    watched: Option<Survey>,
    temporary: Option<tempfile::TempDir>,
}

impl Applier {
    pub async fn apply(&mut self, approved: Approved, stage: &Stage<'_>) -> Applied {
        let sandboxed = approved.is_sandboxed();
        match approved.into_effect() {
            Effect::Write(change) => Applied::Done(write::write(&change, stage.folders)),
            Effect::ReadOutside(location) => Applied::Granted(location.real),
            Effect::Run(run) | Effect::RunOutside(run, _) => self.run(run, sandboxed, stage).await,
            Effect::Job(action) => Applied::Done(self.job(action).await),
            Effect::Fetch(page) => fetch::fetch(page, stage).await,
        }
    }

    pub async fn job(&mut self, action: JobAction) -> Report {
        let answer = match action {
            JobAction::List => Ok(self.jobs.list()),
            JobAction::Read(id) => self.jobs.read(id),
            JobAction::Stop(id) => self.jobs.stop(id).await,
        };
        answer.map_or_else(Report::failed, |output| Report::ok(output, ""))
    }
}
