//! Each step of I/O around a recorded command fails in turn, or is the last before a kill.

use super::{Way, journals, warnings};
use crate::faults::{some_faults, some_kills};
use crate::support::*;

fn ways() -> impl Iterator<Item = Way> {
    journals().into_iter().take(1).chain([Way::Scan])
}

/// Its model overwrites, deletes, moves and adds files, none of which git has.
fn world_with_a_command(way: Way) -> (World, Tree) {
    let world = way.world();
    world.sh("echo one > a; echo two > b; mkdir d; echo three > d/c");
    world
        .server
        .script([shell("echo new > a; rm b; mv d e; echo made > f")]);
    let before = snapshot(&world.project);
    (world, before)
}

#[test]
fn a_command_that_redraft_is_killed_around_is_undone() {
    for way in ways() {
        let (sample, before) = world_with_a_command(way);
        let arguments = ["run", "--mode", sample.undo_mode, "go"];
        let make = || world_with_a_command(way).0;
        some_kills(3, &arguments, make, |world, _| {
            let undo = world.redraft(&["undo"]);
            assert_eq!(snapshot(&world.project), before, "{undo:?}");
        });
    }
}

#[test]
fn a_command_beside_a_fault_is_undone_unless_the_user_was_told() {
    for way in ways() {
        some_faults(5, |run_faulty| {
            let (world, before) = world_with_a_command(way);
            let run = run_faulty(&world, &["run", "--json", "--mode", world.undo_mode, "go"]);
            let undo = world.redraft(&["undo"]);
            assert!(
                snapshot(&world.project) == before || !warnings(&run).is_empty(),
                "{run:?} {undo:?}"
            );
            run
        });
    }
}
