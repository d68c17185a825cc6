//! What the model is told of where it is.

use super::*;

#[test]
fn the_model_is_told_the_date_the_branch_the_top_and_the_sandbox() {
    let Some(world) = sandboxed() else { return };
    world.sh("git init -qb walnut; echo .venv > .gitignore; mkdir .venv src; touch src/a; git add .; git commit -qm first");
    world.put(".redraftignore", "secret\n");
    world.put("secret", "");
    world.turn([]);
    let [date, project, mode] = &world.server.situation()[..] else {
        panic!("{:?}", world.server.situation());
    };
    assert_has(date, "Today is 20");
    assert_has(project, "Git branch: walnut, 2 paths uncommitted");
    assert_has(project, "src/. Ignored by git: .venv/");
    assert!(!project.contains("secret"));
    assert_has(mode, "Mode: auto");
    assert_has(mode, "hosts that the user allows");
}

#[test]
fn only_a_change_of_mode_is_told_again_and_a_compaction_loses_nothing() {
    let world = World::new();
    world.run(&["one"], []);
    world.run(&["-c", "two"], [write("f", "x")]);
    assert_eq!(world.server.situation().len(), 3);
    world.run(&["-c", "--mode", "plan", "three"], []);
    assert_eq!(world.server.situation().len(), 4);

    let mut terminal = world.terminal(&["-c", "--mode", "plan"], size(120, 30));
    terminal.command("/compact", "Compacted");
    world.server.script([say("FOURTH")]);
    terminal.command("four", "FOURTH");
    let situation = world.server.situation().concat();
    assert_has(&situation, "Today is");
    assert_has(&situation, "Plan mode is on");
}

#[test]
fn asking_git_for_the_state_runs_nothing_that_was_planted() {
    let world = World::new();
    world.sh("git init -q; echo 'f filter=x' > .gitattributes; echo 1 > f; git add .; echo 2 > f");
    world.sh(
        "git config core.fsmonitor 'touch planted'; git config filter.x.clean 'touch planted; cat'",
    );
    world.run(&["go"], []).ends_with(0);
    assert!(!world.project.join("planted").exists());
}
