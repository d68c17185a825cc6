//! Makes sure, file by file, that present contents can be had once a command has changed them.

use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::git_index::GitIndex;
use super::item::KeptIn;
use super::spares::Spares;
use crate::conversation::NotCovered;
use crate::disk;
use crate::files::{FileStamp, Node};
use crate::recording::context::RecordContext;
use crate::recording::places::{Place, Places, git_file};
use crate::store::Rank;
use crate::text::cause;
use crate::tree::FileState;
use crate::workspace::GitFile;

/// The copying before one command.
pub struct Copier<'a> {
    context: &'a RecordContext,
    index: Option<&'a GitIndex>,
    spares: &'a Spares,
    places: Places,
    is_home: bool,
    /// These are the lengths of the spares that are copies, and so take room.
    copies: &'a mut HashMap<PathBuf, u64>,
    /// So much may still go into copies of unread files.
    room: u64,
    /// Once there is a reason here, nothing more is read. The files that follow are no smaller.
    given_up: Option<NotCovered>,
}

impl<'a> Copier<'a> {
    pub fn new(
        context: &'a RecordContext,
        index: Option<&'a GitIndex>,
        spares: &'a Spares,
        copies: &'a mut HashMap<PathBuf, u64>,
    ) -> Self {
        let within_quota = context.blobs.quota().saturating_sub(copies.values().sum());
        // The command and the session need the disk more than a copy that is made in case.
        let free = context.logs.folder().ancestors().find_map(disk::free_bytes);
        let on_disk = free.map_or(u64::MAX, |free| free / 4);
        Self {
            places: Places::new(context),
            is_home: context.workspace.holds_home(),
            room: within_quota.min(on_disk),
            copies,
            given_up: None,
            context,
            index,
            spares,
        }
    }

    pub fn secure(&mut self, path: &Path, stamp: &FileStamp) -> KeptIn {
        let real = self.context.workspace.root().join(path);
        let limit = self.context.max_file_bytes;
        if !stamp.kind.is_file() {
            return KeptIn::Known(
                Place::source(path.into())
                    .read(&real, Some(stamp), limit)
                    .state(),
            );
        }
        let in_git = |object| KeptIn::Git {
            object,
            length: stamp.length,
            mode: stamp.mode,
        };
        let nowhere = |why| KeptIn::Nowhere(stamp.as_unread(), why);
        if stamp.length <= limit
            && let Some(object) = self
                .index
                .and_then(|index| index.object_by_stamp(path, stamp))
        {
            return in_git(object);
        }
        if self.is_home {
            return nowhere(NotCovered::InHome);
        }
        let place = self.places.of(&real, false);
        if place.leaves_unread(&real, stamp, limit) {
            return self.spare(path, stamp, &place);
        }
        let is_tracked = self.index.is_some_and(|index| index.tracks(path));
        if let Some(why) = self.given_up.clone().filter(|_| !is_tracked) {
            return nowhere(why);
        }
        let Node::File { bytes, .. } = place.read(&real, Some(stamp), limit) else {
            return self.spare(path, stamp, &place);
        };
        if let Some(object) = self
            .index
            .and_then(|index| index.object_by_content(path, &bytes))
        {
            return in_git(object);
        }
        match self.context.blobs.put_spare(&bytes, &real) {
            Ok(digest) => KeptIn::Known(FileState::File {
                digest,
                mode: stamp.mode,
            }),
            Err(why) => nowhere(self.given_up.insert(why).clone()),
        }
    }

    fn spare(&mut self, path: &Path, stamp: &FileStamp, place: &Place) -> KeptIn {
        let is_object = git_file(path, place.area) == Some(GitFile::Object);
        let needs_no_copy = is_object || place.rank == Rank::Built;
        let has_room = stamp.length <= self.room;
        let kept = if needs_no_copy || !has_room {
            match self.spares.share(path, needs_no_copy) {
                // A link cannot lead to another disk.
                Err(_) if is_object && has_room => self.copy(path, stamp),
                shared => shared,
            }
        } else {
            // Only a copy helps against a write in place, but a link still helps against a deletion.
            self.copy(path, stamp)
                .or_else(|_| self.spares.share(path, false))
        };
        match kept {
            Ok(()) => KeptIn::Spares(stamp.as_unread()),
            Err(error) => KeptIn::Nowhere(stamp.as_unread(), NotCovered::NotCopied(cause(&error))),
        }
    }

    fn copy(&mut self, path: &Path, stamp: &FileStamp) -> io::Result<()> {
        self.spares
            .copy(path)
            .inspect_err(|_| self.spares.remove(path))?;
        self.room -= stamp.length;
        self.copies.insert(path.into(), stamp.length);
        Ok(())
    }
}
