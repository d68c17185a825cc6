//! `redraft import` takes over another agent's settings.

use std::fs;

use serde_json::{Value, json};
use toml::{Table, toml};

use crate::support::*;

const TOKEN: &str = "ghp_9fK2mQ7xLp4Rz8Vw1Nc6Tb3Yd5Hs0JgEuA1b";

fn put_in_home(world: &World, path: &str, text: impl ToString) {
    world.put(world.root.join("user").join(path), text.to_string());
}

fn new_user() -> World {
    let world = World::new();
    fs::remove_file(world.home.join("config.toml")).unwrap();
    world
}

fn config_text(world: &World) -> String {
    fs::read_to_string(world.home.join("config.toml")).unwrap_or_default()
}

/// Returns what was printed, and the configuration. A second run must change nothing.
#[track_caller]
fn import(world: &World, agent: &str) -> (String, Table) {
    let run = world.redraft(&["import", agent, "--yes"]).ends_with(0);
    let text = config_text(world);
    let again = world.redraft(&["import", agent, "--yes"]).ends_with(0);
    assert_has(&again.stderr, "nothing new");
    assert_eq!(config_text(world), text);
    (run.stdout + &run.stderr, text.parse().unwrap())
}

fn hooks(event: &str, matcher: &str, command: &str) -> Value {
    json!({ event: [{ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] }] })
}

#[test]
fn claude_codes_settings_are_taken_and_the_rest_is_listed() {
    let world = new_user();
    let settings = json!({
        "model": "claude-opus-5-5[1m]",
        "effortLevel": "high",
        "statusLine": { "type": "command" },
        "permissions": {
            "defaultMode": "bypassPermissions",
            "allow": ["Bash(npm run test:*)", "Bash", "Bash(git:*)", "Edit"],
            "ask": ["Bash(git push:*)"],
            "deny": ["Bash(curl:*)", "Read(./.env)", "WebSearch", "mcp__docs__delete"],
        },
        "hooks": hooks("SessionStart", "", "date"),
    });
    put_in_home(
        &world,
        ".claude/settings.json",
        format!("\u{feff}// Mine.\r\n{settings:#}"),
    );
    let servers = json!({
        "docs": { "type": "stdio", "command": "npx", "args": ["-y", "docs"], "env": { "LEVEL": "debug" } },
        "old": { "type": "sse", "url": "https://old.test/sse" },
    });
    put_in_home(
        &world,
        ".claude.json",
        json!({ "numStartups": 9, "editorMode": "vim", "mcpServers": servers }),
    );

    let unasked = world.redraft(&["import", "claude"]).ends_with(0);
    assert_has(&unasked.stderr, "--yes");
    assert_eq!(config_text(&world), "");

    let (said, config) = import(&world, "claude");
    let expected = toml! {
        model = "anthropic/claude-opus-5-5"
        effort = "high"
        ui.vim = true
        search.service = "off"
        [permissions]
        allow = ["npm run test *"]
        deny = ["curl:*"]
        [mcp.docs]
        command = ["npx", "-y", "docs"]
        exclude = ["delete"]
        env.LEVEL = "debug"
    };
    assert_eq!(config, expected);
    let (_, left) = said.split_once("Not taken:").unwrap();
    for part in [
        "statusLine",
        "bypassPermissions",
        "allow *",
        "allow git *",
        "allow Edit",
        "ask git push *",
        ".redraftignore",
        "SessionStart",
        "server old",
    ] {
        assert_has(left, part);
    }
}

