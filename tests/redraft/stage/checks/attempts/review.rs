//! Attempts in a terminal: while they run, and in their review.

use super::super::super::review::reviewing;
use super::super::super::{app_with, each_kind, project, set_line};
use super::super::{mend, shop, spoil};
use super::{Scripts, three_writers};
use crate::support::*;

const RIGHT: &str = "\x1b[C";
const DOWN: &str = "\x1b[B";

fn attempting(world: &World, columns: u16, rows: u16, scripts: Scripts) -> Terminal {
    let models = world.server.script_models(scripts);
    let mut terminal = world.terminal(&[], size(columns, rows));
    terminal.submit(&format!("/attempts {models} THE-TASK"));
    terminal
}

#[test]
fn one_review_opens_on_the_best_says_why_and_moves_between_them_in_80_by_24() {
    let Some(world) = shop("[check]\nfixes = 0") else {
        return;
    };
    let scripts = vec![
        ("a", vec![spoil()]),
        ("b", vec![mend()]),
        ("c", vec![mend(), write("NEWS", "free\n")]),
    ];
    let mut terminal = attempting(&world, 80, 24, scripts);
    for text in [
        "Attempt 2 is the best: its diff is smaller than that of attempt 3.",
        " 1  failed  1 file +1 -1",
        "›2  passed",
        "Checks passed: make test",
        "+ postage()",
        "> next attempt",
    ] {
        terminal.see(text);
    }
    terminal.answer(">");
    terminal.see("›3  passed");
    terminal.see("test/c");
    terminal.answer("=");
    terminal.see("From attempt 2 (-) to attempt 3 (+)");
    terminal.see("+ free");
    terminal.press(ESC, "Approve?");
    terminal.answer(">");
    terminal.see("Checks failed: make test");
    terminal.wait_until_idle();
    terminal.press("<", "›3  passed");
    terminal.answer("y");
    terminal.see("That was attempt 3,");
    assert_eq!(world.text("NEWS"), "free\n");
    terminal.command("/undo", "brought back");
    terminal.command("/stage", "›3  passed");
}

#[test]
fn comments_revise_the_shown_attempt_with_its_model_also_after_a_restart() {
    let world = project("auto", "");
    let mut terminal = attempting(&world, 140, 40, three_writers());
    terminal.answer("c");
    terminal.see("Comment on x");
    terminal.press("ON-APPLE\r", "send 1 comment");
    terminal.answer(">");
    terminal.see("›2");
    terminal.see_no("ON-APPLE");
    terminal.answer("x");
    terminal.see("[ ] x");
    terminal.answer("<");
    terminal.see("ON-APPLE");
    terminal.see("[x] x");
    terminal.answer(">");
    terminal.see("[ ] x");
    terminal.leave_review();
    terminal.see("On attempt 1:");
    drop(terminal);

    world
        .server
        .script_models(vec![("b", vec![write("x", "blueberry\n")])]);
    let mut terminal = world.terminal(&["-c"], size(140, 40));
    terminal.command("/stage", "›2");
    terminal.see("· test/b ·");
    terminal.answer("r");
    terminal.see("Say what to change");
    terminal.press("OTHER-FRUIT\r", "blueberry");
    terminal.see("Approve");
    let sent = world.server.sent_to("b");
    assert!(
        sent.contains("OTHER-FRUIT") && !sent.contains("apple"),
        "{sent}"
    );
    assert_has(world.stage(&["diff", "--attempt", "1"]), "+apple");
}

#[test]
fn each_has_a_line_and_can_be_watched_and_esc_keeps_what_all_have_staged() {
    let world = project("auto", "");
    let gates = [Gate::default(), Gate::default()];
    let script = |name: &str, gate| {
        vec![
            write(&format!("by-{name}"), "x\n"),
            write("late", &"a line\n".repeat(50)).held_halfway(gate),
            write("late", "again\n"),
        ]
    };
    let mut terminal = attempting(
        &world,
        80,
        24,
        vec![
            ("a", script("a", &gates[0])),
            ("b", script("b", &gates[1])),
            ("c", vec![]),
        ],
    );
    terminal.wait_until("both to write", |screen| {
        screen.contents().matches("write late").count() == 2
    });
    terminal.see("3 test/c  · done");
    terminal.press(RIGHT, "›1 test/a");
    terminal.press(RIGHT, "›2 test/b");
    terminal.see("+ a line");
    terminal.press(ESC, "2 of 3 attempts have changes.");
    terminal.wait_until_idle();
    terminal.see("/retry goes on with 2 unfinished attempts.");
    assert_eq!(terminal.text().matches("Stopped.").count(), 1);
    assert_has(world.stage(&["diff", "--attempt", "1"]), "by-a");
    assert_has(world.stage(&["diff", "--attempt", "2"]), "by-b");

    terminal.command("/retry", "Approve?");
    for number in ["1", "2"] {
        assert_has(world.stage(&["diff", "--attempt", number]), "+again");
    }
    assert_eq!(
        world
            .server
            .requests()
            .iter()
            .filter(|request| request.body["model"] == "c")
            .count(),
        1
    );
}

