//! How a session recovers from what a provider refuses.

use super::*;

#[test]
fn what_is_refused_is_left_out_once_and_the_user_is_told() {
    let world = World::new();
    world.put("a.png", picture(8, 8, ImageFormat::Png));
    let images_in = |request: &Request| request.text.matches("data:image/png").count();
    let run = world.turn([
        read("a.png"),
        refusal(400, "", "Could not process image"),
        read("a.png"),
    ]);
    assert_has(run.only("warning"), "the images so far are left out");
    assert_eq!(
        world
            .server
            .requests()
            .iter()
            .map(images_in)
            .collect::<Vec<_>>(),
        [0, 1, 0, 1]
    );

    let refused = || refusal(400, "", "Invalid signature in block");
    let run = world
        .run(&["-c", "go"], [refused(), refused()])
        .ends_with(1);
    assert_has(run.only("warning"), "earlier reasoning is left out");
}

#[test]
fn an_output_limit_that_the_account_cannot_afford_is_lowered() {
    let world = world("");
    let too_large = || {
        refusal(
            413,
            "",
            "Request too large on tokens per minute (TPM): Limit 8000, Requested 34000",
        )
    };
    let run = world
        .run(
            &["--model", "groq/openai/gpt-oss-120b", "go"],
            [too_large(), too_large()],
        )
        .ends_with(0);
    assert_eq!(run.events("warning").len(), 2);
    assert_eq!(
        world.server.requests().pop().unwrap().body["max_tokens"],
        2048
    );
}

#[test]
fn a_large_request_that_is_refused_in_unknown_words_stays_compacted_only_if_that_helps() {
    let world = World::new();
    world.put("f", numbered(1000));
    let refused = || refusal(400, "", "Eingabe zu lang");
    assert!(
        world
            .run(&["go"], [read("f"), refused()])
            .ends_with(1)
            .events("notice")
            .is_empty()
    );

    world.turn((0..6).map(|n| call("read_file", json!({ "path": "f", "offset": n + 1 }))));
    let run = world
        .run(&["-c", "go"], [refused(), refused()])
        .ends_with(1);
    assert!(run.events("notice").is_empty());
    assert_eq!(
        run.only("error"),
        "the server answered 400: Eingabe zu lang"
    );
    let sizes = || {
        Vec::from_iter(
            world
                .server
                .requests()
                .iter()
                .map(|request| request.text.len()),
        )
    };
    let [.., whole, compacted] = sizes()[..] else {
        panic!()
    };
    assert!(compacted < whole / 2);

    assert_has(world.next_turn([refused()]).only("notice"), "Compacted");
    world.next_turn([]);
    let [.., again, _, later] = sizes()[..] else {
        panic!()
    };
    assert!(again >= whole && later < whole / 2, "{:?}", sizes());
}

#[test]
fn a_request_that_is_over_the_limit_for_a_minute_gets_smaller_and_is_not_waited_out() {
    let world = world("");
    let words = "Request too large for m on tokens per min (TPM): Limit 20000, Requested 64000.";
    let run = world.run(
        &["--model", "openai/gpt-6.2-sol", "go"],
        [refusal(429, "", words), responses_text("ok")],
    );
    assert_has(run.ends_with(0).only("warning"), "limited to 16k tokens");
}

#[test]
fn an_answer_without_an_end_meets_a_limit() {
    let world = world("");
    let long = "x".repeat(100_000);
    let empty_block =
        json!({ "type": "content_block_start", "content_block": { "type": "thinking" } });
    let signature = json!({ "type": "content_block_delta", "delta": { "signature": long } });
    for (event, count, error) in [
        (
            json!({ "type": "content_block_delta", "delta": { "thinking": long } }),
            90,
            "text passed 8 MB",
        ),
        (empty_block, 90_000, "text passed 8 MB"),
        (signature, 330, "events without end"),
    ] {
        let answer = events(&vec![event; count]);
        let run = world.run(&["--model", "anthropic/claude-opus-5-5", "go"], [answer]);
        assert_has(run.ends_with(1).only("error"), error);
    }
}
