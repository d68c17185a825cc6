//! Turns what the user has taken of a stage into one change set.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::changes::StagedChanges;
use super::merge::merge;
use super::tree::Tree;
use crate::conversation::show_relative;
use crate::effect::{ChangeSet, FileChange};
use crate::files::Node;
use crate::text::diff::Diff;
use crate::text::encoding::Unencodable;
use crate::text::file::TextFile;
use crate::text::lines::Lines;
use crate::workspace::Workspace;

/// One file of a review that the user takes.
#[derive(Clone, Debug)]
pub struct Taken {
    /// Its place in the review.
    pub file: usize,
    /// The text that it is to have, if the user has edited it or left hunks out.
    pub text: Option<Arc<Lines>>,
}

/// What is to change in a workspace, merged around all that was saved there since the review.
#[derive(Default)]
pub struct Landing {
    pub changes: ChangeSet,
    /// What was taken of each path, before that merge. The rest of its change stands on this.
    pub bases: Vec<(PathBuf, Node)>,
    /// If there is any of these, nothing may land.
    pub conflicts: Vec<PathBuf>,
}

impl Landing {
    pub fn new(
        staged: &StagedChanges,
        taken: &[Taken],
        project: &Workspace,
    ) -> Result<Self, Unencodable> {
        let mut wanted: BTreeMap<PathBuf, (Node, Node)> = BTreeMap::new();
        let mut conflicts = Vec::new();
        for Taken { file, text } in taken {
            let Some(file) = staged.files.get(*file) else {
                continue;
            };
            let mut change = file.change.clone();
            if let Some(text) = text {
                change.after = with_text(&change, text)?;
            }
            for (path, side) in file.paths(project).into_iter().zip(change.by_path()) {
                if file.is_conflict {
                    conflicts.push(path.clone());
                }
                wanted.insert(path, (side.before.clone(), side.after.clone()));
            }
        }
        let mut left: Vec<PathBuf> = staged
            .files
            .iter()
            .flat_map(|file| file.paths(project))
            .collect();
        left.retain(|path| !wanted.contains_key(path));
        for folder in staged.folders.iter().rev() {
            let Some(path) = project.relative(folder.location.real()) else {
                continue;
            };
            let has_taken = wanted
                .range(path.to_owned()..)
                .next()
                .is_some_and(|(inside, _)| inside.starts_with(path));
            let is_still_needed =
                folder.before.is_folder() && left.iter().any(|inside| inside.starts_with(path));
            if has_taken && !is_still_needed {
                wanted.insert(path.into(), (folder.before.clone(), folder.after.clone()));
            }
        }
        let mut landing = Self::merged_into(project, wanted);
        landing.conflicts.extend(conflicts);
        landing.conflicts.sort();
        landing.conflicts.dedup();
        Ok(landing)
    }

    /// Each path is to hold its node, whatever it holds now.
    pub fn replacing(workspace: &Workspace, nodes: Vec<(PathBuf, Node)>) -> Self {
        let tree = Tree::new(workspace.root());
        let mut wanted = BTreeMap::new();
        for (path, node) in nodes {
            let present = tree.node(&path).unwrap_or(Node::Absent);
            wanted.insert(path, (present, node));
        }
        Self::merged_into(workspace, wanted)
    }

    /// Each path is to go from the first of its nodes to the second.
    pub fn merged_into(workspace: &Workspace, wanted: BTreeMap<PathBuf, (Node, Node)>) -> Self {
        let tree = Tree::new(workspace.root());
        let mut landing = Self::default();
        let mut results: BTreeMap<PathBuf, (Node, Node)> = BTreeMap::new();
        // What is inside a folder comes first, since it decides whether the folder can go.
        for (path, (before, after)) in wanted.into_iter().rev() {
            let present = tree.node(&path).ok();
            let merged = present
                .as_ref()
                .and_then(|present| merge(&before, present, &after));
            let (Some(present), Some(merged)) = (present, merged) else {
                landing.conflicts.push(path);
                continue;
            };
            landing.bases.push((path.clone(), after));
            if present.is_folder() && !merged.is_folder() && !empties(&path, tree.root(), &results)
            {
                // A folder stays for its ignored files, unless something is to take its place.
                if merged != Node::Absent {
                    landing.conflicts.push(path);
                }
                continue;
            }
            results.insert(path, (present, merged));
        }

        let mut changes = Vec::new();
        for (path, (present, merged)) in results {
            if present != merged
                && let Some(location) = workspace.locate_entry(&path)
            {
                changes.push(FileChange::new(location, present, merged));
            }
        }
        landing.changes = ChangeSet::new(changes);
        landing
    }

    pub fn shown_conflicts(&self) -> Vec<String> {
        self.conflicts
            .iter()
            .map(|path| show_relative(path))
            .collect()
    }
}

fn empties(folder: &Path, root: &Path, results: &BTreeMap<PathBuf, (Node, Node)>) -> bool {
    let mut entries = root.join(folder).read_dir().into_iter().flatten().flatten();
    entries.all(|entry| {
        matches!(
            results.get(&folder.join(entry.file_name())),
            Some((_, Node::Absent))
        )
    })
}

/// The changed file with another text, in its own encoding, line ends and mode.
pub fn with_text(change: &FileChange, text: &Arc<Lines>) -> Result<Node, Unencodable> {
    let Node::File { bytes, mode } = &change.after else {
        return Ok(change.after.clone());
    };
    let file = TextFile::decode(bytes.to_vec()).unwrap_or_default();
    let text = Arc::new(Lines::new(file.plain(text.text()).into_owned()));
    let bytes = file.encode(&Diff::new(Arc::clone(file.view()), text))?;
    Ok(Node::File {
        bytes: Arc::new(bytes),
        mode: *mode,
    })
}