#[test]
fn a_question_names_its_attempt_and_one_answer_serves_all_that_ask_the_same() {
    let world = project("auto", "");
    let ask = |question: &str| {
        call(
            "ask_user",
            json!({ "question": question, "choices": ["red", "blue"] }),
        )
    };
    let gate = Gate::default();
    let scripts = vec![
        ("a", vec![ask("Colour?")]),
        (
            "b",
            vec![ask("Colour?").held_halfway(&gate), ask("Colour?")],
        ),
    ];
    let mut terminal = attempting(&world, 140, 40, scripts);
    terminal.see("Attempt 1 asks. Your answer holds for each that asks the same.");
    terminal.see("1 test/a  ? waiting for you");
    gate.open();
    terminal.answer("1");
    terminal.see("Attempt 2 asks.");
    terminal.answer("2");
    terminal.see("No attempt has changed anything.");
    let sent = world.server.sent_to("b");
    assert!(
        sent.contains("answers: red") && sent.contains("answers: blue"),
        "{sent}"
    );
}

#[test]
fn try_again_starts_from_the_state_before_the_task_and_keeps_the_present_one() {
    for world in each_kind() {
        let mut terminal = reviewing(&world, 140, 40, [set_line(5, "earlier")]);
        terminal.leave_review();
        world.server.script([
            set_line(30, "first"),
            write("only-first", "x\n"),
            say("FIRST-ANSWER"),
            read("app.py"),
            set_line(20, "second"),
        ]);
        terminal.command("THE-TASK", "only-first");
        terminal.answer("A");
        terminal.see("1 more attempt");
        terminal.press("\r", "›2");
        let sent = world.server.sent_to("scripted");
        assert!(
            sent.contains("THE-TASK") && sent.contains("= earlier") && !sent.contains("first"),
            "{sent}"
        );
        assert!(!sent.contains("FIRST-ANSWER"));
        assert_has(world.stage(&["diff", "--attempt", "1"]), "= first");

        terminal.answer("A");
        terminal.see("2 more attempts");
        terminal.press(&format!("{DOWN}\r"), " 4  no change");
        terminal.answer("y");
        terminal.see("dropped 3 other attempts");
        assert_eq!(
            world.text("app.py"),
            app_with(&[(5, "earlier"), (20, "second")])
        );
        assert!(!world.project.join("only-first").exists());
        terminal.command("/attempts 2", "/undo that first");
    }
}

#[test]
fn a_task_has_at_most_eight_and_a_new_one_asks_before_it_drops_them() {
    let world = project("auto", "");
    let mut terminal = attempting(&world, 140, 40, three_writers());
    terminal.leave_review();
    terminal.command("/attempts 6", "has room for 5 more");
    terminal.command(
        "/attempts 2 NEXT-TASK",
        "2 other attempts would go for good",
    );
    terminal.press(ESC, "Stopped.");
    assert_has(world.stage(&["diff", "--attempt", "3"]), "+cherry");
    terminal.see("NEXT-TASK");
    terminal.send("\x03");
    terminal.command("/attempts 2 NEXT-TASK", "and go on");
    terminal.answer("1");
    terminal.see("No attempt has changed anything.");
    world
        .redraft(&["stage", "diff", "--attempt", "3"])
        .ends_with(2);
    assert_has(world.stage(&["diff"]), "+apple");
}

#[test]
fn the_flag_holds_for_the_first_prompt_and_each_attempt_keeps_its_jobs_until_the_apply() {
    let Some(world) = shop("") else { return };
    let script = |name: &str| {
        vec![
            write("x", &format!("{name}\n")),
            job(&format!("exec sleep 60{}", name.len())),
        ]
    };
    let models = world
        .server
        .script_models(vec![("a", script("a")), ("bb", script("bb"))]);
    let mut terminal = world.terminal(&["--attempts", &models], size(140, 40));
    terminal.see("Your next prompt gets 2 attempts.");
    terminal.submit("go");
    terminal.see("Still running: exec sleep 601");
    terminal.see("2 jobs");
    terminal.answer(">");
    terminal.see("Still running: exec sleep 602");
    terminal.answer("y");
    terminal.see("Start again in the project");
    terminal.see_no("jobs ·");
}

