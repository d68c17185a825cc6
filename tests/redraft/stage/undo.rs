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

/// Kills redraft once a command or a hook has paused.
fn kill_in_pause(world: &World, answers: impl IntoIterator<Item = Answer>) {
    let mut redraft = world.start(&["--mode", "stage", "-c", "go on"], answers);
    until("the pause", || world.signals().join("ready").exists());
    redraft.kill().and_then(|()| redraft.wait()).unwrap();
}

#[track_caller]
fn assert_undo_leads_to(world: &World, patch: &str) {
    let said = world.redraft(&["undo"]).ends_with(0).stdout;
    assert!(!said.contains("Not covered"), "{said}");
    assert_eq!(world.stage(&["diff"]), patch, "{said}");
}

#[test]
fn a_command_that_redraft_was_killed_in_is_undone_and_redone() {
    for looks_first in [false, true] {
        for world in each_kind_for_commands() {
            world.staged([set_line(1, "one")]);
            let first = world.stage(&["diff"]);
            let command = format!("echo 1 > new; rm app.py; {}", world.pause());
            kill_in_pause(&world, [write("early", "1"), shell(&command)]);
            if looks_first {
                assert_has(world.stage(&["diff"]), "b/new");
            }
            assert_undo_leads_to(&world, &first);
            world.redraft(&["redo"]).ends_with(0);
            world.stage(&["apply"]);
            assert!(world.text("new") == "1\n" && !world.project.join("app.py").exists());
        }
    }
}

#[test]
fn a_staged_call_is_undone_though_redraft_was_killed_in_the_hook_after_it() {
    for call in [|| write("new", "1"), || shell("echo 1 > new")] {
        for world in each_kind_for_commands() {
            world.staged([set_line(1, "one")]);
            let first = world.stage(&["diff"]);
            let hook = json!(format!("echo 2 >> new; {}", world.pause()));
            let settings = world.home.join("config.toml");
            let earlier = std::fs::read_to_string(&settings).unwrap();
            std::fs::write(
                settings,
                format!("{earlier}[[hooks]]\non = \"after_tool\"\ncommand = {hook}"),
            )
            .unwrap();
            kill_in_pause(&world, [call()]);
            assert_undo_leads_to(&world, &first);
        }
    }
}

#[test]
fn what_a_job_writes_as_it_is_stopped_is_undone() {
    for world in each_kind_for_commands() {
        let (signals, pause) = (world.signals(), world.pause());
        let work = format!("trap 'echo 1 > last; exit' TERM; {pause}");
        let wait = format!(
            "until [ -e {}/ready ]; do sleep 0.01; done",
            signals.display()
        );
        world.staged([job(&work), shell(&wait)]);
        assert_has(world.stage(&["diff"]), "b/last");
        assert_undo_leads_to(&world, "");
    }
}

#[test]
fn the_users_own_command_is_no_part_of_a_turn_even_if_redraft_is_killed_in_it() {
    for world in each_kind_for_commands() {
        world.staged([set_line(1, "one")]);
        let mut terminal = world.terminal(&["--mode", "stage", "-c"], size(140, 40));
        terminal.see("1 file staged");
        terminal.command("!echo 1 > whole", "That ran in the stage");
        terminal.submit(&format!("!echo 1 > half; {}", world.pause()));
        until("the pause", || world.signals().join("ready").exists());
        drop(terminal);
        world.redraft(&["undo"]).ends_with(0);
        let staged = world.stage(&["diff"]);
        assert!(
            staged.contains("b/whole") && staged.contains("b/half") && !staged.contains("app.py"),
            "{staged}"
        );
    }
}

#[test]
fn a_visit_while_the_model_thinks_is_no_part_of_the_turn() {
    for world in each_kind_for_commands() {
        let visit = |file: &str, answer: Answer| {
            let mut command = world.command(&["stage", "run", "--", "touch", file]);
            answer.after(move || assert!(command.status().unwrap().success()))
        };
        world.staged([
            shell("touch first"),
            visit("early", shell("touch second")),
            visit("late", say("done")),
        ]);
        world.redraft(&["undo"]).ends_with(0);
        world.stage(&["apply"]);
        assert_eq!(world.sh("git status --short"), "?? early\n?? late\n");
    }
}

#[test]
fn undo_asks_what_the_user_has_changed_in_the_stage_while_a_command_ran() {
    for world in each_kind_for_commands() {
        let mut terminal = world.terminal(&["--mode", "stage"], size(140, 40));
        world
            .server
            .script([write("tools", "1"), shell(&world.pause())]);
        terminal.submit("go");
        until("the pause", || world.signals().join("ready").exists());
        world.stage(&["run", "--", "touch", "mine"]);
        world.during_pause("true");
        terminal.see("Approve");
        terminal.leave_review();
        terminal.command("/undo", "1 path changed: mine");
        terminal.answer("2");
        terminal.see("Undid");
        let staged = world.stage(&["diff"]);
        assert!(
            staged.contains("b/mine") && !staged.contains("b/tools"),
            "{staged}"
        );
    }
}

