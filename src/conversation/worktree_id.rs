//! Names the worktrees of a session.

use serde::{Deserialize, Serialize};

/// The number of a stage among those of its session.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StageId(pub u32);

impl StageId {
    /// The stage that `stage` mode works in, and that `/stage` reviews.
    pub const MAIN: Self = Self(0);
}

/// One of the places where a session's files are changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorktreeId {
    Project,
    Stage(StageId),
}
