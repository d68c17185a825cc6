//! Has git change the refs, the stashes and the index of one git folder. Git takes its own locks, and
//! knows every format of those.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::{Git, GitError};
use crate::conversation::{GitChange, GitData, IndexMark, RefTarget, Stash};
use crate::process::Access;
use crate::workspace::{Repository, read_git_data};

/// Git shows this in a ref's log.
const REASON: &str = "redraft: undo or redo";

/// Git, in one git folder.
pub struct GitFolder {
    git: Git,
    repository: Repository,
}

impl GitFolder {
    pub(super) fn new(git: Git, folder: &Path) -> Self {
        Self {
            git,
            repository: Repository::of_git_folder(folder),
        }
    }

    pub async fn data(&self) -> GitData {
        let folder = self.repository.git_folder.clone();
        crate::blocking(move || read_git_data(&folder)).await
    }

    /// The paths at which the index differs from the last commit.
    pub async fn staged_paths(&self) -> BTreeSet<PathBuf> {
        let listing = self
            .run(&["diff-index", "--cached", "--name-only", "-z", "HEAD"], "")
            .await;
        let listing = listing.unwrap_or_default();
        let names = listing.split(|&byte| byte == 0);
        names
            .filter_map(|name| Some(gix_path::from_byte_slice(name).ok()?.into()))
            .collect()
    }

    /// Whether the ref `name` would lose a commit that has been pushed, if it went from one commit to
    /// another or away. A commit that was only fetched may leave, as when a pull is undone.
    pub async fn would_lose_pushed(&self, name: &str, from: &str, to: Option<&str>) -> bool {
        let pushes = [
            "log",
            "--walk-reflogs",
            "--no-show-signature",
            "--grep-reflog=update by push",
            "--format=^%H",
            "--remotes",
        ];
        // With no remote, git would take `HEAD`, which may have no commit.
        let pushed = self.run(&pushes, "").await.unwrap_or_default();
        if pushed.is_empty() {
            return false;
        }
        let others = format!("--exclude={}", name.trim_start_matches("refs/heads/"));
        let staying = match to {
            Some(to) => vec![to],
            None => vec![&others, "--branches"],
        };
        let leaving = [
            &["rev-list", "--count", "--stdin", from, "--not"],
            &staying[..],
        ]
        .concat();
        let not_pushed = self.run(&leaving, &String::from_utf8_lossy(&pushed)).await;
        self.run(&leaving, "").await.ok() != not_pushed.ok()
    }

    /// Makes each part of the change that is still as the change expects, so this can be repeated.
    /// Returns the names of the refs whose commits git no longer has.
    pub async fn change(&self, change: &GitChange) -> Result<Vec<String>, GitError> {
        let present = self.data().await;
        let objects = self.repository.objects();
        let is_gone =
            |commit: &String| !objects.as_ref().is_some_and(|objects| objects.has(commit));
        let mut wanted = change.after.clone();
        let mut gone = Vec::from_iter(
            wanted
                .refs
                .iter()
                .filter(|(_, commit)| is_gone(commit))
                .map(|(name, _)| name.clone()),
        );
        let gone_stashes = Vec::from_iter(
            wanted
                .stashes
                .extract_if(.., |stash| is_gone(&stash.commit)),
        );
        drop(objects);

        // The index comes first, since its lock is the one that is most often taken.
        self.change_index(change, &present).await?;
        self.change_refs(change, &present, &gone).await?;
        if present.head == change.before.head && present.head != wanted.head {
            match &wanted.head {
                Some(RefTarget::Ref(name)) => {
                    self.run(&["symbolic-ref", "-m", REASON, "HEAD", name], "")
                        .await?
                }
                Some(RefTarget::Commit(id)) => {
                    self.run(&["update-ref", "--no-deref", "-m", REASON, "HEAD", id], "")
                        .await?
                }
                None => Vec::new(),
            };
        }
        if present.stashes == change.before.stashes {
            self.change_stashes(present.stashes, &wanted.stashes)
                .await?;
        }
        gone.extend(
            gone_stashes
                .into_iter()
                .map(|stash| format!("the stash \"{}\"", stash.message)),
        );
        Ok(gone)
    }

    async fn change_index(&self, change: &GitChange, present: &GitData) -> Result<(), GitError> {
        let [now, before, after] =
            [present, &change.before, &change.after].map(GitData::index_by_path);
        let (mut removals, mut additions) = (String::new(), String::new());
        let (mut skipped, mut assumed) = (String::new(), String::new());
        let mut intended = Vec::new();
        for path in change.index_paths() {
            if now.get(path) != before.get(path) {
                continue;
            }
            let name = quoted(path);
            if let Some([entry, ..]) = now.get(path).map(Vec::as_slice) {
                removals += &format!("0 {}\t{name}\n", entry.object);
            }
            for entry in after.get(path).into_iter().flatten() {
                match entry.mark {
                    Some(IndexMark::IntentToAdd) => {
                        intended.push(path.as_path());
                        continue;
                    }
                    Some(IndexMark::SkipWorktree) => skipped += &format!("{name}\n"),
                    Some(IndexMark::AssumeUnchanged) => assumed += &format!("{name}\n"),
                    None => {}
                }
                additions += &format!(
                    "{:o} {} {}\t{name}\n",
                    entry.mode, entry.object, entry.stage
                );
            }
        }
        self.run_unless_empty(&["update-index", "--index-info"], &(removals + &additions))
            .await?;
        self.run_unless_empty(&["update-index", "--skip-worktree", "--stdin"], &skipped)
            .await?;
        self.run_unless_empty(&["update-index", "--assume-unchanged", "--stdin"], &assumed)
            .await?;
        self.intend_to_add(intended).await
    }

