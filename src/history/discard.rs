//! Records the discarding of a stage as an operation.

use std::path::PathBuf;

use super::stage_plan::keep_replaced_bases;
use crate::conversation::{Base, BaseChange, StageId, Uncovered, UndoRecord, WorktreeId};
use crate::files::Node;
use crate::recording::Recording;
use crate::stage::StagedPath;
use crate::tree::Change;
use crate::worktree::Worktree;

/// Each staged file goes to the project's version, and so does its base. Returns that record, and
/// what its undo cannot bring back. This blocks.
///
/// No plan is needed, since the stage is then removed as a whole. So one that can no longer be
/// opened can still be discarded.
pub fn record_discard(
    stage: StageId,
    staged: &[(PathBuf, StagedPath)],
    project: &Worktree,
) -> (UndoRecord, Vec<Uncovered>) {
    let workspace = project.workspace();
    let mut recording = Recording::default();
    let mut bases = Vec::new();
    let mut outdated = Vec::new();
    for (path, staged) in staged {
        let StagedPath { file, base, .. } = staged;
        let users =
            Node::read_below(workspace.root(), path, "it", u64::MAX).unwrap_or(Node::Absent);
        let change = Change::new(path, file.state(), users.state());
        if recording.add(change, file, &users, project.blobs()) {
            bases.push(BaseChange {
                path: path.clone(),
                before: base.clone(),
                after: Base::at(users.state()),
            });
        }
        // Any other base is the version that the project still has.
        if base.version != Some(users.state()) {
            outdated.push(staged);
        }
    }
    recording.sync(project.blobs());
    keep_replaced_bases(outdated.into_iter(), project.blobs());

    let alarms = std::mem::take(&mut recording.alarms);
    let mut record = recording.into_record(WorktreeId::Stage(stage));
    if let Some(operation) = record.operations.first_mut() {
        operation.stage_mut(stage).bases = bases;
    }
    (record, alarms)
}