#[test]
fn a_visit_after_a_kill_keeps_nothing_from_undo() {
    for world in each_kind_for_commands() {
        world.staged([set_line(1, "one")]);
        let first = world.stage(&["diff"]);
        kill_in_pause(&world, [shell(&format!("touch new; {}", world.pause()))]);
        world.stage(&["run", "--", "true"]);
        assert_undo_leads_to(&world, &first);
    }
}

#[test]
fn a_resume_after_a_kill_counts_what_the_command_has_staged() {
    for world in each_kind_for_commands() {
        world.staged([set_line(1, "one")]);
        kill_in_pause(&world, [shell(&format!("touch a b; {}", world.pause()))]);
        let terminal = world.terminal(&["--mode", "stage", "-c"], size(140, 40));
        terminal.see("3 files staged");
    }
}

#[test]
fn the_users_own_job_is_no_part_of_a_turn() {
    for world in each_kind_for_commands() {
        world.staged([set_line(1, "one")]);
        let mut terminal = world.terminal(&["--mode", "stage", "-c"], size(140, 40));
        terminal.see("1 file staged");
        let done = world.signals().join("done");
        terminal.submit(&format!(
            "!{}; touch mine {}",
            world.pause(),
            done.display()
        ));
        until("the pause", || world.signals().join("ready").exists());
        terminal.press("\x02", "goes on as job 1");
        world.during_pause("true");
        until("the job", || done.exists());
        terminal.command("/undo", "Undid \"go\"");
        let staged = world.stage(&["diff"]);
        assert!(
            staged.contains("b/mine") && !staged.contains("app.py"),
            "{staged}"
        );
    }
}

#[test]
fn undo_asks_about_what_changed_while_a_job_and_the_users_command_both_ran() {
    for world in each_kind_for_commands() {
        let mut terminal = world.terminal(&["--mode", "stage"], size(140, 40));
        let signals = world.signals().display().to_string();
        let wait_for = |name: &str| format!("until [ -e {signals}/{name} ]; do sleep 0.01; done");
        let work = format!("{}; touch jobs {signals}/done", wait_for("begun"));
        world.server.script([write("tools", "1"), job(&work)]);
        terminal.submit("go");
        terminal.see("Approve");
        terminal.leave_review();
        let both = format!("!touch {signals}/begun; {}", wait_for("done"));
        terminal.command(&both, "That ran in the stage");
        // The job has ended, so this one is the user's for sure.
        terminal.see_no("1 job");
        terminal.command("!touch mine; echo second-$?", "second-0");
        terminal.command("/undo", "1 path changed: jobs");
        terminal.answer("1");
        terminal.see("Undid");
        let staged = world.stage(&["diff"]);
        assert!(
            staged.contains("b/mine") && !staged.contains("b/jobs"),
            "{staged}"
        );
    }
}

#[test]
fn the_users_commands_beside_a_job_are_no_steps_of_their_own() {
    for world in each_kind_for_commands() {
        let mut terminal = world.terminal(&["--mode", "stage"], size(140, 40));
        world.server.script([write("tools", "1"), job("sleep 300")]);
        terminal.submit("go");
        terminal.see("Approve");
        terminal.leave_review();
        terminal.command("!touch one; echo first-$?", "first-0");
        terminal.wait_until_idle();
        terminal.command("!touch two; echo second-$?", "second-0");
        terminal.wait_until_idle();
        terminal.command("/undo", "2 paths changed: one, two");
        terminal.answer("3");
        terminal.see("Undid \"go\"");
        world.stage(&[
            "run",
            "--",
            "sh",
            "-c",
            "test -e one -a -e two -a ! -e tools",
        ]);
    }
}

#[test]
fn what_a_visitor_has_left_running_is_staged_and_no_part_of_a_turn() {
    for world in each_kind_for_commands() {
        world.staged([set_line(1, "one")]);
        let mut terminal = world.terminal(&["--mode", "stage", "-c"], size(140, 40));
        terminal.see("1 file staged");
        let done = world.signals().join("done");
        let later = format!(
            "({}; touch mine {done:?}; until [ -e begun ]; do sleep 0.02; done; touch also) >/dev/null 2>&1 &",
            world.pause()
        );
        world.stage(&["run", "--", "sh", "-c", &later]);
        world.during_pause("true");
        until("the visitor's program to write", || done.exists());
        let agents = "touch begun; until [ -e also ]; do sleep 0.02; done";
        world.server.script([shell(agents)]);
        terminal.submit("more");
        terminal.see("Approve");
        terminal.leave_review();
        terminal.command("/undo", "2 paths changed: also, begun");
        terminal.answer("1");
        terminal.see("Undid \"more\"");
        assert_has(world.stage(&["diff"]), "b/mine");
    }
}
