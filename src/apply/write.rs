use crate::config::Folders;
use crate::conversation::Report;
use crate::conversation::effect::FileChange;
use crate::disk::{self, ReplaceError};
use crate::text::count;

pub fn write(change: &FileChange, folders: &Folders) -> Report {
    let (shown, old) = (&change.location.shown, change.before.as_ref().map(|file| file.bytes()));
    match disk::replace(&folders.journal(), &change.location.real, old, &change.after) {
        Ok(()) => {
            let (lines, counts) = (count(change.diff.new.count(), "line"), change.diff.counts());
            let note = change.note.as_ref().map(|note| format!("; {note}")).unwrap_or_default();
            let output = match old {
                Some(_) => format!("Changed {shown} ({counts}, now {lines}){note}."),
                None => format!("Created {shown} ({lines}){note}."),
            };
            Report { seen: change.seen.clone(), ..Report::ok(output, format!("{counts}{note}")) }
        }
        Err(error @ ReplaceError::Changed) => {
            Report::failed(format!("{shown} was not written: {error}; read it again"))
        }
        Err(error) => Report::failed(format!("{shown} was not written: {error}. Nothing on disk has changed")),
    }
}
