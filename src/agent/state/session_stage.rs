//! Opens a session's stage when it is first needed, and ends it.

use std::cell::Cell;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::agent::env::Environment;
use crate::agent::protocol::{Ending, Event, Frontend, StageStatus};
use crate::apply::{CommandRunner, in_stage};
use crate::config::StageSettings;
use crate::lock;
use crate::stage::{MakeOptions, Stage, StageError, StageFolder, StagedChanges, SyncContext};
use crate::text::size;
use crate::workspace::View;

const COPY: &str = "Copy it";
const SHOW_PROGRESS_EVERY: Duration = Duration::from_millis(100);

/// A stage that is open, with the runner of its commands and jobs.
#[derive(Clone)]
pub struct OpenStage {
    pub stage: Arc<Stage>,
    pub runner: Arc<CommandRunner>,
}

impl OpenStage {
    pub async fn changes(&self, context: &SyncContext) -> Result<StagedChanges, StageError> {
        let mut changes = in_stage(&self.stage, context, Stage::changes).await?;
        if self.runner.running_jobs() > 0 {
            changes.notes.push(
                "A job is still running. What it writes from now on is not shown here.".into(),
            );
        }
        Ok(changes)
    }
}

/// One session's stage, which may be open, stored, or not made yet.
pub struct SessionStage {
    session: String,
    open: Mutex<Option<OpenStage>>,
}

impl SessionStage {
    pub fn new(session: &str) -> Self {
        Self {
            session: session.into(),
            open: Mutex::default(),
        }
    }

    pub fn folder(&self, env: &Environment) -> StageFolder {
        StageFolder::of(&env.project, &self.session)
    }

    pub fn if_open(&self) -> Option<OpenStage> {
        lock(&self.open)
            .clone()
            .filter(|open| open.stage.is_alive())
    }

    /// Makes a stage if there is none. No caller may go on in the real project if this fails.
    pub async fn open(&self, env: &Environment, frontend: &Frontend) -> Result<OpenStage, Ending> {
        if let Some(open) = self.if_open() {
            return Ok(open);
        }
        self.stop().await;
        let is_new = !self.folder(env).exists();
        let settings = env.setup().settings().stage;
        let mut opened = self.try_open(settings, env, frontend).await;
        if let Err(StageError::TooLargeToCopy(limit)) = opened
            && agrees_to_copy(limit, frontend).await?
        {
            opened = self
                .try_open(
                    StageSettings {
                        copy_bytes: u64::MAX,
                        ..settings
                    },
                    env,
                    frontend,
                )
                .await;
        }
        let stage = Arc::new(opened?);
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
        let open = OpenStage {
            runner: Arc::new(CommandRunner::new(Some(Arc::clone(&stage)))),
            stage,
        };
        *lock(&self.open) = Some(open.clone());
        Ok(open)
    }

    /// The number of staged files. A record that cannot be read is reported when it is opened.
    pub async fn count_files(&self, env: &Environment) -> usize {
        let open = self.if_open();
        let folder = self.folder(env);
        crate::blocking(move || match open {
            Some(open) => open.stage.count_files(),
            None => folder.count_files().unwrap_or_default(),
        })
        .await
    }

    pub async fn show_status(&self, env: &Environment, frontend: &Frontend) {
        let files = self.count_files(env).await;
        let view = self
            .if_open()
            .map(|open| Arc::new(env.setup().workspace().seen_through(open.stage.view())));
        let jobs = self
            .if_open()
            .map(|open| open.runner.job_counter())
            .unwrap_or_default();
        frontend.emit(Event::Staged(StageStatus { files, view, jobs }));
    }

    /// Drops the stage with all that is in it. Its jobs end.
    pub async fn remove(&self, env: &Environment) -> Result<(), StageError> {
        self.stop().await;
        let folder = self.folder(env);
        crate::blocking(move || folder.remove()).await
    }

    /// Ends the jobs, and keeps the stage only if it has changes.
    pub async fn close(&self, env: &Environment, frontend: &Frontend) {
        let Some(OpenStage { stage, .. }) = self.stop().await else {
            return;
        };
        let context = SyncContext {
            project: Arc::clone(env.setup().workspace()),
            blobs: env.blob_store(),
        };
        let closed = crate::blocking(move || {
            stage.sync(&context)?;
            let (folder, files) = (stage.folder().clone(), stage.count_files());
            drop(stage);
            if files == 0 { folder.remove() } else { Ok(()) }
        });
        frontend.warn_of_all(closed.await.err().map(|error| error.to_string()));
    }

    async fn stop(&self) -> Option<OpenStage> {
        let open = lock(&self.open).take()?;
        open.runner.close().await;
        Some(open)
    }

    /// This is awaited even after a stop, so that half a copy is gone before anything else happens.
    async fn try_open(
        &self,
        settings: StageSettings,
        env: &Environment,
        frontend: &Frontend,
    ) -> Result<Stage, StageError> {
        let folder = self.folder(env);
        let project = Arc::clone(env.setup().workspace());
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
