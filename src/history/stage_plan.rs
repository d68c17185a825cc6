//! Works out what one stage is to hold: its files, and the bases that they stand on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::account::Account;
use super::error::PlanError;
use super::files::{BulkPaths, FilePlan, Found};
use super::rebase::RebasedInStage;
use super::sources::Sources;
use super::wanted::Purpose;
use crate::conversation::{Base, BaseChange, Operation, StageDelta, WorktreeId};
use crate::files::Node;
use crate::stage::{Stage, StagedPath};
use crate::store::BlobStore;
use crate::tree::Change;
use crate::workspace::Workspace;

/// What a stage holds at the paths that some operations name.
pub struct FoundInStage {
    stage: Arc<Stage>,
    files: Found,
    paths: BTreeMap<PathBuf, StagedPath>,
}

impl FoundInStage {
    pub fn read(
        operations: &[Operation],
        stage: &Arc<Stage>,
        project: Arc<Workspace>,
        stop: &CancellationToken,
    ) -> Result<Self, PlanError> {
        let named: BTreeSet<&PathBuf> = operations
            .iter()
            .flat_map(|operation| operation.stage.paths())
            .collect();
        let mut files = Found::nothing_in(WorktreeId::Stage, project);
        let bulks = BulkPaths::of(
            operations
                .iter()
                .flat_map(Operation::changes)
                .map(|(_, change)| change),
        );
        let mut paths = BTreeMap::new();
        let as_read = |path: &PathBuf| (path.clone(), bulks.folder_as(path));
        let read = stage.staged_paths_at(&Vec::from_iter(named.iter().copied().map(as_read)));
        if stop.is_cancelled() {
            return Err(PlanError::Stopped);
        }
        for (path, staged) in named.into_iter().zip(read) {
            files.add(path, staged.clone().map(|staged| staged.file))?;
            paths.extend(staged.map(|staged| (path.clone(), staged)));
        }
        Ok(Self {
            stage: Arc::clone(stage),
            files,
            paths,
        })
    }

    pub fn start_rebase(&self, sources: &mut Sources<'_>) -> BTreeMap<PathBuf, RebasedInStage> {
        let mut rebased = BTreeMap::new();
        for (path, staged) in &self.paths {
            if let Some(base) = &staged.base_content {
                sources.add(base);
            }
            rebased.insert(
                path.clone(),
                RebasedInStage::new(sources.add(&staged.file), staged.base.clone()),
            );
        }
        rebased
    }
}

/// What one stage is to become.
pub struct StagePlan {
    stage: Arc<Stage>,
    pub files: FilePlan,
    paths: Vec<PathUpdate>,
}

/// The part of a landing that is for one stage.
pub struct StageUpdate {
    pub stage: Arc<Stage>,
    pub paths: Vec<PathUpdate>,
}

/// What a stage holds at one path, and what it is to hold.
#[derive(Clone)]
pub struct PathUpdate {
    pub path: PathBuf,
    pub present: StagedPath,
    pub wanted: StagedPath,
    /// Some operation changes the file, even if a later one changes it back.
    is_file_changed: bool,
}

impl PathUpdate {
    /// `file` is `None` if the file stays as it is.
    fn finish(&mut self, file: Option<&Node>) {
        if let Some(file) = file {
            self.wanted.file = file.clone();
        }
        // Cautions are about a staged change, so they go when that does.
        if !self.is_staged() {
            self.wanted.base = Base {
                role: self.wanted.base.role,
                ..Base::at(self.wanted.file.state())
            };
        }
    }

    fn is_staged(&self) -> bool {
        self.wanted.base.version != self.wanted.file.state()
    }

    fn moves_base(&self) -> bool {
        self.wanted.base != self.present.base
    }

    fn record_base(&self, delta: &mut StageDelta) {
        delta.bases.push(BaseChange {
            path: self.path.clone(),
            before: self.present.base.clone(),
            after: self.wanted.base.clone(),
        });
        // A redo skips a lone move of a base where nothing is staged. So a file whose changes cancel
        // out is recorded too, as a change that does nothing.
        if self.is_file_changed && self.wanted.file == self.present.file {
            let file = self.present.file.state();
            delta
                .files
                .push(Change::new(&self.path, file.clone(), file));
        }
    }
}

impl StagePlan {
    pub fn new(
        mut found: FoundInStage,
        rebased: BTreeMap<PathBuf, RebasedInStage>,
        purpose: Purpose,
        sources: &Sources<'_>,
    ) -> Self {
        let mut files = BTreeMap::new();
        let mut paths = Vec::new();
        for (
            path,
            RebasedInStage {
                file,
                base,
                is_file_changed,
            },
        ) in rebased
        {
            let Some(present) = found.paths.remove(&path) else {
                continue;
            };
            let base_content = sources.node(&base.version);
            let wanted = StagedPath {
                file: present.file.clone(),
                base,
                base_content,
            };
            files.insert(path.clone(), file);
            paths.push(PathUpdate {
                path,
                present,
                wanted,
                is_file_changed,
            });
        }
        Self {
            stage: found.stage,
            files: FilePlan::new(found.files, files, purpose, sources, &Default::default()),
            paths,
        }
    }

    /// Returns what is stored, and what is committed. A path that the project's plan gives up
    /// stays as it is here too, or its base would no longer be the project's version.
    pub fn prepare(
        mut self,
        project: &FilePlan,
        account: &mut Account,
        blobs: &BlobStore,
        stop: &CancellationToken,
    ) -> Result<(StageDelta, StageUpdate), PlanError> {
        self.files.give_up_with(project);
        self.files
            .leave_out_what_the_stage_blocks(self.stage.staged_states());
        account.append_stage(self.files.prepare(blobs, stop)?);
        let mut delta = StageDelta {
            files: self.files.delta(),
            bases: Vec::new(),
        };
        let mut paths = Vec::new();
        for mut update in self.paths {
            if project.gives_up(&update.path) || self.files.gives_up(&update.path) {
                continue;
            }
            update.finish(self.files.wanted(&update.path));
            if update.moves_base() {
                update.record_base(&mut delta);
                account.is_staged_again |=
                    update.is_staged() && project.wanted(&update.path).is_some();
            }
            if update.moves_base() || update.wanted.file != update.present.file {
                paths.push(update);
            }
        }
        let mut replaced: Vec<&PathUpdate> = paths.iter().collect();
        replaced.retain(|update| {
            let base = &update.present.base.version;
            *base != update.wanted.base.version && !project.replaces(&update.path, base)
        });
        keep_replaced_bases(replaced.iter().map(|update| &update.present), blobs);
        Ok((
            delta,
            StageUpdate {
                stage: self.stage,
                paths,
            },
        ))
    }
}

/// Keeps the bases that are about to be replaced. One that is lost comes back as a conflict, which
/// costs no work, so a failure here stops nothing.
pub fn keep_replaced_bases<'a>(paths: impl Iterator<Item = &'a StagedPath>, blobs: &BlobStore) {
    let contents = paths.filter_map(|staged| staged.base_content.as_ref()?.bytes());
    let kept: Vec<_> = contents
        .filter_map(|bytes| blobs.put_replaced(bytes, WorktreeId::Stage).ok())
        .collect();
    let _ = blobs.sync(&kept);
}
