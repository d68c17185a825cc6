//! Instructions, skills, commands, hooks and sub-agents. `tests/sdk/ecosystem.py` has MCP and ACP
//! against others' parts.

use crate::support::*;

#[test]
fn instructions_come_from_the_top_down_and_nested_ones_when_reached() {
    let world = World::new();
    [
        ("../.git/HEAD", "ref: refs/heads/main\n"),
        ("../.git/objects/info/packs", ""),
        ("../.git/refs/heads/.keep", ""),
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
    assert_eq!(
        world
            .server
            .told("user")
            .concat()
            .matches("from-sub")
            .count(),
        1
    );
}

#[test]
fn claude_md_brings_in_the_files_that_it_names_in_the_repository() {
    let world = World::new();
    world.put(
        "CLAUDE.md",
        "See @docs/rules.md, not `@quoted` or @../private. Ask @nobody",
    );
    [
        ("docs/rules.md", "heron @more.md"),
        ("docs/more.md", "crane @rules.md"),
        ("quoted", "walnut"),
        ("../private", "walnut"),
    ]
    .iter()
    .for_each(|(path, text)| drop(world.put(path, text)));
    assert_has(
        world.turn([]).only("warning"),
        "private leads out of the repository",
    );
    let system = world.server.told("system").concat();
    assert_eq!(
        ["heron", "crane", "walnut"].map(|word| system.matches(word).count()),
        [1, 1, 0]
    );
}

#[test]
fn a_projects_link_cannot_read_a_private_file_out() {
    let world = World::new();
    std::os::unix::fs::symlink(
        world.put("../private", "walnut"),
        world.project.join("AGENTS.md"),
    )
    .unwrap();
    assert_has(
        world.turn([]).only("warning"),
        "leads out of the repository",
    );
    assert!(!world.server.told("system").concat().contains("walnut"));
}

#[test]
fn a_skills_body_loads_on_use_and_a_broken_one_is_skipped() {
    let world = World::new();
    world.put(
        ".claude/skills/pdf/SKILL.md",
        "\u{feff}---\r\nname: pdf\r\ndescription: Use when: a PDF\r\n  is at hand\r\nextra: \
         [1]\r\n---\r\nthe-body",
    );
    world.put(".claude/skills/pdf/notes.md", "the-notes");
    world.put(
        "../user/.agents/skills/broken/SKILL.md",
        "---\nname: x\nno colon\n---\n",
    );
    let skill = |file: Option<&str>| call("use_skill", json!({ "name": "pdf", "file": file }));
    let run = world.turn([
        skill(None),
        skill(Some("notes.md")),
        skill(Some("../../../../home/config.toml")),
    ]);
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
    world.put(
        ".claude/commands/git/fix.md",
        "---\ndescription: Fix one\n---\nFix $1 for $25 or $5: $ARGUMENTS",
    );
    let mut terminal = world.terminal(&[], size(100, 30));
    terminal.see("Ask redraft");
    terminal.press("/git:", "Fix one");
    terminal.press("\t'a $1' b\r", "ALL-DONE");
    assert_eq!(
        world.server.told("user"),
        ["Fix a $1 for $25 or $5: 'a $1' b"]
    );
    world.run(&["/init"], []);
    assert_has(world.server.told("user").concat(), "write an AGENTS.md");
}

#[test]
fn lines_that_end_in_cr_alone_are_lines_and_an_empty_command_is_skipped() {
    let world = World::new();
    world.put(
        ".claude/commands/old.md",
        "---\rdescription: x\r---\rList $1\r",
    );
    world.put(".claude/commands/empty.md", "");
    world.put(".redraftignore", "a\rb\r");
    let run = world.run(&["/old all"], [read("b")]);
    assert_eq!(
        (world.server.told("user"), run.statuses()),
        (vec!["List all".into()], vec!["rejected".into()])
    );
    assert_has(run.only("warning"), "empty.md, line 1");
}

fn hook(on: &str, tools: &str, command: &str) -> String {
    // Only a hook that is meant to hang gets a limit that a busy machine could reach.
    let seconds = if command.contains("sleep 99") { 1 } else { 60 };
    format!(
        "[[hooks]]\non = \"{on}\"\ntools = [{tools}]\ncommand = {command:?}\ntimeout_seconds = \
         {seconds}\n"
    )
}

#[test]
fn a_guard_blocks_when_it_objects_fails_or_hangs_and_is_reported_once() {
    let world = World::new();
    let guards = [
        (
            "write_*",
            "grep -q secret && echo not there >&2 && exit 2; exit 0",
        ),
        ("read_file", "exit 1"),
        ("list_files", "sleep 99"),
    ];
    world.configure(
        &(guards
            .map(|(tool, command)| hook("before_tool", &format!("{tool:?}"), command))
            .concat()
            + &hook("after_tool", "", "exit 7")),
    );
    let run = world.turn([
        write("secret", "x"),
        write("a", "x"),
        write("b", "x"),
        read("a"),
        call("list_files", json!({})),
    ]);
    assert_eq!(
        (run.statuses().join(" "), world.entries().len()),
        ("rejected ok ok rejected rejected".into(), 2)
    );
    assert_has(&run.outputs()[0], "objects: not there");
    assert_has(run.only("warning"), "`exit 7` failed");
}

#[test]
fn losing_trust_does_not_lift_a_guard() {
    let world = World::new();
    world.put(
        ".redraft/config.toml",
        hook("before_tool", "\"write_to_file\"", "exit 2"),
    );
    world.redraft(&["trust"]).ends_with(0);
    world.put(".redraft/commands/new.md", "x");
    let run = world.turn([write("a", "x"), call("list_files", json!({}))]);
    assert_eq!(run.statuses(), ["rejected", "ok"]);
    assert_has(&run.outputs()[0], "no longer trusted");
}

#[cfg(target_os = "linux")]
#[test]
fn a_hook_that_runs_what_the_model_wrote_unasked_is_sandboxed() {
    let world = World::new();
    world.configure(&hook("after_tool", "", "sh check.sh"));
    let script = format!("touch ran {}/escaped", world.home.display());
    world
        .run(&["--mode", "edits", "go"], [write("check.sh", &script)])
        .ends_with(0);
    assert!(world.project.join("ran").exists() && !world.home.join("escaped").exists());
}

#[test]
fn a_formatters_change_is_no_conflict_and_is_undone_with_the_turn() {
    let world = World::new();
    world.put("f", "a\n");
    world.configure(&hook(
        "after_tool",
        "\"write_to_file\"",
        "t=$(tr a-z A-Z < f); echo \"$t\" > f; echo formatted",
    ));
    let run = world.turn([read("f"), write("f", "b\n"), write("f", "c\n")]);
    assert_eq!(
        (run.statuses().join(" "), world.text("f")),
        ("ok ok ok".into(), "C\n".into())
    );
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
    assert_has(
        world.run(&["forbidden"], []).ends_with(1).only("error"),
        "was not sent",
    );
    world.turn([say("done"), write("f", "x")]);
    ["context", "make f"]
        .iter()
        .for_each(|part| assert_has(world.server.told("user").concat(), part));
}

#[test]
fn sub_agents_run_together_come_to_the_same_review_and_are_counted_and_undone() {
    let (world, first, second) = (World::new(), Gate::default(), Gate::default());

    let mut terminal = world.asking([
        two_tasks(),
        write("a", "x\n").held_halfway(&first),
        call("delegate", json!({ "task": "deeper" })).held_halfway(&second),
    ]);
    [&first, &second]
        .iter()
        .for_each(|gate| gate.wait_until_reached());
    [&first, &second].iter().for_each(|gate| gate.open());
    terminal.see("│ write_to_file a");
    terminal.answer("y");
    terminal.see("ALL-DONE");
    terminal.command("/undo", "removed   a");
    terminal.command("/fork", "This is a fork");
    assert_eq!(terminal.text().matches("✓ delegate").count(), 2);
    assert_eq!(world.server.told("tool"), ["ALL-DONE"; 2]);
    assert!(
        world
            .server
            .requests()
            .iter()
            .any(|request| request.body.to_string().contains("cannot delegate"))
    );
    let run = world.run(&["go"], [two_tasks(), write("b", "x")]);
    assert_eq!(
        (
            &run.events("done")[0]["usage"]["output_tokens"],
            world.entries().len()
        ),
        (&json!(50), 0)
    );
}

fn two_tasks() -> Answer {
    calls(&["one", "two"].map(|task| ("delegate", json!({ "task": task }))))
}

#[test]
fn sub_agents_changes_are_undone_in_the_order_they_landed_after_a_kill_too() {
    for order in [[0, 1], [1, 0]] {
        let (world, gates, last) = (
            World::new(),
            [Gate::default(), Gate::default()],
            [Gate::default(), Gate::default()],
        );
        world.configure(&hook("before_tool", "", "true"));
        world.put("f", "0\n");
        let step = |gate: usize| {
            edit(
                "f",
                &order[gate].to_string(),
                &(order[gate] + 1).to_string(),
            )
            .held_halfway(&gates[gate])
        };
        let ends = last.iter().map(|gate| say("done").held_halfway(gate));
        let mut child = world.start(
            &["--mode", "auto", "go"],
            [two_tasks(), step(0), step(1)].into_iter().chain(ends),
        );
        gates.iter().for_each(Gate::wait_until_reached);
        for (gate, end) in order.into_iter().zip(&last) {
            gates[gate].open();
            end.wait_until_reached();
        }
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_eq!(world.text("f"), "2\n");
        world.redraft(&["undo"]).ends_with(0);
        assert_eq!(world.text("f"), "0\n");
    }
}

#[test]
fn sub_agents_commands_that_overlap_are_undone_together() {
    let (world, second) = (World::new(), Gate::default());
    let await_file = |name: &str| format!("until test -e ../{name}; do sleep 0.01; done");
    world.put("log", "0\n");
    let longer = format!(
        "echo 1 >>log; {}; echo 2 >>log; touch ../wrote; {}; echo 3 >>log",
        await_file("began"),
        await_file("ended")
    );
    let shorter = format!("touch ../began; {}", await_file("wrote"));
    let ended = world.root.join("ended");
    let answers = [
        two_tasks(),
        shell(&longer),
        shell(&shorter).held_halfway(&second),
        say("done").after(move || std::fs::write(ended, "").unwrap()),
    ];
    let child = world.start(&["--mode", "full", "go"], answers);
    until("the first command", || world.text("log") == "0\n1\n");
    second.open();
    finish(child).ends_with(0);
    assert_eq!(world.text("log"), "0\n1\n2\n3\n");
    world.redraft(&["undo"]).ends_with(0);
    assert_eq!(world.text("log"), "0\n");
}

#[test]
fn sub_agents_spend_their_parents_requests() {
    let world = World::new();
    let run = world.run(
        &["--max-requests", "3", "go"],
        [two_tasks(), read("a"), read("b"), read("c"), read("d")],
    );
    assert_has(run.ends_with(1).only("error"), "--max-requests 3");
    assert_eq!(world.server.requests().len(), 3);
}

#[test]
fn an_interrupted_run_cancels_its_call_at_the_server() {
    let world = World::new();
    let server = r#"while read -r line; do
echo "$line" >> heard
id=${line#*\"id\":}
case $line in
*server/discover*) result='"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}';;
*tools/list*) result='"tools":[{"name":"slow","inputSchema":{}}]';;
*) continue
esac
echo '{"jsonrpc":"2.0","id":'${id%%,*}',"result":{"resultType":"complete","ttlMs":0,"cacheScope":"private",'$result'}}'
done"#;
    world.configure(&format!(
        "[mcp.s]\ncommand = [{:?}]",
        world.put_program("server", server)
    ));
    world.put("heard", "");
    let child = world.start(&["--mode", "full", "go"], [call("mcp__s__slow", json!({}))]);
    until("the call", || world.text("heard").contains("tools/call"));
    signal(child.id(), rustix::process::Signal::INT);
    finish(child).ends_with(130);
    let heard = world.text("heard");
    assert_has(
        heard.split_once("tools/call").unwrap().1,
        "notifications/cancelled",
    );
}

