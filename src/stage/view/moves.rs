//! Finds the files that a command has moved to an ignored place. An apply would otherwise only delete
//! them.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::observer::Observer;
use crate::conversation::Role;
use crate::files::{FileStamp, FolderAs, visit_below};
use crate::stage::class::Class;
use crate::stage::error::StageError;
use crate::stage::record::Entry;
use crate::stage::scan::Scan;
use crate::tree::FileState;

/// A file of the project that this look has found deleted, and that no listed file stands for.
struct Gone {
    path: PathBuf,
    state: FileState,
}

pub fn find(observer: &mut Observer<'_>, scan: &Scan) -> Result<(), StageError> {
    let mut gone = gone_by_length(observer);
    if gone.is_empty() {
        return Ok(());
    }
    for (path, length) in ignored_files(observer, scan, &|length| gone.contains_key(&length)) {
        let (Some(alike), Ok(node)) = (
            gone.get_mut(&length),
            observer.view.read(&path, FolderAs::Entry),
        ) else {
            continue;
        };
        let state = node.state();
        // Empty files are all equal, so one of those has to keep its name.
        let is_same = |gone: &Gone| {
            let has_its_name = gone.path.file_name() == path.file_name();
            gone.state.has_same_content(&state) && (length > 0 || has_its_name)
        };
        if let Some(source) = alike
            .iter()
            .position(is_same)
            .map(|place| alike.swap_remove(place))
        {
            observer.observe(&path, Role::Moved, FolderAs::Entry)?;
            observer.update(&path, |entry| entry.role = Role::Moved);
            observer.update(&source.path, |entry| entry.role = Role::Source);
        }
    }
    Ok(())
}

fn gone_by_length(observer: &Observer<'_>) -> HashMap<u64, Vec<Gone>> {
    let entries = &observer.book.record.entries;
    let is_gone = |path: &Path| {
        entries
            .get(path)
            .is_some_and(|entry| entry.staged == FileState::Absent)
    };
    let is_listed_and_new =
        |entry: &&Entry| entry.base == FileState::Absent && entry.role.is_source();
    let mut made = None;
    let mut gone: HashMap<u64, Vec<Gone>> = HashMap::default();
    for path in observer.changed.iter().filter(|path| is_gone(path)) {
        let entry = &entries[path];
        // An ignored file moves with its folder, and is otherwise left where it is.
        if entry.is_about_folder()
            || !(entry.role.is_source() || path.parent().is_some_and(is_gone))
        {
            continue;
        }
        let made: &HashSet<_> = made.get_or_insert_with(|| {
            entries
                .values()
                .filter(is_listed_and_new)
                .filter_map(|entry| entry.staged.digest())
                .collect()
        });
        let length = match &entry.base {
            FileState::File { digest, .. } => observer
                .book
                .pins
                .length(digest)
                .filter(|length| *length == 0 || !made.contains(digest)),
            _ => FileStamp::at(&observer.view.project.join(path)).map(|stamp| stamp.length),
        };
        if let Some(length) = length {
            gone.entry(length).or_default().push(Gone {
                path: path.clone(),
                state: entry.base.clone(),
            });
        }
    }
    gone
}

/// The files of a wanted length that the stage has put in ignored places.
fn ignored_files(
    observer: &Observer<'_>,
    scan: &Scan,
    is_wanted: &dyn Fn(u64) -> bool,
) -> Vec<(PathBuf, u64)> {
    let view = &*observer.view;
    let mut files = Vec::new();
    let mut add = |path: &Path, stamp: &FileStamp| {
        if !stamp.kind.is_dir() && is_wanted(stamp.length) && !view.is_untouched(path, stamp) {
            files.push((path.to_owned(), stamp.length));
        }
    };
    for (path, found) in scan.sorted(|found| !matches!(found.class, Class::Source | Class::Git)) {
        add(path, &found.stamp);
        if found.stamp.kind.is_dir() {
            visit_below(&view.own.join(path), &mut |own, metadata| {
                if let Ok(inside) = own.strip_prefix(&view.own) {
                    add(inside, &FileStamp::of(metadata));
                }
                true
            });
        }
    }
    files
}
