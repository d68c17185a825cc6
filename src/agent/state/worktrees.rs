//! Holds a session's worktrees. A stage is opened when it is first needed.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::agent::env::CurrentSetup;
use crate::agent::protocol::{Confirmation, Ending, Event, Frontend, WorktreeStatus};
use crate::config::StageSettings;
use crate::conversation::StageId;
use crate::files::Node;
use crate::lock;
use crate::stage::{MakeOptions, OpenStage, RowCounts, Stage, StageError, StageFolder, tidy};
use crate::text::size;
use crate::worktree::Worktree;

const COPY: &str = "Copy it";
const SHOW_PROGRESS_EVERY: Duration = Duration::from_millis(100);

/// The project and the stage of one conversation. The stage may be open, in hand without its view, only
/// stored, or not made yet.
///
/// The user's commands get this. A turn gets one worktree of it, and so cannot leave that.
pub struct Worktrees {
    project: Worktree,
    setup: CurrentSetup,
    folder: StageFolder,
    stage: Mutex<Option<Arc<Stage>>>,
    loading: tokio::sync::Mutex<()>,
    open_stage: Mutex<Option<Worktree>>,
    /// These belong to the other attempts, whose jobs may still run.
    aside: Mutex<Vec<Self>>,
    /// The user has agreed to work in the real project while changes are staged.
    may_leave_stage_aside: AtomicBool,
}

impl Worktrees {
    pub fn new(folder: StageFolder, project: Worktree, setup: CurrentSetup) -> Self {
        Self {
            project,
            setup,
            folder,
            stage: Mutex::default(),
            loading: Default::default(),
            open_stage: Mutex::default(),
            aside: Mutex::default(),
            may_leave_stage_aside: AtomicBool::default(),
        }
    }

    pub fn project(&self) -> &Worktree {
        &self.project
    }

    pub fn stage_folder(&self) -> StageFolder {
        self.folder.clone()
    }

    /// The worktrees of another attempt, as they were put aside if they were.
    pub fn take_those_of(&self, stage: StageId) -> Self {
        let mut aside = lock(&self.aside);
        let found = aside
            .extract_if(.., |other| other.folder.id() == stage)
            .next();
        found.unwrap_or_else(|| {
            let folder = StageFolder::of(self.project.project(), self.folder.session(), stage);
            Self::new(folder, self.project.clone(), self.setup.clone())
        })
    }

    /// Keeps another attempt's worktrees, and all that those have kept, until these are closed.
    pub fn put_aside(&self, other: Self) {
        let mut aside = lock(&self.aside);
        aside.append(&mut lock(&other.aside));
        aside.push(other);
    }

    /// Closes the stages of the other attempts, unless something of the user's runs in them.
    pub async fn close_idle_attempts(&self, frontend: &Frontend) {
        let is_idle = |other: &mut Self| {
            let jobs = other
                .stage_if_open()
                .map_or(0, |open| open.jobs().running());
            jobs == 0 && !other.folder.has_visitor()
        };
        let idle = Vec::from_iter(lock(&self.aside).extract_if(.., is_idle));
        for other in idle {
            other.close_stage(frontend).await;
        }
    }

