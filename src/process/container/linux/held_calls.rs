//! Wraps seccomp_unotify(2), by which one process answers the system calls of others.
//!
//! No crate that needs no C library offers this, so it is the one module with unsafe code.
#![expect(unsafe_code, reason = "these system calls have no safe wrapper")]

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W};

/// The same call has this bit set in the x32 interface.
const X32_CALL: u32 = 0x4000_0000;
const SIOCUNIXFILE: libc::Ioctl = 0x89E0;

/// The calls that wait for an answer.
pub struct HeldCalls(OwnedFd);

/// One call, whose thread sleeps until it is answered.
pub struct HeldCall {
    id: u64,
    pub thread: u32,
    /// Which system call it is.
    pub number: i64,
    pub arguments: [u64; 6],
}

impl HeldCalls {
    /// From now on, holds these calls of this thread and of all that it starts.
    pub fn begin(numbers: &[i64]) -> io::Result<Self> {
        let step = |code: u32, k: u32, skip_if_equal: u8| libc::sock_filter {
            code: code as u16,
            jt: skip_if_equal,
            jf: 0,
            k,
        };
        // Each command's own filter refuses the calls of other processors.
        let mut steps = vec![
            step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
            step(BPF_ALU | BPF_AND, !X32_CALL, 0),
        ];
        for (index, &number) in numbers.iter().enumerate() {
            let to_last_step = (numbers.len() - index) as u8;
            steps.push(step(BPF_JMP | BPF_JEQ, number as u32, to_last_step));
        }
        steps.push(step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0));
        steps.push(step(BPF_RET, libc::SECCOMP_RET_USER_NOTIF, 0));
        let program = libc::sock_fprog {
            len: steps.len() as u16,
            filter: steps.as_mut_ptr(),
        };
        // A signal would otherwise restart a call that has been carried out already.
        let flags =
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        // SAFETY: The program and its steps outlive the call, which copies them.
        let listener = unsafe {
            libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &raw const program,
            )
        };
        // SAFETY: The descriptor is new, so nothing else owns it.
        Ok(Self(unsafe {
            OwnedFd::from_raw_fd(checked(listener as RawFd)?)
        }))
    }

    /// Waits for the next call.
    pub fn next(&self) -> io::Result<HeldCall> {
        // SAFETY: The structure holds only numbers.
        let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: This request fills a structure of this type.
        checked(unsafe {
            libc::ioctl(
                self.0.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_RECV,
                &raw mut call,
            )
        })?;
        Ok(HeldCall {
            id: call.id,
            thread: call.pid,
            number: i64::from(call.data.nr as u32 & !X32_CALL),
            arguments: call.data.args,
        })
    }

    /// Ends the call with this result. The kernel does not carry it out.
    pub fn answer(&self, call: &HeldCall, result: io::Result<()>) {
        let error = match result {
            Ok(()) => 0,
            Err(error) => -error.raw_os_error().unwrap_or(libc::EINVAL),
        };
        self.send(libc::seccomp_notif_resp {
            id: call.id,
            val: 0,
            error,
            flags: 0,
        });
    }

    /// Has the kernel carry the call out, with whatever its arguments lead to by then.
    pub fn let_through(&self, call: &HeldCall) {
        let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
        self.send(libc::seccomp_notif_resp {
            id: call.id,
            val: 0,
            error: 0,
            flags,
        });
    }

    /// This fails only if the caller has been killed meanwhile.
    fn send(&self, answer: libc::seccomp_notif_resp) {
        // SAFETY: This request reads a structure of this type.
        unsafe {
            libc::ioctl(
                self.0.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_SEND,
                &raw const answer,
            )
        };
    }
}

/// Connects to an address of any family, in the bytes that its caller gave.
pub fn connect(socket: &OwnedFd, address: &[u8]) -> io::Result<()> {
    let length = address.len() as libc::socklen_t;
    // SAFETY: The kernel copies `length` bytes, and checks them itself.
    checked(unsafe { libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), length) })?;
    Ok(())
}

/// Opens the file that a Unix socket is bound to.
pub fn bound_file(socket: &OwnedFd) -> io::Result<OwnedFd> {
    // SAFETY: This request takes no argument.
    let file = checked(unsafe { libc::ioctl(socket.as_raw_fd(), SIOCUNIXFILE) })?;
    // SAFETY: The descriptor is new, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(file) })
}

fn checked(result: i32) -> io::Result<i32> {
    if result < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(result)
    }
}
