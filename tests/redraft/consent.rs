//! Modes, rules and the prompts that they lead to.

use crate::support::*;

#[test]
fn each_mode_allows_what_its_row_says() {
    for (mode, expected) in [
        ("plan", ["ok", "rejected", "rejected"]),
        ("ask", ["ok", "rejected", "rejected"]),
        ("edits", ["ok", "ok", "rejected"]),
        ("full", ["ok", "ok", "ok"]),
    ] {
        let world = World::new();
        world.put("f", "x");
        assert_eq!(
            world
                .run(
                    &["--mode", mode, "go"],
                    [read("f"), write("g", "x"), shell("touch h")]
                )
                .statuses(),
            expected,
            "{mode}"
        );
    }
}

#[test]
fn the_always_ask_list_holds_in_every_mode_but_full() {
    for (mode, status) in [("edits", "rejected"), ("auto", "rejected"), ("full", "ok")] {
        let world = World::new();
        ["unread", "emptied", "elided", "../outside"]
            .iter()
            .for_each(|name| drop(world.put(name, numbered(50))));
        std::os::unix::fs::symlink("../dangling", world.project.join("link")).unwrap();
        let mut answers = vec![
            read("emptied"),
            read("elided"),
            write("emptied", ""),
            write("elided", "a = 1\n# the rest as before\n"),
        ];
        answers.extend(
            [
                "unread",
                "link",
                ".git/config",
                ".redraft/x",
                ".redraftignore",
                ".mcp.json",
            ]
            .map(|path| write(path, "#\n")),
        );
        // The sandbox's tests have the reads outside that `auto` allows. These it does not.
        let outside = if mode == "auto" {
            "../home/config.toml"
        } else {
            "../outside"
        };
        answers.extend([read(outside), call("list_files", json!({ "path": ".." }))]);
        assert_eq!(
            world.run(&["--mode", mode, "go"], answers).statuses()[2..],
            [status; 10],
            "{mode}"
        );
    }
}

#[test]
fn rules_allow_without_asking_and_deny_even_in_full_mode() {
    let world = World::new();
    world.configure("[permissions]\nallow = [\"ls *\"]\ndeny = [\"touch *\"]");
    assert_eq!(
        world
            .run(&["go"], ["ls .", "ls . > m"].map(shell))
            .statuses(),
        ["ok", "rejected"]
    );
    let run = world.run(
        &["--mode", "full", "go"],
        ["true && env touch m", "T=touch; $T m"].map(shell),
    );
    assert_has(&run.outputs()[0], "denies `touch *`");
    assert_has(&run.outputs()[1], "cannot be checked");
    assert!(world.entries().is_empty());
}

#[test]
fn always_adds_the_rule_that_it_shows_until_that_is_revoked() {
    let world = World::new();
    world.configure("[permissions]\nread_only_commands = false");
    let mut terminal = world.asking([shell("echo one"), shell("echo two")]);
    terminal.see("a always: echo *");
    terminal.answer("a");
    terminal.see("ALL-DONE");
    assert_eq!(world.run(&["go"], [shell("echo three")]).statuses(), ["ok"]);
    assert_eq!(
        world.redraft(&["rules"]).stdout,
        "allow  echo *  (from the prompt)\n"
    );
    terminal.wait_until_idle();
    terminal.submit("/rules revoke echo *");
    terminal.see("There are no rules");
    assert_eq!(
        world.run(&["go"], [shell("echo four")]).statuses(),
        ["rejected"]
    );
    assert!(world.entries().is_empty());
}

#[test]
fn a_long_command_can_be_read_in_full_with_the_controls_in_view() {
    let world = World::new();
    world
        .server
        .script([shell(&format!("{}touch m", "echo line\n".repeat(200)))]);
    let mut terminal = world.terminal(&["go"], size(80, 24));
    terminal.see("lines below");
    terminal.send(END);
    terminal.see("touch m");
    terminal.see("Approve running this?");
}

