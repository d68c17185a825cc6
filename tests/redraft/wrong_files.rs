//! A plausible call never writes a wrong file, or runs in a wrong place.

use crate::support::*;

fn page(path: &str, offset: usize, limit: usize) -> Answer {
    call(
        "read_file",
        json!({ "path": path, "offset": offset, "limit": limit }),
    )
}

#[test]
fn a_rewrite_asks_only_if_it_drops_or_changes_lines_that_were_never_shown() {
    let whole = numbered(100);
    let first_half = numbered(50);
    let changed = |line: usize| whole.replace(&format!("= {line}\n"), "= 'new'\n");
    for (before, content, refusal) in [
        (
            vec![page("f", 1, 50)],
            first_half.clone(),
            Some("50 lines that the model has not read"),
        ),
        (vec![page("f", 1, 50)], changed(70), Some("1 line that")),
        (vec![page("f", 1, 50)], changed(7), None),
        (
            vec![page("f", 51, 50), page("f", 1, 50)],
            first_half.clone(),
            None,
        ),
        (
            vec![page("f", 1, 40), page("f", 61, 40)],
            "new\n".into(),
            Some("20 lines that"),
        ),
        (
            vec![edit("f", "= 7\n", "= 8\n")],
            "new\n".into(),
            Some("has not read"),
        ),
        (
            vec![page("f", 1, 50), edit("f", "value_3 = 3\n", "a\nb\n")],
            first_half.clone(),
            Some("50 lines that"),
        ),
        (
            vec![read("f"), edit("f", "= 7\n", "= 8\n")],
            "new\n".into(),
            None,
        ),
        (vec![], whole.clone() + "more\n", None),
    ] {
        let world = World::new();
        world.put("f", &whole);
        world.turn(before);
        // What was shown is known after a restart too.
        let run = world.next_turn([write("f", &content)]);
        match refusal {
            Some(reason) => {
                assert_has(&run.outputs()[0], reason);
                assert_has(world.text("f"), "value_70 = 70");
            }
            None => assert_eq!(world.text("f"), content, "{}", run.stdout),
        }
    }
}

#[test]
fn unshown_lines_stay_so_when_the_user_or_a_hook_changes_the_file() {
    let world = World::new();
    let file = world.put("f", numbered(100));
    let users_edit = move || std::fs::write(file, numbered(100).replace("= 9\n", "= 0\n")).unwrap();
    let run = world.turn([
        page("f", 1, 50),
        write("f", &numbered(50)).after(users_edit),
    ]);
    assert_has(&run.outputs()[1], "50 lines that");

    if cfg!(unix) {
        world.configure(
            "[[hooks]]\non = 'after_tool'\ntools = ['edit_file']\ncommand = 'sed -i.bak s/_/-/ f'",
        );
        let run = world.turn([
            page("f", 1, 50),
            edit("f", "= 7\n", "= 8\n"),
            write("f", "new\n"),
        ]);
        assert_has(&run.outputs()[2], "that the model has not read");
    }
}

#[test]
fn a_line_that_was_cut_or_a_mention_that_was_cut_has_not_been_shown() {
    let world = World::new();
    world.put("long", "x".repeat(100_000));
    world.put("many", numbered(10_000));
    let answers = [
        read("long"),
        write("long", "x"),
        write("many", &numbered(10)),
    ];
    let run = world
        .run(&["--mode", "auto", "shorten @many"], answers)
        .ends_with(0);
    assert_eq!(run.statuses(), ["ok", "rejected", "rejected"]);
}

#[test]
fn a_tools_own_note_is_not_written_into_a_file_in_any_mode() {
    let world = World::new();
    world.put("f", numbered(100));
    world.put("empty", "");
    let pages = world.turn([page("f", 1, 40), read("empty")]).outputs();
    let writes = [
        write("f", &pages[0]),
        write("copy", &pages[0]),
        write("empty", &pages[1]),
    ];
    let run = world.run(&["--mode", "full", "--continue", "go"], writes);
    assert_eq!(run.statuses(), ["failed"; 3]);
    assert_has(
        &run.outputs()[0],
        "[Lines 1-40 of 100. Go on with offset=41.] is a tool's note",
    );

    world.put("manual", &pages[0]);
    let run = world.turn([
        read("manual"),
        write("manual", &pages[0].replace("= 7", "= 8")),
    ]);
    assert_eq!(run.statuses(), ["ok"; 2]);
}

