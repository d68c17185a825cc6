//! Holds what the benchmarks time of a stage.

use std::path::Path;
use std::sync::Arc;

use super::speed::Screen;
use crate::agent::{Ending, Event, StageReview};
use crate::check::{Parts, RunOn, Subject};
use crate::config::{CheckSettings, Folders, StageKind, StageSettings};
use crate::conversation::StageId;
use crate::project::Project;
use crate::stage::{self, MakeOptions, Stage, StageFolder, Taken};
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
    blobs: Arc<BlobStore>,
    project: Project,
    workspace: Arc<Workspace>,
    runtime: tokio::runtime::Runtime,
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
        let project = Project::new(Folders::under(home), project.into());
        let folder = StageFolder::of(&project, "session", StageId::FIRST);
        let stage = Stage::load(&folder, Arc::clone(&workspace)).expect("a stage");
        let blobs = Arc::new(BlobStore::new(home.into(), u64::MAX));
        let open = open(stage, kind, &blobs, &runtime);
        open.merge().expect("a merge");
        Self {
            open,
            blobs,
            project,
            workspace,
            runtime,
        }
    }

    pub fn root(&self) -> &Path {
        &self.open.view().root
    }

    /// Does what the stage does around one command, and returns the number of paths that changed.
    pub fn around(&self, command: impl FnOnce()) -> usize {
        let running = self.open.begin_command().expect("a stored record");
        command();
        self.open.end_command(running).expect("a look");
        let recordings = self.open.take_recordings();
        recordings.iter().map(|found| found.delta.0.len()).sum()
    }

    /// Does all that surrounds the command of a check.
    pub fn around_a_check(&self) {
        let stage = self.open.stage();
        let staged = stage.changes();
        let taken = Taken::by_default(&staged);
        let (commands, settings) = (vec!["make test".to_owned()], CheckSettings::default());
        let subject = || {
            Subject::of(
                &staged,
                &taken,
                commands.clone(),
                &settings,
                &self.project,
                &self.workspace,
            )
            .expect("a subject")
        };
        let parts = Parts::of(subject().changes, &commands, None, self.project.root());
        let for_checks = Stage::load(&stage.folder().for_checks(), Arc::clone(&self.workspace))
            .expect("a stage");
        let open = open(for_checks, StageKind::Overlay, &self.blobs, &self.runtime);
        open.hold_only(parts.tree(RunOn::Result), stage, &self.blobs)
            .expect("the files");
        open.stage().close().expect("a stored index");
        // A review makes sure that the project has not changed meanwhile.
        subject();
    }

    /// Forks the stage as an attempt does. With `opens`, the fork also gets its view.
    pub fn fork(&self, number: u32, opens: bool) -> Option<impl Sized + use<>> {
        let folder = StageFolder::of(&self.project, "session", StageId(number));
        let fork = Stage::load(&folder, Arc::clone(&self.workspace)).expect("a stage");
        let copied = self
            .open
            .stage()
            .copy_to(&fork, &Default::default(), &self.blobs);
        assert!(copied.expect("a fork").is_empty());
        opens.then(|| open(fork, StageKind::Overlay, &self.blobs, &self.runtime))
    }

    /// Works out the changes, and draws the first frame of their review.
    pub fn review(&self) -> Screen {
        let mut screen = Offscreen::new(140, 40);
        screen.on_event(Event::Review(StageReview {
            staged: Arc::new(self.open.stage().changes()),
            report: None,
            attempts: None,
        }));
        screen.on_event(Event::Ended {
            ending: Ending::Finished,
            usage: Default::default(),
        });
        screen.draw();
        // The keys have armed by then.
        screen.now += std::time::Duration::from_secs(1);
        Screen(screen)
    }
}

fn open(
    stage: Stage,
    kind: StageKind,
    blobs: &Arc<BlobStore>,
    runtime: &tokio::runtime::Runtime,
) -> stage::OpenStage {
    let options = MakeOptions {
        settings: StageSettings {
            kind,
            ..Default::default()
        },
        stop: &Default::default(),
        progress: &|_| {},
    };
    let for_undo = stage::ForUndo {
        blobs: Arc::clone(blobs),
        logs: crate::recording::Logs::of_session(stage.folder().path()),
        secrets: crate::secrets::Secrets::new(String::new),
    };
    let opened =
        runtime.block_on(async { stage::OpenStage::open(Arc::new(stage), &options, for_undo) });
    opened.expect("a view").0
}
