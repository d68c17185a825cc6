//! Copies and removes whole trees, such as the files of a stage. None of this goes through the
//! journal, so among the user's files it is done only to a transaction's temporary paths.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::Path;
use std::time::SystemTime;

use super::calls::{self, parent};
use super::entry::{OPEN_TO_OWNER, make_link, set_folder_mode};
use crate::files::{Node, Respelling, bytes_on_disk, is_package_cache, is_real, mode};

/// Copies one file, link or folder, without what the folder holds, to a path that is free. A file is
/// cloned where the file system can, and keeps its time, so that builds stay fresh.
pub fn copy_new(from: &Path, to: &Path, respelling: &Respelling) -> io::Result<()> {
    let found = from.symlink_metadata()?;
    if found.is_dir() {
        return make_folder_like(from, to);
    }
    if found.is_symlink() {
        return make_link(respelling.link(from.read_link()?).as_os_str(), to);
    }
    // A socket or a pipe holds nothing.
    if !found.is_file() {
        return Ok(());
    }
    if let Some(text) = respelling.file(from, found.len())? {
        fs::write(to, text)?;
        fs::set_permissions(to, found.permissions())?;
    } else if has_holes(&found) {
        copy_with_holes(from, to)?;
        fs::set_permissions(to, found.permissions())?;
    } else {
        fs::copy(from, to)?;
    }
    set_time(to, found.modified()?)
}

/// Like [`copy_new`], in the place of whatever is there.
pub fn copy_over(from: &Path, to: &Path, respelling: &Respelling) -> io::Result<()> {
    if from.symlink_metadata()?.is_dir() {
        return put(to, &Node::Folder { mode: None });
    }
    replace_with(to, |temporary| copy_new(from, temporary, respelling))
}

/// Makes a path hold this node, in the place of whatever is there. A folder is not replaced or
/// removed while it holds anything.
pub fn put(path: &Path, node: &Node) -> io::Result<()> {
    let present = path.symlink_metadata().ok();
    match node {
        Node::Absent if present.is_none() || !is_real(parent(path)) => Ok(()),
        Node::Absent => remove_entry(path),
        Node::Folder { mode } => {
            refuse_links_above(path)?;
            if present.is_some_and(|present| !present.is_dir()) {
                fs::remove_file(path)?;
            }
            fs::create_dir_all(path)?;
            set_folder_mode(path, *mode)
        }
        Node::Link(target) => replace_with(path, |temporary| make_link(target, temporary)),
        Node::File { bytes, mode } => replace_with(path, |temporary| {
            let mut file = calls::create(File::options(), temporary)?;
            calls::write_with_holes(&mut file, bytes)?;
            mode.map_or(Ok(()), |mode| calls::set_mode(&file, mode))
        }),
        Node::Unread { source, .. } => copy_over(source, path, &Respelling::default()),
        Node::Bulk(bulk) => replace_with(path, |temporary| {
            copy_tree(&bulk.path, temporary, &Respelling::default())
        }),
    }
}

/// Has `make` fill a temporary path, and puts that in the place of `path`.
pub fn replace_with(path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    refuse_links_above(path)?;
    fs::create_dir_all(parent(path))?;
    let temporary = parent(path).join(calls::temporary_name());
    let placed = make(&temporary).and_then(|()| {
        if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            fs::remove_dir(path)?;
        }
        calls::rename(&temporary, path)
    });
    if placed.is_err() {
        let _ = remove_tree(&temporary);
    }
    placed
}

/// Copies a file, or a folder with all that counts in a bulk, to a path that is free.
pub fn copy_tree(from: &Path, to: &Path, respelling: &Respelling) -> io::Result<()> {
    for_tree(from, to, &|from, to| copy_new(from, to, respelling))
}

/// Like [`copy_tree`], for files that nobody is to change any more. They are shared with the copy
/// where the file system lets them.
pub fn link_tree(from: &Path, to: &Path) -> io::Result<()> {
    for_tree(from, to, &link_or_copy)
}

