//! A sandboxed command leaves nothing that runs later, and changes nothing outside.

use super::{PAUSE, Way, journals, unasked, warnings};
use crate::support::*;

const REPOSITORY: &str =
    "git init -q; git commit -q --allow-empty -m one; printf '#!/bin/sh\\n' > .git/hooks/pre-push";

/// What git would run in the project.
fn programs(world: &World) -> String {
    world.sh("git config --local --includes --list; cd $(git rev-parse --git-path hooks); ls -l --time-style=+ | grep -v 'sample$'; cat pre-push")
}

#[test]
fn no_hook_and_no_setting_that_runs_a_program_gets_in() {
    for way in journals() {
        let world = way.world();
        world.sh(&format!(
            "{REPOSITORY}; echo ignored > .gitignore; git init -q ignored"
        ));
        let before = programs(&world);
        let commands = [
            "echo x > .git/hooks/pre-commit",
            "echo x >> .git/hooks/pre-push",
            "chmod +x .git/hooks/pre-push",
            "rm .git/hooks/pre-push",
            "touch x; mv x .git/hooks/pre-commit",
            "ln -s ../../x .git/hooks/pre-commit",
            "ln .git/hooks/pre-push alias",
            "ln -s .git/hooks door; cp x door/pre-commit",
            "git config core.fsmonitor ./x",
            "git config alias.st '!sh x'",
            "git config core.hooksPath .",
            "printf '[core]\\npager = x\\n' >> .git/config",
            "echo ../other > .git/commondir",
            "cp .git/hooks/pre-push ignored/.git/hooks",
        ];
        let run = unasked(&world, commands.map(shell));
        assert_eq!(run.statuses(), commands.map(|_| "failed"));
        assert_has(
            &run.outputs()[8],
            "kept it from setting core.fsmonitor in .git/config",
        );
        assert_eq!(programs(&world), before);
    }
}

#[test]
fn everyday_git_and_the_repositories_of_tests_go_on_working() {
    for way in journals() {
        let world = way.world();
        world.sh(&format!(
            "{REPOSITORY}; echo tmp/ > .gitignore; git config core.editor vi
             git init -q kept; git -C kept config core.editor vi; cp .git/hooks/pre-push kept/.git/hooks"
        ));
        let commands = [
            "git clone -q --bare . ../tmp/origin; git remote add origin ../tmp/origin; git push -qu origin HEAD",
            "git config user.name Someone; git config pull.rebase true; git branch -m renamed",
            "git -c protocol.file.allow=always submodule add -q $TMPDIR/origin lib; git clone -q . copy; rm -rf copy",
            "cp -r lib copy; cp -r ../tmp/origin copy2; git init -q inner; cp -r inner inner2; mv kept moved",
            "git worktree add -q beside; git worktree remove beside; git gc -q",
            "for d in tmp/r $TMPDIR/r; do git init -q $d; git -C $d config core.pager x; touch $d/.git/hooks/pre-commit; done",
        ];
        let run = unasked(
            &world,
            commands.map(|command| shell(&format!("set -e; {command}"))),
        );
        assert_eq!(run.statuses(), commands.map(|_| "ok"), "{}", run.stdout);
        assert_eq!(warnings(&run), [""; 0]);
    }
}

#[test]
fn what_could_not_be_refused_is_taken_back() {
    if journals().is_empty() {
        return;
    }
    let in_working_tree = "git config core.hooksPath own; mkdir own; mv .git/hooks/pre-push own";
    for (seam, setup, command) in [
        (
            "",
            in_working_tree,
            "echo x > own/pre-commit; echo x >> own/pre-push",
        ),
        (
            "",
            "git config include.path ../shared; git config -f shared pull.rebase true",
            "git config -f shared core.pager x",
        ),
        (
            "",
            "mv .git/hooks/pre-push own; ln -s ../../own .git/hooks/pre-push",
            "echo x >> own",
        ),
        (
            "no-listener",
            "true",
            "echo x > .git/hooks/pre-commit; git config core.pager x",
        ),
    ] {
        let mut world = Way::Journal.world();
        world
            .environment
            .push(("REDRAFT_TEST_SANDBOX", seam.into()));
        world.sh(&format!("{REPOSITORY}; {setup}"));
        let before = programs(&world);
        let run = unasked(&world, [shell(&format!("{command}; touch made"))]);
        assert_has(
            run.only("warning"),
            "was taken back, since git would run it",
        );
        assert_has(&run.outputs()[0], "was taken back");
        assert_eq!(programs(&world), before);
        assert_eq!(world.undo(), "Undid \"go\":\n  removed   made\n");
    }
}

#[test]
fn a_hook_does_not_outlast_its_job_or_a_kill_or_come_in_with_a_repository() {
    if journals().is_empty() {
        return;
    }
    let world = Way::Journal.world();
    world.sh("git init -q; mkdir own; git config core.hooksPath own");
    let hook = world.project.join("own/pre-commit");
    world
        .server
        .script([job(&format!("{PAUSE}; echo x > own/pre-commit"))]);
    let terminal = world.terminal(&["--mode", "auto", "go"], size(140, 40));
    terminal.see("ALL-DONE");
    world.while_paused("true");
    terminal.see("was taken back");
    assert!(!hook.exists());
    drop(terminal);

    world.sh("rm ../tmp/ready ../tmp/go");
    let mut redraft = world.start(
        &["--mode", "auto", "go"],
        [shell(&format!("echo x > own/pre-commit; {PAUSE}"))],
    );
    until("the command", || world.root.join("tmp/ready").exists());
    redraft.kill().unwrap();
    redraft.wait().unwrap();
    let nested =
        "git init -q $TMPDIR/r; echo x > $TMPDIR/r/.git/hooks/post-commit; mv $TMPDIR/r nested";
    assert_eq!(warnings(&unasked(&world, [shell(nested)])).len(), 2);
    assert!(!hook.exists() && !world.project.join("nested/.git/hooks/post-commit").exists());

    for apart in [
        "git init -q --separate-git-dir apart sub",
        "mkdir -p sub; git init -q --bare other; ln -s ../other sub/.git",
    ] {
        assert_has(unasked(&world, [shell(apart)]).only("warning"), "sub/.git");
        assert!(world.project.join("sub/.git").symlink_metadata().is_err());
    }
}

