//! Runs commands, custom tools and hooks, and finds out for undo what they changed.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::context::{Applied, ApplyContext, ApplyEvent};
use super::exit_report::{NO_OUTPUT, supervise};
use super::watch::Watch;
use crate::conversation::{Digest, Report, UndoRecord};
use crate::effect::{ChangeSet, Effect, JobAction, Program, Run};
use crate::policy::Approved;
use crate::process::{self, Child, Exit, Jobs, Sandbox, Spec};
use crate::text::output::last_lines;
use crate::text::{cause, excerpt};
use crate::undo::{Recording, TrackContext, Tracker, WriteLog};
use crate::workspace::{Location, Repository, Workspace};
use crate::{disk, files};

/// This much of a result is kept free for what we add to the output.
const NOTE_BYTES: usize = 400;

/// Why a program did not start.
#[derive(Debug, thiserror::Error)]
enum StartError {
    #[error("{} has changed since it was trusted; the user must run `redraft trust`", .0.display())]
    NoLongerTrusted(PathBuf),
    #[error("{0} cannot be started: {cause}", cause = cause(.1))]
    Spawn(String, io::Error),
    #[error("the user stopped the turn")]
    Stopped,
}

impl StartError {
    fn into_report(self) -> Report {
        match self {
            Self::Stopped => Report::not_run(),
            other => Report::failed(other),
        }
    }
}

/// What lasts from one command to the next in a workspace.
#[derive(Default)]
pub struct CommandRunner {
    jobs: tokio::sync::Mutex<Jobs>,
    tracker: Arc<Mutex<Tracker>>,
    /// The paths that file tools have written, from the workspace's root.
    written: Arc<Mutex<BTreeSet<PathBuf>>>,
    watch: Watch,
    /// Sandboxed commands get this as their temporary folder if the usual one is closed to them.
    temporary: Mutex<Option<tempfile::TempDir>>,
}

impl CommandRunner {
    /// Makes a runner with jobs of its own. It shares the tracker, so that no change is recorded
    /// twice.
    pub fn for_sub_agent(&self) -> Self {
        Self {
            tracker: Arc::clone(&self.tracker),
            written: Arc::clone(&self.written),
            ..Self::default()
        }
    }

    /// Has undo follow these files through later commands, or it would take a command's change to
    /// an ignored one for the user's.
    pub(super) fn follow(&self, changes: &ChangeSet, workspace: &Workspace) {
        let paths = changes
            .files()
            .iter()
            .filter_map(|file| workspace.relative(file.location.real()));
        crate::lock(&self.written).extend(paths.map(PathBuf::from));
    }

    pub async fn job(&self, action: JobAction) -> Report {
        let mut jobs = self.jobs.lock().await;
        let answer = match action {
            JobAction::List => Ok(jobs.list()),
            JobAction::Read(id) => jobs.read(id),
            JobAction::Stop(id) => jobs.stop(id).await,
        };
        match answer {
            Ok(output) => Report::ok(output, ""),
            Err(error) => Report::failed(error),
        }
    }

    pub async fn stop_jobs(&self) {
        self.jobs.lock().await.stop_all().await;
    }

    /// Returns a warning if commands have changed a file that acts beyond the turn.
    pub async fn check_watched_files(&self, root: &Path) -> Option<String> {
        let warning = self.watch.end(root).await;
        if self.jobs.lock().await.running() > 0 {
            self.watch.begin(root).await;
        }
        warning
    }

    /// The report's output is what the hook printed, which may be nothing. There is no exit if it
    /// failed to start.
    pub async fn run_hook(
        &self,
        approved: Approved<Run>,
        context: &ApplyContext<'_>,
    ) -> (Report, Option<Exit>) {
        match self
            .run_tracked(approved.effect(), approved.is_sandboxed(), context)
            .await
        {
            Ok((mut report, exit)) => {
                report.for_model.output =
                    report.for_model.output.trim_start_matches(NO_OUTPUT).into();
                (report, Some(exit))
            }
            Err(error) => (error.into_report(), None),
        }
    }

    /// What the user runs themselves is no part of any turn, so undo does not follow it.
    pub async fn run_for_user(
        &self,
        approved: Approved<Run>,
        context: &ApplyContext<'_>,
    ) -> Report {
        let run = approved.effect();
        match self.start(run, approved.is_sandboxed(), context).await {
            Ok(child) => supervise(child, run.timeout, context).await.0,
            Err(error) => error.into_report(),
        }
    }

    pub(super) async fn run(
        &self,
        run: Arc<Run>,
        sandboxed: bool,
        context: &ApplyContext<'_>,
    ) -> Applied {
        self.watch.begin(context.workspace.root()).await;
        let applied = if run.background {
            Applied::Done(self.run_as_job(&run, sandboxed, context).await)
        } else {
            match self.run_tracked(&run, sandboxed, context).await {
                Ok((report, exit)) if sandboxed && seems_blocked(&report, exit) => {
                    offer_run_outside(run, report)
                }
                Ok((report, _)) => Applied::Done(report),
                Err(error) => Applied::Done(error.into_report()),
            }
        };
        if let Some(warning) = self.check_watched_files(context.workspace.root()).await {
            (context.on_event)(ApplyEvent::Warning(warning));
        }
        applied
    }

    async fn run_as_job(&self, run: &Run, sandboxed: bool, context: &ApplyContext<'_>) -> Report {
        let mut jobs = self.jobs.lock().await;
        if let Err(error) = jobs.check_room() {
            return Report::failed(error);
        }
        let child = match self.start(run, sandboxed, context).await {
            Ok(child) => child,
            Err(error) => return error.into_report(),
        };
        let command = run.program.to_string();
        let id = jobs.adopt(child, &command, run.timeout);
        Report::ok(
            format!("Started job {id}. Use `jobs` to read or stop it."),
            format!("job {id}"),
        )
        .with_undo(UndoRecord::uncovered(format!(
            "what the background job `{}` does",
            excerpt(&command, 60)
        )))
    }

