//! Reads a server's list of models. Servers differ only in their names for things, so one reader
//! does.

use serde_json::Value;

use crate::config::{Api, ModelFacts, OLLAMA_WINDOW, Price};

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

/// One entry of a server's list.
#[derive(Default)]
pub struct ListedModel {
    pub id: String,
    pub facts: ModelFacts,
    /// The server passes this model's requests on to another host, as Ollama does for its cloud.
    pub is_remote: bool,
    pub lacks_tools: bool,
}

impl ListedModel {
    /// What the user should know before choosing it.
    pub fn drawback(&self) -> Option<&'static str> {
        if self.lacks_tools {
            Some("takes no tools")
        } else if self.is_remote {
            Some("runs in the cloud")
        } else {
            None
        }
    }

    /// Ollama adds a tag to a name that has none.
    pub fn is_named(&self, id: &str) -> bool {
        self.id == id || self.id.strip_suffix(":latest") == Some(id)
    }
}

pub fn parse(body: &Value, api: Api) -> Option<Vec<ListedModel>> {
    let entries = body["data"].as_array().or(body["models"].as_array())?;
    Some(
        entries
            .iter()
            .filter_map(|entry| chat_model(entry, api))
            .collect(),
    )
}

fn chat_model(entry: &Value, api: Api) -> Option<ListedModel> {
    // A ChatGPT plan's list has slugs, and some entries that are not for showing.
    let id = match entry["id"].as_str().or(entry["slug"].as_str()) {
        Some(id) => id,
        None => entry["name"].as_str()?.trim_start_matches("models/"),
    };
    if OTHER_KINDS.iter().any(|kind| id.contains(kind)) || entry["visibility"] == "hide" {
        return None;
    }
    if api == Api::Ollama {
        return Some(of_ollama(id, entry));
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
    Some(ListedModel {
        id: id.to_owned(),
        facts,
        is_remote: has_cloud_tag(id),
        lacks_tools: false,
    })
}

/// Reads what Ollama says of a model, in its list or when it is asked for that one.
pub fn of_ollama(id: &str, entry: &Value) -> ListedModel {
    let can = |what: &str| Some(entry["capabilities"].as_array()?.contains(&what.into()));
    let is_remote = entry["remote_host"].is_string() || has_cloud_tag(id);
    let mut about = entry["model_info"].as_object().into_iter().flatten();
    let longest = entry["details"]["context_length"].as_u64().or_else(|| {
        let (_, tokens) = about.find(|(name, _)| name.ends_with(".context_length"))?;
        tokens.as_u64()
    });
    ListedModel {
        id: id.to_owned(),
        facts: ModelFacts {
            // A local model's whole window would take more memory than most machines have.
            context_window: longest.filter(|&tokens| is_remote || tokens < OLLAMA_WINDOW),
            images: can("vision"),
            efforts: (can("thinking") == Some(false)).then(Vec::new),
            ..ModelFacts::default()
        },
        is_remote,
        lacks_tools: can("tools") == Some(false),
    }
}

pub fn has_cloud_tag(id: &str) -> bool {
    id.split_once(':')
        .is_some_and(|(_, tag)| tag == "cloud" || tag.ends_with("-cloud"))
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
