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
    #[serde(default)]
    pub version: u64,
    pub target: OsString,
    pub temporary: Option<OsString>,
    /// Deepest first.
    pub folders: Vec<OsString>,
    /// The lengths of the old bytes and the new.
    pub in_place: Option<(usize, usize)>,
}

pub(super) struct Note {
    file: File,
    pub path: PathBuf,
}

impl Note {
    /// Waits until no other process is writing `target`, under any of its names.
    pub fn open(journal: &Path, target: &Path) -> io::Result<Self> {
        super::make_private_folder(journal)?;
        let name = super::replace::shared_identity(target)
            .map_or_else(|| target.into(), |(device, file)| OsString::from(format!("{device}:{file}")));
        let path = journal.join(Digest::of(name.as_encoded_bytes()).short());
        loop {
            super::fault::check("open")?;
            let file = super::patiently(|| super::private().read(true).create(true).open(&path))?;
            let mut note = Self { file, path: path.clone() };
            note.file.lock()?;
            if note.is_current() {
                if let Some(warning) = note.take_over()? {
                    tracing::warn!(warning);
                }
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

    fn read(&mut self) -> io::Result<(Intent, Option<Rewrite>)> {
        let mut header = Vec::new();
        self.file.rewind()?;
        self.file.read_to_end(&mut header)?;
        let mut old = header.split_off(memchr::memchr(b'\n', &header).map_or(0, |at| at + 1));
        super::refuse_newer(&self.path, &header)?;
        // A note that is not whole was cut off before anything was touched.
        let intent: Intent = serde_json::from_slice(&header).unwrap_or_default();
        let lengths = intent.in_place.filter(|&(first, second)| first.checked_add(second) == Some(old.len()));
        let rewrite = lengths.and_then(|(length, _)| {
            let (new, found) = (old.split_off(length), fs::read(&intent.target).ok()?);
            (found != old && found != new).then_some(Rewrite { old, new, found })
        });
        Ok((intent, rewrite))
    }

    /// Rolls back a dead process's write. Its file may have been edited since, so bytes that would be lost are kept,
    /// and the warning says where.
    fn take_over(&mut self) -> io::Result<Option<String>> {
        let (intent, rewrite) = self.read()?;
        let rescue = |rewrite: Rewrite| {
            let (bytes, state) = match rewrite.is_torn() {
                true => (&rewrite.found, "was left half written, and has its earlier content again. What it held"),
                false => (&rewrite.old, "may be half written, but has been edited since. Its earlier content"),
            };
            let kept = super::parent(&self.path).join("rescued").join(Digest::of(bytes).short());
            super::store_with_folder(&kept, bytes)
                .map(|()| format!("{} {state} is in {}", intent.target.display(), kept.display()))
        };
        let warning = rewrite.map(rescue).transpose()?;
        // This reads the file again, since it may have been saved while the copy was synced.
        self.roll_back().map(|()| warning)
    }

    /// Takes back whatever the noted write left half done. After a finished write there is nothing to take back.
    pub fn roll_back(&mut self) -> io::Result<()> {
        let (intent, rewrite) = self.read()?;
        if let Some(temporary) = &intent.temporary {
            super::remove_if_temporary(Path::new(temporary));
        }
        for folder in &intent.folders {
            // Fails, as it should, for a folder that holds anything.
            let _ = fs::remove_dir(folder);
        }
        if let Some(torn) = rewrite.filter(Rewrite::is_torn) {
            super::replace::overwrite(Path::new(&intent.target), &torn.old)?;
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

/// A write in place whose file holds neither the old bytes nor the new.
struct Rewrite {
    old: Vec<u8>,
    new: Vec<u8>,
    found: Vec<u8>,
}

impl Rewrite {
    /// Every byte is the old one or the new one, as after a write, or a mending, that was cut short.
    fn is_torn(&self) -> bool {
        let is_ours = |(at, byte)| self.old.get(at) == Some(byte) || self.new.get(at) == Some(byte);
        self.found.len() >= self.old.len() && self.found.iter().enumerate().all(is_ours)
    }
}

/// Clears up after writes that a kill cut short. Returns what the user has to know.
pub fn recover(journal: &Path) -> Vec<String> {
    let mut problems = Vec::new();
    for path in fs::read_dir(journal).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let Ok(file) = super::private().read(true).open(&path) else { continue };
        let mut note = Note { file, path };
        if note.file.try_lock().is_ok() && note.is_current() {
            match note.take_over() {
                Ok(warning) => {
                    problems.extend(warning);
                    note.close();
                }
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
            let intent = Intent { target: path.clone().into(), in_place: Some((8, 3)), ..Intent::default() };
            Note::open(&journal, &path).unwrap().record(&intent, &[b"old text", b"NEW"]).unwrap();
            fs::write(&path, found).unwrap();
            let named = |warning: String| fs::read_to_string(warning.rsplit_once(" is in ").unwrap().1).unwrap();
            assert_eq!(recover(&journal).pop().map(named).as_deref(), kept);
            assert_eq!(fs::read_to_string(&path).unwrap(), expected);
        }
    }

    #[test]
    fn the_names_of_one_file_share_a_lock() {
        let root = tempfile::tempdir().unwrap();
        let (journal, names) = (root.path().join("journal"), ["one", "two"].map(|name| root.path().join(name)));
        fs::write(&names[0], "").and_then(|()| fs::hard_link(&names[0], &names[1])).unwrap();
        let [first, second] = names.map(|name| Note::open(&journal, &name).unwrap().path);
        assert_eq!(first, second);
    }
}