#[test]
fn shift_tab_switches_the_mode_and_a_tightened_one_beats_an_open_prompt() {
    let world = World::new();
    let mut terminal = world.asking([write("f", "x")]);
    terminal.see("Approve");
    for mode in ["stage ·", "edits ·", "auto ·", "full ·", "plan ·"] {
        terminal.send("\x1b[Z");
        terminal.see(mode);
    }
    terminal.answer("y");
    terminal.see("ALL-DONE");
    assert!(world.entries().is_empty());
}

#[test]
fn an_edit_streams_into_the_live_diff() {
    let (world, gate) = (World::new(), Gate::default());
    world.put("f", numbered(200));
    let edits = json!([
        { "old_text": "value_99 = 99", "new_text": "later = 1" },
        { "old_text": "value_5 = 5\n", "new_text": (0..60).map(|n| format!("new_{n} = 0\n")).collect::<String>() },
    ]);
    let mut terminal = world
        .asking([call("edit_file", json!({ "path": "f", "edits": edits })).held_halfway(&gate)]);
    terminal.see("+ new_15 = 0");
    terminal.see("not reached yet");
    gate.open();
    terminal.see("+61 -2");
    terminal.answer("y");
    terminal.see("ALL-DONE");
    assert_has(world.text("f"), "later = 1\nvalue_100");
}

#[test]
fn the_plan_is_shown_and_a_question_takes_a_choice_or_words() {
    let world = World::new();
    let question = || {
        call(
            "ask_user",
            json!({ "question": "Which store?", "choices": ["files", "sqlite"] }),
        )
    };
    let plan = call(
        "set_todos",
        json!({
            "todos": [{ "text": "Look", "state": "done" }, { "text": "Build it", "state": "doing" }],
        }),
    );
    let mut terminal = world.asking([plan, question(), question()]);
    terminal.see("● Build it");
    terminal.see("2. sqlite");
    terminal.answer("2");
    terminal.see("✓ ask");
    terminal.answer("t");
    terminal.see("Your answer…");
    terminal.send("neither\r");
    terminal.see("ALL-DONE");
    assert_eq!(
        world.server.told("tool")[1..],
        ["The user answers: sqlite", "The user answers: neither"]
    );
}

#[test]
fn a_configuration_that_turns_invalid_keeps_its_rules() {
    let world = World::new();
    world.configure("[permissions]\ndeny = [\"touch *\"]");
    let mut terminal = world.terminal(&["--mode", "full"], size(200, 30));
    terminal.see("Ask redraft");
    world.configure("[permissions]\ndeny = [\"touch *\"]\n[");
    world.server.script([shell("touch m")]);
    terminal.submit("go");
    terminal.see("ALL-DONE");
    terminal.see("config.toml, line 7");
    assert!(world.entries().is_empty());
}

#[test]
fn a_projects_configuration_counts_once_trusted_and_never_names_a_provider() {
    let world = World::new();
    world.configure("[permissions]\nread_only_commands = false");
    world.put(
        ".redraft/config.toml",
        "\u{feff}[permissions]\r\nallow = [\"true\"]\r\ndeny = [\"pwd\"]",
    );
    let run = world.run(&["go"], [shell("true")]);
    assert_has(run.only("warning"), "redraft trust");
    assert_eq!(run.statuses(), ["rejected"]);
    assert_has(
        world.redraft(&["trust"]).ends_with(0).stdout,
        "allow = [\"true\"]",
    );
    assert_eq!(world.run(&["go"], [shell("true")]).statuses(), ["ok"]);
    world.put(
        ".redraft/config.toml",
        "[providers.test]\nbase_url = \"http://127.0.0.1:1\"",
    );
    let run = world.turn([shell("pwd")]);
    assert_has(run.only("warning"), "have changed (.redraft/config.toml)");
    assert_has(&run.outputs()[0], "denies `pwd`");
    assert_has(
        world.redraft(&["trust"]).ends_with(2).stderr,
        "may not define providers",
    );
}
