//! Brings a stage's record up to date with its view, and its view with the user's saves.

use std::collections::btree_map;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use super::backing::{Backing, Comparison};
use super::error::StageError;
use super::folder::StageFolder;
use super::record::{Entry, Record};
use super::tree::Tree;
use super::versions::Versions;
use super::{copy, overlay};
use crate::disk;
use crate::effect::ChangeSet;
use crate::files::Node;
use crate::recording::Recording;
use crate::store::BlobStore;
use crate::tree::FileState;
use crate::workspace::{Repository, View, Workspace};

/// What a sync works with.
#[derive(Clone)]
pub struct SyncContext {
    /// This is the real project, whose ignore rules decide what counts as a change.
    pub project: Arc<Workspace>,
    pub blobs: Arc<BlobStore>,
}

/// How much of the project a sync looks at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Quick,
    /// It looks inside ignored folders too, which is done once a turn.
    Full,
}

/// A record, with the means to compare it with the disk.
pub struct Syncer {
    pub record: Record,
    /// What commands have changed, while any is running.
    pub for_undo: Option<Recording>,
    pub is_unsaved: bool,
    view: View,
    folder: StageFolder,
    pub versions: Versions,
}

impl Syncer {
    pub fn new(record: Record, view: View, folder: StageFolder) -> Self {
        let versions = Versions {
            project: Tree::new(view.project()),
            view: Tree::new(view.root()),
            pins: folder.pins(),
            journal: folder.journal(),
        };
        Self {
            record,
            for_undo: None,
            is_unsaved: false,
            view,
            folder,
            versions,
        }
    }

    /// An overlay has to be refreshed after `now`, and before this is called.
    pub fn sync(
        &mut self,
        now: SystemTime,
        depth: Depth,
        context: &SyncContext,
    ) -> Result<(), StageError> {
        self.catch_up_view()?;
        self.add_touched(depth, &context.project)?;
        self.record.synced_at = now;
        if depth == Depth::Full {
            self.record.fully_synced_at = now;
        }

        let earlier: Vec<Entry> = self.record.entries.values().cloned().collect();
        let mut has_changed = false;
        for (path, entry) in &mut self.record.entries {
            let for_undo = self
                .for_undo
                .as_mut()
                .map(|recording| (recording, &*context.blobs));
            if self.versions.observe(path, entry, for_undo)? {
                entry.note_change(self.record.idle_at);
                has_changed = true;
            }
        }
        has_changed |= self.rebase_all()?;
        for entry in self
            .record
            .entries
            .values_mut()
            .filter(|entry| !entry.is_change())
        {
            entry.clear_cautions();
        }
        self.record.evidence.has_changed_since_command |= has_changed;
        self.is_unsaved |= !self.record.entries.values().eq(&earlier);
        self.follow_head(&context.project);
        Ok(())
    }

    /// Makes these paths count even if they are ignored, and keeps their cautions for the review.
    pub fn note_written(
        &mut self,
        changes: &ChangeSet,
        view: &Workspace,
    ) -> Result<(), StageError> {
        for file in changes.files() {
            for change in file.by_path() {
                let Some(path) = view.relative(change.location.real()) else {
                    continue;
                };
                let entry = match self.record.entries.entry(path.into()) {
                    btree_map::Entry::Occupied(known) => known.into_mut(),
                    btree_map::Entry::Vacant(new) => {
                        new.insert(self.versions.new_written_entry(path, change.before)?)
                    }
                };
                entry.is_written = true;
                // A file tool works from the present version, so it never writes over a save.
                entry
                    .suspect_version
                    .take_if(|version| is_same_content(version, change.after));
                // A review works out the cautions about content from the content that it shows.
                let lasting = file
                    .cautions
                    .iter()
                    .filter(|caution| !caution.is_about_content());
                for caution in lasting.cloned() {
                    if !entry.cautions.contains(&caution) {
                        entry.cautions.push(caution);
                    }
                }
            }
        }
        self.is_unsaved = true;
        Ok(())
    }

