//! Defines changes to any number of files, which are reviewed together and land whole or not at
//! all.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::renames::find_renames;
use crate::conversation::Caution;
use crate::conversation::Seen;
use crate::files::Node;
use crate::text::diff::{Counts, Diff};
use crate::text::file::TextFile;
use crate::text::lines::Lines;
use crate::workspace::Location;

/// A larger file is not compared line by line. No file tool writes one unless its limit is raised.
pub const MAX_SHOWN_BYTES: usize = 32_000_000;

/// The one way to change a user's files. A write, an undo, a redo and a rewind each make one.
#[derive(Clone, Debug, Default)]
pub struct ChangeSet {
    files: Vec<FileChange>,
    /// Only an undo has these, so no review shows them.
    moves: Vec<Move>,
}

/// A rename of a file or a whole folder whose content is never read. Both paths are real.
#[derive(Clone, Debug)]
pub struct Move {
    pub from: PathBuf,
    pub to: PathBuf,
}

/// Which file a path names after a change. That matters where a file has several names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileIdentity {
    /// It is the same file as before, so its other names get the new content too.
    Kept,
    New,
    /// It is the file at this real path, which has the new content by then.
    SharedWith(PathBuf),
}

/// One path's side of a change. A rename has two.
#[derive(Clone, Copy)]
pub struct EntryChange<'a> {
    pub location: &'a Location,
    pub before: &'a Node,
    pub after: &'a Node,
    pub identity: &'a FileIdentity,
}

/// What one path holds, and what it is to hold. It may be a file, a link, a folder or nothing on
/// either side.
#[derive(Clone, Debug)]
pub struct FileChange {
    pub location: Location,
    /// For a rename, this is the place that holds `before`. Nothing may be at `location` then.
    pub renamed_from: Option<Location>,
    pub before: Node,
    pub after: Node,
    pub identity: FileIdentity,
    /// These are reasons to ask even where edits are allowed, beside those that follow from the
    /// location.
    pub cautions: Vec<Caution>,
    pub remark: Option<Remark>,
    /// What the model knows of the file once this is applied.
    pub seen: Option<Seen>,
    diff: OnceLock<Option<Arc<Diff>>>,
}

/// What a change does to its path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Created,
    Modified,
    Deleted,
    Renamed { from: String },
}

/// How a change came to differ from what the model sent.
#[derive(Clone, Debug)]
pub struct Remark {
    /// A word or two for the screen.
    pub label: &'static str,
    pub for_model: String,
}

/// One file as a review shows it.
#[derive(Clone, Debug)]
pub struct FileDiff {
    pub path: String,
    /// A few words on what the diff cannot show, such as "new file" or a new mode.
    pub label: String,
    /// This is `None` for content that is not text.
    pub diff: Option<Arc<Diff>>,
}

impl FileDiff {
    /// A file that is not text has no lines to count.
    pub fn counts(&self) -> Counts {
        self.diff
            .as_ref()
            .map(|diff| diff.counts())
            .unwrap_or_default()
    }
}

impl ChangeSet {
    /// A file that is deleted at one path and created much the same at another becomes one rename.
    pub fn new(changes: Vec<FileChange>) -> Self {
        let (mut sources, mut deleted) = (Vec::new(), Vec::new());
        let (mut targets, mut created) = (Vec::new(), Vec::new());
        for (index, change) in changes.iter().enumerate() {
            match (change.kind(), change.before.bytes(), change.after.bytes()) {
                (ChangeKind::Deleted, Some(bytes), _) => {
                    sources.push(index);
                    deleted.push(bytes);
                }
                (ChangeKind::Created, _, Some(bytes)) => {
                    targets.push(index);
                    created.push(bytes);
                }
                _ => {}
            }
        }
        let renames = find_renames(&deleted, &created);

        let mut files: Vec<Option<FileChange>> = changes.into_iter().map(Some).collect();
        for rename in renames {
            let (source, target) = (sources[rename.deleted], targets[rename.created]);
            if let (Some(source), Some(target)) = (files[source].take(), &mut files[target]) {
                target.renamed_from = Some(source.location);
                target.before = source.before;
                target.cautions.extend(source.cautions);
                target.diff = OnceLock::new();
            }
        }
        Self {
            files: files.into_iter().flatten().collect(),
            moves: Vec::new(),
        }
    }

    /// The moves are made before the other changes.
    pub fn with_moves(self, moves: Vec<Move>) -> Self {
        Self { moves, ..self }
    }

