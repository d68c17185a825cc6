//! Names content by its hash.

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

/// A digest is the SHA-256 of some content, in hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest(String);

/// Makes the digest of a content that comes in parts.
#[derive(Default)]
pub struct Hasher(Sha256);

impl Hasher {
    pub fn add(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.update(bytes);
    }

    pub fn finish(self) -> Digest {
        let bytes = self.0.finalize().into_iter();
        let digits = bytes.flat_map(|byte| [byte >> 4, byte & 15]);
        Digest(
            digits
                .filter_map(|digit| char::from_digit(digit.into(), 16))
                .collect(),
        )
    }
}

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        let mut hasher = Hasher::default();
        hasher.add(bytes);
        hasher.finish()
    }

    /// The reverse of [`Self::file_name`].
    pub fn from_file_name(name: &str) -> Option<Self> {
        Some(Self(name.into())).filter(|digest| digest.file_name().is_some())
    }

    /// Returns `None` for a digest from a damaged file, which could name any path.
    pub fn file_name(&self) -> Option<&str> {
        let is_sound = self.0.len() == 64 && self.0.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_sound { Some(&self.0) } else { None }
    }

    /// Returns enough of the digest to tell names apart.
    pub fn short(&self) -> &str {
        crate::text::head(&self.0, 16)
    }
}
