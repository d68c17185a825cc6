//! Plans what an undo or a redo does to git's data.
//!
//! Refs, stashes, `HEAD` and the index go back one by one, through git. A repository that was made,
//! removed or replaced goes back file by file instead, unless the user has worked in it since.

mod rebase;
mod words;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rebase::{Refs, Stays};

use super::error::PlanError;
use crate::conversation::{GitChange, GitData, Operation};
use crate::tree::show_relative;
use crate::workspace::Repository;
use crate::worktree::{GitFolder, Worktree};

/// What each git folder is to say.
#[derive(Default)]
pub struct GitPlan {
    pub changes: Vec<GitChange>,
    /// What is said of the changes, and of what is left as it is.
    pub lines: Vec<String>,
    /// The user may have made these changes themselves.
    pub unsure_lines: Vec<String>,
    pub left_out: Vec<String>,
    files: BTreeMap<PathBuf, GitFiles>,
    /// The files outside the project that go back too, from the top of the repository.
    recorded: BTreeSet<PathBuf>,
}

/// Which of the files in a git folder go back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GitFiles {
    /// All do, as far as the first `operations` have changed them.
    All { operations: usize, is_removed: bool },
    /// Missing objects and the settings do, and the state of a merge or a rebase.
    #[default]
    BesideData,
    /// The user has committed or switched since, and no merge of before would fit.
    ObjectsAndSettings,
    /// It is another repository by now.
    Objects,
}

/// One git folder with the changes to it, in the order in which they are to be made.
struct Folder<'a> {
    path: &'a Path,
    repository: Repository,
    git: GitFolder,
    present: GitData,
    /// Each comes with the index of its operation.
    changes: Vec<(usize, &'a GitChange)>,
}

impl GitPlan {
    pub async fn new(operations: &[Operation], project: &Worktree) -> Result<Self, PlanError> {
        let workspace = project.workspace();
        let changed = operations
            .iter()
            .flat_map(|operation| operation.project.iter());
        let outside = changed.filter(|change| change.path.starts_with(".."));
        let recorded = outside
            .filter_map(|change| workspace.extent().seen_from_top(&change.path))
            .collect();
        let mut plan = Self {
            recorded,
            ..Self::default()
        };
        // Working trees that share their refs are planned together.
        let mut repositories: BTreeMap<PathBuf, Vec<Folder<'_>>> = BTreeMap::new();
        for folder in read_folders(operations, project).await? {
            if !plan.add_as_whole(&folder) {
                let common = folder.repository.common_folder();
                let common = dunce::canonicalize(&common).unwrap_or(common);
                repositories.entry(common).or_default().push(folder);
            }
        }
        for (common, folders) in repositories {
            plan.add_repository(&common, &folders, project).await;
        }
        Ok(plan)
    }

    pub fn files_of(&self, folder: &Path) -> GitFiles {
        self.files.get(folder).copied().unwrap_or_default()
    }

    /// Whether the user has committed or switched since, in any of the git folders.
    pub fn has_user_moved_on(&self) -> bool {
        self.files
            .values()
            .any(|files| *files == GitFiles::ObjectsAndSettings)
    }

    /// How many paths of the index go back that lie outside the project, where no change to a file
    /// is recorded.
    pub fn paths_beside(&self, package: &Path) -> usize {
        let above = self
            .changes
            .iter()
            .filter(|change| change.folder.starts_with(".."));
        above
            .flat_map(GitChange::index_paths)
            .filter(|path| !path.starts_with(package) && !self.recorded.contains(*path))
            .count()
    }

    /// The git folders that are to go, with whatever is in them by now.
    pub fn removed_folders(&self) -> impl Iterator<Item = &PathBuf> {
        let is_removed = |files: &GitFiles| {
            matches!(
                files,
                GitFiles::All {
                    is_removed: true,
                    ..
                }
            )
        };
        self.files
            .iter()
            .filter(move |(_, files)| is_removed(files))
            .map(|(folder, _)| folder)
    }

    /// Returns true if nothing of the folder is left to go back through git.
    fn add_as_whole(&mut self, folder: &Folder<'_>) -> bool {
        let start = folder.present.digest();
        // Where one change does not start from the one before, the user has worked in between.
        let mut unbroken = Vec::new();
        let mut reached = &start;
        for &(index, change) in &folder.changes {
            if change.digests[0] != *reached {
                break;
            }
            reached = &change.digests[1];
            unbroken.push((index, change));
        }
        if let Some((_, last)) = unbroken.last()
            && unbroken.iter().any(|(_, change)| change.is_whole)
        {
            let first_broken = folder.changes.get(unbroken.len());
            if first_broken.is_some() {
                let name = show_relative(folder.path);
                self.left_out.push(format!(
                    "a part of {name}/ (you have worked in it in between)"
                ));
            }
            let files = GitFiles::All {
                operations: first_broken
                    .map_or(usize::MAX, |(index, _)| (*index).max(unbroken[0].0 + 1)),
                is_removed: last.after.head.is_none(),
            };
            let with_head = |data: &GitData| GitData {
                head: data.head.clone(),
                ..GitData::default()
            };
            self.files.insert(folder.path.into(), files);
            if folder.present.head.is_some() && last.after.head.is_some() {
                self.lines.push(format!(
                    "restored  {}/ as a whole",
                    show_relative(folder.path)
                ));
            }
            self.changes.push(GitChange {
                before: with_head(&folder.present),
                after: with_head(&last.after),
                digests: [start.clone(), last.digests[1].clone()],
                is_whole: true,
                may_be_users: false,
                folder: folder.path.into(),
            });
            return true;
        }
        if !folder.changes.iter().any(|(_, change)| change.is_whole)
            && folder.present.head.is_some()
        {
            return false;
        }
        self.files.insert(folder.path.into(), GitFiles::Objects);
        let name = show_relative(folder.path);
        if folder.present.head.is_none() {
            self.left_out
                .push(format!("{name}/ (it is no repository any more)"));
            return true;
        }
        self.left_out
            .push(format!("{name}/ as a whole (you have worked in it since)"));
        // The branches of a repository that was replaced can still come back beside the new ones.
        folder
            .changes
            .last()
            .is_some_and(|(_, last)| last.after.head.is_none())
    }

