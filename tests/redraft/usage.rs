//! The command line and the configuration.

use std::io::Write;
use std::process::Stdio;

use crate::support::*;

#[test]
fn plain_run_prints_the_answer_as_text_and_the_work_aside() {
    let world = World::new();
    world
        .server
        .script([write("a.txt", "x\n"), say("done \x1b[2J")]);
    let mut child = world
        .command(&["run", "--mode", "auto", "go"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(b"\xef\xbb\xbfpiped\r\n")
        .unwrap();
    let run = finish(child).ends_with(0);
    assert_eq!(
        (run.stdout.as_str(), run.stderr.as_str()),
        ("done ␛[2J\n", "✓ write_to_file a.txt  +1 -0\n")
    );
    assert_eq!(world.server.told("user"), ["go\n\npiped\n"]);
}

#[test]
fn json_ends_with_the_session_and_its_usage() {
    let run = World::new().turn([read("a")]);
    let done: Value = serde_json::from_str(run.stdout.lines().last().unwrap()).unwrap();
    assert_eq!(
        (&done["type"], &done["usage"]["output_tokens"]),
        (&json!("done"), &json!(20))
    );
}

#[test]
fn what_would_need_asking_is_rejected_and_the_turn_goes_on() {
    let world = World::new();
    assert_eq!(
        world
            .run(&["go"], [write("a", "x")])
            .ends_with(0)
            .statuses(),
        ["rejected"]
    );
    assert!(world.entries().is_empty());
}

#[test]
fn bad_usage_is_one_message_and_exit_2() {
    let world = World::new();
    for (arguments, expected) in [
        (&[][..], "use `redraft run PROMPT`"),
        (&["demo"], "needs a terminal"),
        (&["run"], "there is no prompt"),
        (&["run", "-c", "go"], "no session yet"),
        (&["run", "--model", "plain", "go"], "PROVIDER/MODEL"),
        (&["run", "--model", "other/m", "go"], "[providers.other]"),
    ] {
        assert_has(world.redraft(arguments).ends_with(2).stderr, expected);
    }
}

#[test]
fn a_bad_configuration_names_the_file_the_line_and_the_fix() {
    let world = World::new();
    for (more, expected) in [
        ("[", "config.toml, line 5"),
        ("api_key_evn = \"K\"", "did you mean `api_key_env`"),
    ] {
        world.configure(more);
        assert_has(world.redraft(&["run", "go"]).ends_with(2).stderr, expected);
    }
}

#[test]
fn a_configuration_works_however_it_was_saved() {
    let world = World::new();
    let path = world.home.join("config.toml");
    let text = format!(
        "\u{feff}{}",
        std::fs::read_to_string(&path)
            .unwrap()
            .trim_end()
            .replace('\n', "\r\n")
    );
    for bytes in [
        text.clone().into_bytes(),
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        std::fs::write(&path, bytes).unwrap();
        assert_eq!(world.turn([]).field("text", "text"), ["ALL-DONE"]);
    }
}

#[test]
fn the_settings_that_the_example_comments_out_load_too() {
    let (world, lines) = (
        World::new(),
        include_str!("../../config.example.toml").lines().skip(1),
    );
    world.put(
        "../home/config.toml",
        lines
            .map(|line| format!("{}\n", line.trim_start_matches("# ")))
            .collect::<String>(),
    );
    assert_has(world.redraft(&["rules"]).ends_with(0).stdout, "git push *");
}

#[test]
fn the_example_configuration_loads() {
    let world = World::new();
    let example = include_str!("../../config.example.toml")
        .replace("http://127.0.0.1:8080", &world.server.url);
    std::fs::write(world.home.join("config.toml"), example).unwrap();
    assert!(world.turn([]).events("warning").is_empty());
}

#[test]
fn a_pipe_that_stays_open_is_waited_for_aloud_and_what_comes_late_is_used() {
    use std::io::{BufRead, Write};

    let world = World::new();
    let mut command = world.command(&["run", "explain"]);
    let mut child = command.stdin(std::process::Stdio::piped()).spawn().unwrap();
    let mut said = std::io::BufReader::new(child.stderr.take().unwrap()).lines();
    assert_has(said.next().unwrap().unwrap(), "< /dev/null");
    child
        .stdin
        .take()
        .unwrap()
        .write_all(b"the-late-log")
        .unwrap();
    finish(child).ends_with(0);
    assert_has(world.server.told("user").concat(), "the-late-log");
}