#[test]
fn attempts_go_on_detached_and_come_back_ranked() {
    let Some(world) = shop("[check]\nfixes = 0") else {
        return;
    };
    let gate = Gate::default();
    let scripts = vec![
        ("a", vec![spoil()]),
        (
            "b",
            vec![write("x", "x\n"), mend().held_halfway(&gate), mend()],
        ),
    ];
    let mut terminal = attempting(&world, 140, 40, scripts);
    terminal.see("1 test/a  ✗ Checks failed");
    gate.wait_until_reached();
    terminal.submit("/detach");
    assert_eq!(terminal.exit_code(), 0);
    until("the attempts to end", || {
        world
            .redraft(&["sessions"])
            .stdout
            .contains("(ready for review · 2 attempts · 2 files staged · checks passed)")
    });
    assert_eq!(
        world
            .server
            .requests()
            .iter()
            .filter(|request| request.body["model"] == "a")
            .count(),
        2
    );
    world
        .terminal(&["-c"], size(140, 40))
        .see("Attempt 2 is the best: only it passes the checks.");
}

#[test]
fn a_change_leaves_the_order_open_until_retry_has_tried_them_on_each_other_again() {
    let Some(world) = shop("") else { return };
    let scripts = vec![
        (
            "narrow",
            vec![edit(
                "price.sh",
                "echo 5",
                "[ $1 = 10 ] && echo 0 || echo 5",
            )],
        ),
        (
            "general",
            vec![
                mend(),
                write("tests/eleven.sh", "assert eleven $(postage 11) 0\n"),
            ],
        ),
    ];
    let mut terminal = attempting(&world, 140, 40, scripts);
    terminal.see("fails 1 other test");
    terminal.leave_review();
    world.put("README", "mine\n");
    terminal.command("/stage", "Checks passed");
    terminal.answer(">");
    terminal.see("Attempts 2 and 1 are level by their own checks.");
    terminal.see("did fail 1 other test");
    terminal.leave_review();
    let requests = world.server.requests().len();
    terminal.command("/retry", "Attempt 2 is the best: it passes more");
    terminal.see("›2");
    assert_eq!(world.server.requests().len(), requests);
}

#[test]
fn the_attempts_at_one_task_never_meet_those_at_another() {
    let world = project("auto", "");
    let mut terminal = attempting(&world, 140, 40, three_writers());
    terminal.answer("y");
    terminal.see("dropped 2 other attempts");
    let models = world.server.script_models(vec![
        ("a", vec![write("z", "1\n")]),
        ("b", vec![write("z", "2\n2\n")]),
    ]);
    terminal.command(&format!("/attempts {models} NEXT-TASK"), "Approve?");
    terminal.answer("y");
    terminal.see("dropped 1 other attempt");
    terminal.command("/undo", "brought back 1 other attempt");
    terminal.wait_until_idle();
    terminal.submit("/undo");
    terminal.wait_until("a second undo", |screen| {
        screen.contents().matches("Undid").count() == 2
    });
    terminal.wait_until_idle();
    terminal.submit("/undo");
    until("the first apply to be undone", || {
        !world.project.join("x").exists()
    });
    assert_eq!(world.stages()[0]["attempts"].as_array().unwrap().len(), 2);
}

#[test]
fn a_rewind_to_before_the_task_asks_and_then_takes_all_its_attempts() {
    let world = project("auto", "");
    let mut terminal = attempting(&world, 140, 40, three_writers());
    terminal.leave_review();
    terminal.command("/rewind", "Go back to just before");
    terminal.press("\r", "the chat and the files");
    terminal.press("\r", "2 other attempts would go for good");
    terminal.answer("1");
    terminal.see("› THE-TASK");
    terminal.wait_until_idle();
    assert!(world.stages().is_empty());
}

#[test]
fn a_rewind_that_is_given_up_keeps_the_attempts() {
    let world = project("auto", "");
    let mut terminal = attempting(&world, 140, 40, three_writers());
    terminal.answer("y");
    terminal.see("That was attempt 1,");
    world.put("x", "mine\n");
    terminal.command("/rewind", "Go back to just before");
    terminal.press("\r", "the chat and the files");
    terminal.press("\r", "Later edits are in the way");
    terminal.send(ESC);
    terminal.see_no("Later edits are in the way");
    world.put("x", "apple\n");
    terminal.command("/undo", "brought back");
    assert_has(world.stage(&["diff", "--attempt", "2"]), "+banana");
}
