//! Takes into the record what the view holds at one path.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::files::ViewFiles;
use crate::conversation::{Caution, WorktreeId};
use crate::files::{FileStamp, Fingerprint, FolderAs, Node, is_package_cache, visit_below};
use crate::recording::Recording;
use crate::stage::book::Book;
use crate::stage::error::StageError;
use crate::stage::index::{Given, Origin};
use crate::stage::record::Entry;
use crate::store::BlobStore;
use crate::tree::{Change, FileState, Role};

/// What has changed is added to this recording, and its earlier contents to this store.
pub type KeptForUndo<'a> = (&'a mut Recording, &'a BlobStore);

/// One look at a view.
pub struct Observer<'a> {
    pub book: &'a mut Book,
    pub view: &'a mut ViewFiles,
    /// With this, what has changed is also recorded for undo.
    pub for_undo: Option<KeptForUndo<'a>>,
    /// The paths that this look has found changed, each with what the view held there before.
    pub changed: BTreeMap<PathBuf, FileState>,
}

impl<'a> Observer<'a> {
    pub fn new(
        book: &'a mut Book,
        view: &'a mut ViewFiles,
        for_undo: Option<KeptForUndo<'a>>,
    ) -> Self {
        Self {
            book,
            view,
            for_undo,
            changed: BTreeMap::new(),
        }
    }

    /// A path that has no entry yet gets one with this role.
    pub fn observe(&mut self, path: &Path, role: Role, folder: FolderAs) -> Result<(), StageError> {
        let fingerprint = self.view.fingerprint(path, folder);
        let known = self.book.record.entries.get(path);
        if known.is_some_and(|entry| entry.is_ahead_of_view || entry.in_view.matches(fingerprint)) {
            return Ok(());
        }
        let found = self.view.read(path, folder);
        let mut entry = match known.cloned() {
            Some(entry) => entry,
            None => match self.new_entry(path, role, folder, found.as_ref().ok())? {
                Some(entry) => entry,
                None => return Ok(()),
            },
        };
        entry.problem = found.as_ref().err().cloned();
        entry.in_view = Fingerprint::default();
        if let Ok(node) = found {
            self.take_version(path, &mut entry, &node)?;
            entry.in_view = fingerprint;
        }
        self.set(path, entry);
        Ok(())
    }

    /// Makes the path's base its staged version again.
    pub fn drop_change(&mut self, path: &Path) {
        let known = self.book.record.entries.get(path);
        let Some(mut entry) = known.filter(|entry| !entry.is_ahead_of_view).cloned() else {
            return;
        };
        let earlier = std::mem::replace(&mut entry.staged, entry.base.clone());
        if earlier != entry.base {
            let base = self.book.pins.node(&entry.base).unwrap_or(Node::Absent);
            self.record_for_undo(path, &entry, earlier, &base);
        }
        entry.problem = None;
        self.set(path, entry);
    }

    pub fn set(&mut self, path: &Path, entry: Entry) {
        if self.book.record.entries.get(path) != Some(&entry) {
            self.book.record.entries.insert(path.into(), entry);
            self.book.is_unsaved = true;
        }
    }

    pub fn update(&mut self, path: &Path, change: impl FnOnce(&mut Entry)) {
        if let Some(mut entry) = self.book.record.entries.get(path).cloned() {
            change(&mut entry);
            self.set(path, entry);
        }
    }

    /// The entry as it was before the path was touched. Returns `None` if it needs none, because the
    /// view still has what it was given.
    fn new_entry(
        &mut self,
        path: &Path,
        role: Role,
        folder: FolderAs,
        found: Option<&Node>,
    ) -> Result<Option<Entry>, StageError> {
        let given = self.view.given(path).copied();
        let in_snapshot = given.filter(|given| given.is_in_snapshot() && folder == FolderAs::Entry);
        let base = match in_snapshot {
            Some(_) => Node::read_any(&self.view.snapshot, path, folder).ok(),
            None => self.users_version_as_base(path, folder, found),
        };
        let base = base.unwrap_or(Node::Absent);
        if found == Some(&base)
            && (in_snapshot.is_some()
                || base.bytes().is_none() && !matches!(base, Node::Bulk(_) | Node::Link(_)))
        {
            if let (Some(given), Some(stamp)) = (given, FileStamp::at(&self.view.own.join(path))) {
                self.view.set_given(
                    path,
                    Given {
                        in_view: Fingerprint::of(&stamp),
                        ..given
                    },
                );
            }
            return Ok(None);
        }
        let state = match (&base, in_snapshot) {
            (Node::File { .. }, Some(_)) => {
                let linked = self.book.pins.share(&base, &self.view.snapshot.join(path));
                linked.map_err(StageError::at(self.book.pins.folder()))?
            }
            (Node::File { .. }, None) => self.book.pin(&base)?,
            // The user's next install may replace what undo has to go back to.
            (Node::Bulk(_), _) if self.for_undo.is_some() && found != Some(&base) => {
                self.book.pin(&base)?
            }
            _ => base.state(),
        };
        Ok(Some(Entry {
            in_project: in_snapshot
                .map(|given| given.in_project)
                .unwrap_or_default(),
            ..Entry::unchanged(state, role)
        }))
    }

