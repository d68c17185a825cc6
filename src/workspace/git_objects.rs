//! Reads the contents that a git repository has stored.

use std::path::Path;

use gix_hash::ObjectId;
use gix_object::{FindExt, FindHeader};

/// A repository's store of objects.
pub struct GitObjects(gix_odb::Handle);

impl GitObjects {
    pub fn at(folder: &Path, hash: gix_hash::Kind) -> Option<Self> {
        gix_odb::at(folder, hash).ok().map(Self)
    }

    /// `id` is in hexadecimal.
    pub fn has(&self, id: &str) -> bool {
        let id = ObjectId::from_hex(id.as_bytes());
        id.is_ok_and(|id| self.0.try_header(&id).is_ok_and(|header| header.is_some()))
    }

    /// A commit's tree and its parents. Returns `None` for any other object.
    pub fn commit(&self, id: ObjectId) -> Option<(ObjectId, Vec<ObjectId>)> {
        let mut buffer = Vec::new();
        let commit = self.0.find_commit(&id, &mut buffer).ok()?;
        Some((commit.tree(), commit.parents().collect()))
    }

    /// Shows the name and the id of each entry, and whether it is a tree itself.
    pub fn visit_tree(&self, id: ObjectId, mut visit: impl FnMut(&[u8], ObjectId, bool)) {
        let mut buffer = Vec::new();
        let entries = self
            .0
            .find_tree_iter(&id, &mut buffer)
            .into_iter()
            .flatten();
        for entry in entries
            .map_while(Result::ok)
            .filter(|entry| !entry.mode.is_commit())
        {
            visit(entry.filename, entry.oid.into(), entry.mode.is_tree());
        }
    }

    /// Returns `None` for a file that git does not have, or that has over `limit` bytes.
    pub fn read(&self, id: ObjectId, limit: u64) -> Option<Vec<u8>> {
        if id.kind() != self.0.store_ref().object_hash() {
            return None;
        }
        self.0
            .try_header(&id)
            .ok()?
            .filter(|header| header.size <= limit)?;
        Some(self.0.find_blob(&id, &mut Vec::new()).ok()?.data.to_vec())
    }
}
