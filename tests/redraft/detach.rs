//! Turns that go on without a terminal.

use rustix::process::Signal;

use crate::support::*;

impl World {
    /// Returns the session's id.
    #[track_caller]
    fn detach(&self, arguments: &[&str], answers: impl IntoIterator<Item = Answer>) -> String {
        self.server.script(answers);
        let run = self.redraft(&[&["run", "--detach"], arguments, &["go"]].concat());
        run.ends_with(0).stdout.trim().into()
    }

    fn newest_session(&self) -> Value {
        let listed: Value =
            serde_json::from_str(&self.redraft(&["sessions", "--json"]).stdout).unwrap();
        listed[0].clone()
    }

    #[track_caller]
    fn wait_for_state(&self, state: &str) {
        until(state, || self.newest_session()["state"] == state);
    }

    fn staged_patch(&self) -> String {
        self.redraft(&["stage", "diff"]).stdout
    }

    /// A command that says that it has begun, and ends once the test lets it.
    fn slow_command(&self) -> Answer {
        shell("echo >> begun; until [ -e ../go ]; do sleep 0.01; done; echo COMMAND-$((1+1))")
    }

    fn wait_for_command(&self) {
        until("the command to begin", || {
            self.project.join("begun").exists()
        });
    }
}

fn held_turn(gate: &Gate) -> [Answer; 3] {
    [
        write("a", "first\n"),
        write("b", "second\n").held_halfway(gate),
        write("b", "asked again\n"),
    ]
}

#[test]
fn a_detached_run_is_checked_calls_the_user_and_opens_on_its_review() {
    let Some(world) = sandboxed() else { return };
    world.configure("[[hooks]]\non = \"notify\"\ncommand = \"cat >> ../told\"\n[[hooks]]\non = \"turn_end\"\ncommand = \"grep -o 'detached.:true' > ended\"");
    let gate = Gate::default();
    let answers = [
        write("a", "first\n").held_halfway(&gate),
        say("EARLY"),
        write("b", "second\n"),
    ];
    let id = world.detach(&["--mode", "stage", "--check", "test -e b"], answers);
    assert_eq!(
        (
            &world.newest_session()["id"],
            &world.newest_session()["state"]
        ),
        (&json!(id), &json!("working"))
    );
    assert_has(
        world.redraft(&["undo"]).ends_with(1).stderr,
        &format!("redraft stop {id}"),
    );
    world
        .terminal(&[], size(100, 30))
        .see("A detached turn: working");
    gate.open();
    world.wait_for_state("idle");

    let told: Value = serde_json::from_str(&world.text("../told")).unwrap();
    assert_eq!(
        (&told["state"], &told["session"]),
        (&json!("finished"), &json!(id))
    );
    assert_eq!(
        told["message"],
        "Ready for review: 3 files, +3 -0. Checks passed."
    );
    assert_has(world.staged_patch(), "+detached\":true");
    let ready = "ready for review · 3 files staged · checks passed";
    assert_has(world.redraft(&["sessions"]).stdout, ready);
    world
        .terminal(&[], size(100, 30))
        .see(&format!("A detached turn: {ready}"));
    let mut terminal = world.terminal(&[], size(140, 30));
    terminal.command("/resume", ready);
    assert!(!terminal.text().contains("A detached turn"));
    terminal.press("\r", "Checks passed");
    terminal.answer("y");
    terminal.see("Applied 3 files");
}

#[test]
fn a_failed_check_and_a_warning_of_a_turn_in_the_project_reach_the_user() {
    let world = World::new();
    world.configure(
        "[[hooks]]\non = \"notify\"\ncommand = \"cat >> ../told; echo NO-DESKTOP; exit 1\"",
    );
    world.detach(
        &["--mode", "full", "--check", "test ! -e a"],
        [write("a", "x\n")],
    );
    world.wait_for_state("idle");
    assert_has(world.text("../told"), "The turn has ended. Checks failed.");
    assert_has(
        world.redraft(&["sessions"]).stdout,
        "(done · checks failed)",
    );
    let terminal = world.terminal(&["-c"], size(140, 40));
    terminal.see("At the end of the detached turn: checks failed.");
    terminal.see("NO-DESKTOP");
}

