//! Names content by its hash.

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

/// A digest is the SHA-256 of some content, in hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest(String);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        let digits = Sha256::digest(bytes)
            .into_iter()
            .flat_map(|byte| [byte >> 4, byte & 15]);
        Self(
            digits
                .filter_map(|digit| char::from_digit(digit.into(), 16))
                .collect(),
        )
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