    async fn run_tracked(
        &self,
        run: &Run,
        sandboxed: bool,
        context: &ApplyContext<'_>,
    ) -> Result<(Report, Exit), StartError> {
        let prepared = context
            .stop
            .run_until_cancelled(self.track(context, Tracker::before))
            .await;
        let running = prepared.flatten().ok_or(StartError::Stopped)?;
        let branch = || context.workspace.repository().and_then(Repository::branch);
        let branch_before = branch();

        let child = self.start(run, sandboxed, context).await?;
        let (mut report, exit) = supervise(child, run.timeout, context).await;

        let Recording { mut record, alarms } = self
            .track(context, |tracker, context| tracker.after(running, context))
            .await;
        (context.on_event)(ApplyEvent::Recorded { alarms });
        if let Some(left) = branch_before
            && branch().as_ref() != Some(&left)
        {
            record
                .uncovered
                .push(format!("the move away from the git branch {left}"));
        }
        if let Some(folder) = &run.folder {
            let summary = &mut report.for_screen.summary;
            *summary = format!("in {} {summary}", folder.shown()).trim_end().into();
        }
        Ok((report.with_undo(record), exit))
    }

    /// Runs a step of the tracker on another thread, since it scans the whole workspace.
    async fn track<T: Send + 'static>(
        &self,
        context: &ApplyContext<'_>,
        step: impl FnOnce(&mut Tracker, &TrackContext) -> T + Send + 'static,
    ) -> T {
        let tracker = Arc::clone(&self.tracker);
        let context = TrackContext {
            workspace: Arc::clone(context.workspace),
            own_folders: context
                .project
                .folders()
                .own()
                .iter()
                .filter_map(|path| dunce::canonicalize(path).ok())
                .collect(),
            blobs: Arc::clone(context.blobs),
            write_log: WriteLog::of(context.project),
            written: crate::lock(&self.written).clone(),
            max_file_bytes: context.limits.file_bytes() as u64,
            stop: context.stop.clone(),
        };
        crate::blocking(move || step(&mut crate::lock(&tracker), &context)).await
    }

    async fn start(
        &self,
        run: &Run,
        sandboxed: bool,
        context: &ApplyContext<'_>,
    ) -> Result<Child, StartError> {
        let room = context.limits.result_bytes().saturating_sub(NOTE_BYTES);
        let (command, input, output_bytes) = match &run.program {
            Program::Shell(script) => (process::shell(script), None, room),
            Program::Tool {
                command,
                pinned,
                input,
                ..
            } => {
                let pinned = pinned.clone();
                let checked = context
                    .stop
                    .run_until_cancelled(crate::blocking(move || check_pinned(pinned)))
                    .await;
                checked.ok_or(StartError::Stopped)??;
                // Its errors are kept apart, and get the last tenth of the room.
                (command.clone(), Some(input.clone()), room - room / 10)
            }
        };
        if context.stop.is_cancelled() {
            return Err(StartError::Stopped);
        }
        let program = command[0].display().to_string();
        let failed = |error| StartError::Spawn(program.clone(), error);
        let sandbox = if sandboxed {
            Some(self.sandbox(context).map_err(failed)?)
        } else {
            None
        };
        let folder = run
            .folder
            .as_ref()
            .map_or(context.workspace.root(), Location::real)
            .into();
        let hidden_variables = context.settings.key_variables();
        process::spawn(Spec {
            command,
            folder,
            input,
            hidden_variables,
            sandbox,
            output_bytes,
        })
        .map_err(failed)
    }

    fn sandbox(&self, context: &ApplyContext<'_>) -> io::Result<Sandbox> {
        if let Some(home) = std::env::home_dir().filter(|home| home.is_dir()) {
            // A command could not make this folder. If we cannot either, it simply stays closed.
            let _ = disk::make_private_folder(&home.join(".cache"));
        }
        let mut sandbox = Sandbox::new(
            context.workspace.root(),
            context.project.folders(),
            &context.settings.sandbox,
        );
        if sandbox.lacks_temporary() {
            let mut temporary = crate::lock(&self.temporary);
            if temporary.is_none() {
                *temporary = Some(disk::scratch_folder()?);
            }
            sandbox.temporary = temporary.as_ref().map(|folder| folder.path().into());
        }
        Ok(sandbox)
    }
}

fn check_pinned(pinned: Vec<(PathBuf, Digest)>) -> Result<(), StartError> {
    for (path, trusted) in pinned {
        if files::digest(&path) != Some(trusted) {
            return Err(StartError::NoLongerTrusted(path));
        }
    }
    Ok(())
}

fn seems_blocked(report: &Report, exit: Exit) -> bool {
    let output = &report.for_model.output;
    match exit {
        // A pipe into `tail` hides a failure, so the very end counts even after a success.
        _ if exit.is_success() => Sandbox::seems_to_have_blocked(last_lines(output, 2)),
        Exit::Ended { .. } => Sandbox::seems_to_have_blocked(output),
        Exit::TimedOut(_) | Exit::Stopped => false,
    }
}

fn offer_run_outside(run: Arc<Run>, mut report: Report) -> Applied {
    let last_output = last_lines(&report.for_model.output, 12).to_owned();
    report.for_model.output +=
        "\n[The sandbox may have blocked this, and a run outside it was not approved.]";
    Applied::FollowUp {
        effect: Effect::RunOutside { run, last_output },
        so_far: Some(report),
    }
}
