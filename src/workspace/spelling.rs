//! Finds the file that a path means, where the two differ only in ways that nobody can see.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

/// Respells each part of `path` that does not exist, if exactly one entry of its folder looks the
/// same. `resolve` gives the real place of a path.
pub fn as_on_disk(path: &Path, resolve: impl Fn(&Path) -> Option<PathBuf>) -> PathBuf {
    let mut spelled = PathBuf::new();
    for part in path.components() {
        let twin = match part {
            Component::Normal(name) => name
                .to_str()
                .and_then(|name| look_alike(name, &spelled, &resolve)),
            _ => None,
        };
        spelled.push(twin.as_deref().unwrap_or(part.as_os_str()));
    }
    spelled
}

fn look_alike(
    name: &str,
    folder: &Path,
    resolve: impl Fn(&Path) -> Option<PathBuf>,
) -> Option<OsString> {
    // Most names can be spelled in only one way, and cost no look at the disk.
    if name.is_ascii() && !name.contains(' ') {
        return None;
    }
    let folder = resolve(folder)?;
    if folder.join(name).symlink_metadata().is_ok() {
        return None;
    }
    let wanted = fold(name);
    let names = folder
        .read_dir()
        .ok()?
        .flatten()
        .map(|entry| entry.file_name());
    let mut alike = names.filter(|other| other.to_str().is_some_and(|other| fold(other) == wanted));
    let first = alike.next()?;
    alike.next().is_none().then_some(first)
}

fn fold(name: &str) -> String {
    name.nfc()
        .map(|character| {
            if character.is_whitespace() {
                ' '
            } else {
                character
            }
        })
        .collect()
}
