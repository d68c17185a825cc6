//! What undo keeps within its quota, and what the user is told at the time.

use super::{copies, round_trip, unasked};
use crate::support::*;

/// A project with three times as much untracked data as undo may keep.
fn crowded_world() -> World {
    let world = World::new();
    world.configure("[limits]\nundo_bytes = 200_000");
    for number in 0..30 {
        world.put(
            format!("data/{number}"),
            format!("{number:9}\n").repeat(2000),
        );
    }
    world.put("a.py", numbered(100));
    world
}

#[test]
fn a_command_that_changes_nothing_costs_no_history() {
    let world = crowded_world();
    unasked(&world, [edit("a.py", "= 50\n", "= 'x'\n")]);
    let history = copies(&world);
    let run = unasked(&world, [shell("ls"), shell("ls data")]);
    assert_eq!((copies(&world), run.events("warning")), (history, vec![]));
    world.redraft(&["undo"]).ends_with(0);
    assert_eq!(world.text("a.py"), numbered(100));
}

#[test]
fn a_change_has_room_after_a_command_has_filled_the_quota() {
    let world = crowded_world();
    round_trip(
        &world,
        [
            shell("ls"),
            edit("a.py", "= 50\n", "= 'x'\n"),
            write("data/7", "small\n"),
            shell("rm a.py"),
        ],
    );
}

#[test]
fn what_has_no_room_is_warned_of_once_and_named_at_the_undo() {
    let world = crowded_world();
    world.put("big", "start\n".to_owned() + &"line\n".repeat(50_000));
    let run = unasked(
        &world,
        [
            edit("big", "start", "1"),
            edit("big", "1", "2"),
            write("new", "x"),
        ],
    );
    assert_has(
        run.only("warning"),
        "undo cannot bring back big (past the quota of 200 KB",
    );
    assert_has(
        world.redraft(&["undo"]).ends_with(0).stdout,
        "big (past the quota",
    );
    assert!(!world.project.join("new").exists());

    let warnings = unasked(&world, [shell("rm -r data")]).field("warning", "message");
    assert!(
        warnings[0].starts_with("undo cannot bring back data/") && warnings[0].ends_with(" more")
    );
}

#[test]
fn a_file_over_the_size_limit_is_warned_of_when_it_changes_and_moved_back_when_it_moves() {
    let world = World::new();
    world.configure("[limits]\nfile_bytes = 10_000");
    world.put("big", "x".repeat(20_000));
    assert!(
        round_trip(&world, [shell("mv big moved")])
            .events("warning")
            .is_empty()
    );
    assert_has(
        unasked(&world, [shell("echo > big")]).only("warning"),
        "big (it has 20 KB",
    );
}

#[test]
fn the_user_hears_when_older_history_gives_way() {
    let world = crowded_world();
    let writes = (0..12).map(|number| unasked(&world, [write(&format!("data/{number}"), "x\n")]));
    let warnings: Vec<String> = writes
        .flat_map(|run| run.field("warning", "message"))
        .collect();
    assert_has(&warnings[0], "oldest changes can no longer be undone");
    world.redraft(&["undo"]).ends_with(0);
    assert_eq!(world.bytes("data/11").len(), 20_000);
}

#[test]
fn the_loss_of_an_ignored_file_is_warned_of_unless_a_build_made_it() {
    for (command, warning) in [
        ("rm .env", Some(".env (ignored, and deleted)")),
        ("echo B=2 > .env", Some(".env (ignored, and changed)")),
        ("rm -r results", Some("results/ (ignored, and deleted)")),
        (
            "rm results/week/1.csv",
            Some("results/week/1.csv (ignored, and deleted)"),
        ),
        ("echo 2 >> results/week/1.csv; echo 2 > results/new", None),
        (
            ": > results/week/1.csv",
            Some("results/week/1.csv (ignored, and changed)"),
        ),
        ("rm -r target node_modules main.o", None),
        ("echo again > main.o; echo again > target/app", None),
    ] {
        let world = World::new();
        world.put(
            ".gitignore",
            ".env\nresults/\ntarget/\nnode_modules/\n*.o\n",
        );
        for path in [
            ".env",
            "results/week/1.csv",
            "target/app",
            "node_modules/a/i.js",
            "main.o",
        ] {
            world.put(path, "1\n");
        }
        let warnings = unasked(&world, [shell(command)]).field("warning", "message");
        let expected = warning.map(|what| format!("undo cannot bring back {what}"));
        assert_eq!(warnings, Vec::from_iter(expected), "{command}");
    }
}

