//! From the stage, or from a turn, into the user's git.

#[cfg(debug_assertions)]
mod faults;
#[cfg(unix)]
mod hooks;

use super::review::reviewing;
use super::{app_with, each_kind, project, set_line, with_identity};
use crate::support::*;

const LOG: &str = "git log --format=%s";
const STATUS: &str = "git status --short --branch";

fn repository() -> World {
    with_identity(project("auto", ""))
}

/// They have one edit in the index and another beside it, both in the file that the model changes.
fn busy_user(world: World) -> World {
    let world = with_identity(world);
    world.put("app.py", app_with(&[(2, "added")]));
    world.sh("git add app.py; echo notes > untracked");
    world.put("app.py", app_with(&[(2, "added"), (10, "saved")]));
    world.staged([set_line(30, "model"), write("new.py", "x = 1\n")]);
    world
}

fn refused(world: &World, arguments: &[&str]) -> String {
    let state =
        "git status --short --branch; git for-each-ref; git ls-files --stage; git worktree list";
    let (files, git, staged) = (files_of(world), world.sh(state), world.stage(&["diff"]));
    let run = world
        .redraft(&[&["stage", "apply", "--commit", "Try"], arguments].concat())
        .ends_with(1);
    assert_eq!(
        (files_of(world), world.sh(state), world.stage(&["diff"])),
        (files, git, staged)
    );
    run.stderr
}

fn files_of(world: &World) -> Tree {
    let mut files = snapshot(&world.project);
    files.retain(|path, _| !std::path::Path::new(path).starts_with(".git"));
    files
}

#[test]
fn a_commit_has_none_of_the_users_work_and_undo_takes_it_back() {
    for world in each_kind().map(busy_user) {
        let (files, status) = (files_of(&world), world.sh(STATUS));
        world.stage(&["apply", "--commit", "Name it"]);
        assert_eq!(world.sh("git show HEAD:app.py"), app_with(&[(30, "model")]));
        assert_eq!(
            world.sh("git show :app.py"),
            app_with(&[(2, "added"), (30, "model")])
        );
        assert_eq!(
            world.text("app.py"),
            app_with(&[(2, "added"), (10, "saved"), (30, "model")])
        );
        assert_eq!(
            world.sh("git show --format='%s by %an' --name-only"),
            "Name it by Tester\n\napp.py\nnew.py\n"
        );
        assert_eq!(world.sh(STATUS), status);

        world.redraft(&["undo"]).ends_with(0);
        assert_eq!(
            (world.sh(LOG), files_of(&world), world.sh(STATUS)),
            ("one\n".into(), files, status.clone())
        );
        assert_eq!(world.sh("git show :app.py"), app_with(&[(2, "added")]));
        assert_has(world.stage(&["diff"]), "+value_30 = model");
        world.redraft(&["redo"]).ends_with(0);
        assert_eq!(
            (world.sh(LOG), world.sh(STATUS)),
            ("Name it\none\n".into(), status)
        );
    }
}

#[test]
fn undo_leaves_a_commit_that_something_stands_on() {
    let push =
        "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main";
    for then in ["git commit -qm mine", "git switch -qc other", push] {
        let world = busy_user(project("auto", ""));
        world.stage(&["apply", "--commit", "Name it"]);
        world.sh(then);
        let state = || {
            (
                world.sh("git for-each-ref"),
                world.sh(STATUS),
                files_of(&world),
            )
        };
        let before = state();
        assert_has(world.redraft(&["undo"]).ends_with(1).stderr, "git revert");
        assert_eq!(state(), before, "{then}");
    }
}

