//! Writes a change set to a worktree, whole or not at all.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::Worktree;
use crate::disk::{self, PathChange, TransactionError};
use crate::effect::{ChangeSet, EntryChange};
use crate::files;
use crate::policy::Approved;
use crate::recording::WriteLog;
use crate::tools::as_if_saved;

impl Worktree {
    /// Every change that redraft itself makes to the user's files goes through here. This blocks.
    pub fn commit(
        &self,
        approved: Approved<Arc<ChangeSet>>,
        stop: &CancellationToken,
    ) -> Result<(), TransactionError> {
        let changes = approved.effect();
        self.write(changes, stop)?;
        let written = changes.by_path();
        self.recorder
            .journal
            .forget(written.iter().map(|change| change.location.real()));
        self.show_in_editor(changes);
        Ok(())
    }

    /// Takes back the commits that a kill, or a failed rollback, has left half done. Returns what
    /// the user has to know.
    pub async fn recover(&self) -> Vec<String> {
        let journal = self.project().folders().journal();
        let stage = self.stage.clone();
        crate::blocking(move || match stage {
            Some(stage) => stage.recover(),
            None => disk::recover(&journal),
        })
        .await
    }

    /// Saves the user's own edits of the files that are about to change, so that they are no part of
    /// the change and undo keeps them. If that fails, the change finds its file outdated.
    pub fn save_editor_buffers(&self, changes: &ChangeSet, stop: &CancellationToken) {
        let Some(editor) = self.editor() else { return };
        let journal = self.project().folders().journal();
        for change in changes.files() {
            let path = change
                .renamed_from
                .as_ref()
                .unwrap_or(&change.location)
                .real();
            if let Ok(Some(file)) = files::read_text(path, "it", u64::MAX)
                && let Some(edited) = as_if_saved(&file, path, &*editor)
            {
                match disk::write_file(
                    &journal,
                    path,
                    Some(file.bytes()),
                    edited.bytes().into(),
                    stop,
                ) {
                    Ok(_) => editor.note_saved(path),
                    Err(error) => tracing::warn!(%error, "an editor's buffer was not saved"),
                }
            }
        }
    }

    pub(super) fn write(
        &self,
        changes: &ChangeSet,
        stop: &CancellationToken,
    ) -> Result<(), TransactionError> {
        let mut paths = Vec::new();
        for EntryChange {
            location,
            before,
            after,
            identity,
        } in changes.by_path()
        {
            paths.push(PathChange {
                path: location.real(),
                before,
                after,
                identity,
            });
        }
        let workspace = self.workspace();
        let is_in_stage = |change: &PathChange<'_>| workspace.keeps_in_stage(change.path);
        if let Some(stage) = &self.stage
            && paths.iter().all(is_in_stage)
        {
            // A kill right after the write must not leave it unseen.
            let _ = stage.begin_write();
            disk::commit(
                &stage.stage().folder().journal(),
                &paths,
                changes.moves(),
                stop,
            )?;
        } else {
            let journal = self.project().folders().journal();
            WriteLog::of(self.project()).around(changes, &workspace, || {
                disk::commit(&journal, &paths, changes.moves(), stop)
            })?;
        }
        if let Some(stage) = &self.stage
            && let Err(error) = stage.note_written(changes, &workspace)
        {
            // The change is in the view, so calling it failed would be untrue. The next look finds it.
            tracing::warn!(%error, "the stage's record was not stored");
        }
        Ok(())
    }

    fn show_in_editor(&self, changes: &ChangeSet) {
        let Some(editor) = self.editor() else { return };
        for file in changes.files() {
            if file.after.bytes().is_some()
                && let Some(diff) = file.diff()
            {
                editor.show_change(file.location.real(), &diff.new);
            }
        }
    }
}
