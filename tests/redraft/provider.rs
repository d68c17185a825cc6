//! Requests, retries, and servers that misbehave.

use crate::support::*;

const AT_ONCE: &str = "Retry-After: 0\r\n";

#[test]
fn a_retried_answer_leaves_no_text_and_no_result_behind() {
    let world = World::new();
    let lost = stream(
        "first try",
        &[("write_to_file", r#"{"path":"gone/a","content":"x"}"#)],
        "stop",
    )
    .cut_after(3);
    world.server.script([lost, say("second try")]);
    let run = world.redraft(&["run", "--mode", "auto", "go"]).ends_with(0);
    assert_eq!(run.stdout, "second try\n");
    assert_has(&run.stderr, "retry 1 of 4");
    assert!(world.entries().is_empty());
}

#[test]
fn the_wait_that_a_server_asks_for_is_kept_or_refused() {
    let world = World::new();
    let run = world.turn([refusal(429, "Retry-After-Ms: 25\r\n", "slow down")]);
    assert_eq!(
        (
            &run.events("retry")[0]["wait_ms"],
            &run.events("retry")[0]["attempt"]
        ),
        (&json!(25), &json!(1))
    );
    let run = world
        .run(
            &["go"],
            [refusal(429, "Retry-After: 900000\r\n", "tomorrow")],
        )
        .ends_with(1);
    assert_has(run.only("error"), "900000 s");
}

#[test]
fn retries_run_out_in_one_error() {
    let run = World::new()
        .run(&["go"], (0..9).map(|_| refusal(503, AT_ONCE, "busy")))
        .ends_with(1);
    assert_eq!(run.events("retry").len(), 4);
    assert_has(run.only("error"), "busy. Gave up after 5 attempts");
}

#[test]
fn a_bad_key_is_not_retried_and_is_never_repeated() {
    let mut world = World::new();
    world.environment.extend([
        ("TEST_KEY", "sk-walnut-123\n".into()),
        ("REDRAFT_LOG", "trace".into()),
    ]);
    world.configure("api_key_env = \"TEST_KEY\"");
    let answers = [
        refusal(500, AT_ONCE, "sk-walnut-123 broke us"),
        refusal(401, "", "Incorrect key sk-walnut-123"),
    ];
    let run = world.run(&["go"], answers).ends_with(1);
    assert_has(
        run.only("error"),
        "Incorrect key [key]. Check the key in TEST_KEY",
    );
    assert_eq!(world.server.requests().len(), 2);
    assert_has(&world.server.requests()[0].head, "Bearer sk-walnut-123\r\n");
    let stored: String = walk(&world.home)
        .iter()
        .filter_map(|path| std::fs::read_to_string(path).ok())
        .collect();
    assert_has(&stored, "retrying");
    assert!(!(stored + &run.stdout).contains("walnut"));
}

#[test]
fn what_is_not_an_answer_gets_one_message_with_the_next_step() {
    let (world, gate) = (World::new(), Gate::default());
    world.configure("[limits]\nretries = 0");
    for (answer, expected) in [
        (
            raw(200, "", "<!doctype html><p>Sign in"),
            "HTML page where a stream should be. Check",
        ),
        (raw(502, "", "<html>Bad gateway"), "502: an HTML page"),
        (raw(200, "", r#"{"choices":[]}"#), "plain JSON"),
        (raw(200, "", "data: {oops\n\n"), "cannot be read"),
        (
            raw(
                200,
                "",
                "data: {\"error\":{\"code\":503,\"message\":\"busy\"}}\n\n",
            )
            .held_after(1, &gate),
            "busy",
        ),
        (
            raw(307, "Location: /elsewhere\r\n", ""),
            "redirects to /elsewhere",
        ),
        (refusal(404, "", "no such model"), "Check the model's name"),
    ] {
        assert_has(
            world.run(&["go"], [answer]).ends_with(1).only("error"),
            expected,
        );
    }
    world.configure("[limits]\nretries = 0\nsilence_seconds = 1");
    let silence = raw(200, "", ": ping\n\n").held_after(1, &gate);
    assert_has(
        world.run(&["go"], [silence]).ends_with(1).only("error"),
        "nothing new for 1 s",
    );
}

#[test]
fn an_unreachable_server_is_named_and_the_prompt_is_kept() {
    let mut world = World::new();
    let closed = format!(
        "http://{}",
        std::net::TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
    );
    let open = std::mem::replace(&mut world.server.url, closed.clone());
    world.configure("[limits]\nretries = 0");
    assert_has(
        world.run(&["keep me"], []).ends_with(1).only("error"),
        &format!("{closed} cannot be reached"),
    );
    world.server.url = open;
    world.configure("");
    world.next_turn([]);
    assert_has(world.server.told("user").concat(), "keep me");
}
