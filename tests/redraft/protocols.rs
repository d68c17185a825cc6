//! One history, five protocols.

use crate::support::*;

/// Each with its path, its key's header, and the marks of a call and of a result in a request.
const APIS: [(&str, &str, &str, [&str; 2]); 5] = [
    (
        "openai-chat",
        "/v1/chat/completions",
        "authorization: Bearer ",
        ["\"arguments\":", "\"role\":\"tool\""],
    ),
    (
        "openai-responses",
        "/v1/responses",
        "authorization: Bearer ",
        ["\"function_call\"", "\"function_call_output\""],
    ),
    (
        "anthropic",
        "/v1/messages",
        "x-api-key: ",
        ["\"tool_use\"", "\"tool_result\""],
    ),
    (
        "gemini",
        "/v1beta/models/m:streamGenerateContent?alt=sse",
        "x-goog-api-key: ",
        ["\"functionCall\"", "\"functionResponse\""],
    ),
    (
        "ollama",
        "/api/chat",
        "authorization: Bearer ",
        ["\"arguments\":", "\"role\":\"tool\""],
    ),
];

fn world() -> World {
    let mut world = World::new();
    world.environment.push(("KEY", "k".into()));
    let provider = |(api, ..): (&str, _, _, _)| {
        format!(
            "[providers.{api}]\napi = \"{api}\"\nbase_url = \"{}/\"\napi_key_env = \"KEY\"\n\
             context_window = 100000\n",
            world.server.url
        )
    };
    world.configure(&format!(
        "{}[limits]\nretries = 0",
        APIS.map(provider).concat()
    ));
    world
}

fn fixture(api: &str) -> String {
    std::fs::read_to_string(format!(
        "{}/tests/fixtures/written/{api}.txt",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

/// One request, answered with `stream`. Returns the run and what was sent.
fn ask(world: &World, api: &str, stream: &str) -> (Run, String) {
    let model = format!("{api}/m");
    let flags = [
        "--mode",
        "auto",
        "--max-requests",
        "1",
        "--model",
        &model,
        "go",
        "-c",
    ];
    let run = world.run(
        &flags[..flags.len() - usize::from(world.message_files().is_empty())],
        [raw(200, "", stream)],
    );
    (run, world.server.requests().pop().unwrap().body.to_string())
}

#[test]
fn a_write_lands_through_each_and_its_signature_goes_back_only_to_its_origin() {
    for (api, path, key, _) in APIS {
        let world = world();
        assert_eq!(ask(&world, api, &fixture(api)).0.statuses(), ["ok"]);
        assert_eq!(world.text("a.py"), "print(\"hé 🙂\")\n");
        let head = world.server.requests().remove(0).head;
        assert!(
            head.starts_with(&format!("POST {path} ")) && head.contains(&format!("{key}k\r\n")),
            "{head}"
        );
        for (other, .., [call, result]) in APIS {
            let sent = ask(&world, other, "").1;
            assert_eq!(
                sent.contains("SIGNED"),
                other == api && api != "ollama",
                "{api} to {other}: {sent}"
            );
            assert_eq!(
                (sent.matches(call).count(), sent.matches(result).count()),
                (1, 1),
                "{sent}"
            );
        }
    }
}

#[test]
fn a_stream_cut_at_any_event_writes_nothing_and_leaves_a_history_that_pairs() {
    for (api, .., [call, result]) in APIS {
        let (world, stream) = (world(), fixture(api));
        let events: Vec<_> = stream
            .split_inclusive(if api == "ollama" { "\n" } else { "\n\n" })
            .collect();
        for kept in 0..events.len() - 2 {
            let (run, sent) = ask(&world, api, &events[..kept].concat());
            assert_has(run.only("error"), "before the answer was complete");
            assert_eq!(
                sent.matches(call).count(),
                sent.matches(result).count(),
                "{sent}"
            );
            assert!(
                world.entries().is_empty()
                    && !sent.contains("\"signature\":\"\"")
                    && !sent.contains("\"text\":\"\""),
                "{sent}"
            );
        }
    }
}

#[test]
fn every_prefix_of_a_history_resumes() {
    for (api, .., [call, result]) in APIS {
        let world = world();
        (0..2).for_each(|_| drop(ask(&world, api, &fixture(api))));
        for kept in (1..=6).rev() {
            // The first message only tells the model where it is.
            world.message_files()[1 + kept..]
                .iter()
                .for_each(|path| std::fs::remove_file(path).unwrap());
            let sent = ask(&world, api, "").1;
            assert_eq!(
                [sent.matches(call).count(), sent.matches(result).count()],
                [(kept + 1) / 3; 2],
                "{sent}"
            );
        }
    }
}

#[test]
fn a_refused_signature_is_dropped_and_the_request_made_again() {
    let world = world();
    let answers = [
        raw(200, "", &fixture("anthropic")),
        refusal(400, "", "bound to a different conversation"),
        raw(200, "", &fixture("anthropic")),
    ];
    world.run(
        &["--model", "anthropic/m", "--max-requests", "2", "go"],
        answers,
    );
    let sent: Vec<_> = world
        .server
        .requests()
        .iter()
        .map(|request| request.body.to_string())
        .collect();
    assert_eq!(
        sent.iter()
            .map(|body| body.contains("SIGNED"))
            .collect::<Vec<_>>(),
        [false, true, false]
    );
    assert_eq!(sent[1].matches("cache_control").count(), 3);
}

#[test]
fn presets_bring_their_quirks() {
    let world = World::new();
    let presets = ["mistral", "deepseek", "openrouter"].map(|name| {
        format!(
            "[providers.{name}]\nbase_url = \"{}/v1\"\ncontext_window = 99000\n",
            world.server.url
        )
    });
    world.configure(&presets.concat());
    world.run(&["--max-requests", "1", "go"], [read("a")]);
    let sent = |model: &str| {
        world
            .run(&["-c", "--effort", "none", "--model", model, "go"], [])
            .ends_with(0);
        world.server.requests().pop().unwrap().body
    };
    let mistral = sent("mistral/m");
    assert!(
        mistral["stream_options"].is_null() && mistral["messages"][4]["role"] == "assistant",
        "{mistral}"
    );
    let deepseek = sent("deepseek/m");
    assert!(
        deepseek["messages"][2]["reasoning_content"] == ""
            && deepseek["thinking"]["type"] == "disabled",
        "{deepseek}"
    );
    let routed = sent("openrouter/anthropic/m");
    assert!(
        routed["messages"][0]["content"][0]["cache_control"].is_object()
            && routed["tools"][0]["eager_input_streaming"] == true
    );
}
