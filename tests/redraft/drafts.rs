//! A cut write is continued, and a stale one is merged.

use crate::support::*;

fn arguments(content: &str, continues: bool) -> String {
    json!({ "path": "d/f", "content": content, "continues": continues }).to_string()
}

fn cut(arguments: &str) -> Answer {
    stream("", &[("write_to_file", arguments)], "length")
}

fn rest(content: &str) -> Answer {
    call(
        "write_to_file",
        json!({ "path": "d/f", "content": content, "continues": true }),
    )
}

#[test]
fn a_write_cut_at_any_byte_and_continued_equals_the_uncut_one() {
    let (world, content) = (World::new(), "é \"a\"\r\n\n🙂\\n\nlast");
    let whole = arguments(content, false);
    for (at, _) in whole.char_indices().skip(1) {
        let (sent, _) = whole.split_at(at);
        let finished = sent.replace("\\\\", "").matches("\\n").count();
        let remaining: String = content.split_inclusive('\n').skip(finished).collect();
        let run = world.turn([
            cut(sent),
            if finished == 0 {
                write("d/f", content)
            } else {
                rest(&remaining)
            },
        ]);
        assert_eq!(
            (run.statuses(), world.text("d/f")),
            (vec!["interrupted".into(), "ok".into()], content.into()),
            "{sent}"
        );
        std::fs::remove_dir_all(world.project.join("d")).unwrap();
    }
}

#[test]
fn a_draft_survives_restarts_and_many_cuts_even_when_continues_is_cut_off() {
    let world = World::new();
    let unfinished = |content: &str| {
        cut(arguments(content, true)
            .split("\",\"continues")
            .next()
            .unwrap())
    };
    assert_has(
        &world.turn([unfinished("1\n2\n3")]).outputs()[0],
        "The draft ends:\n1\n2\n",
    );
    assert_has(
        &world
            .next_turn([unfinished("3\n4"), unfinished("4")])
            .outputs()[1],
        "draft of 3 lines",
    );
    assert!(world.entries().is_empty());
    assert_eq!(
        world.next_turn([rest("4\n"), rest("5\n")]).statuses(),
        ["ok", "failed"]
    );
    assert_eq!(world.text("d/f"), "1\n2\n3\n4\n");
    let answers = [
        unfinished("a\nb\nc\n"),
        unfinished("a\nb\nX\n"),
        rest("Y\n"),
        unfinished("p\n"),
        edit("d/f", "X", "Z"),
        rest("q\n"),
    ];
    assert_eq!(world.next_turn(answers).statuses()[5], "failed");
    assert_eq!(world.text("d/f"), "a\nb\nZ\nY\n");
}

#[test]
fn a_small_model_is_offered_continues_only_while_there_is_a_draft() {
    for (window, expected) in [(8192, [false, true, true, false]), (200_000, [true; 4])] {
        let world = World::new();
        world.configure(&format!("context_window = {window}"));
        world.turn([cut(r#"{"path":"d/f","content":"one\ntw"#)]);
        world.next_turn([rest("two\n")]);
        let requests = world.server.requests();
        let offered: Vec<bool> = requests
            .iter()
            .map(|request| request.body["tools"].to_string().contains("\"continues\""))
            .collect();
        assert_eq!(offered, expected, "{window}");
        assert_eq!(world.text("d/f"), "one\ntwo\n");
    }
}

#[test]
fn a_lost_connection_keeps_fifty_lines_retries_fewer_and_spends_one_budget() {
    let lost = |lines| {
        let answer = stream(
            "",
            &[(
                "write_to_file",
                arguments(&numbered(lines), false)
                    .split("\",\"continues")
                    .next()
                    .unwrap(),
            )],
            "stop",
        );
        let events = answer.events.len() - 2;
        answer.cut_after(events)
    };
    let world = World::new();
    world.configure("[limits]\nretries = 2\nlongest_retry_wait_seconds = 0");
    let run = world.turn([lost(49), lost(50), rest("end\n")]);
    assert_eq!(
        (run.events("retry").len(), run.statuses()),
        (1, vec!["interrupted".into(), "ok".into()])
    );
    assert_eq!(world.text("d/f"), numbered(50) + "end\n");
    assert_has(
        world
            .run(&["go"], [lost(50), lost(1), lost(60)])
            .ends_with(1)
            .only("error"),
        "after 3 attempts",
    );
}

#[test]
fn a_stale_write_is_merged_each_time_and_a_conflict_quotes_the_present_text() {
    let world = World::new();
    let file = world.put("f", numbered(30).replace('\n', "\r\n"));
    world.turn([read("f")]);
    std::fs::write(&file, world.text("f").replace("= 5\r", "= 'mine'\r")).unwrap();
    let first = numbered(30).replace("= 20", "= 'a'");
    let run = world.next_turn([
        write("f", &first),
        write("f", &first.replace("= 25", "= 'b'")),
        write("f", &first.replace("= 5\n", "= 'c'\n")),
    ]);
    assert_eq!(run.statuses(), ["ok", "ok", "failed"]);
    assert_has(&run.outputs()[0], "merged");
    assert_has(&run.outputs()[2], "value_5 = 'mine'\n");
    assert_eq!(
        world.text("f"),
        first
            .replace("= 25", "= 'b'")
            .replace("= 5\n", "= 'mine'\n")
            .replace('\n', "\r\n")
    );
}
