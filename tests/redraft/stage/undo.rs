//! Undo, redo and rewind take a stage's steps back in order.

use super::{app_with, each_kind, each_kind_for_commands, set_line};
use crate::support::*;

#[test]
fn undo_reverts_the_apply_and_then_each_staged_turn_and_redo_makes_them_again() {
    for world in each_kind_for_commands() {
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
    for world in each_kind_for_commands() {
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
    for world in each_kind_for_commands() {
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
    for world in each_kind_for_commands() {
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

#[test]
fn esc_at_the_question_of_a_rewind_leaves_the_stage_and_the_project_as_they_were() {
    for world in each_kind() {
        world.staged([set_line(1, "one")]);
        world.stage(&["apply"]);
        world.staged_again([set_line(30, "two")]);
        world.put("app.py", app_with(&[(1, "mine")]));
        let staged = world.stage(&["diff"]);
        let mut terminal = world.terminal(&["--mode", "stage", "-c"], size(120, 40));
        terminal.see("1 file staged");
        terminal.command("/rewind", "Go back to just before");
        terminal.press("\x1b[B\r", "the files only");
        terminal.press("files only\r", "Later edits are in the way");
        terminal.answer("\x1b");
        terminal.see_no("Later edits are in the way");
        terminal.wait_until_idle();
        assert_eq!(world.text("app.py"), app_with(&[(1, "mine")]));
        assert_eq!(world.stage(&["diff"]), staged);
    }
}

#[test]
fn a_rewind_goes_back_through_later_work_in_the_project_on_the_same_line() {
    for world in each_kind() {
        world.staged([set_line(1, "one")]);
        world.stage(&["apply"]);
        world.next_turn([edit("app.py", "= one", "= uno")]);
        let mut terminal = world.terminal(&["--mode", "auto", "-c"], size(120, 40));
        terminal.see("Applied 1 file");
        terminal.command("/rewind", "Go back to just before");
        terminal.press("\x1b[B\r", "the files only");
        terminal.press("files only\r", "Undid");
        terminal.wait_until_idle();
        assert_eq!(world.text("app.py"), app_with(&[]));
        assert_eq!(world.stage(&["diff"]), "");
    }
}

#[test]
fn the_redo_of_an_apply_stages_nothing_after_a_discard() {
    for world in each_kind() {
        world.staged([set_line(1, "one")]);
        world.stage(&["apply"]);
        world.redraft(&["undo"]).ends_with(0);
        world.stage(&["discard"]);
        world.redraft(&["redo"]).ends_with(0);
        assert_eq!(world.text("app.py"), app_with(&[(1, "one")]));
        assert_eq!(world.stage(&["diff"]), "");
    }
}

#[test]
fn a_caution_comes_back_with_its_change() {
    for world in each_kind() {
        world.staged([write("app.py", "unread\n")]);
        for steps in [
            [&["undo"][..], &["redo"]],
            [&["stage", "discard"], &["undo"]],
            [&["stage", "apply", "--path", "app.py"], &["undo"]],
        ] {
            for step in steps {
                world.redraft(step).ends_with(0);
            }
            let refused = world.redraft(&["stage", "apply"]).ends_with(1);
            assert_has(refused.stderr, "the model has not read");
        }
    }
}

#[test]
fn the_sessions_diff_keeps_the_projects_changes_apart_from_the_staged_ones() {
    for world in each_kind() {
        world.turn([set_line(1, "real")]);
        world.staged_again([set_line(30, "draft")]);
        let mut terminal = world.terminal(&["--mode", "stage", "-c"], size(120, 50));
        terminal.see("1 file staged");
        terminal.command("/diff all", "+ value_1 = real");
        terminal.see("1 of 2");
        assert!(!terminal.text().contains("+ value_30 = draft"));
    }
}

#[test]
fn what_was_applied_inside_a_folder_that_has_to_stay_is_staged_again() {
    for world in each_kind_for_commands() {
        world.staged([shell("rm app.py; mkdir app.py; echo staged > app.py/new")]);
        world.stage(&["apply"]);
        world.put("app.py/mine", "mine\n");
        assert_has(
            world.redraft(&["undo"]).ends_with(0).stdout,
            "Left as it is",
        );
        assert!(!world.project.join("app.py/new").exists());
        assert_has(world.stage(&["diff"]), "+staged");
    }
}

#[test]
fn the_undo_of_an_apply_stages_what_the_user_has_taken_out_of_the_project_themselves() {
    for world in each_kind() {
        world.staged([set_line(1, "one")]);
        let staged = world.stage(&["diff"]);
        world.stage(&["apply"]);
        world.sh("git checkout -q .");
        world.redraft(&["undo"]).ends_with(0);
        assert_eq!(world.stage(&["diff"]), staged);
    }
}

#[test]
fn the_way_back_from_what_the_user_has_copied_into_the_project_has_a_caution() {
    for is_merged in [false, true] {
        for world in each_kind() {
            world.staged([set_line(1, "one"), write("other", "1")]);
            let copied = app_with(&[(1, "one")]);
            world.put("app.py", &copied);
            if is_merged {
                world.staged_again([]);
            }
            for _ in 0..2 {
                world.redraft(&["undo"]).ends_with(0);
                let refused = world.redraft(&["stage", "apply"]).ends_with(1);
                assert_has(refused.stderr, "that your project has too");
                assert_eq!(world.text("app.py"), copied);
                world.redraft(&["redo"]).ends_with(0);
                assert!(!world.stage(&["diff"]).contains("app.py"));
            }
        }
    }
}

#[test]
fn the_way_back_has_a_caution_even_if_the_stage_has_been_removed_since() {
    for by_branch in [false, true] {
        for world in each_kind() {
            world.sh("git config user.name t; git config user.email t@t");
            world.staged([set_line(1, "one"), set_line(30, "two")]);
            if by_branch {
                world.stage(&["apply", "--commit", "one", "--branch", "x"]);
                world.sh("git merge -q x");
                world.redraft(&["undo"]).ends_with(0);
            } else {
                world.put("app.py", app_with(&[(1, "one")]));
                world.stage(&["discard"]);
                world.redraft(&["undo"]).ends_with(0);
            }
            world.redraft(&["undo"]).ends_with(0);
            let refused = world.redraft(&["stage", "apply"]).ends_with(1);
            assert_has(refused.stderr, "that your project has too");
        }
    }
}

#[test]
fn the_undo_of_a_turn_that_took_back_staged_work_has_no_caution() {
    for world in each_kind_for_commands() {
        world.staged([set_line(1, "one"), write("new", "1")]);
        world.staged_again([
            edit("app.py", "= one", "= 1"),
            shell("rm new"),
            write("other", "1"),
        ]);
        world.redraft(&["undo"]).ends_with(0);
        world.stage(&["apply"]);
        assert_eq!(
            world.text("app.py") + &world.text("new"),
            app_with(&[(1, "one")]) + "1"
        );
    }
}

#[test]
fn the_undo_of_a_later_turn_has_no_caution_for_an_earlier_one_that_the_user_has_copied() {
    for world in each_kind() {
        world.staged([set_line(1, "one")]);
        world.staged_again([set_line(10, "two")]);
        world.staged_again([set_line(30, "three")]);
        world.put("app.py", app_with(&[(1, "one")]));
        world.redraft(&["undo"]).ends_with(0);
        world.stage(&["apply"]);
        assert_eq!(world.text("app.py"), app_with(&[(1, "one"), (10, "two")]));
    }
}