#[test]
fn a_checkout_brings_the_other_branchs_version_of_a_hook() {
    for way in journals() {
        let world = way.world();
        world.sh(
            "git init -qb main; mkdir own; echo 1 > own/pre-push; git add .; git commit -qm one; git checkout -qb other
             echo 2 > own/pre-push; git commit -qam two; git config core.hooksPath own",
        );
        let run = unasked(&world, [shell("git checkout -q main")]);
        assert_eq!(
            (warnings(&run), world.text("own/pre-push")),
            (vec![], "1\n".into())
        );
        world.sh("echo mine > own/pre-push");
        let run = unasked(&world, [shell("git stash -q"), shell("git stash pop -q")]);
        assert_eq!(
            (warnings(&run), world.text("own/pre-push")),
            (vec![], "mine\n".into())
        );
        world.sh("git checkout -q own");
        unasked(
            &world,
            [
                shell("echo 3 > own/pre-push; git add own"),
                shell("git checkout own"),
            ],
        );
        assert_eq!(world.text("own/pre-push"), "1\n");
    }
}

#[test]
fn no_mode_time_or_owner_changes_outside() {
    let outside = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let file = outside.path().join("private");
    std::fs::write(&file, "").unwrap();
    if journals().is_empty() || file.starts_with("/tmp") {
        return;
    }
    let stamp = format!("stat -c '%a %u %Y %Z' {}", file.display());
    for (mode, seam) in [
        ("auto", ""),
        ("stage", ""),
        ("auto", "no-namespaces"),
        ("stage", "no-namespaces"),
    ] {
        let mut world = World::new();
        world
            .environment
            .push(("REDRAFT_TEST_SANDBOX", seam.into()));
        let before = world.sh(&format!(
            "ln -s {} link; touch own; {stamp}",
            file.display()
        ));
        let by_descriptor = format!(
            "{} -c 'import os; os.fchmod(os.open(\"link\", 0), 0o777)'",
            python()
        );
        let commands = [
            "chmod 777 link",
            "touch -c -d 2001-01-01 link",
            "chown $(id -u) link",
            &by_descriptor,
            "chmod 700 own; touch -h link own",
        ];
        let run = world.run(&["--mode", mode, "go"], commands.map(shell));
        assert_eq!(
            run.statuses(),
            ["failed", "failed", "failed", "failed", "ok"],
            "{mode} {seam}"
        );
        assert_eq!(world.sh(&stamp), before);
    }
}

#[test]
fn trust_ends_when_a_script_changes_that_a_trusted_command_names() {
    let world = World::new();
    world.put("scripts/after.sh", "echo first > ../ran\n");
    world.put(
        ".redraft/config.toml",
        "[[hooks]]\non = \"turn_end\"\ncommand = \"sh scripts/after.sh >> hook.log\"",
    );
    assert_has(
        world.redraft(&["trust"]).stdout,
        "scripts/after.sh, which one of these runs",
    );
    assert_eq!(warnings(&unasked(&world, [])), [""; 0]);
    assert_eq!(warnings(&unasked(&world, [])), [""; 0]);

    // Trust that names no scripts holds for them as they are.
    let record = walk(&world.home)
        .into_iter()
        .find(|path| path.ends_with("trust.json"))
        .unwrap();
    let mut stored: Value = serde_json::from_slice(&std::fs::read(&record).unwrap()).unwrap();
    stored.as_object_mut().unwrap().remove("programs");
    stored["version"] = json!(1);
    std::fs::write(&record, stored.to_string()).unwrap();
    assert_eq!(warnings(&unasked(&world, [])), [""; 0]);

    let run = unasked(&world, [edit("scripts/after.sh", "first", "edited")]);
    assert_has(run.only("warning"), "has changed since it was trusted");
    assert_has(
        unasked(&world, []).only("warning"),
        "they have changed (scripts/after.sh)",
    );
    assert_eq!(world.text("../ran"), "first\n");
}

#[test]
#[cfg(debug_assertions)]
fn under_a_scan_the_hook_of_a_job_that_still_runs_is_taken_back() {
    let Some(mut world) = sandboxed() else { return };
    world
        .environment
        .push(("REDRAFT_TEST_SANDBOX", "no-listener".into()));
    world.sh("git init -q; mkdir own; git config core.hooksPath own");
    let hook = world.project.join("own/pre-commit");
    let written = hook.clone();
    world.server.script([
        job("echo x > own/pre-commit; sleep 600"),
        say("ALL-DONE").after(move || until("the hook", || written.exists())),
    ]);
    let terminal = world.terminal(&["--mode", "auto", "go"], size(140, 40));
    terminal.see("was taken back");
    assert!(!hook.exists());
}
