//! A commit with the user's hooks and their signing program.

use super::*;

#[test]
fn a_hook_that_objects_changes_nothing() {
    for world in each_kind().map(busy_user) {
        world.put_program(
            ".git/hooks/pre-commit",
            "git diff --cached --name-only; exit 1",
        );
        for arguments in [&[][..], &["--branch", "topic"]] {
            assert_has(refused(&world, arguments), "git says:\napp.py\nnew.py");
        }
    }
}

#[test]
fn what_a_hook_formats_is_committed_unless_it_brings_the_users_work_along() {
    let world = busy_user(project("auto", ""));
    world.put_program(
        ".git/hooks/pre-commit",
        "git add -u; for f in app.*; do echo later >> $f; done",
    );
    let run = world
        .redraft(&["stage", "apply", "--commit", "Try"])
        .ends_with(1);
    assert_has(run.stderr, "a hook added your own changes in app.py to");
    assert_eq!(world.sh(LOG), "one\n");

    world.put_program(".git/hooks/pre-commit", "git add -A");
    assert_has(
        refused(&world, &[]),
        "a hook added your own changes in app.py, untracked",
    );

    world.put_program(
        ".git/hooks/pre-commit",
        "for f in new.*; do echo 'x = 2' > $f; git add $f; done",
    );
    world.put_program(".git/hooks/commit-msg", "echo 'Change-Id: 1' >> \"$1\"");
    world.stage(&["apply", "--commit", "Name it"]);
    assert_eq!(world.sh("git show HEAD:new.py; git status --short new.py; git log -1 --format=%B | grep -c Change-Id"), "x = 2\n1\n");
    world.redraft(&["undo"]).ends_with(0);
    assert_eq!(
        (world.sh(LOG), world.project.join("new.py").exists()),
        ("one\n".into(), false)
    );
}

#[test]
fn a_commit_whose_contents_cannot_be_told_is_taken_back() {
    let world = busy_user(project("auto", ""));
    world.put_program(".git/hooks/post-commit", "echo junk > \"$GIT_INDEX_FILE\"");
    assert_has(refused(&world, &[]), "index");
}

#[test]
fn a_change_to_what_a_hook_runs_has_a_caution() {
    let world = repository();
    world.put_program("tools/lint.sh", "true");
    world.sh("git add .; git commit -qm two");
    world.put_program(".git/hooks/pre-commit", "sh tools/lint.sh");
    world.staged([
        edit("tools/lint.sh", "true", "touch ran"),
        set_line(1, "model"),
    ]);
    let error = refused(&world, &[]);
    assert!(
        error.contains("tools/lint.sh") && error.contains("hook") && !error.contains("app.py"),
        "{error}"
    );
}

/// Like `pre-commit`, it puts the user's work aside, and back only on Ctrl+C and after a while.
fn with_stashing_hook() -> World {
    let world = repository();
    world.put("notes", "mine\n");
    let put_back = "trap 'sleep 1; mv .git/aside notes; echo put-back; exit 1' INT";
    world.put_program(
        ".git/hooks/pre-commit",
        &format!("mv notes .git/aside; {put_back}; {}", world.pause()),
    );
    world
}

#[test]
fn esc_lets_a_hook_put_back_what_it_has_stashed() {
    let world = with_stashing_hook();
    let mut terminal = reviewing(&world, 140, 40, [set_line(20, "model")]);
    terminal.answer("g");
    terminal.see("SUMMARY");
    terminal.send("\r");
    until("the hook", || world.signals().join("ready").exists());
    terminal.press(ESC, "All is still staged");
    terminal.see("put-back");
    assert_eq!(
        world.sh("git log --format=%s; git status --short"),
        "one\n?? notes\n"
    );
}

#[test]
fn ctrl_c_does_so_in_a_script() {
    let world = with_stashing_hook();
    world.staged([set_line(20, "model")]);
    let child = world
        .command(&["stage", "apply", "--commit", "Try"])
        .spawn()
        .unwrap();
    until("the hook", || world.signals().join("ready").exists());
    signal(child.id(), rustix::process::Signal::INT);
    finish(child).ends_with(130);
    assert_eq!(
        world.sh("git log --format=%s; git status --short"),
        "one\n?? notes\n"
    );
    assert_has(world.stage(&["diff"]), "+value_20 = model");
}

#[test]
fn on_a_new_branch_a_hook_has_its_tools_and_reaches_nothing_else() {
    let world = repository();
    world.sh(
        "echo node_modules/ >> .gitignore; git commit -qam two; git config core.hooksPath .husky/_",
    );
    world.put(".husky/_/.gitignore", "*");
    world.put_program(
        "node_modules/.bin/tool",
        "mkdir -p build; echo new > build/out; echo made > made; git add .",
    );
    world.put_program(".husky/_/pre-commit", "node_modules/.bin/tool");
    world.staged([set_line(20, "model")]);
    let files = files_of(&world);
    world.stage(&["apply", "--commit", "Name it", "--branch", "topic"]);
    assert_eq!(
        (
            world.sh("git show --format= --name-only topic"),
            files_of(&world)
        ),
        ("app.py\nmade\n".into(), files)
    );

    world.put_program("node_modules/.bin/tool", "git add -f .");
    world.staged([set_line(20, "model")]);
    assert_has(refused(&world, &["--branch", "other"]), "a hook added");
}

#[test]
fn a_commit_that_a_hook_makes_afterwards_is_not_taken_for_ours() {
    let world = repository();
    world.put_program(
        ".git/hooks/post-commit",
        "git -c core.hooksPath=/none commit -q --allow-empty -m bump",
    );
    world.staged([set_line(20, "model")]);
    assert_has(
        world.stage(&["apply", "--commit", "Name it"]),
        world.sh("git rev-parse --short=7 HEAD~").trim(),
    );
    world.redraft(&["undo"]).ends_with(1);
}

#[test]
fn a_signing_program_can_ask_at_the_terminal() {
    let world = repository();
    let signer = world.put_program(
        "../signer",
        "cat > /dev/null; printf 'Passphrase: ' > /dev/tty; read word < /dev/tty\n\
         printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\\n%s\\n-----END PGP SIGNATURE-----\\n' \"$word\"",
    );
    world.sh(&format!(
        "git config commit.gpgsign true; git config gpg.program {}",
        signer.display()
    ));
    let mut terminal = reviewing(&world, 140, 40, [set_line(20, "model")]);
    world.server.script_summaries([say("Set the value")]);
    terminal.answer("g");
    terminal.see("Set the value");
    terminal.send("\r");
    until("the signer to ask", || {
        terminal.output().contains("Passphrase:")
    });
    terminal.press("sesame\r", "Committed 1 file");
    assert_has(world.sh("git cat-file commit HEAD"), "sesame");
}
