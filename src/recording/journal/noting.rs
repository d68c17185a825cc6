//! Opens the entries for a held call, and keeps what it would destroy.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use foldhash::{HashMap, HashSet};

use super::entries::{Entries, Entry};
use super::git::GitFolders;
use crate::conversation::NotCovered;
use crate::files::{FileStamp, Node, list_below};
use crate::process::FileCall;
use crate::recording::Recording;
use crate::recording::context::RecordContext;
use crate::recording::hard_links::find_names;
use crate::recording::log::{Line, Log};
use crate::recording::places::{Place, Places};
use crate::store::Keeping;
use crate::text::size;
use crate::tree::{Area, FileState, show_relative};

/// The files of a larger ignored folder are not read when it is only moved.
const MAX_READ_IN_MOVE: usize = 2000;

/// What commands have done since the last recording was taken.
pub struct Segment {
    pub context: RecordContext,
    pub entries: Entries,
    pub git: GitFolders,
    pub log: Log,
    /// So many new files have been kept as bases.
    pub new_bases: usize,
    places: Places,
    /// An entry starts from each of these files, and it has no copy apart from the file itself. The
    /// value is that entry's path, since the file may have been moved.
    at_risk: HashMap<Identity, PathBuf>,
    /// The names of the workspace's files that have several, once that has been needed.
    names: Option<HashMap<u64, Vec<PathBuf>>>,
}

/// What the journal knows from earlier commands. All paths are real.
#[derive(Default)]
pub struct Memory {
    /// Commands have made these, so no user would miss them.
    made: HashSet<PathBuf>,
    /// The user has agreed that these go without a copy.
    pub given_up: HashSet<PathBuf>,
    /// The two ends of the hard links that commands have made, by inode.
    linked: HashMap<u64, Vec<PathBuf>>,
}

/// What a call is about to destroy cannot be kept.
pub struct NoRoom {
    pub real: PathBuf,
    /// This is worded as in "deleting x (2 GB)".
    pub deed: String,
    pub why: NotCovered,
}

/// An inode's number is soon used again, so its time of birth goes with it.
type Identity = (u64, Option<SystemTime>);

/// What a call does to the content at a path.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Harm {
    None,
    /// It goes to another path of the project.
    Moved,
    Removed,
    /// Another file takes its place.
    Replaced,
    Overwritten,
}

/// One call on its way into a segment.
struct Noting<'a> {
    segment: &'a mut Segment,
    memory: &'a mut Memory,
    may_lose: bool,
}

impl Segment {
    pub fn new(context: &RecordContext) -> Self {
        Self {
            entries: Entries::default(),
            git: GitFolders::default(),
            log: context.logs.begin(),
            new_bases: 0,
            places: Places::new(context),
            at_risk: HashMap::default(),
            names: None,
            context: context.clone(),
        }
    }

    /// After an error the call can be noted again.
    pub fn note(
        &mut self,
        call: &FileCall,
        memory: &mut Memory,
        may_lose: bool,
    ) -> Result<(), NoRoom> {
        Noting {
            segment: self,
            memory,
            may_lose,
        }
        .call(call)
    }

    /// Starts from what these paths hold now. Nobody is asked, since no call is held.
    pub fn carry_over(&mut self, paths: Vec<(PathBuf, Place)>) {
        let mut noting = Noting {
            segment: self,
            memory: &mut Memory::default(),
            may_lose: true,
        };
        for (real, place) in paths {
            let _ = noting.touch(&real, FileStamp::at(&real), Some(place), Harm::Overwritten);
        }
    }

    /// All entries have to be settled.
    pub fn into_recording(mut self) -> Recording {
        let mut recording = Recording {
            git: self.git.changes,
            ..Recording::default()
        };
        let mut first_gone = None;
        for (change, lost) in self.entries.into_changes() {
            match lost {
                None => recording.delta.push(change),
                Some(why) => {
                    recording.warn_now(change.shown_path(), why);
                    if change.after == FileState::Absent {
                        first_gone.get_or_insert(change.path);
                    }
                }
            }
        }
        if let Some(gone) = first_gone {
            recording.leave_possible_copies_of(&gone);
        }
        recording.drop_gits_housekeeping();
        recording.sync(&self.context.blobs);
        self.log
            .add(recording.uncovered.iter().cloned().map(Line::Uncovered));
        recording.id = Some(self.log.id);
        recording
    }
}

