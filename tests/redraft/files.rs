//! Reading, writing and editing: a file keeps every byte that was not meant to change.

use crate::support::*;

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn line_ends_marks_and_encodings_survive_an_edit_and_a_rewrite() {
    let shift_jis = |n: &str| {
        [
            &b"# \x93\xfa\x96\x7b\x8c\xea\x82\xcc\x83\x65\x83\x4c\x83\x58\x83\x67\nn="[..],
            n.as_bytes(),
            b"\n",
        ]
        .concat()
    };
    let files: [(Vec<u8>, Vec<u8>); 6] = [
        (
            b"a\r\nn=1\r\nc\nd\re\r\n".into(),
            b"a\r\nn=2\r\nc\nd\re\r\n".into(),
        ),
        ("\u{feff}n=1\n".into(), "\u{feff}n=2\n".into()),
        (b"n=1\n# caf\xe9\n".into(), b"n=2\n# caf\xe9\n".into()),
        (utf16("\u{feff}n=1\r\né\r\n"), utf16("\u{feff}n=2\r\né\r\n")),
        (shift_jis("1"), shift_jis("2")),
        (b"x\nn=1".into(), b"x\nn=2".into()),
    ];
    for (before, after) in files {
        let world = World::new();
        world.put("f", &before);
        let seen = world
            .turn([read("f"), edit("f", "n=1", "n=2")])
            .outputs()
            .remove(0);
        assert!(
            !seen.contains(['\u{feff}', '\u{fffd}']) && !seen.contains("\r\n"),
            "{seen:?}"
        );
        assert_eq!(world.bytes("f"), after);
        world.next_turn([write("f", &seen)]);
        assert_eq!(world.bytes("f"), before);
    }
}

#[test]
fn text_that_the_encoding_cannot_hold_is_refused() {
    let world = World::new();
    world.put("f", b"caf\xe9\n");
    assert_has(&world.turn([edit("f", "caf", "日本")]).outputs()[0], "日");
    assert_eq!(world.bytes("f"), b"caf\xe9\n");
}

#[test]
fn an_edit_keeps_the_final_newline_as_it_is_and_a_write_follows_its_content() {
    let world = World::new();
    world.turn([
        write("with", "a\n"),
        write("without", "a"),
        edit("with", "a\n", "b"),
        edit("without", "a", "b\n"),
        write("empty", ""),
    ]);
    assert_eq!(
        [
            world.text("with"),
            world.text("without"),
            world.text("empty")
        ],
        ["b\n", "b", ""]
    );
}

#[cfg(unix)]
#[test]
fn modes_and_links_survive() {
    use std::os::unix::fs::{MetadataExt, symlink};
    let world = World::new();
    let real = world.put_program("real", "one");
    symlink("real", world.project.join("soft")).unwrap();
    world.turn([edit("soft", "one", "two")]);
    std::fs::hard_link(&real, world.project.join("hard")).unwrap();
    world.next_turn([edit("hard", "two", "3")]);
    assert_eq!(
        ["real", "soft", "hard"].map(|name| world.text(name)),
        ["#!/bin/sh\n3\n"; 3]
    );
    assert!(
        world.project.join("soft").is_symlink() && real.metadata().unwrap().mode() & 0o777 == 0o755
    );
}

#[test]
fn edits_apply_in_order_and_all_or_none() {
    let world = World::new();
    world.put("f", "p\nq\nq\n");
    let edits = |edits: Value| ("edit_file", json!({ "path": "./f", "edits": edits }));
    let run = world.turn([calls(&[
        edits(json!([{ "old_text": "p", "new_text": "lost" }, { "old_text": "q", "new_text": "Q" }])),
        edits(json!([{ "old_text": "p", "new_text": "$1" }])),
        edits(json!([{ "old_text": "q", "new_text": "Q", "replace_all": true }, { "old_text": " Q\n Q", "new_text": " Q\n R" }])),
    ])]);
    assert_has(
        &run.outputs()[0],
        "Edit 2 of 2: old_text fits several places (lines 2, 3)",
    );
    assert_has(&run.outputs()[2], "Edit 2 matched loosely");
    assert_eq!(world.text("f"), "$1\nQ\nR\n");
}

#[test]
fn a_read_in_the_same_answer_does_not_excuse_a_blind_write() {
    let world = World::new();
    world.put("f", "mine\n");
    let both = || {
        calls(&[
            ("read_file", json!({ "path": "f" })),
            ("write_to_file", json!({ "path": "f", "content": "new\n" })),
        ])
    };
    assert_eq!(world.turn([both()]).statuses(), ["ok", "rejected"]);
    world.put("f", "mine, changed\n");
    assert_eq!(world.next_turn([both()]).statuses(), ["ok", "failed"]);
    assert_eq!(world.text("f"), "mine, changed\n");
}

#[test]
fn a_long_file_comes_in_pages_and_must_be_read_through_again_once_it_has_changed() {
    let world = World::new();
    world.configure("[limits]\nresult_bytes = 1000");
    world.put("f", numbered(90));
    let second_page = || call("read_file", json!({ "path": "f", "offset": 56 }));
    let outputs = world.turn([read("f"), second_page()]).outputs();
    assert_has(&outputs[0], "[Lines 1-58 of 90. Go on with offset=59.]");
    assert!(outputs[1].starts_with("value_55 = 55\n") && outputs[0].len() <= 1000);
    world.put("f", numbered(90).replace("= 80", "= 00"));
    let rewrite = || write("f", &numbered(90).replace("= 80", "= 88"));
    let rest = call("read_file", json!({ "path": "f", "offset": 55 }));
    assert_eq!(
        world
            .next_turn([read("f"), rewrite(), rest, rewrite()])
            .statuses(),
        ["ok", "failed", "ok", "ok"]
    );
}

#[cfg(unix)]
#[test]
fn a_binary_special_or_huge_file_gets_a_plain_answer() {
    let world = World::new();
    world.put("binary", b"\x7fELF\0\0\x01\x02");
    std::fs::File::create(world.project.join("huge"))
        .unwrap()
        .set_len(10_000_000_000)
        .unwrap();
    assert!(
        std::process::Command::new("mkfifo")
            .arg(world.project.join("pipe"))
            .status()
            .unwrap()
            .success()
    );
    let run = world.turn([
        read("binary"),
        read("huge"),
        read("pipe"),
        write("new/.", "x"),
        call("search_files", json!({ "pattern": "x" })),
    ]);
    let expected = [
        "binary file",
        "10 GB, over the limit",
        "not a regular file",
        "is a folder",
        "No matches",
    ];
    run.outputs()
        .iter()
        .zip(expected)
        .for_each(|(output, part)| assert_has(output, part));
}

#[test]
fn the_first_request_is_small() {
    let world = World::new();
    world.turn([]);
    let bytes = world.server.requests()[0].body.to_string().len();
    assert!(
        bytes < 6500,
        "{bytes} bytes leave too little of 9 KB for skills and instructions"
    );
}