#[test]
fn detach_gives_the_shell_back_and_the_turn_is_summed_up_whole() {
    let world = World::new();
    let gate = Gate::default();
    world.server.script(held_turn(&gate));
    let mut terminal = world.terminal(
        &["--mode", "stage", "--model", "test/chosen", "go"],
        size(140, 40),
    );
    gate.wait_until_reached();
    assert_eq!(world.newest_session()["state"], "working");
    terminal.press("\x04", "/detach quits and lets it go on");
    terminal.submit("/detach");
    assert_eq!(terminal.exit_code(), 0);
    assert_has(
        terminal.output(),
        "The turn goes on. To join it: redraft --resume",
    );
    drop(terminal);
    world.wait_for_state("idle");
    assert_has(world.staged_patch(), "+asked again");
    let requests = world.server.requests();
    assert!(requests[1].body == requests[2].body && world.entries().is_empty());
    let terminal = world.terminal(&["-c"], size(140, 40));
    terminal.see("Staged 2 files, +2 -0");
    assert!(!terminal.text().contains("Stopped"));
}

#[test]
fn detach_refuses_where_it_would_do_nothing_or_lose_a_prompt() {
    let world = World::new();
    let gate = Gate::default();
    world.server.script([say("SLOW").held_halfway(&gate)]);
    let mut terminal = world.terminal(&[], size(140, 40));
    terminal.command("/detach", "No turn is running");
    terminal.submit("go");
    gate.wait_until_reached();
    terminal.submit("and then");
    terminal.see("at the next step");
    terminal.submit("/detach");
    terminal.see("A prompt still waits to be sent");
}

#[test]
fn a_question_waits_and_is_asked_of_whoever_joins_with_no_new_request() {
    let world = World::new();
    world.configure("[[hooks]]\non = \"notify\"\ncommand = \"cat >> ../told\"");
    let both = [
        ("write_to_file", json!({ "path": "a", "content": "one\n" })),
        ("write_to_file", json!({ "path": "b", "content": "two\n" })),
    ];
    let id = world.detach(&["--mode", "ask"], [calls(&both)]);
    world.wait_for_state("waiting");
    until("the hook", || {
        std::fs::read_to_string(world.root.join("told")).is_ok_and(|told| told.contains("waiting"))
    });

    let mut terminal = world.terminal(&["--resume", &id], size(140, 40));
    terminal.see("+ one");
    assert!(!terminal.text().contains("unknown"), "{}", terminal.text());
    terminal.answer("y");
    terminal.see("+ two");
    terminal.wait_until_armed();
    terminal.submit("/detach");
    assert_eq!(terminal.exit_code(), 0);
    world.wait_for_state("waiting");

    let mut terminal = world.terminal(&["-c"], size(140, 40));
    terminal.answer("y");
    terminal.see("ALL-DONE");
    assert_eq!(
        (
            world.text("a") + &world.text("b"),
            world.server.requests().len()
        ),
        ("one\ntwo\n".into(), 2)
    );
    terminal.command("/undo", "Undid");
    assert!(world.entries().is_empty());
}