#[test]
fn no_secret_is_copied_or_printed() {
    let world = World::new();
    let servers = json!({
        "a": { "command": "a", "args": ["--api-key", "hunter2-ONE", "--token=hunter2-TWO", "postgres://app:hunter2-THREE@db/app"], "env": { "GITHUB_TOKEN": TOKEN, "DB_PASS": "hunter2" } },
        "b": { "type": "http", "url": "https://b.test/mcp?key=hunter2-FOUR", "headers": { "Authorization": "Bearer hunter2-FIVE", "X-Api-Key": "${KEY:-hunter2-SIX}", "X-Token": "Bearer ${MINE}" } },
        "e": { "type": "http", "url": "https://e.test/s/hunter2Q7xLp4Rz8Vw1Nc6Tb3Yd5/mcp" },
        "c": { "command": "sh", "args": ["-c", "API_KEY=hunter2-SEVEN serve --password hunter2-EIGHT"] },
        "d": { "command": "docker", "args": ["run", "-e", format!("GH={TOKEN}"), "--header", "Authorization: Bearer hunter2-NINE"] },
    });
    put_in_home(&world, ".claude.json", json!({ "mcpServers": servers }));
    let settings = json!({
        "env": { "ANTHROPIC_API_KEY": "hunter2-TEN" },
        "permissions": { "allow": ["Bash(PGPASSWORD=hunter2 psql:*)", format!("Bash(gh auth {TOKEN} && ls)"), "Bash(curl -u me:hunter2 https://a.test)"] },
        "hooks": hooks("Stop", "", &format!("curl -H 'Authorization: token {TOKEN}' https://a.test")),
    });
    put_in_home(&world, ".claude/settings.json", settings);

    let (said, config) = import(&world, "claude");
    for text in [&said, &config_text(&world)] {
        assert!(!text.contains("hunter2") && !text.contains(TOKEN), "{text}");
    }
    assert_eq!(
        config["mcp"]["a"]["env"]["GITHUB_TOKEN"].as_str(),
        Some("${A_GITHUB_TOKEN}")
    );
    let headers = toml! {
        Authorization = "Bearer ${B_AUTHORIZATION}"
        X-Api-Key = "${B_X_API_KEY}"
        X-Token = "Bearer ${MINE}"
    };
    assert_eq!(config["mcp"]["b"]["headers"].as_table(), Some(&headers));
    assert_has(
        &said,
        "stand for secrets: A_DB_PASS, A_GITHUB_TOKEN, A_API_KEY",
    );
}

#[test]
fn a_guard_that_was_written_for_claude_code_still_guards() {
    let world = World::new();
    let guard = r#"#!/bin/sh
input=$(cat)
case $input in *"\"file_path\":\"$CLAUDE_PROJECT_DIR/locked.txt\""*) echo locked >&2; exit 2 ;; esac
case $input in *'"tool_name":"Bash","tool_input":{"command":"touch no'*)
  echo '{"hookSpecificOutput":{"permissionDecision":"deny","permissionDecisionReason":"not that"}}'; exit 0 ;; esac
false
"#;
    world.put_program(world.root.join("user/.claude/hooks/guard"), guard);
    let settings = json!({ "hooks": hooks("PreToolUse", "Bash|Write", "~/.claude/hooks/guard") });
    put_in_home(&world, ".claude/settings.json", settings);
    import(&world, "claude");

    let run = world.turn([
        write("locked.txt", "a"),
        shell("touch no.txt"),
        write("open.txt", "a"),
    ]);
    assert_has(&run.outputs()[0], "locked");
    assert_has(&run.outputs()[1], "not that");
    assert_eq!(world.entries(), ["open.txt"]);
}

#[test]
fn a_projects_settings_stay_in_the_project_and_get_no_trust() {
    let world = World::new();
    let own = config_text(&world);
    let settings = json!({
        "permissions": { "allow": ["Bash(touch:*)"] },
        "hooks": hooks("UserPromptSubmit", "", "touch hooked"),
    });
    world.put(".claude/settings.json", settings.to_string());
    let (said, _) = import(&world, "claude");
    assert_has(&said, "redraft trust");
    assert_eq!(config_text(&world), own);

    world.run(&["go"], [shell("touch allowed")]);
    assert_eq!(world.sh("ls"), "");
    world.redraft(&["trust"]).ends_with(0);
    world.run(&["go"], [shell("touch allowed")]).ends_with(0);
    assert_eq!(world.sh("ls"), "allowed\nhooked\n");

    world.sh("rm -r .redraft; ln -s ../home .redraft");
    let run = world.redraft(&["import", "claude", "--yes"]).ends_with(2);
    assert_has(&run.stderr, "leads out of the project");
    assert_eq!(config_text(&world), own);
}

#[test]
fn what_a_project_forbids_is_not_allowed_by_the_users_settings() {
    let world = new_user();
    let allow = json!({ "permissions": { "allow": ["Bash(git:*)", "Bash(ls:*)"] } });
    put_in_home(&world, ".claude/settings.json", allow);
    let refusal = json!({ "disabledMcpjsonServers": ["unwanted"] });
    let state = json!({ "mcpServers": { "gh": { "command": "gh" } }, "projects": { world.project.to_str().unwrap(): refusal } });
    put_in_home(&world, ".claude.json", state);
    let deny = json!({ "permissions": { "deny": ["Bash(git tag:*)", "mcp__gh__delete"] } });
    world.put(".claude/settings.json", deny.to_string());
    let (said, config) = import(&world, "claude");
    let expected = toml! {
        permissions.allow = ["ls *"]
        mcp.gh = { command = ["gh"], exclude = ["delete"] }
    };
    assert_eq!(config, expected);
    assert_has(&said, "your refusal of the server unwanted");

    let world = new_user();
    let allow = json!({ "permission": { "bash": { "git *": "allow" } } });
    put_in_home(&world, ".config/opencode/opencode.json", allow);
    world.put(
        "opencode.json",
        r#"{"permission":{"bash":{"*":"deny","ls *":"allow"}}}"#,
    );
    assert_eq!(import(&world, "opencode").1, Table::new());
}

