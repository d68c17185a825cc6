//! Holds what the journal knows of each path that a command has touched.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};

use crate::conversation::NotCovered;
use crate::disk::is_open_for_writing;
use crate::files::FileStamp;
use crate::recording::LONG_ENOUGH_TO_SAVE;
use crate::recording::hard_links::{Stamps, relinkings};
use crate::recording::log::{Line, Log};
use crate::recording::places::Place;
use crate::tree::{Area, Change, Digest, FileState};

/// A call that has been let through and has left no trace is taken to be over after this long.
const LONGEST_CALL: Duration = Duration::from_secs(1);

/// The entries, by real path.
#[derive(Default)]
pub struct Entries {
    newest: HashMap<PathBuf, Entry>,
    pub open: HashMap<PathBuf, Touch>,
    /// Someone else changed each of these paths before a command came back to it.
    earlier: Vec<Entry>,
}

/// One path's way from what it held before a command touched it.
pub struct Entry {
    pub place: Place,
    pub before: FileState,
    pub after: FileState,
    pub stamps: Stamps,
    /// Another program may have written to the file while a command kept it open.
    pub may_be_shared: bool,
    /// No user had this file, since a job made it before the entry began.
    pub is_jobs_own: bool,
    /// There is no copy of what it held, for this reason.
    pub lost: Option<NotCovered>,
}

/// The latest call on a path whose entry is open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Touch {
    pub time: Instant,
    /// The path's stamp while that call was held.
    pub stamp: Option<FileStamp>,
    /// The call opens the file that is there.
    pub opens: bool,
}

/// A file that a job still has open when a recording is taken.
pub struct InUse {
    pub real: PathBuf,
    pub place: Place,
    pub is_jobs_own: bool,
}

impl Touch {
    fn now(stamp: Option<FileStamp>) -> Self {
        Self {
            time: Instant::now(),
            stamp,
            opens: false,
        }
    }

    /// Whether someone else may have written the file that this call opened, which has the stamp `now`:
    /// it has been open for long, or an editor's save has replaced it.
    pub fn may_have_shared(&self, now: Option<&FileStamp>) -> bool {
        let is_replaced = self
            .stamp
            .zip(now)
            .is_some_and(|(then, now)| then.inode != now.inode);
        self.opens && (is_replaced || self.time.elapsed() >= LONG_ENOUGH_TO_SAVE)
    }

    /// Whether the path, which has the stamp `now`, can still change with no further call.
    pub fn may_go_on(&self, real: &Path, now: Option<&FileStamp>) -> bool {
        let has_left_trace = match (self.stamp, now) {
            (None, None) => false,
            // The kernel makes a file before it counts the writer that is opening it.
            (None, Some(now)) => !now.kind.is_file() || now.length > 0,
            (Some(_), None) => true,
            // The further name that keeps a file has changed the rest of its stamp.
            (Some(then), Some(now)) => now.is_rewritten(&then) || now.mode != then.mode,
        };
        let may_be_under_way = !has_left_trace && self.time.elapsed() < LONGEST_CALL;
        let is_file = now.is_some_and(|now| now.kind.is_file());
        may_be_under_way || (is_file && is_open_for_writing(real) != Some(false))
    }
}

impl Entry {
    pub fn change(&self) -> Change {
        let change = self.place.change(self.before.clone(), self.after.clone());
        let was_users = self.before != FileState::Absent && !self.is_jobs_own;
        Change {
            may_be_users: self.may_be_shared && was_users && change.area.is_source(),
            ..change
        }
    }
}

impl Entries {
    pub fn get(&self, real: &Path) -> Option<&Entry> {
        self.newest.get(real)
    }

    pub fn get_mut(&mut self, real: &Path) -> Option<&mut Entry> {
        self.newest.get_mut(real)
    }

    /// Whether a command has made this path with its latest call on it, and the entry is still open.
    pub fn is_being_made(&self, real: &Path) -> bool {
        self.open
            .get(real)
            .is_some_and(|touch| touch.stamp.is_none())
    }

