use std::sync::Arc;

use super::{Applied, ApplyContext, ApplyEvent};
use crate::conversation::Report;
use crate::conversation::effect::FileChange;
use crate::conversation::ledger::{Change, FileState};
use crate::disk::{self, BlobStore, ReplaceError};
use crate::files::mode;
use crate::text::{cause, count, shorten};

/// Of the diff that is stored for the call's row to open to.
const PATCH_BYTES: usize = 20_000;

pub fn write(change: Arc<FileChange>, blobs: &mut BlobStore, stage: &ApplyContext<'_>) -> Applied {
    let (location, old) = (&change.location, change.before.as_ref().map(|file| file.shared_bytes()));
    let old = old.as_ref().map(|old| &old[..]);
    let (shown, present_mode) = (&location.shown, || location.real.metadata().map_or(0o644, |found| mode(&found)));
    let before = match old {
        _ if !location.inside => Err("outside the project".into()),
        None => Ok(FileState::Absent),
        Some(old) => {
            let kept = blobs.keep(old).and_then(|digest| blobs.sync(&[&digest]).map(|()| digest));
            kept.map(|digest| FileState::File { digest, mode: present_mode() }).map_err(|error| cause(&error))
        }
    };
    let mut made: Vec<_> = location
        .real
        .ancestors()
        .skip(1)
        .take_while(|folder| !folder.exists())
        .map(|folder| stage.workspace.show(folder))
        .collect();
    made.reverse();
    match disk::replace(&stage.folders.journal(), &location.real, old, &change.after) {
        Ok(()) => {}
        Err(ReplaceError::Changed) => return Applied::Overtaken(change),
        Err(error @ ReplaceError::Torn(..)) => {
            return Applied::Done(Report::failed(format!("{shown} was not written: {error}")));
        }
        Err(error) => {
            return Applied::Done(Report::failed(format!(
                "{shown} was not written: {error}. Nothing on disk has changed"
            )));
        }
    }
    (stage.progress)(ApplyEvent::Written(Arc::clone(&change)));
    let mut report = describe(&change);
    match before {
        Ok(before) => {
            // The new bytes are needed only to merge with a later edit, so undo works without a copy of them.
            let digest = blobs.keep(&change.after).unwrap_or_else(|_| crate::conversation::Digest::of(&change.after));
            let folders = made.into_iter().map(|path| (path, FileState::Absent, FileState::Folder));
            let all = folders.chain([(shown.clone(), before, FileState::File { digest, mode: present_mode() })]);
            report.for_undo.changes =
                all.map(|(path, before, after)| Change { path, before, after, by_command: false }).collect();
        }
        Err(why) => report.for_undo.uncovered.push(format!("{shown} ({why})")),
    }
    Applied::Done(report)
}

fn describe(change: &FileChange) -> Report {
    let (shown, lines, counts) = (&change.location.shown, count(change.diff.new.count(), "line"), change.diff.counts());
    let remark = change.remark.as_ref();
    let told = remark.map(|remark| format!(" {}", remark.for_model)).unwrap_or_default();
    let output = match change.before {
        Some(_) => format!("Changed {shown} ({counts}, now {lines}).{told}"),
        None => format!("Created {shown} ({lines}).{told}"),
    };
    let summary = remark.map_or_else(|| counts.to_string(), |remark| format!("{counts}, {}", remark.label));
    let mut report = Report::ok(output, summary).with_seen(change.seen.clone());
    report.for_screen.patch = shorten(&change.diff.patch(3, PATCH_BYTES), PATCH_BYTES).into();
    report
}
