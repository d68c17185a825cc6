//! Works out what a commit is to hold.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use super::error::CommitError;
use super::users_git::UsersGit;
use super::versions::{self, Clash, Files, Updates};
use crate::disk;
use crate::effect::FileChange;
use crate::files::{Node, Respelling};
use crate::tree::show_relative;
use crate::workspace::{HookFiles, Repository, Workspace};
use crate::worktree::{Worktree, quoted};

/// While git has one of these, a commit would end something that the user has begun.
const OPEN_OPERATIONS: [&str; 3] = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"];
/// These files say how git stores the others in their folder.
const RULE_FILES: [&str; 2] = [".gitignore", ".gitattributes"];

/// A commit that lacks only its message. Its paths start at the repository's top.
pub struct PlannedCommit {
    pub git: UsersGit,
    pub(super) repository: Repository,
    pub(super) workspace: Arc<Workspace>,
    /// A new repository has none.
    pub(super) parent: Option<String>,
    pub(super) in_parent: Files,
    pub(super) updates: Updates,
    /// Each file that has moved, with its earlier path.
    pub(super) sources: BTreeMap<PathBuf, PathBuf>,
    pub(super) has_hooks: bool,
    /// The changes that git does not ignore.
    pub changes: Vec<FileChange>,
    /// The paths among those that change what a hook runs.
    pub run_by_hooks: Vec<String>,
    pub(super) scratch: TempDir,
}

/// What some paths hold on one side of the changes.
type Side = BTreeMap<PathBuf, Node>;

impl PlannedCommit {
    pub async fn new(changes: Vec<FileChange>, project: &Worktree) -> Result<Self, CommitError> {
        let workspace = project.workspace();
        let repository = workspace
            .repository()
            .cloned()
            .ok_or(CommitError::NoRepository)?;
        let git = UsersGit::of(&repository)?;
        for name in OPEN_OPERATIONS {
            if git
                .text(&["rev-parse", "--quiet", "--verify", name])
                .await
                .is_ok()
            {
                return Err(CommitError::Busy);
            }
        }
        // No sandboxed job can write here, as it could in the temporary folder.
        let folder = project.project().commits_folder();
        disk::make_private_folder(&folder)?;
        let hooks = HookFiles::of(&repository);
        let mut plan = Self {
            scratch: disk::scratch_folder_in(&dunce::canonicalize(folder)?)?,
            parent: repository.head_commit(),
            has_hooks: hooks.exist(),
            git,
            repository,
            workspace,
            in_parent: Files::new(),
            updates: Updates::new(),
            sources: BTreeMap::new(),
            changes: Vec::new(),
            run_by_hooks: Vec::new(),
        };
        plan.in_parent = plan.stored_form("parent", BTreeSet::new()).await?;
        plan.add(changes).await?;
        let run_by_hooks = plan
            .changes
            .iter()
            .filter(|change| change.is_run_by(&hooks));
        plan.run_by_hooks = run_by_hooks
            .map(|change| change.location.shown().into())
            .collect();
        Ok(plan)
    }

    /// The name of the branch that the commit would go on, or else the start of its parent's id.
    pub fn branch(&self) -> String {
        self.repository.branch().unwrap_or_default()
    }

    async fn add(&mut self, mut changes: Vec<FileChange>) -> Result<(), CommitError> {
        changes.retain(|change| !change.is_about_folder());
        let (mut before, mut after) = (Side::new(), Side::new());
        for side in changes.iter().flat_map(FileChange::by_path) {
            if let Some(path) = self.in_repository(side.location.real()) {
                before.insert(path.clone(), side.before.clone());
                after.insert(path, side.after.clone());
            }
        }
        let paths = BTreeSet::from_iter(after.keys().cloned());
        let known_before = self.write_side("before", before).await?;
        let known_after = self.write_side("after", after).await?;
        let known = BTreeSet::from_iter(
            paths
                .into_iter()
                .filter(|path| known_before.contains(path) || known_after.contains(path)),
        );
        self.refuse_other_repositories(&known)?;
        let before = self.stored_form("before", &known & &known_before).await?;
        let after = self.stored_form("after", &known & &known_after).await?;

        let mut clashes = Vec::new();
        for change in changes {
            let known_path = |real| self.in_repository(real).filter(|path| known.contains(path));
            let target = known_path(change.location.real());
            let source = change
                .renamed_from
                .as_ref()
                .and_then(|from| known_path(from.real()));
            let Some(earlier) = source.as_ref().or(target.as_ref()) else {
                continue;
            };
            let base = before
                .get(earlier)
                .filter(|_| known_before.contains(earlier));
            let wanted = target
                .as_ref()
                .filter(|path| known_after.contains(*path))
                .and_then(|path| after.get(path));
            let present = self.in_parent.get(earlier);
            let had_content = change.before != Node::Absent && !change.before.is_folder();
            match versions::merge(&self.git, [base, present, wanted], self.scratch.path()).await? {
                // A file that was never committed would come in by a move, or by a new ignore rule.
                Ok(_) if had_content && present.is_none() && wanted.is_some() => {
                    clashes.push(show_relative(earlier))
                }
                Err(Clash) => clashes.push(show_relative(earlier)),
                Ok(merged) => {
                    self.updates
                        .extend(source.clone().map(|source| (source, None)));
                    self.updates
                        .extend(target.clone().map(|target| (target, merged)));
                    self.sources.extend(target.zip(source));
                    self.changes.push(change);
                }
            }
        }
        self.updates
            .retain(|path, version| self.in_parent.get(path) != version.as_ref());
        match (clashes.is_empty(), self.updates.is_empty()) {
            (false, _) => Err(CommitError::RestsOnUncommitted(clashes)),
            (true, true) => Err(CommitError::Empty),
            (true, false) => Ok(()),
        }
    }

