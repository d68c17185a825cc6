//! Defines the journal's note on a write of one file. The lock on the note is that file's lock
//! between processes.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::calls;
use super::journal::{self, JournalFile, Locate};
use crate::text::cause;
use crate::tree::Digest;

/// What a write is about to make. For a write in place, the old bytes and the new follow it in the
/// note.
#[derive(Default, Serialize, Deserialize)]
pub struct Intent {
    #[serde(default)]
    pub version: u64,
    pub target: OsString,
    pub temporary: Option<OsString>,
    /// The folders that it will make, deepest first.
    pub folders: Vec<OsString>,
    /// The lengths of the old bytes and the new.
    pub in_place: Option<(usize, usize)>,
}

/// The locked note of one target.
pub struct Note(JournalFile);

impl Note {
    /// Waits until no other process is writing `target`, under any of its names. Returns `None` if
    /// it is stopped.
    pub fn open(
        journal: &Path,
        target: &Path,
        stop: &CancellationToken,
    ) -> io::Result<Option<Self>> {
        let name = match calls::hard_link_identity(target) {
            Some((device, number)) => OsString::from(format!("{device}:{number}")),
            None => target.into(),
        };
        let path = journal.join(Digest::of(name.as_encoded_bytes()).short());
        let Some(file) = JournalFile::lock(&path, stop)? else {
            return Ok(None);
        };
        let mut note = Self(file);
        if let Some(warning) = note.take_over(&Path::to_owned)? {
            tracing::warn!(warning);
        }
        Ok(Some(note))
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().into()
    }

    pub fn record(&mut self, intent: &Intent, contents: &[&[u8]]) -> io::Result<()> {
        self.0.write(intent, contents)
    }

    pub fn close(self) {
        self.0.remove();
    }

    /// Takes back whatever the noted write left half done. After a finished write there is nothing
    /// to take back.
    pub fn roll_back(&mut self) -> io::Result<()> {
        self.roll_back_at(&Path::to_owned)
    }

    fn read(&mut self, locate: Locate<'_>) -> io::Result<(Intent, Vec<u8>)> {
        let (mut intent, contents): (Intent, _) = self.0.read()?;
        let others = intent.temporary.iter_mut().chain(&mut intent.folders);
        for path in others.chain([&mut intent.target]) {
            *path = locate(Path::new(path)).into();
        }
        Ok((intent, contents))
    }

    fn roll_back_at(&mut self, locate: Locate<'_>) -> io::Result<()> {
        let (intent, contents) = self.read(locate)?;
        if let Some(temporary) = &intent.temporary {
            calls::remove_if_temporary(Path::new(temporary));
        }
        for folder in &intent.folders {
            // This fails, as it should, for a folder that holds anything.
            let _ = fs::remove_dir(folder);
        }
        if let Some(rewrite) = UnfinishedRewrite::find(&intent, contents)
            && rewrite.is_torn()
        {
            calls::overwrite(Path::new(&intent.target), &rewrite.old)?;
        }
        self.0.clear()
    }

    /// Rolls back a dead process's write. Its file may have been edited since, so bytes that would
    /// be lost are kept, and the warning that is returned says where.
    fn take_over(&mut self, locate: Locate<'_>) -> io::Result<Option<String>> {
        let (intent, contents) = self.read(locate)?;
        let mut warning = None;
        if let Some(rewrite) = UnfinishedRewrite::find(&intent, contents) {
            let (bytes, state) = if rewrite.is_torn() {
                (
                    &rewrite.found,
                    "was left half written, and has its earlier content again. What it held",
                )
            } else {
                (
                    &rewrite.old,
                    "may be half written, but has been edited since. Its earlier content",
                )
            };
            let kept = journal::rescue(calls::parent(self.0.path()), bytes)?;
            warning = Some(format!(
                "{} {state} is in {}",
                intent.target.display(),
                kept.display()
            ));
        }
        // This reads the file again, since it may have been saved while the copy was synced.
        self.roll_back_at(locate)?;
        Ok(warning)
    }
}

/// A write in place whose file holds neither the old bytes nor the new.
struct UnfinishedRewrite {
    old: Vec<u8>,
    new: Vec<u8>,
    found: Vec<u8>,
}

