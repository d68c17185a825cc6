//! These tests check what must hold for every dialect's reader. `tests/redraft/protocols.rs` has
//! those that need the binary.

use serde_json::{Value, json};

use super::*;
use crate::config::{Api, Settings};

const ALL: [Api; 5] = [
    Api::Chat,
    Api::Responses,
    Api::Anthropic,
    Api::Gemini,
    Api::Ollama,
];
const RECORDED: [(Api, &str); 3] = [
    (Api::Chat, "chat"),
    (Api::Responses, "responses"),
    (Api::Anthropic, "messages"),
];

/// This sums up the deltas of one answer.
#[derive(Debug, Default, PartialEq)]
struct Answer {
    text: String,
    reasoning: String,
    calls: Vec<(String, String)>,
    usage: Usage,
}

fn read<'a>(
    api: Api,
    chunks: impl IntoIterator<Item = &'a [u8]>,
) -> (Answer, Result<Stop, ProviderError>) {
    let model = ModelChoice {
        api,
        ..Settings::default()
            .choose_provider("vllm", &crate::config::Folders::under("".as_ref()))
            .unwrap()
    };
    let mut reader = Reader::new(&model, 1 << 20);
    let mut deltas = Vec::new();
    let closed = chunks
        .into_iter()
        .find_map(|chunk| reader.push(chunk, &mut deltas).transpose());
    let end = closed.unwrap_or_else(|| reader.finish(&mut deltas));
    let mut answer = Answer::default();
    for delta in deltas {
        match delta {
            StreamDelta::Text(text) => answer.text += &text,
            StreamDelta::Reasoning(text) => answer.reasoning += &text,
            StreamDelta::CallOpened { name } => answer.calls.push((name, String::new())),
            StreamDelta::Arguments { call, text } => answer.calls[call].1 += &text,
            StreamDelta::Usage(usage) => answer.usage = usage,
            StreamDelta::Boundary | StreamDelta::Signature(_) => {}
        }
    }
    (answer, end)
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!(
        "{}/tests/fixtures/{name}",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

fn written(api: Api) -> Vec<u8> {
    fixture(&format!("written/{}.txt", api.name()))
}

fn writes() -> impl Iterator<Item = (Api, Vec<u8>)> {
    let recorded = RECORDED.map(|(api, name)| {
        (
            api,
            fixture(&format!("llama-server/{name}-tool-call.response.sse")),
        )
    });
    ALL.map(|api| (api, written(api)))
        .into_iter()
        .chain(recorded)
}

#[test]
fn every_protocol_says_the_same() {
    for api in ALL {
        let (answer, end) = read(api, [&written(api)[..]]);
        let arguments: Value = serde_json::from_str(&answer.calls[0].1).unwrap();
        assert_eq!(
            (&*answer.reasoning, &*answer.text, end),
            ("Think.", "Writing.", Ok(Stop::Finished)),
            "{api:?}"
        );
        assert_eq!(
            arguments,
            json!({ "path": "a.py", "content": "print(\"hé 🙂\")\n" })
        );
        let cached = if api == Api::Ollama { 0 } else { 600 };
        assert_eq!(
            answer.usage,
            Usage {
                input_tokens: 1000,
                output_tokens: 50,
                cache_read_tokens: cached,
                ..Usage::default()
            }
        );
    }
}

#[test]
fn a_write_is_the_same_split_at_any_byte() {
    for (api, stream) in writes() {
        let whole = read(api, [&stream[..]]);
        assert_eq!(
            (whole.0.calls[0].0.as_str(), &whole.1),
            ("write_to_file", &Ok(Stop::Finished))
        );
        assert_eq!(read(api, stream.chunks(1)), whole);
        for at in 0..stream.len() {
            assert_eq!(
                read(api, [&stream[..at], &stream[at..]]),
                whole,
                "{api:?} split at {at}"
            );
        }
    }
}

#[test]
fn a_write_cut_at_any_byte_is_retried_or_whole() {
    for (api, stream) in writes() {
        let whole = read(api, [&stream[..]]).0;
        for at in 0..stream.len() {
            match read(api, [&stream[..at]]) {
                (answer, Ok(_)) => {
                    assert!(
                        answer.calls == whole.calls && at > stream.len() * 3 / 4,
                        "{api:?} cut at {at}"
                    )
                }
                (_, Err(failure)) => {
                    assert_eq!(failure.remedy, Remedy::Retry(None), "{api:?} cut at {at}")
                }
            }
        }
    }
}

#[test]
fn an_error_in_the_stream_ends_it_at_once() {
    let errors = [
        r#"data: {"choices":[],"error":{"code":503,"message":"busy"}}"#,
        r#"data: {"type":"response.failed","response":{"error":{"code":"server_error","message":"busy"}}}"#,
        r#"data: {"type":"error","error":{"type":"overloaded_error","message":"busy"}}"#,
        r#"data: {"error":{"code":503,"status":"UNAVAILABLE","message":"busy"}}"#,
        r#"{"error":"busy"}"#,
    ];
    for (api, error) in ALL.into_iter().zip(errors) {
        let stream = written(api);
        let failure = read(api, [error.as_bytes(), b"\n\n", &stream])
            .1
            .unwrap_err();
        assert!(
            failure.message.ends_with(": busy") && failure.remedy == Remedy::Retry(None),
            "{api:?}: {failure:?}"
        );
    }
}

#[test]
fn recorded_text_cuts_and_overflow_are_understood() {
    for (api, name) in RECORDED {
        let (answer, end) = read(
            api,
            [&fixture(&format!("llama-server/{name}-text.response.sse"))[..]],
        );
        assert_eq!(
            (&*answer.text, answer.calls.len(), end),
            ("Hello!", 0, Ok(Stop::Finished))
        );
        let (answer, _) = read(
            api,
            [&fixture(&format!("llama-server/{name}-tool-call-cut.response.sse"))[..]],
        );
        assert!(
            serde_json::from_str::<Value>(&answer.calls[0].1).is_err(),
            "{api:?}"
        );
    }
    let overflow =
        serde_json::from_slice(&fixture("llama-server/chat-context-overflow.response.json"))
            .unwrap();
    assert_eq!(
        ProviderError::reported(Some(400), &overflow).remedy,
        Remedy::Shorten(Some(8192))
    );
}

#[test]
fn reasoning_between_tags_is_not_the_answer() {
    for (content, reasoning, text) in [
        ("\n<think>a<b</think>c <think>", "a<b", "c <think>"),
        ("<thin", "", "<thin"),
    ] {
        let event = |character| {
            format!(
                "data: {}\n\n",
                json!({ "choices": [{ "delta": { "content": character } }] })
            )
        };
        let answer = read(
            Api::Chat,
            [(content.chars().map(event).collect::<String>() + "data: [DONE]\n\n").as_bytes()],
        )
        .0;
        assert_eq!((&*answer.reasoning, &*answer.text), (reasoning, text));
    }
}

#[test]
fn chat_calls_stay_apart_however_a_server_labels_them() {
    let open = json!({ "name": "t", "arguments": "{\"n\":" });
    let rest = |n: u8| json!({ "arguments": format!("{n}}}") });
    let delta = |index: Option<u8>, id: Option<&str>, function: Value| {
        json!({
            "index": index,
            "id": id,
            "function": function,
        })
    };
    let in_turn = |index: [Option<u8>; 2], id: [Option<&str>; 2]| {
        let call = |n: usize| {
            [
                delta(index[n], id[n], open.clone()),
                delta(index[n], None, rest(n as u8)),
            ]
        };
        [call(0), call(1)].concat()
    };
    let mut interleaved = in_turn([Some(0), Some(1)], [Some("a"), Some("b")]);
    interleaved.swap(1, 2);
    for deltas in [
        in_turn([None, None], [Some("a"), Some("b")]),
        in_turn([Some(0), Some(0)], [Some("a"), Some("b")]),
        in_turn([Some(0), Some(1)], [Some("same"), Some("same")]),
        in_turn([Some(0), Some(1)], [None, None]),
        in_turn([None, None], [None, None]),
        interleaved,
    ] {
        let event = |call| {
            format!(
                "data: {}\n\n",
                json!({ "choices": [{ "delta": { "tool_calls": [call] } }] })
            )
        };
        let stream = deltas.iter().map(event).collect::<String>() + "data: [DONE]\n\n";
        let calls = read(Api::Chat, [stream.as_bytes()]).0.calls;
        assert_eq!(
            calls,
            [
                ("t".into(), "{\"n\":0}".into()),
                ("t".into(), "{\"n\":1}".into())
            ],
            "{stream}"
        );
    }
}
