//! Conflicts in a review, and how the user resolves them.

use super::review::reviewing;
use super::{app_with, each_kind, project, set_line};
use crate::support::*;

/// The user saves while the review is open. Two of the model's three hunks conflict.
fn in_conflict(world: &World) -> Terminal {
    let terminal = reviewing(
        world,
        140,
        40,
        [set_line(5, "a"), set_line(10, "b"), set_line(30, "clean")],
    );
    world.put("app.py", app_with(&[(5, "x"), (10, "y"), (35, "own")]));
    for text in [
        "app.py  conflict",
        "Conflict 1 of 2",
        "<<<<<<< yours",
        "value_5 = x",
        "value_5 = a",
        "1 conflict",
    ] {
        terminal.see(text);
    }
    terminal
}

#[test]
fn each_conflict_gets_the_side_that_is_chosen() {
    for (world, (keys, fifth, tenth)) in
        each_kind().zip([(["1", "2"], "x", "b"), (["3", "1"], "x\nvalue_5 = a", "y")])
    {
        let mut terminal = in_conflict(&world);
        terminal.answer(keys[0]);
        terminal.see("Conflict 2 of 2");
        terminal.answer(keys[1]);
        terminal.see_no("app.py  conflict");
        assert_eq!(
            world.text("app.py"),
            app_with(&[(5, "x"), (10, "y"), (35, "own")])
        );
        terminal.answer("y");
        terminal.see("Applied 1 file");
        assert_eq!(
            world.text("app.py"),
            app_with(&[(5, fifth), (10, tenth), (30, "clean"), (35, "own")])
        );
    }
}

#[cfg(unix)]
#[test]
fn the_editor_resolves_it_once_no_marker_is_left() {
    let mut world = project("auto", "");
    world.set_editor("VISUAL", r#"awk '/^<<</ && !n++ { skip = 1; print "by hand" } !skip { print } /^>>>/ { skip = 0 }' "$1" > "$1.new"; mv "$1.new" "$1""#);
    let mut terminal = in_conflict(&world);
    terminal.answer("e");
    terminal.see("Your edit still has markers");
    terminal.answer("e");
    terminal.see_no("app.py  conflict");
    terminal.answer("y");
    terminal.see("Applied 1 file");
    let wanted = app_with(&[(30, "clean"), (35, "own")])
        .replace("value_5 = 5", "by hand")
        .replace("value_10 = 10", "by hand");
    assert_eq!(world.text("app.py"), wanted);
}

#[test]
fn the_models_clean_hunks_stay_when_it_resolves() {
    let world = project("auto", "");
    let mut terminal = in_conflict(&world);
    world.server.script([edit("app.py", "= x", "= x + a")]);
    terminal.answer("4");
    terminal.see("+ value_5 = x + a");
    terminal.see("y apply");
    terminal.answer("y");
    terminal.see("Applied 1 file");
    assert_eq!(
        world.text("app.py"),
        app_with(&[(5, "x + a"), (10, "y"), (30, "clean"), (35, "own")])
    );
}

#[test]
fn a_file_that_the_user_has_deleted_stays_or_goes_whole() {
    for (key, is_there) in [("1", false), ("2", true)] {
        let world = project("auto", "");
        let mut terminal = reviewing(&world, 80, 24, [set_line(5, "a"), write("b", "b\n")]);
        world.sh("rm app.py");
        terminal.see("you have deleted this");
        terminal.answer(key);
        terminal.see_no("conflict");
        terminal.answer("y");
        terminal.see("Applied");
        assert_eq!(world.project.join("app.py").exists(), is_there);
    }
}

#[test]
fn a_resolved_file_keeps_its_line_ends() {
    let world = project("auto", "");
    world.put("dos.txt", "\u{feff}one\r\ntwo\r\n");
    let mut terminal = reviewing(&world, 140, 40, [edit("dos.txt", "two", "model")]);
    world.put("dos.txt", "\u{feff}one\r\nmine\r\n");
    terminal.see("3 both");
    terminal.answer("3");
    terminal.see_no("dos.txt  conflict");
    terminal.answer("y");
    terminal.see("Applied 1 file");
    assert_eq!(world.text("dos.txt"), "\u{feff}one\r\nmine\r\nmodel\r\n");
}