    /// The changes that take these back, right after they have landed.
    pub fn invert(&self) -> Self {
        let back = |change: EntryChange<'_>| {
            FileChange::new(
                change.location.clone(),
                change.after.clone(),
                change.before.clone(),
            )
        };
        let move_back = |Move { from, to }: &Move| Move {
            from: to.clone(),
            to: from.clone(),
        };
        Self {
            files: self.by_path().into_iter().map(back).collect(),
            moves: self.moves.iter().rev().map(move_back).collect(),
        }
    }

    pub fn moves(&self) -> &[Move] {
        &self.moves
    }

    pub fn files(&self) -> &[FileChange] {
        &self.files
    }

    pub fn paths(&self) -> Vec<&str> {
        self.files
            .iter()
            .map(|file| file.location.shown())
            .collect()
    }

    pub fn by_path(&self) -> Vec<EntryChange<'_>> {
        self.files.iter().flat_map(FileChange::by_path).collect()
    }

    /// Every reason to ask, each once.
    pub fn cautions(&self) -> Vec<Caution> {
        let mut all = Vec::new();
        for caution in self.files.iter().flat_map(FileChange::all_cautions) {
            if !all.contains(&caution) {
                all.push(caution);
            }
        }
        all
    }

    /// The files as a review shows them. This may compute diffs, so it can be slow.
    pub fn diffs(&self) -> Vec<FileDiff> {
        self.files.iter().map(FileChange::as_shown).collect()
    }

    /// Whether a user who has reviewed `other` has seen all that this does. Lines that neither
    /// touches may differ.
    pub fn makes_same_edits_as(&self, other: &Self) -> bool {
        self.files.len() == other.files.len()
            && self
                .files
                .iter()
                .zip(&other.files)
                .all(|(ours, theirs)| ours.makes_same_edits_as(theirs))
    }
}

impl FileChange {
    pub fn new(location: Location, before: Node, after: Node) -> Self {
        Self {
            location,
            renamed_from: None,
            before,
            after,
            identity: FileIdentity::Kept,
            cautions: Vec::new(),
            remark: None,
            seen: None,
            diff: OnceLock::new(),
        }
    }

    /// Takes the diff from a caller that has computed it already.
    pub fn with_diff(self, diff: Diff) -> Self {
        Self {
            diff: OnceLock::from(Some(Arc::new(diff))),
            ..self
        }
    }

    /// A rename comes as its source, and then its target.
    pub fn by_path(&self) -> Vec<EntryChange<'_>> {
        let whole = EntryChange {
            location: &self.location,
            before: &self.before,
            after: &self.after,
            identity: &self.identity,
        };
        match &self.renamed_from {
            Some(source) => vec![
                EntryChange {
                    location: source,
                    after: &Node::Absent,
                    ..whole
                },
                EntryChange {
                    before: &Node::Absent,
                    ..whole
                },
            ],
            None => vec![whole],
        }
    }

    pub fn kind(&self) -> ChangeKind {
        match (&self.renamed_from, &self.before, &self.after) {
            (Some(source), ..) => ChangeKind::Renamed {
                from: source.shown().into(),
            },
            (None, Node::Absent, _) => ChangeKind::Created,
            (None, _, Node::Absent) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        }
    }

    /// Whether neither side has any content of its own.
    pub fn is_about_folder(&self) -> bool {
        [&self.before, &self.after]
            .iter()
            .all(|side| matches!(side, Node::Absent | Node::Folder { .. }))
    }

    /// The change as lines of text. Returns `None` if either side is binary.
    pub fn diff(&self) -> Option<Arc<Diff>> {
        let compute = || {
            Some(Arc::new(Diff::new(
                as_text(&self.before)?,
                as_text(&self.after)?,
            )))
        };
        self.diff.get_or_init(compute).clone()
    }

    /// This may compute the diff, so it can be slow.
    pub fn as_shown(&self) -> FileDiff {
        FileDiff {
            path: self.location.shown().into(),
            label: self.label(),
            diff: self.diff(),
        }
    }

    pub fn all_cautions(&self) -> Vec<Caution> {
        let mut cautions = self.cautions.clone();
        for location in std::iter::once(&self.location).chain(&self.renamed_from) {
            if !location.is_inside() {
                cautions.push(Caution::Outside);
            }
            if location.is_protected() {
                cautions.push(Caution::Protected);
            }
        }
        cautions
    }

    fn label(&self) -> String {
        if let Some(remark) = &self.remark {
            return match &self.renamed_from {
                Some(source) => format!("renamed from {}, {}", source.shown(), remark.label),
                None => remark.label.into(),
            };
        }
        let mut words = Vec::new();
        match self.kind() {
            ChangeKind::Created => words.push(format!("new {}", noun(&self.after))),
            ChangeKind::Deleted => words.push(format!("deleted {}", noun(&self.before))),
            ChangeKind::Renamed { from } => words.push(format!("renamed from {from}")),
            ChangeKind::Modified if noun(&self.before) != noun(&self.after) => {
                words.push(format!(
                    "{} becomes {}",
                    noun(&self.before),
                    noun(&self.after)
                ));
            }
            ChangeKind::Modified => {}
        }
        if let Some((old, new)) = self.mode_change() {
            words.push(format!("mode {old:o} to {new:o}"));
        }
        match self.diff() {
            None if is_too_large(&self.before) || is_too_large(&self.after) => {
                words.push("too large to show".into())
            }
            None => words.push("binary".into()),
            Some(diff)
                if diff.old.text() == diff.new.text()
                    && self
                        .before
                        .bytes()
                        .zip(self.after.bytes())
                        .is_some_and(|(old, new)| old != new) =>
            {
                words.push("other line ends or encoding".into())
            }
            Some(_) => {}
        }
        words.join(", ")
    }

    fn mode_change(&self) -> Option<(u32, u32)> {
        match (&self.before, &self.after) {
            (
                Node::File {
                    mode: Some(old), ..
                },
                Node::File {
                    mode: Some(new), ..
                },
            )
            | (Node::Folder { mode: Some(old) }, Node::Folder { mode: Some(new) })
                if old != new =>
            {
                Some((*old, *new))
            }
            _ => None,
        }
    }

    fn makes_same_edits_as(&self, other: &Self) -> bool {
        if self.location != other.location
            || self.kind() != other.kind()
            || self.mode_change() != other.mode_change()
        {
            return false;
        }
        match (self.diff(), other.diff()) {
            (Some(ours), Some(theirs)) => changed_lines(&ours) == changed_lines(&theirs),
            _ => self.before == other.before && self.after == other.after,
        }
    }
}

