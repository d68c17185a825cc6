//! Holds a session's worktrees. A stage is opened when it is first needed.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::agent::env::CurrentSetup;
use crate::agent::protocol::{Ending, Event, Frontend, WorktreeStatus};
use crate::config::StageSettings;
use crate::conversation::StageId;
use crate::files::Node;
use crate::lock;
use crate::stage::{MakeOptions, OpenStage, RowCounts, Stage, StageError, StageFolder, tidy};
use crate::text::size;
use crate::worktree::Worktree;

const COPY: &str = "Copy it";
const SHOW_PROGRESS_EVERY: Duration = Duration::from_millis(100);

/// The project and the stages of one session. A stage may be open, in hand without its view, only
/// stored, or not made yet.
///
/// The user's commands get this. A turn gets one worktree of it, and so cannot leave that.
pub struct Worktrees {
    session: String,
    project: Worktree,
    setup: CurrentSetup,
    stages: Mutex<BTreeMap<StageId, Arc<Stage>>>,
    loading: tokio::sync::Mutex<()>,
    /// These are the stages whose views are open.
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
            stages: Mutex::default(),
            loading: Default::default(),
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

    /// Takes the stage in hand, with all that has changed in its view recorded. This makes no view, and
    /// opens one only after a kill.
    pub async fn stage(&self, id: StageId, frontend: &Frontend) -> Result<Arc<Stage>, Ending> {
        let stage = self.load_stage(id).await?;
        if self.stage_if_open(id).is_none() && stage.needs_a_look() {
            match self.open_stage(id, frontend).await {
                Err(Ending::Failed(why)) => {
                    frontend.warn(format!("what a command wrote last may be missing: {why}"))
                }
                opened => drop(opened?),
            }
        }
        if let Some(open) = self.stage_if_open(id) {
            frontend.warn_of_all(open.recover().await);
            match open.in_stage(OpenStage::look).await {
                Err(error) if error.is_disk_full() => {}
                looked => looked?,
            }
        }
        Ok(stage)
    }

    /// Makes the stage if there is none. No caller may go on in the real project if this fails.
    pub async fn open_stage(&self, id: StageId, frontend: &Frontend) -> Result<Worktree, Ending> {
        if let Some(open) = self.stage_if_open(id) {
            return Ok(open);
        }
        self.stop_stage(id).await;
        let stage = self.load_stage(id).await?;
        let settings = self.setup.get().settings().stage;
        let mut opened = self.try_open(&stage, settings, frontend).await;
        if let Err(StageError::TooLargeToCopy(limit)) = opened
            && agrees_to_copy(limit, frontend).await?
        {
            let unlimited = StageSettings {
                copy_bytes: u64::MAX,
                ..settings
            };
            opened = self.try_open(&stage, unlimited, frontend).await;
        }
        let (open, warnings) = opened?;
        if let Some(notice) = open.stage().and_then(|stage| stage.notice()) {
            frontend.notify(notice);
        }
        frontend.warn_of_all(warnings);
        lock(&self.open_stages).insert(id, open.clone());
        Ok(open)
    }

    /// Opens the stage in which this one's checks run, with these files in the place of the
    /// project's. The caller has to close it. It comes with a file of the user's build that it lacks.
    pub async fn open_for_checks(
        &self,
        id: StageId,
        files: BTreeMap<PathBuf, Node>,
        frontend: &Frontend,
    ) -> Result<(Worktree, Option<String>), StageError> {
        let owner = self.load_stage(id).await?;
        let (folder, project) = (owner.folder().for_checks(), self.project.workspace());
        let (stage, files) = crate::blocking(move || {
            let stage = Stage::load(&folder, project)?;
            stage.drop_output_of_lost_files(&files)?;
            Ok::<_, StageError>((Arc::new(stage), files))
        })
        .await?;
        // The user has agreed to a copy of this size for the stage itself.
        let settings = StageSettings {
            copy_bytes: u64::MAX,
            ..self.setup.get().settings().stage
        };
        let (open, _) = self.try_open(&stage, settings, frontend).await?;
        let blobs = Arc::clone(open.blobs());
        let withheld = open
            .in_stage(move |open| open.hold_only(files, &owner, &blobs))
            .await?;
        Ok((open, withheld))
    }

    pub async fn count_staged_files(&self, id: StageId) -> usize {
        self.count_rows(id).await.files
    }

    /// A record that cannot be read counts as empty here, and is reported when its stage is opened.
    async fn count_rows(&self, id: StageId) -> RowCounts {
        if !self.stage_folder(id).exists() {
            return RowCounts::default();
        }
        match self.load_stage(id).await {
            Ok(stage) => crate::blocking(move || stage.count_rows()).await,
            Err(_) => RowCounts::default(),
        }
    }

    pub fn running_jobs(&self) -> usize {
        self.all_open().iter().map(Worktree::running_jobs).sum()
    }

