//! Refuses with seccomp what Landlock cannot: kinds of socket, and changes to a file's metadata.

use std::collections::BTreeMap;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

use serde::{Deserialize, Serialize};

use super::i386;
use crate::process::access::Purpose;

/// A call has this bit set in the x32 interface.
pub const X32_CALL: u32 = 0x4000_0000;

/// A socket's kind shares its argument with flags, which lie in the other bits.
const KIND_MASK: i32 = 0xf;
const DATAGRAM_KINDS: [i32; 2] = [libc::SOCK_DGRAM, libc::SOCK_RAW];

// These calls are too new for libc, and have the same numbers on every processor.
pub const FCHMODAT2: i64 = 452;
pub const SETXATTRAT: i64 = 463;
pub const REMOVEXATTRAT: i64 = 466;
pub const FILE_SETATTR: i64 = 469;

pub const METADATA_CALLS: &[i64] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    FCHMODAT2,
    SETXATTRAT,
    REMOVEXATTRAT,
    FILE_SETATTR,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utime,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utimes,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_futimesat,
];

/// The sockets that a process may make. A connected pair is always allowed.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sockets {
    None,
    /// Landlock says which ports these reach, and knows no other protocol. The broker ties them to loopback.
    OutgoingTcp,
    Internet,
    /// A datagram needs no connection, so it would get past the container's socket broker.
    InternetAndUnixStreams,
    InternetAndUnix,
    All,
}

/// Binds the calling thread for good.
pub fn restrict(sockets: Sockets, purpose: Purpose) -> Result<(), seccompiler::Error> {
    if purpose == Purpose::Anything {
        return Ok(());
    }
    // A call is refused if any of its rules fits, or always if it has none. A ring could make
    // sockets and change files unseen.
    let mut refused = vec![(libc::SYS_io_uring_setup, Vec::new())];
    if sockets != Sockets::All {
        refused.push((libc::SYS_socket, refused_sockets(sockets)?));
    }
    if !matches!(sockets, Sockets::InternetAndUnix | Sockets::All) {
        // A datagram pair can still send to any address.
        let mut addressable = Vec::new();
        for kind in DATAGRAM_KINDS {
            addressable.push(SeccompRule::new(vec![of_kind(kind)?])?);
        }
        refused.push((libc::SYS_socketpair, addressable));
    }
    if sockets == Sockets::OutgoingTcp {
        refused.extend([libc::SYS_bind, libc::SYS_listen].map(|call| (call, Vec::new())));
        let mut untying = Vec::new();
        for option in [libc::SO_BINDTODEVICE, libc::SO_BINDTOIFINDEX] {
            untying.push(SeccompRule::new(vec![
                argument(1, SeccompCmpOp::Eq, libc::SOL_SOCKET)?,
                argument(2, SeccompCmpOp::Eq, option)?,
            ])?);
        }
        refused.push((libc::SYS_setsockopt, untying));
        // With this flag a call that sends also connects, which Landlock does not see.
        for (call, flags) in [
            (libc::SYS_sendto, 3),
            (libc::SYS_sendmsg, 2),
            (libc::SYS_sendmmsg, 3),
        ] {
            let fast_open = SeccompCmpOp::MaskedEq(libc::MSG_FASTOPEN as u64);
            let condition = argument(flags, fast_open, libc::MSG_FASTOPEN)?;
            refused.push((call, vec![SeccompRule::new(vec![condition])?]));
        }
    }
    if purpose == Purpose::Look {
        refused.extend(METADATA_CALLS.iter().map(|&call| (call, Vec::new())));
    }

    let mut rules = BTreeMap::new();
    let mut rules_for_i386 = BTreeMap::new();
    for (call, when) in refused {
        rules_for_i386.extend(
            i386::twins_of(call)
                .into_iter()
                .map(|twin| (twin, when.clone())),
        );
        rules.insert(x32_twin(call), when.clone());
        rules.insert(call, when);
    }
    if sockets != Sockets::All {
        rules_for_i386.insert(i386::SOCKETCALL, Vec::new());
    }
    let mut program = compile(rules)?;
    if cfg!(target_arch = "x86_64") {
        add_for_i386(&mut program, compile(rules_for_i386)?);
    }
    seccompiler::apply_filter(&program)
}

/// Most calls keep their number in the x32 interface, but those that take a structure may not.
fn x32_twin(call: i64) -> i64 {
    let number = match call {
        libc::SYS_sendmsg => 518,
        libc::SYS_sendmmsg => 538,
        libc::SYS_setsockopt => 541,
        same => same,
    };
    number | i64::from(X32_CALL)
}

fn compile(rules: BTreeMap<i64, Vec<SeccompRule>>) -> Result<BpfProgram, BackendError> {
    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    let processor = std::env::consts::ARCH.try_into()?;
    SeccompFilter::new(rules, SeccompAction::Allow, refusal, processor)?.try_into()
}

/// A compiled program has one processor: its second step compares, and its third kills any other.
/// That third step becomes a jump to the second program.
fn add_for_i386(program: &mut BpfProgram, mut second: BpfProgram) {
    const COMPARISON: usize = 1;
    const KILL: usize = 2;
    second[COMPARISON].k = i386::ARCHITECTURE;
    program[KILL].code = (libc::BPF_JMP | libc::BPF_JA) as u16;
    program[KILL].k = (program.len() - KILL - 1) as u32;
    program.append(&mut second);
}

/// Some families, such as vsock, lead out of any network namespace.
fn refused_sockets(sockets: Sockets) -> Result<Vec<SeccompRule>, BackendError> {
    if sockets == Sockets::None {
        return Ok(Vec::new());
    }
    if sockets == Sockets::OutgoingTcp {
        return all_but_tcp();
    }
    // Programs list the network's interfaces over netlink.
    let mut allowed = vec![libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
    let mut rules = Vec::new();
    if matches!(
        sockets,
        Sockets::InternetAndUnixStreams | Sockets::InternetAndUnix
    ) {
        allowed.push(libc::AF_UNIX);
    }
    if sockets == Sockets::InternetAndUnixStreams {
        for kind in DATAGRAM_KINDS {
            rules.push(SeccompRule::new(vec![
                argument(0, SeccompCmpOp::Eq, libc::AF_UNIX)?,
                of_kind(kind)?,
            ])?);
        }
    }
    let is_not = |family| argument(0, SeccompCmpOp::Ne, family);
    let conditions = allowed.into_iter().map(is_not).collect::<Result<_, _>>()?;
    rules.push(SeccompRule::new(conditions)?);
    Ok(rules)
}

fn all_but_tcp() -> Result<Vec<SeccompRule>, BackendError> {
    let is_not = |index, value| argument(index, SeccompCmpOp::Ne, value);
    let mut rules = vec![
        SeccompRule::new(vec![is_not(0, libc::AF_INET)?, is_not(0, libc::AF_INET6)?])?,
        SeccompRule::new(vec![is_not(2, 0)?, is_not(2, libc::IPPROTO_TCP)?])?,
    ];
    for kind in (0..=KIND_MASK).filter(|&kind| kind != libc::SOCK_STREAM) {
        rules.push(SeccompRule::new(vec![of_kind(kind)?])?);
    }
    Ok(rules)
}

fn of_kind(kind: i32) -> Result<SeccompCondition, BackendError> {
    argument(1, SeccompCmpOp::MaskedEq(KIND_MASK as u64), kind)
}

fn argument(index: u8, test: SeccompCmpOp, value: i32) -> Result<SeccompCondition, BackendError> {
    SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64)
}
