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

    /// A damaged digest gives a path at which there is nothing.
    pub fn path(&self, digest: &Digest) -> PathBuf {
        self.0.join(digest.file_name().unwrap_or("damaged"))
    }

    /// A content that is damaged, or has over `limit` bytes, counts as missing.
    pub fn get(&self, digest: &Digest, limit: u64) -> Option<Vec<u8>> {
        let bytes = files::read_bytes(&self.path(digest), "", limit).ok()??;
        (Digest::of(&bytes) == *digest).then_some(bytes)
    }

    pub fn bulk(&self, digest: &Digest) -> Option<Node> {
        let path = self.path(digest);
        let is_kept = path.symlink_metadata().is_ok();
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
        let name = digest.file_name().ok_or(io::ErrorKind::InvalidData)?;
        let path = dunce::canonicalize(&self.0)?.join(name);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_digest_does_not_stand_for_the_whole_shelf() {
        let folder = tempfile::tempdir().unwrap();
        let kept = folder.path().join("kept");
        std::fs::write(&kept, "").unwrap();
        let shelf = Shelf(folder.path().into());
        let damaged: Digest = serde_json::from_str("\"?\"").unwrap();
        assert!(shelf.put_bulk(&damaged, |_| Ok(())).is_err());
        assert!(shelf.bulk(&damaged).is_none() && kept.exists());
    }
}
