//! Each step of I/O in a commit fails in turn, or is the last before a kill.

use super::{LOG, STATUS, busy_user};
use crate::faults::{some_faults, some_kills};
use crate::stage::{app_with, project};
use crate::support::*;

const COMMIT: [&str; 4] = ["stage", "apply", "--commit", "Name it"];
const TO_BRANCH: [&str; 6] = ["stage", "apply", "--commit", "Name it", "--branch", "side"];

/// A commit is whole or missing, the user's work is in none, and the model's is still somewhere.
fn assert_nothing_is_lost(world: &World) {
    // Any start clears up after a kill.
    let staged = world.stage(&["diff"]);
    let commits = world.sh("git rev-list --all --grep 'Name it'");
    for commit in commits.lines() {
        let show = |path| world.sh(&format!("git show {commit}:{path}"));
        assert_eq!(
            [show("app.py"), show("new.py")],
            [app_with(&[(30, "model")]), "x = 1\n".into()]
        );
    }
    let is_applied = world.project.join("new.py").exists();
    let mut saved = vec![(2, "added"), (10, "saved")];
    saved.extend(is_applied.then_some((30, "model")));
    assert_eq!(world.text("app.py"), app_with(&saved));
    assert!(is_applied || !commits.is_empty() || staged.contains("+value_30 = model"));

    // The index gets the model's changes before the commit is made, so a kill may leave them added.
    let index = world.sh("git show :app.py");
    if index == app_with(&[(2, "added")]) {
        assert_eq!(world.sh(LOG), "one\n");
    } else {
        assert!(is_applied && index == app_with(&[(2, "added"), (30, "model")]));
    }
    assert_has(world.sh(STATUS), "?? untracked");
    assert_eq!(world.sh("find .git -name '*.lock'"), "");
}

#[test]
fn a_commit_that_is_killed_at_any_step_loses_nobodys_work() {
    for arguments in [&COMMIT[..], &TO_BRANCH] {
        let make = || busy_user(project("auto", ""));
        some_kills(4, arguments, make, |world, _| assert_nothing_is_lost(world));
    }
}

#[test]
fn a_commit_that_fails_at_any_step_says_so_and_loses_nobodys_work() {
    for arguments in [&COMMIT[..], &TO_BRANCH] {
        some_faults(7, |run_faulty| {
            let world = busy_user(project("auto", ""));
            let run = run_faulty(&world, arguments);
            let is_committed = !world.sh("git rev-list --all --grep 'Name it'").is_empty();
            let says_so = run.code == Some(0) || run.stderr.contains("has the commit");
            assert_eq!(is_committed, says_so, "{run:?}");
            assert_nothing_is_lost(&world);
            assert_eq!(world.sh("git worktree list").lines().count(), 1);
            run
        });
    }
}
