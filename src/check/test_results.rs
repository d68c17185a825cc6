//! Reads which tests have passed and failed from a runner's output.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::knowledge::{KNOWLEDGE, OutputFormat, Pattern};

/// What an output says of its tests. It says nothing if its runner is unknown, or ran no test.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestResults {
    /// Some runners name only the tests that fail. These names are many, and are not stored.
    #[serde(skip)]
    pub passed: BTreeSet<String>,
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

    /// Counts each test as passed that has not failed in the other run too.
    pub fn keep_only_failures_of(&mut self, other: &Self) {
        let flaky = self.failed.difference(&other.failed).count();
        self.failed.retain(|name| other.failed.contains(name));
        if let Some(counts) = &mut self.counts {
            counts.passed += flaky.min(counts.failed);
            counts.failed = counts.failed.saturating_sub(flaky);
        }
    }

    fn add(&mut self, other: Self) {
        self.passed.extend(other.passed);
        self.failed.extend(other.failed);
        if let Some(counts) = other.counts {
            self.counts = Some(self.counts.unwrap_or_default().plus(counts));
        }
    }

    fn read_as(format: &OutputFormat, output: &str) -> Self {
        let mut results = Self::default();
        let mut named = TestCounts::default();
        let mut total: Option<usize> = None;
        for line in output.lines() {
            if let Some(name) = name_in(line, format.passed.as_ref()) {
                named.passed += 1;
                results.passed.insert(name.into());
            } else if let Some(name) = name_in(line, format.failed.as_ref()) {
                let is_test = format.not_a_test.as_deref() != Some(name);
                // Where there is a summary, a name may be repeated. Elsewhere two tests share it.
                if is_test && (results.failed.insert(name.into()) || format.summary.is_none()) {
                    named.failed += 1;
                }
            } else if let Some(summary) = &format.summary
                && let Some(found) = summary.regex().captures(line)
            {
                let number = |group| found.name(group)?.as_str().parse::<usize>().ok();
                if let Some(ran) = number("total") {
                    total = Some(ran.saturating_add(total.unwrap_or_default()));
                }
                total =
                    total.map(|total| total.saturating_sub(number("skipped").unwrap_or_default()));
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
    let patterns = formats
        .iter()
        .flat_map(|format| format.passed.iter().chain(&format.noise));
    let is_pass = |line: &str| {
        patterns
            .clone()
            .any(|pattern| pattern.regex().is_match(line))
    };
    Vec::from_iter(output.lines().filter(|line| !is_pass(line))).join("\n")
}

/// A test's own name, without those of its file, its module or its group.
pub fn short_name(name: &str) -> &str {
    let without_case = name.split(['[', '(']).next().unwrap_or(name).trim();
    let last_part = |name, separator| str::rsplit(name, separator).next().unwrap_or(name);
    let short = ["::", " > ", " › "]
        .into_iter()
        .fold(without_case, last_part);
    if short.is_empty() { name } else { short }
}

fn formats_of(output: &str) -> Vec<&'static OutputFormat> {
    let is_marked = |format: &&OutputFormat| format.marks.iter().any(|mark| output.contains(mark));
    KNOWLEDGE.outputs.iter().filter(is_marked).collect()
}

fn name_in<'a>(line: &'a str, pattern: Option<&Pattern>) -> Option<&'a str> {
    let found = pattern?.regex().captures(line)?;
    Some(found.name("name").or(found.name("other"))?.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each file is what that runner has printed for a small project.
    fn output_of(runner: &str) -> String {
        let folder =
            std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/test-output");
        std::fs::read_to_string(folder.join(format!("{runner}.txt"))).unwrap()
    }

    #[test]
    fn each_runners_tests_are_named_and_counted() {
        for (runner, failed, passed, counts) in [
            ("cargo", "postage", "refuses, src/lib.rs - a, total", (3, 1)),
            (
                "go",
                "TestPostage, TestPostage/free, shop/b [build failed]",
                "TestTotal",
                (1, 3),
            ),
            ("jest", "price › postage", "", (2, 1)),
            ("mocha", "", "", (1, 1)),
            ("node", "postage", "total", (1, 1)),
            (
                "pytest",
                "test_broken.py, test_more.py::test_name[a - b], test_price.py::Price::test_postage",
                "test_more.py::test_name[c], test_price.py::Price::test_total",
                (2, 2),
            ),
            ("tap", "postage", "total", (1, 1)),
            (
                "unittest",
                "test_postage (test_price.Price.test_postage)",
                "",
                (1, 1),
            ),
            (
                "vitest",
                "v/broken.test.js, v/price.test.js > price > postage",
                "",
                (1, 1),
            ),
        ] {
            let results = TestResults::read(&output_of(runner));
            let list = |names: BTreeSet<String>| Vec::from_iter(names).join(", ");
            let found = results.counts.map(|counts| (counts.passed, counts.failed));
            assert_eq!(found, Some(counts), "{runner}");
            assert_eq!(list(results.failed), failed, "{runner}");
            assert_eq!(list(results.passed), passed, "{runner}");
        }
    }

    #[test]
    fn another_runners_output_says_nothing() {
        assert_eq!(
            TestResults::read("ok\nFAILED x\n3 checks in 2s\n"),
            TestResults::default()
        );
    }
}
