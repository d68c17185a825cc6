//! Has the model's provider search, with the tool that runs on its own servers.

use serde_json::{Value, json};

use super::Searched;
use super::results::{MAX_PAGES, Results};
use crate::config::{Api, ModelChoice, Quirk};
use crate::provider::Provider;
use crate::text::elements;

const SYSTEM_PROMPT: &str = "Search the web once for the user's query. Then say in a few sentences what the pages have on it, and cite them.";
const ADVICE: &str = "To search elsewhere or not at all, set search.service.";

/// Whose search tool a provider has.
#[derive(Clone, Copy)]
pub enum Maker {
    Anthropic,
    OpenAi,
    Gemini,
    OpenRouter,
}

impl Maker {
    /// Returns `None` if the model's provider cannot search.
    pub fn of(model: &ModelChoice) -> Option<Self> {
        match model.api {
            _ if !model.has(Quirk::WebSearch) => None,
            Api::Anthropic => Some(Self::Anthropic),
            Api::Responses => Some(Self::OpenAi),
            Api::Gemini => Some(Self::Gemini),
            Api::Chat if model.has(Quirk::Router) => Some(Self::OpenRouter),
            Api::Chat | Api::Ollama => None,
        }
    }

    /// `price` takes the place of the maker's own price of a search. The tokens come on top.
    pub async fn search(self, query: &str, provider: &Provider, price: Option<f64>) -> Searched {
        let model = provider.model();
        let answer = provider
            .ask_with_fields(SYSTEM_PROMPT, query, self.fields(model))
            .await;
        let mut results = Results::default();
        let searches = match self {
            Self::Anthropic => read_anthropic(&answer.events, &mut results),
            Self::OpenAi => Ok(read_openai(&answer.events, &mut results)),
            Self::Gemini => Ok(read_gemini(&answer.events, &mut results)),
            Self::OpenRouter => Ok(read_openrouter(&answer.events, &mut results)),
        };
        results.summary = answer.text;

        let mut usage = answer.usage;
        if let Ok(searches @ 1..) = searches {
            let fee = price.map_or(self.list_price(searches, model), |price| {
                price * searches as f64
            });
            usage.cost_usd = Some(usage.cost_usd.unwrap_or_default() + fee);
        }
        let results = match (answer.failure, searches) {
            // An answer that broke off in its summary still has its pages.
            _ if results.count() > 0 => Ok(results),
            (Some(failure), _) => Err(failure.advise(ADVICE).message),
            (None, Err(why)) => Err(format!("{why}. {ADVICE}")),
            (None, Ok(0)) => Err(format!(
                "its model answered with no page. Try other words. {ADVICE}"
            )),
            (None, Ok(_)) => Ok(results),
        };
        Searched { results, usage }
    }

    fn fields(self, model: &ModelChoice) -> Value {
        match self {
            // Vertex has only this version of the tool.
            Self::Anthropic => {
                json!({ "tools": [{ "type": "web_search_20250305", "name": "web_search", "max_uses": 1 }] })
            }
            Self::OpenAi => json!({
                "tools": [{ "type": "web_search" }],
                // A ChatGPT plan is not known to take "required".
                "tool_choice": if model.uses_plan() { "auto" } else { "required" },
                "include": ["web_search_call.action.sources"],
            }),
            Self::Gemini => json!({ "tools": [{ "googleSearch": {} }] }),
            Self::OpenRouter => json!({
                "tools": [{ "type": "openrouter:web_search", "parameters": { "max_results": MAX_PAGES, "max_uses": 1 } }],
            }),
        }
    }

    /// These are US dollars for all the searches of one request.
    fn list_price(self, searches: usize, model: &ModelChoice) -> f64 {
        match self {
            Self::Anthropic | Self::OpenAi => 0.01 * searches as f64,
            Self::Gemini if model.id.contains("gemini-2") => 0.035,
            Self::Gemini => 0.014 * searches as f64,
            // The cost that OpenRouter reports has the search in it.
            Self::OpenRouter => 0.0,
        }
    }
}

/// Returns the number of searches that were made, as the other readers do. Pages that are cited are added
/// first, since only they come with some of their text.
fn read_anthropic(events: &[Value], results: &mut Results) -> Result<usize, String> {
    for citation in events.iter().map(|event| &event["delta"]["citation"]) {
        results.add(
            &citation["url"],
            &citation["title"],
            text_of(&citation["cited_text"]),
        );
    }
    let blocks = events.iter().map(|event| &event["content_block"]);
    let (mut searches, mut error) = (0, None);
    for block in blocks.filter(|block| block["type"] == "web_search_tool_result") {
        match block["content"]["error_code"].as_str() {
            Some(code) => error = Some(code),
            None => searches += 1,
        }
        for page in elements(&block["content"]) {
            results.add(&page["url"], &page["title"], "");
        }
    }
    match error {
        Some(code) if searches == 0 => {
            Err(format!("it answered {}", crate::text::excerpt(code, 100)))
        }
        _ => Ok(searches),
    }
}

fn read_openai(events: &[Value], results: &mut Results) -> usize {
    let finished = events
        .iter()
        .filter(|event| event["type"] == "response.output_item.done");
    let outputs = Vec::from_iter(finished.map(|event| &event["item"]));
    for part in outputs
        .iter()
        .flat_map(|output| elements(&output["content"]))
    {
        for citation in elements(&part["annotations"]) {
            results.add(&citation["url"], &citation["title"], "");
        }
    }
    let mut searches = 0;
    for call in outputs
        .iter()
        .filter(|output| output["action"]["type"] == "search" && output["status"] != "failed")
    {
        searches += 1;
        for source in elements(&call["action"]["sources"]) {
            results.add(&source["url"], &source["title"], "");
        }
    }
    searches
}

fn read_gemini(events: &[Value], results: &mut Results) -> usize {
    let mut queries = Vec::new();
    for grounding in events
        .iter()
        .map(|event| &event["candidates"][0]["groundingMetadata"])
    {
        for query in elements(&grounding["webSearchQueries"]) {
            if !queries.contains(&query) {
                queries.push(query);
            }
        }
        for page in elements(&grounding["groundingChunks"])
            .iter()
            .map(|chunk| &chunk["web"])
        {
            results.add(&page["uri"], &page["title"], "");
        }
        for support in elements(&grounding["groundingSupports"]) {
            for index in elements(&support["groundingChunkIndices"])
                .iter()
                .filter_map(Value::as_u64)
            {
                let page = &grounding["groundingChunks"][index as usize]["web"];
                results.add(
                    &page["uri"],
                    &page["title"],
                    text_of(&support["segment"]["text"]),
                );
            }
        }
    }
    queries.len()
}

fn read_openrouter(events: &[Value], results: &mut Results) -> usize {
    for choice in events.iter().map(|event| &event["choices"][0]) {
        for annotation in ["delta", "message"]
            .into_iter()
            .flat_map(|part| elements(&choice[part]["annotations"]))
        {
            let citation = &annotation["url_citation"];
            results.add(
                &citation["url"],
                &citation["title"],
                text_of(&citation["content"]),
            );
        }
    }
    usize::from(results.count() > 0)
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
