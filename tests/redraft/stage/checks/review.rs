//! Checks in a review: in a terminal, and in an editor.

use super::super::editor::turn_in_editor;
use super::super::review::reviewing;
use super::super::with_identity;
use super::{mend, shop, spoil};
use crate::support::*;

const RIGHT: &str = "\x1b[C";
const ESCAPE: &str = "\x1b";

/// The shop's new price needs the new file `rate`.
fn in_two_parts() -> [Answer; 2] {
    [
        edit("price.sh", "* 2", "* $(cat rate)"),
        write("rate", "2\n"),
    ]
}

#[test]
fn a_failure_its_findings_and_its_output_fit_80_by_24_and_y_asks_once_more() {
    let Some(world) = shop("[check]\nfixes = 0") else {
        return;
    };
    world.put("tests/other.sh", "assert other $(total 1) 2\n");
    let answers = [
        spoil(),
        edit("tests/other.sh", ") 2", ") 3"),
        say("MY-LAST-WORDS"),
    ];
    let mut terminal = reviewing(&world, 80, 24, answers);
    let first_row = terminal.text().lines().next().unwrap().to_owned();
    assert_has(
        first_row,
        "Checks failed: make test · 1 of 2 tests failed ·",
    );
    for text in [
        "! 1 existing test fails on the new code, and this change edits it: other.",
        "! Newly failing: total.",
        "tests/other.sh  old tests fail",
        "MY-LAST-WORDS",
        "+ total()",
        "o output",
    ] {
        terminal.see(text);
    }
    terminal.answer("o");
    terminal.see("not ok 2 - total");
    terminal.press(RIGHT, "Run 2 of 4: without the change");
    terminal.press(ESCAPE, "Approve?");

    terminal.answer("y");
    terminal.see("Approve, though the checks fail?");
    assert!(world.is_green());
    terminal.answer("y");
    terminal.see("Applied 2 files");
    assert!(!world.is_green());
}

