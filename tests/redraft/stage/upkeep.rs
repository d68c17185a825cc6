//! No stage is a dead end, and nothing piles up.

use super::{each_kind, each_view, project, project_for_commands, set_line};
use crate::support::*;

impl World {
    fn rename_project(&mut self, how: &str) {
        self.sh(&format!("cd ..; {how}"));
        self.project = self.root.join("renamed");
    }

    fn count_stored(&self, pattern: &str) -> usize {
        self.sh(&format!("ls -d ../home/{pattern} 2> /dev/null || true"))
            .lines()
            .count()
    }
}

#[test]
fn sessions_stages_and_undo_follow_a_renamed_project() {
    for mut world in each_view() {
        world.turn([edit("src/lib.py", "1", "2")]);
        world.staged_again([set_line(1, "model"), shell("git branch topic")]);
        world.rename_project("mv project renamed");
        assert_eq!(world.stages().len(), 1);
        assert_eq!(
            world
                .staged_again([shell("grep -c model app.py; git log --format=%s topic")])
                .outputs(),
            ["1\none"]
        );
        world.stage(&["apply"]);
        for _ in 0..3 {
            world.redraft(&["undo"]).ends_with(0);
        }
        assert_eq!(world.sh("git status --short"), "");
        assert_eq!(world.count_stored("*/project-*"), 0);
    }
}

#[test]
fn a_session_that_is_open_while_its_project_moves_follows_once_it_is_closed() {
    let mut world = World::new();
    world.run(&["the first"], []);
    let mut open = world.terminal(&["the second"], size(120, 30));
    open.see("ALL-DONE");
    world.rename_project("mv project renamed");
    world.run(&["the third"], []);
    let listed = |world: &World| {
        let list = world.redraft(&["sessions"]).stdout;
        ["the first", "the second", "the third"].map(|title| list.contains(title))
    };
    assert_eq!(listed(&world), [true, false, true]);
    open.command("/quit", "");
    open.exit_code();
    assert_eq!(listed(&world), [true; 3]);
}

#[test]
fn a_project_that_was_moved_to_another_disk_is_found_by_a_sessions_id() {
    for mut world in each_kind() {
        let session = world
            .staged([set_line(1, "model")])
            .field("done", "session")
            .remove(0);
        world.rename_project("cp -R project renamed; rm -rf project");
        assert!(world.stages().is_empty());
        assert_has(world.stage(&["diff", &session]), "+value_1 = model");
        assert_has(
            &world.staged_again([read("app.py")]).outputs()[0],
            "= model",
        );
    }
}

#[test]
fn stages_share_a_snapshot_and_one_that_nothing_needs_goes() {
    let world = project("auto", "");
    world.staged([set_line(1, "model")]);
    world.put("src/lib.py", "lib = 2\n");
    assert_eq!(world.staged([read("src/lib.py")]).outputs(), ["lib = 2\n"]);
    let snapshots = || world.count_stored("projects/*/snapshots/*/files");
    assert_eq!((snapshots(), world.count_stored("stages/*/*")), (1, 1));

    world.sh("mkdir many; cd many; touch $(seq 400)");
    world.staged([read("app.py")]);
    assert_eq!(snapshots(), 2);
    world.stage(&["discard"]);
    world.staged([read("app.py")]);
    assert_eq!(snapshots(), 1);
}

#[test]
fn a_stage_that_a_kill_has_left_empty_goes_by_itself() {
    let world = project("auto", "");
    let gate = Gate::default();
    let mut child = world.start(
        &["--mode", "stage", "go"],
        [say("thinking for long").held_halfway(&gate)],
    );
    gate.wait_until_reached();
    child.kill().and_then(|()| child.wait()).unwrap();
    gate.open();
    world.sh("touch -t 202001010000 ../home/stages/*/*");
    world.staged([read("app.py")]);
    assert_eq!(world.count_stored("stages/*/*"), 0);
}

