//! Asks Brave, Exa, Tavily or a SearXNG server.

use serde_json::{Value, json};

use super::Searched;
use super::results::{MAX_PAGES, Results};
use crate::config::{Limits, SearchSettings, variable};
use crate::conversation::Usage;
use crate::net::json::{JsonError, JsonRequest};
use crate::net::page::without_tags;
use crate::text::elements;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Service {
    Brave,
    Exa,
    Tavily,
    Searxng,
}

impl Service {
    pub fn name(self) -> &'static str {
        match self {
            Self::Brave => "Brave",
            Self::Exa => "Exa",
            Self::Tavily => "Tavily",
            Self::Searxng => "SearXNG",
        }
    }

    pub async fn search(self, query: &str, settings: &SearchSettings, limits: &Limits) -> Searched {
        let mut usage = Usage::default();
        let results = self.ask(query, settings, limits).await.and_then(|answer| {
            usage.cost_usd = settings.price.or(self.list_price(&answer));
            self.results_in(&answer)
        });
        Searched { results, usage }
    }

    async fn ask(
        self,
        query: &str,
        settings: &SearchSettings,
        limits: &Limits,
    ) -> Result<Value, String> {
        let key = match settings.key_variable() {
            Some(name) => {
                Some(variable(name).ok_or(format!("{name} is not set. Put the key in it."))?)
            }
            None => None,
        };
        let mut url = settings
            .address()
            .ok_or("search.base_url is not an address.")?;
        // People give the address with and without its last part.
        let base = url.path().trim_end_matches('/').trim_end_matches("/search");
        url.set_path(&format!("{base}/search"));
        let mut body = None;
        match self {
            Self::Brave => {
                url.query_pairs_mut()
                    .append_pair("q", query)
                    .append_pair("count", &MAX_PAGES.to_string());
            }
            Self::Searxng => {
                url.query_pairs_mut()
                    .append_pair("q", query)
                    .append_pair("format", "json");
            }
            Self::Exa => {
                let contents = json!({ "text": { "maxCharacters": 1000 } });
                body =
                    Some(json!({ "query": query, "numResults": MAX_PAGES, "contents": contents }));
            }
            Self::Tavily => body = Some(json!({ "query": query, "max_results": MAX_PAGES })),
        }
        let key_header = key.map(|key| match self {
            Self::Brave => ("x-subscription-token", key),
            Self::Exa => ("x-api-key", key),
            Self::Tavily | Self::Searxng => ("authorization", format!("Bearer {key}")),
        });
        let answer = JsonRequest {
            url,
            key_header,
            body,
        }
        .send(limits)
        .await;
        answer.map_err(|error| format!("{error}. {}", self.advice(&error, settings)))
    }

    fn advice(self, error: &JsonError, settings: &SearchSettings) -> String {
        match (error.status(), settings.key_variable()) {
            (Some(403), _) if self == Self::Searxng => {
                "Add json to search.formats in its settings.yml.".into()
            }
            (Some(401 | 403 | 422), Some(name)) => format!("Check the key in {name}."),
            (Some(429 | 500..), _) => "Try again later.".into(),
            _ => "Check [search] in the configuration.".into(),
        }
    }

    /// These are US dollars. Exa says what each search has cost.
    fn list_price(self, answer: &Value) -> Option<f64> {
        match self {
            Self::Brave => Some(0.005),
            Self::Exa => answer["costDollars"]["total"]
                .as_f64()
                .filter(|cost| *cost >= 0.0),
            Self::Tavily => Some(0.008),
            Self::Searxng => None,
        }
    }

    fn results_in(self, answer: &Value) -> Result<Results, String> {
        let (list, text_field) = match self {
            Self::Brave => (&answer["web"]["results"], "description"),
            Self::Exa => (&answer["results"], "text"),
            Self::Tavily | Self::Searxng => (&answer["results"], "content"),
        };
        let mut results = Results::default();
        for page in elements(list) {
            let text = page[text_field].as_str().unwrap_or_default();
            let text = if self == Self::Brave {
                &without_tags(text)
            } else {
                text
            };
            results.add(&page["url"], &page["title"], text);
        }
        if results.count() > 0 {
            return Ok(results);
        }
        if !elements(&answer["unresponsive_engines"]).is_empty() {
            return Err(
                "it found nothing, and some of its engines did not answer. Try again later.".into(),
            );
        }
        // Brave leaves the list out when it is empty.
        let is_empty = list.as_array().is_some_and(Vec::is_empty)
            || (list.is_null() && answer["type"] == "search");
        if is_empty {
            Ok(results)
        } else {
            Err("its answer is not a list of results. Check [search] in the configuration.".into())
        }
    }
}
