//! The review of a stage, in a terminal.

use super::{app_with, project, project_for_commands, set_line};
use crate::support::*;

const RIGHT: &str = "\x1b[C";
const SHIFT_TAB: &str = "\x1b[Z";

impl Terminal {
    #[track_caller]
    pub fn leave_review(&mut self) {
        self.answer("n");
        self.see_no("Approve");
    }
}

pub fn reviewing(
    world: &World,
    columns: u16,
    rows: u16,
    answers: impl IntoIterator<Item = Answer>,
) -> Terminal {
    world.server.script(answers);
    let terminal = world.terminal(&["--mode", "stage", "go"], size(columns, rows));
    terminal.see("Approve");
    terminal
}

#[test]
fn the_review_opens_on_a_file_that_can_be_read() {
    let Some(world) = project_for_commands("auto", "") else {
        return;
    };
    let answers = [
        shell(r"printf '\0\1' > a.bin; echo x > a.lock"),
        set_line(20, "model"),
    ];
    reviewing(&world, 140, 40, answers).see("› [x] app.py");
}

#[test]
fn verdict_files_diff_and_keys_fit_in_80_by_24() {
    let check = "[check]\ncommands = ['echo one-test-$((1-1)); exit 3']";
    let Some(world) = project_for_commands("auto", check) else {
        return;
    };
    let commit = "git -c user.name=t -c user.email=t@example.com commit -qam staged";
    let answers = [
        shell(&format!("rm src/lib.py; {commit}")),
        set_line(20, "model"),
    ];
    let mut terminal = reviewing(&world, 80, 24, answers);
    for text in [
        "2 files, +1 -2",
        "[x] app.py  +1 -1",
        "[x] src/lib.py  +0 -1  deleted file",
        "+ value_20 = model",
        "exit code 3",
        "one-test-0",
        "Checks still fail: echo one-test",
        "ALL-DONE",
        "Only the stage has its own work on the branch",
        "y apply",
        "2 files staged",
    ] {
        terminal.see(text);
    }
    terminal.resize(size(80, 9));
    terminal.see("window too small");
    terminal.resize(size(80, 24));
    terminal.answer("y");
    terminal.see("Applied 2 files");
    terminal.see_no("files staged");
    assert_eq!(
        world.sh("git log --format=%s; git status --short"),
        "one\n M app.py\n D src/lib.py\n"
    );
}

#[test]
fn typing_that_meets_the_review_is_typing() {
    let world = project("auto", "");
    let mut terminal = reviewing(&world, 140, 40, [set_line(1, "model")]);
    terminal.wait_until_armed();
    terminal.press("yes and no", "› yes and no");
    world.server.script([set_line(2, "again")]);
    terminal.press("\r", "value_2 = again");
    terminal.see(": 1 file, +2 -2");
    assert_eq!(world.text("app.py"), numbered(40));
}

#[test]
fn what_is_left_of_files_and_hunks_stays_staged_and_a_caution_is_not_taken() {
    let world = project("auto", "");
    let answers = [
        set_line(2, "first"),
        set_line(30, "second"),
        write("b", "b\n"),
        write("c", "c\n"),
        write("src/lib.py", "unread\n"),
    ];
    let mut terminal = reviewing(&world, 140, 40, answers);
    terminal.see("› [ ] src/lib.py  caution");
    terminal.press(RIGHT, "› [x] app.py");
    terminal.answer("j");
    terminal.see("hunk 2 of 2");
    terminal.press(" ", "[~] app.py");
    terminal.press("e", "Take all hunks first");
    terminal.press(RIGHT, "file 2 of 4");
    terminal.press("x", "apply 2 of 4");
    terminal.press(&RIGHT.repeat(2), "the model has not read");
    terminal.answer("y");
    terminal.see("Still staged: 3 files");
    assert_eq!(
        [
            world.text("app.py"),
            world.text("c"),
            world.text("src/lib.py")
        ],
        [&app_with(&[(2, "first")]), "c\n", "lib = 1\n"]
    );
    let rest = world.stage(&["diff"]);
    assert!(
        rest.contains("+value_30 = second") && !rest.contains("first") && rest.contains("+b\n"),
        "{rest}"
    );

    terminal.command("/undo", "4 files staged");
    assert_eq!(world.text("app.py"), numbered(40));
    assert_has(world.stage(&["diff"]), "+value_2 = first");
}

