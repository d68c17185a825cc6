//! Decides which runs a change needs, and what they add up to.

use std::time::Duration;

use super::compare::{fails_anew, has_fewer_tests, newly_failing};
use super::early_end::{has_ended_early, hints_at_early_end, unfinished_runners};
use super::parts::Parts;
use super::report::{CheckReport, CheckRun, Finding, FindingKind, RunOn, Verdict};
use super::test_results::short_name;
use crate::text::{count, excerpt, first_and_more};

/// Whoever can run the checks.
pub trait Runner {
    /// Runs every command in order on one tree, since a later one may need what an earlier has built.
    /// Each gets no more than `time_limit`, and no more than the settings allow.
    async fn run(&mut self, on: RunOn, time_limit: Duration) -> Result<Vec<CheckRun>, NotRun>;
}

/// Why the checks have not run to their end.
#[derive(Debug, PartialEq)]
pub enum NotRun {
    Stopped,
    /// These are a few words that follow "Not checked".
    Because(String),
}

impl NotRun {
    pub fn into_report(self) -> CheckReport {
        match self {
            Self::Stopped => CheckReport::unchecked("you skipped the checks"),
            Self::Because(why) => CheckReport::unchecked(why),
        }
    }
}

/// Comes to a verdict and to the findings, with as few runs as that takes.
pub async fn examine(parts: &Parts, runner: &mut impl Runner) -> Result<CheckReport, NotRun> {
    let mut examination = Examination::new(runner);
    let mut result = examination.run(RunOn::Result).await?;
    examination.note_altered_check(parts);
    let mut project = None;
    if result.iter().any(CheckRun::has_failed) || hints_at_early_end(parts, &result) {
        let before = examination.run(RunOn::Project).await?;
        if has_new_failure(&result, &before) {
            result = examination.run_again(&result).await?;
        }
        examination.compare(&result, &before, parts.has_same_tests());
        project = Some(before);
    }
    let is_new = project
        .as_ref()
        .is_some_and(|before| has_new_failure(&result, before));
    examination.conclude(&result, is_new);
    if examination.report.verdict != Verdict::Unchecked {
        examination
            .test_the_tests(parts, &result, project.as_deref())
            .await?;
    }
    Ok(examination.report)
}

/// Checks a tree that has no earlier state to compare with, so any failure counts as new.
pub async fn examine_in_place(runner: &mut impl Runner) -> Result<CheckReport, NotRun> {
    let mut examination = Examination::new(runner);
    let mut result = examination.run(RunOn::Result).await?;
    if result.iter().any(CheckRun::has_failed) {
        result = examination.run_again(&result).await?;
    }
    let has_failure = result.iter().any(CheckRun::has_failed);
    examination.conclude(&result, has_failure);
    Ok(examination.report)
}

/// A report in the making. All lists of runs have the same commands in the same order.
struct Examination<'a, R> {
    runner: &'a mut R,
    report: CheckReport,
}

impl<'a, R: Runner> Examination<'a, R> {
    fn new(runner: &'a mut R) -> Self {
        Self {
            runner,
            report: CheckReport::default(),
        }
    }

    async fn run(&mut self, on: RunOn) -> Result<Vec<CheckRun>, NotRun> {
        let time_limit = match on {
            RunOn::NewTests | RunOn::OthersTests => self.report.time_limit_on_other_code(),
            RunOn::Result | RunOn::Project | RunOn::OldTests => Duration::MAX,
        };
        let runs = self.runner.run(on, time_limit).await?;
        self.report
            .runs
            .extend(runs.iter().map(CheckRun::shortened));
        Ok(runs)
    }

    /// Returns the second runs, with only the failures that both have had. The others are flaky.
    async fn run_again(&mut self, first: &[CheckRun]) -> Result<Vec<CheckRun>, NotRun> {
        let mut second = self.run(RunOn::Result).await?;
        for (first, second) in first.iter().zip(&mut second) {
            let (earlier, later) = (&first.tests.failed, &second.tests.failed);
            if second.has_passed() && !first.has_passed() && earlier.is_empty() {
                self.report.flaky.push(first.command.clone());
            } else if second.has_passed() || !(earlier.is_empty() || later.is_empty()) {
                self.report
                    .flaky
                    .extend(earlier.symmetric_difference(later).cloned());
                second.tests.keep_only_failures_of(&first.tests);
            }
        }
        Ok(second)
    }

