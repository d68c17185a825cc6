//! Makes the checks a turn's last step, and sends a failure back to the model.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::runner::ProjectRunner;
use super::{Checker, Known, Shown};
use crate::agent::exec::Worker;
use crate::agent::protocol::{Ending, Event};
use crate::agent::state::Transcript;
use crate::agent::turn::Next;
use crate::check::{CheckReport, Checks, NotRun, Source, Verdict, examine_in_place};
use crate::config::{Autonomy, Mode};
use crate::conversation::{CallId, HooksRun, Message};
use crate::stage::{OpenStage, Taken, fingerprint_of_project};
use crate::text::{cause, first_and_more};
use crate::tree::FileState;
use crate::worktree::Worktree;

/// The model gets at most this much of a failure's output.
const MAX_BYTES_FOR_MODEL: usize = 12_000;
const MAX_LEFT_NAMED: usize = 20;

/// What one turn's checks have come to so far.
#[derive(Default)]
pub struct CheckRounds {
    pub latest: Option<Arc<CheckReport>>,
    sent_back: u32,
    /// What the model had when it began, or when it was last sent a failure.
    starting_point: Option<Work>,
}

/// Enough of a worktree to tell whether the model has changed it.
#[derive(PartialEq)]
enum Work {
    Staged(BTreeMap<PathBuf, FileState>),
    InProject(u64),
}

impl Work {
    async fn of(worktree: &Worktree) -> Self {
        let (stage, workspace) = (worktree.stage().cloned(), worktree.workspace());
        crate::blocking(move || match stage {
            Some(open) => Self::Staged(open.stage().staged_states()),
            None => Self::InProject(fingerprint_of_project(&workspace, std::iter::empty())),
        })
        .await
    }
}

impl CheckRounds {
    /// A stage keeps the `--check` commands that it was made under, until it is empty again.
    pub async fn begin(&mut self, checker: &Checker<'_>, worktree: &Worktree) {
        if worktree.stage().is_none() {
            return;
        }
        let work = Work::of(worktree).await;
        let (stored, flags) = (checker.stored(), checker.setup.launch.checks.clone());
        if (!flags.is_empty() || work == Work::Staged(BTreeMap::new()))
            && let Err(error) = crate::blocking(move || stored.set_flags(&flags)).await
        {
            checker.frontend.warn(format!(
                "--check holds for this run only: {}",
                cause(&error)
            ));
        }
        // Under `--check`, even a first answer that changes nothing is sent the failure.
        if checker.setup.launch.checks.is_empty() {
            self.starting_point = Some(work);
        }
    }

    /// What the model did before this process had the turn counts as its work too.
    pub fn forget_starting_point(&mut self) {
        self.starting_point = None;
    }

    /// Checks the work that the model has called done. `room` is what one result may take of its window.
    pub async fn after_answer(
        &mut self,
        checker: &Checker<'_>,
        room: usize,
        transcript: &mut Transcript,
        worker: &Worker<'_>,
    ) -> Result<Next, Ending> {
        let Worker {
            worktree, frontend, ..
        } = worker;
        let launch = &checker.setup.launch;
        let is_asked_for = !launch.checks.is_empty();
        let report = match worktree.stage() {
            Some(_) => self.check_stage(checker, worktree, is_asked_for).await?,
            None if is_asked_for => Some(check_project(checker, transcript, worker).await),
            None => None,
        };
        if frontend.handing_over.is_asked() {
            return Err(Ending::Interrupted);
        }
        let Some(report) = report else {
            return Ok(Next::Done);
        };
        frontend.emit(Event::Checked(Arc::clone(&report)));
        self.latest = Some(Arc::clone(&report));

        let is_to_mend = match report.verdict {
            Verdict::Failed => true,
            Verdict::StillFailing => is_asked_for,
            Verdict::Passed | Verdict::Unchecked => false,
        };
        let fixes = checker.setup.settings().check.fixes;
        let goes_back = is_to_mend
            && self.sent_back < fixes
            && self.starting_point != Some(Work::of(worktree).await);
        // A stage's verdict stands only in its review, where it goes when it is no longer true.
        let shown = match worktree.stage() {
            _ if goes_back => Some(Message::CheckSentBack(
                report.as_sent_back(self.sent_back + 1, fixes),
            )),
            Some(_) => None,
            None => Some(Message::TurnSummary(report.lines().join("\n"))),
        };
        if let Some(message) = shown.filter(|_| launch.is_interactive) {
            transcript.record(message, frontend).await;
        }
        // Esc skips only the checks, so the review opens. To a script or an editor it is a stop.
        if frontend.stop.is_cancelled() && !launch.is_interactive {
            return Err(Ending::Interrupted);
        }
        if !goes_back {
            return Ok(Next::Done);
        }
        self.sent_back += 1;
        // The check had the user's newer files, so the model needs them to see the same failure.
        worktree.in_stage(OpenStage::merge).await?;
        self.starting_point = Some(Work::of(worktree).await);
        let mut note = report.for_model(room.min(MAX_BYTES_FOR_MODEL));
        let staged = worktree.staged_changes().await?;
        let left = first_and_more(
            Vec::from_iter(staged.left_by_user().map(|file| file.shown.path.clone())).into_iter(),
            MAX_LEFT_NAMED,
        );
        if !left.is_empty() {
            note += &format!(
                "\n[The checks ran without what the user has left out of these: {}]",
                left.join(", ")
            );
        }
        transcript.record(Message::Note(note), frontend).await;
        Ok(Next::AskAgain)
    }

    async fn check_stage(
        &self,
        checker: &Checker<'_>,
        worktree: &Worktree,
        is_asked_for: bool,
    ) -> Result<Option<Arc<CheckReport>>, Ending> {
        let staged = Arc::new(worktree.staged_changes().await?);
        if staged.files.is_empty() && !is_asked_for {
            return Ok(None);
        }
        let taken = Taken::by_default(&staged);
        Ok(Some(
            match checker.look_up(&staged, &taken, self.latest.as_ref()).await {
                Known::Report(report) => report,
                Known::NeedsRun(subject) => checker.run(subject, Shown::RowsAndQuestions).await,
            },
        ))
    }
}

/// Undo covers what a check changes in the project, as it does for a hook.
async fn check_project(
    checker: &Checker<'_>,
    transcript: &mut Transcript,
    worker: &Worker<'_>,
) -> Arc<CheckReport> {
    let autonomy = match worker.users_mode() {
        Mode::Plan => return Arc::new(CheckReport::unchecked("plan mode changes nothing")),
        Mode::Full => Autonomy::Full,
        _ => Autonomy::Auto,
    };
    let checks = Checks {
        commands: checker.setup.launch.checks.clone(),
        source: Source::Flag,
        uncovered: Vec::new(),
    };
    let mut runner = ProjectRunner {
        commands: checker.command_runner(&checks, autonomy, Shown::RowsAndQuestions),
        project: &worker.worktree,
    };
    let examined = examine_in_place(&mut runner).await;
    let record = runner.commands.for_undo;
    if !record.operations.is_empty() {
        let run = HooksRun {
            id: CallId::random(),
            output: String::new(),
            seen: Vec::new(),
            record,
        };
        worker.record(Message::Hooks(run), transcript).await;
    }
    Arc::new(examined.unwrap_or_else(NotRun::into_report))
}