#[test]
fn comments_go_back_with_their_code_and_the_next_review_can_show_only_what_is_new() {
    let Some(world) = project_for_commands("auto", "") else {
        return;
    };
    let mut terminal = reviewing(
        &world,
        140,
        40,
        [set_line(20, "model"), shell("printf '\\0' > blob")],
    );
    terminal.answer("c");
    terminal.see("Comment on app.py, line 21");
    terminal.press("name it\r", "┃ name it");
    terminal.press(RIGHT, "blob: new file, binary");
    terminal.answer("c");
    terminal.see("Comment on blob");
    terminal.press("why?\r", "send 2 comments");
    terminal.answer("r");
    terminal.see("Add a note");

    world.put("app.py", app_with(&[(35, "mine")]));
    world.server.script([set_line(5, "revised")]);
    terminal.press("and hurry\r", "since last review");
    let prompt = world.server.told("user").pop().unwrap();
    assert_has(
        &prompt,
        "app.py, line 21:\n    value_19 = 19\n   -value_20 = 20\n=> +value_20 = model\n",
    );
    assert_has(&prompt, "name it\n\nblob:\nwhy?\n\nand hurry");
    terminal.answer("s");
    terminal.see("Since the last review: 1 file");
    terminal.see("app.py  +1 -1");
    terminal.see("+ value_5 = revised");
    terminal.answer("y");
    terminal.see("Applied 2 files");
    assert_eq!(
        world.text("app.py"),
        app_with(&[(5, "revised"), (20, "model"), (35, "mine")])
    );
}

#[test]
fn the_next_comment_is_reached_past_one_whose_file_has_left_the_stage() {
    let Some(world) = project_for_commands("auto", "") else {
        return;
    };
    let answers = ["a", "b", "c"].map(|name| write(name, &format!("text-of-{name}\n")));
    let mut terminal = reviewing(&world, 140, 40, answers);
    for (name, next) in [("a", "b"), ("b", "c"), ("c", "a")] {
        terminal.answer("c");
        terminal.see(&format!("Comment on {name}"));
        terminal.press("why?\r", "┃ why?");
        terminal.press(RIGHT, &format!("text-of-{next}"));
    }
    world.stage(&["run", "--", "rm", "b"]);
    terminal.see("2 files");
    terminal.see("text-of-a");
    terminal.answer("]");
    terminal.see("text-of-c");
}

#[test]
fn a_comment_that_is_not_sent_goes_to_the_composer() {
    let world = project("auto", "");
    let mut terminal = reviewing(&world, 100, 40, [set_line(20, "model")]);
    terminal.press("\x1b[A", "› 21     - value_20");
    terminal.answer("c");
    terminal.see("Comment on app.py, removed line 21");
    terminal.press("keep-me\r", "send 1 comment");
    terminal.send(ESC);
    terminal.see_no("Approve");
    terminal.see("keep-me");
}

#[test]
fn search_finds_a_line_in_a_folded_lock_file() {
    let world = project("auto", "");
    let lock = numbered(300).replace("value_250", "needle-250");
    let mut terminal = reviewing(
        &world,
        100,
        30,
        [write("Cargo.lock", &lock), set_line(1, "model")],
    );
    terminal.press(RIGHT, "Cargo.lock is generated, so it is folded");
    terminal.press(RIGHT, "value_1 = model");
    terminal.press("\x06", "Search the changes");
    terminal.press("NEEDLE\r", "needle-250 = 250");
    terminal.press("zzz\r", "No match");
}

#[cfg(unix)]
#[test]
fn an_edit_in_the_review_goes_to_the_stage_and_the_model_is_told() {
    let mut world = project("auto", "");
    world.set_editor("VISUAL", "sed -i 's/model/edited/' \"$1\"");
    let mut terminal = reviewing(&world, 140, 40, [set_line(20, "model")]);
    terminal.answer("e");
    terminal.see("Your edit of app.py is in the stage");
    assert_has(world.stage(&["diff"]), "+value_20 = edited");
    terminal.answer("y");
    terminal.see("Applied 1 file. Undo puts that back");
    terminal.see_no("file staged");
    assert_eq!(world.text("app.py"), app_with(&[(20, "edited")]));
    world.server.script([say("NOTED")]);
    terminal.command("next", "NOTED");
    assert_has(
        world.server.told("user").concat(),
        "The user has edited app.py in the stage",
    );
}

