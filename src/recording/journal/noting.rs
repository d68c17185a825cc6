//! Opens the entries for a held call, and has what it would destroy kept.

use std::path::{Path, PathBuf};

use super::memory::{Identity, Memory, identity};
use super::segment::Segment;
use crate::conversation::NotCovered;
use crate::files::{FileStamp, Node, list_below};
use crate::process::FileCall;
use crate::recording::places::Place;
use crate::store::Keeping;
use crate::text::size;
use crate::tree::{Area, show_relative};

/// The files of a larger ignored folder are not read when it is only moved.
const MAX_READ_IN_MOVE: usize = 2000;

/// One call on its way into a segment. After an error it can be noted again.
pub struct Noting<'a> {
    pub segment: &'a mut Segment,
    pub memory: &'a mut Memory,
    /// The user has let the command go on without copies.
    pub may_lose: bool,
}

/// What a call is about to destroy cannot be kept.
pub struct NoRoom {
    pub file: Identity,
    /// This is worded as in "removing x (2 GB)".
    pub deed: String,
    pub why: NotCovered,
}

/// What a call does to the content at a path.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Harm {
    None,
    /// It goes to another path, from which undo can fetch it.
    Moved,
    /// It is deleted, or goes where undo will not look for it.
    Removed,
    /// Another file takes its place.
    Replaced,
    Overwritten,
}

