//! Holds a session's worktrees. A stage is opened when it is first needed.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::agent::env::CurrentSetup;
use crate::agent::protocol::{Ending, Event, Frontend, WorktreeStatus};
use crate::config::StageSettings;
use crate::conversation::StageId;
use crate::lock;
use crate::stage::{MakeOptions, Stage, StageError, StageFolder};
use crate::text::size;
use crate::workspace::View;
use crate::worktree::Worktree;

const COPY: &str = "Copy it";
const SHOW_PROGRESS_EVERY: Duration = Duration::from_millis(100);

/// The project and the stages of one session. Each stage may be open, stored, or not made yet.
///
/// The user's commands get this. A turn gets one worktree of it, and so cannot leave that.
pub struct Worktrees {
    session: String,
    project: Worktree,
    setup: CurrentSetup,
    open_stages: Mutex<BTreeMap<StageId, Worktree>>,
    /// The user has agreed to work in the real project while changes are staged.
    may_leave_stage_aside: AtomicBool,
}

impl Worktrees {
    pub fn new(session: &str, project: Worktree, setup: CurrentSetup) -> Self {
        Self {
            session: session.into(),
            project,
            setup,
            open_stages: Mutex::default(),
            may_leave_stage_aside: AtomicBool::default(),
        }
    }

    pub fn project(&self) -> &Worktree {
        &self.project
    }

    pub fn stage_folder(&self, id: StageId) -> StageFolder {
        StageFolder::of(self.project.project(), &self.session, id)
    }

    pub fn stage_if_open(&self, id: StageId) -> Option<Worktree> {
        let open = lock(&self.open_stages).get(&id).cloned();
        open.filter(|open| open.stage().is_some_and(|stage| stage.is_alive()))
    }

    pub fn may_leave_stage_aside(&self) -> bool {
        self.may_leave_stage_aside.load(Ordering::Relaxed)
    }

    pub fn set_may_leave_stage_aside(&self, agreed: bool) {
        self.may_leave_stage_aside.store(agreed, Ordering::Relaxed);
    }

    /// Makes the stage if there is none. No caller may go on in the real project if this fails.
    pub async fn open_stage(&self, id: StageId, frontend: &Frontend) -> Result<Worktree, Ending> {
        if let Some(open) = self.stage_if_open(id) {
            return Ok(open);
        }
        self.stop_stage(id).await;
        let is_new = !self.stage_folder(id).exists();
        let settings = self.setup.get().settings().stage;
        let mut opened = self.try_open(id, settings, frontend).await;
        if let Err(StageError::TooLargeToCopy(limit)) = opened
            && agrees_to_copy(limit, frontend).await?
        {
            opened = self
                .try_open(
                    id,
                    StageSettings {
                        copy_bytes: u64::MAX,
                        ..settings
                    },
                    frontend,
                )
                .await;
        }
        let stage = opened?;
        if is_new && let View::Copy { root, .. } = stage.view() {
            let why = stage
                .why_no_overlay()
                .map(|why| format!(" There is no overlay, because {why}."))
                .unwrap_or_default();
            frontend.notify(format!(
                "The stage is a copy of the project, in {}.{why} What names the project by its \
                 absolute path, as an editable install does, still reads the real files.",
                root.display()
            ));
        }
        let open = self.project.child(stage);
        frontend.warn_of_all(open.recover().await);
        lock(&self.open_stages).insert(id, open.clone());
        Ok(open)
    }

    /// A record that cannot be read counts as empty here, and is reported when its stage is opened.
    pub async fn count_staged_files(&self, id: StageId) -> usize {
        let open = self
            .stage_if_open(id)
            .and_then(|open| open.stage().cloned());
        let folder = self.stage_folder(id);
        crate::blocking(move || match open {
            Some(stage) => stage.count_files(),
            None => folder.count_files().unwrap_or_default(),
        })
        .await
    }

    pub fn running_jobs(&self) -> usize {
        self.all_open().iter().map(Worktree::running_jobs).sum()
    }

    pub async fn show_status(&self, frontend: &Frontend) {
        frontend.emit(Event::Worktrees(WorktreeStatus {
            staged_files: self.count_staged_files(StageId::MAIN).await,
            view: self
                .stage_if_open(StageId::MAIN)
                .map(|open| open.workspace()),
            jobs: self.all_open().iter().map(Worktree::job_counter).collect(),
        }));
    }

    /// Drops the stage with all that is in it. Its jobs end.
    pub async fn remove_stage(&self, id: StageId) -> Result<(), StageError> {
        self.stop_stage(id).await;
        let folder = self.stage_folder(id);
        crate::blocking(move || folder.remove()).await
    }

    /// Ends all jobs, and keeps only the stages that have changes.
    pub async fn close(&self, frontend: &Frontend) {
        self.close_stages(frontend).await;
        self.project.stop_jobs().await;
    }

    pub async fn close_stages(&self, frontend: &Frontend) {
        let ids: Vec<StageId> = lock(&self.open_stages).keys().copied().collect();
        for id in ids {
            if let Err(error) = self.close_stage(id).await {
                frontend.warn(error.to_string());
            }
        }
    }

    async fn close_stage(&self, id: StageId) -> Result<(), StageError> {
        let Some(open) = self.stop_stage(id).await else {
            return Ok(());
        };
        open.sync().await?;
        let files = open.in_stage(|stage, _| Ok(stage.count_files())).await?;
        // An overlay has to be unmounted before its files go.
        drop(open);
        if files == 0 {
            self.remove_stage(id).await?;
        }
        Ok(())
    }

    fn all_open(&self) -> Vec<Worktree> {
        let mut all = vec![self.project.clone()];
        all.extend(lock(&self.open_stages).values().cloned());
        all
    }

    async fn stop_stage(&self, id: StageId) -> Option<Worktree> {
        let open = lock(&self.open_stages).remove(&id)?;
        open.close().await;
        Some(open)
    }

    /// This is awaited even after a stop, so that half a copy is gone before anything else happens.
    async fn try_open(
        &self,
        id: StageId,
        settings: StageSettings,
        frontend: &Frontend,
    ) -> Result<Stage, StageError> {
        let folder = self.stage_folder(id);
        let project = self.project.workspace();
        let frontend = frontend.clone();
        crate::blocking(move || {
            let last_shown = Cell::new(Instant::now());
            let progress = |bytes| {
                if last_shown.get().elapsed() > SHOW_PROGRESS_EVERY {
                    last_shown.set(Instant::now());
                    frontend.emit(Event::Progress(Some(format!(
                        "Copying the project to the stage: {}",
                        size(bytes)
                    ))));
                }
            };
            let opened = Stage::open(
                &folder,
                &project,
                &MakeOptions {
                    settings,
                    stop: &frontend.stop,
                    progress: &progress,
                },
            );
            frontend.emit(Event::Progress(None));
            opened
        })
        .await
    }
}

/// Returns false if there is nobody to ask.
async fn agrees_to_copy(limit: u64, frontend: &Frontend) -> Result<bool, Ending> {
    let question = format!(
        "The stage has to be a copy here, and the project has over {} (stage.copy_bytes).",
        size(limit)
    );
    Ok(frontend.choose(question, &[COPY]).await?.is_some())
}
