//! The live diff and its prompt.

use crate::support::*;

#[test]
fn a_true_diff_grows_while_the_disk_waits_for_approval() {
    let (world, gate) = (World::new(), Gate::default());
    world.put("app.py", numbered(300));
    let changed = numbered(300).replace("value_140 = 140", "value_140 = 'new'");
    let mut terminal = world.asking([
        read("app.py"),
        write("app.py", &changed).held_halfway(&gate),
    ]);
    [
        "141     - value_140 = 140",
        "141 + value_140 = 'new'",
        "+1 -1",
        "lines not reached yet",
    ]
    .iter()
    .for_each(|text| terminal.see(text));
    terminal.see_no("Approve");
    gate.open();
    terminal.wait_until_armed();
    assert_eq!(world.text("app.py"), numbered(300));
    terminal.send("y");
    terminal.see("ALL-DONE");
    assert_eq!(world.text("app.py"), changed);
    assert!(!terminal.text().contains("Approve"));
}

#[test]
fn content_may_come_before_its_path() {
    let world = World::new();
    let mut terminal = world.asking([call(
        "write_to_file",
        json!({ "content": "late\n", "path": "new/a.txt" }),
    )]);
    terminal.see("+ late");
    terminal.answer("n");
    terminal.see("ALL-DONE");
    assert_has(&world.server.told("tool")[0], "rejected");
    assert!(world.entries().is_empty());
}

#[test]
fn typing_and_pasting_never_answer() {
    let world = World::new();
    let mut terminal = world.asking([write("a.txt", "x\n")]);
    terminal.wait_until_armed();
    terminal.send("\x1b[200~y\x1b[201~");
    terminal.see_no("Ask redraft");
    terminal.send("yes and no");
    terminal.see("yyes and no");
    terminal.answer("n");
    terminal.see("ALL-DONE");
    terminal.see("yyes and no");
    assert!(world.entries().is_empty());
}

#[test]
fn a_failed_preview_closes_the_pane_says_nothing_and_dooms_nothing() {
    let (world, gate) = (World::new(), Gate::default());
    let obstacle = world.put("plain", "x");
    let mut terminal = world.asking([write("plain/a.py", &numbered(99)).held_halfway(&gate)]);
    terminal.see("· write  plain/a.py");
    assert!(!terminal.text().contains("folder") && !terminal.text().contains("value_"));
    std::fs::remove_file(obstacle).unwrap();
    gate.open();
    terminal.answer("y");
    terminal.see("ALL-DONE");
    assert_eq!(
        (world.text("plain/a.py"), terminal.text().contains('✗')),
        (numbered(99), false)
    );
}

#[test]
fn escape_drops_a_stream_or_a_prompt_and_the_next_write_previews_afresh() {
    let (world, gate) = (World::new(), Gate::default());
    let answers = [
        write("a/a.py", &numbered(99)).held_halfway(&gate),
        write("b/b.py", "second\n"),
        write("c.py", "third\n"),
    ];
    let mut terminal = world.asking(answers);
    for shown in ["value_45", "Approve"] {
        terminal.see(shown);
        terminal.send(ESC);
        terminal.see_no(shown);
        terminal.submit("again");
    }
    terminal.see("+ third");
    terminal.answer("y");
    terminal.see("ALL-DONE");
    assert_eq!(world.entries(), ["c.py"]);
}

#[test]
fn a_file_saved_while_the_prompt_waits_is_not_overwritten() {
    let world = World::new();
    world.put("a.txt", "one\n");
    let mut terminal = world.asking([read("a.txt"), write("a.txt", "two\n")]);
    terminal.wait_until_armed();
    world.put("a.txt", "own\n");
    terminal.send("y");
    terminal.see("ALL-DONE");
    assert_eq!(world.text("a.txt"), "own\n");
}

#[test]
fn a_huge_diff_scrolls_to_its_end_in_a_small_window() {
    let world = World::new();
    world.server.script([write(
        "big",
        &format!("{}{}END\n", "x\n".repeat(70_000), "long".repeat(3000)),
    )]);
    let mut terminal = world.terminal(&["go"], size(60, 16));
    terminal.see("lines below");
    terminal.send(END);
    terminal.see("END");
    terminal.see("Approve");
}

#[test]
fn a_retry_counts_down_until_escape() {
    let world = World::new();
    let mut terminal = world.asking([refusal(429, "Retry-After: 200\r\n", "slow down")]);
    terminal.see("Retry 1 of 4 in");
    terminal.send(ESC);
    terminal.see("Stopped");
    assert_eq!(
        (
            world.server.requests().len(),
            terminal.text().contains("Retry")
        ),
        (1, false)
    );
}

#[test]
fn the_demo_has_a_careless_try_caught_takes_a_revision_and_leaves_nothing() {
    if sandboxed().is_none() {
        return;
    }
    let world = World::new();
    let mut terminal = world.terminal(&["demo"], size(140, 40));
    terminal.see("scripted");
    terminal.see("Failing: a broken command fails.");
    terminal.see("Staged");
    terminal.see("Checks passed: sh test.sh · 3 tests");
    terminal.see("Newly passing: a flaky command is run again.");
    terminal.answer("r");
    terminal.see("Say what to change");
    terminal.press("name the limit\r", "end of the script");
    terminal.answer("y");
    terminal.see("Applied 3 files");
    terminal.wait_until_idle();
    terminal.send("\x03");
    assert_eq!(terminal.exit_code(), 0);
    assert!(
        walk(&world.root.join("tmp")).is_empty()
            && world.message_files().is_empty()
            && world.server.requests().is_empty()
    );
}
