//! Holds a stage's record together with the contents that it names.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::error::StageError;
use super::folder::StageFolder;
use super::record::{Entry, Record, ViewKind};
use crate::disk;
use crate::files::{Bulk, Fingerprint, FolderAs, Node, Respelling};
use crate::store::Pins;
use crate::tree::FileState;
use crate::workspace::{Extent, Workspace};

/// These words say why a path cannot be taken whose content is no longer pinned.
pub const CONTENT_IS_GONE: &str = "its stored content is gone";

/// A record, its pinned contents, and the real project that it is about.
pub struct Book {
    pub record: Record,
    pub pins: Pins,
    pub folder: StageFolder,
    pub workspace: Arc<Workspace>,
    pub is_unsaved: bool,
}

impl Book {
    /// A stage that is not stored yet has an empty record.
    pub fn load(folder: &StageFolder, workspace: Arc<Workspace>) -> Result<Self, StageError> {
        let mut record = folder.load()?.unwrap_or_default();
        record.version = disk::FORMAT;
        move_to_extent(&mut record, workspace.extent())?;
        Ok(Self {
            record,
            pins: folder.pins(),
            folder: folder.clone(),
            workspace,
            is_unsaved: false,
        })
    }

    pub fn extent(&self) -> &Extent {
        self.workspace.extent()
    }

    /// On a full disk, the stage's reserve makes room for the record.
    pub fn save(&mut self) -> Result<(), StageError> {
        if self.is_unsaved {
            self.pins
                .sync()
                .map_err(StageError::at(self.pins.folder()))?;
            self.folder
                .with_reserve(|| self.folder.store(&self.record))?;
            self.is_unsaved = false;
        }
        Ok(())
    }

    /// This has to follow a save, since the stored record may still name what goes.
    pub fn drop_unneeded_contents(&self) {
        if !self.is_unsaved {
            self.pins.remove_all_but(&self.record.needed_contents());
        }
    }

    /// A stage with no changes begins anew, on whichever branch the project is on.
    pub fn note_branch_if_empty(&mut self) {
        if !self.record.holds_work() {
            self.record.branch = self.present_branch();
        }
    }

    /// A sentence for a user who has switched branches since the stage began.
    pub fn note_on_branch(&self) -> Option<String> {
        let (earlier, now) = (self.record.branch.as_ref()?, self.present_branch());
        let place = match &now {
            Some(now) if now == earlier => return None,
            Some(now) => now,
            None => "no branch",
        };
        Some(format!(
            "The stage began on {earlier}, and your project is now on {place}."
        ))
    }

    fn present_branch(&self) -> Option<String> {
        let name = self.workspace.repository()?.branch_ref()?;
        Some(name.strip_prefix("refs/heads/")?.into())
    }

    /// What each changed path holds. The paths start at the project.
    pub fn staged_states(&self) -> BTreeMap<PathBuf, FileState> {
        let entries = self.record.entries.iter();
        entries
            .filter(|(_, entry)| entry.is_change())
            .map(|(path, entry)| (self.extent().seen_from_project(path), entry.staged.clone()))
            .collect()
    }

    /// This changes with each staged file, and with the user's version of each.
    pub fn stamp(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for (path, entry) in self.record.entries_with_work() {
            (
                Fingerprint::below(&self.extent().top, path).named(path),
                &entry.staged,
            )
                .hash(&mut hasher);
        }
        hasher.finish()
    }

    /// Keeps a content for as long as the record names it.
    pub fn pin(&mut self, node: &Node) -> Result<FileState, StageError> {
        self.pins
            .keep(node)
            .map_err(StageError::at(self.pins.folder()))
    }

    /// The way from what the view's files say to what the project's would.
    pub fn respelling_for_project(&self) -> Respelling {
        match self.record.view.as_ref().map(|view| &view.kind) {
            Some(ViewKind::CopyAt(copy)) => Respelling::new(copy, &self.extent().top),
            _ => Respelling::default(),
        }
    }

