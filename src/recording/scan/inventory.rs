//! Holds the list of a workspace's paths before a command, with where each content can be had.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::copier::Copier;
use super::git_index::GitIndex;
use super::item::{Item, KeptIn};
use super::listing::{LeavesOut, Listing, list};
use super::spares::Spares;
use crate::conversation::GitData;
use crate::disk;
use crate::files::{FileStamp, Fingerprint};
use crate::recording::context::RecordContext;
use crate::tree::{FileState, StoredName};
use crate::workspace::{Repository, git_folder_of, read_git_data};

/// A workspace as it was before the latest command. Paths start at its root.
#[derive(Default)]
pub struct Inventory {
    pub items: HashMap<PathBuf, Item>,
    /// Each git folder's data, by the path that a change would name.
    pub git_folders: HashMap<PathBuf, GitData>,
    /// The listing began at the first of these times, and ended at the second.
    pub listed: Option<(SystemTime, SystemTime)>,
    /// These are the lengths of the spares that are copies.
    copies: HashMap<PathBuf, u64>,
    ready: Option<SystemTime>,
    index: Option<GitIndex>,
    is_stored: bool,
}

/// An inventory as it is stored, in case redraft is killed during the command.
#[derive(Serialize, Deserialize)]
struct Stored {
    version: u64,
    items: Vec<(StoredName, Item)>,
    git_folders: Vec<(StoredName, GitData)>,
}

impl Inventory {
    /// How long ago a command could start.
    pub fn age(&self) -> Duration {
        self.ready
            .and_then(|ready| ready.elapsed().ok())
            .unwrap_or_default()
    }

    /// Lists the workspace. What was left out before stays so, wherever it has been moved.
    pub fn list(
        &self,
        context: &RecordContext,
        leaves_out: LeavesOut,
        stop: &CancellationToken,
    ) -> Option<Listing> {
        let unlisted = Vec::from_iter(
            self.items
                .iter()
                .filter(|(_, item)| item.kept == KeptIn::Unlisted),
        );
        let was_unlisted = |path: &Path, stamp: &FileStamp| {
            unlisted.iter().any(|(earlier, item)| match item.stamp {
                Some(earlier) => stamp.is_moved(&earlier),
                None => path == *earlier,
            })
        };
        list(&context.workspace, was_unlisted, leaves_out, stop)
    }

    /// Brings the inventory up to date, and keeps what git does not have.
    pub fn refresh(&mut self, context: &RecordContext, stop: &CancellationToken) {
        let began = SystemTime::now();
        let spares = Spares::of(context);
        if self.listed.is_none() {
            spares.remove_all();
        }
        let Some(listing) = self.list(context, LeavesOut::LargeOnes, stop) else {
            return;
        };
        self.listed = Some((began, SystemTime::now()));
        self.refresh_index(context);
        self.drop_outdated(&listing, &spares, context);
        self.read_git_folders(&listing, context);

        let mut missing = Vec::from_iter(listing.entries);
        missing.retain(|(path, _)| !self.items.contains_key(path));
        // Where room is short, the small files are the ones that a person wrote.
        missing.sort_unstable_by_key(|(_, stamp)| stamp.length);
        self.copies.retain(|path, _| self.items.contains_key(path));
        let mut copier = Copier::new(context, self.index.as_ref(), &spares, &mut self.copies);
        for (path, stamp) in missing {
            if stop.is_cancelled() {
                return;
            }
            let kept = match stamp.kind.is_dir() && listing.unlisted.contains(&path) {
                true => KeptIn::Unlisted,
                false => copier.secure(&path, &stamp),
            };
            let is_unsure = !stamp.kind.is_dir() && stamp.is_too_fresh(began);
            let item = Item {
                fingerprint: if is_unsure {
                    Fingerprint::default()
                } else {
                    Fingerprint::of_copy(&stamp)
                },
                inode: stamp.inode,
                stamp: Some(stamp),
                kept,
            };
            self.items.insert(path, item);
            self.is_stored = false;
        }
        self.ready = Some(SystemTime::now());
    }

