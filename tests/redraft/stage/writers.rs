//! Undo takes back all that the agent's programs have written to a stage, even past a kill, and
//! nothing of the user's.

use super::{each_kind_for_commands, set_line};
use crate::support::*;

fn resumed_with_one_file(world: &World) -> Terminal {
    world.staged([set_line(1, "one")]);
    let terminal = world.terminal(&["--mode", "stage", "-c"], size(140, 40));
    terminal.see("1 file staged");
    terminal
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
        let mut terminal = resumed_with_one_file(&world);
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
        let mut terminal = resumed_with_one_file(&world);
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
        let mut terminal = resumed_with_one_file(&world);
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
