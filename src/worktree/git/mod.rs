//! Asks git about the working tree. Git can be made to run any program, so it is confined as a
//! read-only command is.

mod diffs;
mod folder;

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub use folder::{GitFolder, quoted};
use tokio_util::sync::CancellationToken;

use crate::config::Folders;
use crate::effect::FileDiff;
use crate::process::{self, Access, Bounds, Input, Spec, sandbox};
use crate::text::{cause, excerpt, size};
use crate::workspace::Workspace;

/// Whoever asks for the status can do without it.
const STATUS_PATIENCE: Duration = Duration::from_secs(1);
const MAX_OUTPUT_BYTES: usize = 32_000_000;

/// Why git gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("this folder is in no git repository")]
    NoRepository,
    #[error("git is not installed")]
    NotInstalled,
    #[error("git cannot be started: {}", cause(.0))]
    NotStarted(#[from] std::io::Error),
    #[error("git says: {0}")]
    Failed(String),
    #[error("the list of changed files has over {}; use `git diff` for them", size(MAX_OUTPUT_BYTES as u64))]
    TooLarge,
}

/// Git, in one workspace.
pub struct Git {
    workspace: Arc<Workspace>,
    folders: Folders,
}

impl Git {
    pub(super) fn new(workspace: Arc<Workspace>, folders: Folders) -> Self {
        Self { workspace, folders }
    }

    pub fn in_folder(self, git_folder: &Path) -> GitFolder {
        GitFolder::new(self, git_folder)
    }

    /// The number of paths in the workspace that `git status` lists, if that can be told.
    pub async fn count_uncommitted(&self) -> Option<usize> {
        Some(self.status().await?.lines().count())
    }

    /// The paths with a change that has been added to the index just as it is on disk.
    pub async fn added_to_index(&self) -> HashSet<String> {
        let status = self.status().await.unwrap_or_default();
        let mut paths = HashSet::new();
        for line in status.lines() {
            if let Some((marks, path)) = line.split_at_checked(3)
                && !marks.starts_with(' ')
                && marks.ends_with("  ")
            {
                paths.insert(path.trim_matches('"').into());
            }
        }
        paths
    }

    /// Nobody has asked for this, so it does not run where there is no sandbox.
    async fn status(&self) -> Option<String> {
        sandbox::check().ok()?;
        let arguments = [
            "-c",
            "status.relativePaths=true",
            "status",
            "--short",
            "--no-branch",
            "--no-renames",
            ".",
        ];
        let output = self
            .run(&arguments, Some(STATUS_PATIENCE), &CancellationToken::new())
            .await;
        Some(String::from_utf8_lossy(&output.ok()?).into_owned())
    }

    /// How the working tree differs from the last commit, or from where it left the branch `base`.
    /// Files that git does not know yet count as new.
    pub async fn changes(
        &self,
        base: Option<&str>,
        stop: &CancellationToken,
    ) -> Result<Vec<FileDiff>, GitError> {
        let base = base.unwrap_or("HEAD");
        let changed = self
            .diff(&["--raw", "-z", "--no-abbrev"], base, ".", stop)
            .await?;
        let untracked = self
            .run(
                &["ls-files", "-z", "--others", "--exclude-standard"],
                None,
                stop,
            )
            .await?;
        let workspace = Arc::clone(&self.workspace);
        let mut files =
            crate::blocking(move || diffs::read(&changed, &untracked, &workspace)).await;

        // Git stores such a file in another form than the disk has, so only git can compare the two.
        let filtered = self
            .run(&["ls-files", "-z", ":(exclude,attr:!filter)"], None, stop)
            .await?;
        let filtered: HashSet<&[u8]> = filtered.split(|&byte| byte == 0).collect();
        for file in files
            .iter_mut()
            .filter(|file| filtered.contains(file.path.as_bytes()))
        {
            let whole_file = [
                "--unified=100000000",
                "--no-ext-diff",
                "--no-textconv",
                "--no-color",
            ];
            let patch = self
                .diff(&whole_file, base, &format!(":(literal){}", file.path), stop)
                .await?;
            file.diff = diffs::from_whole_patch(&patch);
        }
        Ok(files)
    }

    async fn diff(
        &self,
        options: &[&str],
        base: &str,
        paths: &str,
        stop: &CancellationToken,
    ) -> Result<Vec<u8>, GitError> {
        let against = [
            "--no-renames",
            "--relative",
            "--merge-base",
            "--end-of-options",
            base,
            "--",
            paths,
        ];
        self.run(&[&["diff"], options, &against].concat(), None, stop)
            .await
    }

    async fn run(
        &self,
        arguments: &[&str],
        patience: Option<Duration>,
        stop: &CancellationToken,
    ) -> Result<Vec<u8>, GitError> {
        self.workspace.repository().ok_or(GitError::NoRepository)?;
        let workspace = Arc::clone(&self.workspace);
        let folders = self.folders.clone();
        let access = move |git: &Path| {
            let mut places = workspace.git_places();
            places.extend([workspace.top().into(), git.into()]);
            Access::for_looking(&places, &folders)
        };
        let arguments = arguments.iter().map(OsString::from).collect();
        self.run_within(access, arguments, String::new(), patience, stop)
            .await
    }

    /// `access` is given git's own path.
    async fn run_within(
        &self,
        access: impl FnOnce(&Path) -> Access + Send + 'static,
        arguments: Vec<OsString>,
        input: String,
        patience: Option<Duration>,
        stop: &CancellationToken,
    ) -> Result<Vec<u8>, GitError> {
        let settings = [
            "-c",
            "core.fsmonitor=false",
            "-c",
            "core.quotePath=false",
            "-c",
            "color.status=false",
            "-c",
            "diff.suppressBlankEmpty=false",
        ];
        let arguments = [settings.map(OsString::from).into(), arguments].concat();
        let workspace = Arc::clone(&self.workspace);
        let child = crate::blocking(move || {
            let git = process::installed("git".as_ref()).ok_or(GitError::NotInstalled)?;
            let bounds = match sandbox::check() {
                Ok(()) => Bounds::Alone(access(&git)),
                Err(_) => Bounds::None,
            };
            let command = [vec![git.into()], arguments].concat();
            let spec = Spec::unconfined(
                command,
                workspace.root().into(),
                Input::Text(input),
                MAX_OUTPUT_BYTES,
            );
            Ok::<_, GitError>(process::spawn(Spec { bounds, ..spec })?)
        })
        .await?;
        let output = child.output.clone();
        let errors = child.errors.clone();
        if !child.finish(patience, stop).await.is_success() {
            let said = errors
                .map(|errors| errors.lock().text())
                .unwrap_or_default();
            return Err(GitError::Failed(excerpt(&said, 300)));
        }
        output.lock().whole().ok_or(GitError::TooLarge)
    }
}
