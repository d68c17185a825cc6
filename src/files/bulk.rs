//! Defines a folder or a very large file that is handled as one whole, and never read into memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use super::below::is_package_cache;
use super::respelling::Respelling;
use super::stamp::mode;
use crate::tree::{Digest, Hasher};

/// One such whole. Two are equal if they hold the same, wherever they lie.
#[derive(Clone, Debug, Eq)]
pub struct Bulk {
    pub digest: Digest,
    /// Its content can be copied from here. Whoever does that checks the copy against the digest.
    pub path: PathBuf,
}

impl PartialEq for Bulk {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Bulk {
    /// The digest is that of a copy which is made with this respelling.
    pub fn read(path: &Path, respelling: &Respelling) -> io::Result<Self> {
        Ok(Self {
            digest: digest(path, respelling)?,
            path: path.into(),
        })
    }
}

fn digest(path: &Path, respelling: &Respelling) -> io::Result<Digest> {
    let found = path.symlink_metadata()?;
    let mut hasher = Hasher::default();
    if found.is_dir() {
        hasher.add("folder\0");
        let mut entries = path.read_dir()?.collect::<io::Result<Vec<_>>>()?;
        entries.sort_by_cached_key(|entry| entry.file_name());
        for entry in entries {
            let kind = entry.file_type()?;
            let has_content = kind.is_file() || kind.is_dir() || kind.is_symlink();
            if has_content && counts_in_bulk(&entry.path()) {
                hasher.add(entry.file_name().as_encoded_bytes());
                hasher.add("\0");
                let inner = digest(&entry.path(), respelling)?;
                hasher.add(inner.file_name().unwrap_or_default());
            }
        }
    } else if found.is_symlink() {
        hasher.add("link\0");
        let target = respelling.link(path.read_link()?);
        hasher.add(target.as_os_str().as_encoded_bytes());
    } else {
        hasher.add(format!("file {:o}\0", mode(&found)));
        match respelling.file(path, found.len())? {
            Some(text) => hasher.add(text),
            None => add_file(path, &mut hasher)?,
        }
    }
    Ok(hasher.finish())
}

/// Whether a change at this path makes another bulk of the folder around it.
pub fn counts_in_bulk(path: &Path) -> bool {
    !is_package_cache(path) && !is_note_of_installer(path)
}

/// uv notes the times of a project's files when it installs that, and a stage has other times. So it
/// installs the project again there, which changes nothing but these two files.
fn is_note_of_installer(path: &Path) -> bool {
    // The folder's own name must not count, since a copy of it may have any.
    (path.ends_with("uv_cache.json") || path.ends_with("RECORD"))
        && path.with_file_name("uv_cache.json").exists()
}

fn add_file(path: &Path, hasher: &mut Hasher) -> io::Result<()> {
    let mut file = BufReader::with_capacity(64 * 1024, File::open(path)?);
    loop {
        let part = file.fill_buf()?;
        if part.is_empty() {
            return Ok(());
        }
        hasher.add(part);
        let length = part.len();
        file.consume(length);
    }
}
