//! Reverses changes: first a plan that touches nothing, then all of it or none.

pub mod git;
mod scan;
mod stamp;
mod tracker;

use std::collections::BTreeMap;
use std::path::{Component, Path};
use std::sync::Arc;

pub use tracker::{Place, Tracker};

use crate::conversation::ledger::{Change, FileState};
use crate::disk::{self, BlobStore};
use crate::files::Node;
use crate::text::diff::Diff;
use crate::text::file::TextFile;
use crate::text::merge::merge;

/// `None` if its copy is gone.
pub fn recall(state: &FileState, blobs: &BlobStore) -> Option<Node> {
    Some(match state {
        FileState::Absent => Node::Absent,
        FileState::Folder => Node::Folder,
        FileState::Link(target) => Node::Link(target.clone()),
        FileState::File { digest, mode } => Node::File { bytes: blobs.recall(digest)?, mode: *mode },
    })
}

struct Step {
    present: Node,
    wanted: Node,
    by_command: bool,
    merged: bool,
    /// `wanted` would erase someone's later work.
    conflict: bool,
}

/// By path, so a folder comes before what is in it.
pub struct Plan(BTreeMap<String, Step>);

impl Plan {
    /// Goes back through the changes one by one, so that an edit made between two of them survives as well.
    pub fn new(changes: &[Change], project: &Path, blobs: &BlobStore) -> Result<Self, String> {
        let mut steps: BTreeMap<String, Step> = BTreeMap::new();
        for change @ Change { path, .. } in changes.iter().rev() {
            if !Path::new(path).components().all(|part| matches!(part, Component::Normal(_))) {
                return Err(format!("{path} is not a path in the project"));
            }
            let mut step = steps.remove(path).map_or_else(|| Step::unchanged(project, path), Ok)?;
            step.by_command |= change.by_command;
            step.reverse(change, blobs).ok_or_else(|| format!("the earlier content of {path} is no longer kept"))?;
            steps.insert(path.clone(), step);
        }
        steps.retain(|_, step| step.present != step.wanted);
        Ok(Self(steps))
    }

    pub fn conflicts(&self) -> Vec<&str> {
        self.0.iter().filter(|(_, step)| step.conflict).map(|(path, _)| path.as_str()).collect()
    }

    pub fn leave_conflicts(&mut self) {
        self.0.retain(|_, step| !step.conflict);
    }

    /// Keeps what is about to be replaced. Returns what will change, and a line on each.
    pub fn prepare(&mut self, project: &Path, blobs: &mut BlobStore) -> Result<(Vec<Change>, Vec<String>), String> {
        let mut lines = self.spare_used_folders(project);
        let mut kept = Vec::new();
        for (path, step) in &self.0 {
            if let Node::File { bytes, .. } = &step.present {
                kept.push(
                    blobs
                        .keep(bytes)
                        .map_err(|error| format!("{path} cannot be kept for a redo: {}", crate::text::cause(&error)))?,
                );
            }
            if let (Node::File { bytes, .. }, true) = (&step.wanted, step.merged) {
                let _ = blobs.keep(bytes);
            }
        }
        blobs
            .sync(&kept.iter().collect::<Vec<_>>())
            .map_err(|error| format!("copies for a redo cannot be stored: {}", crate::text::cause(&error)))?;
        lines.splice(..0, self.0.iter().map(|(path, step)| step.describe(path)));
        let change = |(path, step): (&String, &Step)| Change {
            path: path.clone(),
            before: step.present.state(),
            after: step.wanted.state(),
            by_command: step.by_command,
        };
        Ok((self.0.iter().map(change).collect(), lines))
    }

    pub fn carry_out(self, project: &Path, journal: &Path) -> Result<(), String> {
        let moves = self.moves();
        for (done, (path, from, to)) in moves.iter().enumerate() {
            let Err(error) = disk::restore(journal, &project.join(path), from, to) else { continue };
            let stuck = moves[..done]
                .iter()
                .rev()
                .filter(|(path, from, to)| disk::restore(journal, &project.join(path), to, from).is_err());
            return Err(match stuck.map(|(path, ..)| *path).collect::<Vec<_>>().join(", ") {
                stuck if stuck.is_empty() => format!("{path} cannot be changed: {error}"),
                stuck => format!("{path} cannot be changed: {error}. Only {stuck} went back; try again to finish"),
            });
        }
        Ok(())
    }

    /// A folder stays if anything else has been put in it.
    fn spare_used_folders(&mut self, project: &Path) -> Vec<String> {
        let doomed: Vec<String> = self
            .0
            .iter()
            .rev()
            .filter(|(_, step)| step.present == Node::Folder)
            .map(|(path, _)| path.clone())
            .collect();
        let mut lines = Vec::new();
        for folder in doomed {
            let goes = |entry: std::fs::DirEntry| {
                self.0
                    .get(&format!("{folder}/{}", entry.file_name().display()))
                    .is_some_and(|step| step.wanted == Node::Absent)
            };
            if !std::fs::read_dir(project.join(&folder)).is_ok_and(|entries| entries.flatten().all(goes)) {
                self.0.remove(&folder);
                lines.push(format!("left      {folder}/, which holds other files"));
            }
        }
        lines
    }

