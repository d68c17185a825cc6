//! Lets the processes that have to do with one session tell each other what they do and want.
//!
//! A sign is a lock on a file. So it goes down with its process, however that ends, and none is ever
//! left over.

use std::path::{Path, PathBuf};

use crate::disk::FileLock;

/// What a process can say about a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// A turn is running.
    Working,
    /// A question is open.
    Waiting,
    /// The process that has the session has no terminal.
    Detached,
    /// The detached turn is to end, as on Esc.
    Stop,
    /// The detached turn is to be handed over, once no call is being carried out.
    Join,
    JoinNow,
}

/// The signs of one session.
#[derive(Clone, Debug)]
pub struct Signs(PathBuf);

impl Signs {
    pub(super) fn in_folder(session: &Path) -> Self {
        Self(session.into())
    }

    /// The sign is up until the lock is dropped. Returns `None` if the session is not stored, or if
    /// the sign is up already.
    pub fn put_up(&self, sign: Sign) -> Option<FileLock> {
        FileLock::claim_beside_lookers(&self.file(sign))
    }

    pub fn is_up(&self, sign: Sign) -> bool {
        FileLock::is_held(&self.file(sign))
    }

    fn file(&self, sign: Sign) -> PathBuf {
        self.0.join(match sign {
            Sign::Working => "working",
            Sign::Waiting => "waiting",
            Sign::Detached => "detached",
            Sign::Stop => "stop",
            Sign::Join => "join",
            Sign::JoinNow => "join-now",
        })
    }
}
