//! Each key of the review, and going back from the interface.

use crate::support::*;

fn two_hunks() -> (World, Answer) {
    let world = World::new();
    world.put("a.py", numbered(200).replace('\n', "\r\n"));
    let edits = json!([{ "old_text": "= 10\n", "new_text": "= 'first'\n" }, { "old_text": "= 190", "new_text": "= 'second'" }]);
    (
        world,
        call("edit_file", json!({ "path": "a.py", "edits": edits })),
    )
}

#[test]
fn hunks_are_taken_or_left_and_the_model_is_told_which() {
    let (world, change) = two_hunks();
    let mut terminal = world.asking([change]);
    terminal.wait_until_armed();
    for (key, shown) in [
        ("j", "hunk 2 of 2"),
        ("k", "hunk 1 of 2"),
        (" ", "yes, 1 of 2 hunks"),
        ("y", "ALL-DONE"),
    ] {
        terminal.press(key, shown);
    }
    assert_eq!(
        world.text("a.py"),
        numbered(200)
            .replace("= 190", "= 'second'")
            .replace('\n', "\r\n")
    );
    let told = world.server.told("tool").concat();
    let (landed, left) = told.split_once("These did not").unwrap();
    assert!(
        landed.contains("+value_190 = 'second'")
            && left.contains("+value_10 = 'first'")
            && !landed.contains("first"),
        "{told}"
    );
}

#[test]
fn the_view_switches_unfolds_and_fills_the_screen_in_colour() {
    let (world, change) = two_hunks();
    let mut terminal = world.asking([change]);
    terminal.wait_until_armed();
    terminal.see("173 unchanged lines");
    terminal.wait_until("syntax colours", |screen| {
        screen.contents_formatted().contains("\x1b[36m189")
    });
    for (key, shown) in [
        ("u", "value_20 = 20"),
        ("v", "│ 11 + value_10 = 'first'"),
        ("f", "f pane"),
    ] {
        terminal.press(key, shown);
    }
    terminal.see_no("> go");
}

#[cfg(unix)]
#[test]
fn a_proposal_is_edited_on_a_copy_and_seen_again_before_it_lands() {
    let (mut world, change) = two_hunks();
    let editor = world.put_program(
        "../editor",
        "echo \"$2\" > \"$0.path\"; sed \"s/second/$1/\" \"$2\" > \"$2.new\"; mv \"$2.new\" \"$2\"",
    );
    world
        .environment
        .push(("VISUAL", format!("{} mine", editor.display()).into()));
    let mut terminal = world.asking([change]);
    terminal.answer("e");
    terminal.see("edited by you");
    terminal.see("value_190 = 'mine'");
    assert!(
        !world.text("a.py").contains("mine") && !world.text("../editor.path").contains("project")
    );
    terminal.answer("y");
    terminal.see("ALL-DONE");
    assert_has(world.text("a.py"), "'mine'\r\n");
    assert_has(
        world.server.told("tool").concat(),
        "-value_190 = 'second'\n+value_190 = 'mine'",
    );
}

#[test]
fn a_rejection_carries_a_note() {
    let (world, change) = two_hunks();
    let mut terminal = world.asking([change]);
    terminal.answer("r");
    terminal.see("Say what you want instead");
    terminal.press("use tabs\r", "ALL-DONE");
    assert_has(world.server.told("tool").concat(), "says: use tabs");
}

#[test]
fn a_write_is_stopped_with_a_note_and_the_pane_picks_up_where_it_was() {
    let (world, gate, later) = (World::new(), Gate::default(), Gate::default());
    let rest = call(
        "write_to_file",
        json!({ "path": "a.py", "continues": true, "content": "tail = 1\n".repeat(20) }),
    );
    let mut terminal = world.asking([
        write("a.py", &numbered(21)).held_halfway(&gate),
        rest.held_halfway(&later),
    ]);
    terminal.see("+ value_8 = 8");
    terminal.press("enough\x13", "+ tail = 1");
    terminal.see("+ value_8 = 8");
    assert_eq!(world.server.told("user"), ["go", "enough"]);
    assert_has(world.server.told("tool").concat(), "kept as a draft");
}

#[test]
fn several_changes_are_listed_looked_at_and_taken_together_except_one_with_a_caution() {
    let world = World::new();
    let change = |path: &str| {
        (
            "write_to_file",
            json!({ "path": path, "content": format!("in {path}\n") }),
        )
    };
    let mut terminal = world.asking([calls(&["a", "b", ".mcp.json"].map(change))]);
    terminal.wait_until_armed();
    for shown in ["+ in b", "+ in .mcp.json", "A all 3"] {
        terminal.press("\t", shown);
    }
    terminal.press("A", "the path is protected");
    assert_eq!(world.entries(), ["a", "b"]);
}

#[test]
fn a_file_saved_during_the_prompt_is_merged_and_asked_about_again() {
    let (world, change) = two_hunks();
    let mut terminal = world.asking([change]);
    terminal.wait_until_armed();
    world.put("a.py", world.text("a.py").replace("= 100", "= 'mine'"));
    terminal.press("y", "merged");
    assert!(!world.text("a.py").contains("first"));
    terminal.answer("y");
    terminal.see("ALL-DONE");
    ["'first'", "'mine'", "'second'"]
        .iter()
        .for_each(|part| assert_has(world.text("a.py"), part));
}

#[test]
fn diff_undo_redo_rewind_and_fork() {
    let world = World::new();
    world.run(&["--mode", "auto", "apple"], [write("a", "1\n")]);
    world.run(&["--mode", "auto", "-c", "banana"], [write("b", "2\n")]);
    let mut terminal = world.terminal(&["-c"], size(100, 30));
    terminal.command("/diff all", "file 1 of 2");
    terminal.press("\t", "+ 2");
    terminal.send("q");
    terminal.see_no("file 2 of 2");
    terminal.command("/undo", "removed   b");
    terminal.command("/redo", "recreated b");
    terminal.command("/fork", "This is a fork");
    terminal.command("/rewind", "Go back to just before");
    terminal.press("banana\r", "the chat and the files");
    terminal.press("\r", "› banana");
    terminal.wait_until_idle();
    assert_eq!(world.entries(), ["a"]);
    world.server.script([say("AGAIN")]);
    terminal.press(" split\r", "AGAIN");
    assert!(
        !world.server.told("user").contains(&"banana".into())
            && world.server.told("user").concat().ends_with("banana split")
    );
    assert_eq!(world.redraft(&["sessions"]).stdout.lines().count(), 2);
}

#[test]
fn a_sentence_that_starts_with_keys_of_the_view_leaves_no_hunk_out() {
    let (world, change) = two_hunks();
    let mut terminal = world.asking([change]);
    terminal.wait_until_armed();
    terminal.press("j", "hunk 2 of 2");
    terminal.press(" ", "1 of 2 hunks");
    terminal.press("should", "should");
    // On a slow machine the space may have stood alone, and then it was meant.
    let was_meant = terminal.text().contains("› should");
    assert_eq!(terminal.text().contains("1 of 2 hunks"), was_meant);
}
