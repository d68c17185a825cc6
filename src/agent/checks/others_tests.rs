//! Runs the tests that each attempt has written on the code of the others.

use std::sync::Arc;

use super::{Checker, Shown};
use crate::check::{CheckReport, Checks, NotRun, Parts, RunOn, Verdict, count_new_failures};
use crate::stage::{StagedChanges, Taken};
use crate::tree::Digest;

/// An attempt whose own checks have come to a verdict on the project as it is now.
pub struct CheckedAttempt<'a> {
    pub checker: &'a Checker<'a>,
    checks: Checks,
    parts: Parts,
    report: Arc<CheckReport>,
}

impl<'a> CheckedAttempt<'a> {
    /// The checks run again if the project has changed since the attempt ended. Returns `None` if they
    /// cannot.
    pub async fn new(staged: StagedChanges, checker: &'a Checker<'a>) -> Option<Self> {
        let staged = Arc::new(staged);
        let taken = Taken::by_default(&staged);
        let report = checker.current_report(&staged, &taken).await.ok()?;
        let subject = checker.subject(&staged, &taken).await.ok()?;
        (report.verdict != Verdict::Unchecked).then_some(Self {
            parts: checker.parts_of(subject.changes, &subject.checks).await,
            checks: subject.checks,
            checker,
            report,
        })
    }

    pub fn subject(&self) -> Option<Digest> {
        self.report.subject.clone()
    }

    /// Counts the tests that fail. Returns `None` if no other has written any.
    pub async fn run_tests_of(&self, others: &[&Self]) -> Result<Option<usize>, NotRun> {
        let mut runner =
            self.checker
                .stage_runner(&self.checks, &self.parts, Shown::RowsAndQuestions);
        let mut failed = None;
        for other in others.iter().filter(|other| other.parts.has_new_tests()) {
            let failed = failed.get_or_insert(0);
            let tree = self.parts.tree_with_tests_of(&other.parts);
            if tree == self.parts.tree(RunOn::Result) {
                continue;
            }
            let time_limit = other.report.time_limit_on_other_code();
            let runs = runner
                .run_on_tree(tree, RunOn::OthersTests, time_limit)
                .await?;
            for (index, (run, own)) in runs.iter().zip(self.report.results()).enumerate() {
                let counts = other
                    .report
                    .results()
                    .get(index)
                    .and_then(|run| run.tests.counts);
                *failed += count_new_failures(run, own, counts.unwrap_or_default().passed);
            }
        }
        Ok(failed)
    }
}