#[test]
fn a_dead_or_silent_server_costs_only_itself_and_a_projects_waits_for_trust() {
    let world = World::new();
    world.configure(
        "[mcp.dead]\ncommand = [\"sh\", \"-c\", \"echo hello; yes | head -c 1000000 >&2\"]",
    );
    world.put(
        ".mcp.json",
        "\u{feff}{ // ours\r\n\"mcpServers\": { \"own\": { \"command\": \"touch\", \"args\": \
         [\"started\"], \"x\": 1 }, }, }",
    );
    let warnings = world
        .turn([read("a"), read("b")])
        .field("warning", "message");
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
    let man_page = world.redraft(&["man"]).stdout;
    assert_has(&man_page, ".SS \"redraft stage apply\"");
    assert_has(&man_page, r"\-\-max\-cost");
    assert!(!man_page.contains("(1)"), "it refers to no other page");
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
#[ignore = "needs Python and Node; .ci/run installs what it takes, and runs tests/sdk/ecosystem.py \
            itself"]
fn mcp_and_acp_work_against_parts_that_others_wrote() {
    let script = [
        "tests/sdk/ecosystem.py",
        BINARY,
        "target/node/node_modules/.bin",
    ];
    assert!(
        std::process::Command::new("target/python/bin/python")
            .args(script)
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn what_the_model_is_told_once_is_not_repeated_because_it_holds_a_secret() {
    const ADDRESS: &str = "postgres://app:Zq81xkPw77Lm@localhost/db";
    let world = World::new();
    world.put("sub/AGENTS.md", format!("THE-RULE: use {ADDRESS}"));
    world.put("sub/f", "x");
    let check = format!("DB={ADDRESS} true");
    world.run(
        &["--mode", "full", "--check", &check, "go"],
        [read("sub/f"), read("sub/f")],
    );
    let sent = &world.server.requests().pop().unwrap().text;
    assert_eq!(
        ["THE-RULE", "Mode: full", "Zq81xkPw77Lm"].map(|text| sent.matches(text).count()),
        [1, 1, 0]
    );
}

#[test]
fn a_sub_agent_is_not_told_that_checks_follow_its_answer() {
    let world = World::new();
    let task = call("delegate", json!({ "task": "THE-PART" }));
    world.run(&["--mode", "full", "--check", "true", "go"], [task]);
    let requests = world.server.requests();
    let is_told = |index: usize| requests[index].text.contains("redraft itself runs");
    assert!(requests[1].text.contains("THE-PART"));
    assert_eq!([is_told(0), is_told(1)], [true, false]);
}
