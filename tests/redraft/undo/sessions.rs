//! Undo beside other sessions, steering and a restart.

use super::unasked;
use crate::support::*;

#[test]
fn what_another_session_writes_during_a_command_is_not_that_commands() {
    let world = World::new();
    world.put("shared", numbered(30));
    let waits =
        "sed -i.bak s/_3/_a/ shared; touch started; until test -e d/notes; do sleep 0.02; done";
    world.server.script([shell(waits)]);
    let mut first = world.terminal(&["--mode", "full", "go"], size(140, 40));
    until("the command", || world.project.join("started").exists());

    let writes = [
        edit("shared", "= 20", "= 'b'"),
        write("d/notes", "theirs\n"),
    ];
    world.run(&["--mode", "full", "go"], writes).ends_with(0);
    first.command("/undo", "Undid");
    assert_eq!(world.entries(), ["d", "d/notes", "shared"]);
    assert_eq!(world.text("shared"), numbered(30).replace("= 20", "= 'b'"));
}

#[test]
fn a_rewind_to_a_steering_message_takes_back_only_what_followed_it() {
    for (choice, left) in [("\r", &["a"][..]), ("only\r", &["a", "b"])] {
        let world = World::new();
        let gate = Gate::default();
        world
            .server
            .script([write("a", "1\n").held_halfway(&gate), write("b", "2\n")]);
        let mut terminal = world.terminal(&["--mode", "full", "go"], size(140, 40));
        gate.wait_until_reached();
        terminal.send("also b\r");
        terminal.see("at the next step");
        gate.open();
        until("the second write", || world.project.join("b").exists());

        terminal.command("/rewind", "Go back to just before");
        terminal.press("\r", "the chat and the files");
        terminal.send(&choice.replace("only", "chat only"));
        terminal.see(if left.len() == 1 {
            "Undid"
        } else {
            "Rewound the chat"
        });
        assert_eq!(world.entries(), left);

        drop(terminal);
        for _ in left {
            world.redraft(&["undo"]).ends_with(0);
        }
        assert!(world.entries().is_empty());
    }
}

#[test]
fn a_resumed_session_shows_that_its_turn_was_undone() {
    let world = World::new();
    unasked(&world, [write("a", "1\n")]);
    world.redraft(&["undo"]).ends_with(0);
    let terminal = world.terminal(&["--continue"], size(140, 40));
    terminal.see("Undid \"go\"");
    terminal.see("removed   a");
}

#[test]
fn a_deleted_session_takes_its_prompts_and_the_copies_that_only_it_needed() {
    let world = World::new();
    world.sh("echo bin/ > .gitignore; mkdir bin; echo first-only > a; echo first-built > bin/b; echo shared | tee c d");
    for (prompt, command) in [("first-prompt", "rm -r a bin c"), ("second-prompt", "rm d")] {
        world.server.script([shell(command)]);
        let mut terminal = world.terminal(&["--mode", "full"], size(140, 40));
        terminal.command(prompt, "ALL-DONE");
    }
    let mut terminal = world.terminal(&["--continue"], size(140, 40));
    terminal.command("/resume", "first-prompt");
    terminal.press("first-prompt\x04", "Delete it for good");
    terminal.send("for good\r");
    let is_stored = |text: &str| {
        let mut contents = walk(&world.home)
            .into_iter()
            .flat_map(std::fs::read_to_string);
        contents.any(|content| content.contains(text))
    };
    until("all of it to go", || !is_stored("first-"));
    drop(terminal);
    assert!(is_stored("second-prompt"));
    world.undo();
    assert_eq!(world.text("d"), "shared\n");
}