#[test]
fn a_stage_is_applied_and_worked_on_without_its_view() {
    for world in each_kind() {
        world.staged([set_line(1, "model"), write("new", "new\n")]);
        world.sh("rm -rf ../home/projects/*/snapshots; rm -rf ../home/stages/*/*/files");
        world.stage(&["apply", "--path", "new"]);
        assert_has(
            &world.staged_again([read("app.py")]).outputs()[0],
            "= model",
        );
    }
}

#[test]
fn scratch_work_costs_no_real_undo() {
    let Some(world) = project_for_commands("auto", "[limits]\nundo_bytes = 200000") else {
        return;
    };
    world.put("notes", "n".repeat(30_000));
    world.turn([shell("rm notes")]);
    let scratch = (0..5).map(|n| shell(&format!("head -c 6000{n} /dev/urandom > scratch")));
    let session = world.redraft(&["sessions", "--json"]).stdout;
    let session = serde_json::from_str::<Value>(&session).unwrap()[0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    world.staged(scratch);
    world.run(&["--resume", &session, "hello"], []).ends_with(0);
    world.redraft(&["undo"]).ends_with(0);
    assert_eq!(world.text("notes").len(), 30_000);
}

#[test]
fn clean_shows_what_is_stored_and_removes_only_what_is_orphaned() {
    let mut world = project("auto", "");
    world.staged([set_line(1, "model")]);
    let first = std::mem::replace(&mut world.project, world.root.join("other"));
    std::fs::create_dir(&world.project).unwrap();
    world.staged([write("kept", "1")]);
    std::fs::remove_dir_all(&first).unwrap();

    let shown = world.redraft(&["clean"]).ends_with(0);
    assert_has(
        &shown.stdout,
        &format!("{}  [gone]  (1 session", first.display()),
    );
    assert_has(
        &shown.stderr,
        "of 1 project that is gone, with 1 session and 1 stage",
    );
    assert_eq!(world.count_stored("*/project-*"), 3);
    world.redraft(&["clean", "--yes"]).ends_with(0);
    assert_eq!(world.count_stored("*/project-*"), 0);
    let left: Value = serde_json::from_str(&world.redraft(&["clean", "--json"]).stdout).unwrap();
    assert_eq!(
        (
            left.as_array().unwrap().len(),
            &left[0]["stages"],
            &left[0]["gone"]
        ),
        (1, &json!(1), &json!(false))
    );
}

/// The disk is a small file system in a mount namespace of the test's own.
#[cfg(target_os = "linux")]
#[test]
fn on_a_full_disk_the_model_can_free_room_and_the_stage_can_be_discarded() {
    let Some(world) = super::overlay() else {
        return;
    };
    let fill = || shell("cat /dev/zero > build/large");
    world.server.script([
        set_line(1, "model"),
        fill(),
        say("full"),
        shell("rm build/large"),
        write("later", "1"),
        fill(),
    ]);
    let script = format!(
        "set -e; cp $REDRAFT_HOME/config.toml ..; mount -t tmpfs -o size=4m none $REDRAFT_HOME; cp ../config.toml $REDRAFT_HOME
         {BINARY} run --mode stage go || true; {BINARY} run --mode stage -c 'go on' || true
         {BINARY} stage diff | grep '^+++'; {BINARY} stage discard; {BINARY} undo > /dev/null; {BINARY} stage apply; df --output=pcent $REDRAFT_HOME"
    );
    let mut command = std::process::Command::new("unshare");
    command
        .args(["-Urm", "sh", "-c", &script])
        .current_dir(&world.project)
        .env_clear()
        .envs(world.environment.clone());
    let run = Run::from(command.stdin(std::process::Stdio::null()).output().unwrap()).ends_with(0);
    assert_has(
        &run.stdout,
        "+++ b/app.py\n+++ b/later\nDiscarded the stage: 2 files, +2 -1. Undo brings it back.",
    );
    assert!(!run.stdout.contains("100%"), "{run:?}");
    assert_eq!(world.text("later"), "1");
}
