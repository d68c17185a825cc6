//! Undo, redo and rewind take a stage's steps back in order.

use super::{app_with, each_kind, set_line};
use crate::support::*;

#[test]
fn undo_reverts_the_apply_and_then_each_staged_turn_and_redo_makes_them_again() {
    for world in each_kind() {
        let before = snapshot(&world.project);
        world.staged([set_line(1, "one")]);
        let first = world.stage(&["diff"]);
        world.staged_again([shell("sed -i 's/= 30/= two/' app.py; mv src lib")]);
        let second = world.stage(&["diff"]);
        world.stage(&["apply"]);
        let after = snapshot(&world.project);

        for (step, tree, patch) in [
            ("undo", &before, &*second),
            ("undo", &before, &first),
            ("undo", &before, ""),
            ("redo", &before, &first),
            ("redo", &before, &second),
            ("redo", &after, ""),
            ("undo", &before, &second),
        ] {
            let said = world.redraft(&[step]).ends_with(0).stdout;
            assert_eq!(
                differences(&snapshot(&world.project), tree),
                [].into(),
                "{said}"
            );
            assert_eq!(world.stage(&["diff"]), patch, "{said}");
        }
    }
}

#[test]
fn undo_brings_back_a_discarded_stage_around_the_users_edits() {
    for world in each_kind() {
        world.staged([set_line(1, "model"), shell("rm -r src; echo x > new")]);
        assert_has(world.stage(&["discard"]), "Undo brings it back");
        world.put("app.py", app_with(&[(30, "mine")]));
        assert_has(
            world.redraft(&["undo"]).ends_with(0).stdout,
            "Undid the discarding of the stage",
        );
        assert_eq!(world.text("app.py"), app_with(&[(30, "mine")]));
        world.stage(&["apply"]);
        assert_eq!(
            world.text("app.py"),
            app_with(&[(1, "model"), (30, "mine")])
        );
        assert!(!world.project.join("src").exists() && world.text("new") == "x\n");
    }
}

#[test]
fn undo_of_a_staged_turn_keeps_a_save_that_was_merged_in() {
    for world in each_kind() {
        let mine = app_with(&[(30, "mine")]);
        world.staged([
            set_line(1, "one"),
            world.saving("app.py", &mine, shell("sed -i 's/= 10/= two/' app.py")),
        ]);
        world.redraft(&["undo"]).ends_with(0);
        assert_eq!(
            (world.stage(&["diff"]), world.text("app.py")),
            (String::new(), mine)
        );
    }
}

#[test]
fn a_rewind_goes_back_through_an_apply_and_the_staged_turns() {
    for world in each_kind() {
        let before = snapshot(&world.project);
        world.staged([set_line(1, "one")]);
        world.stage(&["apply"]);
        world.staged_again([set_line(30, "two")]);
        let mut terminal = world.terminal(&["--mode", "stage", "-c"], size(120, 40));
        terminal.see("Applied 1 file");
        terminal.see("1 file staged");
        terminal.command("/rewind", "Go back to just before");
        terminal.press("\x1b[B\r", "the files only");
        terminal.press("files only\r", "Undid");
        terminal.see_no("file staged");
        assert_eq!(snapshot(&world.project), before);
        terminal.command("/redo", "1 file staged");
        assert_eq!(world.text("app.py"), app_with(&[(1, "one")]));
        assert_has(world.stage(&["diff"]), "+value_30 = two");
    }
}

#[test]
fn undo_of_a_partial_apply_keeps_all_that_was_staged_since() {
    for world in each_kind() {
        world.staged([shell("echo first >> src/lib.py; echo left > left")]);
        world.stage(&["apply", "--path", "src"]);
        let mut terminal = world.terminal(&["-c"], size(120, 40));
        terminal.command("!echo second >> src/lib.py", "2 files staged");
        terminal.command("/undo", "Those changes are staged again");
        assert_eq!(world.text("src/lib.py"), "lib = 1\n");
        assert_has(world.stage(&["diff"]), " lib = 1\n+first\n+second\n");
    }
}

#[test]
fn after_a_discard_the_model_can_write_the_same_text_again() {
    for world in each_kind() {
        let rewrite = || write("app.py", &app_with(&[(1, "model")]));
        world.staged([read("app.py"), rewrite()]);
        world.stage(&["discard"]);
        assert_eq!(
            world.staged_again([rewrite()]).staged_files(),
            ["modified app.py"]
        );
    }
}
