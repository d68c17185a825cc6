//! Defines what each wire protocol must supply.

use serde_json::Value;

use crate::config::ModelChoice;
use crate::provider::delta::{Stop, StreamDelta};
use crate::provider::failure::ProviderError;
use crate::provider::history::WireMessage;
use crate::provider::request::Request;

/// A route says where requests go, below the base URL.
pub struct Route {
    /// The base URL usually ends in this.
    pub version: &'static str,
    pub path: String,
}

/// This says how a stream marks the end of each event.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    /// The stream is made of server-sent events.
    Events,
    /// Each line is one JSON object.
    Lines,
}

/// A dialect writes requests and reads answers in one protocol.
pub trait Dialect: Sync {
    fn route(&self, model: &ModelChoice) -> Route;
    /// `model` has the facts and the effort that hold for this request.
    fn body(
        &self,
        model: &ModelChoice,
        request: &Request<'_>,
        history: &[WireMessage<'_>],
    ) -> Value;
    fn decoder(&self, model: &ModelChoice) -> Box<dyn Decoder>;

    fn framing(&self) -> Framing {
        Framing::Events
    }

    /// `None` means that the key goes in `Authorization: Bearer`.
    fn key_header(&self, _model: &ModelChoice) -> Option<&'static str> {
        None
    }

    fn headers(&self, _model: &ModelChoice) -> Vec<(&'static str, &'static str)> {
        Vec::new()
    }

    fn models_path(&self) -> &'static str {
        "models"
    }
}

/// A decoder reads one answer, an event at a time.
pub trait Decoder: Send {
    fn event(
        &mut self,
        data: &[u8],
        deltas: &mut Vec<StreamDelta>,
    ) -> Result<StreamState, ProviderError>;
}

/// This says how far an answer has come after an event.
#[derive(Debug, PartialEq)]
pub enum StreamState {
    Going,
    /// The answer is whole, though figures on it may follow.
    Complete(Stop),
    /// Nothing follows. `None` keeps the reason that came before.
    Closed(Option<Stop>),
}
