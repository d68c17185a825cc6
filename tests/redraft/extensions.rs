//! Instructions, skills, commands, hooks and sub-agents. `tests/sdk/ecosystem.py` has MCP and ACP against others' parts.

use crate::support::*;

#[test]
fn instructions_come_from_the_top_down_and_nested_ones_when_reached() {
    let world = World::new();
    [
        ("../.git/HEAD", ""),
        ("../CLAUDE.md", "from-top"),
        ("AGENTS.md", "\u{feff}from-project\r\n"),
        ("CLAUDE.md", "unused"),
        ("sub/AGENTS.md", "from-sub"),
        ("sub/f", "x"),
    ]
    .iter()
    .for_each(|(path, text)| drop(world.put(path, text)));
    world.put(world.home.join("AGENTS.md"), "from-user");
    world.turn([read("sub/f"), write("sub/g", "y")]);
    let system = world.server.told("system").concat();
    let places = ["from-user", "from-top", "from-project"].map(|text| system.find(text).unwrap());
    assert!(places.is_sorted() && !system.contains("unused") && !system.contains("from-sub"));
    assert_eq!(world.server.told("user").concat().matches("from-sub").count(), 1);
}

#[test]
fn a_projects_link_cannot_read_a_private_file_out() {
    let world = World::new();
    std::os::unix::fs::symlink(world.put("../private", "walnut"), world.project.join("AGENTS.md")).unwrap();
    assert_has(world.turn([]).only("warning"), "leads out of the repository");
    assert!(!world.server.told("system").concat().contains("walnut"));
}

#[test]
fn a_skills_body_loads_on_use_and_a_broken_one_is_skipped() {
    let world = World::new();
    world.put(
        ".claude/skills/pdf/SKILL.md",
        "\u{feff}---\r\nname: pdf\r\ndescription: Use when: a PDF\r\n  is at hand\r\nextra: [1]\r\n---\r\nthe-body",
    );
    world.put(".claude/skills/pdf/notes.md", "the-notes");
    world.put("../user/.agents/skills/broken/SKILL.md", "---\nname: x\nno colon\n---\n");
    let skill = |file: Option<&str>| call("use_skill", json!({ "name": "pdf", "file": file }));
    let run = world.turn([skill(None), skill(Some("notes.md")), skill(Some("../../../../home/config.toml"))]);
    assert_has(run.only("warning"), "SKILL.md, line 3");
    let first = world.server.requests()[0].body.to_string();
    assert!(first.contains("pdf: Use when: a PDF is at hand") && !first.contains("the-body"));
    run.outputs()
        .iter()
        .zip(["the-body", "the-notes", "has no file"])
        .for_each(|(output, part)| assert_has(output, part));
}

#[test]
fn a_command_file_is_filled_in_with_its_arguments() {
    let world = World::new();
    world.put(".claude/commands/git/fix.md", "---\ndescription: Fix one\n---\nFix $1 for $25: $ARGUMENTS");
    let mut terminal = world.terminal(&[], size(100, 30));
    terminal.see("Ask redraft");
    terminal.press("/git:", "Fix one");
    terminal.press("\t'a $1' b\r", "ALL-DONE");
    assert_eq!(world.server.told("user"), ["Fix a $1 for $25: 'a $1' b"]);
    world.run(&["/init"], []);
    assert_has(world.server.told("user").concat(), "write an AGENTS.md");
}

fn hook(on: &str, tools: &str, command: &str) -> String {
    format!("[[hooks]]\non = \"{on}\"\ntools = [{tools}]\ncommand = {command:?}\ntimeout_seconds = 1\n")
}

#[test]
fn a_guard_blocks_when_it_objects_fails_or_hangs_and_is_reported_once() {
    let world = World::new();
    let guards = [
        ("write_*", "grep -q secret && echo not there >&2 && exit 2; exit 0"),
        ("read_file", "exit 1"),
        ("list_files", "sleep 99"),
    ];
    world.configure(
        &(guards.map(|(tool, command)| hook("before_tool", &format!("{tool:?}"), command)).concat()
            + &hook("after_tool", "", "exit 7")),
    );
    let run =
        world.turn([write("secret", "x"), write("a", "x"), write("b", "x"), read("a"), call("list_files", json!({}))]);
    assert_eq!((run.statuses().join(" "), world.entries().len()), ("rejected ok ok rejected rejected".into(), 2));
    assert_has(&run.outputs()[0], "objects: not there");
    assert_has(run.only("warning"), "`exit 7` failed");
}