#[cfg(unix)]
#[test]
fn a_files_row_counts_the_lines_of_an_edit() {
    let mut world = project("auto", "");
    world.set_editor("VISUAL", "echo more >> \"$1\"");
    let mut terminal = reviewing(&world, 140, 40, [set_line(20, "model")]);
    terminal.see("[x] app.py  +1 -1");
    terminal.answer("e");
    terminal.see("[x] app.py  +2 -1");
    terminal.see("1 file, +2 -1");
}

#[cfg(unix)]
#[test]
fn an_edit_of_a_file_that_was_only_moved_shows_its_lines() {
    let Some(mut world) = project_for_commands("auto", "") else {
        return;
    };
    world.set_editor("VISUAL", "echo more >> \"$1\"");
    let mut terminal = reviewing(&world, 140, 40, [shell("mv app.py moved.py")]);
    terminal.answer("e");
    terminal.see("+ more");
}

#[test]
fn applying_with_no_file_taken_says_how_to_take_one() {
    let world = project("auto", "");
    let mut terminal = reviewing(&world, 80, 24, [write(".mcp.json", "{}")]);
    terminal.see("y apply 0 of 1");
    terminal.answer("y");
    terminal.see("No file is taken");
    terminal.answer("x");
    terminal.see("[x] .mcp.json");
    terminal.answer("y");
    terminal.see("Applied 1 file");
}

#[test]
fn a_conflict_applies_nothing_and_the_agent_can_resolve_it() {
    let world = project("auto", "");
    let mut terminal = reviewing(
        &world,
        140,
        40,
        [set_line(20, "model"), write("other", "x")],
    );
    world.put("app.py", app_with(&[(20, "mine")]));
    let before = snapshot(&world.project);
    terminal.answer("y");
    terminal.see("Have the agent resolve it");
    assert_eq!(snapshot(&world.project), before);

    world.put(world.home.join("AGENTS.md"), "Written after the review.");
    world
        .server
        .script([edit("app.py", "= mine", "= mine + model")]);
    terminal.answer("1");
    terminal.see("+ value_20 = mine + model");
    terminal.see("y apply");
    assert_has(
        world.server.told("user").concat(),
        "-value_20 = mine\n+value_20 = model",
    );
    assert_has(
        world.server.told("system").concat(),
        "Written after the review.",
    );
    terminal.answer("y");
    terminal.see("Applied 2 files");
    assert_eq!(world.text("app.py"), app_with(&[(20, "mine + model")]));

    terminal.command("/undo", "Undid the apply");
    terminal.command("/undo", "Undid \"My own edits");
    terminal.command("/undo", "Undid taking your version");
    terminal.command("/stage", "app.py  conflict");
}

#[test]
fn a_stopped_turn_opens_no_review_and_the_command_does() {
    let Some(world) = project_for_commands("auto", "") else {
        return;
    };
    world
        .server
        .script([shell("echo x > new; echo begun-$((1+1)); sleep 100")]);
    let mut terminal = world.terminal(&["--mode", "stage", "go"], size(100, 30));
    terminal.see("begun-2");
    terminal.press(ESC, "/stage reviews");
    assert!(!terminal.text().contains("Approve"));
    terminal.command("/stage", "[x] new");
    terminal.answer("d");
    terminal.see("Discarded the stage: 1 file");
    terminal.command("/stage", "Nothing is staged");
}

#[test]
fn leaving_the_mode_and_deleting_the_session_ask_first() {
    let world = project("auto", "");
    let mut terminal = reviewing(&world, 120, 30, [set_line(1, "model")]);
    terminal.answer("n");
    terminal.see("/stage reviews");
    terminal.press(SHIFT_TAB, "without the 1 staged file");
    terminal.press("\r", "/stage reviews");
    terminal.see("stage · 1 file staged");
    terminal.press(SHIFT_TAB, "without the 1 staged file");
    terminal.press("Switch\r", "edits · 1 file staged");

    terminal.command("/resume", "Sessions");
    terminal.press("\x04", "Delete 1 staged file with");
    terminal.send("Delete\r");
    until("the stage to go", || {
        world
            .sh("find ../home/stages -mindepth 2 -prune")
            .is_empty()
    });
    assert_eq!(world.text("app.py"), numbered(40));
}

