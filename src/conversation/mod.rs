//! Defines a conversation as plain data: its messages, and the part of them that a model is sent.
//! Nothing here does I/O.

mod action;
mod archive_summary;
mod call_id;
mod caution;
pub mod compaction;
mod followed;
mod git_change;
mod image;
mod message;
mod mode;
mod operation;
mod pairing;
pub mod pruning;
mod read_state;
mod report;
mod uncovered;
mod undo_record;
mod usage;
pub mod window;
mod worktree_id;

pub use action::{Action, ActionKind, Direction, FinishedAction};
pub use archive_summary::ArchiveSummary;
pub use call_id::CallId;
pub use caution::Caution;
pub use followed::USE_SKILL;
pub use git_change::{GitChange, GitData, IndexEntry, IndexMark, RefTarget, Stash};
pub use image::{Image, fit_images};
pub use message::*;
pub use mode::{Autonomy, Mode};
pub use operation::{Base, BaseChange, ChangeList, Operation, StageDelta};
pub use pairing::{Step, open_calls, paired};
pub use read_state::{KnownText, ReadState};
pub use report::*;
pub use uncovered::{NotCovered, Uncovered};
pub use undo_record::UndoRecord;
pub use usage::Usage;
pub use worktree_id::{StageId, WorktreeId};

/// A tool as the model is told of it.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub parameters: serde_json::Value,
    /// With this, its one argument is `input`, which a protocol with custom tools takes as plain
    /// text. The grammar is in Lark's syntax.
    #[serde(skip)]
    pub text_grammar: Option<&'static str>,
}
