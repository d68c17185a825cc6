//! A review of many files.

use super::review::reviewing;
use super::{project, project_for_commands, set_line};
use crate::support::*;

fn many_files() -> Answer {
    let paths = ["api", "docs", "web"]
        .into_iter()
        .flat_map(|folder| (0..20).map(move |number| format!("{folder}/f{number}.py")));
    calls(&Vec::from_iter(paths.map(|path| {
        let content = if path == "web/f7.py" {
            numbered(5)
        } else {
            "x = 1\n".into()
        };
        ("write_file", json!({ "path": path, "content": content }))
    })))
}

/// Clicks on the first character of this text, or some columns after that.
fn click(terminal: &mut Terminal, text: &str, offset: usize) {
    terminal.see(text);
    let screen = terminal.text();
    let (row, before) = screen
        .lines()
        .enumerate()
        .find_map(|(row, line)| Some((row, line.split_once(text)?.0)))
        .unwrap();
    terminal.send(&format!(
        "\x1b[<0;{};{}M",
        before.chars().count() + offset + 1,
        row + 1
    ));
}

#[test]
fn a_folder_is_left_out_in_three_keys() {
    let world = project("auto", "");
    let mut terminal = reviewing(&world, 80, 24, [many_files()]);
    terminal.see("›   [x] f7.py");
    terminal.see("Approve? ");
    assert_eq!(
        terminal
            .text()
            .lines()
            .filter(|row| row.contains("y apply") && row.contains("? keys"))
            .count(),
        1
    );
    terminal.answer("J");
    terminal.see("› [x] ▸ api/  20 files  +20 -0");
    terminal.press("J", "› [x] ▸ docs/");
    terminal.press("x", "apply 40 of 60");
    terminal.answer("y");
    terminal.see("Applied 40 files");
    assert_eq!(world.sh("git status --short"), "?? api/\n?? web/\n");
}

#[test]
fn clicks_select_fold_and_take() {
    for (columns, rows) in [(140, 40), (100, 30)] {
        let world = project("auto", "");
        let mut terminal = reviewing(
            &world,
            columns,
            rows,
            [
                set_line(20, "model"),
                write("d/one", "1\n"),
                write("d/two", "2\n"),
            ],
        );
        click(&mut terminal, "[x] two", 1);
        terminal.see("[~] ▾ d/");
        click(&mut terminal, "▾ d/", 2);
        terminal.see("› [~] ▸ d/");
        click(&mut terminal, "[x] app.py", 6);
        click(&mut terminal, "value_22 = 22", 0);
        terminal.answer("c");
        terminal.see("Comment on app.py, line 23");
    }
}

#[test]
fn a_file_is_viewed_once_its_last_change_has_been_on_the_screen() {
    let world = project("auto", "");
    let mut terminal = reviewing(
        &world,
        80,
        24,
        [write("long.py", &numbered(100)), write("short.py", "x\n")],
    );
    terminal.see("0 viewed");
    terminal.press("\x1b[F", "long.py  +100 -0  new file  ✓");
    terminal.press("\t", "2 viewed");
    world
        .server
        .script([edit("long.py", "= 99\n", "= other\n")]);
    terminal.answer("r");
    terminal.see("Say what to change");
    terminal.press("again\r", "1 viewed");
}

#[test]
fn a_moved_folder_is_one_row() {
    let Some(world) = project_for_commands("auto", "") else {
        return;
    };
    world.sh("mkdir -p old/sub; for n in 1 2 3 sub/4; do echo \"file $n\" > old/$n; done; touch old/empty; ln -s 1 old/link; git add .; git commit -qm two");
    let mut terminal = reviewing(&world, 100, 30, [shell("mv old new")]);
    terminal.see("› [x] ▸ new/  6 files  moved from old/  ✓");
    terminal.see(": 6 files, ");
    terminal.press("\r", "▾ new/");
    terminal.answer("y");
    terminal.see("Applied 6 files");
    assert_eq!(
        world.sh("ls -d old new 2> /dev/null || true; cat new/link new/empty"),
        "new\nfile 1\n"
    );
}

#[test]
fn a_dropped_file_leaves_the_stage_until_an_undo() {
    let world = project("auto", "");
    let mut terminal = reviewing(
        &world,
        140,
        40,
        [
            set_line(20, "model"),
            write("d/one", "1\n"),
            write("d/two", "2\n"),
        ],
    );
    terminal.answer("c");
    terminal.see("Comment on app.py");
    terminal.press("stays\r", "┃ stays");
    terminal.answer("J");
    terminal.see("› [x] ▾ d/");
    terminal.answer("D");
    terminal.see(": 1 file, +1 -1");
    terminal.see("┃ stays");
    assert!(!world.stage(&["diff"]).contains("d/one"));
    terminal.answer("D");
    terminal.see_no("Approve");
    terminal.see("stays");
    terminal.send("\x03");
    terminal.command("/undo", "1 file staged");
    terminal.command("/undo", "3 files staged");
}

#[test]
fn the_keys_and_the_whole_answer_can_be_read_at_80_by_24() {
    let world = project("auto", "");
    let answer = format!("# Done\n\n{}\n**the-end**", "- a point\n".repeat(40));
    let mut terminal = reviewing(&world, 80, 24, [set_line(20, "model"), say(&answer)]);
    terminal.see("m more");
    terminal.press("?", "tick or untick all");
    terminal.see("full screen");
    terminal.press("q", "Approve");
    terminal.answer("m");
    terminal.see_no("Approve");
    terminal.press("\x1b[F", "the-end");
    assert!(!terminal.text().contains("**"));
    terminal.press(ESC, "Approve");
}
