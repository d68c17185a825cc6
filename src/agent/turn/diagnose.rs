//! Notices what goes wrong with weaker models and local servers, which say nothing of it
//! themselves.

use serde_json::Value;

use crate::agent::env::Setup;
use crate::agent::protocol::Frontend;
use crate::agent::state::{ContextUsage, Transcript};
use crate::config::Api;
use crate::conversation::Reply;
use crate::provider::Provider;
use crate::text::span;

/// Each try may read the rest of the answer, so a long one must not get a try for every brace.
const MAX_BRACES_TRIED: usize = 200;
const CALL_MARKS: [&str; 6] = [
    "<tool_call>",
    "<function=",
    "[TOOL_CALLS]",
    "<|python_tag|>",
    "<invoke name=",
    "<｜tool▁call",
];

pub const CALL_AS_TEXT_NOTE: &str = "[Your last answer had a tool call written as text, so \
                                     nothing ran. Make it as a real tool call.]";
pub const CALL_AS_TEXT_WARNING: &str =
    "the model wrote a tool call as text, so nothing ran; it is asked to make a real one";
pub const CALL_AS_TEXT_FAILURE: &str = "the model wrote a tool call as text again, so the task is not done. Check the server's tool \
     support (--jinja, for llama-server), or choose another model";

/// A call that is quoted as code is only being talked about, and does not count. `names_a_tool` says
/// whether the name of one of ours occurs in the answer.
pub fn has_call_as_text(answer: &str, names_a_tool: bool) -> bool {
    let outside_blocks = || answer.split("```").step_by(2);
    let mut prose = outside_blocks().flat_map(|outside| outside.split('`').step_by(2));
    if prose.any(|text| CALL_MARKS.iter().any(|mark| text.contains(mark))) {
        return true;
    }
    if outside_blocks().any(has_bare_call) {
        return true;
    }
    // A code block counts if it is the whole answer, or if the answer ends in it and names a tool.
    let answer = answer.trim();
    let last_block = answer
        .strip_suffix("```")
        .and_then(|rest| rest.rsplit_once("```"));
    let code = match last_block {
        Some((before, block)) if before.is_empty() || names_a_tool => block
            .split_once('\n')
            .map_or(block, |(_language, code)| code),
        _ => answer,
    };
    code.trim().starts_with("*** Begin Patch")
        || serde_json::from_str(code).is_ok_and(|value| is_call(&value))
}

/// Whether a call stands in this text as JSON, outside any quotes for code.
fn has_bare_call(mut text: &str) -> bool {
    for _ in 0..MAX_BRACES_TRIED {
        let Some(start) = text.find(['{', '`']) else {
            break;
        };
        text = span(text, start..);
        if let Some(quoted) = text.strip_prefix('`') {
            text = quoted.split_once('`').map_or(quoted, |(_, rest)| rest);
            continue;
        }
        let mut values = serde_json::Deserializer::from_str(text).into_iter();
        if values
            .next()
            .is_some_and(|value| value.is_ok_and(|value| is_call(&value)))
        {
            return true;
        }
        text = span(text, 1..);
    }
    false
}

fn is_call(value: &Value) -> bool {
    let value = value.get(0).unwrap_or(value);
    let value = value.get("function").unwrap_or(value);
    value["name"].is_string() && (value["arguments"].is_object() || value["parameters"].is_object())
}

/// Warns, once in a session, if the server counted far fewer tokens for this reply than it was
/// sent.
pub fn warn_if_prompt_was_cut(
    reply: &Reply,
    transcript: &Transcript,
    setup: &Setup,
    provider: &Provider,
    frontend: &Frontend,
) {
    // Ollama is told to refuse instead, and leaves cached tokens out of its count. Images cannot be
    // estimated.
    if provider.model().api == Api::Ollama || transcript.window().has_images() {
        return;
    }
    let estimated = ContextUsage::of(transcript.session(), setup, provider).estimated_tokens();
    let counted = reply.usage.input_tokens;
    // An estimate is rough, but not by half.
    let was_cut = estimated > 3000 && counted > 0 && counted < estimated / 2;
    if was_cut && frontend.is_first_warning_of("a cut prompt") {
        frontend.warn(format!(
            "the server counted {counted} of about {estimated} tokens, so it seems to cut the \
             prompt. Raise its context size, or set context_window to match"
        ));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_in_prose_counts_and_a_quoted_one_does_not() {
        for (answer, counts) in [
            ("Looking.<tool_call>{}</tool_call>", true),
            (r#" {"name":"a","arguments":{}}"#, true),
            ("Like so:\n```\n<tool_call>{}\n```", false),
            ("It emits `<tool_call>` tags.", false),
            (
                r#"I will {now} read `a`. {"name":"a","arguments":{"b":"`"}} Then on."#,
                true,
            ),
            (
                "First:\n[{\"function\": {\"name\":\"a\",\"parameters\":{}}}]",
                true,
            ),
            (r#"Send `{"name":"a","arguments":{}}` to it."#, false),
            (
                "So:\n```json\n{\"name\":\"read_file\",\"arguments\":{}}\n```",
                true,
            ),
            (
                "So:\n```json\n{\"name\":\"weather\",\"arguments\":{}}\n```",
                false,
            ),
            (r#"The record is {"name":"a"}."#, false),
        ] {
            assert_eq!(
                has_call_as_text(answer, answer.contains("read_file")),
                counts,
                "{answer}"
            );
        }
    }
}
