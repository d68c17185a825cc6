//! What earlier versions have stored opens whole.

use std::fs;
use std::path::Path;

use crate::support::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

fn world_from(fixture: impl AsRef<Path>) -> World {
    let world = World::new();
    let fixture = Path::new(FIXTURES).join(fixture);
    // The folders are named after the project's path, which differs in each run.
    world.turn([]);
    let sessions = world.message_files()[0]
        .ancestors()
        .nth(2)
        .unwrap()
        .to_owned();
    fs::remove_dir_all(&sessions).unwrap();
    let in_home = |folder: &str| world.home.join(folder).join(sessions.file_name().unwrap());
    for (from, to) in [
        ("sessions", in_home("sessions")),
        ("about", in_home("projects")),
        ("stages", in_home("stages")),
        ("project", world.project.clone()),
    ] {
        let from = fixture.join(from);
        if from.exists() {
            for file in walk(&from).into_iter().filter(|path| path.is_file()) {
                world.put(
                    to.join(file.strip_prefix(&from).unwrap()),
                    fs::read(&file).unwrap(),
                );
            }
        }
    }
    world
}

#[test]
fn a_home_stored_in_format_1_opens_whole() {
    let world = world_from("home-1");
    let stored: Vec<_> = world
        .message_files()
        .into_iter()
        .map(|path| (fs::read(&path).unwrap(), path))
        .collect();
    world.redraft(&["undo"]).ends_with(0);
    assert_eq!(
        world.entries(),
        [".redraft", ".redraft/config.toml", "a.txt"]
    );
    assert_eq!(world.text("a.txt"), "old\r\n");
    let run = world.next_turn([call(
        "write_to_file",
        json!({ "path": "cut.txt", "content": "two\n", "continues": true }),
    )]);
    assert!(
        run.events("warning").is_empty()
            && stored
                .iter()
                .all(|(bytes, path)| fs::read(path).unwrap() == *bytes)
    );
    assert_eq!(world.text("cut.txt"), "one\ntwo\n");
    assert_has(world.server.told("user").concat(), "the first prompt");
    let rules = world.redraft(&["rules"]).stdout;
    ["git push *", "touch made"]
        .iter()
        .for_each(|rule| assert_has(&rules, rule));
    #[cfg(unix)]
    {
        let mut terminal = world.terminal(&[], size(80, 24));
        terminal.see("test/scripted");
        terminal.press("\x12", "an earlier prompt");
    }
}

#[cfg(unix)]
#[test]
fn a_home_with_a_patch_and_a_stage_opens_whole() {
    let world = world_from("home-1-staged");
    assert_has(
        world.redraft(&["stage", "diff"]).ends_with(0).stdout,
        "+staged",
    );
    world.redraft(&["stage", "apply"]).ends_with(0);
    assert_eq!(world.text("a.txt"), "1\r\n\r\n\r\n2\r\n");
    assert_eq!(world.text("made.txt"), "staged\n");
    for _step in ["the apply", "the staged turn", "the patch and its command"] {
        world.redraft(&["undo"]).ends_with(0);
    }
    assert_eq!(world.entries(), ["a.txt", "gone.txt", "old.txt"]);
    assert_eq!(world.text("a.txt"), "one\r\n\r\n\r\ntwo\r\n");
    let terminal = world.terminal(&["-c"], size(120, 60));
    for shown in ["the first prompt", "The patch is in.", "the second prompt"] {
        terminal.see(shown);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_overlay_keeps_its_cautions_and_an_apply_before_it_is_undone() {
    if crate::sandbox::contained().is_none() {
        return;
    }
    let world = world_from("home-1-applied");
    let refused = world.redraft(&["stage", "apply"]).ends_with(1);
    assert_has(
        refused.stderr,
        "unread.txt (it replaces a file that the model has not read)",
    );
    world.redraft(&["undo"]).ends_with(0);
    assert_has(
        world.redraft(&["undo"]).ends_with(0).stdout,
        "Those changes are staged again",
    );
    assert_eq!(world.entries(), ["a.txt", "gone.txt", "unread.txt"]);
    assert_eq!(world.text("a.txt"), "one\n");
    let staged = world.redraft(&["stage", "diff"]).stdout;
    for line in ["-one\n+two\n", "-bye\n", "+new\n"] {
        assert_has(&staged, line);
    }
    assert!(!staged.contains("replaced"), "{staged}");
}

#[cfg(unix)]
#[test]
fn a_discard_is_undone_with_its_conflict() {
    let world = world_from("home-1-discarded");
    world.redraft(&["undo"]).ends_with(0);
    let refused = world.redraft(&["stage", "apply"]).ends_with(1);
    assert_has(refused.stderr, "conflict with the stage in b.txt.");
    world
        .redraft(&["stage", "apply", "--path", "a.txt"])
        .ends_with(0);
    assert_eq!(
        [world.text("a.txt"), world.text("b.txt")],
        ["model\n", "mine\n"]
    );
}

#[cfg(unix)]
#[test]
fn hooks_sub_agents_a_rewind_a_failure_and_the_mode_are_read_from_format_1() {
    let world = world_from("home-1-notes");
    let mut terminal = world.terminal(&["-c"], size(120, 60));
    for shown in ["Changed 2 files", "a made-up refusal", "back in auto mode"] {
        terminal.see(shown);
    }
    world.server.script([say("The third answer.")]);
    terminal.command("/retry", "The third answer.");
    let told = world.server.requests().pop().unwrap().body.to_string();
    for note in [
        "From the hook",
        "Rule of d.",
        "has rewound the conversation",
    ] {
        assert_eq!(told.matches(note).count(), 1, "{note}");
    }
    terminal.wait_until_idle();
    terminal.command("/undo", "Undid the rewound turns");
    terminal.command("/undo", "what the background job `sleep 100` does");
    assert_eq!(world.entries(), ["d", "d/AGENTS.md", "d/a.txt"]);
}

#[cfg(unix)]
#[test]
fn format_2_opens_with_its_attempts_verdicts_commits_and_recorded_command() {
    let unpacked = tempfile::tempdir().unwrap();
    let tar = std::process::Command::new("tar")
        .args(["xzf", &format!("{FIXTURES}/home-2.tar.gz")])
        .current_dir(&unpacked)
        .output();
    Run::from(tar.unwrap()).ends_with(0);
    let world = world_from(&unpacked);
    world.configure("[check]\ncommands = ['grep -q two a.txt']");

    let mut terminal = world.terminal(&["-c"], size(140, 60));
    for shown in ["the first prompt", "Count to two", "the third prompt"] {
        terminal.see(shown);
    }
    terminal.command("/stage", "›2  passed");
    // The project's files are new ones here, so a verdict that was stored for them no longer counts.
    terminal.see(" 1  out of date");
    drop(terminal);
    assert_has(
        world.redraft(&["stage", "diff", "--attempt", "1"]).stdout,
        "+three",
    );
    world.redraft(&["stage", "apply"]).ends_with(0);
    assert_eq!(world.text("b.txt"), "berry\n");

    for _step in [
        "the apply",
        "the attempt",
        "the commit",
        "its turn",
        "the command",
    ] {
        world.redraft(&["undo"]).ends_with(0);
    }
    assert_eq!(world.sh("git log --format=%s"), "Start\n");
    assert_eq!(world.sh("git status --porcelain"), "");
    assert_eq!(world.text("local.db"), "rows\n");
}
