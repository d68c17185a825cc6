//! Defines what a plan is asked to do.

use std::path::Path;

use super::error::PlanError;
use super::git::GitPlan;
use crate::conversation::{Base, BaseChange, Direction, Operation, UndoRecord, WorktreeId};
use crate::files::Node;
use crate::tree::Change;
use crate::worktree::Worktree;

/// Operations that have yet to be rebased onto what the worktrees hold.
pub struct WantedOperations {
    pub(super) operations: Vec<Operation>,
    /// The operations name these contents, which are in no store yet.
    pub(super) new_contents: Vec<Node>,
    pub(super) purpose: Purpose,
}

/// Whether the operations are new, or take back others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    New,
    Reverse(Direction),
}

impl Purpose {
    pub fn is_undo(self) -> bool {
        self == Self::Reverse(Direction::Undo)
    }
}

impl WantedOperations {
    /// Starts one new operation, to which changes are then added.
    pub fn new() -> Self {
        Self {
            operations: vec![Operation::default()],
            new_contents: Vec::new(),
            purpose: Purpose::New,
        }
    }

    pub fn reverse_of(record: &UndoRecord, direction: Direction) -> Self {
        Self {
            operations: record.way_back(),
            new_contents: Vec::new(),
            purpose: Purpose::Reverse(direction),
        }
    }

    pub fn change_file(&mut self, worktree: WorktreeId, path: &Path, before: &Node, after: &Node) {
        self.operations[0].files_mut(worktree).push(Change::new(
            path,
            before.state(),
            after.state(),
        ));
        self.new_contents.extend([before.clone(), after.clone()]);
    }

    /// The staged file is to stand on `after`.
    pub fn move_base(&mut self, path: &Path, before: Base, after: &Node) {
        let change = BaseChange {
            path: path.into(),
            before,
            after: Base::at(after.state()),
        };
        self.operations[0].stage.bases.push(change);
        self.new_contents.push(after.clone());
    }

    /// Plans what these operations do to git's data.
    pub async fn plan_git(&self, project: &Worktree) -> Result<GitPlan, PlanError> {
        GitPlan::new(&self.operations, project).await
    }

    /// Whether a plan has to be given the stage.
    pub fn changes_stage(&self) -> bool {
        self.operations
            .iter()
            .any(|operation| !operation.stage.is_empty())
    }
}