impl UnfinishedRewrite {
    fn find(intent: &Intent, mut contents: Vec<u8>) -> Option<Self> {
        let (old_length, new_length) = intent.in_place?;
        if old_length.checked_add(new_length) != Some(contents.len()) {
            return None;
        }
        let new = contents.split_off(old_length);
        let found = fs::read(&intent.target).ok()?;
        (found != contents && found != new).then_some(Self {
            old: contents,
            new,
            found,
        })
    }

    /// Whether every byte is the old one or the new one, as after a write, or a mending, that was
    /// cut short.
    fn is_torn(&self) -> bool {
        let is_ours = |(at, byte)| self.old.get(at) == Some(byte) || self.new.get(at) == Some(byte);
        self.found.len() >= self.old.len() && self.found.iter().enumerate().all(is_ours)
    }
}

/// Clears up after writes that a kill cut short. Returns what the user has to know.
pub fn recover(journal: &Path, locate: Locate<'_>) -> Vec<String> {
    let mut warnings = Vec::new();
    for mut note in JournalFile::abandoned(journal).map(Note) {
        match note.take_over(locate) {
            Ok(warning) => {
                warnings.extend(warning);
                note.close();
            }
            Err(error) => warnings.push(format!(
                "an interrupted write could not be taken back: {}. The file's name and old bytes \
                 are in {}",
                cause(&error),
                note.path().display()
            )),
        }
    }
    warnings
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open(journal: &Path, target: &Path) -> Note {
        Note::open(journal, target, &CancellationToken::new())
            .unwrap()
            .unwrap()
    }

    #[test]
    fn a_dead_writers_leavings_go_and_a_live_writers_stay() {
        let root = tempfile::tempdir().unwrap();
        let (journal, folder) = (root.path().join("journal"), root.path().join("new"));
        let temporary = folder.join(calls::temporary_name());
        let mut note = open(&journal, &folder.join("a"));
        let intent = Intent {
            temporary: Some(temporary.clone().into()),
            folders: vec![folder.clone().into()],
            ..Intent::default()
        };
        note.record(&intent, &[]).unwrap();
        fs::create_dir(&folder).unwrap();
        fs::write(&temporary, "half").unwrap();

        assert!(recover(&journal, &Path::to_owned).is_empty() && temporary.exists());
        drop(note);
        assert!(recover(&journal, &Path::to_owned).is_empty() && !folder.exists());
        assert_eq!(fs::read_dir(journal).unwrap().count(), 0);
    }

    #[test]
    fn only_a_torn_file_is_mended_and_no_bytes_are_lost() {
        let root = tempfile::tempdir().unwrap();
        let (journal, path) = (root.path().join("journal"), root.path().join("linked"));
        for (found, expected, kept) in [
            ("NEd text", "old text", Some("NEd text")),
            ("oEW text", "old text", Some("oEW text")),
            ("NEW text", "old text", Some("NEW text")),
            ("old", "old", Some("old text")),
            ("NEW text, mine", "NEW text, mine", Some("old text")),
            ("NEW", "NEW", None),
            ("old text", "old text", None),
        ] {
            let intent = Intent {
                target: path.clone().into(),
                in_place: Some((8, 3)),
                ..Intent::default()
            };
            open(&journal, &path)
                .record(&intent, &[b"old text", b"NEW"])
                .unwrap();
            fs::write(&path, found).unwrap();
            let named = |warning: String| {
                fs::read_to_string(warning.rsplit_once(" is in ").unwrap().1).unwrap()
            };
            assert_eq!(
                recover(&journal, &Path::to_owned)
                    .pop()
                    .map(named)
                    .as_deref(),
                kept
            );
            assert_eq!(fs::read_to_string(&path).unwrap(), expected);
        }
    }

    #[test]
    fn the_names_of_one_file_share_a_lock() {
        let root = tempfile::tempdir().unwrap();
        let (journal, names) = (
            root.path().join("journal"),
            ["one", "two"].map(|name| root.path().join(name)),
        );
        fs::write(&names[0], "")
            .and_then(|()| fs::hard_link(&names[0], &names[1]))
            .unwrap();
        let [first, second] = names.map(|name| open(&journal, &name).path());
        assert_eq!(first, second);
    }
}