impl Noting<'_> {
    pub fn call(&mut self, call: &FileCall) -> Result<(), NoRoom> {
        match call {
            FileCall::Write(path) => self.make_or_change(path, false, Harm::Overwritten),
            FileCall::MakeFolder(path) => self.make_or_change(path, true, Harm::None),
            FileCall::MakeLink(path) => self.make_or_change(path, false, Harm::None),
            // Unpacking does this to every file, whose entry will be settled with its mode anyway.
            FileCall::SetMode(path) if self.segment.entries.is_being_made(path) => Ok(()),
            FileCall::SetMode(path) => self.change(path, Harm::None),
            FileCall::Remove(path) => self.change(path, Harm::Removed),
            FileCall::Rename { from, to } => self.rename(from, to),
            FileCall::Exchange(first, second) => {
                self.rename(first, second)?;
                self.rename(second, first)
            }
            FileCall::HardLink { from, to } => self.link(from.as_deref(), to),
        }
    }

    fn make_or_change(&mut self, real: &Path, is_folder: bool, harm: Harm) -> Result<(), NoRoom> {
        match FileStamp::at(real) {
            // A call that only makes something fails here.
            Some(_) if harm == Harm::None => Ok(()),
            Some(stamp) => self.change_with_twins(real, stamp, harm),
            None => {
                let place = self.segment.places.of(real, is_folder);
                if place.is_outside {
                    self.memory.made_outside.insert(real.into());
                }
                self.touch(real, None, Some(place), Harm::None)
            }
        }
    }

    fn change(&mut self, real: &Path, harm: Harm) -> Result<(), NoRoom> {
        match FileStamp::at(real) {
            Some(stamp) => self.change_with_twins(real, stamp, harm),
            None => Ok(()),
        }
    }

    /// A write reaches every name of a file, and undo joins a name to the others again.
    fn change_with_twins(
        &mut self,
        real: &Path,
        stamp: FileStamp,
        harm: Harm,
    ) -> Result<(), NoRoom> {
        if !stamp.has_content() {
            return Ok(());
        }
        self.touch(real, Some(stamp), None, harm)?;
        let to_twins = if harm == Harm::Overwritten {
            harm
        } else {
            Harm::None
        };
        for twin in self.twins_of(real, &stamp, harm) {
            self.touch(&twin, Some(stamp), None, to_twins)?;
        }
        Ok(())
    }

    fn twins_of(&mut self, real: &Path, stamp: &FileStamp, harm: Harm) -> Vec<PathBuf> {
        if !stamp.has_several_names() {
            return Vec::new();
        }
        let mut twins = self
            .memory
            .linked
            .get(&stamp.inode)
            .cloned()
            .unwrap_or_default();
        let is_worth_a_walk = match self.segment.places.of(real, false).area {
            Area::Source => true,
            Area::Outside => harm == Harm::Overwritten,
            Area::Built { .. } | Area::Git { .. } => false,
        };
        if is_worth_a_walk {
            twins.extend_from_slice(self.segment.names_of(stamp.inode));
        }
        twins.retain(|twin| twin != real && FileStamp::at(twin).as_ref() == Some(stamp));
        twins
    }

    fn link(&mut self, from: Option<&Path>, to: &Path) -> Result<(), NoRoom> {
        if let Some(from) = from
            && let Some(stamp) = FileStamp::at(from)
            && self.segment.places.of(from, false).area.is_kept_by_hand()
        {
            self.touch(from, Some(stamp), None, Harm::None)?;
            let names = self.memory.linked.entry(stamp.inode).or_default();
            names.extend([from.into(), to.into()]);
        }
        self.make_or_change(to, false, Harm::None)
    }

    /// A folder is recorded as if each path in it were moved by itself. Undo then needs no order, and
    /// merges with whatever is done inside later.
    fn rename(&mut self, from: &Path, to: &Path) -> Result<(), NoRoom> {
        let Some(stamp) = FileStamp::at(from) else {
            return Ok(());
        };
        let mut inside = Vec::new();
        if stamp.kind.is_dir() {
            inside = list_below(from, usize::MAX).unwrap_or_default();
        }
        let is_large = inside.len() > MAX_READ_IN_MOVE;
        self.move_one(from, stamp, to, is_large)?;
        for (path, stamp) in inside {
            let target = to.join(path.strip_prefix(from).unwrap_or(&path));
            self.move_one(&path, stamp, &target, is_large)?;
        }
        Ok(())
    }

    fn move_one(
        &mut self,
        from: &Path,
        stamp: FileStamp,
        to: &Path,
        is_one_of_many: bool,
    ) -> Result<(), NoRoom> {
        let mut source = self.segment.places.of(from, stamp.kind.is_dir());
        let mut target = self.segment.places.of(to, stamp.kind.is_dir());
        // Undo fetches a moved file from its new path, if it knows it in the same way at both.
        if is_one_of_many && source.is_ignored {
            (source.is_unread, target.is_unread) = (true, true);
        }
        let limit = self.segment.context.max_file_bytes;
        let is_alike =
            source.leaves_unread(from, &stamp, limit) == target.leaves_unread(from, &stamp, limit);
        let harm = if target.area.is_source() && is_alike {
            Harm::Moved
        } else {
            Harm::Removed
        };
        let is_made = self.memory.made_outside.contains(from);
        let replaced = FileStamp::at(to);
        if is_made && replaced.is_none() {
            self.memory.made_outside.insert(to.into());
        }
        self.touch(to, replaced, Some(target), Harm::Replaced)?;
        self.touch(from, Some(stamp), Some(source), harm)?;
        if !is_made {
            self.memory.made_outside.remove(to);
        }
        for (path, stamp) in [(from, Some(stamp)), (to, replaced)] {
            let twins = stamp.map(|stamp| self.twins_of(path, &stamp, harm));
            for twin in twins.unwrap_or_default() {
                self.touch(&twin, stamp, None, Harm::None)?;
            }
        }
        Ok(())
    }

    /// Opens the entry of a path that has this stamp, and keeps its content if that comes to harm.
    fn touch(
        &mut self,
        real: &Path,
        stamp: Option<FileStamp>,
        place: Option<Place>,
        harm: Harm,
    ) -> Result<(), NoRoom> {
        let segment = &mut *self.segment;
        let mut content = Node::Absent;
        if segment.entries.reopen(real, stamp, &mut segment.log) {
            // What arrives now may be of another kind than what was there.
            if let Some(place) = place.filter(|_| stamp.is_none() || harm == Harm::Replaced)
                && let Some(entry) = segment.entries.get_mut(real)
            {
                entry.place = Place {
                    rank: entry.place.rank,
                    ..place
                };
            }
        } else {
            let is_folder = stamp.is_some_and(|stamp| stamp.kind.is_dir());
            let place = place.unwrap_or_else(|| segment.places.of(real, is_folder));
            // A container has devices and shared memory of its own.
            let is_nobodys = place.is_outside
                && (stamp.is_none()
                    || self.memory.made_outside.contains(real)
                    || real.starts_with("/dev"));
            if !is_nobodys {
                content = segment.open(real, stamp, place);
            }
        }
        if harm == Harm::Overwritten {
            segment.entries.note_writer(real);
        }
        if let Some(entry) = segment.entries.get(real) {
            let is_removed = matches!(harm, Harm::Removed | Harm::Moved);
            segment
                .git
                .before_change(real, &entry.place, is_removed, &mut segment.log);
        }
        match (stamp, harm, content.bytes()) {
            // The user may edit what was moved, and undo then merges against this.
            (_, Harm::Moved, Some(bytes)) => segment.context.blobs.put_base(bytes),
            (None, ..) | (_, Harm::None | Harm::Moved, _) => {}
            (Some(stamp), ..) => return self.keep(real, &stamp, &content, harm),
        }
        Ok(())
    }

    fn keep(
        &mut self,
        real: &Path,
        stamp: &FileStamp,
        content: &Node,
        harm: Harm,
    ) -> Result<(), NoRoom> {
        let keeping = if harm == Harm::Overwritten {
            Keeping::ByCopy
        } else {
            Keeping::ByLink
        };
        for (origin, why) in self.segment.keep(real, stamp, content, keeping) {
            if self
                .memory
                .passing_versions
                .contains(&stamp.as_unread().key)
            {
                continue;
            }
            if !self.may_lose && !self.memory.given_up.contains(&identity(stamp)) {
                let verb = match harm {
                    Harm::Overwritten => "writing to",
                    Harm::Replaced => "replacing",
                    _ => "removing",
                };
                let path = show_relative(&self.segment.context.workspace.recorded_path(real));
                return Err(NoRoom {
                    file: identity(stamp),
                    deed: format!("{verb} {path} ({})", size(stamp.length)),
                    why,
                });
            }
            if let Some(entry) = self.segment.entries.get_mut(&origin) {
                entry.lost = Some(why);
            }
        }
        Ok(())
    }
}
