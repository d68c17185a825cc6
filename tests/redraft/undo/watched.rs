//! Within a turn, undo looks only where the kernel has reported a change. It must miss nothing.

use super::{round_trip, unasked};
use crate::support::*;

const TREE: &str = "mkdir -p a/b/c d/e; echo 1 > a/b/c/f; echo 2 > d/e/g; echo 3 > d/h";

#[test]
fn changes_deep_in_the_tree_are_found_command_after_command() {
    let map =
        "python3 -c \"import mmap; f = open('a/b/c/f', 'r+b'); mmap.mmap(f.fileno(), 0)[0] = 55\"";
    // Events of two files take turns, so the kernel cannot merge them, and its queue overflows.
    let flood = "n=$(cat /proc/sys/fs/inotify/max_queued_events); for i in $(seq $n); do : > x; : > y; done; echo 4 > d/e/g";
    for commands in [
        &["echo 4 >> a/b/c/f", "chmod 600 d/e/g"][..],
        &[map],
        &[flood],
        &[
            "mkdir -p n/o/p",
            "echo 4 > n/o/p/q",
            "mv n/o a/b",
            "mv d/e/g a/b/o/p",
        ],
        &[
            "mv a z",
            "echo 4 > z/b/c/f",
            "mkdir -p a/b/c",
            "mv d/h a/b/c",
        ],
        &[
            "mv a t; mv d a; mv t d",
            "echo 4 > a/e/g",
            "echo 5 > d/b/c/f",
        ],
        &["rm -r a; mkdir -p a/b/c", "mv d/e/g a/b/c"],
        &["ln a/b/c/f d/e/twin; echo 4 >> d/e/twin"],
        &["ln a/b/c/f d/e/twin", "echo 4 >> d/e/twin; rm d/e/twin"],
        &["echo g > d/.gitignore; echo 4 > d/e/g"],
    ] {
        let world = World::new();
        world.sh(TREE);
        let calls = ["true"]
            .iter()
            .chain(commands)
            .map(|command| shell(command));
        round_trip(&world, calls);
    }
}

#[test]
fn a_file_that_stops_being_ignored_is_covered_from_then_on() {
    for rules in [
        ".gitignore",
        "a/.gitignore",
        "a/.ignore",
        ".git/info/exclude",
    ] {
        let world = World::new();
        world.sh(&format!(
            "{TREE}; git init -q; mkdir -p .git/info; echo f > {rules}"
        ));
        unasked(
            &world,
            [shell(&format!(": > {rules}")), shell("echo 4 > a/b/c/f")],
        );
        world.redraft(&["undo"]).ends_with(0);
        assert_eq!(world.text("a/b/c/f"), "1\n", "{rules}");
    }
}

#[test]
fn a_file_that_a_nested_repository_starts_to_track_is_covered_from_then_on() {
    let world = World::new();
    world.sh(&format!("{TREE}; git init -q a; echo f > a/.gitignore"));
    unasked(
        &world,
        [shell("git -C a add -f b/c/f"), shell("echo 4 > a/b/c/f")],
    );
    world.redraft(&["undo"]).ends_with(0);
    assert_eq!(world.text("a/b/c/f"), "1\n");
}

#[test]
fn a_write_through_a_name_outside_the_project_is_undone() {
    let world = World::new();
    world.sh(&format!("{TREE}; ln a/b/c/f ../twin"));
    round_trip(&world, [shell("true"), shell("echo 4 >> ../twin")]);
}

#[test]
fn an_ignored_file_in_a_quiet_folder_is_still_warned_of() {
    for command in ["rm d/e/g", "echo other > ../twin"] {
        let world = World::new();
        world.sh(&format!("{TREE}; echo g > .gitignore; ln d/e/g ../twin"));
        let run = unasked(
            &world,
            [shell("true"), shell("echo 4 > a/x"), shell(command)],
        );
        assert_has(run.only("warning"), "d/e/g");
    }
}
