//! What each hosted provider is sent.

use base64::Engine;
use image::GenericImageView;

use sha2::Digest;

use super::*;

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
            .run(&["--model", "azure/gpt-6.2-sol", "go"], [])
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
    let done = |item: &Value| json!({ "type": "response.output_item.done", "item": item });
    let completed = json!({ "type": "response.completed" });
    let stream = events(&[done(&plain), done(&message), done(&last), completed.clone()]);
    world
        .run(&["--model", "xai/grok-4.7", "go"], [stream])
        .ends_with(0);
    let input = &sent(&world, "xai/grok-4.7", &["-c"]).0.body["input"];
    assert_eq!([&input[1], &input[3]], [&plain, &last]);

    // The reasoning may be opened while the message is not yet closed.
    let stream = events(&[
        json!({ "type": "response.output_text.delta", "delta": "hi" }),
        json!({ "type": "response.output_item.added", "item": last }),
        done(&message),
        done(&last),
        completed,
    ]);
    world
        .run(&["--model", "xai/grok-4.7", "go"], [stream])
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
fn a_gateways_token_and_headers_come_from_the_variables_of_anthropics_sdk() {
    let mut world = world("");
    world.environment.extend([
        ("ANTHROPIC_AUTH_TOKEN", "a-made-up-token".into()),
        (
            "ANTHROPIC_CUSTOM_HEADERS",
            "Anthropic-Workspace-Id: w1\nX-Team: a: b".into(),
        ),
    ]);
    let head = sent(&world, "anthropic/claude-opus-5-5", &[]).0.head;
    for header in [
        "authorization: Bearer a-made-up-token",
        "anthropic-workspace-id: w1\r",
        "x-team: a: b",
    ] {
        assert_has(&head, header);
    }
    assert!(!head.contains("x-api-key"));
    assert!(!sent(&world, "groq/m", &[]).0.head.contains("x-team"));
}

#[test]
fn only_a_provider_that_takes_a_grammar_gets_that_of_patches() {
    let world = world("[models.\"xai/grok-4.7\"]\nedit_tool = \"patch\"");
    for (model, syntax) in [
        ("openai/gpt-6.2-sol", json!("lark")),
        ("xai/grok-4.7", Value::Null),
    ] {
        let body = sent(&world, model, &[]).0.body;
        let mut tools = body["tools"].as_array().unwrap().iter();
        let patch = tools.find(|tool| tool["type"] == "custom").unwrap();
        assert_eq!(patch["format"]["syntax"], syntax);
    }
}

#[test]
fn a_plans_requests_name_their_session_and_the_namespaces_of_calls() {
    let world = World::new();
    let url = &world.server.url;
    world.configure(&format!(
        "[providers.openai]\nbase_url = '{url}/v1'\nsign_in_url = '{url}'"
    ));
    let digest = sha2::Sha256::digest(url);
    let name: String = digest[..8]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    world.put(
        world.home.join(format!("keys/openai-{name}.sign-in")),
        r#"{"version":1,"token":"made-up"}"#,
    );
    world.turn([call("list_files", json!({}))]);

    let item = json!({
        "type": "function_call", "id": "f", "call_id": "c", "name": "list_files", "namespace": "own", "arguments": "{}",
    });
    let calling = events(&[
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed" }),
    ]);
    let missing = refusal(400, "", "Missing namespace for function_call 'list_files'.");
    let run = world.run(
        &["-c", "--model", "openai/gpt-5.4", "go"],
        [missing, calling, responses_text("ok")],
    );
    let session = run.ends_with(0).field("done", "session").concat();
    let request = world.server.requests().pop().unwrap();
    assert_has(request.head, &format!("session-id: {session}"));
    let items = request.body["input"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(items.filter_map(|item| item["namespace"].as_str())),
        ["list_files", "own"]
    );
}
