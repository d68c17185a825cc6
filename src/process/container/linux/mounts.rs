//! Makes the mounts of a container. None of them is seen outside it.

use std::ffi::{CStr, OsString};
use std::io;
use std::path::Path;

use rustix::fs::{StatVfsMountFlags, statvfs};
use rustix::mount::{self, MountFlags, MountPropagationFlags};

pub const SHARED_MEMORY: &str = "/dev/shm";

/// This argument is given when the user's own files lie in shared memory, which a mount would hide.
pub const KEEP_SHARED_MEMORY: &str = "--keep-shared-memory";

/// In a user namespace these files seem to belong to nobody, and ssh then refuses to start.
pub const SSH_INCLUDES: &str = "/etc/ssh/ssh_config.d";

pub fn set_up(arguments: &[OsString]) -> io::Result<()> {
    // What the user mounts later still shows inside.
    mount::mount_change(
        "/",
        MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC,
    )?;
    mount_new("proc", "/proc", MountFlags::NODEV | MountFlags::NOEXEC, c"")?;
    mount_new(
        "devpts",
        "/dev/pts",
        MountFlags::NOEXEC,
        c"newinstance,ptmxmode=0666,mode=0620",
    )?;
    let keeps_shared_memory = arguments
        .iter()
        .any(|argument| argument == KEEP_SHARED_MEMORY);
    if !keeps_shared_memory && Path::new(SHARED_MEMORY).is_dir() {
        mount_new("tmpfs", SHARED_MEMORY, MountFlags::NODEV, c"mode=1777")?;
    }
    if rustix::fs::stat(SSH_INCLUDES).is_ok_and(|folder| folder.st_uid != 0) {
        mount_new("tmpfs", SSH_INCLUDES, MountFlags::RDONLY, c"")?;
    }
    Ok(())
}

fn mount_new(kind: &str, target: &str, flags: MountFlags, options: &CStr) -> io::Result<()> {
    mount::mount(kind, target, kind, flags | MountFlags::NOSUID, options)
        .map_err(|error| io::Error::other(format!("{target} cannot be mounted: {error}")))
}

/// A mount goes when the user replaces its file from outside, so this is checked for each command.
pub fn make_read_only(path: &Path) -> io::Result<()> {
    if statvfs(path)?.f_flag.contains(StatVfsMountFlags::RDONLY) {
        return Ok(());
    }
    mount::mount_bind_recursive(path, path)?;
    remount_read_only(path)
}

pub fn remount_read_only(path: &Path) -> io::Result<()> {
    // A user namespace may not lift the limits that a mount already has.
    let mut flags = MountFlags::BIND | MountFlags::RDONLY | MountFlags::NOSUID | MountFlags::NODEV;
    if statvfs(path)?.f_flag.contains(StatVfsMountFlags::NOEXEC) {
        flags |= MountFlags::NOEXEC;
    }
    Ok(mount::mount_remount(path, flags, "")?)
}
