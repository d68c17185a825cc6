//! Keeps the bulks that an apply, an undo, a discard or a staged command has replaced, such as the old
//! version of a package. They have a quota of their own, since one install can be larger than all other
//! history.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::shelf::Shelf;
use crate::disk;
use crate::files::{Bulk, FileStamp, Node, Respelling, entries_in, size_of};
use crate::tree::Digest;

/// A younger bulk stays whatever its size, so that a large install can be undone too.
const ALWAYS_KEPT: Duration = Duration::from_secs(24 * 60 * 60);

/// The shelf of bulks.
#[derive(Debug)]
pub struct Bulks(Shelf);

impl Bulks {
    pub fn new(folder: PathBuf) -> Self {
        Self(Shelf(folder))
    }

    pub fn get(&self, digest: &Digest) -> Option<Node> {
        self.0.bulk(digest)
    }

    /// Its files are about to be deleted, so the copy shares them where it can.
    pub fn keep(&self, bulk: &Bulk) -> io::Result<()> {
        if bulk.path == self.0.path(&bulk.digest) {
            return Ok(());
        }
        self.0
            .put_bulk(&bulk.digest, |kept| disk::link_tree(&bulk.path, kept))
    }

    /// Has `make` fill a path that is free, and keeps the bulk that it has made there.
    pub fn make(&self, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<Digest> {
        disk::make_private_folder(self.0.folder())?;
        let path = dunce::canonicalize(self.0.folder())?.join(disk::temporary_name());
        let kept = make(&path).and_then(|()| {
            let Bulk { digest, .. } = Bulk::read(&path, &Respelling::default())?;
            self.0
                .put_bulk(&digest, |kept| disk::link_tree(&path, kept))?;
            Ok(digest)
        });
        let _ = disk::remove_tree(&path);
        kept
    }

    pub fn sync(&self) -> io::Result<()> {
        // A recording can name a bulk of which there is no copy, and the folder comes with the first copy.
        if !self.0.folder().exists() {
            return Ok(());
        }
        disk::sync_file_systems(&[self.0.folder().into()])
    }

    pub fn trim(&self, quota: u64) {
        let entries = entries_in(self.0.folder());
        let with_age = |path: PathBuf| {
            Some((
                FileStamp::at(&path)?.changed?.elapsed().unwrap_or_default(),
                path,
            ))
        };
        let mut newest_first = Vec::from_iter(entries.filter_map(|entry| with_age(entry.path())));
        newest_first.sort();
        let mut bytes: u64 = 0;
        for (_, path) in newest_first
            .into_iter()
            .filter(|(age, _)| *age > ALWAYS_KEPT)
        {
            bytes = bytes.saturating_add(size_of(&path, quota));
            if bytes > quota || disk::is_temporary(&path) {
                let _ = disk::remove_tree(&path);
            }
        }
    }
}
