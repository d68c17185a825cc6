//! Asks an Ollama server what a model can do, and which window it gets.

use serde_json::json;

use super::listing::{self, ListedModel};
use super::transport::http::Http;
use crate::config::{Limits, ModelChoice, ModelFacts};

pub async fn ask(http: &Http, model: &ModelChoice, limits: &Limits) -> ModelFacts {
    let ListedModel {
        mut facts,
        is_remote,
        ..
    } = describe(http, model, limits).await.unwrap_or_default();
    if facts.context_window.is_none() && !is_remote {
        facts.context_window = larger_window(http, model, limits).await;
    }
    facts
}

async fn describe(http: &Http, model: &ModelChoice, limits: &Limits) -> Option<ListedModel> {
    // A cloud model works without having been pulled, and then it is not in the list.
    if listing::has_cloud_tag(&model.id) {
        let question = json!({ "model": model.id }).to_string();
        let answer = http.json(model, "show", Some(question), limits).await;
        return Some(listing::of_ollama(&model.id, &answer.unwrap_or_default()));
    }
    let list = http.json(model, "tags", None, limits).await.ok()?;
    let models = listing::parse(&list, model.api)?;
    models.into_iter().find(|listed| listed.is_named(&model.id))
}

/// Returns the server's own window if it is larger than the one that we would ask for. The Modelfile
/// and the server's settings both bear on it, and only a loaded model shows the outcome.
async fn larger_window(http: &Http, model: &ModelChoice, limits: &Limits) -> Option<u64> {
    let ours = model.catalogued.context_window;
    let mut window = loaded(http, model, limits).await?;
    if window < ours {
        // A request with no prompt loads the model, which the first answer would wait for anyway.
        let load = json!({ "model": model.id, "stream": false }).to_string();
        http.json(model, "generate", Some(load), limits)
            .await
            .ok()?;
        window = loaded(http, model, limits).await?;
    }
    window.filter(|_| window > ours)
}

/// The outer `None` is for a server that cannot say, and the inner for a model that is not loaded.
async fn loaded(http: &Http, model: &ModelChoice, limits: &Limits) -> Option<Option<u64>> {
    let running = http.json(model, "ps", None, limits).await.ok()?;
    let names = [model.id.clone(), format!("{}:latest", model.id)];
    let entry = running["models"]
        .as_array()?
        .iter()
        .find(|entry| names.iter().any(|name| entry["name"] == *name));
    Some(entry.and_then(|entry| entry["context_length"].as_u64()))
}
