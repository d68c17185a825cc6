//! `redraft stage list`, `diff`, `apply` and `discard`.

use super::{app_with, each_kind, each_kind_for_commands, project, project_for_commands, set_line};
use crate::support::*;

#[test]
fn git_applies_the_patch_of_every_kind_of_change() {
    for world in each_kind_for_commands() {
        world.sh(r"printf 'a\r\nb\r\n' > crlf; printf 'caf\351\n' > latin; printf '\0\1' > binary; printf end > open; ln -s crlf link; : > empty; echo x > becomes-link; cp -a . ../twin");
        world.staged([shell(
            r#"printf 'a\r\nc\r\n' > crlf; printf '\350\n' >> latin; head -c 300 /dev/urandom > binary; echo ' more' >> open
            ln -sfn open link; rm empty; : > new-empty; ln -sf open becomes-link; chmod +x app.py; mv src/lib.py 'src/a "b" é.py'
            echo t > "$(printf 'tab\there\377')"; echo n > 'with space'"#,
        )]);
        std::fs::write(world.root.join("patch"), world.stage(&["diff"])).unwrap();
        world.sh("cd ../twin; git apply ../patch");
        world.stage(&["apply"]);
        world.sh("diff -r --no-dereference -x .git . ../twin; test -x ../twin/app.py");
        assert_eq!(world.bytes("latin"), b"caf\xe9\n\xe8\n");
    }
}

#[test]
fn a_file_that_was_moved_and_edited_is_one_rename_up_to_its_undo() {
    for world in each_kind_for_commands() {
        world.sh(r"(printf '\0'; seq 100) > binary; cp -a . ../twin");
        let before = snapshot(&world.project);
        let run = world.staged([
            set_line(30, "model"),
            shell("mv app.py src/main.py; mv binary data; echo 101 >> data"),
        ]);
        assert_eq!(run.staged_files(), ["renamed data", "renamed src/main.py"]);
        let listed = world.stages().remove(0);
        assert_eq!(
            [&listed["files"], &listed["added"], &listed["removed"]],
            [2, 1, 1]
        );
        std::fs::write(world.root.join("patch"), world.stage(&["diff"])).unwrap();
        world.sh("cd ../twin; git apply ../patch");

        assert_has(world.stage(&["apply"]), "Applied 2 files");
        world.sh("diff -r -x .git . ../twin");
        assert_eq!(world.text("src/main.py"), app_with(&[(30, "model")]));
        world.redraft(&["undo"]).ends_with(0);
        assert_eq!(snapshot(&world.project), before);
        assert_eq!(world.stages()[0]["files"], 2);
    }
}

#[test]
fn the_list_has_each_session_with_changes_and_the_newest_is_the_default() {
    let Some(world) = project_for_commands("auto", "") else {
        return;
    };
    let first = world
        .staged([set_line(1, "first"), write("new", "a\nb\n")])
        .field("done", "session")
        .remove(0);
    world.staged([set_line(30, "second")]);
    world.staged([shell("touch app.py")]);
    let stages = world.stages();
    assert_eq!(stages.len(), 2);
    let mut older = stages[1].clone();
    assert!(older["bytes"].take().as_u64().unwrap() > 0);
    assert_eq!(
        older,
        json!({ "session": first, "title": "go", "files": 2, "added": 3, "removed": 1, "bytes": null, "verdict": "unchecked", "findings": [], "attempts": [] })
    );

    world.stage(&["discard"]);
    assert_has(world.stage(&["diff"]), "+value_1 = first");
    assert_has(
        world
            .redraft(&["stage", "apply", "nonsense"])
            .ends_with(2)
            .stderr,
        "no session",
    );
    world.stage(&["apply", &first]);
    assert_eq!(world.text("app.py"), app_with(&[(1, "first")]));
    assert_has(
        world.redraft(&["stage", "apply"]).ends_with(1).stderr,
        "nothing is staged",
    );
    assert_eq!(world.sh("find ../home/stages -mindepth 2"), "");
}

