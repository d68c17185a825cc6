//! What each hosted provider is sent, and how a session recovers from what one refuses.

use std::io::Cursor;

use base64::Engine;
use image::{DynamicImage, GenericImageView, ImageFormat};

use crate::support::*;

/// Each of these presets gets our server's address.
const PRESETS: [&str; 9] = [
    "anthropic",
    "openai",
    "gemini",
    "openrouter",
    "deepseek",
    "groq",
    "mistral",
    "azure",
    "ollama",
];

fn world(more: &str) -> World {
    let mut world = World::new();
    let url = world.server.url.clone();
    let tables = PRESETS.map(|name| format!("[providers.{name}]\nbase_url = \"{url}\"\n"));
    world.configure(&format!("{}{more}\n[limits]\nretries = 0", tables.concat()));
    for name in [
        "XAI_BASE_URL",
        "GOOGLE_VERTEX_BASE_URL",
        "ANTHROPIC_VERTEX_BASE_URL",
        "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
    ] {
        world.environment.push((name, format!("{url}/v1").into()));
    }
    world.environment.push(("GOOGLE_CLOUD_PROJECT", "p".into()));
    world
}

/// The request that this model is sent, which is refused.
fn sent(world: &World, model: &str, flags: &[&str]) -> (Request, Run) {
    let run = world.run(
        &[&["--model", model, "go"], flags].concat(),
        [refusal(400, "", "no")],
    );
    (world.server.requests().pop().unwrap(), run)
}

fn picture(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Vec::new();
    DynamicImage::new_rgb8(width, height)
        .write_to(Cursor::new(&mut bytes), format)
        .unwrap();
    bytes
}

#[test]
fn each_model_gets_the_limit_the_effort_and_the_cache_key_that_it_takes() {
    let world = world("");
    for (model, effort, pointer, expected) in [
        (
            "groq/openai/gpt-oss-120b",
            "none",
            "/reasoning_effort",
            json!("low"),
        ),
        (
            "groq/openai/gpt-oss-120b",
            "low",
            "/max_tokens",
            json!(32_768),
        ),
        (
            "gemini/gemini-3.8-flash",
            "minimal",
            "/generationConfig/thinkingConfig/thinkingLevel",
            json!("LOW"),
        ),
        (
            "gemini/gemini-3.8-flash",
            "low",
            "/generationConfig/maxOutputTokens",
            json!(64_000),
        ),
        (
            "anthropic/claude-opus-5-6",
            "none",
            "/output_config/effort",
            json!("low"),
        ),
        (
            "anthropic/claude-sonnet-5",
            "none",
            "/thinking/type",
            json!("disabled"),
        ),
        (
            "anthropic/claude-opus-7",
            "high",
            "/max_tokens",
            json!(64_000),
        ),
        ("openai/gpt-4.1", "high", "/reasoning", Value::Null),
        (
            "openai/gpt-6.2-sol",
            "none",
            "/reasoning/effort",
            json!("low"),
        ),
        (
            "openai/gpt-6.2-sol",
            "low",
            "/max_output_tokens",
            json!(64_000),
        ),
        ("xai/grok-4.7", "max", "/reasoning/effort", json!("xhigh")),
        ("ollama/gpt-oss:20b", "none", "/think", json!("low")),
        (
            "openrouter/~anthropic/claude-opus-latest",
            "low",
            "/messages/0/content/0/cache_control/type",
            json!("ephemeral"),
        ),
    ] {
        let (request, _) = sent(&world, model, &["--effort", effort]);
        assert_eq!(
            request.body.pointer(pointer).unwrap_or(&Value::Null),
            &expected,
            "{model} at {effort}"
        );
    }
    let (_, run) = sent(&world, "gemini/gemini-3.8-flash", &["--effort", "none"]);
    assert_eq!(
        run.only("notice"),
        "gemini/gemini-3.8-flash has no effort none, so it gets low."
    );
    assert!(sent(&world, "openrouter/a/b", &[]).0.body["session_id"].is_string());
    assert!(
        sent(&world, "mistral/mistral-medium-latest", &[]).0.body["prompt_cache_key"].is_string()
    );
    world.server.route("POST /openai/v1/responses ", |_| {
        refusal(400, "", "from azure")
    });
    assert_has(
        world
            .run(&["--model", "azure/gpt-5", "go"], [])
            .only("error"),
        "from azure",
    );
}

