//! Talks to models. Each wire protocol is a [`Dialect`], and its types stay inside its file.

mod chat;
#[cfg(test)]
mod conformance;
mod failure;
mod fragment;
mod framing;
mod http;
mod script;
mod stream;

use std::sync::Arc;

pub use failure::{Failure, Remedy};
use framing::Framer;
pub use script::Script;
pub use stream::Stream;

use crate::config::{Api, Limits, ModelChoice};
use crate::conversation::{Step, ToolSpec, Usage};

pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub steps: &'a [Step<'a>],
}

/// A bit of an answer, in no protocol's terms.
#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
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
    /// The totals so far.
    Usage(Usage),
}

/// Why an answer that ended properly ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Finished,
    OutputLimit,
    Refused(String),
}

trait Dialect: Sync {
    fn path(&self, model: &ModelChoice) -> String;
    fn body(&self, model: &ModelChoice, request: &Request<'_>) -> serde_json::Value;
    fn decoder(&self) -> Box<dyn Decoder>;
}

/// Reads one answer, an event at a time.
trait Decoder: Send {
    fn event(&mut self, data: &[u8], pieces: &mut Vec<Piece>) -> Result<Progress, Failure>;
}

#[derive(Debug, PartialEq)]
enum Progress {
    Going,
    /// The answer is whole, though figures on it may follow.
    Complete(Stop),
    /// Nothing follows. `None` keeps the reason that came before.
    Closed(Option<Stop>),
}

fn dialect(api: Api) -> &'static dyn Dialect {
    match api {
        Api::Chat => &chat::Chat,
    }
}

enum Transport {
    Http(http::Http),
    Scripted(Arc<Script>),
}

pub struct Provider {
    model: ModelChoice,
    limits: Limits,
    transport: Transport,
}

impl Provider {
    pub fn new(model: ModelChoice, limits: Limits, script: Option<Arc<Script>>) -> Self {
        let transport = script.map_or_else(|| Transport::Http(http::Http::default()), Transport::Scripted);
        Self { model, limits, transport }
    }

    pub fn model(&self) -> &ModelChoice {
        &self.model
    }

    /// One attempt. Retrying is the caller's business, so that there is one layer of it and the user sees it.
    pub async fn send(&self, request: &Request<'_>) -> Result<Stream, Failure> {
        let dialect = dialect(self.model.settings.api);
        let source = match &self.transport {
            Transport::Scripted(script) => stream::Source::Scripted(script.answer(request)),
            Transport::Http(http) => {
                let body = dialect.body(&self.model, request).to_string();
                http.post(&self.model, &dialect.path(&self.model), body, &self.limits).await?
            }
        };
        Ok(Stream::new(source, Framer::new(self.limits.file_bytes()), dialect.decoder(), self.limits.silence()))
    }
}
