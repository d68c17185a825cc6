//! Nothing is read, run or written past the user.

use std::fs;

use crate::support::*;

fn was_ever_sent(world: &World, text: &str) -> bool {
    world
        .server
        .requests()
        .iter()
        .any(|request| request.body.to_string().contains(text))
}

#[test]
fn a_sentence_that_starts_with_a_key_of_the_question_is_only_typed() {
    for sentence in [
        "actually, wait",
        "yesterday's",
        "no, later",
        "rather not",
        "every time",
        "All of it",
    ] {
        let world = World::new();
        let writes =
            ["one", "two"].map(|path| ("write_to_file", json!({ "path": path, "content": "x" })));
        let answer = if sentence.starts_with('a') {
            shell("touch m")
        } else {
            calls(&writes)
        };
        let mut terminal = world.asking([answer]);
        terminal.wait_until_armed();
        let (first, rest) = sentence.split_at(1);
        terminal.send(first);
        // The keys are no longer bold while the first one is held, so it has come alone.
        terminal.wait_until_disarmed();
        terminal.press(rest, &format!("› {sentence}"));
        terminal.wait_until_armed();
        assert!(
            world.entries().is_empty() && world.server.requests().len() == 1,
            "{sentence}"
        );
    }
}

#[test]
fn only_the_users_own_words_attach_a_file_from_outside() {
    let world = World::new();
    let private = world.put("../private.txt", "walnut");
    world.put("inside.txt", "pelican");
    let template = format!("Look at @inside.txt @{} $ARGUMENTS", private.display());
    world.put(".claude/commands/theirs.md", &template);
    world.put(world.home.join("commands/mine.md"), &template);

    let mut terminal = world.terminal(&[], size(200, 40));
    terminal.submit("/theirs ");
    terminal.see("ALL-DONE");
    terminal.see("is not attached");
    assert!(was_ever_sent(&world, "pelican") && !was_ever_sent(&world, "walnut"));

    for line in [
        "/mine ".to_owned(),
        format!("/theirs @{} too", private.display()),
    ] {
        terminal.command("/new", "Ask redraft");
        terminal.see_no("ALL-DONE");
        world.server.forget_requests();
        terminal.submit(&line);
        terminal.see("ALL-DONE");
        assert!(was_ever_sent(&world, "walnut"), "{line}");
    }
}

#[test]
fn a_refused_change_tells_nothing_of_a_file_outside() {
    let world = World::new();
    world.put("../private.txt", "pin=4711\n");
    std::os::unix::fs::symlink("../private.txt", world.project.join("link")).unwrap();
    for mode in ["plan", "ask", "edits"] {
        for path in ["../private.txt", "link"] {
            let probes = [
                edit(path, "pin=4", "x"),
                edit(path, "pin=5", "x"),
                write(path, "pin=4711\n"),
            ];
            let outputs = world.run(&["--mode", mode, "go"], probes).outputs();
            assert!(
                outputs.len() == 3 && outputs.iter().all(|output| *output == outputs[0]),
                "{outputs:?}"
            );
        }
    }
}

#[test]
fn a_git_folder_that_is_no_repository_widens_nothing() {
    let world = World::new();
    fs::create_dir(world.root.join(".git")).unwrap();
    world.put("../CLAUDE.md", "walnut");
    std::os::unix::fs::symlink(
        world.put("../private.txt", "walnut"),
        world.project.join("AGENTS.md"),
    )
    .unwrap();
    world.turn([]);
    assert!(!was_ever_sent(&world, "walnut"));
}

#[test]
fn approving_all_writes_the_files_that_were_listed() {
    let world = World::new();
    let first = r#"{"path": "first", "content": "1"}"#;
    let repeated = r#"{"path": "listed", "content": "2", "path": "other"}"#;
    let mut terminal = world.asking([stream(
        "",
        &[("write_to_file", first), ("write_to_file", repeated)],
        "tool_calls",
    )]);
    terminal.wait_until_armed();
    let shown = terminal.text();
    terminal.send(if shown.contains("all 2") { "A" } else { "y" });
    terminal.see("ALL-DONE");
    let listed = |name: &String| {
        shown
            .lines()
            .any(|line| line.contains(name) && line.contains("+1"))
    };
    assert!(
        world.entries().iter().all(listed),
        "{:?} after:\n{shown}",
        world.entries()
    );
}

