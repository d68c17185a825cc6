//! What the user can do while a turn runs, and at its end.

use super::*;

#[test]
fn commands_that_look_run_at_once_a_model_counts_from_the_next_request_and_the_rest_queue() {
    let (world, gate) = (World::new(), Gate::default());
    let mut terminal = working(
        &world,
        "full",
        [write("a", "fresh\n"), read("a").held_halfway(&gate)],
    );
    gate.wait_until_reached();
    terminal.press("/diff\r", "file 1 of 1");
    terminal.press("q", "· esc stop");
    terminal.press("/status\r", "Sandbox");
    terminal.press("/context\r", "By estimate");
    terminal.press("/effort\r", "How hard the model reasons");
    terminal.press("low\r", "The effort is now low");
    terminal.press("/model nowhere/x\r", "nowhere");
    let provider = world.server.requests()[0].body["model"].clone();
    terminal.press("/model test/other\r", "now uses test/other");
    terminal.press("/undo\r", "after this turn");
    assert_eq!(world.text("a"), "fresh\n");
    gate.open();
    terminal.see("Undid");
    assert!(world.entries().is_empty());
    let last = world.server.requests().pop().unwrap().body;
    assert_ne!(provider, "other");
    assert_eq!(
        (&last["model"], &last["reasoning_effort"]),
        (&json!("other"), &json!("low"))
    );
}

#[test]
fn a_failure_outlasts_a_resume_and_retry_sends_its_prompt_once() {
    let world = World::new();
    let mut terminal = working(
        &world,
        "edits",
        [write("a", "1\n"), refusal(400, "", "passing trouble")],
    );
    terminal.see("/retry tries again from here");
    terminal.command("/quit", "");
    terminal.exit_code();

    let mut terminal = idle(&world, &["--continue"]);
    terminal.see("passing trouble");
    terminal.see("back in edits mode");
    terminal.command("/retry", "ALL-DONE");
    assert_eq!(world.server.told("user"), ["go"]);
    assert_eq!(world.server.told("tool").len(), 1);
    terminal.command("/retry", "no failed turn");
    terminal.command("/quit", "");
    terminal.exit_code();
    idle(&world, &["--continue", "--mode", "plan"]).see("plan · project");
}

#[cfg(unix)]
#[test]
fn a_plan_ends_in_a_choice() {
    let mut world = World::new();
    world.set_editor("EDITOR", "echo '2. And test it' >> \"$1\"");
    world
        .server
        .script([say("Which file?"), say("1. Write a"), write("a", "1\n")]);
    let mut terminal = idle(&world, &[]);
    terminal.command("/plan make a", "Carry out this plan?");
    assert_has(world.server.situation().join("\n"), "Plan mode is on");
    terminal.wait_until_armed();
    // Each of these words starts with one of the keys.
    terminal.press("a small one\r", "1. Write a");
    terminal.answer("e");
    terminal.see("Carry out your edited plan?");
    terminal.answer("d");
    terminal.see("Changed 1 file");
    assert_eq!(
        world.server.told("user"),
        [
            "make a",
            "a small one",
            "Carry out the plan as I have edited it:\n\n1. Write a2. And test it"
        ]
    );
}

#[test]
fn one_key_approves_an_edit_and_those_after_it_but_no_command() {
    let world = World::new();
    let mut terminal = world.asking([write("a", "1\n"), write("b", "2\n"), shell("touch c")]);
    terminal.see("a yes, and stop asking about edits");
    terminal.answer("a");
    terminal.see("Approve running this?");
    assert_eq!(world.entries(), ["a", "b"]);
}

#[test]
fn a_review_is_by_a_sub_agent_that_can_only_read_and_its_findings_join_the_conversation() {
    let world = repository();
    let mut terminal = idle(&world, &["--mode", "full"]);
    terminal.command("/review", "nothing to review");
    terminal.command("/review nowhere", "git says");
    world.sh("git checkout -qb work; echo three >> a.py; git commit -qam two");
    world
        .server
        .script([write("b", "no\n"), say("Three is too many.")]);
    terminal.command("/review main", "Three is too many.");
    assert_has(sent(&world, 0), "+three");
    assert_eq!(
        tools_offered(&world, 0),
        ["read_file", "list_files", "search_files"]
    );
    assert!(!world.project.join("b").exists());
    terminal.command("fix it", "ALL-DONE");
    assert_eq!(world.server.told("assistant"), ["Three is too many."]);
}

