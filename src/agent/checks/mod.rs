//! Has the project's checks run: at the end of a turn (`rounds`), while a review is open
//! (`background`), before an apply, and with the tests of other attempts (`others_tests`).
//!
//! The `check` module decides what is run and what it means. `runner` runs it, with `consent`.

mod background;
mod consent;
mod others_tests;
mod rounds;
mod runner;

use std::sync::Arc;

pub use background::BackgroundChecks;
use consent::CheckConsent;
pub use others_tests::CheckedAttempt;
pub use rounds::CheckRounds;
use runner::{CommandRunner, StageRunner};

use super::env::Setup;
use super::protocol::{Ending, Frontend, StageReview};
use super::state::SessionState;
use crate::attempts::Table;
use crate::check::{Changes, CheckReport, Checks, NotRun, Parts, StoredChecks, Subject, examine};
use crate::config::Autonomy;
use crate::stage::{StagedChanges, Taken};
use crate::text::cause;
use crate::tree::Digest;

/// A project that changes during this many checks in a row is not waited for any longer.
const MAX_RUNS_IN_A_ROW: u32 = 3;

/// Checks one session's work.
pub struct Checker<'a> {
    pub session: &'a SessionState,
    pub setup: Arc<Setup>,
    pub frontend: &'a Frontend,
}

/// How much of a check the user sees.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shown {
    RowsAndQuestions,
    /// A review is open, and the user has asked for this run.
    OnlyQuestions,
    Nothing,
}

/// What is known of some bytes before any check runs.
enum Known {
    Report(Arc<CheckReport>),
    NeedsRun(Subject),
}

impl Known {
    fn nothing_to_check(why: String) -> Self {
        Self::Report(Arc::new(CheckReport::unchecked(why)))
    }
}