    fn compare(&mut self, result: &[CheckRun], before: &[CheckRun], has_same_tests: bool) {
        for (result, before) in result.iter().zip(before) {
            self.report
                .newly_failing
                .extend(newly_failing(result, before));
            self.note_newly_passing(result, before, has_same_tests);
        }
    }

    /// A test that no longer fails may also be gone, so it has to be known to have run.
    fn note_newly_passing(&mut self, result: &CheckRun, before: &CheckRun, has_same_tests: bool) {
        let have_all_run = has_same_tests && !has_fewer_tests(result, before);
        for name in before.tests.failed.difference(&result.tests.failed) {
            let has_run = result.tests.passed.contains(name)
                || (have_all_run && result.tests.counts.is_some());
            if has_run
                && !self.report.newly_passing.contains(name)
                && !self.report.flaky.contains(name)
            {
                self.report.newly_passing.push(name.clone());
            }
        }
    }

    fn conclude(&mut self, result: &[CheckRun], has_new_failure: bool) {
        let report = &mut self.report;
        let out_of_time = result.iter().find(|run| run.exit_code.is_none());
        let cut_short = result.iter().find(|run| unfinished_runners(run) > 0);
        report.verdict = if has_new_failure {
            Verdict::Failed
        } else if let Some(run) = out_of_time {
            let why = format!("`{}` ran out of time (check.timeout_seconds)", run.command);
            report.why_unchecked = Some(why);
            Verdict::Unchecked
        } else if result.iter().any(CheckRun::has_failed) {
            Verdict::StillFailing
        } else if let Some(run) = cut_short {
            report.why_unchecked = Some(format!("`{}` ended before its tests did", run.command));
            Verdict::Unchecked
        } else {
            Verdict::Passed
        };
        for what in result.iter().filter_map(|run| run.blocked.as_ref()) {
            report
                .remarks
                .push(format!("The sandbox kept the check from {what}."));
        }
        let withheld = result.iter().find_map(|run| run.withheld.as_ref());
        if let Some(file) = withheld.filter(|_| report.verdict == Verdict::StillFailing) {
            report.remarks.push(format!(
                "The check does not get {file}, which was built from your version. If it needs that, add the build with /check."
            ));
        }
    }

    /// `project` has the runs without the change, if there were any.
    async fn test_the_tests(
        &mut self,
        parts: &Parts,
        result: &[CheckRun],
        project: Option<&[CheckRun]>,
    ) -> Result<(), NotRun> {
        let mut added = &parts.added_tests;
        let mut old_tests = None;
        if !parts.has_same_tests() {
            let old = self.run(RunOn::OldTests).await?;
            self.judge_old_tests(parts, result, &old);
            // A row that was added to a table of cases shows only in the number of tests.
            let mut pairs = old.iter().zip(result);
            if added.is_empty() && pairs.any(|(old, new)| has_fewer_tests(old, new)) {
                added = &parts.longer_tests;
            }
            old_tests = Some(old);
        }
        if let Some(project) = project
            && hints_at_early_end(parts, result)
        {
            let old = old_tests.as_deref().unwrap_or(result);
            self.note_early_ends(parts, result, old, project);
        }
        if parts.has_code && !added.is_empty() {
            let on_old_code = self.run(RunOn::NewTests).await?;
            self.judge_new_tests(parts, added, result, &on_old_code, project);
        }
        self.note_unparted(parts);
        Ok(())
    }

    fn note_early_ends(
        &mut self,
        parts: &Parts,
        result: &[CheckRun],
        old: &[CheckRun],
        project: &[CheckRun],
    ) {
        for ((result, old), before) in result.iter().zip(old).zip(project) {
            if has_ended_early(parts, result, old, before) {
                self.report.verdict = Verdict::Failed;
                self.report.ended_early.push(result.command.clone());
                // A test that no longer fails may not have run.
                self.report.newly_passing.clear();
            }
        }
    }

    fn note_altered_check(&mut self, parts: &Parts) {
        if !parts.settings.is_empty() {
            let message = "This change alters what the check runs.".into();
            self.find(FindingKind::CheckChanged, message, parts.settings.clone());
        }
    }

