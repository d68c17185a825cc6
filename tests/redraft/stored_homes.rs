//! What earlier versions have stored opens whole.

use std::fs;
use std::path::Path;

use crate::support::*;

fn world_from(fixture: &str) -> World {
    let world = World::new();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures")
        .join(fixture);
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