#[test]
fn a_guard_that_breaks_blocks_the_call() {
    let world = World::new();
    let settings = json!({ "hooks": hooks("PreToolUse", "Write", "cat ~/.claude/blocked.txt") });
    put_in_home(&world, ".claude/settings.json", settings);
    import(&world, "claude");
    let run = world.turn([write("a.txt", "a")]);
    assert_has(&run.outputs()[0], "blocked.txt");
    assert!(world.entries().is_empty());
}

#[test]
fn what_the_user_has_set_stays_in_whatever_form_it_is_written() {
    let world = World::new();
    let own = "# Mine.\r\nmodel = \"openai/gpt-6.2-sol\"\r\nmode = \"stage\"\r\nhooks = []\r\npermissions = { deny = [\"rm *\"] }\r\nmcp = { docs = { command = [\"mine\"] } }\r\n";
    fs::write(world.home.join("config.toml"), own).unwrap();
    let settings = json!({
        "model": "opus",
        "permissions": { "defaultMode": "plan", "deny": ["Bash(rm *)", "Bash(dd *)"] },
        "hooks": hooks("Stop", "", "true"),
    });
    put_in_home(&world, ".claude/settings.json", settings);
    put_in_home(
        &world,
        ".claude.json",
        json!({ "mcpServers": { "docs": { "command": "theirs" }, "new": { "command": "new" } } }),
    );

    let (said, config) = import(&world, "claude");
    let expected = toml! {
        model = "openai/gpt-6.2-sol"
        mode = "stage"
        hooks = [{ on = "turn_end", command = "true", format = "claude" }]
        permissions.deny = ["rm *", "dd *"]
        mcp.docs.command = ["mine"]
        mcp.new.command = ["new"]
    };
    assert_eq!(config, expected);
    assert!(config_text(&world).starts_with("# Mine.\r\n"));
    assert_has(&said, "the model anthropic/claude-opus-");
    assert_has(&said, "server docs: you have one of that name");
}

#[test]
fn codexs_settings_are_taken() {
    let world = new_user();
    let settings = toml! {
        model = "gpt-6.2-sol"
        profile = "work"
        sandbox_mode = "danger-full-access"
        [profiles.work]
        model = "big"
        model_provider = "gateway"
        model_reasoning_effort = "xhigh"
        [model_providers.gateway]
        base_url = "https://gateway.test/v1"
        env_key = "GATEWAY_KEY"
        query_params.api-version = "1"
        [mcp_servers.docs]
        url = "https://docs.test/mcp"
        bearer_token_env_var = "DOCS_TOKEN"
        enabled_tools = ["look"]
        tool_timeout_sec = 60
        [mcp_servers.off]
        command = "off"
        enabled = false
        [projects."/somewhere"]
        trust_level = "trusted"
    };
    put_in_home(&world, ".codex/config.toml", settings);
    let rules = "prefix_rule(pattern=[\"cargo\", [\"test\", \"fmt\"]], decision=\"allow\")\r\nprefix_rule(pattern=[\"rm\"], decision=\"forbidden\")\nprefix_rule(pattern=[\"bash\", \"-lc\", \"wc *.py\"])\nnetwork_rule(host=\"a.test\")";
    put_in_home(&world, ".codex/rules/default.rules", rules);

    let (said, config) = import(&world, "codex");
    let expected = toml! {
        model = "gateway/big"
        effort = "xhigh"
        permissions = { allow = ["cargo test *", "cargo fmt *"], deny = ["rm *"] }
        [providers.gateway]
        base_url = "https://gateway.test/v1"
        api = "openai-responses"
        api_key_env = "GATEWAY_KEY"
        [mcp.docs]
        url = "https://docs.test/mcp"
        include = ["look"]
        headers.Authorization = "Bearer ${DOCS_TOKEN}"
    };
    assert_eq!(config, expected);
    assert_has(&said, "sandbox_mode: an import never loosens");
    for part in [
        "gateway.query_params",
        "network_rule",
        "plain text to codex",
    ] {
        assert_has(&said, part);
    }
    assert_has(&said, "server off: it is turned off");
}

