//! The composer, the transcript and the session picker.

use crate::support::*;

const UP: &str = "\x1b[A";

fn open(world: &World) -> Terminal {
    let terminal = world.terminal(&[], size(100, 30));
    // The first frame does not wait for the agent, which brings the model's name and the earlier
    // prompts.
    terminal.see("test/scripted");
    terminal
}

#[test]
fn files_ranges_and_images_are_attached_by_mention() {
    let world = World::new();
    world.put("src/deep/client.rs", numbered(30));
    world.put("a b.png", pixel());
    let mut terminal = open(&world);
    terminal.press("see @dpcli", "› src/deep/client.rs");
    terminal.press("\t", "@src/deep/client.rs");
    terminal.press(
        &format!(
            "\x7f:3-4 \x1b[200~'{}'\x1b[201~@nobody\r",
            world.project.join("a b.png").display()
        ),
        "ALL-DONE",
    );
    let told = world.server.told("user").concat();
    assert!(
        told.contains("value_2 = 2\\nvalue_3 = 3\\n\\n[Lines 3-4")
            && told.contains("data:image/png"),
        "{told}"
    );
}

#[test]
fn a_long_paste_folds_and_is_sent_whole_and_history_outlives_the_session() {
    let world = World::new();
    let mut terminal = open(&world);
    terminal.press(
        &format!("fix \x1b[200~{}\x1b[201~", numbered(40)),
        "fix [pasted 40 lines #1]",
    );
    terminal.press("\r", "ALL-DONE");
    assert_eq!(world.server.told("user"), [format!("fix {}", numbered(40))]);
    terminal.command("!echo shared-$((1+1))", "│ shared-2");
    terminal.command("second", "> second");
    until("the request", || {
        world.server.told("user").concat().contains("shared-2")
    });
    let mut terminal = open(&world);
    terminal.press(UP, "› second");
    terminal.press("\x15x\x1f\x1f", "› second");
    terminal.press("\x12", "Earlier prompts");
    terminal.press("echo\r", "› !echo shared");
}

#[test]
fn typing_during_a_turn_steers_or_queues_and_can_be_taken_back() {
    let (world, gate) = (World::new(), Gate::default());
    let mut terminal = world.asking([read("a").held_halfway(&gate), say("one"), say("LAST")]);
    gate.wait_until_reached();
    terminal.press("oops\r", "at the next step");
    terminal.press(UP, "› oops");
    terminal.press("\x15steer\r", "at the next step");
    terminal.press("later\t", "after this turn");
    gate.open();
    terminal.see("LAST");
    let requests = world.server.requests();
    assert!(
        requests[1].body.to_string().contains("steer")
            && !requests[1].body.to_string().contains("later")
    );
    assert_eq!(world.server.told("user"), ["go", "steer", "later"]);
}

#[test]
fn steering_behind_a_blocked_prompt_comes_back() {
    let (world, gate) = (World::new(), Gate::default());
    world
        .configure("[[hooks]]\non = \"prompt\"\ncommand = \"grep -q forbidden && exit 2; exit 0\"");
    let mut terminal = world.asking([read("a").held_halfway(&gate)]);
    gate.wait_until_reached();
    terminal.press("forbidden\r", "at the next step");
    terminal.send("innocent\r");
    terminal.wait_until("both to wait", |screen| {
        screen.contents().matches("at the next step").count() == 2
    });
    gate.open();
    terminal.see("was not sent");
    terminal.wait_until_idle();
    terminal.see("innocent");
}

#[test]
fn commands_complete_with_their_help() {
    let world = World::new();
    let mut terminal = open(&world);
    terminal.press("/und", "Revert the last turn");
    terminal.press("\r", "nothing to undo");
    terminal.command("/undoo", "Did you mean /undo?");
}

#[test]
fn rows_open_text_is_found_and_copies_are_source() {
    let mut world = World::new();
    world.environment.push(("SSH_CONNECTION", "yes".into()));
    world.put("f", "hidden-walnut\n");
    let mut terminal = world.asking([
        read("f"),
        say(&format!(
            "{}\n```sh\necho hi\n```\n**end**",
            "filler\n\n".repeat(60)
        )),
    ]);
    terminal.see("echo hi");
    terminal.command("/copy code", "OSC 52");
    assert_has(terminal.output(), "\x1b]52;c;ZWNobyBoaQ==");
    terminal.press("\x1b[<64;5;5M", "back to the newest");
    terminal.press("\x06", "Search the transcript");
    terminal.press("WALNUT", "│ hidden-walnut");
    terminal.press(ESC, "Ask redraft");
    terminal.send("\x1b[<0;5;2M");
    terminal.see_no("hidden-walnut");
    terminal.press("\x14", "c copy");
    terminal.send("kc");
    until("the whole answer", || {
        terminal.output().contains("\x1b]52;c;ZmlsbGVy")
    });
}

#[test]
fn an_export_keeps_all_text_as_text() {
    let world = World::new();
    world.run(
        &["<script>a()</script> ```"],
        [
            read("<b>"),
            say("<img src=x onerror=b()> [c](javascript:c()) ![d](https://example.com/d)"),
        ],
    );
    world.next_turn([say("**bold** [ok](https://example.com)")]);
    let mut terminal = world.terminal(&["-c"], size(140, 30));
    terminal.command("/export out.html", "Exported");
    terminal.command("/export out.html", "exists already");
    let page = world.text("out.html");
    assert!(
        ["<script", "<img", "<b>", "href=\"javascript"]
            .iter()
            .all(|live| !page.contains(live)),
        "{page}"
    );
    ["&lt;script&gt;a()", "<strong>bold</strong>"]
        .iter()
        .for_each(|part| assert_has(&page, part));
}

