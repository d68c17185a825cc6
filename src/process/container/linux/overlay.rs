//! Mounts the overlay of a stage, inside a container.

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::mount::{self, MountFlags};
use rustix::process::{getegid, geteuid};

use crate::text::cause;

pub fn mount(project: &Path, upper: &Path, work: &Path) -> io::Result<()> {
    let found = project.metadata()?;
    let is_ours = found.uid() == geteuid().as_raw() && found.gid() == getegid().as_raw();
    // A user namespace knows one user and one group, and can copy no file of another.
    if !is_ours && !geteuid().is_root() {
        return Err(io::Error::other(
            "the project belongs to another user or group",
        ));
    }
    if has_mount_inside(project)? {
        return Err(io::Error::other("something is mounted inside the project"));
    }
    // Without such attributes the overlay would mount, and then fail to replace a folder.
    xattr::set(work, "user.redraft", b"").map_err(|error| {
        io::Error::other(format!(
            "redraft's data folder takes no extended attributes: {}",
            cause(&error)
        ))
    })?;

    // The folders are named by descriptor, since a comma or a colon in a path would split it.
    let folders = [File::open(project)?, File::open(upper)?, File::open(work)?];
    let [lower, upper, work] = folders
        .each_ref()
        .map(|folder| format!("/proc/self/fd/{}", folder.as_raw_fd()));
    let options = CString::new(format!(
        "userxattr,lowerdir={lower},upperdir={upper},workdir={work}"
    ))?;
    mount::mount(
        "overlay",
        project,
        "overlay",
        MountFlags::empty(),
        &*options,
    )
    .map_err(|error| {
        io::Error::other(format!(
            "the kernel refuses to mount one ({})",
            cause(&error.into())
        ))
    })
}

/// A remount drops the names that the overlay has cached, and disturbs no running job.
pub fn refresh(project: &Path) -> io::Result<()> {
    Ok(mount::mount_remount(project, MountFlags::empty(), "")?)
}

/// An overlay would show the folder below such a mount, and not what is mounted there.
fn has_mount_inside(project: &Path) -> io::Result<bool> {
    let mounts = std::fs::read("/proc/self/mountinfo")?;
    let inside = format!("{}/", project.display())
        .replace('\\', "\\134")
        .replace(' ', "\\040");
    let mounts = String::from_utf8_lossy(&mounts);
    let mut mount_points = mounts.lines().filter_map(|line| line.split(' ').nth(4));
    Ok(mount_points.any(|point| point.starts_with(&inside)))
}
