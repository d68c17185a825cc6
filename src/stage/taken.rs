//! Turns what the user has taken in a review into the changes that the project is to get.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::changes::StagedChanges;
use crate::effect::FileChange;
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

/// Gives each taken path's version before and after, as the review showed them. A folder comes or
/// goes with the files that are taken in it.
pub fn taken_changes(
    staged: &StagedChanges,
    taken: &[Taken],
    project: &Workspace,
) -> Result<BTreeMap<PathBuf, (Node, Node)>, Unencodable> {
    let mut wanted = BTreeMap::new();
    for Taken { file, text } in taken {
        let Some(file) = staged.files.get(*file) else {
            continue;
        };
        let mut change = file.change.clone();
        if let Some(text) = text {
            change.after = with_text(&change, text)?;
        }
        for (path, side) in file.paths(project).into_iter().zip(change.by_path()) {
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
    Ok(wanted)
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
