//! Each step of I/O in an apply fails in turn, or is the last before a kill.

use super::KINDS;
use crate::faults::{each_fault, each_kill, strays};
use crate::support::*;

/// A world with a stage that edits, adds and deletes, and its project before and after the apply.
fn staged_world(kind: &str) -> (World, Tree, Tree) {
    let world = World::new();
    world.configure(&format!("[stage]\nkind = \"{kind}\""));
    world.sh("echo old > a; echo old > b; mkdir -p ../after/d; echo new > ../after/a; printf x > ../after/d/c");
    let mut answers = vec![edit("a", "old", "new"), write("d/c", "x"), shell("rm b")];
    if !*HAS_SANDBOX {
        answers.pop();
        world.sh("cp b ../after");
    }
    world.staged(answers);
    let trees = (
        snapshot(&world.project),
        snapshot(&world.root.join("after")),
    );
    (world, trees.0, trees.1)
}

static HAS_SANDBOX: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| sandboxed().is_some());

/// After whatever has happened, the apply can be finished, and one undo reverts it.
fn assert_can_finish(world: &World, before: &Tree, after: &Tree, about: &str) {
    // Any start clears up after a kill.
    world.stage(&["diff"]);
    let now = snapshot(&world.project);
    assert!(now == *before || now == *after, "{about}: {now:?}");
    if now == *before {
        world.stage(&["apply"]);
    }
    assert_eq!(snapshot(&world.project), *after, "{about}");
    world.redraft(&["undo"]).ends_with(0);
    assert_eq!(snapshot(&world.project), *before, "{about}");
    world.stage(&["apply"]);
    assert_eq!(snapshot(&world.project), *after, "{about}");
}

#[test]
fn a_fault_at_any_step_of_an_apply_lands_all_or_nothing_and_says_so() {
    each_fault(|run_faulty| {
        let (world, before, after) = staged_world("auto");
        let run = run_faulty(&world, &["stage", "apply"]);
        let is_failure = run.code != Some(0);
        assert_eq!(
            run.stderr.matches("error: ").count(),
            usize::from(is_failure),
            "{run:?}"
        );
        let expected = if is_failure { &before } else { &after };
        assert!(
            snapshot(&world.project) == *expected || run.stderr.contains("left changed"),
            "{run:?}"
        );
        assert_can_finish(&world, &before, &after, &run.stderr);
        assert_eq!(strays(&world), [] as [std::path::PathBuf; 0], "{run:?}");
        run
    });
}

#[test]
fn an_apply_that_is_killed_at_any_step_lands_whole_or_not_at_all() {
    for kind in KINDS.iter().take(if is_thorough() { 2 } else { 1 }) {
        let (_, before, after) = staged_world(kind);
        each_kill(
            &["stage", "apply"],
            || staged_world(kind).0,
            |world, step| {
                assert_can_finish(world, &before, &after, &format!("killed at step {step}"));
            },
        );
    }
}

#[test]
fn a_fault_at_any_step_of_a_staged_turn_leaves_the_project_alone_and_loses_no_write() {
    each_fault(|run_faulty| {
        let world = World::new();
        world.put("a", "old\n");
        let before = snapshot(&world.project);
        world.server.script([edit("a", "old", "new")]);
        let run = run_faulty(&world, &["run", "--json", "--mode", "stage", "go"]);
        assert_eq!(snapshot(&world.project), before, "{run:?}");
        if run.statuses() == ["ok"] && !world.message_files().is_empty() {
            assert_has(world.stage(&["diff"]), "+new");
        }
        run
    });
}

fn applied_world(kind: &str) -> World {
    let world = World::new();
    world.configure(&format!("[stage]\nkind = \"{kind}\""));
    world.put("a", "old\n");
    world.put("gone", "bye\n");
    world.staged([patch(
        "*** Delete File: gone\n*** Update File: a\n@@\n-old\n+new",
    )]);
    world.stage(&["apply", "--path", "a", "--path", "gone"]);
    world
}

fn patch(body: &str) -> Answer {
    call(
        "apply_patch",
        json!({ "input": format!("*** Begin Patch\n{body}\n*** End Patch") }),
    )
}

fn assert_is_applied_or_staged(world: &World, about: &str) {
    // Any start clears up after a kill.
    world.turn([]);
    let staged = world.stage(&["diff"]);
    if world.text("a") == "new\n" {
        assert_eq!(world.entries(), ["a"], "{about}");
    } else {
        assert!(
            staged.contains("+new") && staged.contains("-bye"),
            "{about}: {staged}"
        );
    }
}

#[test]
fn the_undo_of_an_apply_never_leaves_the_changes_in_neither_place() {
    for kind in KINDS {
        each_kill(
            &["undo"],
            || applied_world(kind),
            |world, step| assert_is_applied_or_staged(world, &format!("killed at step {step}")),
        );
    }
    each_fault(|run_faulty| {
        let world = applied_world("auto");
        let run = run_faulty(&world, &["undo"]);
        assert_is_applied_or_staged(&world, &run.stderr);
        run
    });
}

#[test]
fn a_patch_that_is_killed_in_the_stage_is_staged_whole_or_not_at_all() {
    for kind in KINDS {
        let make = || {
            let world = World::new();
            world.configure(&format!("[stage]\nkind = \"{kind}\""));
            world
                .server
                .script([patch("*** Add File: a\n+one\n*** Add File: b\n+two")]);
            world
        };
        each_kill(&["run", "--mode", "stage", "go"], make, |world, step| {
            let staged = world.stage(&["diff"]);
            assert_eq!(
                staged.contains("+one"),
                staged.contains("+two"),
                "killed at step {step}: {staged}"
            );
        });
    }
}

#[test]
fn an_undo_after_a_killed_redo_never_stages_the_opposite_change() {
    let make = || {
        let world = applied_world("copy");
        world.redraft(&["undo"]).ends_with(0);
        world
    };
    each_kill(&["redo"], make, |world, step| {
        let undo = world.redraft(&["undo"]);
        if undo.code != Some(0) {
            assert_has(
                undo.stderr,
                "the last redo was cut short; redo again, then undo",
            );
            world.redraft(&["redo"]).ends_with(0);
            world.redraft(&["undo"]).ends_with(0);
        }
        let staged = world.stage(&["diff"]);
        assert!(
            world.text("a") == "old\n" && !staged.contains("+old"),
            "killed at step {step}: {staged}"
        );
    });
}
