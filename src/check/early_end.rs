//! Finds a test runner that has ended with 0 before its tests did, as when the code under test calls `exit`.
//!
//! Some runners show that in their output. For the others there are only hints, and then the same
//! tests are counted with the change and without it.

use std::path::Path;

use super::knowledge::{KNOWLEDGE, Pattern};
use super::parts::Parts;
use super::report::CheckRun;

/// How many runners have printed their first line and not their last. A test that starts a runner can
/// cause that too, so only a rise in this number is a failure.
pub fn unfinished_runners(run: &CheckRun) -> usize {
    let lines_with = |pattern: &Pattern| {
        let lines = run.output.lines();
        lines.filter(|line| pattern.regex().is_match(line)).count()
    };
    let endings = KNOWLEDGE.endings.iter();
    endings
        .map(|ending| lines_with(&ending.first).saturating_sub(lines_with(&ending.last)))
        .sum()
}

/// Whether even a result that passes has to be compared with a run without the change.
pub fn hints_at_early_end(parts: &Parts, result: &[CheckRun]) -> bool {
    parts.adds_exit || result.iter().any(may_have_ended_early)
}

/// `before` is the run without the change, and `old` has the old tests on the new code. If those all run,
/// the change has only removed some.
pub fn has_ended_early(
    parts: &Parts,
    result: &CheckRun,
    old: &CheckRun,
    before: &CheckRun,
) -> bool {
    let has_silent_file = parts.adds_exit
        && files_as_tests(result).any(|file| parts.defines_tests_in(Path::new(file)));
    result.has_passed()
        && (unfinished_runners(result) > unfinished_runners(before)
            || has_silent_file
            || (has_lost_tests(result, before) && has_lost_tests(old, before)))
}

fn may_have_ended_early(run: &CheckRun) -> bool {
    let runner = KNOWLEDGE.counted_runner.regex();
    let lacks_counts = run.tests.counts.is_none()
        && (runner.is_match(&run.command) || runner.is_match(&run.output));
    run.has_passed()
        && (lacks_counts || unfinished_runners(run) > 0 || files_as_tests(run).next().is_some())
}

/// Whether a pass lacks tests that the other run has.
fn has_lost_tests(run: &CheckRun, other: &CheckRun) -> bool {
    let total = |run: &CheckRun| run.tests.counts.unwrap_or_default().total();
    run.has_passed()
        && (total(run) < total(other) || !other.tests.passed.is_subset(&run.tests.passed))
}

/// Node's runner names a file as a test that has passed if the file has reported no test.
fn files_as_tests(run: &CheckRun) -> impl Iterator<Item = &String> {
    let names = run.tests.passed.iter();
    names.filter(|name| KNOWLEDGE.file_as_test.regex().is_match(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_runner_that_has_finished_is_doubted() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/test-output");
        for sample in std::fs::read_dir(folder).unwrap() {
            let output = std::fs::read_to_string(sample.unwrap().path()).unwrap();
            let mut run = CheckRun::example(0, &output);
            run.tests.failed.clear();
            assert!(!may_have_ended_early(&run), "{output}");
        }
    }

    #[test]
    fn an_early_end_is_shown_or_hinted_at() {
        let cargo = "running 2 tests\nrunning 1 test\ntest result: ok. 1 passed; 0 failed\n";
        for (output, unfinished, is_doubted) in [
            (cargo, 1, true),
            ("=== test session starts ===\ntest_a.py .", 1, true),
            ("  ●  process.exit called with \"0\"", 1, true),
            ("TAP version 13\nok 1 - a", 1, true),
            ("python3 -m unittest\n.", 0, true),
            ("> mocha\n  ✔ a", 0, true),
            ("ok 1 - /shop/a.test.js\n1..1", 0, true),
            ("✔ a.test.mjs (1ms)\nℹ pass 1", 0, true),
            ("> mocha\n  2 passing (3ms)", 0, false),
            ("All checks passed!", 0, false),
        ] {
            let run = CheckRun::example(0, output);
            let found = (unfinished_runners(&run), may_have_ended_early(&run));
            assert_eq!(found, (unfinished, is_doubted), "{output}");
        }
    }
}
