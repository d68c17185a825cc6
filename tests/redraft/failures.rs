//! A failure is captured once, reported once, and leaves nothing.

use crate::support::*;

#[test]
fn an_impossible_path_is_one_report_and_the_turn_goes_on() {
    let world = World::new();
    world.put("plain", "x");
    world.put("folder/kept", "x");
    let run = world.turn([
        write("plain/deep/a.py", &numbered(200)),
        write("folder", "x"),
        write("next.py", "ok\n"),
    ]);
    assert_eq!(run.statuses(), ["failed", "failed", "ok"]);
    assert_has(&run.outputs()[0], "plain is a file, not a folder");
    assert_has(&run.outputs()[1], "folder is a folder");
    assert_eq!(run.outputs(), world.server.told("tool"));
    assert!(run.events("error").is_empty() && run.events("warning").is_empty());
    assert_eq!(
        world.entries(),
        ["folder", "folder/kept", "next.py", "plain"]
    );
}

#[test]
fn broken_arguments_are_explained_by_the_cause_captured_earlier() {
    let world = World::new();
    world.put("plain", "x");
    let run = world.turn([stream(
        "",
        &[("write_to_file", r#"{"path":"plain/a","content":"x" oops"#)],
        "tool_calls",
    )]);
    assert_eq!(run.statuses(), ["failed"]);
    assert_has(&run.outputs()[0], "plain is a file");
}

#[test]
fn bad_calls_each_get_one_clear_result() {
    let world = World::new();
    let bad = [
        ("wrte file!", "{}", "the nearest is write_to_file"),
        (
            "write_to_file",
            r#"{"path":"a"}"#,
            "missing argument `content`",
        ),
        (
            "write_to_file",
            r#"{"path":"a","content":null}"#,
            "missing argument `content`",
        ),
        (
            "write_to_file",
            r#"{"path":"a\u0000b","content":""}"#,
            if cfg!(windows) {
                "control character"
            } else {
                "cannot be read"
            },
        ),
        (
            "write_to_file",
            r#"{"path":"","content":""}"#,
            "the path is empty",
        ),
        ("write_to_file", "[1]", "not a valid JSON object"),
        ("read_file", "{'path': 'a'}", "not a valid JSON object"),
        ("read_file", "", "missing argument `path`"),
    ];
    let run = world.turn([stream(
        "",
        &bad.map(|(name, arguments, _)| (name, arguments)),
        "tool_calls",
    )]);
    assert_eq!(run.statuses(), ["failed"; 8]);
    run.outputs()
        .iter()
        .zip(bad)
        .for_each(|(output, (.., expected))| assert_has(output, expected));
    assert!(world.entries().is_empty());
}

#[test]
fn a_cut_call_is_never_run_whatever_the_server_calls_the_stop() {
    for finish in ["length", "stop", "tool_calls"] {
        let world = World::new();
        let both = [
            ("write_to_file", r#"{"path":"whole","content":"a"}"#),
            ("write_to_file", r#"{"path":"d/cut","content":"a\nb"#),
        ];
        assert_eq!(
            world.turn([stream("", &both, finish)]).statuses(),
            ["ok", "interrupted"]
        );
        assert_eq!(world.entries(), ["whole"]);
    }
}

#[test]
fn a_connection_lost_at_any_piece_leaves_the_tree_as_it_was() {
    let world = World::new();
    world.configure("[limits]\nretries = 0");
    let answer = || write("new/dir/a.py", &numbered(12));
    for events in 0..answer().events.len() - 1 {
        let run = world
            .run(&["--mode", "auto", "go"], [answer().cut_after(events)])
            .ends_with(1);
        assert_has(run.only("error"), "closed before the answer was complete");
        assert_eq!(run.statuses(), vec!["interrupted"; usize::from(events > 1)]);
        assert!(world.entries().is_empty());
    }
    world.next_turn([]);
}

#[cfg(unix)]
#[test]
fn an_interrupt_or_a_kill_at_any_piece_leaves_the_tree_as_it_was() {
    use rustix::process::Signal;
    let world = World::new();
    world.put("kept.txt", "\u{feff}keep\r\n");
    world.turn([read("kept.txt")]);
    for (path, how) in [("kept.txt", Signal::INT), ("new/dir/a.py", Signal::KILL)] {
        for events in 0..write(path, &numbered(8)).events.len() - 1 {
            let gate = Gate::default();
            let child = world.start(
                &["--mode", "auto", "-c", "go"],
                [write(path, &numbered(8)).held_after(events, &gate)],
            );
            gate.wait_until_reached();
            signal(child.id(), how);
            assert_eq!(finish(child).code, (how == Signal::INT).then_some(130));
            assert_eq!(
                (world.entries(), world.text("kept.txt")),
                (vec!["kept.txt".into()], "\u{feff}keep\r\n".into())
            );
            gate.open();
        }
    }
    world.next_turn([]);
}

#[test]
fn arguments_past_the_limit_are_refused_without_waiting_for_their_end() {
    let (world, gate) = (World::new(), Gate::default());
    world.configure("[limits]\nfile_bytes = 1000");
    let run = world.turn([write("big", &numbered(300)).held_halfway(&gate)]);
    assert_eq!(run.statuses(), ["failed"]);
    assert_has(&run.outputs()[0], "1 KB (limits.file_bytes)");
}

#[test]
fn a_model_that_goes_in_circles_or_on_and_on_is_stopped() {
    let world = World::new();
    let run = world
        .run(&["go"], (0..9).map(|_| call("read_file", json!({}))))
        .ends_with(1);
    assert_has(run.only("error"), "same result 3 times");
    assert_eq!(run.statuses().len(), 3);
    world.configure("[limits]\nrequests_per_turn = 5");
    let run = world
        .run(&["go"], (0..9).map(|n| read(&n.to_string())))
        .ends_with(1);
    assert_has(run.only("error"), "5 requests");
}