    pub fn stage_if_open(&self) -> Option<Worktree> {
        let open = lock(&self.open_stage).clone();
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
    pub async fn stage(&self, frontend: &Frontend) -> Result<Arc<Stage>, Ending> {
        let stage = self.load_stage().await?;
        if self.stage_if_open().is_none() && stage.needs_a_look() {
            match self.open_stage(frontend).await {
                Err(Ending::Failed(why)) => {
                    frontend.warn(format!("what a command wrote last may be missing: {why}"))
                }
                opened => drop(opened?),
            }
        }
        if let Some(open) = self.stage_if_open() {
            frontend.warn_of_all(open.recover().await);
            match open.in_stage(OpenStage::look).await {
                Err(error) if error.is_disk_full() => {}
                looked => looked?,
            }
        }
        Ok(stage)
    }

    /// Makes the stage if there is none. No caller may go on in the real project if this fails.
    pub async fn open_stage(&self, frontend: &Frontend) -> Result<Worktree, Ending> {
        if let Some(open) = self.stage_if_open() {
            return Ok(open);
        }
        self.stop_stage().await;
        let stage = self.load_stage().await?;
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
        *lock(&self.open_stage) = Some(open.clone());
        Ok(open)
    }

    /// Opens the stage in which this one's checks run, with these files in the place of the
    /// project's. The caller has to close it. It comes with a file of the user's build that it lacks.
    pub async fn open_for_checks(
        &self,
        files: BTreeMap<PathBuf, Node>,
        frontend: &Frontend,
    ) -> Result<(Worktree, Option<String>), StageError> {
        let owner = self.load_stage().await?;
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

    pub async fn count_staged_files(&self) -> usize {
        self.count_rows().await.files
    }

    /// A record that cannot be read counts as empty here, and is reported when its stage is opened.
    async fn count_rows(&self) -> RowCounts {
        if !self.stage_folder().exists() {
            return RowCounts::default();
        }
        match self.load_stage().await {
            Ok(stage) => crate::blocking(move || stage.count_rows()).await,
            Err(_) => RowCounts::default(),
        }
    }

    pub fn running_jobs(&self) -> usize {
        self.all_open()
            .iter()
            .map(|open| open.jobs().running())
            .sum()
    }

    pub async fn show_status(&self, frontend: &Frontend) {
        // The count may read every staged file, and a script has no status line to show it in.
        if !self.setup.get().launch.is_interactive {
            return;
        }
        self.recover_stage(frontend).await;
        let rows = self.count_rows().await;
        frontend.emit(Event::Worktrees(WorktreeStatus {
            staged_files: rows.files,
            conflicts: rows.conflicts,
            has_visitor: self.stage_folder().has_visitor(),
            view: self.stage_if_open().map(|open| open.workspace()),
            jobs: self
                .all_open()
                .iter()
                .map(|open| open.jobs().counter())
                .collect(),
        }));
    }

    /// Puts aside what was committed in a stage that is about to go. Returns a sentence on that, if there
    /// is any.
    pub async fn keep_commits(&self) -> Result<Option<String>, StageError> {
        let (stage, folder) = (
            self.load_stage().await?,
            self.project.project().commits_folder(),
        );
        crate::blocking(move || stage.keep_commits(&folder)).await
    }

    /// Drops the stage with all that is in it. Its jobs end.
    pub async fn remove_stage(&self) -> Result<(), StageError> {
        self.stop_stage().await;
        let stage = lock(&self.stage).take();
        let folder = self.stage_folder();
        crate::blocking(move || match stage {
            Some(stage) => stage.remove(),
            None => folder.delete(),
        })
        .await
    }

    /// Ends all jobs, and keeps the stage only if it has changes.
    pub async fn close(&self, frontend: &Frontend) {
        let others = std::mem::take(&mut *lock(&self.aside));
        for worktrees in others.iter().chain([self]) {
            worktrees.close_stage(frontend).await;
        }
        self.project.jobs().stop_all().await;
        let limits = self.setup.get().settings().limits;
        frontend.warn_of_all(self.project.close_tracking(&limits).await);
    }

    /// Keeps what an action has just done to the project from counting as a job's work.
    pub async fn pass_over_landing(&self) {
        self.project
            .pass_over_landing(&self.setup.get().settings().limits)
            .await;
    }

    /// Like [`Self::close`], for the stage alone.
    pub async fn close_stage(&self, frontend: &Frontend) {
        let Some(stage) = lock(&self.stage).clone() else {
            return;
        };
        if let Err(error) = self.store_and_close(&stage).await {
            frontend.warn(error.to_string());
        }
        *lock(&self.stage) = None;
    }

    async fn store_and_close(&self, stage: &Stage) -> Result<(), StageError> {
        if let Some(open) = self.stage_if_open() {
            open.close().await;
            open.in_stage(OpenStage::look).await?;
        }
        self.stop_stage().await;
        if !stage.holds_work() {
            self.remove_stage().await?;
        }
        Ok(())
    }

    /// Opens a stage in which the agent was at work when redraft was killed, so that its logs are whole.
    pub async fn recover_stage(&self, frontend: &Frontend) {
        if self.stage_if_open().is_none()
            && self.folder.exists()
            && let Ok(stage) = self.load_stage().await
            && stage.has_agent_written()
        {
            // The command that needs the stage says why it cannot be opened.
            let _ = self.open_stage(frontend).await;
        }
    }

    /// Takes the stage in hand as its record has it.
    pub async fn load_stage(&self) -> Result<Arc<Stage>, StageError> {
        // A quick command may ask for a stage beside a turn, and it can be claimed only once.
        let _alone = self.loading.lock().await;
        if let Some(stage) = &*lock(&self.stage) {
            return Ok(Arc::clone(stage));
        }
        let (folder, project) = (self.stage_folder(), self.project.workspace());
        let stage = Arc::new(crate::blocking(move || Stage::load(&folder, project)).await?);
        *lock(&self.stage) = Some(Arc::clone(&stage));
        Ok(stage)
    }

    fn all_open(&self) -> Vec<Worktree> {
        let mut all = vec![self.project.clone()];
        all.extend(lock(&self.open_stage).clone());
        all.extend(lock(&self.aside).iter().filter_map(Self::stage_if_open));
        all
    }

    /// Ends the stage's jobs, and unmounts its view.
    pub async fn stop_stage(&self) {
        let Some(open) = lock(&self.open_stage).take() else {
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
        let secrets = self.setup.get().secrets().clone();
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
            let opened = project.open_child(stage, &options, secrets);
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
    Ok(frontend.confirm(question, COPY).await? == Confirmation::Given)
}
