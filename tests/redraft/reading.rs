//! Reads that get more from the model's calls: long output, near names, notebooks and searches.

use crate::support::*;

#[cfg(unix)]
#[test]
fn long_output_is_saved_for_unasked_searches_within_a_quota_and_goes_with_its_session() {
    let world = World::new();
    world.configure("[permissions]\nallow = [\"seq *\"]\n[limits]\noutput_bytes = 300_000");
    let output = world.run(&["go"], [shell("seq 40000")]).outputs().concat();
    assert!(
        output.len() <= 16_000 && output.starts_with("1\n") && output.trim_end().ends_with("40000")
    );
    let path = output
        .split_whitespace()
        .find(|word| word.starts_with('/'))
        .unwrap();

    let search = || {
        call(
            "search_files",
            json!({ "pattern": "^20000$", "path": path }),
        )
    };
    let run = world.run(
        &["-c", "go"],
        [search(), write(path, "x"), shell("seq 40001")],
    );
    assert_has(&run.outputs()[0], ":20000:20000");
    assert_ne!(run.statuses()[1], "ok");
    assert!(
        !std::path::Path::new(path).exists(),
        "the older output gives way"
    );

    let outputs = run.outputs();
    let path = outputs[2]
        .split_whitespace()
        .find(|word| word.starts_with('/'))
        .unwrap();
    assert!(
        std::path::Path::new(path)
            .parent()
            .unwrap()
            .parent()
            .unwrap()
            .join("lock")
            .exists()
    );
    assert_ne!(
        world.run(&["in another session"], [read(path)]).statuses(),
        ["ok"]
    );
}

#[test]
fn a_path_in_another_unicode_form_or_with_another_space_finds_its_file() {
    let world = World::new();
    world.put("cafe\u{301}/at 4\u{202f}PM.txt", "one\n");
    let run = world.turn([
        read("café/at 4 PM.txt"),
        edit("café/at 4 PM.txt", "one", "two"),
        read("at 4 PM.tx"),
    ]);
    assert_eq!(world.text("cafe\u{301}/at 4\u{202f}PM.txt"), "two\n");
    assert_eq!(world.entries().len(), 2);
    assert_has(
        &run.outputs()[2],
        "the nearest is cafe\u{301}/at 4\u{202f}PM.txt",
    );
}

#[test]
fn a_notebook_reads_as_cells_and_an_edit_changes_only_its_cells_source() {
    let world = World::new();
    let plot =
        json!({ "output_type": "display_data", "data": { "image/png": "QUJD".repeat(500) } });
    let notebook = |last_line: &str| {
        let cell =
            json!({ "cell_type": "code", "source": ["x = \"a\"\n", last_line], "outputs": [plot] });
        format!("{:#}\n", json!({ "cells": [cell], "nbformat": 4 }))
    };
    world.put("a.ipynb", notebook("draw(x)"));
    let run = world.turn([
        read("a.ipynb"),
        edit("a.ipynb", "x = \"a\"\ndraw(x)", "x = \"a\"\nshow(\"x\")"),
    ]);
    assert_has(
        &run.outputs()[0],
        "[Cell 1, code]\nx = \"a\"\ndraw(x)\n[Its output]\n[Not shown: image/png]",
    );
    assert_eq!(world.text("a.ipynb"), notebook("show(\"x\")"));
}

#[test]
fn a_notebook_stays_whole_when_an_edit_is_repeated_or_has_no_place() {
    let world = World::new();
    let notebook = |first: &str| {
        let cells = [first, "x=1"].map(|source| json!({ "cell_type": "code", "source": source }));
        format!("{:#}\n", json!({ "cells": cells }))
    };
    world.put("a.ipynb", notebook("x = 1"));
    let grow = || edit("a.ipynb", "x = 1", "x = 1\nanother = 2");
    let patch = "*** Begin Patch\n*** Update File: a.ipynb\n@@\n+z = 3\n*** End Patch";
    let run = world.turn([
        read("a.ipynb"),
        grow(),
        grow(),
        call("apply_patch", json!({ "input": patch })),
    ]);
    assert_eq!(run.statuses(), ["ok", "ok", "failed", "failed"]);
    assert_eq!(world.text("a.ipynb"), notebook("x = 1\nanother = 2"));
}

#[test]
fn a_pdf_names_the_command_that_reads_it() {
    let world = World::new();
    world.put("a.pdf", b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n");
    assert_has(world.turn([read("a.pdf")]).outputs().concat(), "pdftotext");
}

#[test]
fn a_search_gives_context_or_names_and_enters_an_ignored_folder_that_is_named() {
    let world = World::new();
    world.put(".gitignore", "jobs/*\n");
    world.put("jobs/a.py", numbered(9));
    world.put("app/[lang]/page.ts", numbered(9));
    let run = world.turn([calls(&[
        (
            "search_files",
            json!({ "pattern": "value_4", "context": 1 }),
        ),
        (
            "search_files",
            json!({ "pattern": "value", "files_only": true, "path": "jobs" }),
        ),
        ("list_files", json!({ "glob": "app/[lang]/**" })),
    ])]);
    let outputs = run.outputs();
    assert!(
        outputs[0].contains("value_3")
            && outputs[0].contains("value_5")
            && !outputs[0].contains("value_6")
    );
    assert_has(
        &outputs[0],
        "[Skipped as ignored, unless given as `path`: jobs/a.py]",
    );
    assert_eq!(outputs[1].trim(), "jobs/a.py (9)");
    assert_has(&outputs[2], "app/[lang]/page.ts");
}

#[cfg(unix)]
#[test]
fn rules_and_hooks_see_a_near_miss_as_it_was_repaired() {
    let world = World::new();
    world.configure("[permissions]\ndeny = [\"touch *\"]\n[[hooks]]\non = \"before_tool\"\ntools = [\"edit_file\"]\ncommand = \"cat\"");
    world.put("a", "old\n");
    let answers = [
        call("Bash", json!({ "cmd": ["touch", "b"] })),
        call(
            "Edit",
            json!({ "file_path": "a", "old_string": "old", "new_string": "new" }),
        ),
    ];
    let run = world.run(&["--mode", "full", "go"], answers);
    assert_eq!(run.statuses(), ["rejected", "ok"]);
    assert_has(
        &run.outputs()[1],
        r#""edits":[{"old_text":"old","new_text":"new"}]"#,
    );
    assert_eq!(
        (world.entries(), world.text("a")),
        (vec!["a".into()], "new\n".into())
    );
}
