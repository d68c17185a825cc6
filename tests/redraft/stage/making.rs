//! Which kind of stage is made, what is said of it, and its limits.

#[cfg(target_os = "linux")]
use super::overlay;
use super::{each_kind_for_commands, project, project_for_commands, set_line};
use crate::support::*;

#[cfg(target_os = "linux")]
#[test]
fn an_overlay_is_at_the_projects_path_even_if_that_has_odd_characters() {
    let Some(mut world) = overlay() else { return };
    let odd = world.root.join("a, b:c\\d");
    std::fs::rename(&world.project, &odd).unwrap();
    world.project = odd;
    let run = world.staged([set_line(1, "model"), shell("pwd -P")]);
    assert_eq!(run.outputs()[1], world.project.display().to_string());
    assert!(run.events("notice").is_empty());
    assert_has(
        world.server.situation().concat(),
        "at the project's own path",
    );
}

#[cfg(debug_assertions)]
#[cfg(target_os = "linux")]
#[test]
fn without_namespaces_it_is_a_copy_and_both_are_told_unless_an_overlay_was_demanded() {
    let Some(mut world) = project_for_commands("overlay", "") else {
        return;
    };
    world
        .environment
        .push(("REDRAFT_TEST_SANDBOX", "no-namespaces".into()));
    let before = snapshot(&world.project);
    world.server.forget_requests();
    let refused = world
        .run(&["--mode", "stage", "go"], [set_line(1, "model")])
        .ends_with(1);
    assert_has(
        refused.only("error"),
        "no overlay can be had here, because this machine gives no namespaces",
    );
    assert!(world.server.requests().is_empty());

    world.configure("");
    let leak = format!(
        "grep -c model app.py; echo leak > {}/leak",
        world.project.display()
    );
    let run = world.staged([set_line(1, "model"), shell(&leak)]);
    assert_has(run.only("notice"), "a copy of the project");
    assert_has(world.server.situation().concat(), "in a copy at");
    assert!(
        run.outputs()[1].starts_with("1\n") && run.statuses()[1] == "failed",
        "{run:?}"
    );
    assert_eq!(snapshot(&world.project), before);
}

#[cfg(debug_assertions)]
#[cfg(target_os = "linux")]
#[test]
fn without_a_sandbox_commands_ask() {
    for mut world in each_kind_for_commands() {
        world
            .environment
            .push(("REDRAFT_TEST_SANDBOX", "no-landlock".into()));
        let run = world.staged([set_line(1, "model"), shell("cat app.py")]);
        assert_eq!(run.statuses(), ["ok", "rejected"]);
        assert_has(&run.outputs()[1], "there is no sandbox here");
    }
}

#[test]
fn a_home_inside_the_project_gets_a_copy_without_that_home() {
    let Some(mut world) = project_for_commands("auto", "") else {
        return;
    };
    let home = world.project.join("home");
    std::fs::rename(&world.home, &home).unwrap();
    world.environment.push(("REDRAFT_HOME", home.into()));
    let run = world.staged([set_line(1, "model"), shell("grep -c model app.py; ls")]);
    assert_has(run.only("notice"), "data folder lies inside the project");
    assert_eq!(run.outputs()[1], "1\napp.py\nbuild\nsrc");
    assert_eq!(run.staged_files(), ["modified app.py"]);
}

#[test]
fn a_large_project_is_copied_only_after_a_yes() {
    let world = project("copy", "copy_bytes = 100");
    let refused = world.run(&["--mode", "stage", "go"], []).ends_with(1);
    assert_has(
        refused.only("error"),
        "over 100 bytes of the project here (stage.copy_bytes)",
    );
    assert_eq!(world.sh("find ../home/stages -mindepth 2"), "");

    world.server.script([set_line(1, "model")]);
    let mut terminal = world.terminal(&["--mode", "stage", "my-prompt"], size(100, 30));
    terminal.see("1. Copy it");
    terminal.answer("n");
    terminal.see("› my-prompt");
    terminal.press("\r", "1. Copy it");
    terminal.answer("1");
    terminal.see("Staged in a copy: 1 file");
}

#[test]
fn past_its_quota_the_turn_ends_and_the_next_one_can_free_room() {
    for kind in super::KINDS {
        let Some(world) = project_for_commands(kind, "[limits]\nstage_bytes = 100000") else {
            return;
        };
        let answers = [
            set_line(1, "model"),
            shell("head -c 200000 /dev/zero > build/big"),
            write("never", ""),
        ];
        let run = world.run(&["--mode", "stage", "go"], answers).ends_with(1);
        assert_has(run.only("error"), "limits.stage_bytes");
        assert_eq!(run.staged_files(), ["modified app.py"]);
        let run = world.staged_again([shell("rm build/big"), write("later", "")]);
        assert_has(
            world.server.told("user").concat(),
            "First delete what is not needed",
        );
        assert_eq!(run.staged_files(), ["modified app.py", "added later"]);
    }
}

#[test]
fn what_a_command_wrote_right_before_a_kill_is_staged() {
    for world in each_kind_for_commands() {
        let begun = world.signals().join("begun");
        let command = format!("echo half > half; touch {}; sleep 100", begun.display());
        let mut child = world.start(&["--mode", "stage", "go"], [shell(&command)]);
        until("the command to begin", || begun.exists());
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_has(world.stage(&["diff"]), "+half");
        world.stage(&["apply"]);
        assert_eq!(world.text("half"), "half\n");
    }
}

/// Root mounts an overlay with rights that nobody else has, so root's tests alone prove too little.
#[cfg(target_os = "linux")]
#[test]
fn an_ordinary_user_gets_an_overlay_and_its_commands_get_no_rights_from_that() {
    use std::os::unix::process::CommandExt;
    const NOBODY: u32 = 65534;
    let Some(world) = overlay() else { return };
    let mut command = world.command(&[]);
    if rustix::process::geteuid().is_root() {
        // The build folder may be closed to that user.
        world.sh(&format!("ln {BINARY} ../redraft || cp {BINARY} ../redraft; find .. ! -name redraft -exec chown {NOBODY}:{NOBODY} {{}} +"));
        command = std::process::Command::new(world.root.join("redraft"));
        command
            .current_dir(&world.project)
            .env_clear()
            .envs(world.environment.clone())
            .uid(NOBODY)
            .gid(NOBODY);
    }
    let work = "rm -r src; mkdir src; echo x > src/new; mkdir -p build/closed/in; chmod 500 build/closed; grep CapEff /proc/self/status";
    world.server.script([set_line(1, "model"), shell(work)]);
    let run = Run::from(
        command
            .args(["run", "--json", "--mode", "stage", "go"])
            .output()
            .unwrap(),
    );
    if run.stdout.contains("gives no namespaces") {
        return;
    }
    assert_eq!(
        run.staged_files(),
        ["modified app.py", "deleted src/lib.py", "added src/new"],
        "{run:?}"
    );
    assert_has(&run.outputs()[1], "0000000000000000");
    world.stage(&["discard"]);
}