#[test]
fn claude_is_asked_for_its_notes_and_the_users_fields_and_betas_are_added() {
    let world = world(
        "[providers.anthropic.headers]\nAnthropic-Beta = \
         \"mine\"\n[providers.anthropic.body]\nthinking.extra = 1\nstream = true",
    );
    let (request, _) = sent(&world, "anthropic/claude-sonnet-5-5", &[]);
    assert_eq!(
        request.body["thinking"],
        json!({ "type": "adaptive", "display": "updates", "extra": 1 })
    );
    assert_has(
        request.head,
        "anthropic-beta: thinking-display-updates-2026-08-18,mine",
    );
    assert_has(
        sent(&world, "anthropic/claude-haiku-5-5", &[]).0.head,
        "anthropic-beta: mine",
    );
}

#[cfg(unix)]
#[test]
fn the_clouds_get_their_own_paths_and_a_token_that_has_expired_is_fetched_again() {
    let mut world = world("[providers.vertex-claude]\nregion = \"eu\"");
    world.put_program(
        "../bin/gcloud",
        "echo x >> \"$0.calls\"; echo token-number-$(grep -c x \"$0.calls\")",
    );
    world.environment.push((
        "PATH",
        format!("{}/bin:/usr/bin:/bin", world.root.display()).into(),
    ));
    world
        .environment
        .push(("AWS_BEARER_TOKEN_BEDROCK", "bedrock-key".into()));

    world.server.require_key("token-number-2");
    let (request, _) = sent(&world, "vertex-claude/claude-opus-5-5", &[]);
    assert_has(
        &request.head,
        "POST \
         /v1/projects/p/locations/eu/publishers/anthropic/models/claude-opus-5-5:streamRawPredict ",
    );
    assert_has(request.head, "authorization: Bearer token-number-2");
    assert!(
        request.body["model"].is_null() && request.body["anthropic_version"] == "vertex-2023-10-16"
    );

    let (request, run) = sent(&world, "vertex/gemini-3.8-flash", &[]);
    assert_has(
        request.head,
        "/v1/projects/p/locations/global/publishers/google/models/gemini-3.8-flash:streamGenerateContent?alt=sse ",
    );
    assert_has(run.only("error"), "gcloud auth login");

    let (request, _) = sent(&world, "bedrock/global.anthropic.claude-opus-5-6", &[]);
    assert!(
        request.head.contains("POST /v1/messages ")
            && request.head.contains("authorization: Bearer bedrock-key")
    );
    assert_eq!(request.body["thinking"]["display"], "updates");
}

