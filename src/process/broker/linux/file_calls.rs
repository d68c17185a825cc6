//! Lists the system calls that change files, and reads from their arguments what each would do.

use std::io;
use std::path::PathBuf;

use libc::AT_FDCWD;

use super::caller::{Caller, LastLink};
use super::held_calls::{HeldCall, WRITING_FLAGS};
use crate::process::broker::FileCall;
use crate::process::sandbox::linux::{FCHMODAT2, FILE_SETATTR, REMOVEXATTRAT, SETXATTRAT};

pub use crate::process::sandbox::linux::METADATA_CALLS as METADATA;

/// Each of these is held only if its flags, which are the argument with this index, ask to write.
pub const OPENS: &[(i64, u8)] = &[
    (libc::SYS_openat, 2),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, 1),
];

/// Every other way to change a content needs a descriptor from one of these or of [`OPENS`].
pub const CHANGES: &[i64] = &[
    libc::SYS_openat2,
    libc::SYS_truncate,
    libc::SYS_unlinkat,
    libc::SYS_mkdirat,
    libc::SYS_mknodat,
    libc::SYS_symlinkat,
    libc::SYS_linkat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_creat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_unlink,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_rmdir,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_mkdir,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_mknod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_symlink,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_link,
];

pub const RENAMES: &[i64] = &[
    libc::SYS_renameat,
    libc::SYS_renameat2,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_rename,
];

/// What a held call would do.
pub enum Decoded {
    Change(FileCall),
    /// It sets an owner, a time or an attribute, none of which undo restores.
    Metadata(PathBuf),
    Read(PathBuf),
    /// It opens a folder, or it is about something that lies in no folder.
    Harmless,
}

/// The paths at which a call has to be let write.
pub fn changed_by(call: &FileCall) -> Vec<&PathBuf> {
    match call {
        FileCall::Write(path)
        | FileCall::SetMode(path)
        | FileCall::MakeFolder(path)
        | FileCall::MakeLink(path)
        | FileCall::Remove(path)
        | FileCall::HardLink { to: path, .. } => vec![path],
        FileCall::Rename { from, to } | FileCall::Exchange(from, to) => vec![from, to],
    }
}

