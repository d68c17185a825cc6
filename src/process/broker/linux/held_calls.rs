//! Wraps seccomp_unotify(2), by which one process answers the system calls of others, and the few
//! other calls that the broker needs.
//!
//! No crate that needs no C library offers this, so this module has unsafe code.
#![expect(unsafe_code, reason = "these system calls have no safe wrapper")]

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JA, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W};
use rustix::event::{PollFd, PollFlags, poll};

use crate::process::sandbox::linux::{X32_CALL, i386};

const SIOCUNIXFILE: libc::Ioctl = 0x89E0;
const SECCOMP_IOCTL_NOTIF_SET_FLAGS: libc::Ioctl = 0x4008_2104;
const SYNC_WAKE_UP: u64 = 1;
/// A filter finds the parts of a call at these offsets, and each argument takes eight bytes.
const NUMBER: u32 = 0;
const ARCHITECTURE: u32 = 4;
const FIRST_ARGUMENT: u32 = 16;

/// An open with any of these flags may change a file.
pub const WRITING_FLAGS: i32 = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;

/// The calls that wait for an answer.
pub struct HeldCalls(OwnedFd);

/// One call, whose thread sleeps until it is answered.
#[derive(Clone, Copy)]
pub struct HeldCall {
    id: u64,
    pub thread: u32,
    /// Which system call it is.
    pub number: i64,
    pub arguments: [u64; 6],
}

impl From<OwnedFd> for HeldCalls {
    fn from(listener: OwnedFd) -> Self {
        // The caller and the broker then take turns on one core, which is several times quicker.
        // A kernel before 6.6 refuses this, and is only slower.
        // SAFETY: This request takes a number.
        unsafe {
            libc::ioctl(
                listener.as_raw_fd(),
                SECCOMP_IOCTL_NOTIF_SET_FLAGS,
                SYNC_WAKE_UP,
            )
        };
        Self(listener)
    }
}

impl From<HeldCalls> for OwnedFd {
    fn from(calls: HeldCalls) -> Self {
        calls.0
    }
}

impl HeldCalls {
    /// From now on, holds these calls of this thread and of all that it starts. Each of the `opens`
    /// comes with the index of its flags, and is held only if those ask to write.
    pub fn begin(always: &[i64], opens: &[(i64, u8)]) -> io::Result<Self> {
        let native = steps_for(always, opens, |call| vec![call]);
        let mut steps = vec![
            load(ARCHITECTURE),
            jump(BPF_JMP | BPF_JEQ, i386::ARCHITECTURE, 0, 1),
            step(BPF_JMP | BPF_JA, native.len() as u32),
        ];
        steps.extend(native);
        steps.extend(steps_for(always, opens, i386::twins_of));
        // Only a thread that could mount may have a filter and still gain privileges.
        let capabilities = rustix::thread::capabilities(None)?.effective;
        if !capabilities.contains(rustix::thread::CapabilitySet::SYS_ADMIN) {
            rustix::thread::set_no_new_privs(true)?;
        }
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

    /// Waits for the next call. Returns `None` once no process is left that could make one.
    pub fn next(&self) -> Option<HeldCall> {
        loop {
            let mut waiting = [PollFd::new(&self.0, PollFlags::IN)];
            rustix::io::retry_on_intr(|| poll(&mut waiting, None)).ok()?;
            if waiting[0].revents().contains(PollFlags::HUP) {
                return None;
            }
            // This fails when a caller has been interrupted before its turn.
            if let Ok(call) = self.receive() {
                return Some(call);
            }
        }
    }

    fn receive(&self) -> io::Result<HeldCall> {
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
        let mut number = i64::from(call.data.nr as u32 & !X32_CALL);
        let mut arguments = call.data.args;
        if call.data.arch == i386::ARCHITECTURE {
            number = i386::native_call(number);
            // The kernel ignores the upper half of each register, whatever a program has put there.
            arguments = arguments.map(|argument| u64::from(argument as u32));
        }
        Ok(HeldCall {
            id: call.id,
            thread: call.pid,
            number,
            arguments,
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

    /// Ends the call with a new descriptor for this file as its result.
    pub fn answer_with(
        &self,
        call: &HeldCall,
        file: &OwnedFd,
        closes_on_exec: bool,
    ) -> io::Result<()> {
        let addition = libc::seccomp_notif_addfd {
            id: call.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
            srcfd: file.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: if closes_on_exec {
                libc::O_CLOEXEC as u32
            } else {
                0
            },
        };
        // SAFETY: This request reads a structure of this type.
        checked(unsafe {
            libc::ioctl(
                self.0.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_ADDFD,
                &raw const addition,
            )
        })?;
        Ok(())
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

/// The part of a filter that is for one processor, which has these `numbers` for each call.
fn steps_for(
    always: &[i64],
    opens: &[(i64, u8)],
    numbers: fn(i64) -> Vec<i64>,
) -> Vec<libc::sock_filter> {
    let hold = step(BPF_RET, libc::SECCOMP_RET_USER_NOTIF);
    let allow = step(BPF_RET, libc::SECCOMP_RET_ALLOW);
    let mut steps = vec![load(NUMBER), step(BPF_ALU | BPF_AND, !X32_CALL)];
    for &(call, flags) in opens {
        for number in numbers(call) {
            steps.extend([
                jump(BPF_JMP | BPF_JEQ, number as u32, 0, 4),
                load(FIRST_ARGUMENT + 8 * u32::from(flags)),
                jump(BPF_JMP | BPF_JSET, WRITING_FLAGS as u32, 0, 1),
                hold,
                allow,
            ]);
        }
    }
    for number in always.iter().copied().flat_map(numbers) {
        steps.extend([jump(BPF_JMP | BPF_JEQ, number as u32, 0, 1), hold]);
    }
    steps.push(allow);
    steps
}

fn jump(code: u32, k: u32, if_true: u8, if_false: u8) -> libc::sock_filter {
    libc::sock_filter {
        code: code as u16,
        jt: if_true,
        jf: if_false,
        k,
    }
}

fn step(code: u32, k: u32) -> libc::sock_filter {
    jump(code, k, 0, 0)
}

fn load(offset: u32) -> libc::sock_filter {
    step(BPF_LD | BPF_W | BPF_ABS, offset)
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
