//! What undo takes back, and what it leaves.

use std::fs;

use super::{copies, unasked};
use crate::support::*;

#[test]
fn only_the_turns_changes_go_and_later_edits_and_files_stay() {
    let world = World::new();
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
        "ignored files",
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
    let world = World::new();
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

#[test]
fn clean_tracked_files_are_not_copied_and_git_is_left_alone() {
    for attributes in [
        "",
        "echo '*.txt eol=crlf' > .gitattributes; printf 'a\\r\\n' > crlf.txt;",
    ] {
        let world = World::new();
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

#[test]
fn what_is_not_covered_is_named_and_never_deleted() {
    let world = World::new();
    world.configure("[limits]\nundo_bytes = 100000");
    world.put("big", "x".repeat(200_000));
    world.put(".gitignore", "secret\n");
    let secret = world.put("secret", "mine");
    until("the file to be older than a tick", || {
        secret
            .metadata()
            .unwrap()
            .modified()
            .unwrap()
            .elapsed()
            .unwrap()
            .as_millis()
            > 50
    });
    let job = call(
        "execute_command",
        json!({ "command": "true", "background": true }),
    );
    unasked(
        &world,
        [
            shell("echo y > big; : > .gitignore"),
            job,
            write("../outside", "x"),
        ],
    );
    let listed = world.redraft(&["undo"]).ends_with(0).stdout;
    [
        "big (past the quota of 100 KB",
        "background job `true`",
        "outside (outside the project)",
    ]
    .iter()
    .for_each(|line| assert_has(&listed, line));
    assert_eq!(
        [
            world.text("secret"),
            world.text(".gitignore"),
            world.text("big")
        ],
        ["mine", "secret\n", "y\n"]
    );
}

#[test]
fn a_file_that_may_hold_the_only_copy_of_something_is_not_deleted() {
    let world = World::new();
    [
        (".gitignore", "*.db\n*.cfg\n"),
        ("data.db", "precious"),
        ("local.cfg", "a=1"),
    ]
    .iter()
    .for_each(|(path, text)| drop(world.put(path, text)));
    unasked(
        &world,
        [
            shell("cat data.db > packed; rm data.db"),
            shell(": > .gitignore; echo a=2 > new; mv new local.cfg"),
        ],
    );
    assert_has(
        world.redraft(&["undo"]).ends_with(0).stdout,
        "packed (it may hold what data.db held",
    );
    assert_eq!(
        [world.text("packed"), world.text("local.cfg")],
        ["precious", "a=2\n"]
    );
}

#[test]
fn an_ignored_file_that_was_moved_over_another_is_moved_back() {
    let world = World::new();
    [(".gitignore", ".env\n"), ("a", "plain"), ("b", "old")]
        .iter()
        .for_each(|(path, text)| drop(world.put(path, text)));
    let secret = world.put(".env", "precious");
    until("the file to be older than a tick", || {
        secret
            .metadata()
            .unwrap()
            .modified()
            .unwrap()
            .elapsed()
            .unwrap()
            .as_millis()
            > 50
    });
    unasked(&world, [shell("mv .env a; echo new > b")]);
    world.redraft(&["undo"]).ends_with(0);
    assert_eq!(
        [world.text(".env"), world.text("a"), world.text("b")],
        ["precious", "plain", "old"]
    );
}

#[test]
fn a_hidden_folder_that_takes_a_files_place_is_not_looked_into() {
    let world = World::new();
    [(".redraftignore", "sec/\n"), ("sec", "a file")]
        .iter()
        .for_each(|(path, text)| drop(world.put(path, text)));
    unasked(&world, [shell("rm sec; mkdir sec; echo n > sec/inside")]);
    assert!(
        world
            .message_files()
            .iter()
            .all(|path| !fs::read_to_string(path).unwrap().contains("\"sec/inside"))
    );
}

#[test]
fn every_kind_of_ignore_file_keeps_a_commands_changes_out_of_undo() {
    let world = World::new();
    world.sh(
        "git init -q; mkdir -p a/b/c; echo excluded > .git/info/exclude; echo '/a/hidden' > \
         .redraftignore
         echo '*.log' > .gitignore; printf '!kept.log\\nc/\\n' > a/b/.gitignore",
    );
    let (ignored, covered) = (
        "excluded a/hidden a/x.log a/b/c/deep",
        "hidden a/b/kept.log a/b/plain",
    );
    unasked(&world, [shell(&format!("touch {ignored} {covered}"))]);
    world.redraft(&["undo"]).ends_with(0);
    let left = |names: &'static str| {
        names
            .split(' ')
            .filter(|name| world.project.join(name).exists())
            .count()
    };
    assert_eq!([left(ignored), left(covered)], [4, 0]);
}

#[test]
fn what_undo_took_can_be_redone_after_a_later_turn() {
    let world = World::new();
    unasked(&world, [write("a", "1")]);
    world.redraft(&["undo"]).ends_with(0);
    unasked(&world, [write("b", "2")]);
    world.redraft(&["redo"]).ends_with(0);
    assert_eq!(world.entries(), ["a", "b"]);
}

#[test]
fn the_only_copy_of_a_log_or_of_a_folder_named_like_build_output_is_not_deleted() {
    for (file, ignored) in [("server.log", "server.log"), ("conf.d/site", "conf.d")] {
        let world = World::new();
        world.put(".gitignore", ignored);
        world.put(file, "precious");
        unasked(
            &world,
            [shell(&format!("cat {file} > packed; rm -r {ignored}"))],
        );
        world.redraft(&["undo"]);
        assert_eq!(world.text("packed"), "precious");
    }
}