    /// The user may have built their own version since these were written. A build that goes by
    /// times would then take the user's output for that of the staged files.
    pub fn mark_changes_as_new(&self) {
        for (path, entry) in self.record.changes() {
            if entry.staged.digest().is_some() {
                let _ = disk::mark_as_new(&self.view.root().join(path));
            }
        }
    }

    pub fn count_files(&mut self) -> usize {
        let project = &mut self.versions.project;
        self.record.count_files(&self.versions.pins, |path, base| {
            project.state(path).as_ref() == Ok(base)
        })
    }

    pub fn save(&mut self) -> Result<(), StageError> {
        if self.is_unsaved {
            let pins = &mut self.versions.pins;
            pins.sync().map_err(StageError::at(pins.folder()))?;
            self.folder.store(&self.record)?;
            self.versions
                .pins
                .remove_all_but(&self.record.needed_contents());
            self.is_unsaved = false;
        }
        Ok(())
    }

    /// Gives the view the versions that an undo has put into the record.
    fn catch_up_view(&mut self) -> Result<(), StageError> {
        let restored = self
            .record
            .entries
            .iter()
            .filter(|(_, entry)| entry.is_ahead_of_view);
        let wanted: Vec<_> = restored
            .map(|(path, entry)| (path.as_path(), &entry.staged))
            .collect();
        if wanted.is_empty() {
            return Ok(());
        }
        self.versions.write_to_view(&wanted)?;
        for entry in self.record.entries.values_mut() {
            entry.is_ahead_of_view = false;
        }
        self.is_unsaved = true;
        Ok(())
    }

    fn add_touched(&mut self, depth: Depth, project: &Workspace) -> Result<(), StageError> {
        let Record {
            backing,
            entries,
            synced_at,
            fully_synced_at,
            evidence,
            ..
        } = &mut self.record;
        let comparison = Comparison {
            project,
            view: &self.view,
            files: &self.folder.files(),
            is_recorded: &|path| entries.contains_key(path),
            synced_at: *synced_at,
            fully_synced_at: (depth == Depth::Full).then_some(*fully_synced_at),
        };
        let touched = match backing {
            Backing::Overlay { hidden_folders } => overlay::follow(hidden_folders, &comparison)?,
            Backing::Copy { copied, .. } => {
                let (touched, has_copied) = copy::follow(copied, &comparison)?;
                self.is_unsaved |= has_copied;
                evidence.has_changed_since_command |= has_copied;
                touched
            }
        };
        for (path, origin) in touched {
            let entry = self.versions.new_entry(&path, origin);
            entries.insert(path, entry);
            self.is_unsaved = true;
        }
        Ok(())
    }

    /// Returns whether the view was written to. What goes has to go from the inside out, and what
    /// comes has to come from the outside in.
    fn rebase_all(&mut self) -> Result<bool, StageError> {
        let paths: Vec<PathBuf> = self.record.entries.keys().cloned().collect();
        let (coming, going): (Vec<_>, Vec<_>) = paths
            .into_iter()
            .partition(|path| self.versions.project.state(path) != Ok(FileState::Absent));
        let mut is_written = false;
        for path in going.iter().rev().chain(&coming) {
            let Some(entry) = self.record.entries.get_mut(path) else {
                continue;
            };
            if !self.versions.rebase(path, entry)? {
                continue;
            }
            is_written = true;
            entry.saved_at = Some(self.record.synced_at);
            // The write may have brought back folders that the stage had deleted.
            for folder in path.ancestors().skip(1) {
                if let Some(entry) = self.record.entries.get_mut(folder) {
                    self.versions.observe(folder, entry, None)?;
                }
            }
        }
        Ok(is_written)
    }

    fn follow_head(&mut self, project: &Workspace) {
        let evidence = &mut self.record.evidence;
        let head = self
            .view
            .repository()
            .as_ref()
            .and_then(Repository::head_commit);
        if head != evidence.head {
            evidence.has_own_commit =
                head != project.repository().and_then(Repository::head_commit);
            evidence.head = head;
            self.is_unsaved |= evidence.has_own_commit;
        }
    }
}

/// A file tool leaves the mode of a new file to the system, so modes are not compared.
fn is_same_content(state: &FileState, node: &Node) -> bool {
    state.digest() == node.state().digest()
}
