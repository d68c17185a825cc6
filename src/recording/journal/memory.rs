//! Holds what the journal knows from earlier commands.

use std::path::PathBuf;
use std::time::SystemTime;

use foldhash::{HashMap, HashSet};

use crate::files::FileStamp;
use crate::tree::Digest;

/// An inode's number is soon used again, so its time of birth goes with it.
pub type Identity = (u64, Option<SystemTime>);

pub fn identity(stamp: &FileStamp) -> Identity {
    (stamp.inode, stamp.created)
}

/// All paths are real.
#[derive(Default)]
pub struct Memory {
    /// This turn's commands have made these outside the project, so no user would miss them.
    pub made_outside: HashSet<PathBuf>,
    /// The keys of the files as this turn's commands have written them. An undo of the turn passes
    /// over these versions, so nobody is asked if one has no room.
    pub passing_versions: HashSet<Digest>,
    /// The user has agreed that these files go without a copy.
    pub given_up: HashSet<Identity>,
    /// The two ends of the hard links that commands have made, by inode.
    pub linked: HashMap<u64, Vec<PathBuf>>,
}
