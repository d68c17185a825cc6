//! What is particular to the scan, which serves outside the sandbox.

use std::time::Instant;

use super::{PAUSE, round_trip, unasked, warnings};
use crate::support::*;

/// A command runs for long enough that the user can have saved `own`, as they have.
fn world_with_a_save() -> World {
    let world = World::new();
    world.sh("git init -q; git commit -qm one --allow-empty");
    let redraft = world.start_unasked([
        write("by_tool", ""),
        shell(&format!("touch by_command; git tag v1; {PAUSE}")),
    ]);
    until("the command", || world.root.join("tmp/ready").exists());
    let began = Instant::now();
    until("it to have run for long", || began.elapsed().as_secs() >= 2);
    world.while_paused("echo mine > own");
    finish(redraft).ends_with(0);
    world
}

#[test]
fn after_a_long_command_the_user_can_leave_their_own_files_out() {
    let world = world_with_a_save();
    let mut terminal = world.terminal(&["--continue"], size(140, 40));
    terminal.command("/undo", "in .git, by_command, own");
    terminal.answer("2");
    terminal.see("Which did you change yourself?");
    terminal.press("own\r", "mine: stays");
    terminal.press("\r", "Undid");
    assert_eq!(world.sh("ls; git tag"), "own\n");
    terminal.see("removed   the tag v1");
    terminal.see_no("perhaps by you");
}

#[test]
fn with_nobody_to_ask_such_files_are_named_and_a_redo_brings_them_back() {
    let world = world_with_a_save();
    assert_has(
        world.undo(),
        "perhaps by you (a redo brings these back):\n  removed   by_command\n  removed   own",
    );
    world.redraft(&["redo"]).ends_with(0);
    assert_eq!(world.text("own"), "mine\n");
}

#[test]
fn the_copies_are_made_while_the_question_is_on_screen() {
    let world = World::new();
    world.sh("echo .env > .gitignore; echo made-up > .env");
    let mut terminal = world.asking([shell("rm .env")]);
    terminal.see("Approve");
    let holds_it =
        |file: &std::path::PathBuf| std::fs::read(file).is_ok_and(|bytes| bytes == b"made-up\n");
    until("the copy", || walk(&world.home).iter().any(holds_it));
    terminal.answer("y");
    terminal.see("ALL-DONE");
    terminal.command("/undo", "recreated .env");
}

#[test]
fn a_folder_that_is_too_large_to_list_is_moved_back_or_named() {
    let world = World::new();
    world.sh("mkdir node_modules; cd node_modules; seq 2100 | xargs touch");
    round_trip(&world, [shell("mv node_modules kept")]);
    assert_eq!(
        warnings(&unasked(&world, [shell("rm -r node_modules")])),
        [""; 0]
    );
    assert_has(
        world.undo(),
        "node_modules/ (it held too many files to keep)",
    );
}

#[cfg(unix)]
#[test]
fn no_link_to_a_users_file_outlasts_the_session() {
    let world = super::Way::Scan.world();
    world.configure("[limits]\nfile_bytes = 10_000\nundo_bytes = 1_000_000");
    world.sh("seq 300000 > big");
    let names = "ls -l big | awk '{print $2}'";
    let run = unasked(&world, [shell(names)]);
    assert_eq!(run.outputs()[0].trim(), "2", "it has no room for a copy");
    assert_eq!(world.sh(names), "1\n");
}

#[cfg(unix)]
#[test]
fn the_copies_for_all_of_a_turns_commands_stay_within_the_quota() {
    let world = super::Way::Scan.world();
    world.configure("[limits]\nfile_bytes = 10_000\nundo_bytes = 3_000_000");
    let names = shell("ls -l one two | awk '{print $2}'");
    let make = |name| shell(&format!("seq 300000 > {name}"));
    let run = unasked(&world, [make("one"), make("two"), names]);
    assert_eq!(run.outputs()[2].trim(), "1\n2", "a copy, and then a link");
}

#[test]
fn a_large_file_that_is_written_in_place_or_deleted_comes_back() {
    let world = super::Way::Scan.world();
    world.configure("[limits]\nfile_bytes = 10_000");
    world.sh("seq 300000 > big");
    round_trip(&world, [shell("echo more >> big")]);
    round_trip(&world, [shell("rm big")]);
    #[cfg(unix)]
    assert_eq!(world.sh("ls -l big | awk '{print $2}'"), "1\n");
}

#[test]
fn a_file_from_elsewhere_and_what_may_hold_a_lost_one_are_not_deleted() {
    let world = World::new();
    world.configure("[limits]\nundo_bytes = 100_000");
    let outside = world.put("../outside", "precious");
    world.sh("seq 90000 > big");
    until("the file to be older than a tick", || {
        outside
            .metadata()
            .unwrap()
            .modified()
            .unwrap()
            .elapsed()
            .unwrap()
            .as_millis()
            > 50
    });
    let run = unasked(&world, [shell("mv ../outside .; cat big > packed; rm big")]);
    assert_has(
        run.only("warning"),
        "undo cannot bring back big (past the quota",
    );
    assert_has(world.undo(), "packed (it may hold what big held");
    assert_eq!(world.entries(), ["outside", "packed"]);
}

#[cfg(unix)]
#[test]
fn in_the_home_folder_nothing_is_copied_in_case() {
    let mut world = World::new();
    world
        .environment
        .push(("HOME", world.project.clone().into()));
    world.put("Pictures/cat.jpg", "a picture");
    round_trip(&world, [shell("date > today; mv Pictures Old")]);
    let holds_it =
        |file: &std::path::PathBuf| std::fs::read(file).is_ok_and(|bytes| bytes == b"a picture");
    assert!(!walk(&world.home).iter().any(holds_it));
    let run = unasked(&world, [shell("rm -r Pictures")]);
    assert_has(
        run.only("warning"),
        "nothing is copied in case in the home folder",
    );
}

#[test]
fn the_command_line_asks_about_each_file_that_may_be_the_users() {
    let world = world_with_a_save();
    let mut terminal = world.terminal(&["undo"], size(140, 60));
    terminal.wait_for_output("Choose which are mine");
    for (answer, next) in [
        ("2", "index in .git yourself"),
        ("1", "by_command yourself"),
        ("1", "own yourself"),
        ("2", "Undid"),
    ] {
        terminal.send(&format!("{answer}\r"));
        terminal.wait_for_output(next);
    }
    assert_eq!(terminal.exit_code(), 0);
    assert_eq!(world.sh("ls; git tag"), "own\n");
}
