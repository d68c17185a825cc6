//! Finds the window that an Ollama server gives a model by itself.

use serde_json::json;

use super::transport::http::Http;
use crate::config::{Limits, ModelChoice};

/// Returns that window if it is larger than the one that we would ask for. The Modelfile and the
/// server's settings both bear on it, and only a loaded model shows the outcome.
pub async fn larger(http: &Http, model: &ModelChoice, limits: &Limits) -> Option<u64> {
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
