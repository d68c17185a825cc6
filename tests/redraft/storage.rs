use std::fs;

use crate::support::*;

fn three_prompts() -> World {
    let world = World::new();
    world.run(&["apple"], []).ends_with(0);
    world.run(&["-c", "banana"], [read("a")]).ends_with(0);
    world.run(&["-c", "cherry"], []).ends_with(0);
    world
}

#[test]
fn each_message_is_one_private_versioned_file() {
    let world = three_prompts();
    assert_eq!(world.message_files().len(), 9);
    for path in world.message_files() {
        assert_eq!(
            serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap()["version"],
            2
        );
    }
    #[cfg(unix)]
    for path in walk(&world.home)
        .iter()
        .filter(|path| !path.ends_with("config.toml"))
    {
        assert_eq!(
            std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o077,
            0,
            "{path:?}"
        );
    }
}

#[test]
fn any_damaged_file_costs_only_itself_and_is_left_alone() {
    for (index, damage) in ["", "{", "\0\0", "[]", "{\"version\":1}", "", "{", "", "{"]
        .into_iter()
        .enumerate()
    {
        let world = three_prompts();
        let path = &world.message_files()[index];
        let lost = fs::read_to_string(path).unwrap();
        fs::write(path, damage).unwrap();
        assert_has(world.next_turn([]).only("warning"), path.to_str().unwrap());
        let told = world.server.told("user").concat();
        assert!(
            ["apple", "banana", "cherry"]
                .iter()
                .all(|prompt| told.contains(prompt) != lost.contains(prompt)),
            "{told}"
        );
        assert_eq!(fs::read_to_string(path).unwrap(), damage);
    }
}

#[test]
fn a_session_cut_after_any_message_resumes_with_a_valid_history() {
    for kept in 1..7 {
        let world = World::new();
        world.turn([calls(&["a", "b", "c"].map(|path| {
            ("write_to_file", json!({ "path": path, "content": "x" }))
        }))]);
        world.message_files()[kept..]
            .iter()
            .for_each(|path| fs::remove_file(path).unwrap());
        assert!(world.next_turn([]).statuses().is_empty());
        if kept == 4 {
            let told = world.server.told("tool");
            told.iter()
                .zip(["Created", "outcome is unknown", "Not run"])
                .for_each(|(told, part)| assert_has(told, part));
        }
    }
}

#[test]
fn a_newer_format_is_refused_and_untouched() {
    const NEWER: &str = "{\"version\":999,\"anything\":1}\n";
    let world = three_prompts();
    fs::write(&world.message_files()[2], NEWER).unwrap();
    let before = snapshot(&world.home.join("sessions"));
    assert_has(
        world.run(&["-c", "go"], []).ends_with(1).stderr,
        "newer redraft",
    );
    assert_eq!(snapshot(&world.home.join("sessions")), before);

    let note = world.put(world.home.join("journal/note"), NEWER);
    assert_has(world.turn([]).only("warning"), "newer redraft");

    world.put(".redraft/config.toml", "");
    world.redraft(&["trust"]).ends_with(0);
    let trust = world.put(
        walk(&world.home)
            .iter()
            .find(|path| path.ends_with("trust.json"))
            .unwrap(),
        NEWER,
    );
    for command in [&["run", "go"][..], &["trust"]] {
        assert_has(world.redraft(command).ends_with(2).stderr, "newer redraft");
    }
    assert_eq!(
        [note, trust].map(|path| fs::read_to_string(path).unwrap()),
        [NEWER; 2]
    );
}

#[cfg(unix)]
#[test]
fn a_long_session_that_a_newer_version_went_on_with_does_not_open() {
    let world = three_prompts();
    let first = &world.message_files()[0];
    let name = |number: usize| first.with_file_name(format!("{number:06}-{:06}.json", number - 1));
    (10..600).for_each(|number| _ = fs::copy(first, name(number)).unwrap());
    fs::write(name(600), r#"{"version":3}"#).unwrap();
    assert_eq!(world.terminal(&["-c", "go"], size(100, 30)).exit_code(), 1);
}

#[test]
fn a_session_has_one_writer_until_that_one_ends() {
    let (world, gate) = (World::new(), Gate::default());
    let mut first = world.start(&["go"], [say("slow").held_halfway(&gate)]);
    gate.wait_until_reached();
    assert_has(
        world.run(&["-c", "me too"], []).ends_with(1).stderr,
        "open in another redraft",
    );
    first.kill().unwrap();
    first.wait().unwrap();
    world.next_turn([]);
}

#[test]
fn sessions_are_listed_and_resumed_by_id() {
    let world = World::new();
    let ids = ["first one", "second one"]
        .map(|prompt| world.run(&[prompt], []).field("done", "session").concat());
    let listed: Value =
        serde_json::from_str(&world.redraft(&["sessions", "--json"]).stdout).unwrap();
    assert_eq!(
        (&listed[0]["id"], &listed[1]["title"]),
        (&json!(ids[1]), &json!("first one"))
    );
    world.run(&["--resume", &ids[0], "more"], []).ends_with(0);
    assert_eq!(world.server.told("user"), ["first one", "more"]);
    assert!(world.redraft(&["sessions"]).stdout.starts_with(&ids[0]));
    assert_has(
        world
            .run(&["--resume", "nothing", "more"], [])
            .ends_with(2)
            .stderr,
        "`redraft sessions`",
    );
}

#[test]
fn a_failed_save_is_reported_once_and_tried_again() {
    let world = World::new();
    let obstacle = world.home.join("sessions");
    fs::write(&obstacle, "").unwrap();
    let run = world.turn([
        read("a"),
        say("done").after(move || fs::remove_file(obstacle).unwrap()),
    ]);
    assert_has(run.only("warning"), "not saved");
    assert_eq!(
        (&run.events("done")[0]["saved"], world.message_files().len()),
        (&json!(true), 5)
    );
}

#[test]
fn a_session_needs_no_title_file() {
    let world = three_prompts();
    let about = world.message_files()[0].with_file_name("about");
    fs::remove_file(&about)
        .and_then(|()| fs::create_dir(&about))
        .unwrap();
    assert!(world.next_turn([]).events("warning").is_empty());
    assert_has(world.redraft(&["sessions"]).stdout, "apple");
}
