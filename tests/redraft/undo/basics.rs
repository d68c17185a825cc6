//! What undo takes back, and what it leaves.

use std::fs;

use super::{copies, unasked, ways};
use crate::support::*;

#[test]
fn only_the_turns_changes_go_and_later_edits_and_files_stay() {
    for way in ways() {
        let world = way.world();
        world.put("f", numbered(30));
        unasked(&world, [edit("f", "= 10\n", "= 'first'\n")]);
        let between = world.project.join("f");
        let users_edit = move || {
            fs::write(
                &between,
                fs::read_to_string(&between)
                    .unwrap()
                    .replace("= 1\n", "= 'between'\n"),
            )
            .unwrap()
        };
        unasked(
            &world,
            [
                edit("f", "= 20", "= 'a'"),
                shell("sed -i.bak s/25/b/ f; mkdir d; touch d/made").after(users_edit),
            ],
        );
        world.put("f", world.text("f") + "mine\n");
        world.put("d/notes", "mine");
        let listed = world.redraft(&["undo"]).ends_with(0).stdout;
        [
            "restored  f (later edits kept)",
            "removed   d/made",
            "left      d/",
        ]
        .iter()
        .for_each(|line| assert_has(&listed, line));
        let mine = numbered(30).replace("= 1\n", "= 'between'\n") + "mine\n";
        assert_eq!(
            (world.text("f"), world.entries()),
            (
                mine.replace("= 10\n", "= 'first'\n"),
                vec!["d".into(), "d/notes".into(), "f".into()]
            )
        );
        world.redraft(&["undo"]).ends_with(0);
        assert_eq!(world.text("f"), mine);
        assert_has(
            world.redraft(&["undo"]).ends_with(0).stdout,
            "nothing to undo",
        );
        world.next_turn([]);
        assert_has(world.server.told("user").concat(), "The user has undone");
    }
}

#[test]
fn a_conflict_changes_nothing_headless_and_asks_in_a_terminal() {
    let world = World::new();
    unasked(&world, [write("a", "1\n"), write("b", "1\n")]);
    world.put("b", "mine\n");
    assert_has(
        world.redraft(&["undo"]).ends_with(1).stderr,
        "later edits in b conflict",
    );
    assert_eq!(world.entries(), ["a", "b"]);
    let mut terminal = world.terminal(&["undo"], size(100, 20));
    until("the question", || {
        terminal.output().contains("Type a number")
    });
    terminal.send("2\r");
    assert_eq!((terminal.exit_code(), world.entries().len()), (0, 0));
    world.redraft(&["redo"]).ends_with(0);
    assert_eq!(world.text("b"), "mine\n");
}

#[test]
fn a_missing_or_damaged_copy_is_named_and_holds_up_nothing() {
    for way in ways() {
        let world = way.world();
        world.put("f", "old\n");
        unasked(&world, [write("earlier", "x")]);
        unasked(&world, [write("made", "x"), edit("f", "old", "new")]);
        for copy in copies(&world) {
            fs::write(copy, "damaged").unwrap();
        }
        assert_has(
            world.redraft(&["undo"]).ends_with(0).stdout,
            "f (its earlier content is no longer kept)",
        );
        assert_eq!(world.text("f"), "new\n");
        assert_eq!(world.entries(), ["earlier", "f"]);
        world.redraft(&["undo"]).ends_with(0);
        assert_eq!(world.entries(), ["f"]);
    }
}

#[test]
fn clean_tracked_files_are_not_copied_and_git_is_left_alone() {
    for way in ways() {
        for attributes in [
            "",
            "echo '*.txt eol=crlf' > .gitattributes; printf 'a\\r\\n' > crlf.txt;",
        ] {
            let world = way.world();
            world.sh(&format!(
                "git init -q; for n in $(seq 40); do echo $n > f$n; done; {attributes} git add .; \
                 git commit -qm one; git gc -q"
            ));
            let before = snapshot(&world.project);
            unasked(&world, [shell("rm -f f7 crlf.txt")]);
            assert!(copies(&world).len() <= 2, "{:?}", copies(&world));
            world.redraft(&["undo"]).ends_with(0);
            assert_eq!(snapshot(&world.project), before);
        }
    }
}

#[test]
fn what_undo_took_can_be_redone_after_a_later_turn() {
    for way in ways() {
        let world = way.world();
        unasked(&world, [write("a", "1")]);
        world.redraft(&["undo"]).ends_with(0);
        unasked(&world, [write("b", "2")]);
        world.redraft(&["redo"]).ends_with(0);
        assert_eq!(world.entries(), ["a", "b"]);
    }
}
