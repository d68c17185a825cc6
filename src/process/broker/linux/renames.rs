//! Lets a command rename a folder in an overlay.
//!
//! The kernel refuses that with `EXDEV` for a folder that lies in a lower layer. So the folder is
//! first replaced by a copy of itself, which lies in the upper one. That changes no content, and the
//! kernel then judges and makes the rename as it does any other.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};

use crate::process::sandbox::linux::restrict_to_folder;

pub fn is_below(path: &Path, overlay: &Path) -> bool {
    path.parent()
        .is_some_and(|folder| folder.starts_with(overlay))
}

/// Confines the calling thread for good, since the command could swap a folder for a link meanwhile.
pub fn make_movable(folder: &Path) -> io::Result<()> {
    let (above, name) = folder
        .parent()
        .zip(folder.file_name())
        .ok_or(io::ErrorKind::InvalidInput)?;
    // A confined thread cannot look into another process, so it needs a way of its own.
    let opened = File::open(above)?;
    let above = PathBuf::from(format!("/proc/self/fd/{}", opened.as_raw_fd()));
    restrict_to_folder(&above)?;
    let folder = &above.join(name);
    // After a kill, the review shows what was left under this name.
    let aside = folder.with_file_name(format!("being-renamed-{:08x}", fastrand::u32(..)));
    let rename = |from: &Path, to: &Path| renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE);
    match rename(folder, &aside) {
        Ok(()) => return Ok(rename(&aside, folder)?),
        Err(rustix::io::Errno::XDEV) => {}
        Err(error) => return Err(error.into()),
    }
    if let Err(error) = copy_tree(folder, &aside) {
        let _ = fs::remove_dir_all(&aside);
        return Err(error);
    }
    fs::remove_dir_all(folder)?;
    Ok(rename(&aside, folder)?)
}

/// A rename of each file would have the overlay sync each, which takes ten times as long.
fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    let found = from.symlink_metadata()?;
    if found.is_symlink() {
        return symlink(from.read_link()?, to);
    }
    if found.is_dir() {
        fs::create_dir(to)?;
        for entry in from.read_dir()? {
            let entry = entry?;
            copy_tree(&entry.path(), &to.join(entry.file_name()))?;
        }
        fs::set_permissions(to, found.permissions())?;
    } else if found.is_file() {
        fs::copy(from, to)?;
    } else {
        // A socket or a pipe holds nothing.
        return Ok(());
    }
    File::open(to)?.set_modified(found.modified()?)
}