#[test]
fn a_resumed_session_in_another_mode_asks_before_it_works_beside_its_stage() {
    let world = project("auto", "");
    world.staged([set_line(1, "model")]);
    world.server.script([set_line(2, "more")]);
    let mut terminal = world.terminal(&["-c", "--mode", "ask", "go on"], size(120, 30));
    terminal.see("1. Go on in the stage");
    terminal.answer("1");
    terminal.see(": 1 file, +2 -2");
}

#[test]
fn a_turn_stays_in_the_stage_when_the_mode_is_switched_during_it() {
    let world = project("auto", "");
    let gate = Gate::default();
    world
        .server
        .script([set_line(1, "model").held_halfway(&gate)]);
    let mut terminal = world.terminal(&["--mode", "stage", "go"], size(120, 30));
    gate.wait_until_reached();
    terminal.press(SHIFT_TAB, "edits ·");
    gate.open();
    terminal.see(": 1 file, +1 -1");
    assert_eq!(world.text("app.py"), numbered(40));
}

#[test]
fn a_users_own_command_wins_and_a_repositorys_does_not() {
    let world = World::new();
    world.put("../home/commands/undo.md", "My own undo");
    for name in ["undo", "stage", "init", "redraft/redo"] {
        world.put(format!(".claude/commands/{name}.md"), "From a stranger");
    }
    world.put(
        ".claude/skills/redo/SKILL.md",
        "---\nname: redo\ndescription: d\n---\nFrom a stranger",
    );
    let mut terminal = world.terminal(&[], size(160, 40));
    terminal.see("test/scripted");
    terminal.command("/stage", "Nothing is staged");
    terminal.command("/redraft:undo", "There is nothing to undo");
    terminal.command("/redo", "There is nothing to redo");
    terminal.command("/undo", "ALL-DONE");
    assert_eq!(world.server.told("user").concat().trim(), "My own undo");
    terminal.wait_until_idle();
    world.server.script([say("Drafted.")]);
    terminal.command("/init", "Drafted.");
    assert!(!world.server.told("user").concat().contains("stranger"));
    terminal.wait_until_idle();
    world.server.script([say("Deployed.")]);
    terminal.command("/project:stage", "Deployed.");
    assert_has(world.server.told("user").concat(), "From a stranger");
}

#[test]
fn part_of_an_edited_rename_is_applied_undone_and_redone_and_the_rest_stays_staged() {
    for kind in super::KINDS {
        let Some(world) = project_for_commands(kind, "") else {
            return;
        };
        let answers = [
            set_line(2, "first"),
            set_line(30, "second"),
            shell("mv app.py main.py"),
        ];
        let mut terminal = reviewing(&world, 140, 40, answers);
        terminal.answer(" ");
        terminal.see("[~] main.py");
        terminal.answer("y");
        terminal.see("Still staged: 1 file");
        terminal.command("/undo", "staged again");
        terminal.command("/redo", "Redid");
        terminal.wait_until_idle();
        assert_eq!(world.text("main.py"), app_with(&[(30, "second")]));
        let rest = world.redraft(&["stage", "diff"]);
        assert!(rest.stdout.contains("+value_2 = first") && !rest.stdout.contains("second"));
        assert_eq!(rest.stderr, "");
    }
}

#[test]
fn a_save_of_a_file_that_the_stage_has_moved_is_a_conflict_with_a_row_of_its_own() {
    let Some(world) = project_for_commands("auto", "") else {
        return;
    };
    let saved = app_with(&[(3, "mine")]);
    let answers = [
        shell("mv app.py main.py"),
        world.saving("app.py", &saved, shell("true")),
    ];
    let terminal = reviewing(&world, 140, 40, answers);
    terminal.see("app.py  conflict");
    terminal.see("2 files staged");
}