    fn in_repository(&self, real: &Path) -> Option<PathBuf> {
        Some(real.strip_prefix(&self.repository.top).ok()?.into())
    }

    fn refuse_other_repositories(&self, paths: &BTreeSet<PathBuf>) -> Result<(), CommitError> {
        let is_repository = |folder: &Path| {
            !folder.as_os_str().is_empty() && self.repository.top.join(folder).join(".git").exists()
        };
        match paths
            .iter()
            .find(|path| path.ancestors().any(is_repository))
        {
            Some(path) => Err(CommitError::OtherRepository(show_relative(path))),
            None => Ok(()),
        }
    }

    /// Writes one side to the scratch folder of this name. Returns the files of it that git does not
    /// ignore.
    async fn write_side(&self, name: &str, side: Side) -> Result<BTreeSet<PathBuf>, CommitError> {
        let (folder, top) = (self.scratch.path().join(name), self.repository.top.clone());
        let index = self.scratch.path().join("none.index");
        let git = self
            .git
            .with_files_in(&folder, &self.repository)
            .with_index(&index);
        let mut files = crate::blocking(move || write_with_rules(side, &folder, &top)).await?;
        let not_ignored = git
            .paths(&["ls-files", "-z", "--others", "--exclude-standard"])
            .await?;
        files.retain(|path| not_ignored.contains(path) || self.in_parent.contains_key(path));
        Ok(files)
    }

    /// The parent's files, with these paths as the scratch folder of this name has them.
    async fn stored_form(
        &self,
        name: &str,
        paths: BTreeSet<PathBuf>,
    ) -> Result<Files, CommitError> {
        let (folder, index) = (
            self.scratch.path().join(name),
            self.scratch.path().join(format!("{name}.index")),
        );
        disk::make_private_folder(&folder)?;
        let git = self
            .git
            .with_files_in(&folder, &self.repository)
            .with_index(&index);
        // An entry of the parent's tells git a file's mode and line ends, where it is set to keep those.
        git.text(&["read-tree", self.parent.as_deref().unwrap_or("--empty")])
            .await?;
        let names = paths.iter().map(|path| quoted(path) + "\n").collect();
        git.run(&["update-index", "--add", "--replace", "--stdin"], names)
            .await?;
        versions::in_index(&index, &self.repository).await
    }

    /// Has `git`'s index hold just what the commit is to hold.
    pub(super) async fn fill_index(&self, git: &UsersGit) -> Result<(), CommitError> {
        match &self.parent {
            Some(parent) => git.text(&["read-tree", "--reset", parent]).await?,
            None => git.text(&["read-tree", "--empty"]).await?,
        };
        versions::update_index(git, &self.updates, &self.repository).await
    }

    pub(super) fn message_file(&self, message: &str) -> io::Result<PathBuf> {
        let file = self.scratch.path().join("message");
        disk::store_unsynced(&file, message.as_bytes()).map(|()| file)
    }
}

/// The rules that the project has for these paths come along. Returns the paths that are files or links.
fn write_with_rules(side: Side, folder: &Path, top: &Path) -> io::Result<BTreeSet<PathBuf>> {
    disk::make_private_folder(folder)?;
    let mut files = BTreeSet::new();
    for (path, node) in &side {
        if *node != Node::Absent && !node.is_folder() {
            disk::put(&folder.join(path), node)?;
            files.insert(path.clone());
        }
    }
    let above = BTreeSet::from_iter(files.iter().flat_map(|path| path.ancestors().skip(1)));
    for rules in above
        .into_iter()
        .flat_map(|above| RULE_FILES.map(|name| above.join(name)))
    {
        if !side.contains_key(&rules) && top.join(&rules).is_file() {
            disk::copy_over(
                &top.join(&rules),
                &folder.join(&rules),
                &Respelling::default(),
            )?;
        }
    }
    Ok(files)
}