    pub async fn show_status(&self, frontend: &Frontend) {
        // The count may read every staged file, and a script has no status line to show it in.
        if !self.setup.get().launch.is_interactive {
            return;
        }
        let rows = self.count_rows(StageId::MAIN).await;
        frontend.emit(Event::Worktrees(WorktreeStatus {
            staged_files: rows.files,
            conflicts: rows.conflicts,
            has_visitor: self.stage_folder(StageId::MAIN).has_visitor(),
            view: self
                .stage_if_open(StageId::MAIN)
                .map(|open| open.workspace()),
            jobs: self.all_open().iter().map(Worktree::job_counter).collect(),
        }));
    }

    /// Drops the stage with all that is in it. Its jobs end.
    pub async fn remove_stage(&self, id: StageId) -> Result<(), StageError> {
        self.stop_stage(id).await;
        let stage = lock(&self.stages).remove(&id);
        let folder = self.stage_folder(id);
        crate::blocking(move || match stage {
            Some(stage) => stage.remove(),
            None => folder.delete(),
        })
        .await
    }

    /// Ends all jobs, and keeps only the stages that have changes.
    pub async fn close(&self, frontend: &Frontend) {
        self.close_stages(frontend).await;
        self.project.stop_jobs().await;
        let limits = self.setup.get().settings().limits;
        frontend.warn_of_all(self.project.close_tracking(&limits).await);
    }

    /// Keeps what an action has just done to the project from counting as a job's work.
    pub async fn pass_over_landing(&self) {
        self.project
            .pass_over_landing(&self.setup.get().settings().limits)
            .await;
    }

    async fn close_stages(&self, frontend: &Frontend) {
        let stages = lock(&self.stages).clone();
        for (id, stage) in stages {
            if let Err(error) = self.close_stage(id, stage).await {
                frontend.warn(error.to_string());
            }
        }
        lock(&self.stages).clear();
    }

    async fn close_stage(&self, id: StageId, stage: Arc<Stage>) -> Result<(), StageError> {
        if let Some(open) = self.stage_if_open(id) {
            open.close().await;
            open.in_stage(OpenStage::look).await?;
        }
        self.stop_stage(id).await;
        if !stage.holds_work() {
            self.remove_stage(id).await?;
        }
        Ok(())
    }

    /// Takes the stage in hand as its record has it.
    pub async fn load_stage(&self, id: StageId) -> Result<Arc<Stage>, StageError> {
        // A quick command may ask for a stage beside a turn, and it can be claimed only once.
        let _alone = self.loading.lock().await;
        if let Some(stage) = lock(&self.stages).get(&id) {
            return Ok(Arc::clone(stage));
        }
        let (folder, project) = (self.stage_folder(id), self.project.workspace());
        let stage = Arc::new(crate::blocking(move || Stage::load(&folder, project)).await?);
        lock(&self.stages).insert(id, Arc::clone(&stage));
        Ok(stage)
    }

    fn all_open(&self) -> Vec<Worktree> {
        let mut all = vec![self.project.clone()];
        all.extend(lock(&self.open_stages).values().cloned());
        all
    }

    /// Ends the stage's jobs, and unmounts its view.
    pub async fn stop_stage(&self, id: StageId) {
        let Some(open) = lock(&self.open_stages).remove(&id) else {
            return;
        };
        open.close_with_view().await;
    }

    /// This is awaited even after a stop, so that half a copy is gone before anything else happens.
    async fn try_open(
        &self,
        stage: &Arc<Stage>,
        settings: StageSettings,
        frontend: &Frontend,
    ) -> Result<(Worktree, Vec<String>), StageError> {
        let (stage, project, frontend) =
            (Arc::clone(stage), self.project.clone(), frontend.clone());
        crate::blocking(move || {
            let last_shown = Mutex::new(Instant::now());
            let progress = |bytes| {
                let mut last_shown = lock(&last_shown);
                if last_shown.elapsed() > SHOW_PROGRESS_EVERY {
                    *last_shown = Instant::now();
                    frontend.emit(Event::Progress(Some(format!(
                        "Copying the project to the stage: {}",
                        size(bytes)
                    ))));
                }
            };
            let options = MakeOptions {
                settings,
                stop: &frontend.stop,
                progress: &progress,
            };
            let opened = project.open_child(stage, &options);
            tidy(project.project());
            frontend.emit(Event::Progress(None));
            opened
        })
        .await
    }
}

/// Returns false if there is nobody to ask.
async fn agrees_to_copy(limit: u64, frontend: &Frontend) -> Result<bool, Ending> {
    let question = format!(
        "A stage needs a copy of over {} of the project here (stage.copy_bytes).",
        size(limit)
    );
    Ok(frontend.choose(question, &[COPY]).await?.is_some())
}
