//! Defines the second run of a command that the sandbox has blocked.

use std::path::PathBuf;
use std::sync::Arc;

use super::run::Run;

/// One thing that the sandbox can let a command reach, while it holds back all else.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Opening {
    /// The command may write in this real folder, or to this one file.
    Folder(PathBuf),
    /// The command may read this real path, which is hidden in the home folder.
    Readable(PathBuf),
    /// The command may connect to this port of the user's loopback.
    Port(u16),
    Network,
}

/// What the sandbox has kept a command from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// These words follow "the sandbox kept it from".
    pub what: String,
    /// With none, only a run outside the sandbox would help.
    pub opening: Option<Opening>,
}

/// A command that is to run once more, past what has blocked it.
#[derive(Clone, Debug)]
pub struct Rerun {
    pub run: Arc<Run>,
    pub block: Block,
    /// The run that was blocked had these already.
    pub opened: Vec<Opening>,
    pub last_output: String,
}

impl Rerun {
    pub fn question(&self) -> &'static str {
        match self.block.opening {
            Some(Opening::Folder(_)) => {
                "Approve running all of it again, with that place writable?"
            }
            Some(Opening::Readable(_)) => {
                "Approve running all of it again, with that place readable?"
            }
            Some(Opening::Port(_)) => "Approve running all of it again, with that port open?",
            Some(Opening::Network) => "Approve running all of it again, with the network?",
            None => "Approve running all of it again, outside the sandbox?",
        }
    }
}
