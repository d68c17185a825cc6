//! Changes one path of the user's. The change happens whole or not at all, and only if the path is
//! as expected.
//!
//! A write takes the target's lock, and notes in the journal the temporary file and the folders that
//! it will make. It writes and syncs that file, checks again that the target holds the reviewed
//! bytes, and renames. A failure rolls the note back. After a kill, the next start does.
//!
//! A file with other hard links, or another owner, is written in place, with its old bytes kept in
//! the note. It alone can be left half written, and the next start mends it.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::calls::{self, parent, sync_folder};
use super::entry;
use super::error::ReplaceError;
use super::format::FORMAT;
use super::note::{Intent, Note};
use super::{fault, gate};
use crate::files::{Node, is_real};

/// Turns `from` into `to` at the real path `target`. One of the two is absent, or both are files.
pub fn replace(
    journal: &Path,
    target: &Path,
    from: &Node,
    to: &Node,
    stop: &CancellationToken,
) -> Result<(), ReplaceError> {
    if stop.is_cancelled() {
        return Err(ReplaceError::Stopped);
    }
    let Node::File { bytes, mode } = to else {
        entry::replace(target, from, to)?;
        // The change is in place and visible, so calling it failed now would be untrue.
        let _ = sync_folder(parent(target));
        return Ok(());
    };
    let _gate = ReplaceError::unless_locked(journal, gate::enter(journal, stop))?;
    let note = ReplaceError::unless_locked(journal, Note::open(journal, target, stop))?;
    FileWrite {
        journal,
        note,
        target,
        old: from.bytes(),
        new: bytes,
        mode: *mode,
    }
    .run()
}

/// The write of one file, under its note in the journal.
struct FileWrite<'a> {
    journal: &'a Path,
    note: Note,
    target: &'a Path,
    /// This is `None` if the file must not exist yet.
    old: Option<&'a [u8]>,
    new: &'a [u8],
    /// With a mode, the file gets that one and not the old file's.
    mode: Option<u32>,
}

impl FileWrite<'_> {
    fn run(mut self) -> Result<(), ReplaceError> {
        let result = self.write();
        if result.is_ok() || self.note.roll_back().is_ok() {
            self.note.close();
            return result;
        }
        // A note that could not be rolled back stays for the next start.
        match result {
            Err(ReplaceError::Io(error))
                if fs::read(self.target).is_ok_and(|found| Some(&found[..]) != self.old) =>
            {
                Err(ReplaceError::Torn(self.note.path(), error))
            }
            result => result,
        }
    }

    fn write(&mut self) -> Result<(), ReplaceError> {
        let existing = self.check_unchanged()?;
        if let Some(metadata) = &existing {
            if metadata.permissions().readonly() && self.mode.is_none() {
                return Err(ReplaceError::ReadOnly);
            }
            if !survives_rename(self.target, metadata) {
                return self.write_in_place();
            }
        }
        self.rename_into_place(existing.as_ref())
    }

    fn check_unchanged(&self) -> Result<Option<Metadata>, ReplaceError> {
        check_unchanged(self.target, self.old)
    }

    fn record(&mut self, intent: Intent, contents: &[&[u8]]) -> Result<(), ReplaceError> {
        let intent = Intent {
            version: FORMAT,
            target: self.target.into(),
            ..intent
        };
        self.note
            .record(&intent, contents)
            .map_err(|error| ReplaceError::Journal(self.journal.into(), error))
    }

    fn rename_into_place(&mut self, existing: Option<&Metadata>) -> Result<(), ReplaceError> {
        let folder = parent(self.target);
        let missing: Vec<&Path> = crate::files::missing_folders(self.target).collect();
        let temporary = folder.join(calls::temporary_name());
        let folders = missing.iter().map(|folder| folder.into()).collect();
        self.record(
            Intent {
                temporary: Some(temporary.clone().into()),
                folders,
                ..Intent::default()
            },
            &[],
        )?;

        fault::check("make folder")?;
        fs::create_dir_all(folder)?;
        let file = fill(&temporary, self.new, self.mode, self.target, existing)?;
        calls::sync(&file)?;
        drop(file);

        // Syncing takes long enough for an editor to save, so look again right before the rename.
        self.check_unchanged()?;
        calls::rename(&temporary, self.target)?;
        for changed in std::iter::once(folder).chain(missing.into_iter().map(parent)) {
            // The change is in place and visible, so calling it failed now would be untrue.
            if let Err(error) = sync_folder(changed) {
                tracing::warn!(folder = %changed.display(), %error, "a folder could not be synced");
            }
        }
        Ok(())
    }

    fn write_in_place(&mut self) -> Result<(), ReplaceError> {
        let old = self.old.unwrap_or_default();
        self.record(
            Intent {
                in_place: Some((old.len(), self.new.len())),
                ..Intent::default()
            },
            &[old, self.new],
        )?;
        self.check_unchanged()?;
        if let Err(error) = calls::overwrite(self.target, self.new) {
            // If only the sync failed, the change is in place and visible, so calling it failed
            // would be untrue.
            if !fs::read(self.target).is_ok_and(|found| found == self.new) {
                return Err(error.into());
            }
        }
        if let Some(mode) = self.mode {
            // Only its owner may set a file's mode, even to the one that it has.
            let set = OpenOptions::new()
                .write(true)
                .open(self.target)
                .and_then(|file| calls::set_mode(&file, mode));
            if let Err(error) = set {
                tracing::warn!(file = %self.target.display(), %error, "a mode was not restored");
            }
        }
        Ok(())
    }
}