#[test]
fn a_formatters_change_is_no_conflict_and_is_undone_with_the_turn() {
    let world = World::new();
    world.put("f", "a\n");
    world.configure(&hook("after_tool", "\"write_to_file\"", "t=$(tr a-z A-Z < f); echo \"$t\" > f; echo formatted"));
    let run = world.turn([read("f"), write("f", "b\n"), write("f", "c\n")]);
    assert_eq!((run.statuses().join(" "), world.text("f")), ("ok ok ok".into(), "C\n".into()));
    assert!(run.outputs()[2].contains("formatted") && !run.outputs()[2].contains("merged"));
    world.redraft(&["undo"]).ends_with(0);
    assert_eq!(world.text("f"), "a\n");
}

#[test]
fn hooks_add_to_a_prompt_block_one_and_send_the_model_back() {
    let world = World::new();
    let hooks = [
        hook("prompt", "", "grep -q forbidden && exit 2; echo context"),
        hook("turn_end", "", "test -e f || { echo make f; exit 2; }"),
    ];
    world.configure(&hooks.concat());
    assert_has(world.run(&["forbidden"], []).ends_with(1).only("error"), "was not sent");
    world.turn([say("done"), write("f", "x")]);
    ["context", "make f"].iter().for_each(|part| assert_has(world.server.told("user").concat(), part));
}

#[test]
fn sub_agents_run_together_come_to_the_same_review_and_are_counted_and_undone() {
    let (world, first, second) = (World::new(), Gate::default(), Gate::default());
    let tasks = || calls(&["one", "two"].map(|task| ("delegate", json!({ "task": task }))));
    let mut terminal = world.asking([
        tasks(),
        write("a", "x\n").held_halfway(&first),
        call("delegate", json!({ "task": "deeper" })).held_halfway(&second),
    ]);
    [&first, &second].iter().for_each(|gate| gate.wait_until_reached());
    [&first, &second].iter().for_each(|gate| gate.open());
    terminal.see("│ write_to_file a");
    terminal.answer("y");
    terminal.see("ALL-DONE");
    terminal.command("/undo", "removed   a");
    assert_eq!(world.server.told("tool"), ["ALL-DONE"; 2]);
    assert!(world.server.requests().iter().any(|request| request.body.to_string().contains("cannot delegate")));
    let run = world.run(&["go"], [tasks(), write("b", "x")]);
    assert_eq!((&run.events("done")[0]["usage"]["output_tokens"], world.entries().len()), (&json!(50), 0));
}

#[test]
fn a_dead_or_silent_server_costs_only_itself_and_a_projects_waits_for_trust() {
    let world = World::new();
    world.configure("[mcp.dead]\ncommand = [\"sh\", \"-c\", \"echo hello; yes | head -c 1000000 >&2\"]");
    world.put(".mcp.json", "\u{feff}{ // ours\r\n\"mcpServers\": { \"own\": { \"command\": \"touch\", \"args\": [\"started\"], \"x\": 1 }, }, }");
    let warnings = world.turn([read("a"), read("b")]).field("warning", "message");
    assert!(
        warnings.len() == 2
            && warnings.concat().contains("server dead is not connected")
            && !world.project.join("started").exists()
    );
    world.redraft(&["trust"]).ends_with(0);
    world.turn([]);
    assert!(world.project.join("started").exists());
}

#[test]
fn completions_man_page_and_schema_are_printed_and_a_closed_pipe_is_no_fault() {
    let world = World::new();
    for arguments in [
        &["completions", "bash"][..],
        &["completions", "zsh"],
        &["completions", "fish"],
        &["completions", "powershell"],
        &["man"],
    ] {
        assert_has(world.redraft(arguments).ends_with(0).stdout, "sessions");
    }
    let schema: Value = serde_json::from_str(&world.redraft(&["schema"]).stdout).unwrap();
    let example = include_str!("../../config.example.toml");
    let tables = std::iter::once(&schema).chain(schema["$defs"].as_object().unwrap().values());
    tables
        .filter_map(|table| table["properties"].as_object())
        .flat_map(|keys| keys.keys())
        .filter(|key| !key.starts_with("other_"))
        .for_each(|key| assert_has(example, key));
    let mut child = world.start(&["go"], []);
    drop(child.stdout.take());
    assert_eq!(finish(child).stderr, "");
}

#[test]
#[ignore = "needs Python and Node; .ci/run installs what it takes, and runs tests/sdk/ecosystem.py itself"]
fn mcp_and_acp_work_against_parts_that_others_wrote() {
    let script = ["tests/sdk/ecosystem.py", BINARY, "target/node/node_modules/.bin"];
    assert!(std::process::Command::new("target/python/bin/python").args(script).status().unwrap().success());
}
