//! Gives cautions for what a command has done to a file, and a file tool would have been asked about.
//! Paths start at the project.

use std::path::Path;

use super::book::Book;
use crate::conversation::Caution;
use crate::files::Node;
use crate::secrets::Secrets;
use crate::tree::Change;
use crate::workspace::GitVersions;

/// The next commit would take a secret that has been copied into a source.
pub fn note_added_secret(book: &mut Book, path: &Path, secrets: &Secrets) {
    let path = book.extent().seen_from_top(path);
    let Some(entry) = path.and_then(|path| book.record.entries.get_mut(&path)) else {
        return;
    };
    entry
        .cautions
        .retain(|caution| !matches!(caution, Caution::AddsSecret { .. }));
    if entry.role.is_source()
        && let Some(Node::File { bytes, .. }) = book.pins.node(&entry.staged)
        && let Some(base) = book.pins.node(&entry.base)
        && let Some(name) = secrets.added(base.bytes().unwrap_or_default(), &bytes)
    {
        entry.add_caution(Caution::AddsSecret { name });
    }
}

/// A model that takes back its own edit with `git checkout` takes back the user's along with it.
pub fn note_reverted_work(book: &mut Book, change: &Change, git: &mut GitVersions) {
    let Some(path) = book.extent().seen_from_top(&change.path) else {
        return;
    };
    let Some(entry) = book.record.entries.get_mut(&path) else {
        return;
    };
    let Some(users @ Node::File { bytes, mode }) = &book.pins.node(&entry.base) else {
        return;
    };
    let as_file = |bytes: Vec<u8>| Node::File {
        bytes: bytes.into(),
        mode: *mode,
    };
    let unedited = Vec::from_iter(git.before_edits(&path, bytes).into_iter().map(as_file));
    let lacks_users_edits = |state| {
        let Some(node) = book.pins.node(state) else {
            return false;
        };
        unedited
            .iter()
            .any(|unedited| node.has_change(users, unedited))
    };
    if !lacks_users_edits(&change.after) {
        entry
            .cautions
            .retain(|caution| *caution != Caution::Reverted);
    } else if !lacks_users_edits(&change.before) && !entry.cautions.contains(&Caution::Stashed) {
        entry.add_caution(Caution::Reverted);
    }
    book.is_unsaved = true;
}
