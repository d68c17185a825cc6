//! Holds what the benchmarks time of a stage.

use std::path::Path;
use std::sync::Arc;

use super::speed::Screen;
use crate::agent::{Ending, Event, StageReview};
use crate::config::{Folders, StageKind, StageSettings};
use crate::conversation::StageId;
use crate::project::Project;
use crate::stage::{self, MakeOptions, Stage, StageFolder};
use crate::store::BlobStore;
use crate::tui::offscreen::Offscreen;
use crate::workspace::Workspace;

/// A container is the running program started again, so a benchmark has to call this first.
pub fn run_as_helper() -> Option<std::process::ExitCode> {
    crate::process::run_as_helper()
}

/// A new stage that is ready for its first turn.
pub struct OpenStage {
    open: stage::OpenStage,
    blobs: BlobStore,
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
        let workspace = Arc::new(Workspace::new(project.into(), &[]).expect("a readable project"));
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
        let stage = Arc::new(Stage::load(&folder, workspace).expect("a stage"));
        let (open, _) = runtime
            .block_on(async { stage::OpenStage::open(stage, &options) })
            .expect("a view");
        open.merge().expect("a merge");
        Self {
            open,
            blobs: BlobStore::new(home.into(), u64::MAX),
            _runtime: runtime,
        }
    }

    pub fn root(&self) -> &Path {
        &self.open.view().root
    }

    /// Does what the stage does around one command, and returns the number of paths that changed.
    pub fn around(&self, command: impl FnOnce()) -> usize {
        self.open.begin_command().expect("a stored record");
        command();
        let recording = self.open.end_command(&self.blobs).expect("a look");
        recording.delta.0.len()
    }

    /// Works out the changes, and draws the first frame of their review.
    pub fn review(&self) -> Screen {
        let mut screen = Offscreen::new(140, 40);
        screen.on_event(Event::Review(StageReview {
            staged: Arc::new(self.open.stage().changes()),
            report: None,
        }));
        screen.on_event(Event::Ended {
            ending: Ending::Finished,
            usage: Default::default(),
        });
        screen.draw();
        Screen(screen)
    }
}
