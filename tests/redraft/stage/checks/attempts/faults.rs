//! Each step of I/O around attempts fails in turn, or is the last before a kill.

use crate::faults::{some_faults, some_kills};
use crate::support::*;

const MODELS: &str = "test/a,test/b";

fn two_writers() -> World {
    let world = World::new();
    world.configure("[stage]\nkind = \"copy\"");
    world.put("x", "old\n");
    world.server.script_models(vec![
        ("a", vec![edit("x", "old", "apple")]),
        ("b", vec![edit("x", "old", "banana")]),
    ]);
    world
}

fn attempted() -> World {
    let world = two_writers();
    world.run(&["--attempts", MODELS, "go"], []).ends_with(0);
    world
}

fn diff_of(world: &World, number: &str) -> String {
    world
        .redraft(&["stage", "diff", "--attempt", number])
        .stdout
}

/// A write is done once its model has been told so.
fn assert_no_write_is_lost(world: &World, about: &str) {
    assert_eq!(world.text("x"), "old\n", "{about}");
    for (number, model, line) in [("1", "a", "+apple"), ("2", "b", "+banana")] {
        let is_told = |request: &Request| {
            request.body["model"] == model && request.text.contains("\"content\":\"Changed x")
        };
        if world.server.requests().iter().any(is_told) && !world.message_files().is_empty() {
            assert!(diff_of(world, number).contains(line), "{about}");
        }
    }
}

#[test]
fn attempts_that_are_killed_or_fail_at_any_step_lose_no_write() {
    let arguments = ["run", "--attempts", MODELS, "go"];
    assert_has(attempted().server.ever_sent(), "\"content\":\"Changed x");
    some_kills(7, &arguments, two_writers, |world, step| {
        assert_no_write_is_lost(world, &format!("killed at step {step}"));
        if !world.message_files().is_empty() {
            world
                .run(&["--mode", "stage", "-c", "go on"], [])
                .ends_with(0);
        }
    });
    some_faults(7, |run_faulty| {
        let world = two_writers();
        let run = run_faulty(&world, &arguments);
        assert!(
            run.stderr.matches("error: ").count() == usize::from(run.code != Some(0)),
            "{run:?}"
        );
        assert_no_write_is_lost(&world, &run.stderr);
        run
    });
}

fn assert_both_can_be_had(world: &World, about: &str) {
    world.stage(&["list"]);
    if world.text("x") != "old\n" {
        assert_eq!(world.text("x"), "banana\n", "{about}");
        world.redraft(&["undo"]).ends_with(0);
    }
    assert!(
        diff_of(world, "1").contains("+apple") && diff_of(world, "2").contains("+banana"),
        "{about}"
    );
    world.stage(&["apply", "--attempt", "1"]);
    assert_eq!(world.text("x"), "apple\n", "{about}");
}

#[test]
fn an_apply_that_is_killed_or_fails_at_any_step_loses_no_attempt() {
    let arguments = ["stage", "apply", "--attempt", "2"];
    some_kills(3, &arguments, attempted, |world, step| {
        assert_both_can_be_had(world, &format!("killed at step {step}"));
    });
    some_faults(7, |run_faulty| {
        let world = attempted();
        let run = run_faulty(&world, &arguments);
        assert_both_can_be_had(&world, &run.stderr);
        run
    });
}
