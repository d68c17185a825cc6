//! Defines a conversation as plain data: its messages, and the part of them that a model is sent.
//! Nothing here does I/O.

mod archive_summary;
mod call_id;
pub mod compaction;
mod digest;
mod file_state;
mod recorded_change;

mod followed;
mod image;
pub mod pruning;

mod message;
mod pairing;
mod read_state;
mod report;
mod stored_name;
mod undo_record;
mod usage;
pub mod window;
mod worktree_id;

pub use archive_summary::ArchiveSummary;
pub use call_id::CallId;
pub use digest::Digest;
pub use file_state::FileState;
pub use followed::{DATE_HEADING, INSTRUCTIONS_HEADING, MODE_HEADING, USE_SKILL, mode_named_in};
pub use image::{Image, fit_images};
pub use message::*;
pub use pairing::{Step, paired};
pub use read_state::{KnownText, ReadState};
pub use recorded_change::{Place, RecordedChange, Relinking};
pub use report::*;
pub use stored_name::{StoredName, show_relative};
pub use undo_record::{Reversal, UndoRecord};
pub use usage::Usage;
pub use worktree_id::{StageId, WorktreeId};

/// A tool as the model is told of it.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub parameters: serde_json::Value,
    /// Its one argument is `input`, which a protocol with custom tools takes as plain text.
    #[serde(skip)]
    pub takes_free_text: bool,
}
