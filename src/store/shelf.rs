//! Keeps contents in one folder, each in a file that is named by its digest.

use std::io;
use std::path::{Path, PathBuf};

use crate::files::{Bulk, Node};
use crate::tree::Digest;
use crate::{disk, files};

/// One folder of the store. A content is not durable until [`Self::sync`]. That is safe, because
/// every read checks the digest.
#[derive(Debug)]
pub struct Shelf(pub PathBuf);

impl Shelf {
    pub fn folder(&self) -> &Path {
        &self.0
    }

    pub fn path(&self, digest: &Digest) -> PathBuf {
        self.0.join(digest.file_name().unwrap_or_default())
    }

    /// A content that is damaged, or has over `limit` bytes, counts as missing.
    pub fn get(&self, digest: &Digest, limit: u64) -> Option<Vec<u8>> {
        let bytes = files::read_bytes(&self.path(digest), "", limit).ok()??;
        (Digest::of(&bytes) == *digest).then_some(bytes)
    }

    pub fn bulk(&self, digest: &Digest) -> Option<Node> {
        let path = self.path(digest);
        let is_kept = digest.file_name().is_some() && path.symlink_metadata().is_ok();
        is_kept.then(|| {
            Node::Bulk(Bulk {
                digest: digest.clone(),
                path,
            })
        })
    }

    /// Has `copy` make a bulk at a path that is free, and puts that on the shelf.
    pub fn put_bulk(
        &self,
        digest: &Digest,
        copy: impl FnOnce(&Path) -> io::Result<()>,
    ) -> io::Result<()> {
        disk::make_private_folder(&self.0)?;
        let path = dunce::canonicalize(&self.0)?.join(digest.file_name().unwrap_or_default());
        disk::remove_tree(&path)?;
        disk::replace_with(&path, copy)
    }

    pub fn sync<'a>(&self, digests: impl IntoIterator<Item = &'a Digest>) -> io::Result<()> {
        let paths: Vec<_> = digests
            .into_iter()
            .map(|digest| self.path(digest))
            .collect();
        disk::sync_files(&self.0, &paths)
    }
}
