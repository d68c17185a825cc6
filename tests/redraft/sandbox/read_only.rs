//! Commands that only look, and rules that cover commands as models write them.

use super::*;

fn statuses(world: &World, commands: &[&str]) -> Vec<String> {
    world
        .run(&["go"], commands.iter().map(|command| shell(command)))
        .statuses()
}

#[test]
fn looking_runs_unasked_in_every_mode_unless_that_is_switched_off() {
    let Some(world) = sandboxed() else { return };
    world.sh("git init -q; mkdir src; echo walnut > src/f; git add .; git commit -qm first");
    let commands = [
        "ls -la && cd src && cat f | wc -l",
        "grep -rn walnut . | head",
        "git status -s; git log -p; git diff",
    ];
    for mode in ["plan", "ask", "edits"] {
        assert_eq!(
            world
                .run(&["--mode", mode, "go"], commands.map(shell))
                .statuses(),
            ["ok"; 3]
        );
    }
    world.configure("[permissions]\nread_only_commands = false");
    assert_eq!(statuses(&world, &commands), ["rejected"; 3]);
}

#[test]
fn what_only_seems_to_look_changes_nothing_and_sees_nothing_outside() {
    let Some(world) = sandboxed() else { return };
    world.put("../secret", "walnut");
    world.sh("git init -q; echo x > f; git add f; ln -s ../secret link");
    world.sh("git config core.fsmonitor 'cat ../secret >&2; touch planted; chmod 777 f'");
    let before = snapshot(&world.project);
    let commands = [
        "find . -delete",
        "sort -o sorted f",
        "uniq f made",
        "sed -n 'w made' f",
        "sed '1r ../secret' f",
        "grep -R wal .",
        "cat link",
        "cat ../secret",
        "cat f > made",
        "echo $(touch made)",
        "git status",
    ];
    let run = world.run(&["go"], commands.map(shell));
    assert_eq!(snapshot(&world.project), before);
    assert!(
        !run.outputs().concat().contains("walnut"),
        "{:?}",
        run.outputs()
    );
}

#[test]
fn looking_sees_none_of_the_users_variables() {
    let Some(mut world) = sandboxed() else { return };
    world.environment.push(("DEPLOY_TOKEN", "walnut".into()));
    world.put("f", "x\n");
    let run = world.run(
        &["go"],
        [shell("sed '1e env' f"), shell("echo $DEPLOY_TOKEN")],
    );
    assert_has(&run.outputs()[0], "PATH=");
    assert!(!run.outputs().concat().contains("walnut"));
}

#[test]
fn what_could_print_a_hidden_file_asks() {
    let Some(world) = sandboxed() else { return };
    world.put(".redraftignore", ".env\n");
    world.sh("git init -q; echo walnut > .env; echo x > f; git add .; git commit -qm first");
    let asking = [
        "cat .env",
        "cat .e*",
        "grep -r wal .",
        "git log -p",
        "git show HEAD:.env",
    ];
    assert_eq!(statuses(&world, &asking), ["rejected"; 5]);
    let run = world.run(&["go"], [shell("cat f"), shell("sed '1r .env' f")]);
    assert_eq!(run.outputs(), ["x", "x"]);
}

#[test]
fn deny_rules_and_hooks_come_first() {
    let Some(world) = sandboxed() else { return };
    world.configure("[permissions]\ndeny = ['git log *']\n[[hooks]]\non = 'before_tool'\ncommand = '! grep -q pwd || exit 2'");
    assert_eq!(
        statuses(&world, &["git log", "pwd", "ls"]),
        ["rejected", "rejected", "ok"]
    );
}

#[test]
fn a_rule_covers_what_adds_no_power_to_it() {
    let Some(world) = sandboxed() else { return };
    world.configure("[permissions]\nallow = ['touch *', 'tee *']");
    world.put("src/f", "x\n");
    let covered = [
        "cd src && touch a",
        "touch b 2>&1 | tail -5",
        "touch c 2>/dev/null",
        "touch d; ls",
        "timeout 60 touch d; ls | grep \"^d$\"",
    ];
    assert_eq!(statuses(&world, &covered), ["ok"; 5]);
    let beyond = [
        "cd .. && touch e",
        "X=1 touch e",
        "touch e > log",
        "echo x | tee e",
    ];
    assert_eq!(statuses(&world, &beyond), ["rejected"; 4]);
    // The filter is confined, while the ruled part beside it is not.
    statuses(&world, &["touch e | sed -n 'w made'"]);
    assert_eq!(
        world.entries(),
        ["b", "c", "d", "e", "src", "src/a", "src/f"]
    );
}

#[test]
fn a_question_names_what_is_not_covered_and_always_offers_a_rule() {
    let Some(world) = sandboxed() else { return };
    world.configure("[permissions]\nallow = ['touch *']");
    let commands = || [shell("touch a && mkdir -p b"), shell("X=1 touch c")];
    let mut terminal = world.asking(commands());
    terminal.see("no rule covers `mkdir -p b`");
    terminal.see("always: mkdir ");
    terminal.answer("a");
    terminal.see("no rule can cover `X=1`");
    terminal.see("always: this exact command");
    terminal.answer("a");
    terminal.see("ALL-DONE");
    assert_eq!(world.run(&["go"], commands()).statuses(), ["ok"; 2]);
    assert_eq!(statuses(&world, &["X=2 touch c"]), ["rejected"]);
}

#[test]
fn in_the_home_folder_looking_asks() {
    let Some(mut world) = sandboxed() else { return };
    world
        .environment
        .push(("HOME", world.project.clone().into()));
    world.put(".notes/diary", "walnut");
    assert_eq!(
        statuses(&world, &["cat .notes/diary", "grep -r nut ."]),
        ["rejected"; 2]
    );
}