    /// Git sets this mark only from a working tree, and only for a file that is there.
    async fn intend_to_add(&self, mut paths: Vec<&Path>) -> Result<(), GitError> {
        let mut trees = self.repository.working_trees().into_iter();
        let Some(tree) = trees.find(|tree| tree.git_folder == self.repository.git_folder) else {
            return Ok(());
        };
        paths.retain(|path| tree.top.join(path).symlink_metadata().is_ok());
        let names = String::from_iter(paths.into_iter().map(|path| quoted(path) + "\n"));
        let arguments = [
            "-C",
            &tree.top.to_string_lossy(),
            "--literal-pathspecs",
            "add",
            "--intent-to-add",
            "--force",
            "--pathspec-from-file=-",
        ];
        self.run_unless_empty(&arguments, &names).await
    }

    async fn change_refs(
        &self,
        change: &GitChange,
        present: &GitData,
        skipped: &[String],
    ) -> Result<(), GitError> {
        let (mut deletions, mut updates) = (String::new(), String::new());
        for name in change.ref_names() {
            let now = present.refs.get(name);
            if now != change.before.refs.get(name) || skipped.contains(name) {
                continue;
            }
            match (now, change.after.refs.get(name)) {
                (Some(now), None) => deletions += &format!("delete {name} {now}\n"),
                (Some(now), Some(wanted)) => updates += &format!("update {name} {wanted} {now}\n"),
                (None, Some(wanted)) => updates += &format!("create {name} {wanted}\n"),
                (None, None) => {}
            }
        }
        // `a` has to be gone before `a/b` can be made.
        for commands in [deletions, updates] {
            self.run_unless_empty(
                &["update-ref", "--no-deref", "-m", REASON, "--stdin"],
                &commands,
            )
            .await?;
        }
        Ok(())
    }

    /// Git can add only at the top. So the stashes above a gap are added again before their earlier
    /// entries go, and none is ever missing.
    async fn change_stashes(
        &self,
        mut stashes: Vec<Stash>,
        wanted: &[Stash],
    ) -> Result<(), GitError> {
        while let Some(place) = stashes.iter().position(|stash| !wanted.contains(stash)) {
            self.drop_stash(&mut stashes, place).await?;
        }
        let in_place = stashes
            .iter()
            .zip(wanted)
            .take_while(|(one, other)| one == other)
            .count();
        for stash in &wanted[in_place..] {
            let arguments = [
                "update-ref",
                "--create-reflog",
                "-m",
                &stash.message,
                "refs/stash",
                &stash.commit,
            ];
            self.run(&arguments, "").await?;
            stashes = self.data().await.stashes;
        }
        while stashes.len() > wanted.len() {
            self.drop_stash(&mut stashes, in_place).await?;
        }
        Ok(())
    }

    async fn drop_stash(&self, stashes: &mut Vec<Stash>, place: usize) -> Result<(), GitError> {
        stashes.remove(place);
        let entry = format!("refs/stash@{{{}}}", stashes.len() - place);
        match stashes[..] {
            [] => self.run(&["update-ref", "-d", "refs/stash"], "").await?,
            _ => {
                self.run(
                    &["reflog", "delete", "--updateref", "--rewrite", &entry],
                    "",
                )
                .await?
            }
        };
        Ok(())
    }

    async fn run_unless_empty(&self, arguments: &[&str], input: &str) -> Result<(), GitError> {
        if !input.is_empty() {
            self.run(arguments, input).await?;
        }
        Ok(())
    }

    /// This is never stopped, since a change would be left half made.
    async fn run(&self, arguments: &[&str], input: &str) -> Result<Vec<u8>, GitError> {
        let mut words = Vec::from(
            [
                "-c",
                "core.hooksPath=/dev/null",
                "--work-tree=.",
                "--git-dir",
            ]
            .map(OsString::from),
        );
        words.push(self.repository.git_folder.clone().into());
        words.extend(arguments.iter().map(OsString::from));
        let common = self.repository.common_folder();
        let access = move |_: &Path| Access::for_writing_in(&common);
        self.git
            .run_within(access, words, input.into(), None, &CancellationToken::new())
            .await
    }
}

/// A path as git reads it in a line, whatever bytes it has.
pub fn quoted(path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes().iter();
    let escaped = bytes.map(|&byte| match byte {
        b'\\' if cfg!(windows) => "/".into(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