#[test]
fn a_new_branch_gets_the_commit_and_the_working_tree_nothing() {
    for world in each_kind().map(busy_user) {
        let (files, status) = (files_of(&world), world.sh(STATUS));
        assert_has(refused(&world, &["--branch", "main"]), "already exists");
        assert_has(
            refused(&world, &["--branch", "no good"]),
            "not a valid branch name",
        );
        world.stage(&["apply", "--commit", "Name it", "--branch", "topic"]);
        assert_eq!(
            world.sh("git show topic:app.py"),
            app_with(&[(30, "model")])
        );
        assert_eq!(
            (files_of(&world), world.sh(STATUS), world.stages().len()),
            (files, status, 0)
        );
        assert_eq!(world.sh("git worktree list").lines().count(), 1);

        world.redraft(&["undo"]).ends_with(0);
        assert_eq!(world.sh("git branch"), "* main\n");
        assert_has(world.stage(&["diff"]), "+value_30 = model");
    }
}

#[test]
fn changes_that_rest_on_uncommitted_work_are_refused() {
    for (users, path, old) in [
        ("echo 'lib = 2' > src/lib.py", "src/lib.py", "= 2"),
        ("echo 'own = 2' > own.py", "own.py", "= 2"),
    ] {
        let world = repository();
        world.sh(users);
        world.staged([edit(path, old, "= 3"), set_line(1, "model")]);
        assert_has(
            refused(&world, &[]),
            &format!("the changes to {path} rest on work that is not committed"),
        );
    }
}

#[test]
fn git_stores_line_ends_as_it_is_set_to_and_takes_no_ignored_file() {
    let world = repository();
    world.put("dos.txt", "one\r\ntwo\r\n");
    world.sh("echo '*.txt text eol=crlf' > .gitattributes; git add .; git commit -qm two");
    world.staged([
        edit("dos.txt", "two", "three"),
        write("build/made", "x"),
        write("ä 'b'.py", "x\n"),
    ]);
    world.stage(&["apply", "--commit", "Name it"]);
    assert_eq!(world.sh("git show HEAD:dos.txt; git show --format= --name-only | wc -l | tr -d ' '; git status --short"), "one\nthree\n2\n");
    assert_eq!(
        [world.text("dos.txt"), world.text("build/made")],
        ["one\r\nthree\r\n", "x"]
    );
}

#[test]
fn a_first_commit_a_detached_head_and_a_linked_working_tree_work_alike() {
    for setup in [
        "git update-ref -d HEAD; git rm -qr --cached .",
        "git checkout -q --detach",
        "git worktree add -q ../linked -b side",
    ] {
        let mut world = repository();
        world.sh(setup);
        if setup.contains("linked") {
            world.project = world.root.join("linked");
        }
        let state = "git rev-parse -q --verify HEAD || true; git status --short";
        let before = world.sh(state);
        world.staged([write("new.py", "x = 1\n")]);
        world.stage(&["apply", "--commit", "Name it"]);
        assert_eq!(
            world.sh("git show --format=%s --name-only; git status --short new.py"),
            "Name it\n\nnew.py\n",
            "{setup}"
        );
        world.redraft(&["undo"]).ends_with(0);
        assert_eq!(world.sh(state), before, "{setup}");
    }
}

#[test]
fn the_marks_in_the_index_stay() {
    for mark in ["--skip-worktree", "--assume-unchanged"] {
        let world = repository();
        world.sh(&format!("git update-index {mark} app.py"));
        world.put("app.py", app_with(&[(2, "private")]));
        let marks = world.sh("git ls-files -v");
        world.staged([set_line(30, "model")]);
        world.stage(&["apply", "--commit", "Name it"]);
        assert_eq!(
            (
                world.sh("git ls-files -v"),
                world.sh("git show HEAD:app.py")
            ),
            (marks.clone(), app_with(&[(30, "model")]))
        );
        world.redraft(&["undo"]).ends_with(0);
        assert_eq!(
            (world.sh("git ls-files -v"), world.sh("git show :app.py")),
            (marks, numbered(40))
        );
    }
}

