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
fn a_large_request_that_is_refused_in_unknown_words_is_compacted_once() {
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
    assert_has(run.only("notice"), "Compacted");
    assert_eq!(
        run.only("error"),
        "the server answered 400: Eingabe zu lang"
    );
}
