//! Compares two runs of one command.

use std::collections::BTreeSet;

use super::early_end::unfinished_runners;
use super::report::CheckRun;

/// Whether `run` fails in a way that `other` does not. A runner that ends early fails even with exit code 0.
pub fn fails_anew(run: &CheckRun, other: &CheckRun) -> bool {
    if run.has_passed() {
        return unfinished_runners(run) > unfinished_runners(other);
    }
    let (own, others) = (
        run.tests.counts.unwrap_or_default(),
        other.tests.counts.unwrap_or_default(),
    );
    let has_new_exit_code = run.exit_code != Some(0) && other.exit_code == Some(0);
    // Code that no longer builds fails every test that passed, and names none.
    let has_lost_all_tests = others.passed > 0 && own.total() == 0;
    // Tests in different files may share a name.
    let has_more_failures = others.total() > 0 && own.failed > others.failed;
    run.has_failed()
        && (has_new_exit_code
            || has_lost_all_tests
            || has_more_failures
            || !newly_failing(run, other).is_empty())
}

/// If the other run has failed before any test ran, no test is known to pass there.
pub fn newly_failing(run: &CheckRun, other: &CheckRun) -> BTreeSet<String> {
    let has_run_tests = other.tests.counts.is_some_and(|counts| counts.total() > 0);
    if other.has_passed() || has_run_tests {
        &run.tests.failed - &other.tests.failed
    } else {
        BTreeSet::new()
    }
}

/// How many tests fail in `run` that do not in `other`. Where no test is named, as when the code does not
/// build, all of the `expected` ones count.
pub fn count_new_failures(run: &CheckRun, other: &CheckRun, expected: usize) -> usize {
    let is_out_of_time = run.exit_code.is_none() && other.exit_code.is_some();
    match newly_failing(run, other).len() {
        _ if !fails_anew(run, other) && !is_out_of_time => 0,
        0 => expected.max(1),
        named => named,
    }
}

pub fn has_fewer_tests(run: &CheckRun, other: &CheckRun) -> bool {
    let counts = run.tests.counts.zip(other.tests.counts);
    counts.is_some_and(|(own, others)| own.total() < others.total())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_new_if_anything_fails_that_did_not() {
        let a_fails = "--- FAIL: A\n--- PASS: B\n";
        let one_of_two = "FAIL: test_a (t.T)\nRan 2 tests in 0.1s\n";
        let not_loaded =
            "ERROR: tests.t (unittest.loader._FailedTest.tests.t)\nRan 1 test in 0.1s\n";
        for (before, after, is_new) in [
            ((0, ""), (1, ""), true),
            ((1, ""), (2, ""), false),
            ((1, a_fails), (1, a_fails), false),
            ((1, a_fails), (1, "--- PASS: A\n--- FAIL: B\n"), true),
            ((1, a_fails), (1, "--- FAIL: A\n--- FAIL: A\n"), true),
            ((1, a_fails), (1, "syntax error"), true),
            ((1, "syntax error"), (1, a_fails), false),
            ((1, one_of_two), (1, not_loaded), true),
            ((0, "--- PASS: A\n"), (0, a_fails), true),
            ((0, a_fails), (0, a_fails), false),
            ((1, a_fails), (0, ""), false),
        ] {
            let run = |(exit_code, output)| CheckRun::example(exit_code, output);
            assert_eq!(
                fails_anew(&run(after), &run(before)),
                is_new,
                "{before:?} to {after:?}"
            );
        }
    }
}
