//! Hears from the kernel which folders have changed, so that a scan can leave out the others.
//!
//! Linux queues an event before the call that caused it returns. So when a command has ended, all
//! of its changes can be read, with no thread and no waiting. The `notify` crate reads on a thread
//! of its own and cannot promise that.

use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use foldhash::HashMap;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use super::changed_folders::ChangedFolders;

/// These report every change. A network share or a FUSE mount can change without this kernel's
/// knowledge.
const LOCAL_FILE_SYSTEMS: [u32; 8] = [
    0xEF53,      // ext2, ext3 and ext4
    0x9123_683E, // Btrfs
    0x5846_5342, // XFS
    0x2FC1_2FC1, // ZFS
    0xF2F5_2010, // F2FS
    0xCA45_1A4E, // bcachefs
    0x0102_1994, // tmpfs
    0x794C_7630, // overlayfs
];

/// A change to one of these can alter what is ignored anywhere below its folder.
const RULE_NAMES: [&str; 3] = [".git", ".gitignore", ".ignore"];

/// Reading stops after this many events, since a job may write without end.
const MAX_EVENTS: usize = 100_000;

/// Watches the folders that scans have listed.
#[derive(Default)]
pub struct Watch(Mutex<State>);

#[derive(Default)]
enum State {
    #[default]
    NotStarted,
    Watching {
        events: OwnedFd,
        /// The folder of each watch, from the workspace's root.
        folders: HashMap<i32, PathBuf>,
    },
    /// Some folder cannot be watched, so the other watches are of no use and were given back.
    GivenUp,
}

impl Watch {
    /// Call this before the folder is listed, so that no change falls between the two.
    pub fn add(&self, real: &Path, folder: &Path) {
        let mut state = crate::lock(&self.0);
        match state.add(real, folder) {
            // Such a folder cannot be listed either, and its parent tells when that changes.
            Ok(()) | Err(Errno::ACCESS | Errno::NOENT | Errno::NOTDIR) => {}
            Err(error) => {
                tracing::debug!(%error, ?real, "cannot watch, so each command scans the whole project");
                *state = State::GivenUp;
            }
        }
    }

    /// Adds the folders where something has happened since this was last called.
    pub fn read_into(&self, changed: &mut ChangedFolders) {
        let is_complete = match &mut *crate::lock(&self.0) {
            State::Watching { events, folders } => read_events(events, folders, changed),
            State::NotStarted | State::GivenUp => false,
        };
        if !is_complete {
            *changed = ChangedFolders::everything();
        }
    }
}

impl State {
    fn add(&mut self, real: &Path, folder: &Path) -> Result<(), Errno> {
        if matches!(self, Self::NotStarted) {
            *self = Self::Watching {
                events: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?,
                folders: HashMap::default(),
            };
        }
        let Self::Watching { events, folders } = self else {
            return Ok(());
        };
        if !LOCAL_FILE_SYSTEMS.contains(&(rustix::fs::statfs(real)?.f_type as u32)) {
            return Err(Errno::NOTSUP);
        }
        // A write through a memory map shows only when its file is closed.
        let wanted = WatchFlags::CREATE
            | WatchFlags::DELETE
            | WatchFlags::MOVE
            | WatchFlags::MOVE_SELF
            | WatchFlags::MODIFY
            | WatchFlags::CLOSE_WRITE
            | WatchFlags::ATTRIB
            | WatchFlags::ONLYDIR
            | WatchFlags::DONT_FOLLOW;
        // A folder that was moved keeps its number, and gets its new path here.
        folders.insert(inotify::add_watch(&*events, real, wanted)?, folder.into());
        Ok(())
    }
}

/// Returns false if events may have been lost.
fn read_events(
    events: &OwnedFd,
    folders: &mut HashMap<i32, PathBuf>,
    changed: &mut ChangedFolders,
) -> bool {
    let mut buffer = [MaybeUninit::uninit(); 16 * 1024];
    let mut reader = inotify::Reader::new(events, &mut buffer);
    let mut is_complete = true;
    for _ in 0..MAX_EVENTS {
        let event = match reader.next() {
            Ok(event) => event,
            Err(error) => return is_complete && error == Errno::AGAIN,
        };
        // An overflow of the queue belongs to no watch.
        let Some(folder) = folders.get(&event.wd()) else {
            is_complete = false;
            continue;
        };
        match event
            .file_name()
            .map(|name| OsStr::from_bytes(name.to_bytes()))
        {
            None => changed.add_tree(folder),
            Some(name) if RULE_NAMES.iter().any(|rules| name == *rules) => changed.add_tree(folder),
            Some(name) if event.events().contains(ReadFlags::ISDIR) => {
                changed.add_tree(&folder.join(name))
            }
            Some(_) => changed.add_folder(folder),
        }
        if event.events().contains(ReadFlags::IGNORED) {
            folders.remove(&event.wd());
        }
    }
    false
}
