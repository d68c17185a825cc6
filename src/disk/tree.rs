//! Copies and removes the files of a stage. A stage is no part of the project, so none of this goes
//! through the journal.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::SystemTime;

use super::entry::{make_link, set_folder_mode};
use super::order::OPEN_TO_OWNER;
use super::steps::{self, parent};
use crate::files::{is_real, mode};

/// Copies one file, link or folder, without what the folder holds. A file is cloned where the file
/// system can, and keeps its time, so that builds stay fresh.
pub fn copy_entry(from: &Path, to: &Path) -> io::Result<()> {
    refuse_links_above(to)?;
    let found = from.symlink_metadata()?;
    fs::create_dir_all(parent(to))?;
    if found.is_dir() {
        if to.symlink_metadata().is_ok_and(|present| !present.is_dir()) {
            fs::remove_file(to)?;
        }
        return make_folder_like(from, to);
    }

    let temporary = parent(to).join(steps::temporary_name());
    let copied = if found.is_symlink() {
        make_link(from.read_link()?.as_os_str(), &temporary)
    } else if found.is_file() {
        reflink_copy::reflink_or_copy(from, &temporary)
            .and_then(|_| set_time(&temporary, found.modified()?))
    } else {
        // A socket or a pipe holds nothing.
        return Ok(());
    };
    let placed = copied.and_then(|()| steps::rename(&temporary, to));
    if placed.is_err() {
        let _ = fs::remove_file(&temporary);
    }
    placed
}

/// Makes a folder with the mode of `model`, except that its owner can always fill it.
pub fn make_folder_like(model: &Path, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    set_folder_mode(folder, Some(mode(&model.metadata()?) | OPEN_TO_OWNER))
}

/// Sets a file's time to now, so that a build takes it for changed.
pub fn mark_as_new(file: &Path) -> io::Result<()> {
    refuse_links_above(file)?;
    set_time(file, SystemTime::now())
}

/// Removes one file, link or empty folder.
pub fn remove_entry(path: &Path) -> io::Result<()> {
    refuse_links_above(path)?;
    if path.symlink_metadata()?.is_dir() {
        fs::remove_dir(path)
    } else {
        fs::remove_file(path)
    }
}

/// Removes a folder with all that is in it, read-only folders included. It need not exist.
pub fn remove_tree(folder: &Path) -> io::Result<()> {
    match steps::retry_if_busy(|| fs::remove_dir_all(folder)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            open_folders(folder)?;
            fs::remove_dir_all(folder)
        }
        removed => removed,
    }
}

/// Removes a folder in the same way, and sees to it that a crash does not bring it back.
pub fn remove_folder(folder: &Path) -> io::Result<()> {
    remove_tree(folder)?;
    steps::sync_folder(parent(folder))
}

fn open_folders(folder: &Path) -> io::Result<()> {
    set_folder_mode(folder, Some(OPEN_TO_OWNER))?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            open_folders(&entry.path())?;
        }
    }
    Ok(())
}

/// A command may have put a link in a folder's place, which could lead to the real project.
fn refuse_links_above(path: &Path) -> io::Result<()> {
    if is_real(parent(path)) {
        Ok(())
    } else {
        Err(io::ErrorKind::NotADirectory.into())
    }
}

fn set_time(file: &Path, time: SystemTime) -> io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    options.read(true);
    // This is the right to write attributes, which even a read-only file grants.
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::access_mode(&mut options, 0x100);
    options.open(file)?.set_modified(time)
}