impl Noting<'_> {
    fn call(&mut self, call: &FileCall) -> Result<(), NoRoom> {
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
                if place.is_outside || place.area.is_source() {
                    self.memory.made.insert(real.into());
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
        let Segment {
            places,
            names,
            context,
            ..
        } = &mut *self.segment;
        let mut twins = self
            .memory
            .linked
            .get(&stamp.inode)
            .cloned()
            .unwrap_or_default();
        let is_worth_a_walk = match places.of(real, false).area {
            Area::Source => true,
            Area::Outside => harm == Harm::Overwritten,
            Area::Built { .. } | Area::Git { .. } => false,
        };
        if is_worth_a_walk {
            let names = names.get_or_insert_with(|| find_names(&context.workspace));
            twins.extend(names.get(&stamp.inode).cloned().unwrap_or_default());
        }
        twins.retain(|twin| twin != real && FileStamp::at(twin).as_ref() == Some(stamp));
        twins
    }

    fn link(&mut self, from: Option<&Path>, to: &Path) -> Result<(), NoRoom> {
        if let Some(from) = from
            && let Some(stamp) = FileStamp::at(from)
            && matches!(
                self.segment.places.of(from, false).area,
                Area::Source | Area::Outside
            )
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
        let Segment {
            places,
            entries,
            context,
            ..
        } = &mut *self.segment;
        let mut source = places.of(from, stamp.kind.is_dir());
        let mut target = places.of(to, stamp.kind.is_dir());
        source.is_unread |= is_one_of_many && source.is_ignored;
        // Undo fetches it from its new path, where it therefore has to be known in the same way.
        let harm = if target.area.is_source() {
            Harm::Moved
        } else {
            Harm::Removed
        };
        let is_new = entries
            .get(from)
            .is_some_and(|entry| entry.before == FileState::Absent);
        let is_made = self.memory.made.contains(from);
        if harm == Harm::Moved && !is_new && !is_made {
            target.is_unread |= source.leaves_unread(from, &stamp, context.max_file_bytes);
        }
        let replaced = FileStamp::at(to);
        if is_made && replaced.is_none() {
            self.memory.made.insert(to.into());
        }
        self.touch(to, replaced, Some(target), Harm::Replaced)?;
        self.touch(from, Some(stamp), Some(source), harm)?;
        if !is_made {
            self.memory.made.remove(to);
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
        let mut content = None;
        if !segment.entries.reopen(real, stamp, &mut segment.log) {
            let is_folder = stamp.is_some_and(|stamp| stamp.kind.is_dir());
            let place = place.unwrap_or_else(|| segment.places.of(real, is_folder));
            let is_nobodys = stamp.is_none() || self.memory.made.contains(real);
            // A container has devices and shared memory of its own.
            if !place.is_outside || !(is_nobodys || real.starts_with("/dev")) {
                content = Some(self.open(real, stamp, place, harm));
            }
        }
        let Segment {
            entries, git, log, ..
        } = &mut *self.segment;
        if let Some(entry) = entries.get(real) {
            git.before_change(
                real,
                &entry.place,
                matches!(harm, Harm::Removed | Harm::Moved),
                log,
            );
        }
        match (stamp, harm) {
            (None, _) | (_, Harm::None | Harm::Moved) => Ok(()),
            (Some(stamp), _) => self.keep(real, &stamp, content, harm),
        }
    }

    /// Returns what the path holds.
    fn open(&mut self, real: &Path, stamp: Option<FileStamp>, place: Place, harm: Harm) -> Node {
        let Segment {
            context,
            entries,
            log,
            at_risk,
            ..
        } = &mut *self.segment;
        let node = place.read(real, stamp.as_ref(), context.max_file_bytes);
        if let Some(stamp) = stamp.filter(|stamp| stamp.kind.is_file()) {
            at_risk
                .entry((stamp.inode, stamp.created))
                .or_insert_with(|| real.into());
        }
        // The user may edit what was moved, and undo then merges against this.
        if let (Harm::Moved, Some(bytes)) = (harm, node.bytes()) {
            context.blobs.put_base(bytes);
        }
        let entry = Entry {
            place,
            before: node.state(),
            after: node.state(),
            stamps: (stamp, stamp),
            lost: None,
        };
        entries.open_new(real, entry, log);
        node
    }

    /// `content` is what the path holds, if that has just been read.
    fn keep(
        &mut self,
        real: &Path,
        stamp: &FileStamp,
        content: Option<Node>,
        harm: Harm,
    ) -> Result<(), NoRoom> {
        let Segment {
            context,
            entries,
            at_risk,
            ..
        } = &mut *self.segment;
        let identity = (stamp.inode, stamp.created);
        // Of two names of one file, each is kept in its own way.
        let origin = match &content {
            Some(_) if stamp.kind.is_file() => Some(real.to_owned()),
            _ => None,
        };
        let origins = origin.into_iter().chain(
            at_risk
                .get(&identity)
                .filter(|origin| content.is_none() || *origin != real)
                .cloned(),
        );
        let mut is_safe = true;
        for origin in Vec::from_iter(origins) {
            let Some(entry) = entries.get_mut(&origin) else {
                continue;
            };
            let kept = match &entry.before {
                FileState::Unread(file) => {
                    let keeping = if harm == Harm::Overwritten {
                        Keeping::ByCopy
                    } else {
                        Keeping::ByLink
                    };
                    is_safe &= keeping == Keeping::ByCopy;
                    context
                        .blobs
                        .unread
                        .keep(file, real, keeping, entry.place.rank)
                }
                _ => {
                    let read = || Node::read(real, "it", u64::MAX).map_err(NotCovered::from);
                    let node = content
                        .clone()
                        .filter(|node| node.bytes().is_some())
                        .map_or_else(read, Ok);
                    node.and_then(|node| {
                        context
                            .blobs
                            .put_history(node.bytes().unwrap_or_default())
                            .map(drop)
                    })
                }
            };
            let Err(why) = kept else { continue };
            if entry.place.may_yield() || self.memory.made.contains(&origin) {
                continue;
            }
            if !self.may_lose && !self.memory.given_up.contains(real) {
                let verb = if harm == Harm::Removed {
                    "deleting"
                } else {
                    "writing over"
                };
                let path = show_relative(&context.workspace.recorded_path(real));
                return Err(NoRoom {
                    real: real.into(),
                    deed: format!("{verb} {path} ({})", size(stamp.length)),
                    why,
                });
            }
            entry.lost = Some(why);
        }
        if is_safe {
            at_risk.remove(&identity);
        }
        Ok(())
    }
}
