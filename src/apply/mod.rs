//! Carries out approved effects.

mod fetch;
mod run;
pub mod undo;
mod write;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use tokio_util::sync::CancellationToken;

use crate::config::{Folders, Limits, Settings};
use crate::conversation::Report;
use crate::conversation::effect::{Effect, FileChange, JobAction};
use crate::disk::BlobStore;
use crate::files::FileDigests;
use crate::mcp::McpHub;
use crate::policy::Approved;
use crate::process::Jobs;
use crate::workspace::Workspace;

pub enum Applied {
    Done(Report),
    /// The call may be proposed again, with leave to read this place.
    Granted(PathBuf),
    /// A further step that needs its own consent, and the report to give without it.
    Then(Effect, Option<Report>),
    /// The file is no longer the one that the change was made for. Nothing was written.
    Overtaken(Arc<FileChange>),
}

pub enum ApplyEvent {
    /// The newest lines of a running command.
    Output(String),
    Written(Arc<FileChange>),
    Warning(String),
}

/// What an effect is carried out with.
pub struct ApplyContext<'a> {
    pub folders: &'a Folders,
    pub workspace: &'a Arc<Workspace>,
    pub settings: &'a Settings,
    pub hub: &'a McpHub,
    /// Those of the settings, tightened for the model in use.
    pub limits: &'a Limits,
    pub stop: &'a CancellationToken,
    pub progress: &'a dyn Fn(ApplyEvent),
}

impl ApplyContext<'_> {
    fn blobs<'c>(&self, slot: &'c mut Option<BlobStore>) -> &'c mut BlobStore {
        slot.get_or_insert_with(|| BlobStore::new(self.folders.blobs(self.workspace.root()), self.limits.undo_bytes))
    }
}

/// What lasts from one effect to the next.
#[derive(Default)]
pub struct Applier {
    pub jobs: Jobs,
    tracker: Arc<Mutex<undo::Tracker>>,
    /// Made anew for each turn, which may then evict what earlier ones kept.
    blobs: Option<BlobStore>,
    /// The files that commands should leave alone, as they were while none was running.
    watched: Option<FileDigests>,
    temporary: Option<tempfile::TempDir>,
}

impl Applier {
    pub fn for_sub_agent(&self) -> Self {
        Self { tracker: Arc::clone(&self.tracker), ..Self::default() }
    }

    pub async fn apply(&mut self, approved: Approved, stage: &ApplyContext<'_>) -> Applied {
        let sandboxed = approved.is_sandboxed();
        match approved.into_effect() {
            Effect::Write(change) => write::write(change, stage.blobs(&mut self.blobs), stage),
            Effect::ReadOutside(location) => Applied::Granted(location.real),
            Effect::Run(run) | Effect::RunOutside(run, _) => self.run(run, sandboxed, stage).await,
            Effect::Job(action) => Applied::Done(self.job(action).await),
            Effect::Remote(call) => Applied::Done(stage.hub.call(&call, stage.limits, stage.stop).await),
            Effect::Fetch(page) => fetch::fetch(page, stage).await,
        }
    }

    pub fn begin_turn(&mut self, blobs: BlobStore) {
        self.blobs = Some(blobs);
    }

    /// Keeps a text that the model has seen, as the base of a later merge. Without it, that write is refused instead.
    pub fn remember(&mut self, text: &str) {
        const MAX_BYTES: usize = 4_000_000;
        if let Some(Err(error)) =
            self.blobs.as_mut().filter(|_| text.len() <= MAX_BYTES).map(|blobs| blobs.keep(text.as_bytes()))
        {
            tracing::warn!(%error, "a text was not kept for merging");
        }
    }

    pub async fn job(&mut self, action: JobAction) -> Report {
        let answer = match action {
            JobAction::List => Ok(self.jobs.list()),
            JobAction::Read(id) => self.jobs.read(id),
            JobAction::Stop(id) => self.jobs.stop(id).await,
        };
        answer.map_or_else(|error| Report::failed(error.to_string()), |output| Report::ok(output, ""))
    }
}
