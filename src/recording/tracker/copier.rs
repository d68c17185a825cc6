//! Makes sure, file by file, that present contents can be had once a command has changed them.

use std::path::Path;
use std::time::{Duration, Instant};

use super::git::GitIndex;
use super::items::KeptIn;
use super::scan::TrackContext;
use crate::conversation::NotCovered;
use crate::files::{FileStamp, Node};
use crate::tree::FileState;

/// Copying before one command takes at most this long. What is left over is taken up before the
/// next.
const MAX_COPYING_TIME: Duration = Duration::from_secs(3);

/// The copying before one command.
pub struct Copier<'a> {
    context: &'a TrackContext,
    git: Option<&'a GitIndex>,
    deadline: Instant,
    /// Once there is a reason here, nothing more is copied. The files that follow are no smaller.
    given_up: Option<NotCovered>,
}

impl<'a> Copier<'a> {
    pub fn new(context: &'a TrackContext, git: Option<&'a GitIndex>) -> Self {
        Self {
            context,
            git,
            deadline: Instant::now() + MAX_COPYING_TIME,
            given_up: None,
        }
    }

    pub fn secure(&mut self, path: &Path, stamp: &FileStamp) -> KeptIn {
        if let Some(id) = self.git.and_then(|git| git.object_by_stamp(path, stamp)) {
            return KeptIn::Git(id);
        }
        if stamp.kind.is_file() {
            if let Some(why) = &self.given_up
                && self.git.and_then(|git| git.object_at(path)).is_none()
            {
                return KeptIn::Nowhere(why.clone());
            }
            if Instant::now() > self.deadline {
                return KeptIn::Nowhere(NotCovered::NoTime);
            }
        }
        // An error calls the file "it", since the warning names the path already.
        match Node::read(
            &self.context.workspace.root().join(path),
            "it",
            self.context.max_file_bytes,
        ) {
            Ok(Node::File { bytes, .. }) => self.copy(path, &bytes, stamp.mode),
            Ok(other) => KeptIn::Known(other.state()),
            Err(error) => KeptIn::Nowhere(error.into()),
        }
    }

    fn copy(&mut self, path: &Path, bytes: &[u8], mode: u32) -> KeptIn {
        if let Some(id) = self.git.and_then(|git| git.object_by_content(path, bytes)) {
            return KeptIn::Git(id);
        }
        match self
            .context
            .blobs
            .put_spare(bytes, &self.context.workspace.root().join(path))
        {
            Ok(digest) => KeptIn::Known(FileState::File { digest, mode }),
            Err(error) => {
                self.given_up = Some(error.clone());
                KeptIn::Nowhere(error)
            }
        }
    }
}