pub fn decode(call: &HeldCall, caller: &Caller) -> io::Result<Decoded> {
    use LastLink::{Followed, Meant};

    let argument = |index: usize| call.arguments[index];
    let has = |index: usize, flag: i32| argument(index) as i32 & flag != 0;
    // A name is one argument, or a folder's descriptor and the argument after that.
    let plain = |index, last| caller.path(AT_FDCWD, argument(index), last);
    let at = |index, last| caller.path(argument(index) as i32, argument(index + 1), last);
    let by_flags = |index| match has(index, libc::AT_SYMLINK_NOFOLLOW) {
        true => Meant,
        false => Followed,
    };
    let open_file = || caller.descriptor(argument(0) as i32);

    Ok(match call.number {
        libc::SYS_openat => open(argument(2) as i32, |last| at(0, last))?,
        libc::SYS_openat2 => {
            let mut flags = [0; 8];
            caller.read(argument(2), &mut flags)?;
            open(u64::from_ne_bytes(flags) as i32, |last| at(0, last))?
        }
        libc::SYS_truncate => change(plain(0, Followed)?, FileCall::Write),
        libc::SYS_mknodat => change(at(0, Meant)?, FileCall::Write),
        libc::SYS_unlinkat => change(at(0, Meant)?, FileCall::Remove),
        libc::SYS_mkdirat => change(at(0, Meant)?, FileCall::MakeFolder),
        libc::SYS_symlinkat => change(at(1, Meant)?, FileCall::MakeLink),
        libc::SYS_linkat if has(4, libc::AT_SYMLINK_FOLLOW) => {
            link(at(0, Followed)?, at(2, Meant)?)
        }
        libc::SYS_linkat => link(at(0, Meant)?, at(2, Meant)?),
        libc::SYS_renameat2 if has(4, libc::RENAME_EXCHANGE as i32) => {
            pair(at(0, Meant)?, at(2, Meant)?, FileCall::Exchange)
        }
        libc::SYS_renameat | libc::SYS_renameat2 => pair(at(0, Meant)?, at(2, Meant)?, rename),

        libc::SYS_fchmod => change(open_file()?, FileCall::SetMode),
        libc::SYS_fchmodat => change(at(0, Followed)?, FileCall::SetMode),
        FCHMODAT2 => change(at(0, by_flags(3))?, FileCall::SetMode),

        libc::SYS_fsetxattr | libc::SYS_fremovexattr => metadata(open_file()?),
        libc::SYS_setxattr | libc::SYS_removexattr => metadata(plain(0, Followed)?),
        libc::SYS_lsetxattr | libc::SYS_lremovexattr => metadata(plain(0, Meant)?),
        SETXATTRAT | REMOVEXATTRAT => metadata(at(0, by_flags(2))?),
        libc::SYS_utimensat => metadata(at(0, by_flags(3))?),
        libc::SYS_fchownat | FILE_SETATTR => metadata(at(0, by_flags(4))?),

        // Newer processors have only the calls above.
        #[cfg(target_arch = "x86_64")]
        number => match number {
            libc::SYS_open => open(argument(1) as i32, |last| plain(0, last))?,
            libc::SYS_creat => change(plain(0, Followed)?, FileCall::Write),
            libc::SYS_mknod => change(plain(0, Meant)?, FileCall::Write),
            libc::SYS_unlink | libc::SYS_rmdir => change(plain(0, Meant)?, FileCall::Remove),
            libc::SYS_mkdir => change(plain(0, Meant)?, FileCall::MakeFolder),
            libc::SYS_symlink => change(plain(1, Meant)?, FileCall::MakeLink),
            libc::SYS_link => link(plain(0, Meant)?, plain(1, Meant)?),
            libc::SYS_rename => pair(plain(0, Meant)?, plain(1, Meant)?, rename),
            libc::SYS_chmod => change(plain(0, Followed)?, FileCall::SetMode),
            libc::SYS_lchown => metadata(plain(0, Meant)?),
            libc::SYS_futimesat => metadata(at(0, Followed)?),
            _ => metadata(plain(0, Followed)?),
        },
        #[cfg(not(target_arch = "x86_64"))]
        _ => Decoded::Harmless,
    })
}

fn open(
    flags: i32,
    path: impl FnOnce(LastLink) -> io::Result<Option<PathBuf>>,
) -> io::Result<Decoded> {
    // The flag for a file with no name includes that for a folder.
    if flags & (libc::O_PATH | libc::O_DIRECTORY) != 0 {
        return Ok(Decoded::Harmless);
    }
    let last = match flags & (libc::O_NOFOLLOW | libc::O_EXCL) {
        0 => LastLink::Followed,
        _ => LastLink::Meant,
    };
    Ok(match path(last)? {
        Some(path) if flags & WRITING_FLAGS == 0 => Decoded::Read(path),
        path => change(path, FileCall::Write),
    })
}

fn change(path: Option<PathBuf>, call: fn(PathBuf) -> FileCall) -> Decoded {
    path.map_or(Decoded::Harmless, |path| Decoded::Change(call(path)))
}

fn metadata(path: Option<PathBuf>) -> Decoded {
    path.map_or(Decoded::Harmless, Decoded::Metadata)
}

fn link(from: Option<PathBuf>, to: Option<PathBuf>) -> Decoded {
    to.map_or(Decoded::Harmless, |to| {
        Decoded::Change(FileCall::HardLink { from, to })
    })
}

fn pair(
    first: Option<PathBuf>,
    second: Option<PathBuf>,
    call: fn(PathBuf, PathBuf) -> FileCall,
) -> Decoded {
    match (first, second) {
        (Some(first), Some(second)) => Decoded::Change(call(first, second)),
        _ => Decoded::Harmless,
    }
}

fn rename(from: PathBuf, to: PathBuf) -> FileCall {
    FileCall::Rename { from, to }
}
