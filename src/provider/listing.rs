//! Reads a server's list of models. Servers differ only in their names for things, so one reader
//! does.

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
const OUTPUT: [&str; 4] = [
    "/max_completion_tokens",
    "/max_tokens",
    "/outputTokenLimit",
    "/top_provider/max_completion_tokens",
];
/// These words occur in the names of models that cannot hold a conversation.
const OTHER_KINDS: [&str; 9] = [
    "embed",
    "minilm",
    "bge-",
    "whisper",
    "tts",
    "dall-e",
    "moderation",
    "rerank",
    "transcribe",
];

pub fn parse(body: &Value) -> Option<Vec<(String, ModelFacts)>> {
    let entries = body["data"].as_array().or(body["models"].as_array())?;
    Some(entries.iter().filter_map(chat_model).collect())
}

fn chat_model(entry: &Value) -> Option<(String, ModelFacts)> {
    // A ChatGPT plan's list has slugs, and some entries that are not for showing.
    let id = match entry["id"].as_str().or(entry["slug"].as_str()) {
        Some(id) => id,
        None => entry["name"].as_str()?.trim_start_matches("models/"),
    };
    if OTHER_KINDS.iter().any(|kind| id.contains(kind)) || entry["visibility"] == "hide" {
        return None;
    }
    let first = |places: &[&str]| {
        places
            .iter()
            .find_map(|place| entry.pointer(place)?.as_u64().filter(|tokens| *tokens > 0))
    };
    let facts = ModelFacts {
        context_window: first(&WINDOW),
        max_output: first(&OUTPUT),
        images: entry["architecture"]["input_modalities"]
            .as_array()
            .map(|kinds| kinds.contains(&"image".into())),
        price: price(&entry["pricing"]),
        ..ModelFacts::default()
    };
    Some((id.to_owned(), facts))
}

/// OpenRouter gives dollars a token, as text, and a negative number where the price varies.
fn price(pricing: &Value) -> Option<Price> {
    let dollars = |name: &str| {
        let per_token: f64 = pricing[name].as_str()?.parse().ok()?;
        if per_token >= 0.0 {
            Some((per_token * 1e12).round() / 1e6)
        } else {
            None
        }
    };
    Some(Price {
        input: dollars("prompt")?,
        output: dollars("completion")?,
        cache_read: dollars("input_cache_read"),
        cache_write: dollars("input_cache_write"),
        above: 0,
    })
}