#[test]
fn a_custom_agents_model_on_bedrock_stays_in_the_users_region() {
    let mut world = world("");
    world
        .environment
        .push(("AWS_BEARER_TOKEN_BEDROCK", "bedrock-key".into()));
    world.put(
        ".claude/agents/quick.md",
        "---\ndescription: Looks\nmodel: haiku\n---\nLook.",
    );
    let events = [
        json!({ "type": "content_block_start", "index": 0, "content_block": {
            "type": "tool_use", "id": "a", "name": "delegate",
        } }),
        json!({ "type": "content_block_delta", "index": 0, "delta": {
            "type": "input_json_delta", "partial_json": r#"{"task":"look","agent":"quick"}"#,
        } }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" } }),
        json!({ "type": "message_stop" }),
    ];
    let delegation = events.map(|event| format!("data: {event}\n\n")).concat();
    world.run(
        &["--model", "bedrock/eu.anthropic.claude-opus-5-5", "go"],
        [
            raw(200, "Content-Type: text/event-stream\r\n", &delegation),
            refusal(400, "", "no"),
            refusal(400, "", "no"),
        ],
    );
    assert_has(
        world.server.requests()[1].body["model"].to_string(),
        "\"eu.anthropic.claude-haiku-",
    );
}

#[test]
fn a_table_with_its_own_address_keeps_its_meaning_under_a_newer_preset() {
    for name in ["xai", "bedrock", "vertex"] {
        let world = World::new();
        world.configure(&format!(
            "[providers.{name}]\nbase_url = \"{}/v1\"",
            world.server.url
        ));
        world
            .run(&["--model", &format!("{name}/m"), "go"], [])
            .ends_with(0);
    }
}

#[test]
fn a_listing_goes_over_the_catalogue_and_a_larger_ollama_window_is_left_alone() {
    let world = world("");
    let listing = json!({ "data": [{ "id": "claude-opus-7", "max_tokens": 5000 }] }).to_string();
    world
        .server
        .route("GET /v1/models", move |_| raw(200, "", &listing));
    assert_eq!(
        sent(&world, "anthropic/claude-opus-7", &[]).0.body["max_tokens"],
        5000
    );

    for (own, asked) in [(131_072, 131_072), (4096, 32_768)] {
        let mut is_loaded = false;
        world
            .server
            .route("POST /api/generate", |_| raw(200, "", "{}"));
        world.server.route("GET /api/ps", move |_| {
            let models = Vec::from_iter(
                std::mem::replace(&mut is_loaded, true)
                    .then(|| json!({ "name": "q:latest", "context_length": own })),
            );
            raw(200, "", &json!({ "models": models }).to_string())
        });
        assert_eq!(
            sent(&world, "ollama/q", &[]).0.body["options"]["num_ctx"],
            asked
        );
    }
}

#[test]
fn the_catalogue_is_refreshed_only_when_asked_and_a_failure_leaves_it() {
    let mut world = world("");
    world.environment.push((
        "REDRAFT_CATALOGUE_URL",
        format!("{}/api.json", world.server.url).into(),
    ));
    let model = json!({
        "tool_call": true,
        "limit": { "context": 900_000, "input": 500_000, "output": 7000 },
        "cost": { "input": 1, "output": 2, "tiers": [{ "input": 3, "output": 4, "tier": { "type": "context", "size": 272_000 } }] },
        "reasoning_options": [{ "type": "effort", "values": [null, "high", "novel"] }],
    });
    let data = json!({ "openai": { "models": { "gpt-9-nova": model } } }).to_string();
    world
        .server
        .route("GET /api.json", move |_| raw(200, "", &data));
    assert!(!world.redraft(&["models"]).stdout.contains("nova"));
    assert_has(
        world.redraft(&["models", "--refresh"]).ends_with(0).stdout,
        "500k context · $1 in, $2 out",
    );

    world
        .server
        .route("GET /api.json", |_| raw(200, "", "<html>"));
    assert_has(
        world.redraft(&["models", "--refresh"]).ends_with(1).stderr,
        "unchanged",
    );
    let body = sent(&world, "openai/gpt-9-nova", &["--effort", "low"])
        .0
        .body;
    assert_eq!(
        (&body["max_output_tokens"], &body["reasoning"]["effort"]),
        (&json!(7000), &json!("high"))
    );
}

#[test]
fn reasoning_goes_back_in_the_form_that_it_came_in() {
    let world = world("");
    let function = json!({ "name": "list_files", "arguments": "{}" });
    let with_call = |mut delta: Value, mut call: Value| {
        call["function"] = function.clone();
        delta["tool_calls"] = json!([call]);
        raw(200, "", &event(delta, Some("tool_calls")))
    };
    let thinking = json!({ "type": "thinking", "thinking": [{ "type": "text", "text": "hm" }], "signature": "s" });
    let details = json!([{ "type": "reasoning.encrypted", "id": "theirs", "data": "d" }]);
    let extra = json!({ "google": { "thought_signature": "s" } });
    for (model, answer, pointer, expected) in [
        (
            "mistral/mistral-medium-latest",
            with_call(json!({ "content": [thinking] }), json!({})),
            "/2/content/0",
            thinking.clone(),
        ),
        (
            "openrouter/g/g",
            with_call(
                json!({ "reasoning_details": details }),
                json!({ "id": "theirs" }),
            ),
            "/3/tool_call_id",
            json!("theirs"),
        ),
        (
            "test/gemini",
            with_call(json!({}), json!({ "extra_content": extra })),
            "/2/tool_calls/0/extra_content",
            extra.clone(),
        ),
    ] {
        world.run(&["--model", model, "go"], [answer]).ends_with(0);
        assert_eq!(
            world.server.requests().pop().unwrap().body["messages"].pointer(pointer),
            Some(&expected),
            "{model}"
        );
    }

    let plain = json!({ "type": "reasoning", "id": "r", "summary": [], "content": [{ "type": "reasoning_text", "text": "hm" }] });
    let last =
        json!({ "type": "reasoning", "encrypted_content": "e", "format": "google-gemini-v1" });
    let message = json!({ "type": "message", "id": "m", "content": [{ "text": "hi" }] });
    let items = [&plain, &message, &last].map(|item| {
        format!(
            "data: {}\n\n",
            json!({ "type": "response.output_item.done", "item": item })
        )
    });
    let stream = items.concat() + "data: {\"type\":\"response.completed\"}\n\n";
    world
        .run(&["--model", "xai/grok-4.7", "go"], [raw(200, "", &stream)])
        .ends_with(0);
    let input = &sent(&world, "xai/grok-4.7", &["-c"]).0.body["input"];
    assert_eq!([&input[1], &input[3]], [&plain, &last]);

    // The reasoning may be opened while the message is not yet closed.
    let events = [
        json!({ "type": "response.output_text.delta", "delta": "hi" }),
        json!({ "type": "response.output_item.added", "item": last }),
        json!({ "type": "response.output_item.done", "item": message }),
        json!({ "type": "response.output_item.done", "item": last }),
        json!({ "type": "response.completed" }),
    ];
    let stream = events.map(|event| format!("data: {event}\n\n")).concat();
    world
        .run(&["--model", "xai/grok-4.7", "go"], [raw(200, "", &stream)])
        .ends_with(0);
    let input = &sent(&world, "xai/grok-4.7", &["-c"]).0.body["input"];
    assert_eq!((&input[1]["id"], &input[2]), (&message["id"], &last));
}

#[test]
fn images_are_scaled_and_converted_and_a_broken_one_is_left_out() {
    let world = World::new();
    world.put("tall.png", picture(30, 9000, ImageFormat::Png));
    world.put("a.gif", picture(8, 8, ImageFormat::Gif));
    world.put("cut.png", &picture(64, 64, ImageFormat::Png)[..60]);
    let run = world.turn([read("tall.png"), read("a.gif"), read("cut.png")]);
    assert_has(
        &run.outputs()[2],
        "An image is left out, since it cannot be read",
    );
    let body = world.server.requests().pop().unwrap().text;
    let size = |rest: &str| {
        let bytes = base64::prelude::BASE64_STANDARD
            .decode(rest.split('"').next().unwrap())
            .unwrap();
        image::load_from_memory_with_format(&bytes, ImageFormat::Png)
            .unwrap()
            .dimensions()
    };
    assert_eq!(
        body.split("data:image/png;base64,")
            .skip(1)
            .map(size)
            .collect::<Vec<_>>(),
        [(7, 2000), (8, 8)]
    );
}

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