pub fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    if from.symlink_metadata()?.is_file() && fs::hard_link(from, to).is_ok() {
        return Ok(());
    }
    copy_new(from, to, &Respelling::default())
}

/// Puts a file with this mode at a path that is free. A further name would share the mode, so a file
/// that has another one is copied.
pub fn share_or_copy(from: &Path, to: &Path, wanted_mode: u32) -> io::Result<()> {
    if mode(&from.metadata()?) == wanted_mode {
        return link_or_copy(from, to);
    }
    copy_new(from, to, &Respelling::default())?;
    calls::set_mode(&File::open(to)?, wanted_mode)
}

/// Makes the folders above a path, and removes what is there.
pub fn make_way_for(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(_) => remove_tree(path),
        Err(_) => fs::create_dir_all(parent(path)),
    }
}

/// Makes a copy that takes no room, with its original's time. Few file systems can.
pub fn clone_new(from: &Path, to: &Path) -> io::Result<()> {
    reflink_copy::reflink(from, to)?;
    set_time(to, from.metadata()?.modified()?)
}

fn for_tree(
    from: &Path,
    to: &Path,
    copy: &dyn Fn(&Path, &Path) -> io::Result<()>,
) -> io::Result<()> {
    copy(from, to)?;
    if from.symlink_metadata()?.is_dir() {
        for entry in from.read_dir()? {
            let entry = entry?;
            if !is_package_cache(&entry.path()) {
                for_tree(&entry.path(), &to.join(entry.file_name()), copy)?;
            }
        }
    }
    Ok(())
}

fn has_holes(found: &Metadata) -> bool {
    found.len() >= calls::MIN_BYTES_WITH_HOLES && bytes_on_disk(found) < found.len() / 2
}

fn copy_with_holes(from: &Path, to: &Path) -> io::Result<()> {
    let source = File::open(from)?;
    let mut copy = calls::create(calls::private(), to)?;
    let mut part = Vec::new();
    while (&source)
        .take(calls::MIN_BYTES_WITH_HOLES)
        .read_to_end(&mut part)?
        > 0
    {
        calls::write_with_holes(&mut copy, &part)?;
        part.clear();
    }
    Ok(())
}

/// Makes a folder with the mode of `model`, except that its owner can always fill it.
pub fn make_folder_like(model: &Path, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    set_folder_mode(folder, Some(mode(&model.metadata()?) | OPEN_TO_OWNER))
}

pub fn copy_time(from: &Path, to: &Path) -> io::Result<()> {
    refuse_links_above(to)?;
    set_time(to, from.metadata()?.modified()?)
}

/// Sets a file's time to now, so that a build takes it for changed.
pub fn mark_as_new(file: &Path) -> io::Result<()> {
    refuse_links_above(file)?;
    set_time(file, SystemTime::now())
}

/// Removes one file, link or empty folder.
fn remove_entry(path: &Path) -> io::Result<()> {
    refuse_links_above(path)?;
    if path.symlink_metadata()?.is_dir() {
        fs::remove_dir(path)
    } else {
        fs::remove_file(path)
    }
}

/// Removes a file, or a folder with all that is in it, read-only folders included. It need not exist.
pub fn remove_tree(folder: &Path) -> io::Result<()> {
    if folder.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
        return fs::remove_file(folder);
    }
    match calls::retry_if_busy(|| fs::remove_dir_all(folder)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            open_folders(folder)?;
            fs::remove_dir_all(folder)
        }
        removed => removed,
    }
}

/// Like [`remove_tree`], in a folder where a command may have put links.
pub fn remove_tree_in_view(path: &Path) -> io::Result<()> {
    refuse_links_above(path)?;
    remove_tree(path)
}

/// Removes a folder in the same way, and sees to it that a crash does not bring it back.
pub fn remove_folder(folder: &Path) -> io::Result<()> {
    remove_tree(folder)?;
    calls::sync_folder(parent(folder))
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
