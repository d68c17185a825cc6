//! Holds the wire protocols, which are called dialects. Each one's types stay inside its file.

mod anthropic;
mod chat;
mod chat_stream;
mod dialect;
mod fragment;
mod gemini;
mod json;
mod ollama;
mod responses;
mod think_tags;

pub use anthropic::BETA_HEADER;
pub use dialect::{Decoder, Dialect, Framing, StreamState};
pub use responses::add_namespaces;

use crate::config::Api;

pub fn of(api: Api) -> &'static dyn Dialect {
    match api {
        Api::Chat => &chat::Chat,
        Api::Responses => &responses::Responses,
        Api::Anthropic => &anthropic::Anthropic,
        Api::Gemini => &gemini::Gemini,
        Api::Ollama => &ollama::Ollama,
    }
}
