//! Defines changes to any number of files, which are reviewed together and land whole or not at
//! all.

use std::path::PathBuf;

use super::file_change::{ChangeKind, EntryChange, FileChange, FileDiff};
use super::renames::{find_renames, moved_along};
use crate::conversation::Caution;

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
        let mut renames = find_renames(&deleted, &created);
        let [old, new] = [&sources, &targets].map(|places| {
            Vec::from_iter(places.iter().map(|&place| changes[place].location.real()))
        });
        renames.extend(moved_along(&renames, &old, &new));

        let mut files: Vec<Option<FileChange>> = changes.into_iter().map(Some).collect();
        for rename in renames {
            let (source, target) = (sources[rename.deleted], targets[rename.created]);
            if let (Some(source), Some(target)) = (files[source].take(), &mut files[target]) {
                target.become_rename_of(source);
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

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::files::Node;
    use crate::workspace::Location;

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
