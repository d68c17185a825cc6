//! Puts a path back as it was: a file, a link, a folder or nothing.

use std::fs;
use std::path::Path;

use super::replace::{ReplaceError, transact};
use super::{parent, patiently, sync_folder};
use crate::files::{Node, resolve};

/// Turns `from` into `to`, provided that the path still holds `from`. One of them is absent, or both are files.
pub fn restore(journal: &Path, path: &Path, from: &Node, to: &Node) -> Result<(), ReplaceError> {
    if let Node::File { bytes, mode } = to {
        let old = if let Node::File { bytes, .. } = from { Some(&bytes[..]) } else { None };
        return transact(journal, path, old, bytes, Some(*mode));
    }
    let leads_here = resolve(Path::new(""), parent(path)).is_ok_and(|real| real == parent(path));
    if !leads_here || Node::read(path, "", u64::MAX).ok().as_ref() != Some(from) {
        return Err(ReplaceError::Changed);
    }
    super::fault::check("restore")?;
    match (from, to) {
        (Node::Folder, _) => fs::remove_dir(path)?,
        (_, Node::Folder) => fs::create_dir_all(path)?,
        (_, Node::Link(target)) => fs::create_dir_all(parent(path)).and_then(|()| link(target, path))?,
        // Windows takes a link to a folder for a folder.
        (Node::Link(_), _) if cfg!(windows) && path.is_dir() => fs::remove_dir(path)?,
        _ => patiently(|| fs::remove_file(path))?,
    }
    // It is done and visible: calling it failed now would be untrue.
    let _ = sync_folder(parent(path));
    Ok(())
}

fn link(target: &str, path: &Path) -> std::io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, path);
    #[cfg(windows)]
    match parent(path).join(target).is_dir() {
        true => std::os::windows::fs::symlink_dir(target, path),
        false => std::os::windows::fs::symlink_file(target, path),
    }
}