#[test]
fn an_unknown_argument_is_refused_by_name_unless_it_plainly_changes_nothing() {
    let world = World::new();
    world.put("f", "old\n");
    let edit_with = |name: &str| {
        let edit = json!({ "old_text": "old", "new_text": "new", name: "2" });
        json!({ "path": "f", "edits": [edit] })
    };
    let run = world.turn([
        call(
            "write_to_file",
            json!({ "path": "f", "content": "more\n", "append": true }),
        ),
        call(
            "execute_command",
            json!({ "command": "echo x > f", "dry_run": true, "env": {} }),
        ),
        call("read_file", json!({ "path": "f", "end_line": 5 })),
        call("delegate", json!({ "task": "go", "read_only": true })),
        call("edit_file", edit_with("occurrence")),
        call(
            "read_file",
            json!({ "path": "f", "description": "look", "encoding": null }),
        ),
        call("edit_file", edit_with("explanation")),
    ]);
    let names = [
        "`append`",
        "`dry_run`; there is no argument `env`",
        "`end_line`",
        "`read_only`",
        "`occurrence`",
    ];
    for (output, name) in run.outputs().iter().zip(names) {
        assert_has(output, &format!("there is no argument {name}"));
    }
    assert_eq!(run.statuses()[5..], ["ok"; 2]);
    assert_eq!(world.text("f"), "new\n");
}

#[cfg(unix)]
fn shell_in(cwd: &str, command: &str) -> Answer {
    call("execute_command", json!({ "command": command, "cwd": cwd }))
}

#[cfg(unix)]
#[test]
fn a_command_runs_in_its_cwd_and_is_undone_there() {
    let world = World::new();
    world.sh("mkdir -p out web/out; echo 1 > out/a; echo 2 > web/out/b");
    let calls = [
        shell_in("wbe", "rm -r out"),
        shell_in("out/a", "ls"),
        shell_in("web", "rm -r out"),
    ];
    let run = world.run(&["--mode", "full", "go"], calls);
    assert_has(&run.outputs()[0], "cwd wbe is not a folder");
    assert_eq!(run.statuses(), ["failed", "failed", "ok"]);
    assert_eq!(world.entries(), ["out", "out/a", "web"]);
    world.redraft(&["undo"]).ends_with(0);
    assert_eq!(world.text("web/out/b"), "2\n");
}

#[cfg(unix)]
#[test]
fn a_cwd_outside_the_project_asks_whatever_the_allow_rules_say() {
    let world = World::new();
    world.configure("[permissions]\nallow = [\"touch *\"]\ndeny = [\"rm *\"]");
    world.sh("mkdir sub; ln -s ../tmp link");
    for mode in ["ask", "auto"] {
        let calls = [
            shell_in("../tmp", "touch a"),
            shell_in("link", "touch a"),
            shell_in("..", "rm x"),
            shell_in("sub", "touch a"),
        ];
        let run = world.run(&["--mode", mode, "go"], calls);
        assert_eq!(run.statuses(), ["rejected", "rejected", "rejected", "ok"]);
        assert_has(&run.outputs()[1], "its folder is outside the project");
        assert_has(&run.outputs()[2], "denies");
    }
    assert!(!world.root.join("tmp/a").exists());

    let mut terminal = world.asking([shell_in("link", "mkdir made")]);
    terminal.see(&format!("In {}:", world.root.join("tmp").display()));
    assert!(!terminal.text().contains("always"));
    terminal.answer("y");
    until("the command", || world.root.join("tmp/made").exists());
}

#[cfg(unix)]
#[test]
fn a_command_behind_a_change_that_was_not_made_is_not_run() {
    let command = ("execute_command", json!({ "command": "touch ran" }));
    let look = ("read_file", json!({ "path": "f" }));
    for change in [
        (
            "edit_file",
            json!({ "path": "f", "edits": [{ "old_text": "absent", "new_text": "x" }] }),
        ),
        (
            "write_to_file",
            json!({ "path": "f", "content": "never read\n" }),
        ),
        ("write_to_file", json!({ "path": "f" })),
    ] {
        let world = World::new();
        world.configure("[permissions]\nallow = [\"touch *\"]");
        world.put("f", "text\n");
        let run = world.turn([
            calls(&[
                change,
                look.clone(),
                command.clone(),
                ("delegate", json!({ "task": "go" })),
            ]),
            shell("touch later"),
        ]);
        assert_eq!(run.statuses()[1..], ["ok", "rejected", "rejected", "ok"]);
        assert_has(&run.outputs()[2], "the change to f before it was not made");
        assert_eq!(world.entries(), ["f", "later"]);
    }
}
