//! What is different on Windows and macOS.

use crate::support::*;

#[test]
fn a_file_is_one_file_in_any_case() {
    let world = World::new();
    world.put("Src/Main.rs", "a\n");
    world.put(".redraftignore", "secret\n");
    world.put("secret", "walnut");
    let shouted = world
        .project
        .join("src/main.rs")
        .to_str()
        .unwrap()
        .to_uppercase();
    let run = world.turn([
        read("src/main.rs"),
        write(&shouted, "b\n"),
        read("SECRET"),
        write(".GIT/config", "x"),
    ]);
    assert_eq!(run.statuses(), ["ok", "ok", "rejected", "rejected"]);
    assert_has(&run.outputs()[1], "Changed Src/Main.rs");
    assert_eq!(
        world.entries(),
        [".redraftignore", "Src", "Src/Main.rs", "secret"]
    );
    world.redraft(&["undo"]).ends_with(0);
    assert_eq!(world.text("Src/Main.rs"), "a\n");
}

#[test]
fn a_hard_link_and_a_long_path_survive_a_change_and_its_undo() {
    let (world, long) = (World::new(), ["folder-of-some-length"; 15].join("/"));
    std::fs::hard_link(world.put("one", "a\n"), world.project.join("twin")).unwrap();
    let run = world.turn([
        edit("one", "a", "b"),
        write(&long, "x"),
        edit(&long, "x", "y"),
    ]);
    assert_eq!(
        (run.statuses().join(" "), world.text("twin")),
        ("ok ok ok".into(), "b\n".into())
    );
    world.redraft(&["undo"]).ends_with(0);
    assert_eq!(
        (world.entries().len(), world.text("twin")),
        (2, "a\n".into())
    );
}

#[cfg(windows)]
mod windows {
    use std::os::windows::fs::OpenOptionsExt;

    use super::*;

    #[test]
    fn a_replaced_file_keeps_its_access_list() {
        let world = World::new();
        let file = world.put("private", "a\n");
        let icacls = |arguments: &[&str]| {
            let mut icacls = std::process::Command::new("icacls");
            Run::from(icacls.arg(&file).args(arguments).output().unwrap()).stdout
        };
        icacls(&["/inheritance:d"]);
        let before = icacls(&[]);
        if before.is_empty() {
            return skip("this icacls shows no lists");
        }
        assert_eq!(world.turn([edit("private", "a", "b")]).statuses(), ["ok"]);
        assert_eq!(icacls(&[]), before);
    }

    #[test]
    fn either_slash_and_a_drive_letter_lead_inside_and_a_device_or_a_stream_is_refused() {
        let world = World::new();
        let verbatim = format!(r"\\?\{}\c", world.project.display());
        let paths = [
            r"d\a",
            "d/b",
            &verbatim,
            r"..\out",
            r"\out",
            "nul",
            r"d\COM1.txt",
            "c::$DATA",
            ".git./config",
        ];
        let run = world.turn(paths.map(|path| write(path, path)));
        assert_eq!(
            run.statuses().join(" "),
            "ok ok ok rejected rejected failed failed failed failed",
            "{run:?}"
        );
        assert_eq!(world.entries(), ["c", "d", "d/a", "d/b"]);
    }

    #[test]
    fn a_rename_that_changes_only_case_is_undone() {
        let mut world = World::new();
        world.put("Src/notes.txt", "walnut");
        // Wine ignores a rename that changes only case, so each goes by way of another name.
        with_tool(
            &mut world,
            "ren Src\\notes.txt t\r\nren Src\\t NOTES.txt\r\nmove Src t\r\nmove t src",
            "",
        );
        world.run(&["--mode", "full", "go"], [call("own", json!({}))]);
        assert_eq!(world.entries(), ["src", "src/NOTES.txt"]);
        world.redraft(&["undo"]).ends_with(0);
        assert_eq!(world.entries(), ["Src", "Src/notes.txt"]);
        assert_eq!(world.text("Src/notes.txt"), "walnut");
    }

    #[test]
    fn a_file_that_another_program_holds_is_left_whole_with_one_report() {
        const SHARE_READING: u32 = 1;
        let world = World::new();
        let _held = std::fs::File::options()
            .read(true)
            .share_mode(SHARE_READING)
            .open(world.put("f", "a\n"))
            .unwrap();
        assert_eq!(world.turn([edit("f", "a", "b")]).statuses(), ["failed"]);
        assert_eq!(
            (world.entries(), world.text("f")),
            (vec!["f".into()], "a\n".into())
        );
    }

    fn with_tool(world: &mut World, script: &str, more: &str) {
        world.put("../bin/own.cmd", format!("@echo off\r\n{script}\r\n"));
        world.put(
            "../home/tools/own.toml",
            format!("description = \"x\"\ncommand = [\"own\"]\n{more}"),
        );
        let system = std::env::var_os("PATH").unwrap();
        let folders = std::env::split_paths(&system).chain([world.root.join("bin")]);
        world
            .environment
            .push(("PATH", std::env::join_paths(folders).unwrap()));
    }

    #[test]
    fn a_batch_file_is_found_by_its_bare_name_and_what_it_changes_is_undone() {
        let mut world = World::new();
        with_tool(&mut world, "echo made>f\r\necho heron", "");
        let run = world.run(&["--mode", "full", "go"], [call("own", json!({}))]);
        assert_eq!(
            (run.outputs(), world.entries()),
            (vec!["heron".into()], vec!["f".into()])
        );
        world.redraft(&["undo"]).ends_with(0);
        assert!(world.entries().is_empty());
    }

    #[test]
    fn a_timeout_stops_the_whole_tree() {
        let (mut world, gate) = (World::new(), Gate::default());
        world.put("spin.cmd", "@echo off\r\n:again\r\ngoto again\r\n");
        with_tool(&mut world, "cmd /c spin.cmd >held", "timeout_seconds = 3");
        let child = world.start(
            &["--mode", "full", "go"],
            [call("own", json!({})), say("done").held_halfway(&gate)],
        );
        gate.wait_until_reached();
        // It cannot be opened alone while the grandchild has it.
        let alone = || {
            std::fs::File::options()
                .write(true)
                .share_mode(0)
                .open(world.project.join("held"))
        };
        until("the grandchild to end", || alone().is_ok());
        gate.open();
        assert_has(&finish(child).outputs()[0], "timed out");
    }
}
