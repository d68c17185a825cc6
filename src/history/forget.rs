//! Removes the stored contents that only a deleted session needed.

use std::path::Path;

use foldhash::HashSet;
use regex::bytes::Regex;

use crate::files::{entries_in, has_extension};
use crate::project::Project;
use crate::store::BlobStore;
use crate::tree::Digest;

/// The contents that one session names, as they were read before it was deleted.
pub struct Forgetting {
    project: Project,
    blobs: BlobStore,
    named: HashSet<Digest>,
}

impl Forgetting {
    pub fn begin(project: &Project, session: &str) -> Self {
        let blobs = BlobStore::new(project.data_folder(), 0);
        Self {
            named: digests_in(&project.session_folder(session), &blobs),
            project: project.clone(),
            blobs,
        }
    }

    /// The session has to be gone by now.
    pub fn finish(self) {
        let mut needed = HashSet::default();
        for other in entries_in(&self.project.sessions_folder()) {
            needed.extend(digests_in(&other.path(), &self.blobs));
        }
        // A spare belongs to no session, and is made again when it is needed.
        let unneeded = self.named.into_iter().chain(self.blobs.spares());
        for digest in unneeded.filter(|digest| !needed.contains(digest)) {
            self.blobs.remove(&digest);
        }
    }
}

/// Whatever looks like a digest counts, so this reads every format, and damaged records too.
fn digests_in(session: &Path, blobs: &BlobStore) -> HashSet<Digest> {
    let mut digests = HashSet::default();
    let Ok(pattern) = Regex::new(r#"("list":\{"digest":)?"([0-9a-f]{64})""#) else {
        return digests;
    };
    let messages = entries_in(session).filter(|entry| has_extension(&entry.path(), &["json"]));
    for record in messages.chain(entries_in(&session.join(crate::recording::LOGS_FOLDER))) {
        let mut waiting = Vec::from_iter(std::fs::read(record.path()));
        while let Some(bytes) = waiting.pop() {
            for found in pattern.captures_iter(&bytes) {
                let digest = Digest::from_file_name(&String::from_utf8_lossy(&found[2]));
                if let (Some(list), Some(_)) = (&digest, found.get(1)) {
                    waiting.extend(blobs.get(list));
                }
                digests.extend(digest);
            }
        }
    }
    digests
}