#[test]
fn commit_leaves_out_what_the_user_has_reverted_and_can_take_earlier_turns_later() {
    let world = repository();
    world.server.script([write("first", "1\n")]);
    let mut terminal = world.terminal(&["--mode", "edits", "go"], size(100, 30));
    terminal.see("ALL-DONE");
    world.server.script([
        set_line(5, "kept"),
        set_line(30, "reverted"),
        write("junk", "x"),
        say("SECOND"),
    ]);
    terminal.command("more", "SECOND");
    world.sh("rm junk");
    world.put("app.py", app_with(&[(5, "kept")]));
    terminal.command("/commit", "SUMMARY");
    terminal.press("\r", "Committed 1 file");
    assert_eq!(world.sh("git status --short"), "?? first\n");
    world.server.script_summaries([say("Add the first")]);
    terminal.command("/commit all", "Add the first");
    terminal.press("\r", "\"Add the first\"");
    assert_eq!(world.sh("git status --short"), "");
}

#[test]
fn commit_refuses_a_stash_that_the_agent_has_popped() {
    let Some(world) = super::project_for_commands("auto", "").map(with_identity) else {
        return;
    };
    world.sh("echo mine >> app.py; git stash -q");
    world.server.script([shell("git stash pop -q")]);
    let mut terminal = world.terminal(&["--mode", "auto", "go"], size(140, 30));
    terminal.see("ALL-DONE");
    terminal.command("/commit", "has popped a stash of yours");
}

#[test]
fn commit_refuses_a_stash_that_the_agent_has_applied_and_minds_no_other() {
    let (edit, new_file) = ("echo mine >> app.py", "echo mine > src/own.py");
    for (users, command, outcome) in [
        (edit, "git stash apply -q", "in app.py from a stash"),
        (
            edit,
            "git stash show -p | git apply",
            "in app.py from a stash",
        ),
        (new_file, "git stash apply -q", "in src/own.py from a stash"),
        (
            "rm src/lib.py",
            "git stash apply -q",
            "in src/lib.py from a stash",
        ),
        (edit, "echo other >> app.py", "SUMMARY"),
        (edit, "git stash -q; git stash apply -q", "SUMMARY"),
    ] {
        let Some(world) = super::project_for_commands("auto", "").map(with_identity) else {
            return;
        };
        world.sh(&format!("{users}; git stash -qu"));
        world.server.script([
            set_line(5, "before"),
            shell("git add -u"),
            shell(command),
            set_line(9, "after"),
        ]);
        let mut terminal = world.terminal(&["--mode", "auto", "go"], size(140, 30));
        terminal.see("ALL-DONE");
        terminal.command("/commit", outcome);
    }
}

#[test]
fn a_task_that_starts_like_a_review_is_still_the_task() {
    let world = repository();
    world.server.script([write("first", "1\n")]);
    let mut terminal = world.terminal(&["--mode", "edits", "Review the parser"], size(100, 30));
    terminal.see("ALL-DONE");
    world.server.script([say("NO-FAULT")]);
    terminal.command("/review", "NO-FAULT");
    terminal.command("/commit", "SUMMARY");
    let asked = world.server.told("user").concat();
    assert_has(&asked, "[The user asked]\nReview the parser");
    assert_eq!(asked.matches("[The user asked]").count(), 1);
}

#[test]
fn an_open_merge_and_a_missing_repository_are_named() {
    let world = busy_user(project("auto", ""));
    world.sh("git rev-parse HEAD > .git/MERGE_HEAD");
    assert_has(refused(&world, &[]), "finish or abort that first");
    let world = World::new();
    world.staged([write("a", "a")]);
    assert_has(
        world
            .redraft(&["stage", "apply", "--commit", "x"])
            .ends_with(1)
            .stderr,
        "no git repository",
    );
    assert_eq!(world.entries(), [""; 0]);
}

