//! Finds a test runner that has ended with 0 before its tests did, as when the code under test calls `exit`.
//!
//! Some runners show that in their output, and `node_runner` makes Node's do so. The others only lack their
//! last line, which shows beside a run without the change.

use std::path::Path;

use super::knowledge::{KNOWLEDGE, Pattern};
use super::parts::Parts;
use super::report::CheckRun;
use crate::text::output::is_gap;

/// A runner that has printed its first line.
struct Begun<'a> {
    last: &'a Pattern,
    announced_tests: Option<usize>,
}

/// How many runners have printed their first line and not their last. With any, a run has not passed.
/// It has failed only if there are more than without the change.
pub fn unfinished_runners(run: &CheckRun) -> usize {
    let has_other_runner = lines_with(&KNOWLEDGE.closing_line, run) > 0;
    let mut endings = Vec::from_iter(&KNOWLEDGE.endings);
    if has_other_runner {
        endings.retain(|ending| ending.sign.as_ref().is_none_or(|sign| shows(run, sign)));
    }
    let mut awaited: Vec<Begun<'_>> = Vec::new();
    let mut cut_short = 0;
    for line in run.output.lines() {
        // The runners that have begun may have ended in the part that is left out.
        if is_gap(line) {
            awaited.clear();
        }
        // What has begun inside a runner that ends was only the output of its tests.
        if let Some(ended) = runner_ended_by(line, &awaited) {
            awaited.truncate(ended);
        }
        if let Some(ending) = endings
            .iter()
            .find(|ending| ending.first.regex().is_match(line))
        {
            match &ending.last {
                Some(last) => awaited.push(Begun {
                    last,
                    announced_tests: tests_in(line, &ending.first),
                }),
                None => cut_short += 1,
            }
        }
    }
    awaited.len() + cut_short + usize::from(falls_short_of_tap_plan(run))
}

/// A TAP runner may say first how many tests it will report, and then has no last line.
fn falls_short_of_tap_plan(run: &CheckRun) -> bool {
    let lines = || run.output.lines();
    let planned = lines()
        .filter_map(|line| tests_in(line, &KNOWLEDGE.tap_plan))
        .fold(0, usize::saturating_add);
    let reported = lines_with(&KNOWLEDGE.tap_result, run);
    // Another runner's test may print a range that looks like a plan.
    let is_tap = reported > 0 || run.tests.counts.is_none();
    is_tap && reported < planned && !lines().any(is_gap)
}

