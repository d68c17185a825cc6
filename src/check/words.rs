//! Puts a report into words, for the user and for the model.

use super::report::{CheckReport, CheckRun, Finding, FindingKind, RunOn, Verdict};
use super::test_results::{TestCounts, short_name, without_passes};
use crate::text::output::last_lines;
use crate::text::{count, duration, excerpt, first_and_more, head, shorten};

const OUTPUT_LINES: usize = 12;
const MAX_NAMED: usize = 5;
const ENDED_EARLY: &str = "Something exits with 0 before all tests have run in";
const ON_FAILURE: &str = "Mend the cause. Do not delete, skip or weaken a test, or change what the \
    check runs, to make it pass: redraft tests that too, and tells the user. If you cannot mend it, \
    or the failure is what the user asked for, change nothing and say so.";

impl Verdict {
    pub fn words(self) -> &'static str {
        match self {
            Self::Passed => "Checks passed",
            Self::Failed => "Checks failed",
            Self::StillFailing => "Checks still fail",
            Self::Unchecked => "Not checked",
        }
    }
}

impl RunOn {
    pub fn words(self) -> &'static str {
        match self {
            Self::Result => "with the change",
            Self::Project => "without the change",
            Self::OldTests => "old tests on the new code",
            Self::NewTests => "new tests on the old code",
            Self::OthersTests => "another attempt's tests",
        }
    }
}

impl Finding {
    /// The words that stand beside each of its files.
    pub fn label(&self) -> &'static str {
        match self.kind {
            FindingKind::OldTestsFail => "old tests fail",
            FindingKind::NewTestsProveNothing => "proves nothing",
            FindingKind::CheckChanged => "alters the check",
        }
    }
}

impl CheckRun {
    pub fn ending(&self) -> String {
        match self.exit_code {
            Some(code) => format!("exit code {code}"),
            None => "out of time".into(),
        }
    }
}

impl CheckReport {
    /// One line, such as "Checks failed: make test · 1 of 12 tests failed · 0.4 s".
    pub fn headline(&self) -> String {
        format!(
            "{}: {}{}",
            self.verdict.words(),
            self.about(),
            self.figures()
        )
    }

    /// The commands that the verdict rests on, or why there is none.
    pub fn about(&self) -> String {
        if let Some(why) = &self.why_unchecked {
            return why.clone();
        }
        let commands = self
            .deciding_runs()
            .into_iter()
            .map(|run| excerpt(&run.command, 200));
        Vec::from_iter(commands).join(", ")
    }

    /// The counts and the time, each after a dot.
    pub fn figures(&self) -> String {
        if self.verdict == Verdict::Unchecked {
            return String::new();
        }
        let runs = self.deciding_runs();
        let counts = runs.iter().filter_map(|run| run.tests.counts);
        let outcome = match (counts.reduce(TestCounts::plus), runs.first()) {
            (Some(counts), _) if counts.failed > 0 => {
                format!(
                    " · {} of {} failed",
                    counts.failed,
                    count(counts.total(), "test")
                )
            }
            (_, Some(run)) if !run.has_passed() => format!(" · {}", run.ending()),
            _ if !self.ended_early.is_empty() => " · ended early".into(),
            (Some(counts), _) => format!(" · {}", count(counts.passed, "test")),
            (None, _) => String::new(),
        };
        format!("{outcome} · {}", duration(self.time()))
    }

    /// The sentences that should make the user look twice, with the gravest first.
    pub fn warnings(&self) -> Vec<String> {
        let findings = self.findings.iter().map(|finding| finding.message.clone());
        findings.chain(self.other_warnings()).collect()
    }

    fn other_warnings(&self) -> Vec<String> {
        let sentences = [
            self.is_outdated
                .then(|| "Your project has changed since.".into()),
            listed(ENDED_EARLY, &self.ended_early),
            listed("Newly failing", &short_names(&self.newly_failing)),
            listed(
                "Flaky, and failed in one of two runs",
                &short_names(&self.flaky),
            ),
            listed("No check was found for", &self.uncovered),
        ];
        sentences.into_iter().flatten().collect()
    }

    /// The sentences that only add to the verdict.
    pub fn details(&self) -> Vec<String> {
        let passing = listed("Newly passing", &short_names(&self.newly_passing));
        self.remarks.iter().cloned().chain(passing).collect()
    }

    /// The headline, with all that stands under it.
    pub fn lines(&self) -> Vec<String> {
        let findings = self.findings.iter().map(|finding| {
            let paths = first_and_more(finding.paths.iter().cloned(), MAX_NAMED).join(", ");
            format!("{} ({paths})", finding.message)
        });
        let others = self.other_warnings();
        let below = findings.chain(others).map(|warning| format!("! {warning}"));
        [self.headline()]
            .into_iter()
            .chain(below)
            .chain(self.details())
            .collect()
    }

    /// Like [`Self::lines`], with the end of a failure's output, for where no key opens that.
    pub fn for_script(&self) -> String {
        let mut lines = self.lines();
        if let Some(output) = self.end_of_failure(OUTPUT_LINES) {
            lines.extend(output.lines().map(|line| format!("  {}", head(line, 300))));
        }
        lines.join("\n")
    }

    /// The last lines of the first result that has failed.
    pub fn end_of_failure(&self, lines: usize) -> Option<String> {
        let run = self.results().into_iter().find(|run| !run.has_passed())?;
        Some(last_lines(&without_passes(&run.output), lines).into())
    }

    /// What the transcript keeps of a failure. It names no verdict, since that may not last.
    pub fn as_sent_back(&self, round: u32, rounds: u32) -> String {
        let mut lines = vec![format!("redraft ran {}{}", self.about(), self.figures())];
        lines.extend(listed("Failing", &short_names(&self.newly_failing)));
        lines.push(format!(
            "That goes back to the model ({round} of {rounds})."
        ));
        lines.join("\n")
    }

    /// What the model is told of a failure, in about this many bytes.
    pub fn for_model(&self, bytes: usize) -> String {
        let mut text = format!(
            "[redraft has run the checks on your changes. {}.",
            self.headline()
        );
        let failing = listed("Newly failing", &self.newly_failing);
        let early = listed(ENDED_EARLY, &self.ended_early);
        for sentence in failing.iter().chain(&early).chain(&self.remarks) {
            text += &format!(" {sentence}");
        }
        text += "]\n";
        let runs = self.deciding_runs();
        for run in &runs {
            let output = without_passes(&run.output);
            text += &format!(
                "$ {}\n{}\n",
                run.command,
                shorten(&output, bytes / runs.len())
            );
        }
        text + &format!("[{ON_FAILURE}]")
    }

    /// The results that have failed, or all of them if none has.
    fn deciding_runs(&self) -> Vec<&CheckRun> {
        let mut runs = self.results();
        if runs.iter().any(|run| !run.has_passed()) {
            runs.retain(|run| !run.has_passed());
        }
        runs
    }
}

fn listed(title: &str, names: &[String]) -> Option<String> {
    let shown = first_and_more(names.iter().map(|name| excerpt(name, 120)), MAX_NAMED);
    (!names.is_empty()).then(|| format!("{title}: {}.", shown.join(", ")))
}

/// A full name may fill a row by itself. The cases of one test share a short one.
fn short_names(names: &[String]) -> Vec<String> {
    let mut short = Vec::from_iter(names.iter().map(|name| short_name(name).to_owned()));
    short.dedup();
    short
}
