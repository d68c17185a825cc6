//! Takes from a thread the capabilities that would let a command out of its sandbox.

use std::io;

use rustix::thread::{self, CapabilitySet};

/// Root keeps these, since they only let it work on files and processes within its reach.
const KEPT_BY_ROOT: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::NET_BIND_SERVICE);

/// With nothing inheritable, an ordinary user's command starts with no capability at all.
pub fn drop_capabilities() -> io::Result<()> {
    let mut capabilities = thread::capabilities(None)?;
    capabilities.effective &= KEPT_BY_ROOT;
    capabilities.permitted &= KEPT_BY_ROOT;
    capabilities.inheritable = CapabilitySet::empty();
    Ok(thread::set_capabilities(None, capabilities)?)
}