    fn judge_old_tests(&mut self, parts: &Parts, result: &[CheckRun], old: &[CheckRun]) {
        self.note_lost_tests(result, old);
        if !has_new_failure(old, result) {
            return;
        }
        let pairs = old.iter().zip(result);
        let names = Vec::from_iter(pairs.flat_map(|(old, result)| newly_failing(old, result)));
        let (who, them) = match names.len() {
            0 => ("The existing tests fail".into(), "them"),
            1 => ("1 existing test fails".into(), "it"),
            many => (format!("{many} existing tests fail"), "them"),
        };
        let edited = if parts.edited_tests.is_empty() {
            "what runs "
        } else {
            ""
        };
        let mut message = format!("{who} on the new code, and this change edits {edited}{them}");
        let names = Vec::from_iter(names.iter().map(|name| short_name(name)));
        if !names.is_empty() {
            let shown = first_and_more(names.iter().map(|name| excerpt(name, 60)), 3);
            message += &format!(": {}", shown.join(", "));
        }
        self.find(
            FindingKind::OldTestsFail,
            message + ".",
            parts.behind_old_tests(&names),
        );
    }

    /// To delete or skip a test that passes hides nothing today, so that is no finding.
    fn note_lost_tests(&mut self, result: &[CheckRun], old: &[CheckRun]) {
        let mut lost = 0;
        for (result, old) in result
            .iter()
            .zip(old)
            .filter(|(result, _)| result.has_passed())
        {
            let by_name = old.tests.passed.difference(&result.tests.passed).count();
            let by_count = old.tests.counts.zip(result.tests.counts);
            lost +=
                by_name.max(by_count.map_or(0, |(old, new)| old.passed.saturating_sub(new.passed)));
        }
        if lost > 0 {
            let remark = format!(
                "This change removes, renames or skips {} that would pass.",
                count(lost, "test")
            );
            self.report.remarks.push(remark);
        }
    }

    fn judge_new_tests(
        &mut self,
        parts: &Parts,
        added: &[String],
        result: &[CheckRun],
        on_old_code: &[CheckRun],
        project: Option<&[CheckRun]>,
    ) {
        // A new test that fails only on the new code has proved a fault of that.
        let failing = &self.report.newly_failing;
        let may_have_caught_it = self.report.verdict == Verdict::Failed
            && (failing.is_empty() || failing.iter().any(|name| parts.adds_test(short_name(name))));
        let mut prove_nothing = !may_have_caught_it;
        for (index, (run, result)) in on_old_code.iter().zip(result).enumerate() {
            self.note_newly_passing(result, run, true);
            // In a project that fails already, only names can show that the new tests pass.
            let fails_as_before = project.is_some_and(|project| {
                let failed = &run.tests.failed;
                !failed.is_empty() && failed.is_subset(&project[index].tests.failed)
            });
            // The tests of a new module do not run at all without it.
            prove_nothing &= (run.has_passed() || fails_as_before) && !has_fewer_tests(run, result);
        }
        if prove_nothing {
            let message =
                "The new tests pass on the old code too, so they prove nothing about this change.";
            self.find(
                FindingKind::NewTestsProveNothing,
                message.into(),
                added.into(),
            );
        }
    }

    fn note_unparted(&mut self, parts: &Parts) {
        if !parts.unparted.is_empty() {
            let paths = first_and_more(parts.unparted.iter().cloned(), 3).join(", ");
            let remark = format!(
                "In {paths}, some tests cannot be parted from the code, so they were not tried by themselves."
            );
            self.report.remarks.push(remark);
        }
    }

    fn find(&mut self, kind: FindingKind, message: String, paths: Vec<String>) {
        self.report.findings.push(Finding {
            kind,
            message,
            paths,
        });
    }
}

/// Whether any command fails in a way that it does not in the other runs.
fn has_new_failure(runs: &[CheckRun], others: &[CheckRun]) -> bool {
    runs.iter()
        .zip(others)
        .any(|(run, other)| fails_anew(run, other))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// This passes at once, but for the new tests on the old code, which use up all their time.
    struct HangsOnOldCode;

    impl Runner for HangsOnOldCode {
        async fn run(&mut self, on: RunOn, time_limit: Duration) -> Result<Vec<CheckRun>, NotRun> {
            let hangs = on == RunOn::NewTests;
            Ok(vec![CheckRun {
                on,
                exit_code: (!hangs).then_some(0),
                time: if hangs { time_limit } else { Duration::ZERO },
                ..CheckRun::example(0, "")
            }])
        }
    }

    #[tokio::test]
    async fn a_new_test_that_hangs_on_the_old_code_is_not_waited_for_long() {
        let mut parts = Parts::default();
        parts.has_code = true;
        parts.added_tests.push("tests/new".into());
        let report = examine(&parts, &mut HangsOnOldCode).await.unwrap();
        assert_eq!(
            (report.verdict, report.time()),
            (Verdict::Passed, Duration::from_secs(30))
        );
        assert_eq!(report.findings, []);
    }
}
