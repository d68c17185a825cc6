//! Vertex and Bedrock, and presets whose name a user has for a server of their own.

use super::*;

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
    let delegation = events(&[
        json!({ "type": "content_block_start", "index": 0, "content_block": {
            "type": "tool_use", "id": "a", "name": "delegate",
        } }),
        json!({ "type": "content_block_delta", "index": 0, "delta": {
            "type": "input_json_delta", "partial_json": r#"{"task":"look","agent":"quick"}"#,
        } }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" } }),
        json!({ "type": "message_stop" }),
    ]);
    world.run(
        &["--model", "bedrock/eu.anthropic.claude-opus-5-5", "go"],
        [delegation, refusal(400, "", "no"), refusal(400, "", "no")],
    );
    assert_has(
        world.server.requests()[1].body["model"].to_string(),
        "\"eu.anthropic.claude-haiku-",
    );
}

#[test]
fn a_preset_keeps_its_protocol_at_any_address() {
    for (name, more, path) in [
        ("xai", "", "/v1/responses"),
        ("bedrock", "", "/v1/messages"),
        (
            "vertex",
            "project = 'p'",
            "/v1/projects/p/locations/global/publishers/google/models/m",
        ),
        ("xai", "api = 'openai-chat'", "/v1/chat/completions"),
        ("bedrock", "api = 'openai-chat'", "/v1/chat/completions"),
    ] {
        let mut world = World::new();
        world.environment.push(("A_KEY", "a-made-up-key".into()));
        let url = &world.server.url;
        world.configure(&format!(
            "[providers.{name}]\nbase_url = '{url}/v1'\napi_key_env = 'A_KEY'\n{more}"
        ));
        world.server.route("POST", |_| refusal(400, "", "enough"));
        world.run(&["--model", &format!("{name}/m"), "go"], []);
        assert_has(
            &world.server.requests().pop().unwrap().head,
            &format!("POST {path}"),
        );
    }
}

#[test]
fn an_address_for_bedrocks_mantle_is_offered_only_the_ids_that_it_takes() {
    let mut world = world("");
    world
        .environment
        .push(("AWS_BEARER_TOKEN_BEDROCK", "bedrock-key".into()));
    let listed = world.redraft(&["models"]).stdout;
    assert_has(&listed, "bedrock/anthropic.claude-sonnet-5-5");
    assert!(!listed.contains("bedrock/global.") && !listed.contains("-v1:0"));
}
