//! Commands and custom tools.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::undo::{Place, Tracker, git};
use super::{Applied, Applier, ApplyContext, ApplyEvent};
use crate::conversation::effect::{Effect, Program, Run};
use crate::conversation::{Report, Status, UndoRecord};
use crate::disk;
use crate::files::{self, FileDigests};
use crate::policy::Approved;
use crate::process::{self, Child, Exit, Sandbox, Spec};
use crate::text::output::last_lines;
use crate::text::{cause, excerpt};

/// What a command could change to act later, outside any sandbox, or to widen what the model sees.
const WATCHED: [&str; 3] = [".git/hooks", ".git/config", ".redraftignore"];
const NO_OUTPUT: &str = "[No output.]";
const TAIL_EVERY: Duration = Duration::from_millis(100);
const TAIL_LINES: usize = 6;
/// Kept free in a result for what we add to the output.
const NOTE_BYTES: usize = 400;

impl Applier {
    pub(super) async fn run(&mut self, run: Arc<Run>, sandboxed: bool, stage: &ApplyContext<'_>) -> Applied {
        self.watched.get_or_insert_with(|| FileDigests::of(stage.workspace.root(), &WATCHED));
        let applied = if run.background {
            Applied::Done(self.run_as_job(&run, sandboxed, stage))
        } else {
            self.run_to_end(run, sandboxed, stage).await
        };
        if let Some(warning) = self.check_watched(stage.workspace.root()) {
            (stage.progress)(ApplyEvent::Warning(warning));
        }
        applied
    }

    fn run_as_job(&mut self, run: &Run, sandboxed: bool, stage: &ApplyContext<'_>) -> Report {
        self.jobs
            .check_room()
            .map_err(|error| error.to_string())
            .and_then(|()| self.start(run, sandboxed, stage))
            .map_or_else(Report::failed, |child| {
                let id = self.jobs.adopt(child, &run.program.to_string(), run.timeout);
                let report =
                    Report::ok(format!("Started job {id}. Use `jobs` to read or stop it."), format!("job {id}"));
                report.with_undo(UndoRecord::uncovered(format!(
                    "what the background job `{}` does",
                    excerpt(&run.program.to_string(), 60)
                )))
            })
    }

    async fn run_tracked(&mut self, run: &Run, sandboxed: bool, stage: &ApplyContext<'_>) -> (Report, Option<Exit>) {
        let running = self.track(stage, Tracker::before);
        let branch = git::branch(stage.workspace.root());
        let (report, exit) = match self.start(run, sandboxed, stage) {
            Ok(child) => supervise(child, run, stage).await,
            Err(why) => return (Report::failed(why), None),
        };
        let mut tracked = self.track(stage, |tracker, place| tracker.after(running, place));
        let left = branch.filter(|branch| git::branch(stage.workspace.root()).as_ref() != Some(branch));
        tracked.uncovered.extend(left.map(|branch| format!("the move away from the git branch {branch}")));
        (report.with_undo(UndoRecord { changes: tracked.changes, uncovered: tracked.uncovered }), Some(exit))
    }

    /// The output is what the hook said, which may be nothing. There is no exit if it never started.
    pub async fn hook(&mut self, approved: Approved, stage: &ApplyContext<'_>) -> (Report, Option<Exit>) {
        let (sandboxed, Effect::Run(run)) = (approved.is_sandboxed(), approved.into_effect()) else {
            return Default::default();
        };
        let (report, exit) = self.run_tracked(&run, sandboxed, stage).await;
        (
            Report::new(report.status, report.for_model.output.trim_start_matches(NO_OUTPUT))
                .with_undo(report.for_undo),
            exit,
        )
    }

    async fn run_to_end(&mut self, run: Arc<Run>, sandboxed: bool, stage: &ApplyContext<'_>) -> Applied {
        let (mut report, exit) = self.run_tracked(&run, sandboxed, stage).await;
        let Some(exit) = exit else { return Applied::Done(report) };
        if !(sandboxed && matches!(exit, Exit::Ended { .. }) && Sandbox::seems_to_have_blocked(evidence(&report, exit)))
        {
            return Applied::Done(report);
        }
        let ending = last_lines(&report.for_model.output, 12).to_owned();
        report.for_model.output += "\n[The sandbox may have blocked this, and a run outside it was not approved.]";
        Applied::Then(Effect::RunOutside(run, ending), Some(report))
    }

