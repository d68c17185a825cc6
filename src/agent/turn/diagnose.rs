//! Notices what goes wrong with weaker models and local servers, which say nothing of it
//! themselves.

use crate::agent::env::Setup;
use crate::agent::protocol::Frontend;
use crate::agent::state::{ContextUsage, Transcript};
use crate::config::Api;
use crate::conversation::Reply;
use crate::provider::Provider;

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
pub const CALL_AS_TEXT_WARNING: &str = "the model wrote a tool call as text, so nothing ran. If \
                                        it does so again, check the server's tool support \
                                        (--jinja, for llama-server)";

/// A call that is quoted as code is only being talked about, and does not count.
pub fn has_call_as_text(answer: &str) -> bool {
    let mut prose = answer
        .split("```")
        .step_by(2)
        .flat_map(|outside| outside.split('`').step_by(2));
    if prose.any(|text| CALL_MARKS.iter().any(|mark| text.contains(mark))) {
        return true;
    }
    // An answer that is nothing but a call is one, even in a code block.
    let block = answer
        .trim()
        .strip_prefix("```")
        .and_then(|block| block.strip_suffix("```")?.split_once('\n'));
    let whole = block.map_or(answer, |(_language, code)| code).trim();
    if whole.starts_with("*** Begin Patch") {
        return true;
    }
    let value = serde_json::from_str::<serde_json::Value>(whole).unwrap_or_default();
    let value = value.get(0).unwrap_or(&value);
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
        ] {
            assert_eq!(has_call_as_text(answer), counts, "{answer}");
        }
    }
}
