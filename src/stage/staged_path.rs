//! Lets the history read and set what a stage holds at single paths.
//!
//! Setting them is one write of the record, so it is whole or not at all, and it is safe on disk
//! before the project changes. The view follows at the next sync. It could not go first, because an
//! overlay cannot hide a file that the project has yet to get back.

use std::path::{Path, PathBuf};

use super::error::StageError;
use super::folder::StageFolder;
use super::record::Entry;
use super::sync::Syncer;
use crate::conversation::Base;
use crate::files::Node;
use crate::tree::FileState;

/// All that a stage holds at one path.
#[derive(Clone, Debug)]
pub struct StagedPath {
    pub file: Node,
    pub base: Base,
    /// This is `None` if the base is not known, or its content is not at hand.
    pub base_content: Option<Node>,
}

impl StageFolder {
    /// Every staged change, as of the last sync. The stage need not be open.
    pub fn staged_paths(&self) -> Result<Vec<(PathBuf, StagedPath)>, StageError> {
        let Some(record) = self.load()? else {
            return Ok(Vec::new());
        };
        let pins = self.pins();
        let read = |(path, entry): (&PathBuf, &Entry)| {
            let staged = StagedPath {
                file: pins.node(&entry.staged)?,
                base: entry.as_base(),
                base_content: entry.base.as_ref().and_then(|base| pins.node(base)),
            };
            Some((path.clone(), staged))
        };
        Ok(record.changes().filter_map(read).collect())
    }
}

impl Syncer {
    /// An error is a few words on why the path cannot be read.
    pub fn staged_path(&mut self, path: &Path) -> Result<StagedPath, String> {
        let file = self.versions.view.node(path)?;
        let (base, base_content) = match self.record.entries.get(path) {
            Some(entry) if entry.is_change() => {
                let content = entry
                    .base
                    .as_ref()
                    .and_then(|base| self.versions.pins.node(base));
                (entry.as_base(), content)
            }
            // An ignored file may be the stage's own, though the record does not follow it.
            _ if self.versions.project.state(path) == Ok(FileState::Absent) => {
                (Base::at(FileState::Absent), Some(Node::Absent))
            }
            _ => (Base::at(file.state()), Some(file.clone())),
        };
        Ok(StagedPath {
            file,
            base,
            base_content,
        })
    }

    pub fn set_staged_path(&mut self, path: &Path, staged: &StagedPath) -> Result<(), StageError> {
        let base = match &staged.base_content {
            Some(content) => Some(self.versions.pin(content)?),
            None => None,
        };
        let file = self.versions.pin(&staged.file)?;
        let earlier = self.record.entries.get(path);
        // An overlay has a file of its own only where something is staged. Elsewhere it would show
        // what the project is about to get.
        let is_in_view = earlier.is_some_and(|entry| {
            entry.is_change() && entry.staged == file && !entry.is_ahead_of_view
        });
        let is_on_same_base = earlier.filter(|entry| entry.base == base);
        let entry = Entry {
            cautions: staged.base.cautions.clone(),
            is_written: staged.base.is_written_by_tool,
            is_ahead_of_view: !is_in_view,
            reviewed: is_on_same_base.and_then(|entry| entry.reviewed.clone()),
            saved_at: earlier.and_then(|entry| entry.saved_at),
            ..Entry::new(base, file)
        };
        self.record.evidence.has_changed_since_command |= !is_in_view;
        self.record.entries.insert(path.into(), entry);
        self.is_unsaved = true;
        Ok(())
    }
}
