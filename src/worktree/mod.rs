//! Defines the place where an agent works: the project's own folder, or a stage of it.
//!
//! Code that reads, writes or runs something is given one [`Worktree`], and has no way from there
//! to another. So what was meant for a stage cannot reach the project by mistake.

mod commands;
mod commit;
mod context;
mod git;
mod language_servers;
mod project_files;
mod servers;

use std::sync::Arc;

pub use commands::{FinishedCheck, store_for_commands, without_container};
use commands::{Recorder, Sandbox, WatchedFiles, make_missing_caches};
pub use context::{Executed, RunContext, RunEvent};
pub use git::{Git, GitFolder, quoted};
pub use language_servers::Diagnostics;
use language_servers::LanguageServers;
pub use project_files::ProjectFiles;
use tokio::sync::RwLock;

use crate::conversation::WorktreeId;
use crate::lock;
use crate::mcp::McpHub;
use crate::process::Jobs;
use crate::project::Project;
use crate::secrets::Secrets;
use crate::stage::{ForUndo, MakeOptions, OpenStage, Stage, StageError, StagedChanges};
use crate::store::BlobStore;
use crate::tools::Editor;
use crate::workspace::Workspace;

/// A tree of files, with the sandbox, the jobs and the language servers that run in it. A clone is
/// the same worktree.
#[derive(Clone)]
pub struct Worktree {
    /// These are the worktree's own files, or for a stage those of its parent.
    project_files: Arc<ProjectFiles>,
    stage: Option<Arc<OpenStage>>,
    sandbox: Arc<Sandbox>,
    recorder: Arc<Recorder>,
    change_order: Arc<RwLock<()>>,
    language_servers: LanguageServers,
    jobs: Jobs,
    /// These are a stage's own MCP servers.
    local_servers: Arc<McpHub>,
    watched_files: Arc<WatchedFiles>,
}

impl Worktree {
    pub fn of_project(project_files: Arc<ProjectFiles>) -> Self {
        Self {
            project_files,
            stage: None,
            sandbox: Arc::default(),
            recorder: Arc::new(Recorder::new()),
            change_order: Arc::default(),
            language_servers: LanguageServers::default(),
            jobs: Jobs::default(),
            local_servers: Arc::default(),
            watched_files: Arc::default(),
        }
    }

    /// Opens the worktree of a stage whose parent is this one. It comes with what the user has to know.
    /// This blocks.
    pub fn open_child(
        &self,
        stage: Arc<Stage>,
        options: &MakeOptions<'_>,
        secrets: Secrets,
    ) -> Result<(Self, Vec<String>), StageError> {
        // Only a cache that is there can get a layer.
        make_missing_caches(self.project().root());
        let logs = self.logs().of_stage(stage.folder().id());
        let for_undo = ForUndo {
            blobs: Arc::clone(self.blobs()),
            logs: logs.clone(),
            secrets,
        };
        let (stage, warnings) = OpenStage::open(stage, options, for_undo)?;
        let mut child = Self::of_project(Arc::clone(&self.project_files));
        stage.add_jobs(child.jobs.counter());
        child.sandbox.set_saved_output(self.sandbox.saved_output());
        *lock(&child.recorder.logs) = logs;
        child.stage = Some(Arc::new(stage));
        Ok((child, warnings))
    }

    /// Returns the project's worktree for one session. Sessions share its language servers, but
    /// each has a sandbox and jobs of its own, so that their ports do not meet.
    pub fn for_session(&self) -> Self {
        Self {
            language_servers: self.language_servers.with_own_late_errors(),
            ..Self::of_project(Arc::clone(&self.project_files))
        }
    }

    /// Returns this worktree for a sub-agent, which must not hear of its parent's jobs and errors.
    pub fn with_own_jobs(&self) -> Self {
        let jobs = Jobs::default();
        if let Some(stage) = &self.stage {
            stage.add_jobs(jobs.counter());
        }
        Self {
            jobs,
            language_servers: self.language_servers.with_own_late_errors(),
            watched_files: Arc::default(),
            ..self.clone()
        }
    }

    pub fn id(&self) -> WorktreeId {
        match &self.stage {
            Some(_) => WorktreeId::Stage,
            None => WorktreeId::Project,
        }
    }

    pub fn stage(&self) -> Option<&Arc<OpenStage>> {
        self.stage.as_ref()
    }

    pub fn project(&self) -> &Project {
        self.project_files.identity()
    }

    pub fn blobs(&self) -> &Arc<BlobStore> {
        self.project_files.blobs()
    }

    /// The read-only view of this worktree's files.
    pub fn workspace(&self) -> Arc<Workspace> {
        let project = self.project_files.workspace();
        match &self.stage {
            Some(stage) => Arc::new(project.seen_through(stage.view())),
            None => project,
        }
    }

    /// The editor whose unsaved edits count. A stage has none, because no editor shows its files.
    pub fn editor(&self) -> Option<Arc<dyn Editor>> {
        self.project_files.editor().filter(|_| self.stage.is_none())
    }

    /// Asks the project's git. A stage's changes are no part of its answers.
    pub fn git(&self) -> Git {
        Git::new(
            self.project_files.workspace(),
            self.project().folders().clone(),
        )
    }

    /// A file tool holds this lock alone until its change is recorded, so that changes are recorded
    /// in the order in which they land. Commands share it.
    pub fn change_order(&self) -> &RwLock<()> {
        &self.change_order
    }

    /// Tells a stage that a program is about to write to it. On a full disk the program still has to
    /// run, since it may be the one that frees room.
    async fn begin_in_stage<T: Default + Send + 'static>(
        &self,
        begin: fn(&OpenStage) -> Result<T, StageError>,
    ) -> Result<T, StageError> {
        match self.in_stage(begin).await {
            Err(error) if error.is_disk_full() => Ok(T::default()),
            begun => begun,
        }
    }

    /// What a stage would change in the project. The project itself has nothing staged.
    pub async fn staged_changes(&self) -> Result<StagedChanges, StageError> {
        let mut changes = self
            .in_stage(|open| open.look().map(|()| open.stage().changes()))
            .await?;
        changes.jobs = self.jobs().describe();
        Ok(changes)
    }

    /// Stops the jobs and the servers.
    pub async fn close(&self) {
        self.jobs().stop_all().await;
        self.language_servers.stop().await;
        self.local_servers.close().await;
    }

    /// Like [`Self::close`], and unmounts a stage's view.
    pub async fn close_with_view(self) {
        self.close().await;
        // All that this stores can be found out again.
        let _ = self.in_stage(|open| open.stage().close()).await;
    }

    /// Runs one step of a stage on another thread. In the project it does nothing.
    pub async fn in_stage<T: Default + Send + 'static>(
        &self,
        step: impl FnOnce(&OpenStage) -> Result<T, StageError> + Send + 'static,
    ) -> Result<T, StageError> {
        let Some(stage) = self.stage.clone() else {
            return Ok(T::default());
        };
        crate::blocking(move || step(&stage)).await
    }
}