fn noun(node: &Node) -> &'static str {
    match node {
        Node::Absent | Node::File { .. } => "file",
        Node::Folder { .. } => "folder",
        Node::Bulk(bulk) if bulk.path.is_dir() => "folder",
        Node::Bulk(_) => "file",
        Node::Link(_) => "link",
    }
}

fn is_too_large(node: &Node) -> bool {
    matches!(node, Node::Bulk(_))
        || node
            .bytes()
            .is_some_and(|bytes| bytes.len() > MAX_SHOWN_BYTES)
}

fn as_text(node: &Node) -> Option<Arc<Lines>> {
    match node {
        Node::File { bytes, .. } if bytes.len() > MAX_SHOWN_BYTES => None,
        Node::Bulk(_) => None,
        Node::File { bytes, .. } => Some(Arc::clone(TextFile::decode(bytes.to_vec())?.view())),
        Node::Link(target) => Some(Arc::new(Lines::new(format!(
            "a link to {}\n",
            target.display()
        )))),
        Node::Absent | Node::Folder { .. } => Some(Arc::default()),
    }
}

/// The text that each hunk removes and adds.
fn changed_lines(diff: &Diff) -> Vec<(&str, &str)> {
    diff.hunks()
        .into_iter()
        .map(|hunk| (diff.old.range(hunk.old), diff.new.range(hunk.new)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(text: &[u8], mode: u32) -> Node {
        Node::File {
            bytes: Arc::new(text.into()),
            mode: Some(mode),
        }
    }

    fn change(path: &str, before: Node, after: Node) -> FileChange {
        FileChange::new(Location::imagined(path), before, after)
    }

    #[test]
    fn each_kind_of_change_is_labelled_for_what_it_is() {
        for (before, after, label) in [
            (Node::Absent, file(b"a\n", 0o644), "new file"),
            (file(b"a\n", 0o644), Node::Absent, "deleted file"),
            (file(b"a\n", 0o644), file(b"b\n", 0o644), ""),
            (
                file(b"a\r\n", 0o644),
                file(b"a\n", 0o644),
                "other line ends or encoding",
            ),
            (file(b"a\n", 0o644), file(b"a\n", 0o755), "mode 644 to 755"),
            (
                Node::Absent,
                file(b"\0\0\x01\xff", 0o644),
                "new file, binary",
            ),
            (Node::Absent, Node::Link("a".into()), "new link"),
            (
                file(b"a\n", 0o644),
                Node::Link("a".into()),
                "file becomes link",
            ),
        ] {
            assert_eq!(
                ChangeSet::new(vec![change("a", before, after)]).diffs()[0].label,
                label
            );
        }
    }

    #[test]
    fn a_deletion_and_a_creation_of_the_same_content_are_one_rename_of_two_paths() {
        let moved = file(b"moved\n", 0o644);
        let changes = ChangeSet::new(vec![
            change("copy", Node::Absent, moved.clone()),
            change("new", Node::Absent, moved.clone()),
            change("old", moved.clone(), Node::Absent),
        ]);
        let labels: Vec<_> = changes.diffs().into_iter().map(|file| file.label).collect();
        assert_eq!(labels, ["renamed from old", "new file"]);
        let paths: Vec<_> = changes
            .by_path()
            .into_iter()
            .map(
                |EntryChange {
                     location, after, ..
                 }| (location.shown(), after),
            )
            .collect();
        assert_eq!(
            paths,
            [("old", &Node::Absent), ("copy", &moved), ("new", &moved)]
        );
    }

    #[test]
    fn edits_are_the_same_if_only_untouched_lines_differ() {
        let set = |path, old: &[u8], new: &[u8]| {
            ChangeSet::new(vec![change(path, file(old, 0o644), file(new, 0o644))])
        };
        let shown = set("a", b"1\n2\n3\n", b"1\n2\nthree\n");
        assert!(set("a", b"one\n2\n3\n", b"one\n2\nthree\n").makes_same_edits_as(&shown));
        assert!(!set("a", b"one\n2\n3\n", b"1\n2\nthree\n").makes_same_edits_as(&shown));
        assert!(!set("b", b"1\n2\n3\n", b"1\n2\nthree\n").makes_same_edits_as(&shown));
    }
}
