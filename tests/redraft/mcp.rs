//! MCP servers, against a small one of our own. `tests/sdk/ecosystem.py` has the reference servers.

use crate::support::*;

const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/servers/mcp.py");
const FULL: [&str; 3] = ["--mode", "full", "go"];

/// `more` follows the server's table.
fn serving(plan: Value, more: &str) -> World {
    let world = World::new();
    let plan = world.put(world.root.join("plan.json"), plan.to_string());
    let command = [python(), "-B", SERVER, plan.to_str().unwrap()];
    world.configure(&format!("[mcp.s]\ncommand = {command:?}\n{more}"));
    world
}

fn tool(name: &str, description: &str) -> Value {
    json!({ "name": name, "description": description, "inputSchema": { "type": "object" } })
}

/// The MCP tools of the newest request.
fn offered(world: &World) -> Vec<Value> {
    let request = world.server.requests().pop().unwrap();
    let tools = request.body["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["function"].clone());
    tools
        .filter(|tool| tool["name"].as_str().unwrap().starts_with("mcp__"))
        .collect()
}

fn offered_names(world: &World) -> Vec<Value> {
    offered(world)
        .iter()
        .map(|tool| tool["name"].clone())
        .collect()
}

#[test]
fn many_tools_are_held_back_and_one_that_is_found_stays_through_a_resume() {
    let mut tools: Vec<Value> = (0..200)
        .map(|n| tool(&format!("action_{n}"), "Does a thing"))
        .collect();
    tools.push(tool("feed", "Feeds the pelicans"));
    let world = serving(json!({ "tools": tools }), "");
    let run = world.run(
        &FULL,
        [
            call("find_tools", json!({ "query": "pelican" })),
            call("mcp__s__feed", json!({})),
        ],
    );
    assert_eq!(run.statuses(), ["ok"; 2]);
    assert!(world.server.requests()[0].body.to_string().len() < 16_000);
    world.next_turn([]);
    assert_eq!(offered_names(&world), ["mcp__s__feed"]);
}

#[test]
fn the_configuration_picks_a_servers_tools() {
    let tools = ["get_a", "get_b", "drop"].map(|name| tool(name, ""));
    let world = serving(
        json!({ "tools": tools }),
        "include = [\"get_*\"]\nexclude = [\"get_b\"]",
    );
    let run = world.run(&FULL, [call("mcp__s__drop", json!({}))]);
    assert_eq!(run.statuses(), ["failed"]);
    assert_eq!(offered_names(&world), ["mcp__s__get_a"]);
}

#[test]
fn a_star_may_stand_anywhere_in_an_excluded_name() {
    let tools = ["get", "bulk_delete_rows"].map(|name| tool(name, ""));
    let world = serving(json!({ "tools": tools }), "exclude = [\"*delete*\"]");
    world.run(&FULL, []);
    assert_eq!(offered_names(&world), ["mcp__s__get"]);
}

#[test]
fn a_server_that_leaves_the_configuration_takes_its_tools_along() {
    let world = serving(json!({ "tools": [tool("t", "")] }), "");
    world.server.script([say("FIRST"), say("SECOND")]);
    let mut terminal = world.terminal(&FULL, size(140, 40));
    terminal.see("FIRST");
    terminal.wait_until_idle();
    assert_eq!(offered_names(&world), ["mcp__s__t"]);
    world.configure("");
    terminal.submit("/reload");
    until("the server to end", || {
        world.root.join("plan.json.ended").exists()
    });
    terminal.command("again", "SECOND");
    assert!(offered_names(&world).is_empty());
}

#[test]
fn an_odd_schema_goes_out_plain_and_near_misses_are_repaired_by_the_original() {
    let schema = json!({
        "type": "object",
        "$defs": { "id": { "type": "integer" } },
        "properties": { "ids": { "type": "array", "items": { "$ref": "#/$defs/id" } }, "tags": { "type": "array" } },
        "anyOf": [{ "required": ["ids"] }, { "required": ["tags"] }],
    });
    let world = serving(
        json!({ "tools": [{ "name": "t", "inputSchema": schema }] }),
        "",
    );
    let run = world.run(
        &FULL,
        [
            call("mcp__s__t", json!({ "ids": "[\"4\"]" })),
            call("mcp__s__t", json!({})),
        ],
    );
    assert_eq!(run.statuses(), ["ok", "failed"]);
    assert_eq!(run.outputs()[0], "got {\"ids\": [4]}");
    assert_eq!(
        offered(&world)[0]["parameters"],
        json!({
            "type": "object",
            "properties": { "ids": { "type": "array", "items": { "type": "integer" } }, "tags": { "type": "array", "items": {} } },
            "description": "Give ids, or tags.",
        })
    );
}

#[test]
fn structured_content_reaches_the_model_beside_the_text() {
    let result = json!({ "content": [{ "type": "text", "text": "1 ticket" }], "structuredContent": { "tickets": ["loose tile"] } });
    let world = serving(json!({ "tools": [tool("t", "")], "result": result }), "");
    let output = world
        .run(&FULL, [call("mcp__s__t", json!({}))])
        .outputs()
        .concat();
    assert!(
        output.contains("1 ticket") && output.contains("loose tile"),
        "{output}"
    );
}

#[test]
fn a_server_is_heard_kept_through_a_failed_listing_and_let_finish() {
    let world = serving(
        json!({ "tools": [tool("t", "")] }),
        "[limits]\ncommand_seconds = 2",
    );
    let run = world.run(
        &FULL,
        [
            call("mcp__s__t", json!({ "steps": 10, "add": "extra" })),
            call("mcp__s__extra", json!({})),
        ],
    );
    assert_eq!(run.statuses(), ["ok", "ok"], "{run:?}");
    assert_has(&world.server.told("system")[0], "Welcome, redraft.");
    assert!(world.root.join("plan.json.ended").exists());
}

#[test]
fn a_servers_progress_shows_and_its_questions_go_to_the_user() {
    let world = serving(json!({ "tools": [tool("t", "")] }), "");
    let asking = || {
        ["by request", "by result"].map(|way| call("mcp__s__t", json!({ "steps": 1, "ask": way })))
    };
    world.server.script(asking());
    let mut terminal = world.terminal(&FULL, size(140, 40));
    for _ in 0..2 {
        terminal.see("│ wading");
        terminal.see("2. south");
        terminal.answer("2");
        terminal.see("t type an answer");
        terminal.answer("t");
        terminal.see("Your answer…");
        terminal.press("many\r", "does not fit");
        // The answer can also just be typed.
        terminal.submit("3");
        terminal.see_no("does not fit");
    }
    terminal.see("ALL-DONE");
    assert_eq!(
        world.server.told("tool"),
        [r#"got {"action": "accept", "content": {"pond": "south", "fish": 3}}"#; 2]
    );
    assert_eq!(
        world.run(&FULL, asking()).outputs(),
        [r#"got {"action": "decline"}"#; 2]
    );
}

#[test]
fn a_server_of_the_older_transport_is_named_as_that() {
    let world = World::new();
    world.server.route("POST /sse", |_| raw(405, "", ""));
    world.configure(&format!("[mcp.old]\nurl = \"{}/sse\"", world.server.url));
    assert_has(world.turn([]).only("warning"), "SSE transport");
}

#[test]
fn a_schema_that_is_only_a_reference_is_offered_with_its_arguments() {
    let schema = json!({ "$ref": "#/$defs/a", "$defs": { "a": { "properties": { "x": {} } } } });
    let world = serving(
        json!({ "tools": [{ "name": "a", "inputSchema": schema }] }),
        "",
    );
    world.run(&FULL, []);
    assert_eq!(
        offered(&world)[0]["parameters"]["properties"],
        json!({ "x": {} })
    );
}

#[test]
fn a_custom_agent_does_not_find_the_tools_that_it_is_denied() {
    let tools = ["feed", "count"].map(|name| tool(name, "For pelicans"));
    let world = serving(json!({ "tools": tools }), "");
    let agent = "---\ndescription: Keeps birds\ndisallowedTools: mcp__s__feed\n---\nKeep them.";
    world.put(".claude/agents/keeper.md", agent);
    let delegate = call("delegate", json!({ "task": "look", "agent": "keeper" }));
    world.run(
        &FULL,
        [delegate, call("find_tools", json!({ "query": "pelicans" }))],
    );
    let messages = world.server.requests()[2].body["messages"].to_string();
    assert!(
        messages.contains("mcp__s__count") && !messages.contains("mcp__s__feed"),
        "{messages}"
    );
}

#[test]
fn a_servers_token_is_hidden_from_the_model() {
    let world = World::new();
    let tokens =
        json!({ "client_id": "a", "token_response": { "access_token": "a-long-secret-token" } });
    world.put(
        world.home.join("keys/mcp-0123456789abcdef"),
        tokens.to_string(),
    );
    world.put("log", "Bearer a-long-secret-token\n");
    world.turn([read("log")]);
    assert_has(&world.server.told("tool")[0], "Bearer [secret:key:");
}

/// Answers at `/mcp/`, as a server with one tool.
fn serve_over_http(world: &World) {
    world.server.route("POST /mcp/ ", |request| {
        let (name, result) = match request.body["method"].as_str().unwrap() {
            "initialize" => (
                "result",
                json!({
                    "protocolVersion": "2025-06-18",
                    "capabilities": { "tools": {} },
                    "serverInfo": { "name": "s", "version": "1" },
                }),
            ),
            "tools/list" => ("result", json!({ "tools": [tool("t", "")] })),
            _ if request.body["id"].is_null() => return raw(202, "", ""),
            _ => ("error", json!({ "code": -32601, "message": "no" })),
        };
        let body = json!({ "jsonrpc": "2.0", "id": request.body["id"], name: result });
        raw(200, "Content-Type: application/json\r\n", &body.to_string())
    });
}

#[test]
fn a_redirect_is_followed_within_the_origin_and_no_further() {
    let (world, other) = (World::new(), World::new());
    serve_over_http(&world);
    serve_over_http(&other);
    world.configure(&format!("[mcp.s]\nurl = '{}/mcp'", world.server.url));
    for (origin, tools) in [(&world.server.url, 1), (&other.server.url, 0)] {
        let location = format!("Location: {origin}/mcp/\r\n");
        world
            .server
            .route("POST /mcp ", move |_| raw(307, &location, ""));
        world.turn([]);
        assert_eq!(world.server.ever_sent().contains("mcp__s__t"), tools == 1);
        world.server.forget_requests();
    }
    assert!(other.server.requests().is_empty());
}

#[test]
fn a_registered_app_signs_in_and_renews_with_its_secret_at_its_own_port() {
    use std::io::{BufRead, BufReader};

    let mut world = World::new();
    let url = world.server.url.clone();
    serve_over_http(&world);
    let as_json = |body: &Value| raw(200, "Content-Type: application/json\r\n", &body.to_string());
    let metadata = json!({
        "issuer": url,
        "authorization_endpoint": format!("{url}/authorize"),
        "token_endpoint": format!("{url}/token"),
        "token_endpoint_auth_methods_supported": ["client_secret_post"],
    });
    world.server.route("GET ", |_| raw(404, "", ""));
    world
        .server
        .route("GET /.well-known/oauth-authorization-server ", move |_| {
            as_json(&metadata)
        });
    let tokens = json!({ "access_token": "a", "refresh_token": "r", "token_type": "bearer", "expires_in": 0 });
    world.server.route("POST /token", move |_| as_json(&tokens));
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    world
        .environment
        .push(("APP_SECRET", "made-up-pecan".into()));
    world.configure(&format!(
        "[mcp.s]\nurl = '{url}/mcp/'\nclient_id = 'app'\nclient_secret = '${{APP_SECRET}}'\n\
         callback_port = {port}\nscopes = ['issues']"
    ));
    assert_has(
        world.redraft(&["mcp", "s"]).ends_with(1).stderr,
        &format!("port {port} cannot be used"),
    );
    drop(taken);

    let mut child = world.command(&["mcp", "s"]).spawn().unwrap();
    let mut said = BufReader::new(child.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let page = said.find_map(|line| {
        url::Url::parse(line.split_whitespace().last()?)
            .ok()
            .filter(|page| page.path() == "/authorize")
    });
    let query: std::collections::HashMap<_, _> = page.unwrap().query_pairs().into_owned().collect();
    assert_eq!(
        query["redirect_uri"],
        format!("http://localhost:{port}/callback")
    );
    assert_eq!(query["scope"], "issues");
    world.sh(&format!(
        "curl -s '{}?code=c&state={}'",
        query["redirect_uri"], query["state"]
    ));
    finish(child).ends_with(0);

    world.turn([]);
    let mut grants = world.server.requests();
    grants.retain(|request| request.head.starts_with("POST /token"));
    assert_has(&grants[1].text, "grant_type=refresh_token");
    assert!(
        grants
            .iter()
            .all(|grant| grant.text.contains("client_secret=made-up-pecan"))
    );
}

#[test]
fn an_agent_names_a_servers_tools_as_opencode_does_and_a_name_of_no_tool_is_pointed_out() {
    let world = serving(json!({ "tools": [tool("look", ""), tool("wipe", "")] }), "");
    let agent = "---\ndescription: d\ntools:\n  \"s_w*\": false\n  bassh: false\n---\nLook.";
    world.put(".agents/agents/critic.md", agent);
    let run = world.turn([call(
        "delegate",
        json!({ "task": "look", "agent": "critic" }),
    )]);
    assert_has(run.only("warning"), "does not have: bassh");
    let tools = world.server.requests()[1].body["tools"].to_string();
    assert!(tools.contains("mcp__s__look") && !tools.contains("mcp__s__wipe"));
}

#[test]
fn a_hook_guards_a_tool_by_the_name_that_its_server_gives_it() {
    let hook = "[[hooks]]\non = 'before_tool'\ntools = ['mcp__s__table.drop']\ncommand = 'echo never; exit 2'";
    let world = serving(json!({ "tools": [tool("table.drop", "")] }), hook);
    world.run(&FULL, []);
    let name = offered_names(&world)[0].as_str().unwrap().to_owned();
    assert!(!name.contains('.'));
    assert_eq!(
        world.run(&FULL, [call(&name, json!({}))]).statuses(),
        ["rejected"]
    );
}
