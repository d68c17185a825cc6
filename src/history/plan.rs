//! Plans operations for every worktree at once, before any of them is changed.

use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::error::PlanError;
use super::files::{FilePlan, Found};
use super::git::GitPlan;
use super::landing::Landing;
use super::lists;
use super::package_merge;
use super::rebase::Rebase;
use super::sources::Sources;
use super::stage_plan::{FoundInStage, StagePlan};
use super::wanted::{Purpose, WantedOperations};
use crate::conversation::Operation;
use crate::recording::store_list;
use crate::stage::Stage;
use crate::text::count;
use crate::tree::{Contents, Delta, Digest, Rebased, show_relative};
use crate::worktree::Worktree;

/// What the project and the stage are to become.
pub struct Plan {
    project: Worktree,
    files: FilePlan,
    stage: Option<StagePlan>,
    git: GitPlan,
    /// The places whose lists of changes are no longer kept.
    lost_lists: Vec<String>,
    in_use: Vec<PathBuf>,
    purpose: Purpose,
}

impl Plan {
    /// The stage has to be given if the operations change it, with all its changes recorded. This blocks.
    pub fn new(
        wanted: WantedOperations,
        git: GitPlan,
        project: Worktree,
        stage: Option<&Arc<Stage>>,
        stop: &CancellationToken,
    ) -> Result<Self, PlanError> {
        let WantedOperations {
            mut operations,
            new_contents,
            purpose,
        } = wanted;
        let mut packages = operations
            .iter()
            .filter_map(|operation| operation.package.as_ref());
        if let Some(earlier) =
            packages.find(|package| *package != project.workspace().extent().package())
        {
            return Err(PlanError::PackageMoved(show_relative(earlier)));
        }
        let lost_lists = lists::expand(&mut operations, &git, &project);
        let stored = |digest: &Digest| project.blobs().get(digest);
        let mut sources = Sources::new(Contents::over(&stored), project.blobs());
        for node in &new_contents {
            sources.add(node);
        }

        let mut rebase = Rebase::default();
        let in_project = operations
            .iter()
            .flat_map(|operation| operation.project.iter());
        let found = Found::read(
            &Delta(in_project.cloned().collect()),
            project.workspace(),
            stop,
        )?;
        for (path, node) in found.nodes() {
            rebase
                .project
                .insert(path.clone(), Rebased::new(sources.add(node)));
        }
        let read = |stage| FoundInStage::read(&operations, stage, project.workspace(), stop);
        let found_in_stage = stage.map(read).transpose()?;
        if let Some(found) = &found_in_stage {
            rebase.stage = found.start_rebase(&mut sources);
        }

        for operation in &mut operations {
            if stop.is_cancelled() {
                return Err(PlanError::Stopped);
            }
            let staged = &mut operation.stage.files;
            package_merge::merge_with_stage(staged, &rebase.stage, &sources, project.blobs());
            rebase.add(operation, purpose, &mut sources.contents);
        }

        let stage =
            found_in_stage.map(|found| StagePlan::new(found, rebase.stage, purpose, &sources));
        let files = FilePlan::new(found, rebase.project, purpose, &sources, &git);
        let in_use = match purpose {
            Purpose::New => Vec::new(),
            Purpose::Reverse(_) => files.files_in_use(),
        };
        Ok(Self {
            project,
            files,
            stage,
            git,
            lost_lists,
            in_use,
            purpose,
        })
    }

    /// The paths at which later work is in the way. Unless they are skipped, that work is replaced.
    pub fn conflicts(&self) -> Vec<String> {
        let mut paths = self.files.conflicts();
        if let Some(stage) = &self.stage {
            paths.extend(stage.files.conflicts());
        }
        paths.sort();
        paths.dedup();
        paths
    }

    /// The files that a program has open for writing.
    pub fn files_in_use(&self) -> Vec<String> {
        self.in_use.iter().map(|path| show_relative(path)).collect()
    }

    pub fn skip_files_in_use(&mut self) {
        for path in &self.in_use {
            self.files.leave(path, "a program has it open");
        }
    }

    pub fn changes_project(&self) -> bool {
        !self.files.is_empty()
    }

    /// Why git's part cannot be done along with the files, if it cannot.
    pub fn in_the_way_of_git(&self) -> Option<String> {
        if !self.git.left_out.is_empty() {
            Some(format!("it would leave {}", self.git.left_out.join(", ")))
        } else if self.changes_project() && self.git.has_user_moved_on() {
            Some("you have committed or switched branches since".into())
        } else {
            None
        }
    }

    pub fn skip_conflicts(&mut self) {
        self.files.skip_conflicts();
        if let Some(stage) = &mut self.stage {
            stage.files.skip_conflicts();
        }
    }

    /// Keeps all that is about to be replaced. This blocks.
    pub fn prepare(mut self, stop: &CancellationToken) -> Result<Landing, PlanError> {
        let blobs = self.project.blobs();
        let mut account = self.files.prepare(blobs, stop)?;
        if let paths @ 1.. = self
            .git
            .paths_beside(self.project.workspace().extent().package())
        {
            let paths = count(paths, "file");
            account.left_out.push(format!(
                "{paths} of the repository outside this project (see `git status`)"
            ));
        }
        account.unsure_lines.extend(self.git.unsure_lines);
        account.lines.extend(self.git.lines);
        account.left_out.extend(self.git.left_out);
        let lost = self.lost_lists.iter();
        account
            .left_out
            .extend(lost.map(|place| format!("{place} (its earlier content is no longer kept)")));
        let mut operation = Operation {
            project: self.files.delta(),
            git: self.git.changes,
            ..Operation::default()
        };
        let mut stage_update = None;
        if let Some(stage) = self.stage {
            let (delta, update) = stage.prepare(&self.files, &mut account, blobs, stop)?;
            if !update.paths.is_empty() {
                operation.stage = delta;
                stage_update = Some(update);
            }
        }
        let mut operation = operation.made_in_package(self.project.workspace().extent().package());
        store_list(&mut operation, blobs);
        Ok(Landing {
            operation,
            returning_files: self.files.returning_files(),
            account,
            project_changes: self.files.change_set().into(),
            project: self.project,
            stage: stage_update,
            purpose: self.purpose,
        })
    }
}