#[test]
fn a_file_with_a_caution_is_staged_unasked_and_applied_only_by_name() {
    for world in each_kind_for_commands() {
        let run = world.staged([
            write("app.py", "unread\n"),
            shell("echo '{}' > .mcp.json; echo x > src/a; echo y > src/b"),
        ]);
        assert_eq!(run.statuses(), ["ok", "ok"]);
        let before = snapshot(&world.project);
        for arguments in [&["stage", "apply"][..], &["stage", "apply", "--path", "."]] {
            let refusal = world.redraft(arguments).ends_with(1).stderr;
            assert_has(
                &refusal,
                ".mcp.json (the path is protected), app.py (it replaces a file that the model has \
                 not read)",
            );
        }
        assert_has(
            world
                .redraft(&["stage", "apply", "--path", "src", "--path", "typo"])
                .ends_with(1)
                .stderr,
            "typo is not staged",
        );
        assert_eq!(snapshot(&world.project), before);

        assert_has(
            world.stage(&["apply", "--path", "./src/", "--path", "app.py"]),
            "Still staged: 1 file",
        );
        assert_eq!(
            [world.text("src/b"), world.text("app.py")],
            ["y\n", "unread\n"]
        );
        world.staged_again([]);
        assert_has(world.server.told("user").concat(), "stay staged: .mcp.json");
    }
}

#[test]
fn a_stage_in_use_can_be_read_but_not_applied() {
    for world in each_kind() {
        let gate = Gate::default();
        let child = world.start(
            &["--mode", "stage", "go"],
            [set_line(1, "model"), say("wait").held_halfway(&gate)],
        );
        gate.wait_until_reached();
        assert_has(world.stage(&["diff"]), "+value_1 = model");
        assert_has(
            world.redraft(&["stage", "apply"]).ends_with(1).stderr,
            "open in another redraft",
        );
        gate.open();
        finish(child).ends_with(0);
    }
}

#[test]
fn a_script_in_another_mode_is_warned_of_the_staged_changes() {
    let Some(world) = project_for_commands("auto", "") else {
        return;
    };
    world.staged([set_line(1, "model")]);
    let run = world.next_turn([shell("grep -c model app.py")]);
    assert_has(run.only("warning"), "without this session's 1 staged file");
    assert_has(&run.outputs()[0], "0");
    assert_eq!(world.stages().len(), 1);
}

#[test]
fn a_damaged_record_is_named_and_can_be_discarded() {
    let world = project("auto", "");
    world.staged([set_line(1, "model")]);
    let store = |record: &str| {
        world.sh(&format!(
            "for record in ../home/stages/*/*/stage.json; do echo '{record}' > $record; done"
        ))
    };
    store(r#"{"version":99}"#);
    assert_has(
        world.redraft(&["stage", "discard"]).ends_with(1).stderr,
        "newer redraft",
    );
    store("{");
    let before = snapshot(&world.project);
    assert_has(
        world
            .run(&["--mode", "stage", "-c", "go"], [set_line(2, "x")])
            .ends_with(1)
            .only("error"),
        "stage discard",
    );
    world.stage(&["discard"]);
    assert_eq!(
        world.staged_again([set_line(2, "x")]).staged_files(),
        ["modified app.py"]
    );
    assert_eq!(snapshot(&world.project), before);
}

#[test]
fn what_undo_has_no_room_for_is_not_applied_and_a_discard_says_that_it_is_lost() {
    let Some(world) = project_for_commands("auto", "[limits]\nundo_bytes = 50000") else {
        return;
    };
    world.sh("seq 20000 > big");
    world.staged([shell("echo more >> big")]);
    assert_has(
        world.redraft(&["stage", "apply"]).ends_with(1).stderr,
        "limits.undo_bytes",
    );
    assert_has(world.stage(&["discard"]), "Undo cannot bring back big");
}

#[test]
fn a_very_large_file_lands_with_its_holes_and_is_undone() {
    let Some(world) = project_for_commands("auto", "") else {
        return;
    };
    let run = world.staged([shell("mv src/lib.py huge; truncate -s 501M huge")]);
    assert_eq!(run.staged_files(), ["added huge", "deleted src/lib.py"]);
    assert_has(
        world.redraft(&["stage", "diff"]).stderr,
        "huge is staged too (new file, too large to show)",
    );
    world.stage(&["apply"]);
    assert_eq!(
        world.sh("head -1 huge; find huge -size +500M; test $(du -k huge | cut -f1) -lt 5000"),
        "lib = 1\nhuge\n"
    );
    world.redraft(&["undo"]).ends_with(0);
    assert_eq!(world.sh("git status --short"), "");
    assert_eq!(world.stages()[0]["files"], 2);
}
