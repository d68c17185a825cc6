//! Turns what the user has taken in a review into the changes that the project is to get.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::changes::StagedChanges;
use super::choices::Choices;
use super::file::StagedFile;
use crate::effect::FileChange;
use crate::files::{FolderAs, Node, entries_in};
use crate::text::diff::Diff;
use crate::text::encoding::Unencodable;
use crate::text::file::TextFile;
use crate::text::lines::Lines;
use crate::workspace::Class;
use crate::workspace::Workspace;

/// One file of a review that the user takes.
#[derive(Clone, Debug)]
pub struct Taken {
    /// Its place in the review.
    pub file: usize,
    /// The text that it is to have, if the user has left hunks out.
    pub text: Option<Arc<Lines>>,
}

impl PartialEq for Taken {
    fn eq(&self, other: &Self) -> bool {
        let [own, others] =
            [self, other].map(|taken| taken.text.as_ref().map(|lines| lines.text()));
        self.file == other.file && own == others
    }
}

impl Taken {
    /// What an apply takes unless the user says otherwise now. Their earlier choices hold.
    pub fn by_default(staged: &StagedChanges) -> Vec<Self> {
        Self::chosen(staged, &staged.choices)
    }

    pub fn all(staged: &StagedChanges) -> Vec<Self> {
        (0..staged.files.len())
            .map(|file| Self { file, text: None })
            .collect()
    }

    pub fn chosen(staged: &StagedChanges, choices: &Choices) -> Vec<Self> {
        let are_taken = staged.are_taken(choices);
        let mut taken = Vec::new();
        for (index, file) in staged
            .files
            .iter()
            .enumerate()
            .filter(|(index, _)| are_taken[*index])
        {
            let hunks = choices.taken_hunks(file).zip(file.shown.diff.as_ref());
            let text = hunks
                .map(|(hunks, diff)| Arc::new(Lines::new(diff.with_only(&diff.hunks(), &hunks))));
            taken.push(Self { file: index, text });
        }
        taken
    }
}

/// The change of each file that is taken, as the review showed it. A whole folder's row has one for
/// each of its parts.
pub fn taken_files(
    staged: &StagedChanges,
    taken: &[Taken],
) -> Result<Vec<FileChange>, Unencodable> {
    let mut changes = Vec::new();
    for Taken { file, text } in taken {
        match (staged.files.get(*file), text) {
            (None, _) => {}
            (Some(file), _) if file.is_whole_folder() => changes.extend(file.parts.iter().cloned()),
            (Some(file), None) => changes.push(file.change.clone()),
            (Some(StagedFile { change, .. }), Some(text)) => {
                let after = with_text(&change.after, text)?;
                let mut in_part =
                    FileChange::new(change.location.clone(), change.before.clone(), after);
                in_part.renamed_from.clone_from(&change.renamed_from);
                changes.push(in_part);
            }
        }
    }
    Ok(changes)
}

/// Gives each taken path's version before and after, as the review showed them. A folder comes or
/// goes with the files that are taken in it.
pub fn taken_changes(
    staged: &StagedChanges,
    taken: &[Taken],
    project: &Workspace,
) -> Result<BTreeMap<PathBuf, (Node, Node)>, Unencodable> {
    let mut wanted = BTreeMap::new();
    for side in taken_files(staged, taken)?
        .iter()
        .flat_map(FileChange::by_path)
    {
        let path = project.way_to(side.location.real());
        wanted.extend(path.map(|path| (path, (side.before.clone(), side.after.clone()))));
    }
    let all = staged.files.iter().flat_map(|file| file.paths(project));
    let left: BTreeSet<PathBuf> = all.filter(|path| !wanted.contains_key(path)).collect();
    for folder in staged.folders.iter().rev() {
        let Some(path) = project.way_to(folder.location.real()) else {
            continue;
        };
        let is_inside =
            |first: Option<&PathBuf>| first.is_some_and(|inside| inside.starts_with(&path));
        let has_taken = is_inside(
            wanted
                .range(path.clone()..)
                .next()
                .map(|(inside, _)| inside),
        );
        let is_still_needed =
            folder.before.is_folder() && is_inside(left.range(path.clone()..).next());
        if has_taken && !is_still_needed {
            wanted.insert(path, (folder.before.clone(), folder.after.clone()));
        }
    }
    Ok(wanted)
}

/// What the project has in a folder that is to go, and that would keep it alive: its caches, and
/// dependencies that are `arriving` elsewhere as they are. Python would import such a folder as an
/// empty package.
pub fn leftovers_in(folder: &Path, arriving: &[Node], project: &Workspace) -> Vec<(PathBuf, Node)> {
    let mut leftovers = Vec::new();
    for entry in entries_in(&project.root().join(folder)) {
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        let path = folder.join(entry.file_name());
        if let Some(class @ (Class::Cache | Class::Dependencies)) =
            Class::whatever_the_rules(&entry.path(), is_folder)
            && let Ok(node) = Node::read_any(project.root(), &path, FolderAs::Bulk)
            && (class == Class::Cache || arriving.contains(&node))
        {
            leftovers.push((path, node));
        }
    }
    leftovers
}

/// The file with another text, in its own encoding, line ends and mode.
pub fn with_text(node: &Node, text: &Arc<Lines>) -> Result<Node, Unencodable> {
    let Node::File { bytes, mode } = node else {
        return Ok(node.clone());
    };
    let file = TextFile::decode(bytes.to_vec()).unwrap_or_default();
    let text = Arc::new(Lines::new(file.plain(text.text()).into_owned()));
    let bytes = file.encode(&Diff::new(Arc::clone(file.view()), text))?;
    Ok(Node::File {
        bytes: Arc::new(bytes),
        mode: *mode,
    })
}
