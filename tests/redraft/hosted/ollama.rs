//! Ollama, whose list also has models that run elsewhere, take no tools or cannot think.

use super::*;

fn serving(models: Value) -> World {
    let mut world = World::new();
    std::fs::write(world.home.join("config.toml"), "").unwrap();
    world
        .environment
        .push(("OLLAMA_HOST", world.server.url.clone().into()));
    let list = json!({ "models": models }).to_string();
    world
        .server
        .route("GET /api/tags", move |_| raw(200, "", &list));
    world
        .server
        .route("POST /api/chat", |request| match request.body["think"] {
            Value::Null => raw(
                200,
                "",
                "{\"message\":{\"content\":\"ok\"},\"done\":true}\n",
            ),
            _ => raw(400, "", r#"{"error":"\"m\" does not support thinking"}"#),
        });
    world
}

fn last_body(world: &World) -> Value {
    world.server.requests().pop().unwrap().body
}

#[test]
fn the_model_that_is_picked_unasked_is_local_and_takes_tools() {
    let world = serving(json!([
        { "name": "renamed:latest", "remote_host": "https://elsewhere.invalid" },
        { "name": "big:120b-cloud" },
        { "name": "chatty:1b", "capabilities": ["completion"] },
        { "name": "small:8b", "capabilities": ["tools"], "details": { "context_length": 8192 } },
    ]));
    let run = world.run(&["--effort", "high", "go"], []).ends_with(0);
    assert_has(run.field("notice", "message").concat(), "takes no effort");
    assert_eq!(last_body(&world)["model"], "small:8b");
    assert_eq!(last_body(&world)["options"]["num_ctx"], 8192);
    let listed = world.redraft(&["models"]).stdout;
    assert_eq!(listed.matches("runs in the cloud").count(), 2, "{listed}");
    assert_has(listed, "takes no tools");
}

#[test]
fn a_cloud_model_has_its_whole_window_and_a_refused_effort_is_left_out() {
    let world = serving(json!([]));
    world.server.route("POST /api/show", |_| {
        raw(200, "", r#"{"model_info":{"m.context_length":200000}}"#)
    });
    let run = world.run(&["--model", "ollama/m:cloud", "--effort", "high", "go"], []);
    assert_has(run.ends_with(0).only("warning"), "the effort is left out");
    assert_eq!(last_body(&world)["options"]["num_ctx"], 200_000);
}
