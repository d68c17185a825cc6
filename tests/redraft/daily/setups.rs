//! Other agents' instructions, skills, commands and agents.

use super::*;

/// Its project lies two folders below the user's home.
#[cfg(unix)]
fn world_in_home() -> World {
    let mut world = World::new();
    world.environment.push(("HOME", world.root.clone().into()));
    world.project = world.root.join("work/project");
    world.put("a", "");
    world
}

#[cfg(unix)]
#[test]
fn instructions_are_found_in_each_of_their_places() {
    let world = world_in_home();
    let places = [
        "../../.claude/CLAUDE.md",
        "../../.claude/rules/mine.md",
        "../CLAUDE.md",
        "CLAUDE.md",
        ".claude/CLAUDE.md",
        ".claude/rules/web/style.md",
        "CLAUDE.local.md",
    ];
    for (number, place) in places.iter().enumerate() {
        world.put(place, format!("\u{feff}RULE-{number}\r\n"));
    }
    world.put("../../key", "PRIVATE");
    world.put("../CLAUDE.md", "RULE-2 @../key");
    world.turn([]);
    let request = sent(&world, 0);
    let order: Vec<_> = (0..places.len())
        .map(|number| request.find(&format!("RULE-{number}")).unwrap())
        .collect();
    assert!(order.is_sorted() && !request.contains("PRIVATE"));

    world.put("AGENTS.md", "OURS");
    assert_has(
        world.redraft(&["doctor"]).stdout,
        ".claude/CLAUDE.md is not read, since its folder has an AGENTS.md",
    );
}

#[test]
fn a_skill_is_a_command_and_a_dollar_can_be_kept() {
    let world = World::new();
    let skill = "---\ndescription: Publishes\ndisable-model-invocation: true\nallowed-tools: Bash\n---\nSend $0 to $ARGUMENTS[1].";
    world.put(".claude/skills/go-live/SKILL.md", skill);
    world.put(
        ".claude/skills/quiet/SKILL.md",
        "---\ndescription: Background\nuser-invocable: false\n---\nHush",
    );
    world.put(
        ".claude/commands/review.md",
        "Who owns $1? awk '{print \\$1}' \\$HOME",
    );
    world.run(&["/go-live site 'the web'"], []);
    assert!(world.server.told("user")[0].starts_with("Send site to the web."));
    assert!(!sent(&world, 0).contains("Publishes") && sent(&world, 0).contains("Background"));

    let mut terminal = idle(&world, &[]);
    terminal.command("/quiet now", "There is no /quiet");
    terminal.command("/project:review billing", "ALL-DONE");
    assert_eq!(
        world.server.told("user"),
        ["Who owns billing? awk '{print $1}' \\$HOME"]
    );
    assert_has(
        world.redraft(&["doctor"]).stdout,
        "go-live/SKILL.md (ignored: allowed-tools)",
    );
}

#[test]
fn a_custom_agent_has_its_own_prompt_tools_and_model_and_no_more_rights() {
    let world = World::new();
    let agent = |fields: &str| {
        world.put(
            ".claude/agents/critic.md",
            format!("---\ndescription: Finds weak tests\n{fields}\n---\nJudge like a heron."),
        )
    };
    let delegate = || call("delegate", json!({ "task": "look", "agent": "critic" }));
    for (fields, expected) in [
        ("tools: Read, Grep", &["read_file", "search_files"][..]),
        ("tools:\n  - Glob\n  - Bash(git log:*)", &["list_files"]),
        (
            "tools: [\"Read\", \"Write\", \"Bash\"]\ndisallowedTools: Bash(rm:*)",
            &["read_file", "write_to_file"],
        ),
    ] {
        agent(fields);
        world.server.forget_requests();
        world.turn([delegate()]);
        assert_has(sent(&world, 0), "Finds weak tests");
        assert_has(sent(&world, 1), "like a heron");
        assert_eq!(tools_offered(&world, 1), expected);
    }

    agent("model: test/small\npermissionMode: bypassPermissions");
    world.server.forget_requests();
    world.run(&["go"], [delegate(), write("a", "1\n")]);
    assert_eq!(world.server.requests()[1].body["model"], "small");
    assert_has(
        world.redraft(&["doctor"]).stdout,
        "(ignored: permissionMode)",
    );

    agent("model: elsewhere/big\npermissionMode: plan");
    assert_has(
        world.turn([delegate(), write("a", "1\n")]).only("warning"),
        "is not one of this provider's",
    );
    assert!(!world.project.join("a").exists());
}

#[test]
fn an_argument_may_start_with_a_number_sign() {
    let world = World::new();
    world.put(
        ".claude/commands/fix.md",
        "Fix $ARGUMENTS[0] in $ARGUMENTS[1]",
    );
    world.run(&["/fix #123 'the parser'"], []);
    assert_has(world.server.told("user").concat(), "Fix #123 in the parser");
}