#[test]
fn another_choice_a_save_and_an_edit_are_each_checked_in_the_background() {
    let Some(mut world) = shop("") else { return };
    world.set_editor("EDITOR", r#"echo 7 > "$1""#);
    world.check_with("sh run-tests.sh");
    let mut terminal = reviewing(&world, 160, 40, in_two_parts());
    terminal.see("Checks passed");
    terminal.press(RIGHT, "› [x] rate");
    terminal.answer("x");
    terminal.see("Checks failed");
    terminal.see_no("Checks passed");
    let runs = world.runs_of_check();
    terminal.answer("x");
    terminal.see("Checks passed");
    assert_eq!(world.runs_of_check(), runs);

    world.put("tests/mine.sh", "assert mine 1 1\n");
    terminal.see("Checks passed: make test · 2 tests");
    terminal.answer("t");
    until("another run", || world.runs_of_check() == runs + 2);
    terminal.answer("e");
    terminal.see("Newly failing: total.");
    assert_eq!(world.stages()[0]["verdict"], "failed");
}

#[test]
fn y_waits_for_a_running_check_and_a_second_y_does_not() {
    for (ends_with, is_impatient) in [("true", false), ("[ ! -e rate ]", false), ("true", true)] {
        let Some(world) = shop("") else { return };
        let mut terminal = reviewing(&world, 100, 30, in_two_parts());
        world.check_with(&format!("{}; {ends_with}", world.pause()));
        terminal.see("Checking…");
        terminal.see_no("Checks passed");
        terminal.answer("y");
        terminal.see("applies if the checks pass");
        if is_impatient {
            terminal.answer("y");
        } else {
            world.during_pause("test ! -e rate");
        }
        terminal.see(if ends_with == "true" {
            "Applied 2 files"
        } else {
            "Checks failed"
        });
        assert_eq!(world.project.join("rate").exists(), ends_with == "true");
    }
}

#[test]
fn a_check_has_a_row_with_live_output_and_escape_skips_it() {
    let Some(world) = shop("") else { return };
    world.check_with(&format!("echo LIVE-$((1+1)); {}", world.pause()));
    world.server.script([mend()]);
    let mut terminal = world.terminal(&["--mode", "stage", "go"], size(100, 30));
    terminal.see("check  make test");
    terminal.see("LIVE-2");
    terminal.press(ESCAPE, "Approve");
    terminal.see("Not checked: you skipped the checks");
    terminal.answer("y");
    terminal.see("Applied 1 file");
    assert_eq!(world.runs_of_check(), 1);
}

#[test]
fn the_slash_command_sets_a_check_for_good_and_a_verdict_outlives_a_restart() {
    let Some(world) = shop("") else { return };
    world.check_with("true");
    world.staged([mend()]);
    let mut terminal = world.terminal(&["-c"], size(100, 30));
    terminal.command("/check", "`make test`, found in the project's files");
    terminal.wait_until_idle();
    terminal.command("/stage", "Checks passed: make test");
    assert_eq!(world.runs_of_check(), 1);
    terminal.press(ESCAPE, "/stage reviews");
    terminal.command("/check ! grep -qw ge price.sh", "Checks failed: ! grep");
    assert_has(
        world.redraft(&["doctor"]).stdout,
        "`! grep -qw ge price.sh`, set with /check",
    );
    terminal.press(ESCAPE, "/stage reviews");
    terminal.command("/check off", "Not checked: checks are off");
    terminal.press(ESCAPE, "/stage reviews");
    terminal.command("/check auto", "Checks passed: make test");
}

#[test]
fn an_editor_is_told_of_a_failure_before_it_applies() {
    let Some(world) = shop("") else { return };
    world.server.script([spoil()]);
    let received = turn_in_editor(&world, "yes");
    let mut requests = received
        .iter()
        .filter(|message| message["method"] == "session/request_permission");
    let request = requests.next().unwrap().to_string();
    for words in [
        "Checks failed: make test",
        "Newly failing: total.",
        "Apply anyway",
    ] {
        assert_has(&request, words);
    }
    assert!(requests.next().is_none() && !world.is_green());
}

/// Each run changes a file, so none ends on the project that it began with.
fn keep_changing(world: &World) {
    let beat = world.signals().join("beat");
    std::os::unix::fs::symlink(&beat, world.project.join("beat")).unwrap();
    world.check_with(&format!("echo >> {}; sh run-tests.sh", beat.display()));
}

#[test]
fn a_project_that_keeps_changing_gets_a_verdict_and_can_be_applied_or_committed() {
    let cases = [
        (mend(), "Checks passed", "y", "Applied 1 file"),
        (mend(), "Checks passed", "g", "Committed 1 file"),
        (spoil(), "Checks failed", "y", "though the checks fail?"),
    ];
    for (change, verdict, key, outcome) in cases {
        let Some(world) = shop("[check]\nfixes = 0").map(with_identity) else {
            return;
        };
        keep_changing(&world);
        let mut terminal = reviewing(&world, 120, 30, [change]);
        terminal.see("! Your project has changed since.");
        terminal.see(verdict);
        world.server.script_summaries([say("Mend the price")]);
        terminal.answer(key);
        if key == "g" {
            terminal.see("Mend the price");
            world.sh("echo >> beat");
            terminal.send("\r");
        }
        terminal.see(outcome);
    }
}

#[test]
fn in_a_project_that_keeps_changing_y_takes_one_more_run_and_a_second_y_does_not_wait() {
    for is_hurried in [false, true] {
        let Some(world) = shop("") else { return };
        keep_changing(&world);
        let (beat, hold) = (world.signals().join("beat"), world.signals().join("hold"));
        world.check_with(&format!(
            "echo >> {}; while [ -e {} ]; do sleep 0.01; done; sh run-tests.sh",
            beat.display(),
            hold.display()
        ));
        let runs = || std::fs::read(&beat).unwrap().len();
        let mut terminal = reviewing(&world, 120, 30, [mend()]);
        terminal.see("! Your project has changed since.");
        let earlier = runs();
        std::fs::write(&hold, "").unwrap();
        terminal.answer("y");
        terminal.see("Approved, and applies if the checks pass.");
        until("the run to begin", || runs() > earlier);
        match is_hurried {
            true => terminal.send("y"),
            false => std::fs::remove_file(&hold).unwrap(),
        }
        terminal.see("Applied 1 file");
        assert_eq!(runs(), earlier + 1);
    }
}

#[test]
fn a_save_while_the_commit_message_is_open_leads_back_to_the_checks() {
    for is_restless in [false, true] {
        let Some(world) = shop("").map(with_identity) else {
            return;
        };
        if is_restless {
            keep_changing(&world);
        }
        let mut terminal = reviewing(&world, 120, 30, [mend()]);
        terminal.see("Checks passed");
        world.server.script_summaries([say("Mend the price")]);
        terminal.answer("g");
        terminal.see("Mend the price");
        world.put("tests/mine.sh", "assert mine $(postage 10) 5\n");
        terminal.press("\r", "! Newly failing: mine");
        assert_eq!(world.sh("git log --oneline --grep Mend"), "");
    }
}