#[test]
fn a_call_that_was_cut_off_is_never_run_by_the_next_process() {
    let world = World::new();
    let cut = stream(
        "",
        &[
            ("write_to_file", r#"{"path":"a","content":"one\n"}"#),
            ("write_to_file", r#"{"path":"b","content":"1\n2\n3"#),
        ],
        "length",
    );
    world.detach(&["--mode", "ask"], [cut]);
    world.wait_for_state("waiting");
    let mut terminal = world.terminal(&["-c"], size(140, 40));
    terminal.answer("y");
    terminal.see("ALL-DONE");
    assert_eq!(world.entries(), ["a"]);
}

#[test]
fn joining_lets_a_running_command_end_and_esc_leaves_it_detached() {
    let world = World::new();
    world.detach(&["--mode", "full"], [world.slow_command()]);
    world.wait_for_command();
    let mut terminal = world.terminal(&["-c"], size(140, 40));
    terminal.see("You join it when that has ended");
    terminal.see("echo >> begun");
    terminal.press(ESC, "Stopped.");
    terminal.see_no("echo >> begun");
    terminal.command("/resume", "working");
    terminal.press("\r", "You join it when that has ended");
    world.put("../go", "");
    terminal.see("ALL-DONE");
    assert_has(world.server.told("tool").concat(), "COMMAND-2");
    assert_eq!(world.text("begun"), "\n");
}

#[test]
fn a_command_that_a_move_cuts_short_is_not_run_again_and_the_model_is_told_why() {
    for joins in [true, false] {
        let world = World::new();
        if joins {
            world.detach(&["--mode", "full"], [world.slow_command()]);
            world.wait_for_command();
            let mut terminal = world.terminal(&["-c"], size(140, 40));
            terminal.answer("1");
            terminal.see("ALL-DONE");
        } else {
            world.server.script([world.slow_command()]);
            let mut terminal = world.terminal(&["--mode", "full", "go"], size(140, 40));
            world.wait_for_command();
            terminal.submit("/detach");
            assert_eq!(terminal.exit_code(), 0);
            world.wait_for_state("idle");
        }
        assert_has(
            world.server.told("user").concat(),
            "The user did not mean to stop you",
        );
        assert_eq!(world.text("begun"), "\n");
    }
}

#[test]
fn a_detach_during_the_checks_runs_them_again_and_asks_the_model_only_about_a_failure() {
    let world = World::new();
    world
        .server
        .script([write("a", "x\n"), say("FINISHED"), write("b", "y\n")]);
    let check = "echo >> begun; until [ -e ../go ]; do sleep 0.01; done; test -e b";
    let mut terminal = world.terminal(&["--mode", "full", "--check", check, "go"], size(140, 40));
    world.wait_for_command();
    terminal.submit("/detach");
    assert_eq!(terminal.exit_code(), 0);
    world.put("../go", "");
    world.wait_for_state("idle");
    assert_eq!(
        (world.text("b"), world.server.requests().len()),
        ("y\n".into(), 4)
    );
    assert_has(
        world.server.told("user").concat(),
        "redraft has run the checks",
    );
}

#[test]
fn the_budget_holds_through_a_join() {
    let world = World::new();
    let gate = Gate::default();
    let mut answers = Vec::from(held_turn(&gate));
    answers.extend((0..9).map(|number| write(&number.to_string(), "x\n")));
    world.detach(&["--mode", "edits", "--max-requests", "4"], answers);
    gate.wait_until_reached();
    world
        .terminal(&["-c"], size(140, 40))
        .see("stopped at --max-requests 4");
    assert_eq!(world.server.requests().len(), 4);
}

#[test]
fn a_usage_limit_with_a_known_end_is_waited_out_only_when_detached() {
    let limit = |seconds: u32| {
        let error = json!({ "error": { "code": "subscription_sharing_usage_limit_exceeded", "resets_in_seconds": seconds } });
        raw(429, "", &error.to_string())
    };
    let world = World::new();
    world.run(&["go"], [limit(1)]).ends_with(1);
    world.detach(&["--mode", "edits"], [limit(1), write("a", "x\n")]);
    world.wait_for_state("idle");
    assert_eq!(
        (world.text("a"), &world.newest_session()["detached"]),
        ("x\n".into(), &json!("finished"))
    );

    let id = world.detach(&[], [refusal(429, "retry-after: 7200\r\n", "limit")]);
    until("the wait", || {
        world
            .redraft(&["sessions"])
            .stdout
            .contains("at a usage limit until")
    });
    world.redraft(&["stop", &id]).ends_with(0);
    assert_eq!(world.newest_session()["detached"], "stopped");

    world.detach(&[], [refusal(404, "", "no such model")]);
    world.wait_for_state("idle");
    assert_eq!(world.newest_session()["detached"], "failed");
    world.terminal(&["-c"], size(140, 40)).see("no such model");
}

#[test]
fn a_killed_process_is_shown_as_stopped_and_retry_goes_on_from_what_it_staged() {
    let world = World::new();
    let gate = Gate::default();
    world.server.script(held_turn(&gate));
    let process = world
        .command(&["run", "--in-background", "--mode", "stage", "go"])
        .spawn()
        .unwrap();
    gate.wait_until_reached();
    world.wait_for_state("working");
    until("its record", || {
        walk(&world.home.join("projects"))
            .iter()
            .any(|path| path.parent().unwrap().ends_with("detached") && path.extension().is_none())
    });
    signal(process.id(), Signal::KILL);
    finish(process);
    assert_has(
        world.redraft(&["sessions"]).stdout,
        "(stopped · 1 file staged",
    );
    let mut terminal = world.terminal(&["-c"], size(140, 40));
    terminal.see("The detached turn was stopped");
    terminal.leave_review();
    terminal.command("/retry", ": 2 files, +2 -0");
}

#[test]
fn what_fails_before_the_turn_begins_is_told_at_once() {
    let world = World::new();
    let detach = |arguments: &[&str]| world.redraft(&[&["run", "--detach"], arguments].concat());
    assert_has(detach(&[]).ends_with(2).stderr, "there is no prompt");
    assert_has(
        detach(&["--model", "nowhere/x", "go"]).ends_with(2).stderr,
        "nowhere",
    );
    world.configure("[[hooks]]\non = \"prompt\"\ncommand = \"echo NOT-TODAY; exit 2\"");
    let run = detach(&["go"]).ends_with(1);
    assert!(
        run.stderr.contains("NOT-TODAY") && run.stdout.is_empty(),
        "{run:?}"
    );
    world.redraft(&["stop", "nothing"]).ends_with(2);
}

#[test]
fn piped_input_reaches_a_detached_turn() {
    let world = World::new();
    let mut command = world.command(&["run", "--detach", "--json", "--", "--THE-TASK"]);
    let input = std::fs::File::open(world.put("../input", "THE-LOG")).unwrap();
    let run = Run::from(command.stdin(input).output().unwrap()).ends_with(0);
    assert_eq!(
        run.events("detached")[0]["session"],
        world.newest_session()["id"]
    );
    world.wait_for_state("idle");
    assert_eq!(world.server.told("user"), ["--THE-TASK\n\nTHE-LOG"]);
}

#[cfg(debug_assertions)]
#[test]
fn a_detached_turn_that_is_killed_or_fails_at_any_step_is_idle_and_loses_no_write() {
    let arguments = ["run", "--in-background", "--mode", "stage", "go"];
    let prepared = || {
        let world = World::new();
        world.configure("[stage]\nkind = \"copy\"");
        world.put("a", "old\n");
        world.server.script([edit("a", "old", "new")]);
        world
    };
    let check = |world: &World, about: &str| {
        let session = world.newest_session();
        assert!(
            world.text("a") == "old\n" && session["state"] != "working",
            "{about}"
        );
        if world.server.ever_sent().contains("\"content\":\"Changed a") && !session.is_null() {
            assert!(world.staged_patch().contains("+new"), "{about}");
        }
    };
    let whole = prepared();
    whole.redraft(&arguments).ends_with(0);
    assert_has(whole.server.ever_sent(), "\"content\":\"Changed a");
    crate::faults::some_kills(2, &arguments, prepared, |world, step| {
        check(world, &format!("killed at step {step}"));
        assert_ne!(world.newest_session()["detached"], "failed");
    });
    crate::faults::some_faults(3, |run_faulty| {
        let world = prepared();
        let run = run_faulty(&world, &arguments);
        check(&world, &run.stderr);
        run
    });
}
