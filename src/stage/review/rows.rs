//! Sorts a record's entries into the rows of a review. It reads no content that it can do without.

use std::collections::BTreeMap;
use std::path::Path;

use crate::effect::{MAX_COMPARED_BYTES, find_renames, moved_along};
use crate::files::Node;
use crate::stage::book::{Book, CONTENT_IS_GONE};
use crate::stage::record::{Entry, is_scaffold};
use crate::tree::{FileState, Role};

/// What an apply would do to one path.
pub struct ReviewedPath<'a> {
    pub path: &'a Path,
    pub entry: &'a Entry,
    pub is_conflict: bool,
    /// The user's version and its merge with the stage's, if the user's is not the base.
    merged: Option<(Node, Node)>,
}

/// One row of a review.
pub enum Row<'a> {
    Path(ReviewedPath<'a>),
    Rename {
        from: ReviewedPath<'a>,
        to: ReviewedPath<'a>,
    },
    /// All that has changed in a dependency folder, or in an ignored one with many changes.
    Folder(&'a Path, Vec<ReviewedPath<'a>>),
}

/// A record, sorted.
#[derive(Default)]
pub struct Rows<'a> {
    pub rows: Vec<Row<'a>>,
    /// These folders come and go with the files in them.
    pub implied_folders: Vec<ReviewedPath<'a>>,
    /// These paths cannot be applied, each for this reason.
    pub problems: Vec<(&'a Path, String)>,
}

/// How many rows a review has, and how many of those are conflicts.
#[derive(Clone, Copy, Debug, Default)]
pub struct RowCounts {
    pub files: usize,
    pub conflicts: usize,
}

pub fn count_rows(book: &Book) -> RowCounts {
    let rows = Rows::of(book).rows;
    let is_conflict = |row: &&Row<'_>| match row {
        Row::Path(change) => change.is_conflict,
        Row::Rename { .. } => false,
        Row::Folder(_, parts) => parts.iter().any(|part| part.is_conflict),
    };
    RowCounts {
        files: rows.len(),
        conflicts: rows.iter().filter(is_conflict).count(),
    }
}

impl<'a> ReviewedPath<'a> {
    /// Returns `None` if the project has the change already. An error says why it cannot be applied.
    fn new(book: &Book, path: &'a Path, entry: &'a Entry) -> Result<Option<Self>, String> {
        if let Some(problem) = &entry.problem {
            return Err(problem.clone());
        }
        let mut change = Self {
            path,
            entry,
            is_conflict: false,
            merged: None,
        };
        if !book.project_has_base(path, entry) {
            let users = book.users_version(path, entry)?;
            if users.state() != entry.base || entry.is_bulk() {
                let staged = book.staged(path, entry).ok_or(CONTENT_IS_GONE)?;
                let merged = book.merge(entry, &staged, &users);
                change.is_conflict = merged.is_none();
                change.merged = Some((users, merged.unwrap_or(staged)));
            }
        }
        Ok(match &change.merged {
            Some((users, merged)) if users == merged => None,
            None if !entry.is_change() => None,
            _ => Some(change),
        })
    }

    /// The two versions that the review shows. A conflict goes from the base, where that is at hand.
    pub fn nodes(&self, book: &Book) -> Option<(Node, Node)> {
        let base = || book.pins.node(&self.entry.base);
        match self.merged.clone() {
            Some((users, staged)) if self.is_conflict => Some((base().unwrap_or(users), staged)),
            Some(both) => Some(both),
            None => Some((
                base().or_else(|| book.users_version(self.path, self.entry).ok())?,
                book.staged(self.path, self.entry)?,
            )),
        }
    }

    /// The user's version, if that conflicts with the stage's.
    pub fn users_side(&self) -> Option<&Node> {
        let (users, _) = self.merged.as_ref().filter(|_| self.is_conflict)?;
        Some(users)
    }

    fn is_clean(&self, has_side: impl Fn(&Entry) -> bool) -> bool {
        !self.is_conflict && self.merged.is_none() && has_side(self.entry)
    }
}

