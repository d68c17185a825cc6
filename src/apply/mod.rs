//! Carries out approved effects.

use std::path::PathBuf;

use crate::config::Folders;
use crate::conversation::Report;
use crate::conversation::effect::{Effect, FileChange};
use crate::disk::{self, ReplaceError};
use crate::policy::Approved;
use crate::text::count;

pub enum Applied {
    Done(Report),
    /// The call may be proposed again, with leave to read this place.
    Granted(PathBuf),
}

pub fn apply(approved: Approved, folders: &Folders) -> Applied {
    match approved.into_effect() {
        Effect::Write(change) => Applied::Done(write(&change, folders)),
        Effect::ReadOutside(location) => Applied::Granted(location.real),
    }
}

fn write(change: &FileChange, folders: &Folders) -> Report {
    let (shown, old) = (&change.location.shown, change.before.as_ref().map(|file| file.bytes()));
    match disk::replace(&folders.journal(), &change.location.real, old, &change.after) {
        Ok(()) => {
            let (lines, counts) = (count(change.diff.new.count(), "line"), change.diff.counts());
            let output = match old {
                Some(_) => format!("Changed {shown} ({counts}, now {lines})."),
                None => format!("Created {shown} ({lines})."),
            };
            Report { seen: change.seen.clone(), ..Report::ok(output, counts.to_string()) }
        }
        Err(error @ ReplaceError::Changed) => {
            Report::failed(format!("{shown} was not written: {error}; read it again"))
        }
        Err(error) => Report::failed(format!("{shown} was not written: {error}. Nothing on disk has changed")),
    }
}