#[test]
fn sessions_are_searched_renamed_deleted_and_opened() {
    let world = World::new();
    ["apple", "banana"]
        .iter()
        .for_each(|prompt| drop(world.run(&[prompt], [say(&format!("about {prompt}"))])));
    let mut terminal = world.terminal(&["--resume"], size(100, 30));
    terminal.see("› banana");
    for (keys, shown) in [
        ("\x04", "Delete \"banana\"?"),
        ("good\r", "1 of 1"),
        ("\x12", "The new title"),
        ("cherry\r", "› cherry"),
        ("\r", "about apple"),
    ] {
        terminal.press(keys, shown);
    }
    assert!(
        world
            .redraft(&["sessions"])
            .stdout
            .trim()
            .ends_with("3 messages  cherry")
    );
}

#[test]
fn a_new_title_does_not_make_a_session_the_newest() {
    let world = World::new();
    ["apple", "banana"]
        .iter()
        .for_each(|prompt| drop(world.run(&[prompt], [])));
    let mut terminal = world.terminal(&["--resume"], size(100, 30));
    terminal.see("› banana");
    for (keys, shown) in [
        ("apple", "› apple"),
        ("\x12", "The new title"),
        ("cherry\r", "  cherry"),
    ] {
        terminal.press(keys, shown);
    }
    until("the title", || {
        world.redraft(&["sessions"]).stdout.contains("cherry")
    });
    world.next_turn([]);
    assert_eq!(world.server.told("user")[0], "banana");
}

#[test]
fn a_long_session_opens_whole() {
    let world = World::new();
    world.run(&["first"], []);
    let first = world.message_files().remove(1);
    (4..700).for_each(|n| {
        _ = std::fs::copy(
            &first,
            first.with_file_name(format!("{n:06}-{:06}.json", n - 1)),
        )
        .unwrap()
    });
    world.server.script([say("LAST")]);
    let terminal = world.terminal(&["-c", "go"], size(100, 30));
    terminal.see("LAST");
    terminal.wait_until_idle();
    assert_eq!(
        (
            world.server.told("user").concat().matches("first").count(),
            world.message_files().len()
        ),
        // One of the new messages tells the model that somebody is here to approve now.
        (697, 702)
    );
}

#[test]
fn a_users_key_wins_unless_it_sends_or_stops_and_a_bad_theme_is_reported() {
    let world = World::new();
    world
        .configure("[keys]\nhelp = [\"f1\", \"ctrl+r\"]\neditor = \"esc\"\n[ui]\ntheme = \"mine\"");
    world.put(
        world.home.join("themes/mine.toml"),
        "\u{feff}acent = \"red\"\r\n",
    );
    let mut terminal = open(&world);
    ["esc clashes with stop", "`accent`"]
        .iter()
        .for_each(|problem| terminal.see(problem));
    terminal.press("\x1bOP", "any key closes");
    terminal.send(" ");
    terminal.see_no("any key closes");
    terminal.press("\x12", "any key closes");
}

#[cfg(unix)]
#[test]
fn the_theme_follows_the_terminals_answer_unless_colour_is_off() {
    for no_colour in ["", "1"] {
        let mut world = World::new();
        world.environment.extend([
            ("COLORTERM", "truecolor".into()),
            ("NO_COLOR", no_colour.into()),
        ]);
        let mut terminal = open(&world);
        terminal.press("\x1b]11;rgb:ffff/ffff/ffff\x1b\\typed", "› typed");
        assert_eq!(
            terminal.output().contains("38;2;20;100;180"),
            no_colour.is_empty()
        );
        assert!(no_colour.is_empty() || !terminal.output().contains("38;5;"));
    }
}

#[test]
fn a_prompt_notifies_only_while_the_terminal_is_out_of_focus() {
    let world = World::new();
    let mut terminal = world.asking([write("a", "1"), write("b", "2")]);
    terminal.wait_until_armed();
    assert!(!terminal.output().contains("\x1b]9;"));
    terminal.send("\x1b[Oy");
    until("a notification", || {
        terminal.output().contains("\x1b]9;redraft: waiting")
    });
}

#[cfg(unix)]
#[test]
fn the_caret_is_the_real_cursor_and_the_screen_comes_back_after_ctrl_z() {
    let world = World::new();
    let mut terminal = open(&world);
    terminal.press("日本", "日本");
    terminal.wait_until("the cursor", |screen| {
        screen.cursor_position() == (28, 7) && !screen.hide_cursor()
    });
    terminal.send("\x1a");
    until("the terminal to be given back", || {
        terminal.output().contains("\x1b[?1049l")
    });
    until("the screen to return", || {
        signal(terminal.id(), rustix::process::Signal::CONT);
        terminal.output().matches("\x1b[?1049h").count() == 2
    });
    terminal.press("!", "日本!");
    terminal.press("\x03", "Ask redraft");
    terminal.send("\x03");
    assert_eq!(terminal.exit_code(), 0);
}
