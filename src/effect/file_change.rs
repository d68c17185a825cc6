//! Defines the change of one file, and how a review shows it.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use crate::conversation::{Caution, Seen};
use crate::files::Node;
use crate::text::diff::{Counts, Diff};
use crate::text::file::TextFile;
use crate::text::lines::Lines;
use crate::workspace::{HookFiles, Location};

/// A larger file is not compared line by line. No file tool writes one unless its limit is raised.
pub const MAX_SHOWN_BYTES: usize = 32_000_000;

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

    /// Joins this creation with the deletion of the file that it came from.
    pub(super) fn become_rename_of(&mut self, source: Self) {
        self.renamed_from = Some(source.location);
        self.before = source.before;
        self.cautions.extend(source.cautions);
        self.diff = OnceLock::new();
    }

    /// Makes this a new file in the place of `before`. A rename cannot go to a path that is taken, nor
    /// leave one that is filled again.
    pub fn become_write_over(&mut self, before: Node) {
        self.renamed_from = None;
        self.before = before;
        self.identity = FileIdentity::New;
        self.diff = OnceLock::new();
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

    /// Whether this changes what one of the user's git hooks runs.
    pub fn is_run_by(&self, hooks: &HookFiles) -> bool {
        let mut sides = self.by_path().into_iter();
        sides.any(|side| hooks.are_changed_by(side.location.real(), side.before, side.after))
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

    pub(super) fn makes_same_edits_as(&self, other: &Self) -> bool {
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
        Node::Bulk(_) | Node::Unread { .. } => "file",
        Node::Link(_) => "link",
    }
}

fn is_too_large(node: &Node) -> bool {
    node.stays_on_disk()
        || node
            .bytes()
            .is_some_and(|bytes| bytes.len() > MAX_SHOWN_BYTES)
}

fn as_text(node: &Node) -> Option<Arc<Lines>> {
    match node {
        Node::File { bytes, .. } if bytes.len() > MAX_SHOWN_BYTES => None,
        Node::Bulk(_) | Node::Unread { .. } => None,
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