    /// Git may drop at any time what its index no longer has, so those items go.
    fn refresh_index(&mut self, context: &RecordContext) {
        let repository = Repository::find(context.workspace.root());
        if let (Some(index), Some(repository)) = (&self.index, &repository)
            && index.is_current(repository)
        {
            return;
        }
        let index = repository.and_then(|found| GitIndex::read(&found, context.workspace.root()));
        let count = self.items.len();
        self.items.retain(|path, item| match &item.kept {
            KeptIn::Git { object, .. } => index.iter().any(|index| index.has(path, object)),
            _ => true,
        });
        self.is_stored &= count == self.items.len();
        self.index = index;
    }

    /// Keeps only the items that are still true, and whose contents can still be had.
    fn drop_outdated(&mut self, listing: &Listing, spares: &Spares, context: &RecordContext) {
        context.blobs.release_spares();
        let count = self.items.len();
        self.items.retain(|path, item| {
            let is_unchanged = listing
                .entries
                .get(path)
                .is_some_and(|now| item.is_unchanged(now));
            let is_unlisted = || listing.unlisted.contains(path);
            let is_safe = is_unchanged
                && match &item.kept {
                    KeptIn::Known(FileState::Folder { .. }) => !is_unlisted(),
                    KeptIn::Known(state) => state
                        .digest()
                        .is_none_or(|digest| context.blobs.hold(digest)),
                    KeptIn::Git { .. } | KeptIn::Spares(_) => true,
                    KeptIn::Nowhere(..) => false,
                    KeptIn::Unlisted => is_unlisted(),
                };
            if !is_safe && matches!(item.kept, KeptIn::Spares(_)) {
                spares.remove(path);
            }
            is_safe
        });
        self.is_stored &= count == self.items.len();
    }

    fn read_git_folders(&mut self, listing: &Listing, context: &RecordContext) {
        let read = |real: PathBuf| (context.workspace.recorded_path(&real), read_git_data(&real));
        let now = git_folders_in(listing, context)
            .into_iter()
            .map(read)
            .collect();
        self.is_stored &= self.git_folders == now;
        self.git_folders = now;
    }

    /// Without this file, the worst is that a command cannot be undone after a kill.
    pub fn store(&mut self, file: &Path) {
        if self.is_stored && file.exists() {
            return;
        }
        fn named<T: Clone>(all: &HashMap<PathBuf, T>) -> Vec<(StoredName, T)> {
            let one =
                |(path, value): (&PathBuf, &T)| (StoredName::of_path(path.clone()), value.clone());
            all.iter().map(one).collect()
        }
        let stored = Stored {
            version: disk::FORMAT,
            items: named(&self.items),
            git_folders: named(&self.git_folders),
        };
        let bytes = serde_json::to_vec(&stored).unwrap_or_default();
        self.is_stored = disk::store_unsynced(file, &bytes).is_ok();
        if !self.is_stored {
            let _ = disk::remove_unsynced(file);
        }
    }

    pub fn load(file: &Path) -> Option<Self> {
        fn by_path<T>(all: Vec<(StoredName, T)>) -> HashMap<PathBuf, T> {
            all.into_iter()
                .map(|(name, value)| (name.into_path(), value))
                .collect()
        }
        let stored: Stored = disk::load_record(file)?;
        let time = FileStamp::at(file)?.modified?;
        Some(Self {
            items: by_path(stored.items),
            git_folders: by_path(stored.git_folders),
            listed: Some((time, time)),
            ..Self::default()
        })
    }
}

/// The real paths of the git folders in a listing, and of the workspace's own wherever that lies.
pub fn git_folders_in(listing: &Listing, context: &RecordContext) -> BTreeSet<PathBuf> {
    let root = context.workspace.root();
    let mut folders = BTreeSet::new();
    for head in listing.entries.keys().filter(|path| path.ends_with("HEAD")) {
        let folder = git_folder_of(head, None).filter(|folder| Some(*folder) == head.parent());
        folders.extend(folder.map(|folder| root.join(folder)));
    }
    if let Some(own) = Repository::find(root) {
        let both = [own.common_folder(), own.git_folder];
        folders.extend(both.into_iter().flat_map(dunce::canonicalize));
    }
    folders
}