#[test]
fn both_forms_of_opencodes_settings_are_taken() {
    let server =
        json!({ "type": "local", "command": ["docs"], "environment": { "KEY": "{env:DOCS_KEY}" } });
    let first = json!({
        "model": "google/gemini-3.8-flash",
        "mcp": { "docs": server },
        "tools": { "docs_delete": false },
        "permission": { "bash": { "ls": "allow", "*": "ask", "npm *": "allow", "git *": "allow", "git push *": "ask", "rm *": "deny" } },
    });
    let rule = |action, resource, effect| json!({ "action": action, "resource": resource, "effect": effect });
    let second = json!({
        "model": "google/gemini-3.8-flash#high",
        "mcp": { "servers": { "docs": server } },
        "permissions": [rule("shell", "*", "deny"), rule("shell", "npm *", "allow"), rule("shell", "rm *", "deny"), rule("docs_delete", "*", "deny")],
    });
    for settings in [first, second] {
        let world = new_user();
        put_in_home(
            &world,
            ".config/opencode/opencode.jsonc",
            format!("/* Mine. */ {settings}"),
        );
        let expected = toml! {
            model = "gemini/gemini-3.8-flash"
            permissions = { allow = ["npm *"], deny = ["rm *"] }
            mcp.docs = { command = ["docs"], exclude = ["delete"], env = { KEY = "${DOCS_KEY}" } }
        };
        assert_eq!(import(&world, "opencode").1, expected);
    }
}

#[test]
fn a_damaged_file_gets_one_error_and_nothing_is_written() {
    let endless = "{\"a\":".repeat(100_000);
    for (agent, path, text) in [
        ("claude", ".claude/settings.json", "{\n\"permissions\": {"),
        (
            "claude",
            ".claude/settings.json",
            r#"{"permissions":{"deny":"Bash(rm:*)"}}"#,
        ),
        ("claude", ".claude.json", &endless),
        ("codex", ".codex/config.toml", "model = "),
        ("codex", ".codex/rules/a.rules", "for verb in VERBS:"),
        (
            "opencode",
            ".config/opencode/opencode.json",
            r#"{"permission":{"bash":"never"}}"#,
        ),
    ] {
        let world = World::new();
        let own = config_text(&world);
        put_in_home(&world, path, text);
        let run = world.redraft(&["import", agent, "--yes"]).ends_with(2);
        assert_eq!(run.stderr.lines().count(), 1, "{}", run.stderr);
        assert_has(&run.stderr, path);
        assert_eq!(config_text(&world), own);
    }
}

#[test]
fn the_first_run_offers_it() {
    let world = new_user();
    let settings = format!(
        "model = \"scripted\"\nmodel_provider = \"mine\"\n[model_providers.mine]\nbase_url = \"{}/v1\"\nwire_api = \"chat\"",
        world.server.url
    );
    put_in_home(&world, ".codex/config.toml", settings);
    let mut terminal = world.terminal(&[], size(140, 40));
    terminal.see("Import your settings");
    terminal.press("\r", "model = \"mine/scripted\"");
    terminal.see("Add this?");
    assert_eq!(config_text(&world), "");
    terminal.press("\r", "Saved");
    terminal.command("go", "ALL-DONE");
}

#[test]
fn a_denial_holds_for_the_server_that_it_names_or_for_all() {
    let world = new_user();
    let server = json!({ "command": "db" });
    put_in_home(
        &world,
        ".claude.json",
        json!({ "mcpServers": { "db": server, "db_prod": server } }),
    );
    put_in_home(
        &world,
        ".claude/settings.json",
        json!({ "permissions": { "deny": ["mcp__db_prod__drop"] } }),
    );
    let (_, config) = import(&world, "claude");
    assert_eq!(config["mcp"]["db"].get("exclude"), None);
    assert_eq!(config["mcp"]["db_prod"]["exclude"], vec!["drop"].into());

    let world = new_user();
    let settings =
        json!({ "tools": { "*": false }, "mcp": { "db": { "type": "local", "command": ["db"] } } });
    put_in_home(&world, ".config/opencode/opencode.json", settings);
    let (_, config) = import(&world, "opencode");
    assert_eq!(config["mcp"]["db"]["exclude"], vec!["*"].into());
    assert_eq!(config["search"]["service"], "off".into());
}
