//! Finds the bytes that a digest stands for.

use std::sync::Arc;

use foldhash::HashMap;

use super::digest::Digest;

/// The contents that a merge can use: those that were added here, and then those of a store. So a
/// content whose stored copy is gone can still be had from a file, as after a rename.
pub struct Contents<'a> {
    at_hand: HashMap<Digest, Arc<Vec<u8>>>,
    stored: &'a dyn Fn(&Digest) -> Option<Vec<u8>>,
}

impl Default for Contents<'_> {
    fn default() -> Self {
        Self::over(&|_| None)
    }
}

impl<'a> Contents<'a> {
    pub fn over(stored: &'a dyn Fn(&Digest) -> Option<Vec<u8>>) -> Self {
        Self {
            at_hand: HashMap::default(),
            stored,
        }
    }

    pub fn add(&mut self, bytes: Arc<Vec<u8>>) -> Digest {
        let digest = Digest::of(&*bytes);
        self.at_hand.insert(digest.clone(), bytes);
        digest
    }

    pub fn get(&self, digest: &Digest) -> Option<Arc<Vec<u8>>> {
        match self.at_hand.get(digest) {
            Some(bytes) => Some(Arc::clone(bytes)),
            None => (self.stored)(digest).map(Arc::new),
        }
    }
}

#[cfg(test)]
impl Contents<'_> {
    /// Makes the state that a table names in few letters: `-` for nothing, `dir:755`, `link:target`,
    /// or a file's text with `|` for each line end, and `*` in front if it is executable.
    pub fn state(&mut self, short: &str) -> super::FileState {
        use super::FileState;
        if short == "-" {
            FileState::Absent
        } else if let Some(mode) = short.strip_prefix("dir:") {
            FileState::Folder {
                mode: u32::from_str_radix(mode, 8).ok(),
            }
        } else if let Some(target) = short.strip_prefix("link:") {
            FileState::Link(target.into())
        } else {
            let text = short.trim_start_matches('*').replace('|', "\r\n");
            FileState::File {
                digest: self.add(Arc::new(text.into())),
                mode: if short.starts_with('*') { 0o755 } else { 0o644 },
            }
        }
    }
}