    async fn add_repository(&mut self, common: &Path, folders: &[Folder<'_>], project: &Worktree) {
        let main = folders
            .iter()
            .find(|folder| folder.repository.git_folder == common);
        let mut refs = match main {
            Some(main) => Refs::rebase(&main.present, &main.changes()),
            None => Refs::rebase(&project.git().in_folder(common).data().await, &[]),
        };
        let mut elsewhere = BTreeSet::new();
        for tree in Repository::of_git_folder(common).working_trees() {
            if !is_agents(&tree, project) {
                elsewhere.extend(tree.branch_ref());
            }
        }
        for name in refs.moving() {
            if elsewhere.contains(&name) {
                refs.keep(&name, Stays::CheckedOutElsewhere);
            } else if let (Some(main), Some(from)) = (main, refs.present.get(&name))
                && name.starts_with("refs/heads/")
                && main
                    .git
                    .would_lose_pushed(&name, from, refs.wanted.get(&name).map(String::as_str))
                    .await
            {
                refs.keep(&name, Stays::Pushed);
            }
        }

        let mut heads = Vec::new();
        for folder in folders {
            let (head, stays) =
                rebase::rebase_head(&folder.present, &folder.changes(), &mut refs, &elsewhere);
            if let Some(why) = stays {
                self.left_out
                    .push(words::staying_head(folder.path, &folder.present, why));
            }
            heads.push(head);
        }
        for (folder, head) in folders.iter().zip(heads) {
            let mut wanted = GitData {
                commit: refs.commit_of(head.as_ref()),
                head,
                ..folder.present.clone()
            };
            if folder.repository.git_folder == common {
                wanted.refs.clone_from(&refs.wanted);
                self.left_out
                    .extend(words::staying_refs(folder.path, &refs, &folder.changes()));
            }
            self.add_folder(folder, wanted, &refs).await;
        }
    }

    async fn add_folder(&mut self, folder: &Folder<'_>, mut wanted: GitData, refs: &Refs) {
        let changes = folder.changes();
        let mut only = None;
        if !rebase::leads_to(&wanted, &changes, refs) {
            self.files
                .entry(folder.path.into())
                .or_insert(GitFiles::ObjectsAndSettings);
            only = Some(folder.git.staged_paths().await);
        }
        rebase::rebase_index(&mut wanted, &changes, only.as_ref());
        rebase::rebase_stashes(&mut wanted, &changes);
        if let Some(change) = GitChange::between(folder.path.into(), &folder.present, &wanted) {
            let is_unsure = changes.iter().any(|change| change.may_be_users);
            let lines = if is_unsure {
                &mut self.unsure_lines
            } else {
                &mut self.lines
            };
            lines.extend(words::describe(&change));
            self.changes.push(change);
        }
    }
}

impl Folder<'_> {
    fn changes(&self) -> Vec<&GitChange> {
        self.changes.iter().map(|(_, change)| *change).collect()
    }
}

async fn read_folders<'a>(
    operations: &'a [Operation],
    project: &Worktree,
) -> Result<Vec<Folder<'a>>, PlanError> {
    let mut by_path: BTreeMap<&Path, Vec<_>> = BTreeMap::new();
    for (index, operation) in operations.iter().enumerate() {
        for change in &operation.git {
            by_path
                .entry(&change.folder)
                .or_default()
                .push((index, change));
        }
    }
    let mut folders = Vec::new();
    for (path, changes) in by_path {
        let location = project.workspace().locate_entry(path);
        let location = location.ok_or_else(|| PlanError::NotInProject(show_relative(path)))?;
        let git = project.git().in_folder(location.real());
        folders.push(Folder {
            repository: Repository::of_git_folder(location.real()),
            present: git.data().await,
            path,
            git,
            changes,
        });
    }
    Ok(folders)
}

/// Whether a working tree is the project's own, or lies in it. Undo takes back the files of these.
fn is_agents(tree: &Repository, project: &Worktree) -> bool {
    let workspace = project.workspace();
    let is_same = |own: &Repository| {
        same_file::is_same_file(&own.git_folder, &tree.git_folder).unwrap_or(false)
    };
    let is_own = workspace.repository().is_some_and(is_same);
    is_own
        || tree.top.starts_with(workspace.root())
        || tree.git_folder.iter().any(|part| part == "modules")
}
