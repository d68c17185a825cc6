//! Defines the log from which a transaction of several steps is taken back, after a failure or a
//! kill.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::calls::{is_temporary, parent, sync_all, sync_folder};
use super::entry;
use super::error::ReplaceError;
use super::format::FORMAT;
use super::journal::{self, JournalFile, Locate};
use super::replace::replace;
use super::step::{Method, Step};
use super::tree::remove_tree;
use crate::files::{self, Bulk, FileStamp, Node, Respelling, missing_folders};
use crate::text::{cause, excerpt};
use crate::tree::{Digest, FileState};

const FOLDER: &str = "transactions";

/// One step of a transaction, with all that is needed to reverse it.
struct LoggedStep {
    path: PathBuf,
    before: Node,
    after: FileState,
    moved_from: Option<PathBuf>,
    set_aside_as: Option<PathBuf>,
}

/// The first line of a log. The earlier bytes of each file follow it, in the order of the steps.
#[derive(Default, Serialize, Deserialize)]
struct Header {
    version: u64,
    steps: Vec<StoredStep>,
    folders: Vec<OsString>,
    #[serde(default)]
    temporaries: Vec<OsString>,
}

/// A [`LoggedStep`] as the header has it.
#[derive(Serialize, Deserialize)]
struct StoredStep {
    path: OsString,
    before: FileState,
    before_length: usize,
    after: FileState,
    moved_from: Option<OsString>,
    #[serde(default)]
    set_aside_as: Option<OsString>,
}

/// What became of a step when it was to be reversed.
enum Reversed {
    Yes,
    /// The step had not been done.
    NotNeeded,
    /// The path holds something that is neither side of the step.
    EditedSince,
}

/// The stored and locked log of one transaction.
pub struct RollbackLog {
    journal: PathBuf,
    file: JournalFile,
    steps: Vec<LoggedStep>,
    /// The folders that the steps make on their way, deepest first.
    folders: Vec<OsString>,
    temporaries: Vec<PathBuf>,
}

impl LoggedStep {
    fn new(step: &Step) -> Self {
        let renamed = |moved_from: Option<&PathBuf>, set_aside_as: Option<&PathBuf>| Self {
            path: step.path.clone(),
            before: Node::Absent,
            after: step.after.state(),
            moved_from: moved_from.cloned(),
            set_aside_as: set_aside_as.cloned(),
        };
        match (&step.method, &step.after) {
            (Method::MoveFrom(from), _)
            | (Method::ByWayOf(from), Node::Bulk(_) | Node::Unread { .. }) => {
                return renamed(Some(from), None);
            }
            (Method::SetAside(temporary), _) => return renamed(None, Some(temporary)),
            _ => {}
        }
        let mut before = step.before.clone();
        // A step need not name the file's mode, but the log has to, for a recovery to keep it.
        if let Node::File {
            mode: mode @ None, ..
        } = &mut before
        {
            *mode = step.path.metadata().ok().as_ref().map(files::mode);
        }
        Self {
            path: step.path.clone(),
            before,
            after: step.after.state(),
            moved_from: None,
            set_aside_as: None,
        }
    }

    fn stored(&self) -> StoredStep {
        StoredStep {
            path: self.path.clone().into(),
            before: self.before.state(),
            before_length: self.before.bytes().map_or(0, <[u8]>::len),
            after: self.after.clone(),
            moved_from: self.moved_from.clone().map(OsString::from),
            set_aside_as: self.set_aside_as.clone().map(OsString::from),
        }
    }

    /// Returns `None` unless `contents` has the earlier bytes of every step.
    fn load_all(
        stored: Vec<StoredStep>,
        mut contents: &[u8],
        locate: Locate<'_>,
    ) -> Option<Vec<Self>> {
        let mut steps = Vec::new();
        for step in stored {
            let bytes = contents.split_off(..step.before_length)?;
            let before = Node::from_state(&step.before, |digest| {
                (Digest::of(bytes) == *digest).then(|| Arc::new(bytes.to_vec()))
            })?;
            steps.push(Self {
                path: locate(step.path.as_ref()),
                before,
                after: step.after,
                moved_from: step.moved_from.map(|from| locate(from.as_ref())),
                set_aside_as: step.set_aside_as.map(|aside| locate(aside.as_ref())),
            });
        }
        Some(steps)
    }

    fn present(&self) -> io::Result<Node> {
        Node::read(&self.path, &self.path.to_string_lossy(), u64::MAX).map_err(io::Error::other)
    }

