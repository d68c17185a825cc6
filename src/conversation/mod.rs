//! What is said and proposed, as plain data. No I/O.

pub mod compaction;
mod digest;
pub mod effect;
mod gist;
mod image;
mod knowledge;
pub mod ledger;
mod message;
mod pairing;
pub mod window;

pub use digest::Digest;
pub use gist::Gist;
pub use image::Image;
pub use knowledge::Knowledge;
pub use message::*;
pub use pairing::{Step, paired};

/// A tool as the model is told of it.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub parameters: serde_json::Value,
}
