//! Carries a file's access list over to the file that replaces it on Windows. A new file would take
//! its folder's, and so be open to people whom the old one was closed to.
#![expect(unsafe_code, reason = "these calls have no safe wrapper")]

use std::io;
use std::os::windows::ffi::OsStrExt;
use std::path::Path;

use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION, GetFileSecurityW, SetFileSecurityW};

/// No list is longer than 64 KB, and its descriptor adds little to that.
const MAX_DESCRIPTOR_BYTES: u32 = 70_000;

pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let (from, to) = (wide(from)?, wide(to)?);
    // The descriptor has to be aligned as these numbers are.
    let mut descriptor = vec![0_u32; MAX_DESCRIPTOR_BYTES as usize / size_of::<u32>()];
    let mut length = 0;
    // SAFETY: Both paths end in a zero, and the descriptor has the room that the first call is told of.
    let is_copied = unsafe {
        GetFileSecurityW(
            from.as_ptr(),
            DACL_SECURITY_INFORMATION,
            descriptor.as_mut_ptr().cast(),
            MAX_DESCRIPTOR_BYTES,
            &raw mut length,
        ) != 0
            && SetFileSecurityW(
                to.as_ptr(),
                DACL_SECURITY_INFORMATION,
                descriptor.as_mut_ptr().cast(),
            ) != 0
    };
    if is_copied {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}

/// Only the canonical form of a path may be longer than 260 characters.
fn wide(path: &Path) -> io::Result<Vec<u16>> {
    Ok(path
        .canonicalize()?
        .as_os_str()
        .encode_wide()
        .chain([0])
        .collect())
}
