//! Context, cost, and the failings of weaker models.

use crate::support::*;

fn sizes(world: &World) -> Vec<usize> {
    world
        .server
        .requests()
        .iter()
        .map(|request| request.body.to_string().len())
        .collect()
}

fn long_session(world: &World, padding: usize) {
    (0..30).for_each(|n| drop(world.put(format!("m{n}"), numbered(400))));
    let answers = [write("made.txt", "x")].into_iter().chain((0..30).map(|n| {
        // Long remarks cannot be left out as results can, so a summary is needed.
        let arguments = json!({ "path": format!("m{n}") }).to_string();
        stream(
            &"Next. ".repeat(500),
            &[("read_file", &arguments)],
            "tool_calls",
        )
    }));
    world
        .run(
            &[
                "--mode",
                "auto",
                &format!("{0}the-first-task{0}", "x".repeat(padding)),
            ],
            answers,
        )
        .ends_with(0);
}

#[test]
fn requests_keep_their_prefix_across_a_resume_and_a_change_of_mode() {
    let world = World::new();
    world.turn([write("a", "x"), read("a")]);
    world.run(&["-c", "--mode", "plan", "think"], []);
    assert_has(world.server.situation().concat(), "Plan mode is on");
    world.next_turn([]);
    for pair in world.server.requests().windows(2) {
        let [earlier, later] = [0, 1].map(|n| pair[n].body.to_string());
        assert!(later.starts_with(earlier.trim_end_matches([']', '}'])));
    }
}

#[test]
fn compaction_comes_before_the_window_fills_and_keeps_the_task_the_files_and_the_history() {
    let world = World::new();
    world.configure("context_window = 20000");
    long_session(&world, 4000);
    assert!(sizes(&world).iter().all(|&bytes| bytes < 80_000));
    let told = world.server.told("user").concat();
    ["the-first-task", "Files changed: made.txt", "SUMMARY"]
        .iter()
        .for_each(|part| assert_has(&told, part));
    assert_has(world.server.told("tool").pop().unwrap(), "value_399");
    let stored: String = world
        .message_files()
        .iter()
        .map(|path| std::fs::read_to_string(path).unwrap())
        .collect();
    assert_eq!(stored.matches("value_200 ").count(), 30);
}

#[test]
fn an_overflow_is_compacted_even_when_no_summary_can_be_had() {
    let world = World::new();
    long_session(&world, 0);
    world.server.refuse_over(20_000);
    let run = world.next_turn([]);
    assert_has(run.field("notice", "message").concat(), "without a summary");
    assert_has(world.server.told("user").concat(), "the-first-task");
    world.server.refuse_over(100);
    assert_has(
        world.run(&["-c", "more"], []).ends_with(1).only("error"),
        "Compacting cannot make it fit",
    );
}

#[test]
fn a_small_window_gets_a_short_prompt_and_fewer_tools() {
    let world = World::new();
    world.configure("context_window = 4096");
    world.put("f", numbered(999));
    assert!(world.turn([read("f")]).outputs()[0].len() < 4096);
    let size = sizes(&world)[0];
    assert!(size < 3400, "{size}");
    let tools = &world.server.requests()[0].body["tools"];
    assert_eq!(tools.as_array().unwrap().len(), 6);
}

#[test]
fn cost_follows_the_configured_price_and_caps_stop_the_turn() {
    let world = World::new();
    assert!(world.turn([]).events("done")[0]["usage"]["cost_usd"].is_null());
    assert_has(
        world
            .run(&["--max-cost", "1", "go"], [])
            .ends_with(2)
            .only("error"),
        "needs a price",
    );
    world.configure("[models.\"test/scripted\"]\nprice = { input = 0, output = 50000 }");
    let reads = || (0..9).map(|n| read(&n.to_string()));
    let run = world
        .run(&["--max-cost", "1.2", "go"], reads())
        .ends_with(1);
    assert_eq!(
        (
            run.statuses().len(),
            &run.events("done")[0]["usage"]["cost_usd"]
        ),
        (3, &json!(1.5))
    );
    assert_has(
        world
            .run(&["--max-requests", "2", "go"], reads())
            .only("error"),
        "--max-requests 2",
    );
}

#[test]
fn a_cut_prompt_is_pointed_out() {
    let world = World::new();
    let counted_short = || {
        raw(
            200,
            "",
            &event(json!({ "content": "ok" }), Some("stop")).replace(COUNT, "4096"),
        )
    };
    world.put("long", numbered(1500));
    let long = calls(&[0, 1].map(|_| ("read_file", json!({ "path": "long" }))));
    assert_has(
        world.turn([long, counted_short()]).only("warning"),
        "seems to cut the prompt",
    );
}

