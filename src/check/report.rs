//! Defines what checks have found. These types are part of the stored format.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::test_results::TestResults;
use crate::text::shorten;
use crate::tree::Digest;

/// A report keeps this much of each run's output: its start and its end.
const MAX_OUTPUT_BYTES: usize = 2_000_000;

const MIN_TIME_LIMIT: Duration = Duration::from_secs(30);

/// What the checks say of one change.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CheckReport {
    /// This names the bytes that the report was made on, if it is about a stage.
    pub subject: Option<Digest>,
    pub verdict: Verdict,
    /// A few words on why there is no other verdict.
    pub why_unchecked: Option<String>,
    pub runs: Vec<CheckRun>,
    pub findings: Vec<Finding>,
    pub newly_failing: Vec<String>,
    pub newly_passing: Vec<String>,
    /// These tests, or whole commands, have failed and then passed on the same bytes.
    pub flaky: Vec<String>,
    /// With the change, these commands end with 0 before their tests do.
    #[serde(default)]
    pub ended_early: Vec<String>,
    /// No check was found for these changed files.
    pub uncovered: Vec<String>,
    /// Each of these is a sentence on a limit of the verdict.
    pub remarks: Vec<String>,
    /// The project changed while the checks ran, and no further run follows.
    #[serde(skip)]
    pub is_outdated: bool,
}

/// Whether the checks pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    /// Something fails that passes without the change.
    Failed,
    StillFailing,
    #[default]
    Unchecked,
}

/// Which code and which tests a run has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunOn {
    /// It has the new code and the new tests.
    Result,
    /// It has the old code and the old tests.
    Project,
    /// It has the new code.
    OldTests,
    /// It has the old code.
    NewTests,
    /// It has the new code, and the tests of another attempt.
    OthersTests,
}

/// One run of one command.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckRun {
    pub command: String,
    pub on: RunOn,
    /// There is none if it ran out of time.
    pub exit_code: Option<i32>,
    pub output: String,
    pub time: Duration,
    pub tests: TestResults,
    /// These words follow "the sandbox kept it from".
    pub blocked: Option<String>,
    /// The run lacked this file, which the user has built from their own version of a source.
    pub withheld: Option<String>,
}

impl CheckRun {
    /// A script may end with 0 although a test in it has failed.
    pub fn has_passed(&self) -> bool {
        self.exit_code == Some(0) && self.tests.failed.is_empty()
    }

    /// A run that is out of time has neither passed nor failed.
    pub fn has_failed(&self) -> bool {
        self.exit_code.is_some() && !self.has_passed()
    }

    /// The run as a report keeps it. A verdict needs the whole output, since a runner may end in the middle.
    pub fn shortened(&self) -> Self {
        Self {
            output: shorten(self.output.trim_end(), MAX_OUTPUT_BYTES).into_owned(),
            ..self.clone()
        }
    }

    #[cfg(test)]
    pub fn example(exit_code: i32, output: &str) -> Self {
        Self {
            command: String::new(),
            on: RunOn::Result,
            exit_code: Some(exit_code),
            output: output.into(),
            time: Duration::ZERO,
            tests: TestResults::read(output),
            blocked: None,
            withheld: None,
        }
    }
}

/// Something about the tests that the user has to judge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub message: String,
    pub paths: Vec<String>,
}

/// What a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    OldTestsFail,
    NewTestsProveNothing,
    CheckChanged,
}

impl CheckReport {
    pub fn unchecked(why: impl Into<String>) -> Self {
        Self {
            why_unchecked: Some(why.into()),
            ..Self::default()
        }
    }

    /// Whether a stage has anything that could be run.
    pub fn has_check(&self) -> bool {
        self.subject.is_some()
    }

    /// How long all runs have taken.
    pub fn time(&self) -> Duration {
        self.runs.iter().map(|run| run.time).sum()
    }

    /// How long tests get on code that they were not written for. That may hang, which would keep the user
    /// waiting for nothing.
    pub fn time_limit_on_other_code(&self) -> Duration {
        MIN_TIME_LIMIT.max(self.time() * 5)
    }

    /// Each command's last run on the result, which is the one that counts.
    pub fn results(&self) -> Vec<&CheckRun> {
        let mut results: Vec<&CheckRun> = Vec::new();
        for run in self.runs.iter().filter(|run| run.on == RunOn::Result) {
            match results
                .iter_mut()
                .find(|earlier| earlier.command == run.command)
            {
                Some(earlier) => *earlier = run,
                None => results.push(run),
            }
        }
        results
    }
}
