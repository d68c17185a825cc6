//! What undo keeps within its quota, and what the user is told at the time.

use super::{Way, copies, journals, round_trip, unasked, warnings, ways};
use crate::support::*;

/// A project with three times as much untracked data as undo may keep.
fn crowded_world(way: Way) -> World {
    let world = way.world();
    world.configure("[limits]\nundo_bytes = 200_000");
    for number in 0..30 {
        world.put(
            format!("data/{number}"),
            format!("{number:9}\n").repeat(2000),
        );
    }
    world.put("a.py", numbered(100));
    world
}

#[test]
fn a_command_that_changes_nothing_costs_no_history() {
    for way in ways() {
        let world = crowded_world(way);
        unasked(&world, [edit("a.py", "= 50\n", "= 'x'\n")]);
        let history = copies(&world);
        let run = unasked(&world, [shell("ls"), shell("ls data")]);
        assert_eq!((copies(&world), warnings(&run)), (history, vec![]));
        world.redraft(&["undo"]).ends_with(0);
        assert_eq!(world.text("a.py"), numbered(100));
    }
}

#[test]
fn a_change_has_room_after_a_command_has_filled_the_quota() {
    let world = crowded_world(Way::Scan);
    round_trip(
        &world,
        [
            shell("ls"),
            edit("a.py", "= 50\n", "= 'x'\n"),
            write("data/7", "small\n"),
            shell("rm a.py"),
        ],
    );
}

#[test]
fn what_has_no_room_is_warned_of_once_and_named_at_the_undo() {
    let world = crowded_world(Way::Scan);
    world.put("big", "start\n".to_owned() + &"line\n".repeat(50_000));
    let run = unasked(
        &world,
        [
            edit("big", "start", "1"),
            edit("big", "1", "2"),
            write("new", "x"),
        ],
    );
    assert_has(
        run.only("warning"),
        "undo cannot bring back big (past the quota of 200 KB",
    );
    assert_has(
        world.redraft(&["undo"]).ends_with(0).stdout,
        "big (past the quota",
    );
    assert!(!world.project.join("new").exists());

    let warnings = unasked(&world, [shell("rm -r data")]).field("warning", "message");
    assert!(
        warnings[0].starts_with("undo cannot bring back data/") && warnings[0].ends_with(" more")
    );
}

#[test]
fn the_user_hears_when_older_history_gives_way() {
    let world = crowded_world(Way::Scan);
    let writes = (0..12).map(|number| unasked(&world, [write(&format!("data/{number}"), "x\n")]));
    let warnings: Vec<String> = writes
        .flat_map(|run| run.field("warning", "message"))
        .collect();
    assert_has(&warnings[0], "oldest changes can no longer be undone");
    world.redraft(&["undo"]).ends_with(0);
    assert_eq!(world.bytes("data/11").len(), 20_000);
}

#[test]
fn a_large_file_goes_back_whatever_was_done_to_it() {
    for way in ways() {
        for command in [
            "rm big",
            "mv big moved",
            "echo > big",
            "chmod 600 big",
            "mv big moved; echo > moved",
            "mv small big",
            "seq 9000 > small",
            "seq 9000 > new",
            "cat big > packed; rm big",
        ] {
            let world = way.world();
            world.configure("[limits]\nfile_bytes = 10_000");
            world.sh("seq 8000 > big; echo 1 > small");
            assert_eq!(
                warnings(&round_trip(&world, [shell(command)])),
                [""; 0],
                "{command}"
            );
        }
    }
}

#[test]
fn a_move_needs_no_room() {
    for way in ways() {
        let world = way.world();
        world.configure("[limits]\nfile_bytes = 10_000\nundo_bytes = 100_000");
        world.sh("mkdir d; seq 90000 > d/big");
        assert_eq!(warnings(&round_trip(&world, [shell("mv d e")])), [""; 0]);
    }
}

#[test]
fn a_script_is_stopped_before_it_destroys_what_cannot_be_kept() {
    for way in journals() {
        for command in [
            "rm -r data",
            "for f in data/*; do : > $f; done",
            "rm ../tmp/big",
            "mv ../tmp/big data/1; rm data/1",
        ] {
            let world = crowded_world(way);
            world.sh("seq 90000 > ../tmp/big");
            let before = snapshot(&world.project);
            let run = unasked(
                &world,
                [shell(&format!("touch first; {command}; touch last"))],
            );
            assert_eq!(run.statuses(), ["failed"], "{command}");
            assert_has(
                &run.outputs()[0],
                "undo cannot keep a copy (past the quota of 200 KB",
            );
            assert!(!world.project.join("last").exists());
            world.undo();
            assert_eq!(
                differences(&snapshot(&world.project), &before),
                [].into(),
                "{command}"
            );
            assert_eq!(world.sh("tail -1 ../tmp/big"), "90000\n");
        }
    }
}

#[test]
fn the_user_decides_while_the_command_is_held_and_its_time_does_not_run_out() {
    if journals().is_empty() {
        return;
    }
    for (choice, is_left) in [("1", true), ("2", false)] {
        let world = crowded_world(Way::Journal);
        world.sh("seq 90000 > big");
        let command = json!({ "command": "cat big > packed; rm big", "timeout_seconds": 1 });
        world.server.script([call("execute_command", command)]);
        let mut terminal = world.terminal(&["--mode", "auto", "go"], size(140, 40));
        terminal.see("The command is removing big (528.9 KB)");
        let asked = std::time::Instant::now();
        until("the time limit to pass", || {
            asked.elapsed().as_millis() > 1100
        });
        terminal.answer(choice);
        terminal.see("ALL-DONE");
        terminal.command("/undo", "Undid");
        // What may be the only copy stays.
        let exists = ["big", "packed"].map(|name| world.project.join(name).exists());
        assert_eq!(exists, [is_left, !is_left], "{}", terminal.text());
    }
}

#[test]
fn what_can_be_built_again_yields_first_and_unasked() {
    for way in ways() {
        let world = way.world();
        world.configure("[limits]\nfile_bytes = 10_000\nundo_bytes = 200_000");
        world.sh(
            "printf 'bin/\nnode_modules/\n' > .gitignore; mkdir bin node_modules; echo mine > bin/deploy
             seq 20000 > survey; for n in $(seq 20); do seq $n 5000 > node_modules/$n; done",
        );
        let run = unasked(&world, [shell("rm -r node_modules; rm -r bin survey")]);
        assert_eq!(
            (run.statuses(), warnings(&run)),
            (vec!["ok".into()], vec![])
        );
        assert_has(
            world.undo(),
            "node_modules, wholly or in part (there was no room",
        );
        assert_eq!(world.sh("cat bin/deploy; tail -1 survey"), "mine\n20000\n");
    }
}

#[test]
fn a_command_may_remove_what_an_earlier_one_made_however_large() {
    for way in journals() {
        let world = crowded_world(way);
        let run = unasked(
            &world,
            [
                shell("seq 90000 | tee dump > ../tmp/dump"),
                shell("rm dump ../tmp/dump"),
            ],
        );
        assert_eq!(run.statuses(), ["ok", "ok"]);
    }
}

#[test]
fn a_database_that_every_command_of_a_turn_writes_to_needs_one_copy() {
    for way in journals() {
        let world = crowded_world(way);
        world.sh("seq 15000 > db");
        let before = world.text("db");
        let run = unasked(
            &world,
            (0..6).map(|number| shell(&format!("echo {number} >> db"))),
        );
        assert_eq!(run.statuses(), ["ok"; 6]);
        world.undo();
        assert!(world.text("db") == before);
    }
}