#[test]
fn a_call_written_as_text_is_asked_for_again_and_never_passes_for_an_answer() {
    let world = World::new();
    let as_text = || say(r#"Let me look. {"name": "list_files", "arguments": {}}"#);
    let run = world.turn([as_text(), call("list_files", json!({})), as_text()]);
    assert_eq!(run.events("warning").len(), 2);
    assert_has(world.server.told("user").concat(), "real tool call");

    let run = world.run(&["go"], [as_text(), as_text()]).ends_with(1);
    assert_has(run.only("error"), "the task is not done");
    let asked_for = || say(r#"{"name": "weather", "arguments": {}}"#);
    world.turn([asked_for(), asked_for()]);
}

#[test]
fn a_model_without_images_goes_on_without_them() {
    let world = World::new();
    world.put("a.png", pixel());
    assert_has(
        world
            .turn([
                read("a.png"),
                refusal(400, "", "image_url is only supported by certain models"),
            ])
            .only("warning"),
        "images are left out",
    );
    assert_has(
        world.server.requests()[1].body.to_string(),
        "data:image/png;base64,",
    );
    assert_has(&world.server.told("tool")[0], "An image is left out");
}

#[cfg(unix)]
#[test]
fn the_screen_shows_context_and_cost_and_switches_models() {
    let world = World::new();
    world.configure(
        "context_window = 100000\n[models.\"test/scripted\"]\nprice = { input = 0, output = 50000 \
         }",
    );
    world.put("f", numbered(2000));
    let mut terminal = world.asking([read("f")]);
    terminal.see("% of context · $1.00");
    for (command, shown) in [
        ("/context", "tool results"),
        ("/compact", "Compacted from"),
        ("/effort high", "scripted · high"),
    ] {
        terminal.command(command, shown);
    }
    terminal.wait_until_idle();
    terminal.submit("/model");
    terminal.see("test/second");
    terminal.send("secnd\r");
    terminal.see("project · test/second");
}

/// A session whose first turns, which wrote `a` and `b`, have been compacted twice over and are far
/// out of view.
#[cfg(unix)]
fn compacted_twice(world: &World) -> Terminal {
    world.configure("[models.\"test/scripted\"]\nprice = { input = 0, output = 50000 }");
    world.run(
        &["--mode", "auto", "apple"],
        [write("a", "1\n"), say("```sh\nfirst-code\n```")],
    );
    world.run(&["--mode", "auto", "-c", "banana"], [write("b", "2\n")]);
    let mut terminal = world.terminal(&["-c"], size(100, 30));
    for round in ["one", "two"] {
        let paragraphs: String = (0..400)
            .map(|n| format!("Paragraph {n} of round {round}.\n\n"))
            .collect();
        world.server.script([say(&paragraphs), say("Short.")]);
        terminal.command("talk", &format!("Paragraph 399 of round {round}"));
        terminal.command(
            &format!("enough of {round}"),
            &format!("> enough of {round}"),
        );
        terminal.command("/compact", "Compacted from");
        terminal.wait_until_idle();
    }
    terminal
}

#[cfg(unix)]
#[test]
fn what_was_compacted_can_still_be_scrolled_searched_exported_undone_and_rewound() {
    let world = World::new();
    let mut terminal = compacted_twice(&world);
    // Ten requests, the summaries among them.
    terminal.see("$5.00");
    terminal.press("\x1b[H", "> apple");
    terminal.press("\x1b[F", "enough of two");
    terminal.press("\x06paragraph 7 of round one", "▌ Paragraph 7 of round one");
    terminal.send("\x1b");
    terminal.see_no("▌");
    terminal.command("/export all.md", "Exported to");
    assert_has(world.text("all.md"), "first-code");
    terminal.command("/undo", "removed   b");
    world.server.script([say("WENT ON")]);
    terminal.command("go on", "WENT ON");
    assert_has(world.server.told("user").concat(), "The user asked:\napple");
    assert_has(world.server.told("user").concat(), "Files changed: a, b");
    terminal.command("/fork", "This is a fork");
    terminal.command("/rewind", "Go back to just before");
    terminal.press("banana\r", "› banana");
    terminal.wait_until_idle();
    world.server.script([say("AGAIN")]);
    terminal.press("\r", "AGAIN");
    assert_eq!(world.server.told("user")[0], "apple");
}

#[cfg(unix)]
#[test]
fn with_the_compacted_messages_gone_the_rest_can_still_be_exported() {
    let world = World::new();
    let mut terminal = compacted_twice(&world);
    std::fs::remove_dir_all(world.home.join("sessions")).unwrap();
    terminal.command("/export rest.md", "Exported to");
    terminal.see("earlier messages that can no longer be read");
    assert_has(world.text("rest.md"), "enough of two");
    terminal.command("/fork", "This is a fork");
    terminal.see("enough of two");
}

#[test]
fn what_a_failed_attempt_used_counts_against_the_cap_and_stays_in_the_session() {
    let world = World::new();
    world.configure("[models.\"test/scripted\"]\nprice = { input = 1, output = 0 }");
    let usage =
        json!({ "choices": [], "usage": { "prompt_tokens": 5_000_000, "completion_tokens": 1 } });
    let error = json!({ "error": { "message": "overloaded", "code": 503 } });
    let failing = raw(
        200,
        "Content-Type: text/event-stream\r\n",
        &format!("data: {usage}\n\ndata: {error}\n\n"),
    );
    let run = world
        .run(&["--max-cost", "1", "go"], [failing])
        .ends_with(1);
    assert_has(run.only("error"), "--max-cost 1");
    assert_eq!(run.events("done")[0]["usage"]["cost_usd"], 5.0);
    assert_eq!(world.server.requests().len(), 1);
    assert!(
        world
            .message_files()
            .iter()
            .any(|path| std::fs::read_to_string(path).unwrap().contains("5000000"))
    );
}

#[test]
fn a_summary_that_meets_a_busy_server_is_asked_for_again() {
    let world = World::new();
    world.configure("context_window = 20000");
    world.server.script_summaries([
        refusal(429, "Retry-After: 0\r\n", "slow down"),
        say("second-try"),
    ]);
    long_session(&world, 0);
    let is_kept = |request: &Request| {
        request.body["tools"].is_array() && request.body.to_string().contains("second-try")
    };
    assert!(world.server.requests().iter().any(is_kept));
}
