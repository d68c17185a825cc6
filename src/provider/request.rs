//! Defines what is sent to a model, in no protocol's terms.

use crate::conversation::ToolSpec;
use crate::conversation::window::Window;

/// A request is all that the model sees when it writes one answer.
pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub window: Window<'a>,
    /// The key is the same for requests that share a prefix.
    pub cache_key: &'a str,
}