    fn track<T>(&mut self, stage: &ApplyContext<'_>, step: impl FnOnce(&mut Tracker, &mut Place<'_>) -> T) -> T {
        let own: Vec<_> = stage.folders.own().iter().filter_map(|path| dunce::canonicalize(path).ok()).collect();
        let (blobs, file_bytes) = (stage.blobs(&mut self.blobs), stage.limits.file_bytes() as u64);
        step(&mut crate::lock(&self.tracker), &mut Place { workspace: stage.workspace, own: &own, blobs, file_bytes })
    }

    /// Says which watched files have changed while commands ran.
    pub fn check_watched(&mut self, project: &Path) -> Option<String> {
        let (before, now) = (self.watched.take()?, FileDigests::of(project, &WATCHED));
        let changed = before
            .differences(&now)
            .into_iter()
            .filter(|name| !name.ends_with(".sample"))
            .collect::<Vec<_>>()
            .join(", ");
        self.watched = (self.jobs.running() > 0).then_some(now);
        (!changed.is_empty())
            .then(|| format!("a command changed {changed}; check that you want that, since it acts beyond this turn"))
    }

    fn start(&mut self, run: &Run, sandboxed: bool, stage: &ApplyContext<'_>) -> Result<Child, String> {
        let (command, input) = match &run.program {
            Program::Shell(script) => (process::shell(script), None),
            Program::Tool { command, pinned, input, .. } => {
                if let Some((path, _)) =
                    pinned.iter().find(|(path, digest)| files::digest(path).as_ref() != Some(digest))
                {
                    return Err(format!(
                        "{} has changed since it was trusted; the user must run `redraft trust`",
                        path.display()
                    ));
                }
                (command.clone(), Some(input.clone()))
            }
        };
        let program = command[0].display().to_string();
        let failed = |error| format!("{program} cannot be started: {}", cause(&error));
        let sandbox = sandboxed.then(|| self.sandbox(stage)).transpose().map_err(failed)?;
        let (hidden_variables, room) =
            (stage.settings.key_variables(), stage.limits.result_bytes().saturating_sub(NOTE_BYTES));
        let output_bytes = if input.is_some() { room - room / 10 } else { room };
        process::spawn(Spec {
            command,
            folder: stage.workspace.root().into(),
            input,
            hidden_variables,
            sandbox,
            output_bytes,
        })
        .map_err(failed)
    }

    fn sandbox(&mut self, stage: &ApplyContext<'_>) -> std::io::Result<Sandbox> {
        if let Some(home) = std::env::home_dir().filter(|home| home.is_dir()) {
            // A command could not make it. If we cannot either, it simply stays closed.
            let _ = disk::make_private_folder(&home.join(".cache"));
        }
        let mut sandbox = Sandbox::new(stage.workspace.root(), stage.folders, &stage.settings.sandbox);
        if sandbox.lacks_temporary() {
            let folder = self.temporary.take().map_or_else(disk::scratch_folder, Ok)?;
            sandbox.temporary = Some(self.temporary.insert(folder).path().into());
        }
        Ok(sandbox)
    }
}

async fn supervise(child: Child, run: &Run, stage: &ApplyContext<'_>) -> (Report, Exit) {
    let (output, errors) = (child.output.clone(), child.errors.clone());
    let (mut finished, mut shown) = (std::pin::pin!(child.finish(run.timeout, stage.stop)), 0);
    let exit = loop {
        if let Ok(exit) = tokio::time::timeout(TAIL_EVERY, &mut finished).await {
            break exit;
        }
        let capture = output.lock();
        if std::mem::replace(&mut shown, capture.total()) != shown {
            (stage.progress)(ApplyEvent::Output(capture.tail(TAIL_LINES)));
        }
    };
    let errors = errors.filter(|_| !exit.is_success()).map(|errors| errors.lock().text()).unwrap_or_default();
    let text = output.lock().text();
    (report(&text, &errors, exit), exit)
}

fn report(output: &str, errors: &str, exit: Exit) -> Report {
    let (status, note) = match exit {
        Exit::Ended { leftovers: true, .. } => {
            let status = if exit.is_success() { Status::Ok } else { Status::Failed };
            (status, format!("[{exit}. What it left running was stopped: use `background` for that.]"))
        }
        _ if exit.is_success() => (Status::Ok, if output.trim().is_empty() { NO_OUTPUT.into() } else { String::new() }),
        Exit::Ended { .. } => (Status::Failed, format!("[{exit}]")),
        Exit::TimedOut(_) => (
            Status::Failed,
            format!(
                "[It {exit}, and was stopped. Ask for more than limits.command_seconds with timeout_seconds, or use `background`.]"
            ),
        ),
        Exit::Stopped => (Status::Interrupted, "[The user stopped it.]".into()),
    };
    let parts: Vec<_> =
        [output.trim_end(), errors.trim_end(), &note].into_iter().filter(|part| !part.is_empty()).collect();
    Report { status, ..Report::ok(parts.join("\n"), if exit.is_success() { String::new() } else { exit.to_string() }) }
}

/// A pipe into `tail` hides a failure, so the very end counts even after a success.
fn evidence(report: &Report, exit: Exit) -> &str {
    if exit.is_success() { last_lines(&report.for_model.output, 2) } else { &report.for_model.output }
}
