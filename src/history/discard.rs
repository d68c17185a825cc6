//! Records the discarding of a stage as an operation.

use super::stage_plan::keep_replaced_bases;
use crate::conversation::{Base, BaseChange, NotCovered, Uncovered, UndoRecord, WorktreeId};
use crate::files::{FolderAs, Node};
use crate::recording::Recording;
use crate::stage::Stage;
use crate::tree::{Change, show_relative};
use crate::worktree::Worktree;

/// Each staged file goes to the project's version, and so does its base. Returns that record, and
/// what its undo cannot bring back. This blocks.
///
/// No plan is needed, since the stage is then removed as a whole.
pub fn record_discard(stage: &Stage, project: &Worktree) -> (UndoRecord, Vec<Uncovered>) {
    let workspace = project.workspace();
    let mut recording = Recording::default();
    let mut bases = Vec::new();
    let mut outdated = Vec::new();
    for (path, staged) in stage.staged_paths() {
        let staged = match staged {
            Ok(staged) => staged,
            Err(why) => {
                recording.warn_now(show_relative(&path), NotCovered::Unreadable(why));
                continue;
            }
        };
        let file = staged.file.state();
        let folder = FolderAs::for_states([&file, &staged.base.version]);
        let users = Node::read_any(workspace.root(), &path, folder).unwrap_or(Node::Absent);
        let change = Change::new(&path, file, users.state());
        if change.before != change.after
            && recording.add(
                change,
                &staged.file,
                &users,
                WorktreeId::Stage,
                project.blobs(),
            )
        {
            bases.push(BaseChange {
                path,
                before: staged.base.clone(),
                after: Base::at(users.state()),
            });
        }
        // Any other base is the version that the project still has.
        if staged.base.version != users.state() {
            outdated.push(staged);
        }
    }
    recording.sync(project.blobs());
    keep_replaced_bases(outdated.iter(), project.blobs());

    let alarms = std::mem::take(&mut recording.alarms);
    let mut record = recording.into_record(
        WorktreeId::Stage,
        project.workspace().extent().package(),
        project.blobs(),
    );
    if let Some(operation) = record.operations.first_mut() {
        operation.stage.bases = bases;
    }
    (record, alarms)
}
