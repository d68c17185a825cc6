//! Talks to models.

#[cfg(test)]
mod conformance;
mod dialects;
pub mod discovery;
mod failure;
mod framing;
mod history;
mod http;
mod key;
mod listing;
mod script;
mod stream;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

pub use failure::{ProviderError, Remedy};
pub use key::key_in_file;
pub use script::Script;
use serde_json::Value;
pub use stream::{Reader, Stream};

use crate::config::{Limits, ModelChoice, ModelFacts, Quirk};
use crate::conversation::window::Window;
use crate::conversation::{ToolSpec, Usage};

const LISTING_WAIT: Duration = Duration::from_secs(3);

pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub window: Window<'a>,
    /// The same for requests that share a prefix.
    pub cache_key: &'a str,
}

/// A bit of an answer, in no protocol's terms.
#[derive(Clone, Debug, PartialEq)]
pub enum Delta {
    Text(String),
    Reasoning(String),
    /// Calls are numbered from 0, in the order that they open.
    CallOpened {
        name: String,
    },
    Arguments {
        call: usize,
        text: String,
    },
    /// What follows is a new part, even if it is of the same kind.
    Boundary,
    /// Opaque data that ends the newest part, and goes back with it.
    Signature(Value),
    /// The totals so far.
    Usage(Usage),
}

/// Why an answer that ended properly ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Finished,
    OutputLimit,
    /// By whom.
    Refused(String),
}

pub struct Provider {
    model: ModelChoice,
    limits: Limits,
    http: http::Http,
    script: Option<Arc<Script>>,
    /// What the server has shown of the model, in its listing or its errors.
    learned: Mutex<ModelFacts>,
    listed: tokio::sync::OnceCell<()>,
}

impl Provider {
    pub fn new(model: ModelChoice, limits: Limits, script: Option<Arc<Script>>) -> Self {
        Self {
            model,
            limits,
            http: http::Http::default(),
            script,
            learned: Mutex::default(),
            listed: Default::default(),
        }
    }

    /// For trying a key that is not stored anywhere yet.
    pub fn with_key(self, key: Option<String>) -> Self {
        Self { http: http::Http::with_key(key), ..self }
    }

    pub fn model(&self) -> &ModelChoice {
        &self.model
    }

    pub fn is_for(&self, model: &ModelChoice, limits: &Limits) -> bool {
        self.model == *model && self.limits == *limits
    }

    /// The key that was last sent, so that it can be kept out of what is stored.
    pub fn key(&self) -> Option<String> {
        self.http.last_key()
    }

    fn learned(&self) -> MutexGuard<'_, ModelFacts> {
        crate::lock(&self.learned)
    }

    /// The configuration counts first, except where the server has refused what it says.
    pub fn facts(&self) -> ModelFacts {
        let (configured, learned) = (self.model.facts.clone(), self.learned().clone());
        let context_window = configured.context_window.into_iter().chain(learned.context_window).min();
        ModelFacts { context_window, images: learned.images.or(configured.images), ..configured.or(learned) }
    }

    pub fn learn(&self, facts: ModelFacts) {
        let mut learned = self.learned();
        *learned = facts.or(std::mem::take(&mut *learned));
    }

    /// Asks, once, for what the configuration does not say. Without an answer the model simply stays unknown.
    pub async fn look_up(&self) {
        let look_up = async || {
            // Known now, it can be kept out of the very first prompt. A failure is reported by the request.
            let _ = self.http.key(&self.model).await;
            if self.model.has(Quirk::ListsLimits) && self.model.facts.context_window.is_none() {
                let models = tokio::time::timeout(LISTING_WAIT, self.models())
                    .await
                    .into_iter()
                    .flatten()
                    .next()
                    .unwrap_or_default();
                let only = models.len() == 1;
                models
                    .into_iter()
                    .filter(|(id, _)| only || *id == self.model.id)
                    .for_each(|(_, facts)| self.learn(facts));
            }
        };
        self.listed.get_or_init(look_up).await;
    }

    pub async fn models(&self) -> Result<Vec<(String, ModelFacts)>, ProviderError> {
        let body = self.http.get(&self.model, dialects::of(self.model.api).models_path(), &self.limits).await?;
        listing::parse(&body)
            .ok_or_else(|| ProviderError::fatal("the answer is not a list of models. Check the provider's base_url."))
    }

    fn body(&self, request: &Request<'_>) -> Value {
        let turns = history::turns(request, &self.model, self.facts().images != Some(false));
        dialects::of(self.model.api).body(&self.model, request, &turns)
    }

    /// The text of one answer, for requests that the user does not watch.
    pub async fn complete(&self, request: &Request<'_>) -> Result<(String, Usage), ProviderError> {
        let (mut stream, mut deltas, mut text, mut usage) =
            (self.send(request).await?, Vec::new(), String::new(), Usage::default());
        loop {
            let end = stream.next(&mut deltas).await?;
            for delta in deltas.drain(..) {
                match delta {
                    Delta::Text(more) => text += &more,
                    Delta::Usage(total) => usage = total,
                    _ => {}
                }
            }
            if end.is_some() || text.len() > self.limits.file_bytes() {
                return Ok((text, self.priced(usage)));
            }
        }
    }

    /// The server's own figure counts first.
    pub fn priced(&self, usage: Usage) -> Usage {
        Usage { cost_usd: usage.cost_usd.or_else(|| self.facts().cost(&usage)), ..usage }
    }

    /// One attempt. Retrying is the caller's business, so that there is one layer of it and the user sees it.
    pub async fn send(&self, request: &Request<'_>) -> Result<Stream, ProviderError> {
        let source = match &self.script {
            Some(script) => stream::Source::Scripted(script.answer(request)),
            None => {
                let body = self.body(request).to_string();
                self.http.post(&self.model, body, &self.limits).await?
            }
        };
        Ok(Stream::new(source, Reader::new(&self.model, self.limits.file_bytes()), self.limits.silence()))
    }
}
