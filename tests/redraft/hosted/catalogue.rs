//! Where the facts about a model come from.

use super::*;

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
