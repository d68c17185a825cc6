//! What a server says that it offers. Servers differ only in their names for things, so one reader serves all.

use serde_json::Value;

use crate::config::{ModelFacts, Price};

const WINDOW: [&str; 7] = [
    "/context_length",
    "/context_window",
    "/max_context_length",
    "/max_model_len",
    "/max_input_tokens",
    "/inputTokenLimit",
    "/meta/n_ctx",
];
const OUTPUT: [&str; 3] = ["/max_tokens", "/outputTokenLimit", "/top_provider/max_completion_tokens"];
/// Words in the names of models that cannot hold a conversation.
const OTHER_KINDS: [&str; 9] =
    ["embed", "minilm", "bge-", "whisper", "tts", "dall-e", "moderation", "rerank", "transcribe"];

pub fn parse(body: &Value) -> Option<Vec<(String, ModelFacts)>> {
    let entries = body["data"].as_array().or(body["models"].as_array())?;
    let model = |entry: &Value| {
        let id = entry["id"].as_str().or(entry["name"].as_str().map(|name| name.trim_start_matches("models/")))?;
        let first = |places: &[&str]| places.iter().find_map(|place| entry.pointer(place)?.as_u64());
        let facts = ModelFacts {
            context_window: first(&WINDOW),
            max_output: first(&OUTPUT),
            price: price(&entry["pricing"]),
            ..ModelFacts::default()
        };
        (!OTHER_KINDS.iter().any(|kind| id.contains(kind))).then(|| (id.to_owned(), facts))
    };
    Some(entries.iter().filter_map(model).collect())
}

/// OpenRouter's: dollars a token, as text, and negative where it varies.
fn price(pricing: &Value) -> Option<Price> {
    let dollars = |name: &str| {
        pricing[name].as_str()?.parse::<f64>().ok().filter(|&each| each >= 0.0).map(|each| (each * 1e12).round() / 1e6)
    };
    Some(Price {
        input: dollars("prompt")?,
        output: dollars("completion")?,
        cache_read: dollars("input_cache_read"),
        cache_write: dollars("input_cache_write"),
        above: 0,
    })
}
