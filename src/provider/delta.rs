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

/// This says why an answer ended, when it ended properly.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Finished,
    OutputLimit,
    /// The text says who refused.
    Refused(String),
}
