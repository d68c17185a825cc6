//! A note of what a write is about to make, so that the next start can clear up after a kill.
//!
//! Each target has its own note, and the kernel lock on it is that target's lock between processes. A note that
//! nobody holds belongs to a process that died.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use same_file::Handle;
use serde::{Deserialize, Serialize};

use crate::conversation::Digest;
use crate::text::cause;

/// Stored as one line of JSON. For a write in place, the old bytes and the new follow it.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Intent {
    pub target: OsString,
    pub temporary: Option<OsString>,
    /// Deepest first.
    pub folders: Vec<OsString>,
    /// The lengths of the old bytes and the new.
    pub in_place: Option<(usize, usize)>,
}

pub(super) struct Note {
    file: File,
    path: PathBuf,
}

impl Note {
    /// Waits until no other process is writing `target`.
    pub fn open(journal: &Path, target: &Path) -> io::Result<Self> {
        super::make_private_folder(journal)?;
        let path = journal.join(Digest::of(target.as_os_str().as_encoded_bytes()).short());
        loop {
            let file = super::patiently(|| super::private().read(true).create(true).open(&path))?;
            let mut note = Self { file, path: path.clone() };
            note.file.lock()?;
            if note.is_current() {
                note.roll_back()?;
                return Ok(note);
            }
        }
    }

    pub fn record(&mut self, intent: &Intent, contents: &[&[u8]]) -> io::Result<()> {
        self.file.rewind()?;
        super::write_all(&mut self.file, (serde_json::to_string(intent)? + "\n").as_bytes())?;
        contents.iter().try_for_each(|bytes| super::write_all(&mut self.file, bytes))?;
        super::sync(&self.file)?;
        super::sync_folder(super::parent(&self.path))
    }

    /// Takes back whatever the noted write left half done. After a finished write there is nothing to take back.
    pub fn roll_back(&mut self) -> io::Result<()> {
        let mut bytes = Vec::new();
        self.file.rewind()?;
        self.file.read_to_end(&mut bytes)?;
        let (header, contents) = bytes.split_at(memchr::memchr(b'\n', &bytes).map_or(0, |at| at + 1));
        // A note that is not whole was cut off before anything was touched.
        let intent: Intent = serde_json::from_slice(header).unwrap_or_default();
        if let Some(temporary) = &intent.temporary {
            super::remove_if_temporary(Path::new(temporary));
        }
        for folder in &intent.folders {
            // Fails, as it should, for a folder that holds anything.
            let _ = fs::remove_dir(folder);
        }
        if let Some((old, new)) = intent.in_place.filter(|&(old, new)| old.checked_add(new) == Some(contents.len())) {
            mend(Path::new(&intent.target), &contents[..old], &contents[old..old + new])?;
        }
        self.file.set_len(0)
    }

    pub fn close(self) {
        // Removed while still locked; whoever waits on it sees that and starts a new one.
        let _ = fs::remove_file(&self.path);
    }

    fn is_current(&self) -> bool {
        let held = self.file.try_clone().and_then(Handle::from_file);
        held.is_ok_and(|held| Handle::from_path(&self.path).is_ok_and(|named| named == held))
    }
}

/// Restores a file in which every byte is the old one or the new one, as after a write, or a mending, that was cut
/// short. Anything else is someone's later work.
fn mend(target: &Path, old: &[u8], new: &[u8]) -> io::Result<()> {
    let Ok(found) = fs::read(target) else { return Ok(()) };
    let is_ours = |(at, byte)| old.get(at) == Some(byte) || new.get(at) == Some(byte);
    let torn = found != new && found != old && found.len() >= old.len() && found.iter().enumerate().all(is_ours);
    if torn { super::replace::overwrite(target, old) } else { Ok(()) }
}

/// Clears up after writes that a kill cut short. Returns what could not be cleared.
pub fn recover(journal: &Path) -> Vec<String> {
    let mut problems = Vec::new();
    for path in fs::read_dir(journal).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let Ok(file) = super::private().read(true).open(&path) else { continue };
        let mut note = Note { file, path };
        if note.file.try_lock().is_ok() && note.is_current() {
            match note.roll_back() {
                Ok(()) => note.close(),
                Err(error) => problems.push(format!(
                    "an interrupted write could not be taken back: {}. The file's name and old bytes are in {}",
                    cause(&error),
                    note.path.display()
                )),
            }
        }
    }
    problems
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dead_writers_leavings_go_and_a_live_writers_stay() {
        let root = tempfile::tempdir().unwrap();
        let (journal, folder) = (root.path().join("journal"), root.path().join("new"));
        let temporary = folder.join(crate::disk::temporary_name());
        let mut note = Note::open(&journal, &folder.join("a")).unwrap();
        let intent = Intent {
            temporary: Some(temporary.clone().into()),
            folders: vec![folder.clone().into()],
            ..Intent::default()
        };
        note.record(&intent, &[]).unwrap();
        fs::create_dir(&folder).unwrap();
        fs::write(&temporary, "half").unwrap();

        assert!(recover(&journal).is_empty() && temporary.exists());
        drop(note);
        assert!(recover(&journal).is_empty() && !folder.exists());
        assert_eq!(fs::read_dir(journal).unwrap().count(), 0);
    }

    #[test]
    fn only_a_torn_file_is_mended() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("linked");
        for (found, expected) in [
            ("NEd text", "old text"),
            ("oEW text", "old text"),
            ("old", "old"),
            ("NEW text", "old text"),
            ("NEW", "NEW"),
            ("mine", "mine"),
        ] {
            fs::write(&path, found).unwrap();
            mend(&path, b"old text", b"NEW").unwrap();
            assert_eq!(fs::read_to_string(&path).unwrap(), expected);
        }
    }
}
