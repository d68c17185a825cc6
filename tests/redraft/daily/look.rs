//! What the transcript and the export show of a call.

use super::{repository, working};
use crate::support::*;

#[test]
fn an_approved_edit_keeps_a_short_diff_with_syntax_colours() {
    let world = repository();
    let mut terminal = working(&world, "ask", [edit("a.py", "two", "return 'text'")]);
    terminal.answer("y");
    terminal.see("ALL-DONE");
    terminal.see("│ -two");
    terminal.see("ask · project:main");
    terminal.wait_until("two colours in the added line", |screen| {
        let mut rows = (0..).zip(screen.rows(0, 140));
        let Some((row, text)) = rows.find(|(_, text)| text.contains("│ +return 'text'")) else {
            return false;
        };
        let colour_of = |word| {
            let column = text.split(word).next()?.chars().count();
            Some(screen.cell(row, column.try_into().ok()?)?.fgcolor())
        };
        colour_of("return") != colour_of("text")
    });
}

#[test]
fn notes_for_the_model_are_not_shown_and_a_command_keeps_its_lines() {
    let Some(world) = sandboxed() else { return };
    let mut terminal = working(
        &world,
        "auto",
        [
            shell("echo one > a\necho two\nexit 3"),
            shell("true"),
            job("sleep 100"),
        ],
    );
    terminal.see("ALL-DONE");
    terminal.see("\n          echo two");
    terminal.command("/export all.md", "Exported to");
    let (told, export) = (world.server.told("tool").concat(), world.text("all.md"));
    assert_has(&export, "echo one > a\necho two\nexit 3");
    for note in ["[No output.]", "[exit code 3]", "Use `jobs`"] {
        assert_has(&told, note);
        assert!(
            !terminal.text().contains(note) && !export.contains(note),
            "{note}\n{export}"
        );
    }
}
