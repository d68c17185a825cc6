//! Works out what `redraft stage apply` takes.

use std::path::{Component, Path, PathBuf};

use super::list_paths;
use crate::conversation::Caution;
use crate::stage::{ByDefault, StagedChanges, Taken};
use crate::workspace::Workspace;

/// Takes these files and folders, or with none all. A file that is named is taken, but for hunks that
/// were left out. For the others the defaults hold, and what the user has chosen in a review. An
/// error says what is wrong with the names.
pub fn taken(
    staged: &StagedChanges,
    named: &[PathBuf],
    project: &Workspace,
) -> Result<Vec<Taken>, String> {
    let from_root = |path: &PathBuf| -> PathBuf {
        let relative = project.way_to(path).unwrap_or_else(|| path.clone());
        relative
            .components()
            .filter(|part| *part != Component::CurDir)
            .collect()
    };
    let named: Vec<PathBuf> = named.iter().map(from_root).collect();
    let mut unused: Vec<&Path> = named.iter().map(PathBuf::as_path).collect();
    let mut choices = staged.choices.clone();
    let mut cautioned = Vec::new();
    for file in &staged.files {
        let paths = file.paths(project);
        let covers = |name: &Path| paths.iter().any(|path| path.starts_with(name));
        unused.retain(|name| !covers(name));
        if paths.iter().any(|path| named.contains(path)) {
            choices.take(file);
        } else if !named.is_empty() && !named.iter().any(|name| covers(name)) {
            choices.leave(file);
        } else if !file.cautions.is_empty()
            && file.by_default != ByDefault::Left
            && choices.is_taken(file).is_none()
        {
            cautioned.push(format!(
                "{} ({})",
                file.shown.path,
                Caution::list(&file.cautions)
            ));
        }
    }
    if let Some(name) = unused.first() {
        return Err(format!(
            "{} is not staged; `redraft stage diff` shows what is",
            name.display()
        ));
    }
    if !cautioned.is_empty() {
        return Err(format!(
            "a file with a caution has to be named with --path: {}",
            cautioned.join(", ")
        ));
    }
    let taken = Taken::chosen(staged, &choices);
    if taken.is_empty() {
        return Err(format!(
            "what git ignores, or you have left out in a review, has to be named with --path: {}",
            list_paths(staged.files.iter().map(|file| &file.shown.path))
        ));
    }
    Ok(taken)
}