#[test]
fn an_ignored_file_that_a_command_made_may_go_without_a_warning() {
    let world = World::new();
    world.put(".gitignore", "*.db\n");
    let run = unasked(
        &world,
        [
            shell("echo 1 > test.db"),
            shell("echo 22 > test.db"),
            shell("rm test.db"),
        ],
    );
    assert!(run.events("warning").is_empty(), "{}", run.stdout);
}

#[test]
fn an_ignored_file_that_a_command_made_is_the_users_once_they_have_edited_it() {
    let world = World::new();
    world.put(".gitignore", ".env\n");
    let file = world.project.join(".env");
    let users_edit = move || std::fs::write(file, "KEY=mine\n").unwrap();
    let run = unasked(
        &world,
        [
            shell("echo KEY= > .env"),
            shell("echo KEY= >.env").after(users_edit),
        ],
    );
    assert_has(run.only("warning"), ".env (ignored, and changed)");
}

#[test]
fn an_ignored_file_that_a_file_tool_wrote_is_followed_through_commands() {
    let world = World::new();
    world.sh("printf '.env\nown/\n' > .gitignore; echo A=1 > .env; mkdir own");
    let writes = [edit(".env", "1", "2"), write("own/t.py", "1\n")];
    let commands = [
        shell("echo B=2 >> .env; echo 2 >> own/t.py"),
        shell("rm .env"),
    ];
    assert!(
        round_trip(&world, writes.into_iter().chain(commands))
            .events("warning")
            .is_empty()
    );
}

#[cfg(unix)]
#[test]
fn an_ignored_script_is_not_taken_for_a_compiled_program() {
    let world = World::new();
    world.put(".gitignore", "deploy\n");
    world.put_program("deploy", "echo mine");
    let run = unasked(&world, [shell("echo lost > deploy")]);
    assert_has(run.only("warning"), "deploy (ignored, and changed)");
}

#[test]
fn cleaning_up_build_output_keeps_no_new_file_from_being_undone() {
    let world = World::new();
    world.sh("echo build/ > .gitignore; mkdir build; echo 1 > build/a");
    unasked(&world, [shell("rm -r build; echo x > generated")]);
    world.redraft(&["undo"]).ends_with(0);
    assert_eq!(world.entries(), [".gitignore"]);
}

#[test]
fn a_hook_that_loses_an_ignored_file_is_warned_of_too() {
    let world = World::new();
    world.configure("[[hooks]]\non = \"turn_end\"\ncommand = \"rm -f .env\"");
    world.sh("echo .env > .gitignore; echo A=1 > .env");
    assert_has(
        unasked(&world, []).only("warning"),
        ".env (ignored, and deleted)",
    );
}

#[test]
fn a_turn_that_only_deleted_ignored_files_is_the_newest_turn() {
    for ignored in [".env", "build"] {
        let world = World::new();
        world.sh(&format!(
            "echo {ignored} > .gitignore; echo A=1 > {ignored}"
        ));
        unasked(&world, [write("feature.py", "good work\n")]);
        unasked(&world, [shell(&format!("rm {ignored}"))]);
        assert_has(
            world.redraft(&["undo"]).ends_with(0).stdout,
            &format!("{ignored} (ignored, and deleted)"),
        );
        assert_eq!(world.entries(), [".gitignore", "feature.py"]);
        world.redraft(&["undo"]).ends_with(0);
        assert_eq!(world.entries(), [".gitignore"]);
    }
}