    /// No copy is kept of what the view was given at an ignored or a very large path. The project
    /// still has it, unless the user has changed it too. The path then counts as made by both, which
    /// is a conflict.
    fn users_version_as_base(
        &self,
        path: &Path,
        folder: FolderAs,
        found: Option<&Node>,
    ) -> Option<Node> {
        let users = Node::read_any(&self.view.top, path, folder).ok()?;
        if users.is_folder()
            && let Some(own) = found.filter(|found| found.is_folder())
        {
            // A view's folders are always open to their owner, so the modes are not compared.
            return Some(own.clone());
        }
        let mut is_unchanged = self.is_as_given(path);
        if folder == FolderAs::Bulk {
            visit_below(&self.view.top.join(path), &mut |real, _| {
                let counts = !is_package_cache(real);
                let inside = real.strip_prefix(&self.view.top);
                is_unchanged &= !counts || inside.is_ok_and(|inside| self.is_as_given(inside));
                counts && is_unchanged
            });
        }
        (is_unchanged || found == Some(&users)).then_some(users)
    }

    /// Whether the project's file is the one that the view was given.
    pub fn is_as_given(&self, path: &Path) -> bool {
        let Some(stamp) = FileStamp::at(&self.view.top.join(path)) else {
            return false;
        };
        if let Some(given) = self.view.given(path) {
            return given.in_project.matches(Fingerprint::of_copy(&stamp));
        }
        let is_live = |folder: &Path| {
            let given = self.view.given(folder);
            given.is_some_and(|given| given.origin == Origin::Live) && self.is_as_given(folder)
        };
        let view = self.book.record.view.as_ref();
        let merged_at = view.map_or(SystemTime::UNIX_EPOCH, |view| view.merged_at);
        path.ancestors().skip(1).any(is_live)
            && (stamp.kind.is_dir() || stamp.changed.is_some_and(|changed| changed <= merged_at))
    }

    fn take_version(
        &mut self,
        path: &Path,
        entry: &mut Entry,
        node: &Node,
    ) -> Result<(), StageError> {
        let state = node.state();
        if state == entry.staged {
            return Ok(());
        }
        if !state.is_bulk() {
            self.book.pin(node)?;
        }
        let earlier = std::mem::replace(&mut entry.staged, state);
        self.record_for_undo(path, entry, earlier.clone(), node);
        if earlier.is_bulk() && earlier != entry.base {
            self.keep_as_merge_base(entry, node);
        }
        entry
            .cautions
            .retain(|caution| !matches!(caution, Caution::MayLackSave | Caution::NamesCopy));
        if !entry.is_change() {
            entry.cautions.clear();
        } else if self.may_lack_save(entry, node) {
            entry.add_caution(Caution::MayLackSave);
        }
        if self.names_copy(node) {
            entry.add_caution(Caution::NamesCopy);
        }
        self.changed.insert(path.into(), earlier);
        Ok(())
    }

    fn record_for_undo(&mut self, path: &Path, entry: &Entry, earlier: FileState, node: &Node) {
        let Some((recording, blobs)) = &mut self.for_undo else {
            return;
        };
        let from_project = self.book.extent().seen_from_project(path);
        let change = Change {
            by_command: true,
            role: entry.role,
            area: entry.role.area(),
            ..Change::new(from_project, earlier, entry.staged.clone())
        };
        // If the user has made this package too, to go back to nothing would stage its removal.
        let is_made_by_both = matches!(entry.role, Role::Dependency { .. })
            && entry.base == FileState::Absent
            && !node.is_folder()
            && FileStamp::at(&self.view.top.join(path)).is_some();
        if is_made_by_both && change.before == FileState::Absent {
            return recording.warn_of_lost_copy(&change);
        }
        match self.book.pins.node(&change.before) {
            Some(before) => drop(recording.add(change, &before, node, WorktreeId::Stage, blobs)),
            // A job has changed a bulk again. An undo that goes further back does not need the step between.
            None if change.before.is_bulk() => recording.delta.push(change),
            None => recording.warn_of_lost_copy(&change),
        }
    }

    /// The user may change a staged package after the agent has, and undo then needs the agent's version
    /// to tell the two changes apart. Without it, undo names the package and leaves it.
    fn keep_as_merge_base(&mut self, entry: &Entry, node: &Node) {
        let (Some((_, blobs)), Node::Bulk(bulk), Role::Dependency { .. }) =
            (&self.for_undo, node, entry.role)
        else {
            return;
        };
        if let Err(error) = self.book.pins.keep_bulk(bulk, &self.view.for_project) {
            tracing::warn!(%error, "a staged package was not copied");
        }
        if let Some(Node::Bulk(pinned)) = self.book.pins.node(&entry.staged)
            && let Err(why) = blobs.put_bulk(&pinned)
        {
            tracing::warn!(?why, "the history has no copy of a staged package");
        }
    }

    /// A program that read the file before the user's save was merged in may have written that back.
    /// With a job running then, any loss of the save counts. Otherwise only its exact reverse does,
    /// since the agent may have been asked to change those very lines.
    fn may_lack_save(&self, entry: &Entry, node: &Node) -> bool {
        let Some(save) = &entry.last_save else {
            return false;
        };
        let (Some(before), Some(saved)) = (
            self.book.pins.node(&save.before),
            self.book.pins.node(&entry.base),
        ) else {
            return false;
        };
        if save.is_beside_job {
            !node.has_change(&before, &saved)
        } else {
            // The agent may well delete a file that the user has just made.
            *node != Node::Absent && node.has_change(&saved, &before)
        }
    }

    /// Text has been respelled by now, so this finds the binary files that still name the copy.
    fn names_copy(&self, node: &Node) -> bool {
        match node {
            Node::File { bytes, .. } => self.view.for_project.is_named_in(bytes),
            Node::Bulk(bulk) => self.view.for_project.is_named_in_binary_below(&bulk.path),
            _ => false,
        }
    }
}