/// A test may start a runner of its own kind, and the number of tests then tells whose last line this is.
fn runner_ended_by(line: &str, awaited: &[Begun<'_>]) -> Option<usize> {
    let may_end = |begun: &Begun<'_>| begun.last.regex().is_match(line);
    let has_same_tests = |begun: &Begun<'_>| begun.announced_tests == tests_in(line, begun.last);
    let exact = awaited
        .iter()
        .rposition(|begun| may_end(begun) && has_same_tests(begun));
    exact.or_else(|| awaited.iter().rposition(may_end))
}

/// The sum of the numbers that the pattern's groups find in the line, if they find any.
fn tests_in(line: &str, pattern: &Pattern) -> Option<usize> {
    let groups = pattern.regex().captures(line)?;
    let numbers = groups
        .iter()
        .skip(1)
        .filter_map(|group| group?.as_str().parse().ok());
    numbers.reduce(usize::saturating_add)
}

/// Whether even a result that passes has to be compared with a run without the change.
pub fn hints_at_early_end(parts: &Parts, result: &[CheckRun]) -> bool {
    parts.adds_exit || result.iter().any(may_have_ended_early)
}

/// `before` is the run without the change, and `old` has the old tests on the new code. If those come
/// to their end, the change has only removed some.
pub fn has_ended_early(
    parts: &Parts,
    result: &CheckRun,
    old: &CheckRun,
    before: &CheckRun,
) -> bool {
    let closed = |run: &CheckRun| lines_with(&KNOWLEDGE.closing_line, run);
    let lacks_end = |run: &CheckRun| {
        run.has_passed() && (closed(run) < closed(before) || has_node_lost_tests(run, before))
    };
    result.has_passed()
        && (unfinished_runners(result) > unfinished_runners(before)
            || (lacks_end(result) && lacks_end(old))
            || (parts.adds_exit && has_silent_file(parts, result)))
}

/// A script that sets its own `NODE_OPTIONS` keeps `report-exit.cjs` out. An exit then shows only as fewer
/// tests, or as a file that has reported none.
fn has_node_lost_tests(run: &CheckRun, before: &CheckRun) -> bool {
    let total = |run: &CheckRun| run.tests.counts.unwrap_or_default().total();
    lines_with(&KNOWLEDGE.closing_line_of_node, before) > 0 && total(run) < total(before)
}

/// Node's runner names a file as a test that has passed if the file has reported no test.
fn has_silent_file(parts: &Parts, run: &CheckRun) -> bool {
    let mut names = run.tests.passed.iter();
    lines_with(&KNOWLEDGE.closing_line_of_node, run) > 0
        && names.any(|name| parts.has_node_tests_in(Path::new(name)))
}

fn may_have_ended_early(run: &CheckRun) -> bool {
    let lacks_counts = run.tests.counts.is_none() && shows(run, &KNOWLEDGE.counted_runner);
    run.has_passed() && (lacks_counts || unfinished_runners(run) > 0)
}

fn shows(run: &CheckRun, pattern: &Pattern) -> bool {
    pattern.regex().is_match(&run.command) || pattern.regex().is_match(&run.output)
}

fn lines_with(pattern: &Pattern, run: &CheckRun) -> usize {
    let lines = run.output.lines();
    lines.filter(|line| pattern.regex().is_match(line)).count()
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
            ("= test session starts =\nRan 1 test in 0.1s\nOK", 1, true),
            ("TAP version 13\nok 1 - a", 1, true),
            ("1..3\nok 1 - a\nok 2 - b", 1, true),
            ("TAP version 13\n1..2", 1, true),
            ("1..1\nok 1\n1..2\nok 1\n    ok 1 - inner", 1, true),
            ("1..2\nok 1 a # skip\nok\nok 1\n1..1\n1..0 # SKIP", 0, false),
            ("1..5\n2 passed in 1s", 0, false),
            ("make: 'test' is up to date.", 1, true),
            ("python3 -m unittest\n.", 0, true),
            ("> mocha\n  ✔ a", 0, true),
            ("# process.exit(0) has cut short /shop/a.test.js", 1, true),
            ("!!! _pytest.outcomes.Exit: x !!!\n2 passed in 1s", 1, true),
            ("> mocha\n  2 passing (3ms)", 0, false),
            (
                "= test session starts =\nrunning 3 tests\n= 2 passed in 1s =",
                0,
                false,
            ),
            (
                "     Running tests/a.rs\nrunning 3 tests\n= test session starts =\n= 2 passed in 1s =",
                1,
                true,
            ),
            (".\nrunning 3 tests\n2 passed in 1s", 0, false),
            ("\nrunning 2 tests", 1, true),
            (
                "running 3 tests\nrunning 1 test\ntest result: ok. 2 passed; 0 failed; 1 ignored",
                0,
                false,
            ),
            (
                "= test session starts =\na.py = test session starts =\n= 2 passed in 1s =",
                1,
                true,
            ),
            ("= test session starts =\na.py .\n1 passed in 1s", 1, true),
            ("All checks passed!", 0, false),
        ] {
            let run = CheckRun::example(0, output);
            let found = (unfinished_runners(&run), may_have_ended_early(&run));
            assert_eq!(found, (unfinished, is_doubted), "{output}");
        }
    }

    #[test]
    fn a_runner_that_prints_its_last_line_has_not_ended_early() {
        let unittest = "Ran 2 tests in 0.1s\nOK";
        for (before, after, is_early) in [
            (unittest, ".", true),
            ("Ran 0 tests in 0.0s", ".", true),
            (&format!("{unittest}\n{unittest}"), unittest, true),
            ("  2 passing (3ms)", "  ✔ a", true),
            ("2 passed, 1 skipped in 0.1s", "..", true),
            (
                "ℹ pass 5\nℹ duration_ms 9",
                "ℹ pass 2\nℹ duration_ms 9",
                true,
            ),
            (unittest, "Ran 1 test in 0.1s\nOK", false),
            (
                "PASSED t[c]\n1 passed in 1s",
                "PASSED t[d]\n1 passed in 1s",
                false,
            ),
            ("  2 passing\n  1 failing", "  3 passing", false),
        ] {
            let (before, after) = (CheckRun::example(0, before), CheckRun::example(0, after));
            assert_eq!(
                has_ended_early(&Parts::default(), &after, &after, &before),
                is_early,
                "{}",
                before.output
            );
        }
    }
}
