//! Defines what comes back from a model, in no protocol's terms.

use serde_json::Value;

use crate::conversation::Usage;

/// A delta is the next bit of an answer that is arriving.
#[derive(Clone, Debug, PartialEq)]
pub enum StreamDelta {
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
    /// A signature is opaque data that ends the newest part, and goes back with it.
    Signature(Value),
    /// These are the totals so far.
    Usage(Usage),
}

impl StreamDelta {
    /// Whether the model has written this, which shows that the request was taken.
    pub fn is_content(&self) -> bool {
        match self {
            Self::Text(text) => !text.is_empty(),
            Self::Reasoning(_) | Self::CallOpened { .. } | Self::Arguments { .. } => true,
            Self::Boundary | Self::Signature(_) | Self::Usage(_) => false,
        }
    }
}

/// This says why an answer ended, when it ended properly.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Finished,
    OutputLimit,
    /// The text says who refused.
    Refused(String),
}
