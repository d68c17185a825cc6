//! What a compaction leaves out, what survives it, and how often it comes.

use crate::support::*;

/// Each of these files takes about a tenth of the window.
fn world() -> World {
    let world = World::new();
    world.configure("context_window = 20000");
    for n in 0..12 {
        world.put(
            format!("m{n}"),
            format!("file-{n}-starts\n{}", numbered(500)),
        );
    }
    world
}

fn reads() -> impl Iterator<Item = Answer> {
    (0..12).map(|n| read(&format!("m{n}")))
}

/// Writes fill the window with calls, which only a summary can take out.
fn writes(count: usize) -> impl Iterator<Item = Answer> {
    (0..count).map(|n| write(&format!("w{n}"), &numbered(500)))
}

fn last_request(world: &World) -> String {
    world.server.requests().pop().unwrap().body["messages"].to_string()
}

fn count_summaries(world: &World) -> usize {
    world
        .server
        .requests()
        .iter()
        .filter(|request| request.body["tools"].is_null())
        .count()
}

#[test]
fn old_output_goes_first_in_one_batch_and_stays_out_after_a_resume() {
    let world = world();
    assert_has(
        world.turn(reads()).only("notice"),
        "by leaving out old tool output",
    );
    assert_eq!(count_summaries(&world), 0);
    world.next_turn([]);
    let sent = last_request(&world);
    assert!(!sent.contains("file-0-starts") && sent.contains("file-11-starts"));

    let bodies: Vec<String> = world
        .server
        .requests()
        .iter()
        .map(|request| request.body.to_string())
        .collect();
    let breaks = bodies
        .windows(2)
        .filter(|pair| !pair[1].starts_with(pair[0].trim_end_matches([']', '}'])));
    assert_eq!(breaks.count(), 1);
    // The model sees each result before it can be left out.
    for n in 0..12 {
        assert_has(&bodies[n + 1], &format!("file-{n}-starts"));
    }
}

#[test]
fn skills_instructions_and_plans_survive_both_kinds_of_compaction() {
    let world = world();
    world.put(
        ".claude/skills/ship/SKILL.md",
        format!(
            "---\ndescription: d\n---\n{}the-skill",
            "Sign first. ".repeat(40)
        ),
    );
    world.put("sub/AGENTS.md", "the-instructions");
    world.put("sub/f", "x");
    world
        .run(&["--mode", "plan", "think"], [say("the-plan")])
        .ends_with(0);
    let todos = json!({ "todos": [{ "text": "the-item", "state": "doing" }] });
    let first = [
        call("use_skill", json!({ "name": "ship" })),
        read("sub/f"),
        call("set_todos", todos),
    ];
    world.next_turn(first.into_iter().chain(reads()));
    let assert_each_once = || {
        for text in ["the-skill", "the-instructions", "the-plan", "the-item"] {
            assert_eq!(last_request(&world).matches(text).count(), 1, "{text}");
        }
    };
    assert_each_once();

    world.next_turn(writes(20).chain([read("sub/f")]));
    assert!(count_summaries(&world) >= 2);
    assert_each_once();
}

#[test]
fn a_summary_is_made_from_the_output_that_was_left_out() {
    let world = world();
    world.turn(reads().chain(writes(8)));
    let requests = world.server.requests();
    let summary = requests
        .iter()
        .find(|request| request.body["tools"].is_null())
        .unwrap();
    assert_has(summary.body.to_string(), "file-0-starts");
}

#[test]
fn instructions_that_fill_the_window_are_named_once_and_not_compacted_at_every_step() {
    for (window, most_compactions) in [(12_000, 2), (8_500, 0)] {
        let world = World::new();
        world.configure(&format!("context_window = {window}"));
        world.put("AGENTS.md", "Be good. ".repeat(3400));
        for n in 0..16 {
            world.put(format!("m{n}"), numbered(70));
        }
        let run = world.turn((0..16).map(|n| read(&format!("m{n}"))));
        assert_has(
            run.only("warning"),
            "mostly for the instructions. Shorten AGENTS.md",
        );
        assert!(
            run.events("notice").len() <= most_compactions,
            "{:?}",
            run.events("notice")
        );
    }
}

/// A session that has to be summarised before its next request.
fn too_full() -> World {
    let world = World::new();
    world.turn([say(&format!("the-finding {}", "and so on ".repeat(9000)))]);
    world.configure("context_window = 20000");
    world
}

#[track_caller]
fn assert_nothing_is_lost(world: &World) {
    world.configure("");
    world.next_turn([]);
    assert_has(world.server.told("assistant").concat(), "the-finding");
}

#[test]
fn a_compaction_is_not_kept_when_the_provider_refuses_all_requests() {
    let world = too_full();
    let spent = || refusal(400, "", "You have reached your specified API usage limits.");
    world.server.script_summaries([spent(), spent()]);
    let run = world.run(&["-c", "more"], [spent()]).ends_with(1);
    assert_has(run.only("error"), "quota is spent");
    assert!(run.events("notice").is_empty());

    if cfg!(unix) {
        let mut terminal = world.terminal(&["-c"], size(120, 30));
        terminal.wait_until_idle();
        terminal.command("/compact", "nothing was compacted");
    }
    assert_nothing_is_lost(&world);
}

#[test]
fn a_refusal_inside_a_stream_keeps_no_compaction_and_the_summary_is_still_paid_for() {
    let world = too_full();
    let refusal = json!({ "error": { "code": 402, "message": "no credit" } });
    let opening = json!({ "choices": [{ "delta": { "role": "assistant", "content": "" } }] });
    world
        .run(&["-c", "more"], [events(&[opening, refusal])])
        .ends_with(1);
    assert_eq!(count_summaries(&world), 1);
    let stored = world
        .message_files()
        .into_iter()
        .map(|file| std::fs::read_to_string(file).unwrap());
    assert_eq!(stored.filter(|text| text.contains("\"spent\"")).count(), 1);
    assert_nothing_is_lost(&world);
}

#[cfg(unix)]
#[test]
fn notes_that_are_refused_half_way_are_still_paid_for() {
    let world = too_full();
    let usage = json!({ "prompt_tokens": 4321, "completion_tokens": 1 });
    let start = json!({ "choices": [{ "delta": { "content": "So" } }], "usage": usage });
    let refusal = json!({ "error": { "code": 402, "message": "no credit" } });
    world.server.script_summaries([events(&[start, refusal])]);
    let mut terminal = world.terminal(&["-c"], size(120, 30));
    terminal.wait_until_idle();
    terminal.command("/compact", "nothing was compacted");
    let newest = world.message_files().pop().unwrap();
    let newest = std::fs::read_to_string(newest).unwrap();
    assert_has(&newest, "\"spent\"");
    assert_has(&newest, "4321");
}

#[test]
fn a_compaction_is_not_kept_for_an_empty_answer_or_for_a_fallback_that_needs_none() {
    let world = too_full();
    world
        .run(&["-c", "more"], [stream("", &[], "content_filter")])
        .ends_with(1);

    let file = world.home.join("config.toml");
    let config = std::fs::read_to_string(&file).unwrap();
    let more = "[limits]\nretries = 0\n[models.'test/second']\ncontext_window = 1000000";
    world.put(
        file,
        format!("fallback_model = 'test/second'\n{config}{more}"),
    );
    assert_has(
        world.next_turn([refusal(503, "", "down")]).only("notice"),
        "takes over",
    );
    assert_nothing_is_lost(&world);
}
