//! Finds a test runner that has ended with 0 before its tests did, as when the code under test ends the process.

use super::knowledge::{KNOWLEDGE, Pattern};
use super::report::CheckRun;

/// Whether it takes a run without the change to trust this pass.
pub fn may_have_ended_early(run: &CheckRun) -> bool {
    run.has_passed() && missing_summaries(run) > 0
}

/// Some projects always lack a summary, such as those whose tests start a runner. So both runs are compared.
pub fn ends_early_anew(run: &CheckRun, other: &CheckRun) -> bool {
    let has_all_tests = run.tests.counts.is_some_and(|own| {
        let others = other.tests.counts.unwrap_or_default();
        let has_each_name = other.tests.passed.is_subset(&run.tests.passed);
        own.total() > others.total() || (own.total() == others.total() && has_each_name)
    });
    run.has_passed() && !has_all_tests && missing_summaries(run) > missing_summaries(other)
}

/// Whether a runner is seen to start, and no test is counted.
pub fn has_only_started(run: &CheckRun) -> bool {
    let mut endings = KNOWLEDGE.endings.iter();
    run.has_passed()
        && run.tests.counts.is_none()
        && endings.any(|ending| lines_with(&ending.start, run) > lines_with(&ending.end, run))
}

fn missing_summaries(run: &CheckRun) -> usize {
    // npm and its kin show the script that they run on such a line.
    let scripts = run.output.lines().filter(|line| line.starts_with("> "));
    let commands = Vec::from_iter(scripts.chain([run.command.as_str()]));
    let mut missing = 0;
    for ending in &KNOWLEDGE.endings {
        let is_named = (ending.program.as_ref())
            .is_some_and(|program| commands.iter().any(|command| command.contains(program)));
        let starts = lines_with(&ending.start, run).max(usize::from(is_named));
        missing += starts.saturating_sub(lines_with(&ending.end, run));
    }
    missing
}

fn lines_with(pattern: &Option<Pattern>, run: &CheckRun) -> usize {
    let Some(pattern) = pattern else { return 0 };
    let lines = run.output.lines();
    lines.filter(|line| pattern.regex().is_match(line)).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    const CARGO: &str = "running 1 test\ntest a ... ok\ntest result: ok. 1 passed; 0 failed\n";

    fn run(command: &str, output: &str) -> CheckRun {
        CheckRun {
            command: command.into(),
            ..CheckRun::example(0, output)
        }
    }

    #[test]
    fn no_runner_that_has_finished_lacks_a_summary() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/test-output");
        for runner in "cargo go jest node pytest tap unittest vitest".split(' ') {
            let output = std::fs::read_to_string(format!("{folder}/{runner}.txt")).unwrap();
            assert_eq!(missing_summaries(&run(runner, &output)), 0, "{runner}");
        }
    }

    #[test]
    fn an_early_end_is_new_if_a_summary_and_tests_are_gone() {
        let both = CARGO.repeat(2);
        let first_only = format!("running 1 test\n{CARGO}");
        let with_child = format!("running 1 test\n{both}");
        let jest = "> jest\n\nTests: 1 passed, 1 total\n";
        for (command, before, after, is_new) in [
            ("cargo test", &*both, &*first_only, true),
            ("cargo test", &both, CARGO, false),
            ("cargo test", &both, &with_child, false),
            ("cargo test", &with_child, &first_only, false),
            ("make", "1 passed in 0s", "= test session starts =", true),
            ("pytest -q", "..\n2 passed in 0.1s", ".", true),
            ("pytest -qq", "..", ".", false),
            ("python3 -m unittest", "..\nRan 2 tests in 0s", ".", true),
            ("npm test", jest, "> jest\n", true),
            ("make", jest, "  ●  process.exit called with \"0\"", true),
            ("npm test", "> mocha\n  2 passing (3ms)", "> mocha\n", true),
            ("node --test", "ok 1 - a\n1..1", "ok 1 - a.js\n1..1", true),
            (
                "make",
                "✔ a (1ms)\nℹ pass 1",
                "✔ a.mjs (1ms)\nℹ pass 1",
                true,
            ),
            ("make", "ok 1 - a\n1..1", "TAP version 13\n", true),
            (
                "make",
                "ok 1 - a\n1..1",
                "ok 1 - b\nok 2 - c.js\n1..2",
                false,
            ),
            ("make lint", "fine", "", false),
        ] {
            let (before, after) = (run(command, before), run(command, after));
            assert_eq!(ends_early_anew(&after, &before), is_new, "{after:?}");
        }
    }
}
