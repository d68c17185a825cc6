//! Reads and sets the marks that an overlay goes by.

use std::io;
use std::path::Path;

#[cfg(unix)]
const OPAQUE: &str = "user.overlay.opaque";

/// Whether this folder of a layer hides the folders of the layers below, and is not merged with them.
pub fn is_opaque(#[cfg_attr(not(unix), expect(unused))] folder: &Path) -> bool {
    #[cfg(unix)]
    return xattr::get(folder, OPAQUE).is_ok_and(|value| value.as_deref() == Some(b"y"));
    #[cfg(not(unix))]
    false
}

pub fn mark_as_opaque(#[cfg_attr(not(unix), expect(unused))] folder: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return xattr::set(folder, OPAQUE, b"y");
    #[cfg(not(unix))]
    Err(io::ErrorKind::Unsupported.into())
}

/// Whether the folder has our own user and group, or we may act for any.
pub fn is_all_ours(folder: &Path) -> bool {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;

        use rustix::process::{getegid, geteuid};
        let ours = (geteuid().as_raw(), getegid().as_raw());
        geteuid().is_root()
            || folder
                .metadata()
                .is_ok_and(|found| (found.uid(), found.gid()) == ours)
    }
    #[cfg(not(unix))]
    folder.is_dir()
}