    /// What is in the way goes first, deepest first. Then the rest comes, from the top.
    fn moves(&self) -> Vec<(&str, &Node, &Node)> {
        let in_place = |step: &Step| matches!((&step.present, &step.wanted), (Node::File { .. }, Node::File { .. }));
        let going = self.0.iter().rev().filter(|(_, step)| !in_place(step) && step.present != Node::Absent);
        let coming = self.0.iter().filter(|(_, step)| step.wanted != Node::Absent);
        let going = going.map(|(path, step)| (path.as_str(), &step.present, &Node::Absent));
        going
            .chain(coming.map(|(path, step)| {
                (path.as_str(), if in_place(step) { &step.present } else { &Node::Absent }, &step.wanted)
            }))
            .collect()
    }
}

impl Step {
    fn unchanged(project: &Path, path: &str) -> Result<Self, String> {
        const MAX_BYTES: u64 = 500_000_000;
        let behind_link = Path::new(path).ancestors().skip(1).any(|folder| project.join(folder).is_symlink());
        let present = if behind_link {
            Node::Absent
        } else {
            Node::read(&project.join(path), path, MAX_BYTES).map_err(|error| error.to_string())?
        };
        Ok(Self { wanted: present.clone(), present, by_command: false, merged: false, conflict: false })
    }

    /// `None` if the earlier content is needed and gone.
    fn reverse(&mut self, Change { before, after, .. }: &Change, blobs: &BlobStore) -> Option<()> {
        let now = self.wanted.state();
        if now == *before {
            return Some(());
        }
        let earlier = recall(before, blobs)?;
        let merged = (now != *after).then(|| merge_back(&self.wanted, after, &earlier, blobs));
        let only_mode_differs = matches!((&now, after), (FileState::File { digest, .. }, FileState::File { digest: same, .. }) if digest == same);
        self.merged |= matches!(merged, Some(Some(_)));
        self.conflict |= matches!(merged, Some(None)) && !only_mode_differs;
        self.wanted = merged.flatten().unwrap_or(earlier);
        Some(())
    }

    fn describe(&self, path: &str) -> String {
        let verb = match (&self.present, &self.wanted) {
            (_, Node::Absent) => "removed",
            (Node::Absent, _) => "recreated",
            _ => "restored",
        };
        let slash = if self.present == Node::Folder || self.wanted == Node::Folder { "/" } else { "" };
        let remarks = [
            (self.by_command, "changed while a command ran"),
            (self.merged && !self.conflict, "later edits kept"),
            (self.conflict, "later edits replaced"),
        ];
        let remarks: String =
            remarks.iter().filter(|(holds, _)| *holds).map(|(_, remark)| format!(" ({remark})")).collect();
        format!("{verb:<9} {path}{slash}{remarks}")
    }
}

/// `present` with the change from `after` back to `earlier` made in it. `None` on a conflict.
fn merge_back(present: &Node, after: &FileState, earlier: &Node, blobs: &BlobStore) -> Option<Node> {
    let (
        Node::File { bytes, mode },
        FileState::File { digest, mode: set },
        Node::File { bytes: earlier, mode: earlier_mode },
    ) = (present, after, earlier)
    else {
        return None;
    };
    let (base, mode) = (blobs.recall(digest)?, if mode == set { *earlier_mode } else { *mode });
    let bytes = match () {
        () if base == *bytes => earlier.clone(),
        () if base == *earlier => bytes.clone(),
        () => {
            let (base, present, earlier) =
                (TextFile::decode(base)?, TextFile::decode(bytes.clone())?, TextFile::decode(earlier.clone())?);
            let text = merge(base.view(), present.view(), earlier.view()).ok()?;
            present
                .encode(&Diff::new(Arc::clone(present.view()), Arc::new(crate::text::lines::Lines::new(text))))
                .ok()?
        }
    };
    Some(Node::File { bytes, mode })
}

/// Each path's text before the first of these changes and after the last. A binary or forgotten one is only named.
pub fn compare(changes: &[Change], blobs: &BlobStore) -> Vec<(String, Option<Diff>)> {
    let mut ends: BTreeMap<&str, (&FileState, &FileState)> = BTreeMap::new();
    changes
        .iter()
        .for_each(|change| ends.entry(&change.path).or_insert((&change.before, &change.after)).1 = &change.after);
    let text = |state| match recall(state, blobs)? {
        Node::File { bytes, .. } => Some(Arc::clone(TextFile::decode(bytes)?.view())),
        Node::Link(target) => Some(Arc::new(crate::text::lines::Lines::new(format!("a link to {target}\n")))),
        Node::Absent | Node::Folder => Some(Arc::default()),
    };
    let differs = |(before, after): &(&FileState, &FileState)| {
        before != after && [before, after].iter().any(|state| !matches!(state, FileState::Absent | FileState::Folder))
    };
    let diff = |(path, (before, after)): (&str, _)| {
        (path.to_owned(), text(before).zip(text(after)).map(|(old, new)| Diff::new(old, new)))
    };
    ends.into_iter().filter(|(_, ends)| differs(ends)).map(diff).collect()
}