    /// Goes on with the path's entry, and returns false if it needs a new one.
    pub fn reopen(&mut self, real: &Path, stamp: Option<FileStamp>, log: &mut Log) -> bool {
        if let Some(touch) = self.open.get_mut(real) {
            *touch = Touch::now(stamp);
            return true;
        }
        let is_as_left = |entry: &&Entry| entry.stamps.1 == stamp;
        let Some(entry) = self.newest.get(real).filter(is_as_left) else {
            return false;
        };
        log.add([Line::Begun(entry.change())]);
        self.open.insert(real.into(), Touch::now(stamp));
        true
    }

    pub fn open_new(&mut self, real: &Path, entry: Entry, log: &mut Log) {
        log.add([Line::Begun(entry.change())]);
        let touch = Touch::now(entry.stamps.0);
        self.open.insert(real.into(), touch);
        self.earlier.extend(self.newest.insert(real.into(), entry));
    }

    /// The latest call on this path opens the file for writing.
    pub fn note_writer(&mut self, real: &Path) {
        if let Some(touch) = self.open.get_mut(real) {
            touch.opens = true;
        }
    }

    /// Closes an open entry as if nothing had changed.
    pub fn forget(&mut self, real: &Path, log: &mut Log) {
        if self.open.remove(real).is_some()
            && let Some(mut entry) = self.newest.remove(real)
        {
            entry.after = entry.before.clone();
            log.add([Line::Changed(entry.change())]);
        }
    }

    /// The paths that may yet change with no further call. Build output is not worth following.
    pub fn in_use(&self) -> Vec<InUse> {
        let mut paths = Vec::new();
        for (real, touch) in &self.open {
            if let Some(entry @ Entry { place, .. }) = self.newest.get(real)
                && !matches!(place.area, Area::Built { .. })
                && touch.may_go_on(real, FileStamp::at(real).as_ref())
            {
                paths.push(InUse {
                    real: real.clone(),
                    place: place.clone(),
                    is_jobs_own: entry.is_jobs_own || entry.before == FileState::Absent,
                });
            }
        }
        paths
    }

    /// The keys of the files that commands have written, and not only moved or linked.
    pub fn written_versions(&self) -> Vec<Digest> {
        let entries = self
            .newest
            .values()
            .filter(|entry| !entry.place.may_yield() && entry.lost.is_none());
        let key = |stamp: Option<FileStamp>| Some(stamp?.as_unread().key);
        let earlier: HashSet<Digest> = self
            .newest
            .values()
            .filter_map(|entry| key(entry.stamps.0))
            .collect();
        let later = entries.filter_map(|entry| key(entry.stamps.1));
        later.filter(|key| !earlier.contains(key)).collect()
    }

    /// Each change, with the reason why it cannot be undone if there is one.
    pub fn into_changes(self) -> Vec<(Change, Option<NotCovered>)> {
        let sources = self
            .newest
            .values()
            .filter(|entry| entry.place.area.is_source());
        let has_twins =
            |(before, after): &Stamps| before.iter().chain(after).any(FileStamp::has_several_names);
        let mut touched = BTreeMap::new();
        if sources.clone().any(|entry| has_twins(&entry.stamps)) {
            touched.extend(sources.map(|entry| (entry.place.path.clone(), entry.stamps)));
        }
        let mut relinkings = relinkings(&touched);
        let mut entries = self.earlier;
        entries.extend(self.newest.into_values());
        entries.retain(|entry| entry.before != entry.after);
        entries.sort_by(|a, b| a.place.path.as_os_str().cmp(b.place.path.as_os_str()));
        let with_relinking = |entry: Entry| {
            let mut change = entry.change();
            change.relinking = relinkings.remove(change.path.as_path());
            (change, entry.lost)
        };
        entries.into_iter().map(with_relinking).collect()
    }
}
