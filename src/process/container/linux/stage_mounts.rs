//! Makes the mounts of a stage, inside a container.

use std::ffi::{CString, OsString};
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, StatVfsMountFlags};
use rustix::mount::{self, MountFlags};

use super::mounts::remount_read_only;
use crate::files::entries_in;
use crate::process::container::mount::Mount;
use crate::text::cause;

pub fn mount(target: &Path, mount: Mount) -> io::Result<()> {
    match mount {
        Mount::Overlay { lower, upper, work } => {
            overlay(target, &lower, upper.as_ref(), work.as_ref())
        }
        Mount::Bind(source) => Ok(mount::mount_bind_recursive(source, target)?),
        Mount::ReadOnlyBind(source) => {
            mount::mount_bind_recursive(source, target)?;
            remount_read_only(target)
        }
        Mount::Refresh => Ok(mount::mount_remount(target, MountFlags::empty(), "")?),
    }
}

fn overlay(target: &Path, lower: &[OsString], upper: &Path, work: &Path) -> io::Result<()> {
    if has_mount_inside(target)? {
        return Err(io::Error::other("something is mounted inside the project"));
    }
    // Without such attributes the overlay would mount, and then fail to replace a folder.
    xattr::set(work, "user.redraft", b"").map_err(|error| {
        io::Error::other(format!(
            "redraft's data folder takes no extended attributes: {}",
            cause(&error)
        ))
    })?;
    let open_socket = |path: PathBuf| {
        let socket = rustix::fs::open(&path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
        Some((File::from(socket.ok()?), path))
    };
    let sockets: Vec<_> = sockets_in(target)
        .into_iter()
        .filter_map(open_socket)
        .collect();

    let lower = lower
        .iter()
        .map(File::open)
        .collect::<io::Result<Vec<_>>>()?;
    let (upper, work) = (File::open(upper)?, File::open(work)?);
    let options = CString::new(format!(
        "userxattr,lowerdir={},upperdir={},workdir={}",
        Vec::from_iter(lower.iter().map(name)).join(":"),
        name(&upper),
        name(&work)
    ))?;
    let refused = |error: rustix::io::Errno| {
        io::Error::other(format!(
            "the kernel refuses to mount one ({})",
            cause(&error.into())
        ))
    };
    mount::mount("overlay", target, "overlay", MountFlags::empty(), &*options).map_err(refused)?;
    // The kernel mounts it read-only if it cannot write to the work folder.
    if rustix::fs::statvfs(target)?
        .f_flag
        .contains(StatVfsMountFlags::RDONLY)
    {
        mount::unmount(target, mount::UnmountFlags::DETACH)?;
        return Err(io::ErrorKind::StorageFull.into());
    }
    for (socket, path) in sockets {
        // The stage may have removed it.
        let _ = mount::mount_bind(name(&socket), path);
    }
    Ok(())
}

/// A file is named by its descriptor, since a comma or a colon in a path would split it.
fn name(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

/// Nobody can connect to a socket through an overlay, so these get mounts of their own. A database
/// keeps its socket in the temporary folder, and ssh-agent and X11 in a folder there.
fn sockets_in(folder: &Path) -> Vec<PathBuf> {
    let has_sockets = |name: OsString| {
        let name = name.as_encoded_bytes();
        name.starts_with(b"ssh-") || name.starts_with(b"tmux-") || name == b".X11-unix"
    };
    let inner = entries_in(folder).filter(|entry| has_sockets(entry.file_name()));
    let entries = entries_in(folder).chain(inner.flat_map(|entry| entries_in(&entry.path())));
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_socket()))
        .map(|entry| entry.path())
        .collect()
}

/// An overlay would show the folder below such a mount, and not what is mounted there.
fn has_mount_inside(folder: &Path) -> io::Result<bool> {
    let mounts = std::fs::read("/proc/self/mountinfo")?;
    let inside = format!("{}/", folder.display())
        .replace('\\', "\\134")
        .replace(' ', "\\040");
    let mounts = String::from_utf8_lossy(&mounts);
    let mut mount_points = mounts.lines().filter_map(|line| line.split(' ').nth(4));
    let is_socket = |point| {
        Path::new(point)
            .metadata()
            .is_ok_and(|found| found.file_type().is_socket())
    };
    Ok(mount_points.any(|point| point.starts_with(&inside) && !is_socket(point)))
}
