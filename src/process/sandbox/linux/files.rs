//! Says with Landlock which files a process may open, and with no container which port. Each call
//! binds the calling thread for good.

use std::path::{Path, PathBuf};

use landlock::{
    ABI, AccessFs, AccessNet, CompatLevel, Compatible, NetPort, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};

use super::seam::Pretence;
use crate::files::{entries_in, is_within};
use crate::process::access::{Access, Purpose};

const DEVICES: [&str; 5] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
];

/// In a container, these lead only to terminals that its own commands have opened.
const TERMINALS: [&str; 3] = ["/dev/ptmx", "/dev/pts", "/dev/tty"];

/// This is the first version that can stop a file from being truncated.
const NEEDED: ABI = ABI::V3;

fn strict_ruleset() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

fn file_ruleset() -> Result<Ruleset, RulesetError> {
    let handled = AccessFs::from_write(NEEDED) | AccessFs::ReadFile | AccessFs::ReadDir;
    let ruleset = strict_ruleset().handle_access(handled)?;
    Ok(ruleset.set_compatibility(CompatLevel::BestEffort))
}

fn socket_ruleset() -> Result<Ruleset, RulesetError> {
    strict_ruleset()
        .handle_access(AccessFs::ResolveUnix | AccessFs::Refer)?
        .scope(Scope::AbstractUnixSocket)
}

pub fn is_available() -> bool {
    !Pretence::NoLandlock.is_on() && file_ruleset().and_then(Ruleset::create).is_ok()
}

/// Landlock knows ports from Linux 6.7 on.
pub fn can_guard_ports() -> bool {
    let ruleset = strict_ruleset().handle_access(AccessNet::ConnectTcp);
    !Pretence::OldLandlock.is_on() && ruleset.and_then(Ruleset::create).is_ok()
}

pub fn can_guard_unix_sockets() -> bool {
    !Pretence::OldLandlock.is_on() && socket_ruleset().and_then(Ruleset::create).is_ok()
}

/// From now on, this thread and all that it starts reach only the Unix sockets that they make.
pub fn guard_unix_sockets() -> Result<(), RulesetError> {
    // Landlock forbids moving a file to another folder unless every layer allows it.
    socket_ruleset()?
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::Refer))?
        .restrict_self()?;
    Ok(())
}

/// Without Landlock this does nothing, since commands then have no sandbox to get out of.
pub fn restrict_to_folder(folder: &Path) -> std::io::Result<()> {
    if !is_available() {
        return Ok(());
    }
    let restricted = || {
        let all = AccessFs::from_write(NEEDED) | AccessFs::ReadFile | AccessFs::ReadDir;
        file_ruleset()?
            .create()?
            .add_rules(path_beneath_rules([folder], all))?
            .restrict_self()
    };
    restricted().map(drop).map_err(std::io::Error::other)
}

/// The container hides other processes, and has a mount over each read-only path.
pub fn restrict_in_container(access: &Access) -> Result<(), RulesetError> {
    let mut access = access.clone();
    access.writable.extend(TERMINALS.map(PathBuf::from));
    restrict(file_ruleset()?.create()?, &access)
}

pub fn restrict_alone(access: &Access) -> Result<(), RulesetError> {
    if access.purpose == Purpose::Anything {
        return restrict(file_ruleset()?.create()?, access);
    }
    let mut access = access.clone();
    access.unwritable.append(&mut access.git_programs);
    // To read the user's terminal is to take their keys.
    access.unreadable.push("/dev/pts".into());
    let mut ruleset = file_ruleset()?;
    if !Pretence::OldLandlock.is_on() {
        ruleset = ruleset.scope(Scope::Signal)?;
    }
    let ruleset = match access.proxy {
        Some(port) => {
            let ruleset = ruleset.handle_access(AccessNet::ConnectTcp)?.create()?;
            ruleset.add_rule(NetPort::new(port, AccessNet::ConnectTcp))?
        }
        None => ruleset.create()?,
    };
    restrict(ruleset, &access)
}

fn restrict(ruleset: RulesetCreated, access: &Access) -> Result<(), RulesetError> {
    let unreadable = [access.all_unreadable(), access.hidden_paths.clone()].concat();
    let readable = access
        .readable
        .iter()
        .flat_map(|folder| around(folder, &unreadable));
    let writable = access
        .writable
        .iter()
        .flat_map(|folder| around(folder, &access.unwritable));
    let in_stage = access
        .stage
        .iter()
        .flat_map(|folder| around(folder, &access.hidden_paths));
    let listable = access.readable.iter().filter(|path| path.is_dir());
    let write = AccessFs::from_write(NEEDED);
    ruleset
        .add_rules(path_beneath_rules(listable, AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(readable, AccessFs::ReadFile))?
        .add_rules(path_beneath_rules(&access.borrowed, AccessFs::ReadFile))?
        .add_rules(path_beneath_rules(writable, write))?
        .add_rules(path_beneath_rules(&access.stage, write))?
        .add_rules(path_beneath_rules(in_stage, AccessFs::ReadFile))?
        .add_rules(path_beneath_rules(DEVICES, write | AccessFs::ReadFile))?
        .restrict_self()?;
    Ok(())
}

/// Landlock can only allow. A folder with something closed in it is opened entry by entry, all but
/// that.
fn around(folder: &Path, closed: &[PathBuf]) -> Vec<PathBuf> {
    if closed.iter().any(|closed| is_within(folder, closed)) {
        return Vec::new();
    }
    let below = closed.iter().filter(|closed| is_within(closed, folder));
    let below = Vec::from_iter(below.cloned());
    if below.is_empty() {
        return vec![folder.into()];
    }
    let entries = entries_in(folder);
    // Opening a link would open what it leads to.
    let plain = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    plain
        .flat_map(|entry| around(&entry.path(), &below))
        .collect()
}
