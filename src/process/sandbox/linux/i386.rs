//! Gives the numbers that a 32-bit program has for the system calls which the sandbox refuses or holds.
//!
//! Each has the same paths and flags as its 64-bit twin, in the same arguments. So the filters list
//! both numbers, and the broker knows only one.

/// A filter finds this in a call's `arch` field.
pub const ARCHITECTURE: u32 = 0x4000_0003;
/// This one call stands for all those on sockets. Its arguments lie in memory, where no filter can
/// look.
pub const SOCKETCALL: i64 = 102;
/// From this number on, every processor has the same ones.
const FIRST_SHARED: i64 = 424;

/// Each row has a 64-bit call, and the numbers of its twins.
#[cfg(target_arch = "x86_64")]
const TWINS: &[(i64, &[i64])] = &[
    (libc::SYS_open, &[5]),
    (libc::SYS_creat, &[8]),
    (libc::SYS_link, &[9]),
    (libc::SYS_unlink, &[10]),
    (libc::SYS_mknod, &[14]),
    (libc::SYS_chmod, &[15]),
    (libc::SYS_lchown, &[16, 198]),
    (libc::SYS_utime, &[30]),
    (libc::SYS_rename, &[38]),
    (libc::SYS_mkdir, &[39]),
    (libc::SYS_rmdir, &[40]),
    (libc::SYS_symlink, &[83]),
    (libc::SYS_truncate, &[92, 193]),
    (libc::SYS_fchmod, &[94]),
    (libc::SYS_fchown, &[95, 207]),
    (libc::SYS_chown, &[182, 212]),
    (libc::SYS_setxattr, &[226]),
    (libc::SYS_lsetxattr, &[227]),
    (libc::SYS_fsetxattr, &[228]),
    (libc::SYS_removexattr, &[235]),
    (libc::SYS_lremovexattr, &[236]),
    (libc::SYS_fremovexattr, &[237]),
    (libc::SYS_utimes, &[271]),
    (libc::SYS_openat, &[295]),
    (libc::SYS_mkdirat, &[296]),
    (libc::SYS_mknodat, &[297]),
    (libc::SYS_fchownat, &[298]),
    (libc::SYS_futimesat, &[299]),
    (libc::SYS_unlinkat, &[301]),
    (libc::SYS_renameat, &[302]),
    (libc::SYS_linkat, &[303]),
    (libc::SYS_symlinkat, &[304]),
    (libc::SYS_fchmodat, &[306]),
    (libc::SYS_utimensat, &[320, 412]),
    (libc::SYS_sendmmsg, &[345]),
    (libc::SYS_renameat2, &[353]),
    (libc::SYS_socket, &[359]),
    (libc::SYS_socketpair, &[360]),
    (libc::SYS_bind, &[361]),
    (libc::SYS_connect, &[362]),
    (libc::SYS_listen, &[363]),
    (libc::SYS_setsockopt, &[366]),
    (libc::SYS_sendto, &[369]),
    (libc::SYS_sendmsg, &[370]),
];
#[cfg(not(target_arch = "x86_64"))]
const TWINS: &[(i64, &[i64])] = &[];

pub fn twins_of(call: i64) -> Vec<i64> {
    if call >= FIRST_SHARED {
        return vec![call];
    }
    let row = TWINS.iter().find(|(native, _)| *native == call);
    // A call that was left out of the table would be a way past the sandbox.
    debug_assert!(row.is_some() || TWINS.is_empty(), "call {call} has no twin");
    row.map(|(_, twins)| twins.to_vec()).unwrap_or_default()
}

pub fn native_call(twin: i64) -> i64 {
    let row = TWINS.iter().find(|(_, twins)| twins.contains(&twin));
    row.map_or(twin, |(native, _)| *native)
}