impl<'a> Rows<'a> {
    pub fn of(book: &'a Book) -> Self {
        let mut sorted = Self::default();
        let mut folders: BTreeMap<&Path, Vec<ReviewedPath<'_>>> = BTreeMap::new();
        let mut paths = Vec::new();
        let entries = Vec::from_iter(book.record.entries_with_work());
        let changes = crate::in_parallel(&entries, |&(path, entry)| {
            ReviewedPath::new(book, path, entry)
        });
        for ((path, entry), change) in entries.iter().copied().zip(changes) {
            match (change, entry.role.folder(path)) {
                (Err(why), _) => sorted.problems.push((path, why)),
                (Ok(None), _) => {}
                (Ok(Some(change)), Some(folder)) => folders.entry(folder).or_default().push(change),
                (Ok(Some(change)), None) if is_implied(book, path, entry) => {
                    sorted.implied_folders.push(change)
                }
                (Ok(Some(change)), None) => paths.push(change),
            }
        }
        sorted.rows = with_renames(paths, book);
        folders.retain(|_, parts| parts.iter().any(|part| !part.entry.is_about_folder()));
        sorted.rows.extend(
            folders
                .into_iter()
                .map(|(folder, parts)| Row::Folder(folder, parts)),
        );
        sorted
    }
}

/// A folder that comes or goes with the changes inside it has no row of its own.
fn is_implied(book: &Book, path: &Path, entry: &Entry) -> bool {
    if entry.base.is_folder() && entry.staged.is_folder() {
        return false;
    }
    let has_changes = || {
        book.record
            .entries_below(path)
            .any(|(_, inside)| inside.is_change())
    };
    is_scaffold(entry) || (entry.is_about_folder() && has_changes())
}

fn with_renames<'a>(changes: Vec<ReviewedPath<'a>>, book: &Book) -> Vec<Row<'a>> {
    let places = |has_side: fn(&Entry) -> bool| {
        Vec::from_iter((0..changes.len()).filter(|&place| changes[place].is_clean(has_side)))
    };
    let deleted = places(|entry| entry.staged == FileState::Absent && has_content(&entry.base));
    let mut created = places(|entry| entry.base == FileState::Absent && has_content(&entry.staged));
    // Of two equal files, the one that is applied by default is the one that was moved.
    created.sort_by_key(|&place| changes[place].entry.role == Role::Ignored);
    let mut renames = Vec::new();
    if !deleted.is_empty() && !created.is_empty() {
        let old = Vec::from_iter(
            deleted
                .iter()
                .map(|&place| comparable(&changes[place].entry.base, book)),
        );
        let new = Vec::from_iter(
            created
                .iter()
                .map(|&place| comparable(&changes[place].entry.staged, book)),
        );
        renames = find_renames(&old, &new);
        let [old, new] = [&deleted, &created]
            .map(|places| Vec::from_iter(places.iter().map(|&place| changes[place].path)));
        renames.extend(moved_along(&renames, &old, &new));
    }
    let mut changes: Vec<Option<ReviewedPath<'_>>> = changes.into_iter().map(Some).collect();
    let mut rows = Vec::new();
    for rename in renames {
        if let (Some(from), Some(to)) = (
            changes[deleted[rename.deleted]].take(),
            changes[created[rename.created]].take(),
        ) {
            rows.push(Row::Rename { from, to });
        }
    }
    rows.extend(changes.into_iter().flatten().map(Row::Path));
    rows
}

fn has_content(state: &FileState) -> bool {
    matches!(
        state,
        FileState::File { .. } | FileState::Bulk(_) | FileState::Link { .. }
    )
}

/// A large file is paired only with an equal one, and its digest will do for that.
fn comparable(state: &FileState, book: &Book) -> Vec<u8> {
    match state {
        FileState::File { digest, .. } | FileState::Bulk(digest) => {
            let bytes = book.pins.bytes(digest, MAX_COMPARED_BYTES);
            bytes.unwrap_or_else(|| digest.short().into())
        }
        _ => Vec::new(),
    }
}