    /// Whether the path holds what this step puts there. A step need not name a mode, so content
    /// decides.
    fn is_done(&self, present: &Node) -> bool {
        let state = present.state();
        state.has_same_content(&self.after) && (*present != self.before || state == self.after)
    }

    fn has_landed(&self) -> bool {
        match (&self.moved_from, &self.after) {
            // The path may still hold the bulk that this one was to replace.
            (Some(_), FileState::Bulk(digest)) => Bulk::read(&self.path, &Respelling::default())
                .is_ok_and(|bulk| bulk.digest == *digest),
            (Some(_), FileState::Unread(file)) => {
                FileStamp::at(&self.path).is_some_and(|stamp| stamp.as_unread() == *file)
            }
            (Some(_), _) => self.path.symlink_metadata().is_ok(),
            (None, _) => self.present().is_ok_and(|present| self.is_done(&present)),
        }
    }

    fn reverse(&self, journal: &Path) -> io::Result<Reversed> {
        if let Some(aside) = &self.set_aside_as {
            return if aside.symlink_metadata().is_ok() {
                as_reversed(entry::rename(aside, &self.path))
            } else {
                Ok(Reversed::NotNeeded)
            };
        }
        if let Some(from) = &self.moved_from {
            return if self.has_landed() {
                as_reversed(entry::rename(&self.path, from))
            } else {
                Ok(Reversed::NotNeeded)
            };
        }
        let present = self.present()?;
        if present == self.before {
            return Ok(Reversed::NotNeeded);
        }
        if !self.is_done(&present) {
            return Ok(Reversed::EditedSince);
        }
        // A rollback is never stopped, since that would leave half of the transaction in place.
        as_reversed(replace(
            journal,
            &self.path,
            &present,
            &self.before,
            &CancellationToken::new(),
        ))
    }
}

/// A damaged log could name any path, so each is checked.
fn remove_temporaries<'a>(paths: impl Iterator<Item = &'a PathBuf>) {
    for temporary in paths.filter(|path| is_temporary(path)) {
        let _ = remove_tree(temporary);
    }
}

fn as_reversed(result: Result<(), ReplaceError>) -> io::Result<Reversed> {
    match result {
        Ok(()) => Ok(Reversed::Yes),
        Err(ReplaceError::Changed) => Ok(Reversed::EditedSince),
        Err(ReplaceError::Io(error)) if error.kind() == io::ErrorKind::DirectoryNotEmpty => {
            Ok(Reversed::EditedSince)
        }
        Err(error) => Err(io::Error::other(error)),
    }
}

impl RollbackLog {
    pub fn begin(journal: &Path, steps: &[Step]) -> io::Result<Self> {
        let temporaries = steps.iter().filter_map(Step::temporary);
        let temporaries: Vec<PathBuf> = temporaries.map(PathBuf::from).collect();
        let steps: Vec<LoggedStep> = steps.iter().map(LoggedStep::new).collect();
        let missing: BTreeSet<&Path> = steps
            .iter()
            .flat_map(|step| missing_folders(&step.path))
            .collect();
        let header = Header {
            version: FORMAT,
            steps: steps.iter().map(LoggedStep::stored).collect(),
            folders: missing.into_iter().rev().map(OsString::from).collect(),
            temporaries: temporaries.iter().map(OsString::from).collect(),
        };
        let contents: Vec<&[u8]> = steps
            .iter()
            .filter_map(|step| step.before.bytes())
            .collect();
        let path = journal
            .join(FOLDER)
            .join(format!("{:016x}", fastrand::u64(..)));
        let mut file = JournalFile::lock(&path, &CancellationToken::new())?
            .ok_or(io::ErrorKind::Interrupted)?;
        if let Err(error) = file.write(&header, &contents) {
            file.remove();
            return Err(error);
        }
        Ok(Self {
            journal: journal.into(),
            file,
            steps,
            folders: header.folders,
            temporaries,
        })
    }

    /// Makes the paths durable as they are now, and removes the log. The transaction is then never
    /// taken back.
    pub fn finish(self) {
        let paths = self
            .steps
            .iter()
            .flat_map(|step| step.moved_from.iter().chain([&step.path]));
        let made = self.folders.iter().map(Path::new);
        let changed: BTreeSet<&Path> = paths
            .map(PathBuf::as_path)
            .chain(made)
            .map(parent)
            .collect();
        let changed = changed.into_iter().filter(|folder| folder.is_dir());
        // The changes are in place and visible, so calling them failed now would be untrue.
        if let Err(error) = sync_all(&Vec::from_iter(changed.map(PathBuf::from))) {
            tracing::warn!(%error, "a folder could not be synced");
        }
        remove_temporaries(self.temporaries.iter());
        let folder = parent(self.file.path()).to_owned();
        self.file.remove();
        // If a crash brings the log back, recovery finds every step done and leaves them.
        let _ = sync_folder(&folder);
    }

