//! Runs the commands of a check, in a stage of their own or in the project.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::consent::CheckConsent;
use crate::agent::env::{FinishedCall, Masker};
use crate::agent::exec::run_context;
use crate::agent::protocol::Event;
use crate::agent::state::Worktrees;
use crate::check::{CheckRun, NotRun, Parts, RunOn, Runner, TestResults};
use crate::conversation::{CallId, UndoRecord};
use crate::effect::Run;
use crate::files::Node;
use crate::policy::Approved;
use crate::stage::StageError;
use crate::text::excerpt;
use crate::worktree::{FinishedCheck, RunEvent, Worktree};

/// Runs the commands in whichever worktree it is given.
pub struct CommandRunner<'a> {
    commands: &'a [String],
    consent: CheckConsent<'a>,
    shows_rows: bool,
    /// The user has said no to a way past the sandbox, and is not asked again for the next run.
    has_declined: bool,
    has_run: bool,
    /// What the commands have changed in the project.
    pub for_undo: UndoRecord,
}

/// Gives each run the stage for checks, with that run's files.
pub struct StageRunner<'a> {
    pub commands: CommandRunner<'a>,
    pub worktrees: &'a Worktrees,
    pub parts: &'a Parts,
}

/// Runs the commands on the project as it is.
pub struct ProjectRunner<'a> {
    pub commands: CommandRunner<'a>,
    pub project: &'a Worktree,
}

impl Runner for StageRunner<'_> {
    async fn run(&mut self, on: RunOn, time_limit: Duration) -> Result<Vec<CheckRun>, NotRun> {
        self.run_on_tree(self.parts.tree(on), on, time_limit).await
    }
}

impl StageRunner<'_> {
    pub async fn run_on_tree(
        &mut self,
        tree: BTreeMap<PathBuf, Node>,
        on: RunOn,
        time_limit: Duration,
    ) -> Result<Vec<CheckRun>, NotRun> {
        let frontend = self.commands.consent.frontend;
        // The `make` of macOS tells times only to the second, and would keep the last run's build.
        if cfg!(target_os = "macos") && self.commands.has_run {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        let opening = self.worktrees.open_for_checks(tree, frontend);
        let (worktree, withheld) = opening.await.map_err(|error| match error {
            StageError::Stopped => NotRun::Stopped,
            error => NotRun::Because(error.to_string()),
        })?;
        let runs = self.commands.run_all(on, time_limit, &worktree).await;
        worktree.close_with_view().await;
        let mut runs = runs?;
        for run in &mut runs {
            run.withheld.clone_from(&withheld);
        }
        Ok(runs)
    }
}

impl Runner for ProjectRunner<'_> {
    async fn run(&mut self, on: RunOn, time_limit: Duration) -> Result<Vec<CheckRun>, NotRun> {
        self.commands.run_all(on, time_limit, self.project).await
    }
}

impl<'a> CommandRunner<'a> {
    pub fn new(commands: &'a [String], consent: CheckConsent<'a>, shows_rows: bool) -> Self {
        Self {
            commands,
            consent,
            shows_rows,
            has_declined: false,
            has_run: false,
            for_undo: UndoRecord::default(),
        }
    }

    async fn run_all(
        &mut self,
        on: RunOn,
        time_limit: Duration,
        worktree: &Worktree,
    ) -> Result<Vec<CheckRun>, NotRun> {
        let frontend = self.consent.frontend;
        let purpose = match on {
            RunOn::Result if self.has_run => " (again, in case it is flaky)".into(),
            RunOn::Result => String::new(),
            other => format!(" ({})", other.words()),
        };
        self.has_run = true;
        let timeout = time_limit.min(self.consent.setup.settings().check.timeout());
        let mut runs = Vec::new();
        for command in self.commands {
            let row = self
                .shows_rows
                .then(|| frontend.show_as_call("check", format!("{command}{purpose}")));
            let run = self
                .run_one(command, on, timeout, worktree, row.as_ref())
                .await;
            if let Some(row) = row {
                let has_passed = run.as_ref().is_ok_and(CheckRun::has_passed);
                frontend.emit(Event::CheckRunEnded(row, has_passed));
            }
            runs.push(run?);
        }
        Ok(runs)
    }

    async fn run_one(
        &mut self,
        command: &str,
        on: RunOn,
        timeout: Duration,
        worktree: &Worktree,
        row: Option<&CallId>,
    ) -> Result<CheckRun, NotRun> {
        let mut approved = self.consent.for_command(command, row).await?;
        loop {
            let core = self
                .consent
                .setup
                .wait_for_core(self.consent.frontend)
                .await;
            let began = Instant::now();
            let finished = self.start(approved.one_run(timeout), worktree, row).await?;
            let time = began.elapsed();
            drop(core);
            let blocked = finished.blocked.map(|what| excerpt(&what, 300));
            if let Some(rerun) = finished
                .rerun
                .filter(|_| on == RunOn::Result && !self.has_declined)
            {
                match self.consent.past_block(rerun, command, row).await {
                    Some(wider) => {
                        approved = wider;
                        continue;
                    }
                    None => self.has_declined = true,
                }
            }
            let (setup, mut output) = (self.consent.setup.clone(), finished.output);
            let (workspace, line) = (worktree.workspace(), command.to_owned());
            let (output, tests) = crate::blocking(move || {
                let call = FinishedCall {
                    workspace: &workspace,
                    command: &line,
                    output: &output,
                    changed: Vec::new(),
                };
                Masker::after(&call, &setup).mask(&mut output);
                let tests = TestResults::read(&output);
                (output, tests)
            })
            .await;
            return Ok(CheckRun {
                command: command.into(),
                on,
                exit_code: finished.exit_code,
                output,
                time,
                tests,
                blocked,
                withheld: None,
            });
        }
    }

    async fn start(
        &mut self,
        run: Approved<Run>,
        worktree: &Worktree,
        row: Option<&CallId>,
    ) -> Result<FinishedCheck, NotRun> {
        let CheckConsent {
            setup, frontend, ..
        } = self.consent;
        let limits = setup.settings().limits.for_whole_output();
        let mut context = run_context(setup, &limits, row, frontend);
        let (sender, mut questions) = mpsc::unbounded_channel();
        let show = context.on_event;
        context.on_event = Arc::new(move |event| match event {
            RunEvent::Hosts(question) => drop(sender.send(question)),
            event => show(event),
        });
        let has_ended = CancellationToken::new();
        let running = async {
            let _at_end = has_ended.drop_guard_ref();
            worktree.run_check(run, &context).await
        };
        let answering = async {
            while let Some(Some(question)) = has_ended.run_until_cancelled(questions.recv()).await {
                self.consent.for_hosts(question, row).await;
            }
        };
        let (mut finished, ()) = tokio::join!(running, answering);
        if let Ok(finished) = &mut finished {
            self.for_undo.append(std::mem::take(&mut finished.for_undo));
        }
        if frontend.stop.is_cancelled() {
            return Err(NotRun::Stopped);
        }
        finished.map_err(|error| NotRun::Because(error.to_string()))
    }
}
