//! Defines what each system's sandbox is asked to enforce, and how it says that it cannot.

use std::path::PathBuf;

/// This lists what a confined command may do, beside reading.
#[derive(Clone, Debug)]
#[cfg_attr(
    windows,
    allow(dead_code, reason = "there is no sandbox to hand it to")
)]
pub struct Access {
    pub writable: Vec<PathBuf>,
    /// These are redraft's own files, which stay closed even inside a writable folder.
    pub closed: Vec<PathBuf>,
    pub network: bool,
}

/// This says why this machine has no sandbox.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unavailable {
    #[cfg(target_os = "linux")]
    #[error("there is no sandbox here: it needs Linux 6.2 or later, with Landlock on")]
    NoLandlock,
    #[cfg(target_os = "macos")]
    #[error("there is no sandbox here: {0} is missing")]
    NoLauncher(&'static str),
    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    #[error("there is no sandbox on {}", std::env::consts::OS)]
    UnsupportedSystem,
}
