//! Keeps a session's reports. They lie beside its messages and not in its stage, so that one is still
//! there when an apply is undone.
//!
//! The digest covers the commands, the contents of the changed paths, and the fingerprints of the
//! project's other files. Whoever shows a verdict works it out again, so a stale one cannot be found.

use std::cmp::Reverse;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::report::CheckReport;
use super::subject::Subject;
use crate::config::CheckSettings;
use crate::conversation::StageId;
use crate::disk;
use crate::files::entries_in;
use crate::project::Project;
use crate::stage::{StageFolder, StagedChanges, Taken};
use crate::tree::Digest;
use crate::workspace::Workspace;

/// This many let a user try several choices of files, and come back to the first.
const REPORTS_KEPT: usize = 8;

/// The reports of one stage, and the `--check` commands that its session was given. Every method blocks.
pub struct StoredChecks {
    folder: PathBuf,
    stage: StageId,
}

/// A value as it is stored.
#[derive(Serialize, Deserialize)]
struct Record<T> {
    version: u64,
    value: T,
}

impl StoredChecks {
    pub fn of(project: &Project, session: &str, stage: StageId) -> Self {
        Self {
            folder: project.session_folder(session).join("checks"),
            stage,
        }
    }

    /// A later `redraft stage apply` has to run the same commands.
    pub fn flags(&self) -> Vec<String> {
        load(self.folder.join("flags.json")).unwrap_or_default()
    }

    /// The commands of this launch, or with none those of an earlier one.
    pub fn flags_or(&self, given_now: &[String]) -> Vec<String> {
        if given_now.is_empty() {
            self.flags()
        } else {
            given_now.to_vec()
        }
    }

    pub fn set_flags(&self, commands: &[String]) -> io::Result<()> {
        if self.flags() == commands {
            return Ok(());
        }
        store(self.folder.join("flags.json"), commands)
    }

    fn has_reports(&self) -> bool {
        self.reports().exists()
    }

    pub fn report(&self, subject: &Digest) -> Option<CheckReport> {
        load(self.reports().join(subject.file_name()?))
    }

    /// The report on what an apply would land now, if the checks have run on that.
    pub fn report_on(
        &self,
        staged: &StagedChanges,
        settings: &CheckSettings,
        project: &Project,
        workspace: &Workspace,
    ) -> Option<CheckReport> {
        if !self.has_reports() {
            return None;
        }
        let taken = Taken::by_default(staged);
        let subject = Subject::of(staged, &taken, self.flags(), settings, project, workspace);
        self.report(&subject.ok()?.digest)
    }

    /// Like [`Self::report_on`], for a stage that has not been read yet.
    pub fn report_on_stored(
        &self,
        stage: &StageFolder,
        settings: &CheckSettings,
        project: &Project,
        workspace: &Arc<Workspace>,
    ) -> Option<CheckReport> {
        let staged = self
            .has_reports()
            .then(|| StagedChanges::stored(stage, Arc::clone(workspace)))?;
        self.report_on(&staged.ok()?, settings, project, workspace)
    }

    pub fn add(&self, report: &CheckReport) -> io::Result<()> {
        let Some(name) = report.subject.as_ref().and_then(Digest::file_name) else {
            return Ok(());
        };
        for file in self.newest_first().into_iter().skip(REPORTS_KEPT - 1) {
            disk::remove_unsynced(&file)?;
        }
        store(self.reports().join(name), report)
    }

    pub fn newest_report(&self) -> Option<CheckReport> {
        load(self.newest_first().into_iter().next()?)
    }

    fn newest_first(&self) -> Vec<PathBuf> {
        let mut files = Vec::from_iter(entries_in(&self.reports()).map(|entry| entry.path()));
        files.sort_by_cached_key(|file| {
            Reverse(file.metadata().and_then(|found| found.modified()).ok())
        });
        files
    }

    fn reports(&self) -> PathBuf {
        self.folder.join(format!("reports{}", self.stage.suffix()))
    }
}

/// A file that is damaged or newer counts as missing, and the checks run again.
fn load<T: DeserializeOwned>(file: PathBuf) -> Option<T> {
    disk::load_record::<Record<T>>(&file).map(|record| record.value)
}

fn store(file: PathBuf, value: impl Serialize) -> io::Result<()> {
    let version = disk::FORMAT;
    disk::store_record(&file, &Record { version, value })
}
