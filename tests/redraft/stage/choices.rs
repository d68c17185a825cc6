//! What the user has chosen in a review lasts.

use super::review::reviewing;
use super::{app_with, project, set_line};
use crate::support::*;

#[test]
fn choices_last_across_esc_a_revision_a_restart_and_an_undo() {
    let world = project("auto", "");
    let answers = [
        set_line(2, "first"),
        set_line(30, "second"),
        write("b", "b\n"),
        write("c", "c\n"),
    ];
    let mut terminal = reviewing(&world, 140, 40, answers);
    terminal.answer(" ");
    terminal.see("[~] app.py");
    terminal.press("\t", "› [x] b");
    terminal.answer("x");
    terminal.see("[ ] b");
    let see_choices = |terminal: &Terminal| {
        ["[~] app.py", "[ ] b", "[x] c", "apply 2 of 3"].map(|text| terminal.see(text))
    };
    terminal.press(ESC, "/stage reviews");
    terminal.command("/stage", "Approve");
    see_choices(&terminal);

    world.server.script([
        write("b", "revised\n"),
        edit("app.py", "= first", "= other"),
        set_line(15, "third"),
    ]);
    terminal.answer("r");
    terminal.see("Say what to change");
    // The key for what the revision has changed is offered even where few keys fit.
    terminal.resize(size(80, 24));
    terminal.press("again\r", "since last review");
    see_choices(&terminal);
    terminal.leave_review();
    terminal.submit("/quit");
    assert_eq!(terminal.exit_code(), 0);
    assert_has(terminal.output(), "Still staged");

    let mut terminal = world.terminal(&["-c"], size(140, 40));
    terminal.command("/stage", "Approve");
    see_choices(&terminal);
    terminal.answer("y");
    terminal.see("Applied 2 files");
    assert_eq!(
        world.text("app.py"),
        app_with(&[(15, "third"), (30, "second")])
    );
    terminal.command("/undo", "Undid the apply");
    terminal.command("/stage", "Approve");
    see_choices(&terminal);
    terminal.answer("d");
    terminal.see("Discarded the stage");
    terminal.command("/undo", "3 files staged");
    terminal.command("/stage", "Approve");
    see_choices(&terminal);
}

#[test]
fn a_folder_that_is_left_out_stays_so_for_new_files_and_for_a_script() {
    let world = project("auto", "");
    let mut terminal = reviewing(
        &world,
        140,
        40,
        [
            set_line(2, "model"),
            write("docs/a.md", "a\n"),
            write("docs/b.md", "b\n"),
        ],
    );
    terminal.answer("J");
    terminal.see("› [x] ▾ docs/");
    terminal.press("x", "apply 1 of 3");
    terminal.leave_review();
    terminal.submit("/quit");
    terminal.exit_code();
    world.staged_again([write("docs/c.md", "c\n")]);
    world.stage(&["apply"]);
    assert_eq!(world.sh("git status --short"), " M app.py\n");
    world.stage(&["apply", "--path", "docs/c.md"]);
    assert_eq!(world.sh("ls docs"), "c.md\n");
}

#[test]
fn a_word_that_starts_with_a_key_chooses_nothing() {
    let world = project("auto", "");
    let mut terminal = reviewing(&world, 140, 40, [set_line(2, "model"), write("b", "b\n")]);
    terminal.answer("x");
    terminal.send("ml");
    terminal.see("ml");
    // On a slow machine the x may have stood alone, and then it was meant.
    let was_typed = terminal.text().contains("› xml");
    terminal.see(if was_typed {
        "[x] app.py"
    } else {
        "[ ] app.py"
    });
}

#[test]
fn a_file_with_a_caution_is_taken_only_by_itself_and_only_in_the_version_that_was_seen() {
    let world = project("auto", "");
    let mut terminal = reviewing(
        &world,
        140,
        40,
        [set_line(2, "model"), write(".mcp.json", "{}")],
    );
    terminal.answer("a");
    terminal.see("apply 0 of 2");
    terminal.answer("a");
    terminal.see("[x] app.py");
    terminal.see("› [ ] .mcp.json");
    terminal.answer("x");
    terminal.see("[x] .mcp.json");
    world.server.script([write(".mcp.json", "{ }")]);
    terminal.answer("r");
    terminal.see("Say what to change");
    terminal.press("again\r", "[ ] .mcp.json");
}

#[test]
fn a_reviewers_findings_are_comments_to_send_or_dismiss() {
    let world = project("auto", "[check]\ncommands = []");
    let mut terminal = reviewing(&world, 140, 40, [set_line(20, "model"), write("b", "b\n")]);
    terminal.leave_review();
    world.server.script([say(
        "1. `app.py:21`: a-nit\n2. b:1 is-a-fault\n\nThat is all.",
    )]);
    terminal.command("/review", "┃ Reviewer: `app.py:21`: a-nit");
    assert_has(world.server.told("user").concat(), "go\n");
    terminal.see("send 2 comments");
    terminal.answer("z");
    terminal.see("┃ Reviewer: b:1 is-a-fault");
    terminal.press(ESC, "/stage reviews");
    terminal.command("/stage", "send 1 comment");
    terminal.answer("r");
    terminal.see("Add a note");
    terminal.press("\r", "r revise");
    let prompt = world.server.told("user").pop().unwrap();
    assert!(
        prompt.contains("b, line 1:\n=> +b\nReviewer: b:1 is-a-fault") && !prompt.contains("a-nit"),
        "{prompt}"
    );
}

#[test]
fn a_choice_follows_a_revision_that_moves_its_file_or_its_lines() {
    let Some(world) = super::project_for_commands("auto", "") else {
        return;
    };
    let mut terminal = reviewing(
        &world,
        140,
        40,
        [
            set_line(10, "left"),
            set_line(30, "taken"),
            write("junk", "one\ntwo\nthree\n"),
            write("z", "z\n"),
        ],
    );
    terminal.see("file 2 of 3");
    terminal.answer("x");
    terminal.see("[ ] junk");
    terminal.press("\x1b[Z", "file 1 of 3");
    terminal.answer(" ");
    terminal.see("[~] app.py");
    terminal.leave_review();
    world.put("app.py", format!("# mine\n{}", numbered(40)));
    world.server.script([
        edit("app.py", "= left", "= other"),
        set_line(11, "grown"),
        shell("mv junk moved; echo four >> moved"),
    ]);
    terminal.command("again", "[ ] moved");
    terminal.answer("y");
    terminal.see("Applied 2 files");
    assert_eq!(
        world.text("app.py"),
        format!("# mine\n{}", app_with(&[(30, "taken")]))
    );
}

#[test]
fn a_choice_comes_back_with_an_undo_but_not_with_a_new_task() {
    let world = project("auto", "");
    let mut terminal = reviewing(&world, 140, 40, [set_line(10, "left")]);
    terminal.answer("x");
    terminal.see("[ ] app.py");
    terminal.answer("d");
    terminal.see("Discarded the stage");
    world.server.script([say("AN-ANSWER")]);
    terminal.command("a question", "AN-ANSWER");
    terminal.command("/undo", "1 file staged");
    terminal.command("/stage", "[ ] app.py");
    terminal.answer("d");
    terminal.see_no("Approve");
    world.server.script([set_line(20, "another task")]);
    terminal.command("more", "[x] app.py");
}