#[test]
fn a_review_of_the_stage_reads_the_staged_files_and_esc_stops_it() {
    let (world, gate) = (World::new(), Gate::default());
    let mut terminal = working(
        &world,
        "stage",
        [
            write("a", "draft\n"),
            say("done"),
            read("a"),
            say("long").held_halfway(&gate),
        ],
    );
    terminal.answer("n");
    terminal.see("/stage reviews");
    terminal.submit("/review");
    gate.wait_until_reached();
    assert_eq!(world.server.told("tool"), ["draft\n"]);
    terminal.press(ESC, "Stopped.");
    // A resume takes its mode from the newest of these notes.
    for file in world.message_files() {
        assert!(
            !std::fs::read_to_string(file)
                .unwrap()
                .contains("[Mode: ask")
        );
    }
}

#[test]
fn quitting_asks_again_while_a_job_runs() {
    let world = World::new();
    let job = call(
        "execute_command",
        json!({ "command": "sleep 100", "background": true }),
    );
    let mut terminal = working(&world, "full", [job]);
    terminal.see("full · 1 job");
    terminal.wait_until_idle();
    terminal.press(CTRL_C, "A job is still running");
    terminal.send(CTRL_C);
    assert_eq!(terminal.exit_code(), 0);
}

#[test]
fn a_notice_does_not_split_the_answer_that_streams() {
    let world = World::new();
    let gate = Gate::default();
    let mut answer = say("");
    answer.events.splice(
        ..0,
        ["It is unbro", "ken."].map(|text| event(json!({ "content": text }), None)),
    );
    world.server.script([answer.held_after(1, &gate)]);
    let mut terminal = world.terminal(&["go"], size(100, 30));
    terminal.see("It is unbro");
    terminal.submit("/effort low");
    terminal.see("The effort is now low");
    gate.open();
    terminal.see("It is unbroken.");
    terminal.see("The effort is now low");
}

#[cfg(unix)]
#[test]
fn a_note_on_a_plan_closes_its_choice_and_an_edit_that_is_not_sent_comes_back_without_mentions() {
    let mut world = World::new();
    world.set_editor("EDITOR", "echo edited >> \"$1\"");
    let objects = "grep -q edited && exit 2; exit 0";
    world.configure(&format!(
        "[[hooks]]\non = \"prompt\"\ncommand = {objects:?}"
    ));
    let gate = Gate::default();
    world.server.script([
        say("Which file?"),
        say("Read @secret.txt").held_halfway(&gate),
    ]);
    let mut terminal = idle(&world, &[]);
    terminal.command("/plan make a", "Carry out this plan?");
    terminal.press("this one", "this one");
    terminal.send("\x13");
    gate.wait_until_reached();
    terminal.see_no("Carry out this plan?");
    gate.open();
    terminal.see("Carry out this plan?");
    terminal.answer("e");
    terminal.see("Carry out your edited plan?");
    terminal.answer("y");
    terminal.see("Read \\@secret.txt");
}

#[test]
fn retry_passes_over_notes_and_the_users_own_commands() {
    let world = World::new();
    world.put("sub/AGENTS.md", "a rule");
    world.put("sub/f", "x");
    world
        .run(
            &["go"],
            [read("sub/f"), refusal(400, "", "passing trouble")],
        )
        .ends_with(1);
    let mut terminal = idle(&world, &["--continue"]);
    terminal.command("/retry", "ALL-DONE");
    terminal.command("!echo wal''nut", "walnut");
    terminal.command("/retry", "no failed turn");
    terminal.command("/diff sub/f", "Use /diff, /diff all");
}
