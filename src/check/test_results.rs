//! Reads which tests have passed and failed from a runner's output.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::knowledge::{KNOWLEDGE, OutputFormat, Pattern};

/// What an output says of its tests. It says nothing if its runner is unknown, or ran no test.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestResults {
    /// Some runners name only the tests that fail. The names serve a verdict, and are not stored.
    #[serde(skip)]
    pub passed: BTreeSet<String>,
    #[serde(skip)]
    pub failed: BTreeSet<String>,
    pub counts: Option<TestCounts>,
}

/// How many tests have run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestCounts {
    pub passed: usize,
    pub failed: usize,
}

impl TestCounts {
    pub fn total(self) -> usize {
        self.passed.saturating_add(self.failed)
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            passed: self.passed.saturating_add(other.passed),
            failed: self.failed.saturating_add(other.failed),
        }
    }
}

impl TestResults {
    /// One command may start several runners.
    pub fn read(output: &str) -> Self {
        let mut all = Self::default();
        for format in formats_of(output) {
            all.add(Self::read_as(format, output));
        }
        all
    }

    pub fn add(&mut self, other: Self) {
        self.passed.extend(other.passed);
        self.failed.extend(other.failed);
        if let Some(counts) = other.counts {
            self.counts = Some(self.counts.unwrap_or_default().plus(counts));
        }
    }

    fn read_as(format: &OutputFormat, output: &str) -> Self {
        let mut results = Self::default();
        let mut named = TestCounts::default();
        let mut total = None;
        for line in output.lines() {
            if let Some(name) = name_in(line, &format.passed) {
                named.passed += 1;
                results.passed.insert(name.into());
            } else if let Some(name) = name_in(line, &format.failed) {
                if format.not_a_test.as_deref() != Some(name) && results.failed.insert(name.into())
                {
                    named.failed += 1;
                }
            } else if let Some(summary) = &format.summary
                && let Some(found) = summary.regex().captures(line)
            {
                let number = |group| found.name(group)?.as_str().parse::<usize>().ok();
                if let Some(ran) = number("total") {
                    total = Some(ran.saturating_add(total.unwrap_or_default()));
                }
                let counts = TestCounts {
                    passed: number("passed").unwrap_or_default(),
                    failed: number("failed").unwrap_or_default(),
                };
                results.counts = Some(results.counts.unwrap_or_default().plus(counts));
            }
        }
        if let Some(total) = total {
            named.passed = total.saturating_sub(named.failed);
        }
        if total.is_some() || (format.summary.is_none() && named.total() > 0) {
            results.counts = Some(named);
        }
        results
    }
}

/// The output without the lines that only say that a test has passed.
pub fn without_passes(output: &str) -> String {
    let formats = formats_of(output);
    let is_pass = |line: &str| {
        line.starts_with("=== RUN")
            || formats
                .iter()
                .any(|format| format.passed.regex().is_match(line))
    };
    Vec::from_iter(output.lines().filter(|line| !is_pass(line))).join("\n")
}

fn formats_of(output: &str) -> Vec<&'static OutputFormat> {
    let is_marked = |format: &&OutputFormat| format.marks.iter().any(|mark| output.contains(mark));
    KNOWLEDGE.outputs.iter().filter(is_marked).collect()
}

fn name_in<'a>(line: &'a str, pattern: &Pattern) -> Option<&'a str> {
    let found = pattern.regex().captures(line)?;
    Some(found.name("name").or(found.name("other"))?.as_str())
}
