//! Holds what the benchmarks time of a stage.

use std::path::Path;
use std::sync::Arc;

use super::speed::Screen;
use crate::agent::{Ending, Event};
use crate::config::{Folders, StageKind, StageSettings};
use crate::conversation::StageId;
use crate::project::Project;
use crate::stage::{MakeOptions, Stage, StageFolder, SyncContext};
use crate::store::BlobStore;
use crate::tui::offscreen::Offscreen;
use crate::workspace::Workspace;

/// A container is the running program started again, so a benchmark has to call this first.
pub fn run_as_helper() -> Option<std::process::ExitCode> {
    crate::process::run_as_helper()
}

/// A new stage that is ready for its first turn.
pub struct OpenStage {
    stage: Stage,
    context: SyncContext,
    _runtime: tokio::runtime::Runtime,
}

impl OpenStage {
    pub fn overlay(project: &Path, home: &Path) -> Self {
        Self::new(StageKind::Overlay, project, home)
    }

    pub fn copy(project: &Path, home: &Path) -> Self {
        Self::new(StageKind::Copy, project, home)
    }

    fn new(kind: StageKind, project: &Path, home: &Path) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .expect("a runtime");
        let context = SyncContext {
            project: Arc::new(Workspace::new(project.into(), &[]).expect("a readable project")),
            blobs: Arc::new(BlobStore::new(home.into(), u64::MAX)),
        };
        let folder = StageFolder::of(
            &Project::new(Folders::under(home), project.into()),
            "session",
            StageId::MAIN,
        );
        let options = MakeOptions {
            settings: StageSettings {
                kind,
                ..Default::default()
            },
            stop: &Default::default(),
            progress: &|_| {},
        };
        let stage = runtime
            .block_on(async { Stage::open(&folder, &context.project, &options) })
            .expect("a stage");
        stage.begin_turn(&context).expect("a sync");
        Self {
            stage,
            context,
            _runtime: runtime,
        }
    }

    pub fn root(&self) -> &Path {
        self.stage.view().root()
    }

    /// Does what the stage does around one command, and returns the number of paths that changed.
    pub fn around(&self, command: impl FnOnce()) -> usize {
        let running = self.stage.begin_command(&self.context).expect("a sync");
        command();
        let recording = self
            .stage
            .end_command(running, None, &self.context)
            .expect("a sync");
        recording.delta.0.len()
    }

    /// Works out the changes, and draws the first frame of their review.
    pub fn review(&self) -> Screen {
        let mut screen = Offscreen::new(140, 40);
        screen.on_event(Event::Review(Arc::new(
            self.stage.changes(&self.context).expect("a sync"),
        )));
        screen.on_event(Event::Ended {
            ending: Ending::Finished,
            usage: Default::default(),
        });
        screen.draw();
        Screen(screen)
    }
}
