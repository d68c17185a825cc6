//! What the transcript shows of work that nobody was asked about.

use base64::Engine;

use super::*;

fn wait_for_copy(terminal: &Terminal, text: &str) {
    let encoded = base64::prelude::BASE64_STANDARD.encode(text);
    until("the copy", || terminal.output().contains(&encoded));
}

#[test]
fn a_turn_leaves_its_output_its_diffs_and_a_summary_which_a_resume_has_too() {
    let world = repository();
    world.put("b.py", "x = 1\n");
    let answers = [
        calls(&[
            ("read_file", json!({ "path": "a.py" })),
            ("read_file", json!({ "path": "b.py" })),
            ("list_files", json!({})),
        ]),
        edit("a.py", "two", "three"),
        shell("echo x = 2 > b.py; (echo $((2+3)) errors; false) | tail -5"),
    ];
    let mut terminal = working(&world, "full", answers);
    let expected = [
        "a.py, b.py  2 files, 1 search",
        "│ +three",
        "│ 5 errors",
        "Changed 2 files, +2 -2",
        "b.py  +1 -1  by a command",
    ];
    for text in expected {
        terminal.see(text);
    }
    terminal.command("/quit", "");
    assert_eq!(terminal.exit_code(), 0);
    assert_has(
        terminal.output().rsplit("\x1b[?1049l").next().unwrap(),
        "ALL-DONE",
    );

    let terminal = idle(&world, &["resume", "--last"]);
    for text in expected {
        terminal.see(text);
    }
    terminal.see("was in full mode, which is never resumed. It is in ask mode now");
}

#[test]
fn a_row_opens_to_the_whole_command_and_the_whole_output_and_copies_either() {
    let world = World::new();
    let command = format!("{}seq -f 'row %g ends' 1 3000", ": padding\n".repeat(120));
    let mut terminal = working(&world, "full", [shell(&command)]);
    terminal.see("No file changed");
    terminal.press(&format!("{CTRL_T}{UP}{UP}x"), "x copy command");
    wait_for_copy(&terminal, &command);
    terminal.send("c");
    let rows: Vec<String> = (1..=3000).map(|row| format!("row {row} ends")).collect();
    wait_for_copy(&terminal, &rows.join("\n"));
    terminal.press("v", "lines below");
    terminal.press(END, "row 2970 ends");
    terminal.press("q", "v view all");
}

#[test]
fn a_search_counts_its_matches_and_goes_to_each() {
    let world = World::new();
    let mut terminal = working(&world, "full", [shell("seq -f 'row %g ends' 1 300")]);
    terminal.see("No file changed");
    terminal.press("\x06", "Search the transcript");
    terminal.press("50 ends", "match 3 of 3");
    terminal.see("row 250 ends");
    terminal.press(UP, "row 150 ends");
    terminal.see("match 2 of 3");
    terminal.see_no("row 250 ends");
}

#[test]
fn an_attachment_says_what_was_cut_and_a_path_that_is_missing_is_warned_of() {
    let world = World::new();
    world.configure("[limits]\nresult_bytes = 2000");
    world.put("src/long.txt", "123456789\n".repeat(1000));
    let mut terminal = idle(&world, &[]);
    terminal.submit("@src/long.txt @src/lnog.txt and @types/node too");
    terminal.see("src/long.txt, only lines 1-180 of 1000: the rest was cut");
    terminal.see("@src/lnog.txt is not attached");
    terminal.see("the nearest is src/long.txt");
    assert!(!terminal.text().contains("node is not"));
}

#[test]
fn a_script_attaches_only_the_projects_files_that_its_argument_names() {
    let world = World::new();
    world.put("notes.txt", "persimmon\n");
    let outside = world.put("../private.txt", "quince\n");
    let run = world.run(
        &[&format!("看一下@notes.txt，和 @{}", outside.display())],
        [],
    );
    assert_has(run.only("warning"), "outside the project");
    assert!(sent(&world, 0).contains("persimmon") && !sent(&world, 0).contains("quince"));
}

#[test]
fn diff_shows_gits_working_tree_without_what_is_hidden() {
    let world = repository();
    world.put("secret", "1\n");
    world.sh("echo secret > .redraftignore; git add .; git commit -qm two; echo 2 > secret");
    world.put("a.py", "one\n2\n");
    world.put("new é.py", "fresh\n");
    let mut terminal = idle(&world, &[]);
    terminal.command("/diff git", "file 1 of 2");
    terminal.see("a.py  +1 -1");
    terminal.press("\t", "fresh");
}

#[test]
fn undo_says_when_gits_index_keeps_what_it_took_back() {
    let Some(world) = sandboxed() else {
        return;
    };
    world.sh("git init -q; echo 1 > a; echo 1 > b; git add .; git commit -qm one");
    world.run(
        &["--mode", "full", "go"],
        [shell("echo 2 > a; echo 2 > b; git add b")],
    );
    world.sh("git add a");
    let account = world.redraft(&["undo"]).stdout;
    assert_has(
        &account,
        "Git's index still holds what was undone in 1 file",
    );
}

#[test]
fn a_small_screen_keeps_the_last_sentence_beside_a_review_and_a_stale_list_goes() {
    let world = World::new();
    let todos = ["first", "second", "third"].map(|text| json!({ "text": text, "state": "open" }));
    let writes = ["a", "b", "c", "d"]
        .map(|path| json!({ "path": path, "content": "x\n".repeat(50) }).to_string());
    let writes = writes
        .each_ref()
        .map(|arguments| ("write_to_file", arguments.as_str()));
    world.server.script([
        call("set_todos", json!({ "todos": todos })),
        stream("This is why.", &writes, "tool_calls"),
    ]);
    let mut terminal = world.terminal(&["go"], size(80, 24));
    terminal.wait_until_armed();
    terminal.see("This is why.");
    terminal.see("0 of 3 done  ○ first");
    terminal.answer("A");
    terminal.see("Changed 4 files");
    terminal.command("next", "> next");
    terminal.see_no("○ first");
}