/// Returns the old file's metadata, if there is an old file.
pub fn check_unchanged(
    target: &Path,
    old: Option<&[u8]>,
) -> Result<Option<Metadata>, ReplaceError> {
    if !is_real(target) {
        return Err(ReplaceError::Changed);
    }
    let found = match target.metadata() {
        Ok(found) => Some(found),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error.into()),
    };
    let is_unchanged = match (&found, old) {
        (None, None) => true,
        (Some(found), Some(old)) => {
            found.is_file() && found.len() == old.len() as u64 && fs::read(target)? == old
        }
        _ => false,
    };
    if is_unchanged {
        Ok(found)
    } else {
        Err(ReplaceError::Changed)
    }
}

/// Writes the file that is to take the place of `target`, which has the metadata `existing`.
pub fn fill(
    temporary: &Path,
    bytes: &[u8],
    mode: Option<u32>,
    target: &Path,
    existing: Option<&Metadata>,
) -> io::Result<File> {
    // A new file gets its mode from the umask. A replacement stays private until it has the old
    // file's.
    let options = if existing.is_some() || mode.is_some() {
        calls::private()
    } else {
        OpenOptions::new()
    };
    let mut file = calls::create(options, temporary)?;
    #[cfg(windows)]
    if existing.is_some() {
        // A file system such as FAT has no lists.
        let _ = super::access_list::copy(target, temporary);
    }
    calls::write_with_holes(&mut file, bytes)?;
    if let Some(metadata) = existing {
        inherit(&file, target, metadata)?;
    }
    if let Some(mode) = mode {
        calls::set_mode(&file, mode)?;
    }
    Ok(file)
}

/// A rename would part a file from its other hard links, and from an owner that we cannot give it
/// back to.
pub fn survives_rename(
    path: &Path,
    #[cfg_attr(not(unix), expect(unused))] metadata: &Metadata,
) -> bool {
    #[cfg(unix)]
    {
        let user = rustix::process::geteuid();
        if !user.is_root() && user.as_raw() != std::os::unix::fs::MetadataExt::uid(metadata) {
            return false;
        }
    }
    calls::hard_link_identity(path).is_none()
}

/// Gives `file` the owner, the attributes and the mode of the file that it replaces.
fn inherit(
    file: &File,
    #[cfg_attr(not(unix), expect(unused))] original: &Path,
    metadata: &Metadata,
) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};

        use xattr::FileExt;
        // Owners and attributes are kept where the file system has them and lets us.
        let _ = fchown(file, Some(metadata.uid()), Some(metadata.gid()));
        for name in xattr::list(original).into_iter().flatten() {
            if let Ok(Some(value)) = xattr::get(original, &name) {
                let _ = file.set_xattr(name, &value);
            }
        }
    }
    fault::check("set mode")?;
    file.set_permissions(metadata.permissions())
}
