//! Each step of I/O in a checked turn fails in turn, or is the last before a kill. The turn makes the
//! project's first snapshot too.

use super::{shop, spoil};
use crate::faults::{some_faults, some_kills};
use crate::support::*;

const TURN: [&str; 5] = ["run", "--json", "--mode", "stage", "go"];

fn spoiling_shop(kind: &str) -> World {
    let world = shop("").unwrap();
    world.configure(&format!("[check]\nfixes = 0\n[stage]\nkind = '{kind}'"));
    world.server.script([spoil()]);
    world
}

/// No half-made snapshot or report is used: a later stage has the whole project, and its failure is
/// still found.
fn assert_failure_is_not_applied(world: &World) {
    assert!(world.is_green());
    if world.stage(&["diff"]).is_empty() {
        assert_eq!(world.staged([spoil()]).check()["verdict"], "failed");
    }
    assert_has(world.refuses_apply(&[]), "total");
}

#[test]
fn a_kill_at_any_step_of_a_checked_turn_lets_no_failure_through() {
    if shop("").is_none() {
        return;
    }
    for kind in crate::stage::KINDS {
        let make = || spoiling_shop(kind);
        some_kills(11, &TURN, make, |world, _| {
            assert_failure_is_not_applied(world)
        });
    }
}

#[test]
fn a_fault_at_any_step_of_a_checked_turn_gives_no_false_verdict() {
    if shop("").is_none() {
        return;
    }
    some_faults(11, |run_faulty| {
        let world = spoiling_shop("auto");
        let run = run_faulty(&world, &TURN);
        for verdict in run.field("check", "verdict") {
            assert!(verdict == "failed" || verdict == "unchecked", "{run:?}");
        }
        assert_failure_is_not_applied(&world);
        run
    });
}

/// Writing a file has four steps that leave the old one, so every fourth step finds one of them.
#[test]
fn a_file_that_could_not_be_written_for_a_check_is_written_for_the_next() {
    if shop("").is_none() {
        return;
    }
    let fails_to_write = |step: usize| {
        let world = spoiling_shop("auto");
        let mut command = world.command(&TURN);
        command.env("REDRAFT_TEST_FAULT", format!("{step} 28 once"));
        let run = Run::from(command.output().unwrap());
        assert_has(&run.stderr, "fault: ");
        run.stdout
            .contains("cannot be written to the stage for checks")
            .then_some(world)
    };
    let world = (0..).step_by(4).find_map(fails_to_write).unwrap();
    assert_has(world.refuses_apply(&[]), "total");
}