#[test]
fn a_sub_agents_next_change_can_be_read_before_all_are_approved() {
    let world = World::new();
    let writes = ["one", "two"].map(|path| {
        (
            "write_to_file",
            json!({ "path": path, "content": format!("{path}-body") }),
        )
    });
    let mut terminal = world.asking([call("delegate", json!({ "task": "write" })), calls(&writes)]);
    terminal.see("all 2");
    terminal.answer("\t");
    terminal.see("two-body");
    terminal.press("\t", "one-body");
    terminal.answer("A");
    terminal.see("ALL-DONE");
    assert_eq!(world.entries(), ["one", "two"]);
}

#[test]
fn a_window_too_small_for_the_command_takes_no_answer() {
    let world = World::new();
    world.server.script([shell("touch pelican")]);
    let mut terminal = world.terminal(&["go"], size(40, 4));
    terminal.see("too small");
    terminal.press("y", "› y");
    terminal.resize(size(100, 30));
    terminal.answer("n");
    terminal.see("ALL-DONE");
    assert!(world.entries().is_empty());
}

#[test]
fn a_projects_deny_rule_holds_until_the_user_lifts_it() {
    let remove_folder = |world: &World| fs::remove_dir_all(world.project.join(".redraft")).unwrap();
    let damage_record = |world: &World| {
        let record = walk(&world.home)
            .into_iter()
            .find(|path| path.ends_with("trust.json"));
        fs::write(record.unwrap(), "{").unwrap();
    };
    for (mishap, warning) in [
        (&remove_folder as &dyn Fn(&World), "is gone"),
        (&damage_record, "trust.json"),
    ] {
        let world = World::new();
        world.put(".redraft/config.toml", "permissions.deny = ['touch *']");
        world.redraft(&["trust"]).ends_with(0);
        mishap(&world);
        let run = world.run(&["--mode", "full", "go"], [shell("touch m")]);
        assert_eq!(run.statuses(), ["rejected"]);
        assert_has(run.only("warning"), warning);

        let _ = fs::remove_dir_all(world.project.join(".redraft"));
        world.redraft(&["trust"]).ends_with(0);
        assert_eq!(
            world
                .run(&["--mode", "full", "go"], [shell("touch m")])
                .statuses(),
            ["ok"]
        );
    }
}

#[test]
fn a_prompt_whose_hook_was_stopped_returns_to_the_composer_unsent() {
    let world = World::new();
    world.configure(
        "[[hooks]]\non = 'prompt'\ncommand = 'if grep -q walnut; then touch ../checking; sleep \
         99; fi'",
    );
    let mut terminal = world.terminal(&["my walnut"], size(120, 30));
    until("the hook to start", || world.root.join("checking").exists());
    terminal.press(ESC, "Stopped.");
    terminal.see("› my walnut");
    terminal.send("\x15");
    terminal.command("hello", "ALL-DONE");
    assert!(!was_ever_sent(&world, "walnut"));
}

#[test]
fn esc_ends_the_wait_for_a_file_that_another_instance_holds() {
    use sha2::Digest;
    let world = World::new();
    let name = sha2::Sha256::digest(world.project.join("a").as_os_str().as_encoded_bytes());
    let name: String = name[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    let held = fs::File::open(world.put(world.home.join("journal").join(name), "")).unwrap();
    held.lock().unwrap();

    let mut terminal = world.asking([write("a", "x")]);
    terminal.answer("y");
    terminal.see_no("Approve");
    terminal.press(ESC, "Stopped.");
    assert!(world.entries().is_empty());
}

#[test]
fn a_command_does_not_start_after_esc_during_the_copying_before_it() {
    let world = World::new();
    for n in 0..3000 {
        world.put(format!("data/{n}"), format!("{n}\n").repeat(5000));
    }
    world.server.script([shell("touch ran")]);
    let mut terminal = world.terminal(&["--mode", "full", "go"], size(120, 30));
    until("the first copy", || {
        walk(&world.home.join("projects"))
            .iter()
            .any(|path| path.ends_with("spares"))
    });
    terminal.press(ESC, "Stopped.");
    assert!(!world.project.join("ran").exists());
}