    /// Reverses the steps that are done, and returns the paths at which that failed. The log then
    /// stays for recovery.
    pub fn roll_back(self, are_done: &[bool]) -> Vec<PathBuf> {
        let mut left_changed = Vec::new();
        for (step, _) in self
            .steps
            .iter()
            .zip(are_done)
            .rev()
            .filter(|(_, is_done)| **is_done)
        {
            match step.reverse(&self.journal) {
                Ok(Reversed::Yes | Reversed::NotNeeded) => {}
                Ok(Reversed::EditedSince) | Err(_) => left_changed.push(step.path.clone()),
            }
        }
        self.remove_empty_folders();
        if left_changed.is_empty() {
            self.finish();
        } else {
            // A recovery needs only what has been set aside.
            let needed = Vec::from_iter(
                self.steps
                    .iter()
                    .filter_map(|step| step.set_aside_as.as_ref()),
            );
            remove_temporaries(
                self.temporaries
                    .iter()
                    .filter(|path| !needed.contains(path)),
            );
        }
        left_changed
    }

    fn remove_empty_folders(&self) {
        for folder in &self.folders {
            // This fails, as it should, for a folder that holds anything.
            let _ = std::fs::remove_dir(folder);
        }
    }

    /// Reads a dead process's log. One that is not whole has no steps, because none had begun.
    fn load(journal: &Path, mut file: JournalFile, locate: Locate<'_>) -> io::Result<Self> {
        let (header, contents): (Header, _) = file.read()?;
        let steps = LoggedStep::load_all(header.steps, &contents, locate).unwrap_or_default();
        let folders = header
            .folders
            .iter()
            .map(|folder| locate(folder.as_ref()).into());
        Ok(Self {
            journal: journal.into(),
            file,
            steps,
            folders: folders.collect(),
            temporaries: header
                .temporaries
                .iter()
                .map(|path| locate(path.as_ref()))
                .collect(),
        })
    }

    /// Whether the process was killed after its last step. Only the last step at each path can
    /// still be seen.
    fn has_landed(&self) -> bool {
        let mut seen = BTreeSet::new();
        let mut last_steps = self
            .steps
            .iter()
            .rev()
            .filter(|step| seen.insert(&step.path));
        last_steps.all(LoggedStep::has_landed)
    }

    /// Takes back a dead process's transaction, and adds what the user has to know to `warnings`.
    fn recover(self, warnings: &mut Vec<String>) -> io::Result<()> {
        if self.has_landed() {
            self.finish();
            return Ok(());
        }
        let mut reversed = BTreeSet::new();
        for step in self.steps.iter().rev() {
            match (step.reverse(&self.journal)?, step.before.bytes()) {
                (Reversed::Yes, _) => {
                    reversed.insert(step.path.to_string_lossy().into_owned());
                }
                (Reversed::EditedSince, Some(bytes)) => warnings.push(format!(
                    "{} was part of an interrupted change, but has been edited since. Its earlier \
                     content is in {}",
                    step.path.display(),
                    journal::rescue(&self.journal, bytes)?.display()
                )),
                (Reversed::EditedSince, None) | (Reversed::NotNeeded, _) => {}
            }
        }
        if !reversed.is_empty() {
            let paths = excerpt(&Vec::from_iter(reversed).join(", "), 400);
            warnings.push(format!(
                "a change of several files was interrupted, so these are as before it: {paths}"
            ));
        }
        self.remove_empty_folders();
        self.finish();
        Ok(())
    }
}

/// Takes back the transactions that a kill cut short. Returns what the user has to know.
pub fn recover(journal: &Path, locate: Locate<'_>) -> Vec<String> {
    let mut warnings = Vec::new();
    for file in JournalFile::abandoned(&journal.join(FOLDER)) {
        let path = file.path().to_owned();
        if let Err(error) =
            RollbackLog::load(journal, file, locate).and_then(|log| log.recover(&mut warnings))
        {
            warnings.push(format!(
                "an interrupted change could not be taken back: {}. The files' names and old \
                 bytes are in {}",
                cause(&error),
                path.display()
            ));
        }
    }
    warnings
}