#[test]
fn one_key_offers_a_drafted_message_and_enter_commits() {
    let world = repository();
    let mut terminal = reviewing(&world, 80, 24, [set_line(20, "model"), write("b", "b\n")]);
    terminal.press("\t", "› [x] b");
    terminal.answer("x");
    terminal.see("apply 1 of 2");
    world
        .server
        .script_summaries([say("```\nSet the value\n\nIt was wrong.\n```")]);
    terminal.answer("g");
    terminal.see("Commit 1 file, +1 -1, to main");
    terminal.see("It was wrong.");
    let asked = world.server.told("user").concat();
    assert_has(&asked, "[A recent message]\none");
    assert_has(&asked, "+value_20 = model");

    terminal.press(" twice", "Set the value twice");
    terminal.press(ESC, "apply 1 of 2");
    terminal.answer("g");
    terminal.see("Set the value twice");
    terminal.press("\r", "Committed 1 file");
    assert_eq!(
        world.sh("git show --format=%B --name-only"),
        "Set the value twice\n\nIt was wrong.\n\n\napp.py\n"
    );

    terminal.command("/stage", "[ ] b");
    terminal.answer("x");
    terminal.see("[x] b");
    world.server.script_summaries([say("Add b, at last")]);
    terminal.answer("g");
    terminal.see("Add b, at last");
    terminal.press("\t", "add-b-at-last");
    terminal.press("\r", "the new branch");
    assert_eq!(
        world.sh("git show add-b-at-last:b; git status --short"),
        "b\n"
    );
}

#[test]
fn what_happens_while_the_message_is_written_stops_the_commit() {
    let Some(world) = super::project_for_commands("auto", "[check]\ncommands = ['true']") else {
        return;
    };
    let world = with_identity(world);
    let mut terminal = reviewing(&world, 140, 40, [set_line(20, "model")]);
    world.server.script_summaries([say("Set the value")]);
    terminal.answer("g");
    terminal.see("Set the value");
    world.put("src/lib.py", "saved = 1\n");
    terminal.send("\r");
    terminal.see_no("Set the value");
    terminal.see("Checks passed");

    terminal.answer("g");
    terminal.see("Set the value");
    world.sh("git switch -qc release");
    terminal.press("\r", "switched branches meanwhile");
    assert_eq!(world.sh("git log --all --format=%s"), "one\n");
}

#[test]
fn a_commit_in_another_mode_warns_of_a_secret_and_its_diff_leaves_out_a_save() {
    let world = repository();
    world.put(".env", "API_TOKEN=q8Zr2LmX0vTb7KpW4nYd\n");
    let saved = app_with(&[(20, "model"), (2, "mine")]);
    world.server.script([
        set_line(20, "model"),
        world.saving("app.py", &saved, set_line(30, "later")),
        shell("cp .env example"),
    ]);
    let mut terminal = world.terminal(&["--mode", "full", "go"], size(140, 40));
    terminal.see("2 files, +3 -2");
    terminal.wait_until_idle();
    terminal.command("/commit", "example: it brings a secret (API_TOKEN)");
}

#[test]
fn commit_takes_the_last_turn_in_another_mode() {
    let world = repository();
    world.put("app.py", app_with(&[(2, "mine")]));
    world.server.script([write("first", "1\n")]);
    let mut terminal = world.terminal(&["--mode", "edits", "go"], size(100, 30));
    terminal.see("ALL-DONE");
    world.server.script([set_line(20, "model"), say("SECOND")]);
    terminal.command("more", "SECOND");
    world.put(
        "app.py",
        app_with(&[(2, "mine"), (20, "model"), (35, "later")]),
    );
    world.server.script_summaries([say("Set the value")]);
    terminal.command("/commit", "Set the value");
    terminal.press("\r", "Committed 1 file");
    assert_eq!(world.sh("git show HEAD:app.py"), app_with(&[(20, "model")]));
    terminal.command("/commit", "/commit all takes the earlier ones");

    terminal.command("/undo", "Undid the commit");
    assert_eq!(
        world.sh("git log --format=%s; git status --short"),
        "one\n M app.py\n?? first\n"
    );
    world.server.script_summaries([say("Do both")]);
    terminal.command("/commit all", "Do both");
    terminal.press("\r", "Committed 2 files");
    assert_eq!(world.sh("git status --short"), " M app.py\n");
}

#[test]
fn an_apply_on_another_branch_says_so_first() {
    let world = repository();
    let mut terminal = reviewing(&world, 140, 40, [write("b", "b\n")]);
    world.sh("git switch -qc other");
    terminal.answer("y");
    terminal.see("Apply it on this branch");
    assert!(!world.project.join("b").exists());
    terminal.answer("1");
    terminal.see("Applied 1 file");
}
