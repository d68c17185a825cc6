//! The transaction that changes a user's file: it happens whole, or not at all.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use super::journal::{Intent, Note};
use super::{parent, sync_folder};
use crate::text::cause;

#[derive(Debug, thiserror::Error)]
pub enum ReplaceError {
    #[error("it changed on disk in the meantime")]
    Changed,
    #[error("it is read-only")]
    ReadOnly,
    #[error("{}", cause(.0))]
    Io(#[from] io::Error),
    #[error("the safety note in {} cannot be stored: {}", .0.display(), cause(.1))]
    Journal(PathBuf, io::Error),
    #[error("{}, and it is left half written. The next start mends it from {}", cause(.1), .0.display())]
    Torn(PathBuf, io::Error),
}

/// Gives the real path `target` the bytes `new`, provided that it still holds `old` (`None`: it does not exist).
pub fn replace(journal: &Path, target: &Path, old: Option<&[u8]>, new: &[u8]) -> Result<(), ReplaceError> {
    transact(journal, target, old, new, None)
}

/// With a `mode`, the file gets that one and not the old file's.
pub(super) fn transact(
    journal: &Path,
    target: &Path,
    old: Option<&[u8]>,
    new: &[u8],
    mode: Option<u32>,
) -> Result<(), ReplaceError> {
    let note = Note::open(journal, target).map_err(|error| ReplaceError::Journal(journal.into(), error))?;
    let mut transaction = Transaction { journal, note, target, old, new, mode };
    let result = transaction.commit();
    // A note that could not be rolled back stays for the next start.
    if result.is_ok() || transaction.note.roll_back().is_ok() {
        transaction.note.close();
        return result;
    }
    match result {
        Err(ReplaceError::Io(error)) if fs::read(target).is_ok_and(|found| Some(&found[..]) != old) => {
            Err(ReplaceError::Torn(transaction.note.path, error))
        }
        result => result,
    }
}

struct Transaction<'a> {
    journal: &'a Path,
    note: Note,
    target: &'a Path,
    old: Option<&'a [u8]>,
    new: &'a [u8],
    mode: Option<u32>,
}

impl Transaction<'_> {
    fn commit(&mut self) -> Result<(), ReplaceError> {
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
        let resolved = crate::files::resolve(Path::new(""), self.target);
        if resolved.ok().as_deref() != Some(self.target) {
            return Err(ReplaceError::Changed);
        }
        match (self.target.metadata(), self.old) {
            (Err(error), None) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            (Err(error), _) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
            (Ok(found), Some(old))
                if found.is_file() && found.len() == old.len() as u64 && fs::read(self.target)? == old =>
            {
                Ok(Some(found))
            }
            _ => Err(ReplaceError::Changed),
        }
    }

    fn record(&mut self, intent: Intent, contents: &[&[u8]]) -> Result<(), ReplaceError> {
        let intent = Intent { version: super::FORMAT, target: self.target.into(), ..intent };
        self.note.record(&intent, contents).map_err(|error| ReplaceError::Journal(self.journal.into(), error))
    }

    fn rename_into_place(&mut self, existing: Option<&Metadata>) -> Result<(), ReplaceError> {
        let folder = parent(self.target);
        let missing: Vec<&Path> = folder.ancestors().take_while(|folder| !folder.exists()).collect();
        let temporary = folder.join(super::temporary_name());
        let folders = missing.iter().map(|folder| folder.into()).collect();
        self.record(Intent { temporary: Some(temporary.clone().into()), folders, ..Intent::default() }, &[])?;

        super::fault::check("make folder").and_then(|()| fs::create_dir_all(folder))?;
        // A new file gets its mode from the umask. A replacement stays private until it has the old file's.
        let options = if existing.is_some() || self.mode.is_some() { super::private() } else { OpenOptions::new() };
        let mut file = super::create(options, &temporary)?;
        super::write_all(&mut file, self.new)?;
        if let Some(metadata) = existing {
            inherit(&file, self.target, metadata)?;
        }
        self.mode.map(|mode| set_mode(&file, mode)).transpose()?;
        super::sync(&file)?;
        drop(file);

        // Syncing takes long enough for an editor to save, so look again right before the rename.
        self.check_unchanged()?;
        super::rename(&temporary, self.target)?;
        for changed in std::iter::once(folder).chain(missing.into_iter().map(parent)) {
            // The change is in place and visible: calling it failed now would be untrue.
            if let Err(error) = sync_folder(changed) {
                tracing::warn!(folder = %changed.display(), %error, "a folder could not be synced");
            }
        }
        Ok(())
    }

    fn write_in_place(&mut self) -> Result<(), ReplaceError> {
        let old = self.old.unwrap_or_default();
        self.record(Intent { in_place: Some((old.len(), self.new.len())), ..Intent::default() }, &[old, self.new])?;
        self.check_unchanged()?;
        // If only the sync failed, the change is in place and visible: calling it failed would be untrue.
        overwrite(self.target, self.new)
            .or_else(|error| fs::read(self.target).is_ok_and(|found| found == self.new).then_some(()).ok_or(error))?;
        // Only its owner may set a file's mode, even to the one that it has.
        if let Some(Err(error)) =
            self.mode.map(|mode| set_mode(&OpenOptions::new().write(true).open(self.target)?, mode))
        {
            tracing::warn!(file = %self.target.display(), %error, "a mode was not restored");
        }
        Ok(())
    }
}

/// Writes over the old bytes before cutting to length, so that a full disk still has room to put them back.
pub(super) fn overwrite(target: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = OpenOptions::new().write(true).open(target)?;
    super::write_all(&mut file, bytes)?;
    super::fault::check("cut").and_then(|()| file.set_len(bytes.len() as u64))?;
    super::sync(&file)
}

/// A rename would part a file from its other hard links, and from an owner that we cannot give it back to.
fn survives_rename(path: &Path, #[cfg_attr(not(unix), expect(unused))] metadata: &Metadata) -> bool {
    #[cfg(unix)]
    if ![0, std::os::unix::fs::MetadataExt::uid(metadata)].contains(&rustix::process::geteuid().as_raw()) {
        return false;
    }
    shared_identity(path).is_none()
}

/// The device and number of a file that has other hard links.
#[cfg(unix)]
pub(super) fn shared_identity(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().filter(|found| found.nlink() > 1).map(|found| (found.dev(), found.ino()))
}

#[cfg(windows)]
pub(super) fn shared_identity(path: &Path) -> Option<(u64, u64)> {
    let found = File::open(path).and_then(|file| winapi_util::file::information(&file)).ok()?;
    (found.number_of_links() > 1).then(|| (found.volume_serial_number(), found.file_index()))
}

fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    super::fault::check("set mode")?;
    let mut permissions = file.metadata()?.permissions();
    #[cfg(unix)]
    std::os::unix::fs::PermissionsExt::set_mode(&mut permissions, mode);
    #[cfg(not(unix))]
    permissions.set_readonly(mode & 0o200 == 0);
    file.set_permissions(permissions)
}

fn inherit(file: &File, #[cfg_attr(not(unix), expect(unused))] original: &Path, metadata: &Metadata) -> io::Result<()> {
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
    super::fault::check("set mode").and_then(|()| file.set_permissions(metadata.permissions()))
}
