//! Keeps what is known of each path, by folder, so that a scan of some folders can tell what is
//! gone from them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashMap;

use super::changed_folders::ChangedFolders;
use crate::conversation::NotCovered;
use crate::files::FileStamp;
use crate::tree::FileState;

/// Where a path's content can be had from.
#[derive(Clone, Debug)]
pub enum KeptIn {
    /// A file's bytes are in the blob store. A folder or a link needs no more than its state.
    Known(FileState),
    Git(gix_hash::ObjectId),
    /// The content cannot be had, for this reason.
    Nowhere(NotCovered),
}

/// What is known of one path.
pub struct Item {
    pub stamp: FileStamp,
    pub source: KeptIn,
    /// The file was so fresh that a later change could leave the same stamp.
    pub is_stamp_unsure: bool,
    /// The running scan has come across this path.
    visited: AtomicBool,
}

impl Item {
    pub fn new(stamp: FileStamp, source: KeptIn, is_stamp_unsure: bool) -> Self {
        Self {
            stamp,
            source,
            is_stamp_unsure,
            visited: false.into(),
        }
    }

    pub fn visit(&self) {
        self.visited.store(true, Ordering::Relaxed);
    }
}

/// The items of each folder, by name. Paths start at the workspace's root.
#[derive(Default)]
pub struct Items(HashMap<PathBuf, HashMap<OsString, Item>>);

impl Items {
    pub fn get(&self, path: &Path) -> Option<&Item> {
        self.0.get(path.parent()?)?.get(path.file_name()?)
    }

    pub fn insert(&mut self, path: &Path, item: Item) {
        if let (Some(folder), Some(name)) = (path.parent(), path.file_name()) {
            self.0
                .entry(folder.into())
                .or_default()
                .insert(name.into(), item);
        }
    }

    pub fn remove(&mut self, path: &Path) {
        if let (Some(folder), Some(name)) = (path.parent(), path.file_name())
            && let Some(items) = self.0.get_mut(folder)
        {
            items.remove(name);
            if items.is_empty() {
                self.0.remove(folder);
            }
        }
    }

    pub fn retain(&mut self, keeps: impl Fn(&Path, &Item) -> bool) {
        for (folder, items) in &mut self.0 {
            items.retain(|name, item| keeps(&folder.join(name), item));
        }
    }

    /// Returns the paths in the changed folders that a scan did not visit, and clears the marks of
    /// the others.
    pub fn take_unvisited(&self, changed: &ChangedFolders) -> Vec<PathBuf> {
        let mut unvisited = Vec::new();
        for (folder, items) in self.0.iter().filter(|(folder, _)| changed.lists(folder)) {
            for (name, item) in items {
                if !item.visited.swap(false, Ordering::Relaxed) {
                    unvisited.push(folder.join(name));
                }
            }
        }
        unvisited
    }
}
