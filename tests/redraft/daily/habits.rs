//! What people expect from other agents' interfaces.

use super::*;

#[cfg(unix)]
#[test]
fn shift_enter_is_asked_for_makes_a_line_and_is_given_back() {
    let world = World::new();
    let mut terminal = idle(&world, &[]);
    terminal.press("upper\x1b[13;2u", "upper");
    // This is how xterm and tmux send Shift+Space, Shift+Backspace and Shift+Enter.
    terminal.press(
        "a\x1b[27;2;32~middlex\x1b[27;2;127~\x1b[27;2;13~",
        "a middle",
    );
    terminal.press("lower\r", "ALL-DONE");
    assert_eq!(world.server.told("user"), ["upper\na middle\nlower"]);
    terminal.wait_until_idle();
    terminal.send("\x1b[99;5u");
    terminal.exit_code();
    assert_has(terminal.output(), "\x1b[>4;1m\x1b[>5u");
    assert_has(terminal.output(), "\x1b[<u\x1b[>4m");
}

#[cfg(unix)]
#[test]
fn dropped_images_are_attached_however_they_are_quoted() {
    let world = World::new();
    let [one, two] =
        ["../a b.png", "../c.PNG"].map(|name| world.put(name, pixel()).display().to_string());
    for drop in [
        format!("'{one}' '{two}' "),
        format!("{} {two}", one.replace(' ', "\\ ")),
        format!("{one} {two}"),
        format!("file://{}\r\nfile://{two}\r\n", one.replace(' ', "%20")),
    ] {
        world.server.forget_requests();
        let mut terminal = idle(&world, &[]);
        terminal.press(&format!("see\x1b[200~{drop}\x1b[201~"), "c.PNG");
        terminal.press("\r", "ALL-DONE");
        assert_eq!(
            sent(&world, 0).matches("data:image/png").count(),
            2,
            "{drop}"
        );
    }
}

#[test]
fn familiar_commands_and_keys_do_what_is_expected() {
    let world = World::new();
    let mut terminal = world.asking([]);
    terminal.see("ALL-DONE");
    terminal.wait_until_idle();
    terminal.press(ESC, "Press it again");
    terminal.press(ESC, "Go back to just before");
    terminal.press(ESC, "Stopped.");
    terminal.command("/clear", "Say what you want");

    terminal.command("/undo a.rs", "takes nothing after its name");
    terminal.command("/frobnicate the rest", "There is no /frobnicate. /help");
    terminal.see("Ask redraft");
    terminal.press(UP, "› /frobnicate the rest");
    terminal.press("\x15/", "↑↓ for more");
    terminal.press("theme\r", "terminal");
    terminal.press("light\r", "The theme is now light");
    assert_has(
        std::fs::read_to_string(world.home.join("config.toml")).unwrap(),
        "theme = \"light\"",
    );
    terminal.command("/theme plaid", "there is no theme plaid");
    std::fs::write(world.home.join("config.toml"), "ui = \"dark\"").unwrap();
    terminal.command("/theme dark", "not saved");
    terminal.command("/model", "Model, as");
    terminal.press("anthropic/", "needs ANTHROPIC_API_KEY");
}

#[test]
fn leaving_the_demo_leads_to_the_set_up_for_a_user_with_no_model() {
    let world = World::new();
    std::fs::remove_file(world.home.join("config.toml")).unwrap();
    let mut terminal = idle(&world, &["demo"]);
    terminal.see("> Make retry try");
    terminal.press(ESC, "Stopped.");
    terminal.press(CTRL_C, "That was the demo");
    terminal.see("anthropic");
    terminal.send(CTRL_C);
    assert_eq!(terminal.exit_code(), 0);
}
