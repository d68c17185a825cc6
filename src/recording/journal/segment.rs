//! Holds what commands have done since the last recording was taken, and keeps what they destroy.

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::entries::{Entries, Entry, InUse};
use super::git::GitFolders;
use super::memory::{Identity, identity};
use crate::conversation::NotCovered;
use crate::files::{FileStamp, Node};
use crate::recording::Recording;
use crate::recording::context::RecordContext;
use crate::recording::hard_links::find_names;
use crate::recording::log::{Line, Log};
use crate::recording::places::{Place, Places};
use crate::store::Keeping;
use crate::tree::FileState;

/// One stretch of the journal.
pub struct Segment {
    pub context: RecordContext,
    pub entries: Entries,
    pub git: GitFolders,
    pub log: Log,
    pub places: Places,
    /// So many new files have been kept as bases.
    pub new_bases: usize,
    /// The entries at these paths start from a file of which there is no copy yet, wherever it has
    /// been moved. A further name is no copy, since a write in place reaches it.
    uncopied: HashMap<Identity, Vec<PathBuf>>,
    /// The names of the workspace's files that have several, once those have been needed.
    names: Option<HashMap<u64, Vec<PathBuf>>>,
}

impl Segment {
    pub fn new(context: &RecordContext) -> Self {
        Self {
            entries: Entries::default(),
            git: GitFolders::default(),
            log: context.logs.begin(),
            places: Places::new(context),
            new_bases: 0,
            uncopied: HashMap::default(),
            names: None,
            context: context.clone(),
        }
    }

    /// Opens a new entry, and returns what its path holds.
    pub fn open(&mut self, real: &Path, stamp: Option<FileStamp>, place: Place) -> Node {
        let node = place.read(real, stamp.as_ref(), self.context.max_file_bytes);
        if let Some(stamp) = stamp.filter(|stamp| stamp.kind.is_file()) {
            self.uncopied
                .entry(identity(&stamp))
                .or_default()
                .push(real.into());
        }
        let entry = Entry {
            place,
            before: node.state(),
            after: node.state(),
            stamps: (stamp, stamp),
            may_be_shared: false,
            is_jobs_own: false,
            lost: None,
        };
        self.entries.open_new(real, entry, &mut self.log);
        node
    }

    /// Keeps the file at `real` for each entry that starts from it. `content` is the file, if that has
    /// just been read. Returns the paths of the entries for which that has failed, with the reason.
    pub fn keep(
        &mut self,
        real: &Path,
        stamp: &FileStamp,
        content: &Node,
        keeping: Keeping,
    ) -> Vec<(PathBuf, NotCovered)> {
        let blobs = &self.context.blobs;
        let mut failures = Vec::new();
        let Some(origins) = self.uncopied.get_mut(&identity(stamp)) else {
            return failures;
        };
        origins.retain(|origin| {
            let Some(entry) = self
                .entries
                .get(origin)
                .filter(|entry| entry.lost.is_none())
            else {
                return false;
            };
            let kept = match (&entry.before, content.bytes()) {
                (FileState::Unread(file), _) => {
                    blobs.unread.keep(file, real, keeping, entry.place.rank)
                }
                (_, Some(bytes)) => blobs.put_history(bytes).map(drop),
                (_, None) => match Node::read(real, "it", u64::MAX) {
                    Ok(node) => blobs
                        .put_history(node.bytes().unwrap_or_default())
                        .map(drop),
                    Err(error) => Err(error.into()),
                },
            };
            match kept {
                Ok(()) => entry.before.unread().is_some() && keeping == Keeping::ByLink,
                Err(_) if entry.place.may_yield() => false,
                Err(why) => {
                    failures.push((origin.clone(), why));
                    true
                }
            }
        });
        failures
    }

    /// The paths in the workspace that this inode has. The first call walks through it.
    pub fn names_of(&mut self, inode: u64) -> &[PathBuf] {
        let names = self
            .names
            .get_or_insert_with(|| find_names(&self.context.workspace));
        names.get(&inode).map_or(&[], Vec::as_slice)
    }

    /// Starts from what these paths hold now. Nobody is asked, since no call is held.
    pub fn carry_over(&mut self, files: Vec<InUse>) {
        for InUse {
            real,
            place,
            is_jobs_own,
        } in files
        {
            let stamp = FileStamp::at(&real);
            self.git.before_change(&real, &place, false, &mut self.log);
            let content = self.open(&real, stamp, place);
            self.entries.note_writer(&real);
            if let Some(entry) = self.entries.get_mut(&real) {
                (entry.may_be_shared, entry.is_jobs_own) = (true, is_jobs_own);
            }
            if let Some(stamp) = stamp {
                self.keep(&real, &stamp, &content, Keeping::ByCopy);
            }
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
        recording.complete(first_gone, &self.context.blobs);
        self.log
            .add(recording.uncovered.iter().cloned().map(Line::Uncovered));
        recording.id = Some(self.log.id);
        recording
    }
}
