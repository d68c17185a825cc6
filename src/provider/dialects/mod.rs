//! The wire protocols. Each one's types stay inside its file.

mod anthropic;
mod chat;
mod chat_stream;
mod fragment;
mod gemini;
mod ollama;
mod responses;
mod think_tags;

use serde::Deserialize;
use serde_json::Value;

use super::framing::Framing;
use super::history::WireMessage;
use super::{Delta, ProviderError, Request, Stop};
use crate::config::{Api, ModelChoice};

pub trait Dialect: Sync {
    /// What the base URL usually ends in, and the path after it.
    fn route(&self, model: &ModelChoice) -> (&'static str, String);
    fn body(&self, model: &ModelChoice, request: &Request<'_>, turns: &[WireMessage<'_>]) -> Value;
    fn decoder(&self, model: &ModelChoice) -> Box<dyn Decoder>;

    fn framing(&self) -> Framing {
        Framing::Events
    }

    /// `None` for `Authorization: Bearer`.
    fn key_header(&self) -> Option<&'static str> {
        None
    }

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    fn models_path(&self) -> &'static str {
        "models"
    }
}

/// Reads one answer, an event at a time.
pub trait Decoder: Send {
    fn event(&mut self, data: &[u8], deltas: &mut Vec<Delta>) -> Result<StreamState, ProviderError>;
}

#[derive(Debug, PartialEq)]
pub enum StreamState {
    Going,
    /// The answer is whole, though figures on it may follow.
    Complete(Stop),
    /// Nothing follows. `None` keeps the reason that came before.
    Closed(Option<Stop>),
}

pub fn of(api: Api) -> &'static dyn Dialect {
    match api {
        Api::Chat => &chat::Chat,
        Api::Responses => &responses::Responses,
        Api::Anthropic => &anthropic::Anthropic,
        Api::Gemini => &gemini::Gemini,
        Api::Ollama => &ollama::Ollama,
    }
}

fn parse<'a, T: Deserialize<'a>>(data: &'a [u8]) -> Result<T, ProviderError> {
    serde_json::from_slice(data).map_err(|error| ProviderError::malformed(&error))
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

/// The pieces of a call that arrives whole.
fn whole_call(calls: &mut usize, name: &Value, arguments: &Value) -> [Delta; 2] {
    *calls += 1;
    let arguments = match arguments {
        Value::Null => "{}".into(),
        Value::String(text) => text.clone(),
        object => object.to_string(),
    };
    [Delta::CallOpened { name: text(name) }, Delta::Arguments { call: *calls - 1, text: arguments }]
}
