//! Finds the files that a command has moved to an ignored place. An apply would otherwise only delete
//! them.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::observer::Observer;
use crate::effect::{MAX_COMPARED_BYTES, find_renames};
use crate::files::{FileStamp, FolderAs, read_bytes, visit_below};
use crate::stage::error::StageError;
use crate::stage::record::Entry;
use crate::stage::scan::Scan;
use crate::tree::{FileState, Role};
use crate::workspace::Class;

/// A file that this look has found deleted, and that no listed file stands for.
struct Gone {
    path: PathBuf,
    state: FileState,
    length: u64,
}

/// A file that the stage has put in an ignored place.
struct Hidden {
    path: PathBuf,
    stamp: FileStamp,
    class: Class,
}

pub fn find(observer: &mut Observer<'_>, scan: &Scan) -> Result<(), StageError> {
    let gone = gone_files(observer);
    if gone.is_empty() {
        return Ok(());
    }
    let mut hidden = hidden_files(observer, scan);
    let mut by_length: HashMap<u64, Vec<Gone>> = HashMap::default();
    for file in gone {
        by_length.entry(file.length).or_default().push(file);
    }
    let mut moves = Vec::new();
    hidden.retain(|file| {
        let source = by_length
            .get_mut(&file.stamp.length)
            .and_then(|alike| take_equal(observer, file, alike));
        let is_left = source.is_none();
        moves.extend(source.map(|source| (source.path, file.path.clone())));
        is_left
    });
    moves.extend(with_edits(
        observer,
        by_length.into_values().flatten().collect(),
        hidden,
    ));
    for (from, to) in moves {
        note_move(observer, &from, &to)?;
    }
    Ok(())
}

fn take_equal(observer: &Observer<'_>, file: &Hidden, alike: &mut Vec<Gone>) -> Option<Gone> {
    let state = observer
        .view
        .read(&file.path, FolderAs::Entry)
        .ok()?
        .state();
    // Empty files are all equal, so one of those has to keep its name.
    let is_same = |gone: &Gone| {
        let has_its_name = gone.path.file_name() == file.path.file_name();
        gone.state.has_same_content(&state) && (gone.length > 0 || has_its_name)
    };
    Some(alike.swap_remove(alike.iter().position(is_same)?))
}

/// Pairs the files that one command has both moved and edited.
fn with_edits(
    observer: &Observer<'_>,
    mut gone: Vec<Gone>,
    mut hidden: Vec<Hidden>,
) -> Vec<(PathBuf, PathBuf)> {
    let book = &*observer.book;
    let content = |state: &FileState| {
        let bytes = state
            .digest()
            .and_then(|digest| book.pins.bytes(digest, MAX_COMPARED_BYTES));
        bytes.unwrap_or_default()
    };
    let command_began = book.folder.stored_at();
    let lengths = gone.iter().map(|gone| gone.length);
    let alike =
        lengths.clone().min().unwrap_or(0) / 2..=lengths.max().unwrap_or(0).saturating_mul(2);
    // An installed package has many files that look like a project's, such as its licence.
    hidden.retain(|file| {
        matches!(file.class, Class::Ignored | Class::Output)
            && file.stamp.changed >= command_began
            && alike.contains(&file.stamp.length)
    });
    if hidden.is_empty() {
        return Vec::new();
    }
    gone.sort_by(|a, b| a.path.cmp(&b.path));
    let mut old = Vec::from_iter(gone.iter().map(|gone| content(&gone.state)));
    // A file that was renamed among the sources did not become what a build has made of it.
    let entries = observer
        .changed
        .keys()
        .filter_map(|path| book.record.entries.get(path));
    let listed = entries
        .filter(|entry| is_listed_and_new(entry))
        .map(|entry| content(&entry.staged));
    for rename in find_renames(&old, &Vec::from_iter(listed)) {
        old[rename.deleted].clear();
    }
    let read =
        |file: &Hidden| read_bytes(&observer.view.own.join(&file.path), "", MAX_COMPARED_BYTES);
    let new = Vec::from_iter(
        hidden
            .iter()
            .map(|file| read(file).ok().flatten().unwrap_or_default()),
    );
    let renames = find_renames(&old, &new).into_iter();
    renames
        .map(|rename| {
            (
                gone[rename.deleted].path.clone(),
                hidden[rename.created].path.clone(),
            )
        })
        .collect()
}

fn note_move(observer: &mut Observer<'_>, from: &Path, to: &Path) -> Result<(), StageError> {
    // What only a command has made may be build output, so it is listed and not taken.
    let is_by_command = observer.book.record.entries.get(from).is_some_and(|entry| {
        entry.base == FileState::Absent && entry.role != Role::Moved && !entry.is_written
    });
    observer.observe(to, Role::Ignored, FolderAs::Entry)?;
    if !is_by_command {
        observer.update(to, |entry| entry.set_role(Role::Moved));
        observer.update(from, |entry| entry.role = Role::Source);
    }
    Ok(())
}

fn gone_files(observer: &Observer<'_>) -> Vec<Gone> {
    let entries = &observer.book.record.entries;
    let is_gone = |path: &Path| {
        entries
            .get(path)
            .is_some_and(|entry| entry.staged == FileState::Absent)
    };
    let mut made = None;
    let mut gone = Vec::new();
    for (path, state) in observer.changed.iter().filter(|(path, _)| is_gone(path)) {
        // An ignored file moves with its folder, and is otherwise left where it is.
        if state.is_folder()
            || !(entries[path].role.is_source() || path.parent().is_some_and(is_gone))
        {
            continue;
        }
        let made: &HashSet<_> = made.get_or_insert_with(|| {
            let listed = entries.values().filter(|entry| is_listed_and_new(entry));
            listed.filter_map(|entry| entry.staged.digest()).collect()
        });
        let length = match state {
            FileState::File { digest, .. } => observer
                .book
                .pins
                .length(digest)
                .filter(|length| *length == 0 || !made.contains(digest)),
            _ => FileStamp::at(&observer.view.top.join(path)).map(|stamp| stamp.length),
        };
        gone.extend(length.map(|length| Gone {
            path: path.clone(),
            state: state.clone(),
            length,
        }));
    }
    gone
}

fn hidden_files(observer: &Observer<'_>, scan: &Scan) -> Vec<Hidden> {
    let view = &*observer.view;
    let mut files = Vec::new();
    for (path, found) in scan.sorted(|found| !matches!(found.class, Class::Source | Class::Git)) {
        let mut add = |path: &Path, stamp: FileStamp| {
            if !stamp.kind.is_dir() && !view.is_untouched(path, &stamp) {
                files.push(Hidden {
                    path: path.into(),
                    stamp,
                    class: found.class,
                });
            }
        };
        add(path, found.stamp);
        if found.stamp.kind.is_dir() {
            visit_below(&view.own.join(path), &mut |own, metadata| {
                if let Ok(inside) = own.strip_prefix(&view.own) {
                    add(inside, FileStamp::of(metadata));
                }
                true
            });
        }
    }
    files
}

fn is_listed_and_new(entry: &Entry) -> bool {
    entry.base == FileState::Absent && entry.role.is_source()
}
