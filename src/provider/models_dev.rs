//! Fetches a fresh catalogue from models.dev. That happens only when the user asks.

use std::time::Duration;

use serde_json::Value;
use url::Url;

use crate::config::{EditTool, Effort, Folders, Limits, ModelFacts, Price, variable};
use crate::text::cause;
use crate::{disk, net};

const ADDRESS: &str = "https://models.dev/api.json";
const MAX_BYTES: usize = 50_000_000;
const LONGEST_FETCH: Duration = Duration::from_secs(120);
/// Each row has one of our presets, its name at models.dev, and a word that its models' ids have.
const PROVIDERS: [(&str, &str, &str); 12] = [
    ("anthropic", "anthropic", ""),
    ("openai", "openai", ""),
    ("gemini", "google", ""),
    ("deepseek", "deepseek", ""),
    ("groq", "groq", ""),
    ("mistral", "mistral", ""),
    ("xai", "xai", ""),
    ("openrouter", "openrouter", ""),
    ("azure", "azure", ""),
    ("vertex", "google-vertex", "gemini"),
    ("vertex-claude", "google-vertex-anthropic", "claude"),
    ("bedrock", "amazon-bedrock", "claude"),
];

/// Returns the number of models that it has stored. After an error the catalogue is as it was.
pub async fn refresh(folders: &Folders, limits: &Limits) -> Result<usize, String> {
    let address = variable("REDRAFT_CATALOGUE_URL").unwrap_or(ADDRESS.into());
    let data = fetch(&address, limits)
        .await
        .map_err(|why| format!("{address} cannot be read: {why}"))?;
    let lines = lines(&data);
    if lines.is_empty() {
        return Err(format!(
            "{address} lists no model in a form that this version knows"
        ));
    }
    let today = jiff::Timestamp::now().strftime("%Y-%m-%d");
    let text = format!("{today} models.dev (MIT)\n{}", lines.concat());
    let file = folders.catalogue_file();
    disk::store_with_folder(&file, text.as_bytes())
        .map_err(|error| format!("{} cannot be written: {}", file.display(), cause(&error)))?;
    Ok(lines.len())
}

async fn fetch(address: &str, limits: &Limits) -> Result<Value, String> {
    let url = Url::parse(address).map_err(|error| error.to_string())?;
    let mut body = Vec::new();
    let read = async {
        let client = net::client(&url, limits.connect())
            .timeout(LONGEST_FETCH)
            .build()?;
        let mut response = client.get(url).send().await?.error_for_status()?;
        net::read_body(&mut response, &mut body, MAX_BYTES).await
    };
    read.await
        .map_err(|error| crate::text::root_cause(&error))?;
    serde_json::from_slice(&body).map_err(|_| "it is not JSON".into())
}

fn lines(data: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for (ours, theirs, word) in PROVIDERS {
        for (id, model) in data[theirs]["models"].as_object().into_iter().flatten() {
            let is_usable = model["tool_call"] == true && model["status"] != "deprecated";
            if !is_usable || !id.contains(word) || id.contains(char::is_whitespace) {
                continue;
            }
            let mut facts = facts(id, model);
            // We discount DeepSeek's peak price off peak, and models.dev does not say which it
            // gives.
            if ours == "deepseek" {
                facts.price = None;
            }
            lines.push(format!("{ours}/{id} {}\n", serde_json::json!(facts)));
        }
    }
    lines
}

fn facts(id: &str, model: &Value) -> ModelFacts {
    let limit = |name: &str| model["limit"][name].as_u64().filter(|tokens| *tokens > 0);
    let cost = &model["cost"];
    let long_price = match cost["tiers"][0]["tier"]["size"].as_u64() {
        Some(above) => price(&cost["tiers"][0], above),
        None => price(&cost["context_over_200k"], 200_000),
    };
    ModelFacts {
        context_window: limit("input").or(limit("context")),
        max_output: limit("output"),
        images: model["modalities"]["input"]
            .as_array()
            .map(|kinds| kinds.contains(&"image".into())),
        efforts: efforts(model),
        edit_tool: Some(EditTool::trained_into(id)),
        price: price(cost, 0),
        long_price,
    }
}

fn price(cost: &Value, above: u64) -> Option<Price> {
    Some(Price {
        input: cost["input"].as_f64()?,
        output: cost["output"].as_f64()?,
        cache_read: cost["cache_read"].as_f64(),
        cache_write: cost["cache_write"].as_f64(),
        above,
    })
}

fn efforts(model: &Value) -> Option<Vec<Effort>> {
    if model["reasoning"] == false {
        return Some(Vec::new());
    }
    let options = model["reasoning_options"].as_array()?;
    let of_type = |kind: &str| options.iter().find(|option| option["type"] == kind);
    let names = of_type("effort")?["values"].as_array()?;
    let mut efforts: Vec<Effort> = names
        .iter()
        .filter_map(|name| serde_json::from_value(name.clone()).ok())
        .collect();
    efforts.extend(of_type("toggle").map(|_| Effort::None));
    efforts.sort();
    efforts.dedup();
    (!efforts.is_empty()).then_some(efforts)
}