impl Checker<'_> {
    /// Makes a review, with the report on its bytes if there is one. `latest` need not have been stored.
    pub async fn review_of(
        &self,
        staged: impl Into<Arc<StagedChanges>>,
        latest: Option<&Arc<CheckReport>>,
    ) -> StageReview {
        let staged = staged.into();
        let mut report = None;
        // A script shows no review, and has had the verdict already.
        if !self.setup.launch.is_unattended
            && let Known::Report(known) = self
                .look_up(&staged, &Taken::by_default(&staged), latest)
                .await
        {
            report = Some(known);
        }
        StageReview {
            staged,
            report,
            attempts: self.attempts().await.map(Arc::new),
        }
    }

    /// The stored report on what an apply would land now. No check runs for this.
    pub async fn known_report(&self, staged: &Arc<StagedChanges>) -> Option<Arc<CheckReport>> {
        match self.look_up(staged, &Taken::by_default(staged), None).await {
            Known::Report(report) => Some(report),
            Known::NeedsRun(_) => None,
        }
    }

    /// Returns `None` unless another attempt has changes to choose.
    pub async fn attempts(&self) -> Option<Table> {
        let (setup, stage) = (
            Arc::clone(&self.setup),
            self.session.worktrees.stage_folder(),
        );
        crate::blocking(move || {
            Table::beside(
                &stage,
                &setup.launch.project,
                &setup.settings().check,
                setup.workspace(),
            )
        })
        .await
    }

    /// Runs the checks until there is a report on what an apply would land now.
    pub async fn current_report(
        &self,
        staged: &Arc<StagedChanges>,
        taken: &[Taken],
    ) -> Result<Arc<CheckReport>, Ending> {
        self.report_within(MAX_RUNS_IN_A_ROW, staged, taken).await
    }

    /// Like [`Self::current_report`], for a project that is known to keep changing.
    pub async fn report_of_one_run(
        &self,
        staged: &Arc<StagedChanges>,
        taken: &[Taken],
    ) -> Result<Arc<CheckReport>, Ending> {
        self.report_within(1, staged, taken).await
    }

    pub fn warn_that_project_keeps_changing(&self) {
        self.frontend.warn(
            "your project keeps changing, so the checks are about how it was a moment ago".into(),
        );
    }

    async fn report_within(
        &self,
        runs: u32,
        staged: &Arc<StagedChanges>,
        taken: &[Taken],
    ) -> Result<Arc<CheckReport>, Ending> {
        let mut latest = None;
        for _ in 0..runs {
            match self.look_up(staged, taken, latest.as_ref()).await {
                Known::Report(report) => return Ok(report),
                Known::NeedsRun(subject) => {
                    latest = Some(self.run(subject, Shown::RowsAndQuestions).await)
                }
            }
            if self.frontend.stop.is_cancelled() {
                return Err(Ending::Interrupted);
            }
        }
        if let Known::NeedsRun(_) = self.look_up(staged, taken, latest.as_ref()).await {
            self.warn_that_project_keeps_changing();
        }
        Ok(latest.unwrap_or_default())
    }

    /// This changes whenever the checks would have to run again. It is `None` unless they have run on
    /// what an apply would land now.
    pub async fn checked_digest(
        &self,
        staged: &Arc<StagedChanges>,
        taken: &[Taken],
    ) -> Option<Digest> {
        match self.look_up(staged, taken, None).await {
            Known::Report(report) => report.subject.clone(),
            Known::NeedsRun(_) => None,
        }
    }

    async fn look_up(
        &self,
        staged: &Arc<StagedChanges>,
        taken: &[Taken],
        latest: Option<&Arc<CheckReport>>,
    ) -> Known {
        let subject = match self.subject(staged, taken).await {
            Ok(subject) => subject,
            Err(why) => return Known::nothing_to_check(why),
        };
        if let Some(latest) =
            latest.filter(|latest| latest.subject.as_ref() == Some(&subject.digest))
        {
            return Known::Report(Arc::clone(latest));
        }
        let (stored, digest) = (self.stored(), subject.digest.clone());
        match crate::blocking(move || stored.report(&digest)).await {
            Some(report) => Known::Report(Arc::new(report)),
            None => Known::NeedsRun(subject),
        }
    }

    /// An error is a few words on why nothing can be checked.
    async fn subject(
        &self,
        staged: &Arc<StagedChanges>,
        taken: &[Taken],
    ) -> Result<Subject, String> {
        let (staged, taken) = (Arc::clone(staged), taken.to_vec());
        let (setup, stored) = (Arc::clone(&self.setup), self.stored());
        let workspace = self.session.worktrees.project().workspace();
        crate::blocking(move || {
            let launch = &setup.launch;
            let flags = stored.flags_or(&launch.checks);
            Subject::of(
                &staged,
                &taken,
                flags,
                &setup.settings().check,
                &launch.project,
                &workspace,
            )
        })
        .await
    }

    /// Only checks that have run to their end are stored.
    async fn run(&self, subject: Subject, shown: Shown) -> Arc<CheckReport> {
        let Subject {
            changes,
            checks,
            digest,
        } = subject;
        let parts = self.parts_of(changes, &checks).await;
        let mut runner = self.stage_runner(&checks, &parts, shown);
        let examined = examine(&parts, &mut runner).await;
        let has_ended = examined.is_ok();
        let report = Arc::new(CheckReport {
            subject: Some(digest),
            uncovered: checks.uncovered.clone(),
            ..examined.unwrap_or_else(NotRun::into_report)
        });
        let (stored, to_store) = (self.stored(), Arc::clone(&report));
        if has_ended && let Err(error) = crate::blocking(move || stored.add(&to_store)).await {
            self.frontend.warn_once(format!(
                "the verdict was not stored, so the checks will run again: {}",
                cause(&error)
            ));
        }
        report
    }

    async fn parts_of(&self, changes: Changes, checks: &Checks) -> Parts {
        let (setup, commands) = (Arc::clone(&self.setup), checks.commands.clone());
        crate::blocking(move || {
            let tests = setup.settings().check.tests.as_ref();
            Parts::of(changes, &commands, tests, setup.launch.project.root())
        })
        .await
    }

    fn stage_runner<'a>(
        &'a self,
        checks: &'a Checks,
        parts: &'a Parts,
        shown: Shown,
    ) -> StageRunner<'a> {
        StageRunner {
            // A check runs code that nobody has reviewed, whatever mode the user has gone on to.
            commands: self.command_runner(checks, Autonomy::Auto, shown),
            worktrees: &self.session.worktrees,
            parts,
        }
    }

    fn command_runner<'a>(
        &'a self,
        checks: &'a Checks,
        autonomy: Autonomy,
        shown: Shown,
    ) -> CommandRunner<'a> {
        let consent = CheckConsent {
            source: checks.source,
            autonomy,
            may_ask: shown != Shown::Nothing,
            approvals: &self.session.approvals,
            setup: &self.setup,
            frontend: self.frontend,
        };
        CommandRunner::new(&checks.commands, consent, shown == Shown::RowsAndQuestions)
    }

    fn stored(&self) -> StoredChecks {
        let stage = self.session.worktrees.stage_folder().id();
        StoredChecks::of(&self.setup.launch.project, &self.session.id, stage)
    }
}
