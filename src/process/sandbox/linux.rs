//! Confines a command on Linux, with Landlock for files and seccomp for sockets.

use std::collections::BTreeMap;
use std::error::Error;
use std::io;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
    path_beneath_rules,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::access::{Access, Unavailable};

const DEVICES: [&str; 5] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
];
/// This is the first version that can stop a file from being truncated.
const NEEDED: ABI = ABI::V3;

fn ruleset() -> Result<Ruleset, landlock::RulesetError> {
    let strict = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(NEEDED))?;
    strict
        .set_compatibility(CompatLevel::BestEffort)
        .scope(Scope::Signal)
}

pub fn check() -> Result<(), Unavailable> {
    match ruleset().and_then(Ruleset::create) {
        Ok(_) => Ok(()),
        Err(_) => Err(Unavailable::NoLandlock),
    }
}

/// Both mechanisms bind one thread and what it starts, so a thread is made to be bound.
pub fn confine<T: Send>(
    access: &Access,
    spawn: impl FnOnce() -> io::Result<T> + Send,
) -> io::Result<T> {
    let runtime = tokio::runtime::Handle::current();
    let bound = || {
        let _entered = runtime.enter();
        restrict(access)
            .map_err(|error| io::Error::other(format!("the sandbox cannot be set up: {error}")))?;
        spawn()
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .spawn_scoped(scope, bound)?
            .join()
            .map_err(|_| io::ErrorKind::Other)?
    })
}

fn restrict(access: &Access) -> Result<(), Box<dyn Error>> {
    let folders = access
        .writable
        .iter()
        .flat_map(|folder| around(folder, &access.closed));
    let paths = folders.chain(DEVICES.map(PathBuf::from));
    ruleset()?
        .create()?
        .add_rules(path_beneath_rules(paths, AccessFs::from_write(NEEDED)))?
        .restrict_self()?;
    if !access.network {
        seccompiler::apply_filter(&without_sockets()?)?;
    }
    Ok(())
}

/// Landlock can only allow. A folder with something closed in it is opened entry by entry, all but
/// that.
fn around(folder: &Path, closed: &[PathBuf]) -> Vec<PathBuf> {
    if closed.iter().any(|closed| folder.starts_with(closed)) {
        return Vec::new();
    }
    if !closed.iter().any(|closed| closed.starts_with(folder)) {
        return vec![folder.into()];
    }
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    // Opening a link would open what it leads to.
    let plain = entries.filter(|entry| {
        entry
            .file_type()
            .is_ok_and(|kind| kind.is_dir() || kind.is_file())
    });
    plain
        .flat_map(|entry| around(&entry.path(), closed))
        .collect()
}

/// Unix sockets go too, since a daemon behind one would act outside the sandbox. Connected pairs
/// stay.
fn without_sockets() -> Result<BpfProgram, Box<dyn Error>> {
    const KIND_MASK: u64 = 0xf;
    const X32_CALL: i64 = 0x4000_0000;
    let is_kind = |kind: i32| {
        SeccompRule::new(vec![SeccompCondition::new(
            1,
            SeccompCmpArgLen::Dword,
            SeccompCmpOp::MaskedEq(KIND_MASK),
            kind as u64,
        )?])
    };
    // A datagram pair can still send to any address.
    let addressable = vec![is_kind(libc::SOCK_DGRAM)?, is_kind(libc::SOCK_RAW)?];
    let refused = [
        (libc::SYS_socket, vec![]),
        (libc::SYS_io_uring_setup, vec![]),
        (libc::SYS_socketpair, addressable),
    ];
    let rules: BTreeMap<_, _> = refused
        .into_iter()
        .flat_map(|(call, when)| [(call, when.clone()), (call | X32_CALL, when)])
        .collect();
    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    Ok(SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        refusal,
        std::env::consts::ARCH.try_into()?,
    )?
    .try_into()?)
}
