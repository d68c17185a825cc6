//! What must hold for every dialect, tried on recorded streams.

use serde_json::{Value, json};

use super::stream::Reader;
use super::*;

#[derive(Debug, Default, PartialEq)]
struct Heard {
    text: String,
    calls: Vec<(String, String)>,
    usage: Usage,
}

fn hear<'a>(api: Api, chunks: impl IntoIterator<Item = &'a [u8]>) -> (Heard, Result<Stop, Failure>) {
    let (mut reader, mut pieces) = (Reader::new(Framer::new(1 << 20), dialect(api).decoder()), Vec::new());
    let closed = chunks.into_iter().find_map(|chunk| reader.push(chunk, &mut pieces).transpose());
    let end = closed.unwrap_or_else(|| reader.finish(&mut pieces));
    let mut heard = Heard::default();
    for piece in pieces {
        match piece {
            Piece::Text(text) => heard.text += &text,
            Piece::CallOpened { name } => heard.calls.push((name, String::new())),
            Piece::Arguments { call, text } => heard.calls[call].1 += &text,
            Piece::Usage(usage) => heard.usage = usage,
            Piece::Reasoning(_) => {}
        }
    }
    (heard, end)
}

const RECORDED: &[(Api, &[u8])] =
    &[(Api::Chat, include_bytes!("../../tests/fixtures/llama-server/chat-tool-call.response.sse"))];

#[test]
fn a_recorded_write_is_the_same_split_at_any_byte() {
    for &(api, stream) in RECORDED {
        let whole = hear(api, [stream]);
        let arguments: Value = serde_json::from_str(&whole.0.calls[0].1).unwrap();
        assert_eq!((whole.0.calls[0].0.as_str(), &whole.1), ("write_to_file", &Ok(Stop::Finished)));
        assert!(arguments["content"].is_string() && whole.0.usage.output_tokens > 0);
        assert_eq!(hear(api, stream.chunks(1)), whole);
        for at in 0..stream.len() {
            assert_eq!(hear(api, [&stream[..at], &stream[at..]]), whole, "{api:?} split at {at}");
        }
    }
}

#[test]
fn a_recorded_write_cut_at_any_byte_is_retried_or_whole() {
    for &(api, stream) in RECORDED {
        let whole = hear(api, [stream]).0;
        for at in 0..stream.len() {
            match hear(api, [&stream[..at]]) {
                (heard, Ok(_)) => assert_eq!(heard.calls, whole.calls, "{api:?} cut at {at}"),
                (_, Err(failure)) => assert_eq!(failure.remedy, Remedy::Retry(None), "{api:?} cut at {at}"),
            }
        }
    }
}

#[test]
fn recorded_text_and_a_recorded_output_limit_are_understood() {
    let (heard, end) =
        hear(Api::Chat, [&include_bytes!("../../tests/fixtures/llama-server/chat-text.response.sse")[..]]);
    assert!(!heard.text.is_empty() && heard.calls.is_empty() && end.is_ok());
    let cut = include_bytes!("../../tests/fixtures/llama-server/chat-tool-call-cut.response.sse");
    assert_eq!(hear(Api::Chat, [&cut[..]]).1, Ok(Stop::OutputLimit));
}

#[test]
fn chat_calls_stay_apart_however_a_server_labels_them() {
    let (open, rest) =
        (json!({ "name": "t", "arguments": "{\"n\":" }), |n: u8| json!({ "arguments": format!("{n}}}") }));
    let delta = |index: Option<u8>, id: Option<&str>, function: Value| json!({ "index": index, "id": id, "function": function });
    let in_turn = |index: [Option<u8>; 2], id: [Option<&str>; 2]| {
        let call = |n: usize| [delta(index[n], id[n], open.clone()), delta(index[n], None, rest(n as u8))];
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
        let event = |call| format!("data: {}\n\n", json!({ "choices": [{ "delta": { "tool_calls": [call] } }] }));
        let stream = deltas.iter().map(event).collect::<String>() + "data: [DONE]\n\n";
        let calls = hear(Api::Chat, [stream.as_bytes()]).0.calls;
        assert_eq!(calls, [("t".into(), "{\"n\":0}".into()), ("t".into(), "{\"n\":1}".into())], "{stream}");
    }
}
