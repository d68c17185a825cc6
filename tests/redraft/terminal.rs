//! The terminal is given back as it was, and stays ours in between.

use std::io::Read;

use rustix::process::Signal;

use crate::support::*;

#[test]
fn quitting_says_how_to_come_back_and_continue_does() {
    let world = World::new();
    let mut terminal = world.asking([read("missing.txt")]);
    terminal.see("ALL-DONE");
    terminal.submit("/quit");
    assert_eq!(terminal.exit_code(), 0);
    assert_has(terminal.output(), "redraft --resume 2");
    let mut terminal = world.terminal(&["--continue"], size(80, 24));
    ["> go", "missing.txt does not exist", "ALL-DONE"]
        .iter()
        .for_each(|text| terminal.see(text));
    terminal.wait_until_idle();
    terminal.submit("/new");
    terminal.see_no("ALL-DONE");
}

#[test]
fn sigterm_restores_the_terminal_and_saves_the_session() {
    let (world, gate) = (World::new(), Gate::default());
    let mut terminal = world.asking([write("a.py", &numbered(99)).held_halfway(&gate)]);
    terminal.see("value_45");
    signal(terminal.id(), Signal::TERM);
    assert_eq!((terminal.exit_code(), world.message_files().len()), (0, 6));
}

#[cfg(debug_assertions)]
#[test]
fn a_panic_on_another_thread_restores_the_terminal() {
    let mut world = World::new();
    world.environment.push(("REDRAFT_TEST_PANIC", "1".into()));
    let mut terminal = world.asking([]);
    assert_eq!(terminal.exit_code(), 1);
    assert_has(terminal.output(), "redraft has a bug");
}

#[test]
fn the_program_ends_with_its_terminal_even_if_no_signal_comes() {
    for controlling in [true, false] {
        let (world, pair) = (
            World::new(),
            portable_pty::native_pty_system()
                .openpty(size(80, 24))
                .unwrap(),
        );
        let mut command = world.builder(BINARY, &[]);
        command.set_controlling_tty(controlling);
        let mut child = pair.slave.spawn_command(command).unwrap();
        let mut output = pair.master.try_clone_reader().unwrap();
        output.read_exact(&mut [0; 100]).unwrap();
        drop((output, pair));
        until("the program to end", || child.try_wait().unwrap().is_some());
    }
}

#[test]
fn foreign_escape_codes_stay_text() {
    let (world, code) = (World::new(), "\x1b]0;taken\x07");
    let arguments = json!({ "path": format!("a{code}"), "content": code }).to_string();
    let mut terminal = world.asking([stream(code, &[("write_to_file", &arguments)], "tool_calls")]);
    terminal.see("+ ␛]0;taken␇");
    terminal.answer("y");
    terminal.see("ALL-DONE");
    assert!(!terminal.output().contains(code));
    assert_eq!(world.text(&format!("a{code}")), code);
}

#[test]
fn a_paste_is_one_draft_bracketed_or_not() {
    for paste in ["\x1b[200~one\rtwo 世界\x1b[201~", "one\rtwo 世界"] {
        let world = World::new();
        let mut terminal = world.terminal(&[], size(80, 24));
        terminal.see("Ask redraft");
        terminal.send(paste);
        terminal.see("世界");
        terminal.send("\r");
        terminal.see("ALL-DONE");
        assert_eq!(world.server.told("user"), ["one\ntwo 世界"]);
    }
}

#[test]
fn the_screen_comes_back_from_any_size() {
    let world = World::new();
    let mut terminal = world.asking([write("a.py", &numbered(99))]);
    terminal.wait_until_armed();
    let before = terminal.text();
    for (columns, rows) in [(20, 5), (1, 1), (3, 40), (140, 2), (140, 40)] {
        let drawn = terminal.output().len();
        terminal.resize(size(columns, rows));
        until("a new frame", || terminal.output().len() > drawn);
    }
    until("the first screen", || terminal.text() == before);
}

#[test]
fn a_shortcut_works_on_a_layout_that_is_not_latin() {
    let world = World::new();
    let mut terminal = world.terminal(&[], size(100, 30));
    terminal.wait_until_idle();
    // These are Ctrl+C on a Greek layout as kitty sends it, and on a Russian one as tmux does.
    for keys in ["\x1b[968::99;5u", "\x1b[27;5;1089~"] {
        terminal.press("черновик", "черновик");
        terminal.send(keys);
        terminal.see_no("черновик");
    }
}