    /// What the stage has at the path of this entry. Returns `None` if that is no longer kept.
    pub fn staged(&self, path: &Path, entry: &Entry) -> Option<Node> {
        let pinned = self.pins.node(&entry.staged);
        match &entry.staged {
            FileState::Bulk(digest) if pinned.is_none() => Some(Node::Bulk(Bulk {
                digest: digest.clone(),
                path: self.in_own_files(path)?,
            })),
            _ => pinned,
        }
    }

    /// The files in this entry's package that are as a file tool has left them.
    pub fn edits_in_package(&self, path: &Path, entry: &Entry) -> Vec<PathBuf> {
        if entry.written_inside.is_empty() {
            return Vec::new();
        }
        let Some(Node::Bulk(package)) = self.staged(path, entry) else {
            return Vec::new();
        };
        let respelling = self.respelling_for_project();
        let mut edits = Vec::new();
        for (file, versions) in &entry.written_inside {
            let staged = Node::read_respelled(&package.path, file, FolderAs::Entry, &respelling);
            if staged.is_ok_and(|staged| versions.contains(&staged.state())) {
                edits.push(path.join(file));
            }
        }
        edits
    }

    /// Gives the record a copy of its own of a bulk that only the view has, spelled for the project.
    pub fn pin_bulk(&mut self, path: &Path) -> Result<(), StageError> {
        let entry = self
            .record
            .entries
            .get(path)
            .filter(|entry| entry.staged.is_bulk());
        if let Some(Node::Bulk(bulk)) = entry.and_then(|entry| self.staged(path, entry)) {
            let pinned = self.pins.keep_bulk(&bulk, &self.respelling_for_project());
            pinned.map_err(StageError::at(&bulk.path))?;
        }
        Ok(())
    }

    /// A bulk that names the copy has to be respelled before anyone copies it.
    pub fn pin_bulk_of_copy(&mut self, path: &Path) -> Result<(), StageError> {
        match self.record.view.as_ref().map(|view| &view.kind) {
            Some(ViewKind::CopyAt(_)) => self.pin_bulk(path),
            _ => Ok(()),
        }
    }

    /// What the project holds at the path of this entry. An error is a few words on why that cannot
    /// be read.
    pub fn users_version(&self, path: &Path, entry: &Entry) -> Result<Node, String> {
        let folder = entry.folder_as();
        Node::read_any(&self.extent().top, path, folder)
    }

    /// Whether the project is known to hold this entry's base, without reading it.
    pub fn project_has_base(&self, path: &Path, entry: &Entry) -> bool {
        !entry.is_bulk()
            && entry
                .in_project
                .matches(Fingerprint::below(&self.extent().top, path))
    }

    /// What the path holds once both the stage's change and the user's version are in it. Returns
    /// `None` on a conflict.
    pub fn merge(&self, entry: &Entry, staged: &Node, users: &Node) -> Option<Node> {
        if users.state() == entry.base {
            return Some(staged.clone());
        }
        let Some(base) = self.pins.node(&entry.base) else {
            return (users == staged).then(|| users.clone());
        };
        let earlier = entry
            .before_overlap
            .as_ref()
            .and_then(|state| self.pins.node(state));
        let with_overlap = earlier.and_then(|earlier| Node::merge(&earlier, users, &base));
        Node::merge(&base, with_overlap.as_ref().unwrap_or(users), staged)
    }

    /// Where the view's own files have this path, which they may have from before a move of the
    /// project within its repository.
    fn in_own_files(&self, path: &Path) -> Option<PathBuf> {
        let then = Extent::new(Path::new(""), &self.record.view.as_ref()?.package);
        Some(
            self.folder
                .files()
                .join(then.follow(path, self.extent().package())?),
        )
    }
}

/// The project may have been moved within its repository, or have got one above it.
fn move_to_extent(record: &mut Record, now: &Extent) -> Result<(), StageError> {
    if record.package == now.package() {
        return Ok(());
    }
    let mut entries = std::mem::take(&mut record.entries);
    entries.retain(|path, entry| entry.holds_work() || path.starts_with(&record.package));
    for (path, entry) in entries {
        let Some(moved) = now.follow(&path, &record.package) else {
            return Err(StageError::OutOfRepository(path));
        };
        record.entries.insert(moved, entry);
    }
    record.package = now.package().into();
    Ok(())
}
