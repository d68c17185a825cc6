//! Asks git about the working tree. Git can be made to run any program, so it is confined as a
//! read-only command is.

use std::collections::HashSet;
use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::config::Folders;
use crate::effect::FileDiff;
use crate::process::{self, Access, Bounds, Input, Spec, sandbox};
use crate::text::diff::Diff;
use crate::text::lines::Lines;
use crate::text::{cause, excerpt, head, size};
use crate::workspace::Workspace;

/// Whoever asks for the status can do without it.
const STATUS_PATIENCE: Duration = Duration::from_secs(1);
const MAX_OUTPUT_BYTES: usize = 32_000_000;
const MAX_NEW_FILE_BYTES: usize = 1_000_000;
const MAX_NEW_FILES: usize = 1000;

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
    #[error("the changed files have over {}; use `git diff` for them", size(MAX_OUTPUT_BYTES as u64))]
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
        self.run(&arguments, Some(STATUS_PATIENCE), &CancellationToken::new())
            .await
            .ok()
    }

    /// How the working tree differs from the last commit, or from where it left the branch `base`.
    /// Files that git does not know yet count as new.
    pub async fn changes(
        &self,
        base: Option<&str>,
        stop: &CancellationToken,
    ) -> Result<Vec<FileDiff>, GitError> {
        // With this much context, the one hunk of each file holds both of its texts in whole.
        let diff = [
            "diff",
            "--unified=100000000",
            "--no-ext-diff",
            "--no-textconv",
            "--no-renames",
            "--no-prefix",
            "--relative",
            "--merge-base",
            "--end-of-options",
            base.unwrap_or("HEAD"),
            "--",
        ];
        let patch = self.run(&diff, None, stop).await?;
        let untracked = self
            .run(&["ls-files", "--others", "--exclude-standard"], None, stop)
            .await?;
        let workspace = Arc::clone(&self.workspace);
        Ok(crate::blocking(move || {
            let mut files = whole_diffs(&patch);
            // This refuses what `.redraftignore` hides.
            files.retain(|file| workspace.locate(&file.path).is_ok());
            files.extend(
                untracked
                    .lines()
                    .take(MAX_NEW_FILES)
                    .filter_map(|path| new_file(path, &workspace)),
            );
            files.sort_by(|a, b| a.path.cmp(&b.path));
            files
        })
        .await)
    }

    async fn run(
        &self,
        arguments: &[&str],
        patience: Option<Duration>,
        stop: &CancellationToken,
    ) -> Result<String, GitError> {
        self.workspace.repository().ok_or(GitError::NoRepository)?;
        let settings = [
            "-c",
            "core.fsmonitor=false",
            "-c",
            "core.quotePath=false",
            "-c",
            "color.diff=false",
            "-c",
            "color.status=false",
        ];
        let arguments: Vec<OsString> = settings
            .iter()
            .chain(arguments)
            .map(OsString::from)
            .collect();
        let workspace = Arc::clone(&self.workspace);
        let folders = self.folders.clone();
        let child = crate::blocking(move || {
            let git = process::installed("git".as_ref()).ok_or(GitError::NotInstalled)?;
            let mut places = workspace.git_places();
            places.extend([workspace.top().into(), git.clone()]);
            let bounds = match sandbox::check() {
                Ok(()) => Bounds::Alone(Access::for_looking(&places, &folders)),
                Err(_) => Bounds::None,
            };
            Ok::<_, GitError>(process::spawn(Spec {
                command: [vec![git.into()], arguments].concat(),
                folder: workspace.root().into(),
                input: Input::Text(String::new()),
                hidden_variables: Vec::new(),
                variables: Vec::new(),
                bounds,
                output_bytes: MAX_OUTPUT_BYTES,
            })?)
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
        let output = output.lock();
        if output.total() > MAX_OUTPUT_BYTES as u64 {
            return Err(GitError::TooLarge);
        }
        Ok(output.text())
    }
}

/// Reads a patch in which each file has one hunk with all of its lines.
fn whole_diffs(patch: &str) -> Vec<FileDiff> {
    let sections = patch
        .strip_prefix("diff --git ")
        .into_iter()
        .flat_map(|rest| rest.split("\ndiff --git "));
    sections.map(whole_diff).collect()
}

fn whole_diff(section: &str) -> FileDiff {
    let mut lines = section.lines();
    // The first line has the path twice.
    let names = lines.next().unwrap_or_default();
    let path = head(names, names.len() / 2).trim_matches('"').into();
    let mut label = "";
    for line in lines.by_ref().take_while(|line| !line.starts_with("@@")) {
        match line.split(' ').take(2).collect::<Vec<_>>()[..] {
            ["new", "file"] => label = "new file",
            ["deleted", "file"] => label = "deleted",
            ["new", "mode"] => label = "new mode",
            ["Binary", "files"] => {
                return FileDiff {
                    path,
                    label: "binary".into(),
                    diff: None,
                };
            }
            _ => {}
        }
    }
    let mut old = String::new();
    let mut new = String::new();
    for line in lines {
        match line.split_at_checked(1).unwrap_or((" ", "")) {
            ("-", text) => old.extend([text, "\n"]),
            ("+", text) => new.extend([text, "\n"]),
            (" ", text) => {
                old.extend([text, "\n"]);
                new.extend([text, "\n"]);
            }
            _ => {}
        }
    }
    let diff = Diff::new(Arc::new(Lines::new(old)), Arc::new(Lines::new(new)));
    FileDiff {
        path,
        label: label.into(),
        diff: Some(Arc::new(diff)),
    }
}

fn new_file(path: &str, workspace: &Workspace) -> Option<FileDiff> {
    let file = workspace.readable(&workspace.locate(path).ok()?)?;
    let text = workspace
        .read_text(&file, MAX_NEW_FILE_BYTES)
        .ok()
        .flatten();
    let diff = text.map(|text| {
        Arc::new(Diff::new(
            Arc::new(Lines::new(String::new())),
            Arc::clone(text.view()),
        ))
    });
    Some(FileDiff {
        path: path.into(),
        label: "new file, not in git yet".into(),
        diff,
    })
}
