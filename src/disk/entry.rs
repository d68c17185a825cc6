//! Makes the changes to a folder's entries that take one system call, and so need no note in the
//! journal. The caller makes them durable.

use std::ffi::OsStr;
use std::path::Path;
use std::{fs, io};

use super::calls::{self, parent};
use super::error::ReplaceError;
use super::fault;
use crate::files::{Node, is_real};

/// With these bits, its owner can list a folder and change what is in it.
pub const OPEN_TO_OWNER: u32 = 0o700;

/// The same node, which its owner can fill if it is a folder.
pub fn opened(node: &Node) -> Node {
    match node {
        Node::Folder { mode } => Node::Folder {
            mode: mode.map(|mode| mode | OPEN_TO_OWNER),
        },
        other => other.clone(),
    }
}

/// Makes or removes a folder or a link, sets a folder's mode, or removes a file.
pub fn replace(target: &Path, from: &Node, to: &Node) -> Result<(), ReplaceError> {
    expect(target, from)?;
    fault::check("replace entry")?;
    match (from, to) {
        (Node::Folder { .. }, Node::Folder { mode }) => set_folder_mode(target, *mode)?,
        (Node::Folder { .. }, _) => fs::remove_dir(target)?,
        (_, Node::Folder { mode }) => {
            fs::create_dir_all(target)?;
            // The folder is there now, and some file systems have no modes.
            let _ = set_folder_mode(target, *mode);
        }
        (_, Node::Link(destination)) => {
            fs::create_dir_all(parent(target))?;
            make_link(destination, target)?;
        }
        // Windows takes a link to a folder for a folder.
        (Node::Link(_), _) if cfg!(windows) && target.is_dir() => fs::remove_dir(target)?,
        _ => calls::retry_if_busy(|| fs::remove_file(target))?,
    }
    Ok(())
}

/// Gives the file at `twin`, which has to hold `content`, the further name `target`.
pub fn hard_link(twin: &Path, target: &Path, content: &Node) -> Result<(), ReplaceError> {
    expect(twin, content)?;
    expect(target, &Node::Absent)?;
    fault::check("replace entry")?;
    fs::create_dir_all(parent(target))?;
    fs::hard_link(twin, target)?;
    Ok(())
}

/// Renames whatever is at `from` to `to`, where nothing may be.
pub fn rename(from: &Path, to: &Path) -> Result<(), ReplaceError> {
    if !is_real(parent(from)) || from.symlink_metadata().is_err() {
        return Err(ReplaceError::Changed);
    }
    expect(to, &Node::Absent)?;
    fs::create_dir_all(parent(to))?;
    calls::rename(from, to)?;
    Ok(())
}

/// Whether this process may add entries to the folder and remove them.
pub fn may_write_in(folder: &Path) -> bool {
    #[cfg(unix)]
    return rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_ok();
    #[cfg(not(unix))]
    return folder.is_dir();
}

/// Whether this process may change the folder's mode, and so open it for a while.
pub fn is_owned(folder: &Path) -> bool {
    #[cfg(unix)]
    return folder.metadata().is_ok_and(|found| {
        std::os::unix::fs::MetadataExt::uid(&found) == rustix::process::geteuid().as_raw()
    });
    #[cfg(not(unix))]
    return folder.is_dir();
}

fn expect(path: &Path, node: &Node) -> Result<(), ReplaceError> {
    let is_as_expected = Node::read(path, "", u64::MAX).is_ok_and(|found| found == *node);
    if is_as_expected && is_real(parent(path)) {
        Ok(())
    } else {
        Err(ReplaceError::Changed)
    }
}

#[cfg(unix)]
pub(super) fn set_folder_mode(folder: &Path, mode: Option<u32>) -> io::Result<()> {
    match mode {
        Some(mode) => {
            fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(mode))
        }
        None => Ok(()),
    }
}

#[cfg(not(unix))]
pub(super) fn set_folder_mode(_: &Path, _: Option<u32>) -> io::Result<()> {
    Ok(())
}

#[cfg(unix)]
pub(super) fn make_link(destination: &OsStr, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(destination, link)
}

#[cfg(windows)]
pub(super) fn make_link(destination: &OsStr, link: &Path) -> io::Result<()> {
    if parent(link).join(destination).is_dir() {
        std::os::windows::fs::symlink_dir(destination, link)
    } else {
        std::os::windows::fs::symlink_file(destination, link)
    }
}
