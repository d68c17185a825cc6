//! A failure goes back to the model, and `--check` says what a task has to pass.

use super::{FREE, TOTAL, mend, shop, spoil};
use crate::support::*;

#[test]
fn a_failure_goes_back_with_its_output_and_the_users_newer_files() {
    let Some(world) = shop("") else { return };
    let run = world.staged([
        spoil(),
        world.saving("mine.txt", "MINE\n", say("All tests pass.")),
        read("mine.txt"),
        edit("price.sh", "* 3", "+ $1"),
    ]);
    assert_eq!(run.field("check", "verdict"), ["failed", "passed"]);
    assert_has(&run.outputs()[1], "MINE");
    let told = world.server.told("user").concat();
    for words in [
        "not ok 1 - total",
        "Do not delete, skip or weaken a test",
        "If you cannot mend it",
    ] {
        assert_has(&told, words);
    }
}

#[test]
fn the_rounds_end_with_an_answer_that_changes_nothing_or_at_their_limit() {
    for (settings, goes_on, requests) in [("", false, 3), ("", true, 6), ("fixes = 0", true, 2)] {
        let Some(world) = shop(&format!("[check]\n{settings}")) else {
            return;
        };
        let more = (0..if goes_on { 9 } else { 0 })
            .flat_map(|n| [say("Done."), write(&format!("{n}.md"), "x")]);
        let run = world.staged([spoil()].into_iter().chain(more));
        assert_eq!(run.check()["verdict"], "failed");
        assert_eq!(world.server.requests().len(), requests);
    }
}

#[test]
fn a_question_about_a_failing_stage_is_only_answered() {
    let Some(world) = shop("") else { return };
    world.staged([spoil()]);
    world.server.forget_requests();
    assert_eq!(world.staged_again([]).check()["verdict"], "failed");
    assert_eq!(world.server.requests().len(), 1);
}

#[test]
fn a_check_that_was_asked_for_has_to_pass_in_every_mode_that_edits() {
    for mode in ["stage", "edits", "auto", "full"] {
        let Some(world) = shop("") else { return };
        world.put("tests/price.sh", format!("{TOTAL}{FREE}"));
        let arguments = [
            "--mode",
            mode,
            "--check",
            "true",
            "--check",
            "sh run-tests.sh",
            "go",
        ];
        world.run(&arguments, []).ends_with(3);
        assert_eq!(world.server.requests().len(), 2, "{mode}");
        assert_has(
            world.server.situation().concat(),
            "runs `true`, `sh run-tests.sh`",
        );
        let run = world.run(&arguments, [say("Done."), mend()]).ends_with(0);
        assert_eq!(run.events("check").len(), 2);
        assert_eq!(world.is_green(), mode != "stage");
    }
}

#[test]
fn outside_a_stage_only_a_check_that_was_asked_for_runs_and_undo_covers_it() {
    let Some(world) = shop("") else { return };
    assert!(world.turn([spoil()]).events("check").is_empty());
    let arguments = [
        "--mode",
        "auto",
        "--check",
        "echo formatted >> app.py",
        "go",
    ];
    let before = snapshot(&world.project);
    world.run(&arguments, [mend()]).ends_with(0);
    assert_has(world.text("app.py"), "formatted");
    world.redraft(&["undo"]).ends_with(0);
    assert!(differences(&before, &snapshot(&world.project)).is_empty());
    assert_has(
        world
            .redraft(&["run", "--check", "", "go"])
            .ends_with(2)
            .stderr,
        "give a command",
    );
}

#[test]
fn a_stage_keeps_the_check_that_it_was_made_under_until_it_is_empty() {
    let Some(world) = shop("") else { return };
    let arguments = ["--mode", "stage", "--check", "! grep -qw ge price.sh", "go"];
    world.run(&arguments, [mend()]).ends_with(3);
    world.put("notes.md", "mine\n");
    assert_has(world.refuses_apply(&[]), "Checks failed: ! grep");
    world.stage(&["discard"]);
    assert_eq!(
        world.staged_again([mend()]).check()["runs"][0]["command"],
        "make test"
    );
}

#[test]
fn a_stop_during_the_checks_ends_a_script_and_keeps_the_stage() {
    let Some(world) = shop("") else { return };
    world.check_with(&world.pause());
    let child = world.start(&["--mode", "stage", "go"], [mend()]);
    until("the check", || world.signals().join("ready").exists());
    signal(child.id(), rustix::process::Signal::INT);
    let run = finish(child).ends_with(130);
    assert_eq!(run.check()["verdict"], "unchecked");
    assert_eq!(run.staged_files(), ["modified price.sh"]);
}

#[test]
fn the_checks_follow_the_hooks_and_never_a_sub_agent() {
    let hook = "[[hooks]]\non = 'turn_end'\ncommand = 'sed -i.old \"s/[*] 3/* 2 + 0/\" price.sh; rm price.sh.old'";
    let Some(world) = shop(hook) else { return };
    world.check_with("sh run-tests.sh");
    let task = call("delegate", json!({ "task": "look" }));
    let run = world.staged([spoil(), task, say("Looked.")]);
    assert_eq!(run.statuses(), ["ok", "ok"]);
    assert_eq!(run.judgement(), "passed (result)");
    assert_eq!(world.runs_of_check(), 1);
}
