//! Works out what a commit is to hold.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use super::error::CommitError;
use super::users_git::UsersGit;
use super::versions::{self, Files, Merged, Sides, Updates, Version};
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
    /// The branch that was checked out, which is the one that the user has been shown.
    branch_ref: Option<String>,
    pub(super) in_parent: Files,
    pub(super) updates: Updates,
    /// Each file that has moved, with its earlier path.
    pub(super) sources: BTreeMap<PathBuf, PathBuf>,
    pub(super) has_hooks: bool,
    /// The changes that the commit holds. Git ignores the others, or has them already.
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
            branch_ref: repository.branch_ref(),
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
        plan.in_parent = plan
            .stored_form(&plan.scratch.path().join("parent"), BTreeSet::new())
            .await?;
        plan.make_in_parent(changes).await?;
        let run_by_hooks = plan
            .changes
            .iter()
            .filter(|change| change.is_run_by(&hooks));
        plan.run_by_hooks = run_by_hooks
            .map(|change| change.location.shown().into())
            .collect();
        Ok(plan)
    }

    /// Where the commit would go, in a few words.
    pub fn branch(&self) -> String {
        match self.repository.branch_ref() {
            Some(_) => self.repository.branch().unwrap_or_default(),
            None => "the detached HEAD".into(),
        }
    }

    /// Another branch may be at the same commit, so both are compared.
    pub(super) fn has_head_moved(&self) -> bool {
        self.repository.head_commit() != self.parent
            || self.repository.branch_ref() != self.branch_ref
    }

    /// Makes each change in the parent's version of its file, and keeps those that change anything there.
    async fn make_in_parent(&mut self, mut changes: Vec<FileChange>) -> Result<(), CommitError> {
        changes.retain(|change| !change.is_about_folder());
        let [before, after] = self.stored_sides(&changes).await?;
        let mut conflicts = Vec::new();
        for change in changes {
            let known_path = |real| {
                self.in_repository(real)
                    .filter(|path| before.contains_key(path) || after.contains_key(path))
            };
            let target = known_path(change.location.real());
            let source = change
                .renamed_from
                .as_ref()
                .and_then(|from| known_path(from.real()));
            let Some(earlier) = source.as_ref().or(target.as_ref()) else {
                continue;
            };
            let sides = Sides {
                base: before.get(earlier),
                present: self.in_parent.get(earlier),
                wanted: target.as_ref().and_then(|path| after.get(path)),
            };
            // A file that was never committed would come in by a move, or by a new ignore rule.
            let had_content = change.before != Node::Absent && !change.before.is_folder();
            let is_users_file = had_content && sides.present.is_none() && sides.wanted.is_some();
            match versions::merge(&self.git, sides, self.scratch.path()).await? {
                Merged::Clean(merged) if !is_users_file => self.add(change, source, target, merged),
                _ => conflicts.push(show_relative(earlier)),
            }
        }
        self.updates
            .retain(|path, version| self.in_parent.get(path) != version.as_ref());
        if !conflicts.is_empty() {
            return Err(CommitError::RestsOnUncommitted(conflicts));
        }
        if self.updates.is_empty() {
            return Err(CommitError::Empty);
        }
        Ok(())
    }

    /// `target` is to have this version, and a moved file's `source` none.
    fn add(
        &mut self,
        change: FileChange,
        source: Option<PathBuf>,
        target: Option<PathBuf>,
        version: Option<Version>,
    ) {
        let is_removed = source
            .as_ref()
            .is_some_and(|path| self.in_parent.contains_key(path));
        if is_removed
            || target
                .as_ref()
                .is_some_and(|path| self.in_parent.get(path) != version.as_ref())
        {
            self.changes.push(change);
        }
        self.updates
            .extend(source.clone().map(|source| (source, None)));
        self.updates
            .extend(target.clone().map(|target| (target, version)));
        self.sources.extend(target.zip(source));
    }

    /// The changed files before and after, as git would store them. What it ignores is left out.
    async fn stored_sides(&self, changes: &[FileChange]) -> Result<[Files; 2], CommitError> {
        let (mut before, mut after) = (Side::new(), Side::new());
        for side in changes.iter().flat_map(FileChange::by_path) {
            if let Some(path) = self.in_repository(side.location.real()) {
                before.insert(path.clone(), side.before.clone());
                after.insert(path, side.after.clone());
            }
        }
        Ok([
            self.stored_side("before", before).await?,
            self.stored_side("after", after).await?,
        ])
    }

    /// The side is written to the scratch folder of this name, where git reads it.
    async fn stored_side(&self, name: &str, side: Side) -> Result<Files, CommitError> {
        let (folder, top) = (self.scratch.path().join(name), self.repository.top.clone());
        let written = folder.clone();
        let mut paths = crate::blocking(move || write_with_rules(side, &written, &top)).await?;
        let git = self
            .git
            .with_files_in(&folder, &self.repository)
            .with_index(&self.scratch.path().join("none.index"));
        let not_ignored = git
            .paths(&["ls-files", "-z", "--others", "--exclude-standard"])
            .await?;
        paths.retain(|path| not_ignored.contains(path) || self.in_parent.contains_key(path));
        self.refuse_other_repositories(&paths)?;
        let mut files = self.stored_form(&folder, paths.clone()).await?;
        files.retain(|path, _| paths.contains(path));
        Ok(files)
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

    /// The parent's files, with these paths as the folder has them.
    async fn stored_form(
        &self,
        folder: &Path,
        paths: BTreeSet<PathBuf>,
    ) -> Result<Files, CommitError> {
        let index = folder.with_extension("index");
        disk::make_private_folder(folder)?;
        let git = self
            .git
            .with_files_in(folder, &self.repository)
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
            Some(parent) => git.text(&["read-tree", "--reset", "-i", parent]).await?,
            None => git.text(&["read-tree", "--empty"]).await?,
        };
        versions::update_index(git, &self.updates, &self.repository).await
    }

    /// The commit that has been made on the way to `tip`. A hook may have made more after it.
    pub(super) async fn first_commit_towards(&self, tip: &str) -> Option<String> {
        let range = self
            .parent
            .as_ref()
            .map_or(tip.into(), |parent| format!("{parent}..{tip}"));
        let commits = self
            .git
            .text(&["rev-list", "--first-parent", &range, "--"])
            .await
            .ok()?;
        commits.lines().last().map(String::from)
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
