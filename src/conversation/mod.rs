//! What is said and proposed, as plain data. No I/O.

mod archive_summary;
pub mod compaction;
mod digest;
pub mod effect;
mod image;
pub mod ledger;
mod message;
mod pairing;
mod read_state;
pub mod window;

pub use archive_summary::ArchiveSummary;
pub use digest::Digest;
pub use image::Image;
pub use message::*;
pub use pairing::{Step, paired};
pub use read_state::ReadState;

/// A tool as the model is told of it.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub parameters: serde_json::Value,
}
