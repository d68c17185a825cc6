//! Files that were written for other agents. Each part of one works, or is named in a warning.

use crate::support::*;

const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/servers/mcp.py");

/// The server writes down its folder and two variables before it starts.
fn with_server(mut entry: Value) -> World {
    let world = World::new();
    let tools = ["a", "b"].map(|name| json!({ "name": name, "inputSchema": { "type": "object" } }));
    let plan = world.put(
        world.root.join("plan.json"),
        json!({ "tools": tools }).to_string(),
    );
    let (python, plan) = (python(), plan.display());
    let script = format!(
        "echo \"$PWD ${{A-unset}} ${{B-unset}}\" > {plan}.seen; exec {python} -B {SERVER} {plan}"
    );
    world.put("api/start.sh", script);
    world.put("api/vars", "# Made up.\r\nA=\"from file\"\r\nB=too\r\n");
    entry["command"] = json!("sh");
    entry["args"] = json!(["start.sh", null]);
    entry["cwd"] = json!("${workspaceFolder}/api");
    world.put(
        ".mcp.json",
        json!({ "mcpServers": { "s": entry } }).to_string(),
    );
    world.redraft(&["trust"]).ends_with(0);
    world
}

fn mcp_tools(world: &World) -> usize {
    let request = world.server.requests().pop().unwrap();
    request.body["tools"]
        .to_string()
        .matches("\"mcp__s__")
        .count()
}

#[test]
fn a_servers_folder_and_variables_count_and_trust_covers_both() {
    let world = with_server(json!({ "env": { "A": null } }));
    assert!(world.turn([]).events("warning").is_empty());
    assert!(
        world
            .text("../plan.json.seen")
            .ends_with("/api unset unset\n")
    );

    for changed in ["api/vars", "api/start.sh"] {
        let world =
            with_server(json!({ "envFile": "${workspaceFolder}/api/vars", "env": { "B": 2 } }));
        world.turn([]);
        assert!(
            world
                .text("../plan.json.seen")
                .ends_with("/api from file 2\n")
        );
        world.put(changed, world.text(changed) + "\n# more\n");
        assert_has(world.turn([]).only("warning"), "redraft trust");
        assert_eq!(mcp_tools(&world), 0);
    }
}

#[test]
fn a_field_of_a_server_works_or_is_named_and_a_limit_that_is_unknown_closes() {
    for (entry, tools, warning) in [
        (json!({ "enabled": false }), 0, ""),
        (
            json!({ "enabled": "no" }),
            0,
            "`enabled` must be true or false",
        ),
        (
            json!({ "disabledTools": ["a"], "description": "x", "autoApprove": [] }),
            1,
            "",
        ),
        (json!({ "includeTools": [] }), 0, ""),
        (json!({ "include": ["mcp__s__a"], "tools": ["*"] }), 1, ""),
        (json!({ "readOnly": true }), 0, "`readOnly` may be a limit"),
        (
            json!({ "toolFilter": "a" }),
            0,
            "`toolFilter` may be a limit",
        ),
        (json!({ "disabled\u{200b}": true }), 0, "U+200B"),
        (json!({ "timeout": 5 }), 2, "no use for `timeout`"),
        (json!({ "envFile": "none" }), 0, "none is missing"),
    ] {
        let world = with_server(entry);
        let warnings = world.turn([]).field("warning", "message").concat();
        assert_has(&warnings, warning);
        assert_eq!(
            (mcp_tools(&world), warnings.is_empty()),
            (tools, warning.is_empty()),
            "{warnings}"
        );
    }
}

#[test]
fn an_agents_limits_hold_in_every_agents_form() {
    for (fields, warns) in [
        ("permission:\n  edit: deny", false),
        ("tools:\n  write: false", false),
        ("readonly: true", false),
        ("maxTurns: 1", false),
        ("permission:\n  edit:\n    \"*.md\": allow", true),
        ("sandbox_mode: read-only", true),
    ] {
        let world = World::new();
        world.put("f", "the-text");
        world.put(
            ".agents/agents/critic.md",
            format!("---\ndescription: d\n{fields}\n---\nJudge."),
        );
        let task = call("delegate", json!({ "task": "look", "agent": "critic" }));
        let last = if fields.starts_with("max") {
            say("over")
        } else {
            write("x", "x")
        };
        let run = world.turn([task, read("f"), last]);
        assert!(!world.project.join("x").exists(), "{fields}");
        assert_eq!(run.events("warning").len(), usize::from(warns), "{fields}");
        let awaited = if fields.starts_with("max") {
            "allows it 1 step"
        } else {
            "the-text"
        };
        assert_has(world.server.ever_sent(), awaited);
    }
}

#[test]
fn a_deny_rule_holds_or_stops_the_start_and_an_idle_allow_rule_is_named() {
    let world = World::new();
    world.configure(
        "[permissions]\ndeny = ['Bash(touch:*)']\nallow = ['WebFetch(domain:a.example)']",
    );
    let run = world.run(&["--mode", "full", "go"], [shell("touch f")]);
    assert_has(
        run.only("warning"),
        "permissions.allow: the rule \"WebFetch(domain:a.example)\"",
    );
    assert!(world.entries().is_empty());

    for (more, error) in [
        (
            "[permissions]\ndeny = ['Read(./.env)']",
            "name the file in .redraftignore",
        ),
        (
            "[permissions]\ndeny = ['git\u{a0}push *']",
            "invisible U+00A0",
        ),
        (
            "[limits]\nretries\u{200b} = 1",
            "character 8 is the invisible U+200B",
        ),
    ] {
        world.configure(more);
        assert_has(world.run(&["go"], []).ends_with(2).stderr, error);
    }
}

#[test]
fn long_instructions_are_whole_or_the_user_hears_of_the_cut() {
    let world = World::new();
    world.put("AGENTS.md", "Be brief.\n".repeat(6000) + "the-last-rule");
    assert!(world.turn([]).events("warning").is_empty());
    assert_has(world.server.ever_sent(), "the-last-rule");

    world.put("deep/AGENTS.md", "Be brief.\n".repeat(13_000));
    world.put("deep/f", "x");
    assert_has(
        world.turn([read("deep/f")]).only("warning"),
        "only the first 128 KB of",
    );
}
