//! Defines a stage whose view is open, so that files can be read and commands run in it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::book::Book;
use super::cautions;
use super::error::StageError;
use super::review::StagedChanges;
use super::state::Stage;
use super::view::{self, MakeOptions, Meanwhile, Place, ViewFiles};
use super::visit;
use super::writers::{self, AgentsPrograms, ForUndo, RunningInView, Scope, Unrecorded, Writer};
use crate::conversation::Uncovered;
use crate::effect::ChangeSet;
use crate::files::size_of;
use crate::process::{Access, Container, JobCounter, Surroundings};
use crate::recording::Recording;
use crate::tree::Change;
use crate::workspace::{Class, Classifier, GitVersions, View, Workspace};
use crate::{disk, lock};

/// With this much room left under the quota, a look at the disk's free bytes saves a count.
const SAFE_DISTANCE: u64 = 1_000_000_000;

/// An open stage. Its sub-agents share it. Every method that can fail blocks.
pub struct OpenStage {
    stage: Arc<Stage>,
    place: Place,
    meanwhile: Mutex<Meanwhile>,
    /// The project's git folder, if that lies outside of what is staged.
    outside_git_folder: Option<PathBuf>,
    /// The real git folders whose objects the view borrows, as commands find them.
    borrowed: Mutex<Vec<PathBuf>>,
    /// The agent and each of its sub-agents have jobs of their own.
    jobs: Mutex<Vec<JobCounter>>,
    agent: Mutex<AgentsPrograms>,
    for_undo: ForUndo,
    /// The stage's growth when it was last counted, and the disk's free bytes then.
    last_count: Mutex<Option<(u64, u64)>>,
}

impl OpenStage {
    /// Opens the view, and makes one if there is none. Returns what the user has to know.
    pub fn open(
        stage: Arc<Stage>,
        options: &MakeOptions<'_>,
        for_undo: ForUndo,
    ) -> Result<(Self, Vec<String>), StageError> {
        stage.state().view = None;
        let (place, mut warnings) = stage.change(|book, slot| {
            let (place, mut files) = view::open(book, options)?;
            let warnings = recover(&place.view, &book.folder.journal());
            files.catch_up(book)?;
            *slot = Some(files);
            Ok((place, warnings))
        })?;
        let free = disk::free_bytes(stage.folder().path()).filter(|_| place.is_new);
        let state = stage.state();
        let outside_git_folder = state
            .book
            .workspace
            .outside_git_folder()
            .filter(|folder| !folder.starts_with(&place.view.original));
        let borrowed = state
            .view
            .as_ref()
            .map(ViewFiles::borrowed_folders)
            .unwrap_or_default();
        let project = place.view.original.join(state.book.extent().package());
        let agent = AgentsPrograms::left_by(&state.book.record);
        drop(state);
        if !stage.folder().is_for_checks() {
            visit::open_entrance(stage.folder(), &place, &project);
        }
        let open = Self {
            outside_git_folder,
            borrowed: Mutex::new(borrowed),
            last_count: Mutex::new(free.map(|free| (0, free))),
            stage,
            place,
            meanwhile: Mutex::default(),
            jobs: Mutex::default(),
            agent: Mutex::new(agent),
            for_undo,
        };
        // The step that needs the stage tells of a full disk, if that matters.
        if let Err(error) = open.collect_changes()
            && !error.is_disk_full()
        {
            warnings.push(error.to_string());
        }
        Ok((open, warnings))
    }

    pub fn stage(&self) -> &Arc<Stage> {
        &self.stage
    }

    pub fn view(&self) -> &View {
        &self.place.view
    }

    /// Commands have to run in this container, if there is one, or they would see the real project.
    pub fn container(&self) -> Option<&Arc<Container>> {
        self.place.container.as_ref()
    }

    /// What the user is told of a view that has just been made, if it is not the usual one.
    pub fn notice(&self) -> Option<&str> {
        self.place.notice.as_deref()
    }

    /// The temporary folders and caches that a sandboxed command may write.
    pub fn scratch_places(&self) -> Vec<PathBuf> {
        self.place.scratch.writable.clone()
    }

    /// Closes all that would let a command read or change the real project.
    pub fn confine(&self, access: &mut Access) {
        access.git_programs.clear();
        access.unwritable.extend(self.outside_git_folder.clone());
        access.borrowed.extend(lock(&self.borrowed).clone());
        access.stage.extend(self.place.scratch.own_folders.clone());
        let View {
            original,
            root,
            is_at_original_path,
            ..
        } = self.view();
        if *is_at_original_path {
            access.writable.push(original.clone());
        } else {
            access.unwritable.push(original.clone());
            access.unreadable.push(original.clone());
            access.stage.push(root.clone());
        }
    }

    /// Even a program that is outside the sandbox works in the view, and not in the real project.
    pub fn surroundings(&self) -> Surroundings {
        let mut access = Access::for_anything();
        self.confine(&mut access);
        Surroundings {
            container: self.container().cloned(),
            access: Some(access),
            variables: self.place.scratch.variables.clone(),
            respelling: self.place.respelling.clone(),
        }
    }

    /// Tells the stage of jobs that may write to it at any time.
    pub fn add_jobs(&self, jobs: JobCounter) {
        lock(&self.jobs).push(jobs);
    }

    pub fn is_alive(&self) -> bool {
        self.container()
            .is_none_or(|container| container.is_alive())
    }

    /// The bytes that count against the quota. Far below that, the answer may be an earlier one.
    pub fn growth(&self, quota: u64) -> u64 {
        let folder = self.stage.folder().path();
        let free = disk::free_bytes(folder);
        if let (Some((growth, free_then)), Some(free)) = (*lock(&self.last_count), free)
            && growth + free_then.saturating_sub(free) + SAFE_DISTANCE < quota
        {
            return growth;
        }
        let given = self
            .stage
            .state()
            .view
            .as_ref()
            .map_or(0, ViewFiles::given_bytes);
        let growth =
            size_of(folder, u64::MAX).saturating_sub(given + self.stage.folder().own_bytes());
        *lock(&self.last_count) = free.map(|free| (growth, free));
        growth
    }

    /// Looks for all that has changed in the view, and keeps the agent's part of that for undo.
    pub fn look(&self) -> Result<(), StageError> {
        // On a full disk neither step can store the record, and the review still has to be whole.
        let collected = self.collect_changes();
        self.stage.look(self.has_jobs())?;
        collected
    }

    /// Merges the project's changes into the view. The user's message is the moment for that.
    pub fn merge(&self) -> Result<(), StageError> {
        self.look()?;
        let has_jobs = self.has_jobs() || self.stage.folder().is_visited();
        self.with_view(|book, view| {
            if !view.take_is_fresh() {
                self.place.refresh()?;
                view.merge(book, has_jobs)?;
                *lock(&self.borrowed) = view.borrowed_folders();
            }
            lock(&self.meanwhile).mark_changes_as_new(view, book);
            Ok(())
        })
    }

    /// What this notes is stored with the turn's first change.
    pub fn begin_turn(&self) -> Result<(), StageError> {
        self.with_view(|book, _| {
            if let Err(error) = StagedChanges::settle_choices(book) {
                tracing::warn!(%error, "the choices of an earlier review were not brought up to date");
            }
            book.record.begin_turn();
            book.note_branch_if_empty();
            Ok(())
        })
    }

    /// Keeps the files that the user has made since the last merge out of the next calls.
    pub fn begin_calls(&self) -> Result<(), StageError> {
        let state = &mut *self.stage.state();
        let view = state.view.as_mut().ok_or(StageError::Ended)?;
        lock(&self.meanwhile).hide_new_files(view, &state.book, || drop(self.place.refresh()));
        Ok(())
    }

    /// Makes ready for a program of the agent's that may build, and that may write to the view.
    pub fn begin_command(&self) -> Result<RunningInView, StageError> {
        let looked = self.take_in_users_changes();
        // On a full disk the command runs all the same, so it has to be counted first.
        let running = lock(&self.agent).begin_command();
        looked?;
        self.keep_packages();
        self.begin_program(Writer::Agent)?;
        Ok(running)
    }

    /// What only the agent can have changed is recorded first, so that undo need not ask about it.
    pub fn begin_users_command(&self) -> Result<(), StageError> {
        self.collect_changes()?;
        self.begin_program(Writer::User)
    }

    fn begin_program(&self, writer: Writer) -> Result<(), StageError> {
        self.with_view(|book, view| {
            let mut meanwhile = lock(&self.meanwhile);
            if meanwhile.has_user_built(view, book) {
                meanwhile.mark_changes_as_new(view, book);
            }
            writers::note_writer(book, writer);
            Ok(())
        })
    }

    /// Makes ready for a write of redraft's own, such as a file tool's.
    pub fn begin_write(&self) -> Result<(), StageError> {
        self.with_view(|book, _| {
            writers::note_writer(book, Writer::Agent);
            Ok(())
        })
    }

    /// Records what has changed. Of commands that overlap, each gets the changes since the last one ended.
    pub fn end_command(&self, running: RunningInView) -> Result<(), StageError> {
        let mut agent = lock(&self.agent);
        drop(running);
        self.record(Scope::SourcesAnd(&[]), &mut agent)
    }

    /// What has changed is recorded for undo only if a job of the agent's may have written too.
    pub fn end_users_command(&self) -> Result<(), StageError> {
        let collected = self.collect_changes();
        let secrets = &self.for_undo.secrets;
        self.with_view(|book, view| writers::end_users_command(book, view, secrets))?;
        collected
    }

    /// Records what the agent's programs have changed so far, or a call that redraft was killed in.
    pub fn collect_changes(&self) -> Result<(), StageError> {
        let mut agent = lock(&self.agent);
        match agent.unrecorded() {
            Unrecorded::Nowhere => Ok(()),
            _ => self.record(Scope::Everything, &mut agent),
        }
    }

    /// Records what the agent's programs have changed, as far as a file tool's changes would hide that.
    pub fn collect_changes_before(
        &self,
        changes: &ChangeSet,
        workspace: &Workspace,
    ) -> Result<(), StageError> {
        let paths = view::paths_from_top(changes, workspace);
        // What a command of this turn has installed has to be known as packages first. One that is known
        // is not recorded again, since each recording keeps a copy of it.
        let unknown = self.outside_of_packages(&paths);
        if has_any_in_dependencies(&unknown, &workspace.extent().top) {
            self.collect_changes()?;
        }
        let others = self.outside_of_packages(&paths);
        if others.len() < paths.len() {
            self.begin_write_in_package()?;
        }
        let mut agent = lock(&self.agent);
        let opens_bulk = self.stage.state().book.record.has_any_in_bulk(&others);
        match agent.unrecorded() {
            Unrecorded::Nowhere => Ok(()),
            _ if opens_bulk => self.record(Scope::Everything, &mut agent),
            _ => self.record(Scope::SourcesAnd(&others), &mut agent),
        }
    }

    fn outside_of_packages(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        self.stage.state().book.record.outside_of_packages(paths)
    }

    /// A staged package is recorded whole. So it is kept as it is now, and compared at the end of the turn.
    fn begin_write_in_package(&self) -> Result<(), StageError> {
        self.take_in_users_changes()?;
        self.keep_packages();
        lock(&self.agent).begin_write_in_ignored_folder();
        Ok(())
    }

    /// What only the user can have changed is taken in before the agent writes, so that undo leaves it.
    fn take_in_users_changes(&self) -> Result<(), StageError> {
        let is_idle = lock(&self.agent).unrecorded() != Unrecorded::Anywhere;
        if is_idle && writers::may_user_have_written(&self.stage.state().book) {
            self.look()?;
        }
        Ok(())
    }

    fn keep_packages(&self) {
        if let Err(error) = self.with_view(|book, view| view.pin_bulks(book)) {
            tracing::warn!(%error, "undo has no copy of the staged packages");
        }
    }

    /// Returns what has been recorded of the agent's changes, for the caller to store.
    pub fn take_recordings(&self) -> Vec<Recording> {
        std::mem::take(&mut lock(&self.agent).waiting)
    }

    /// Fits the recording of a file tool's change to the stage. What lies in a staged package is taken out,
    /// since the package is recorded whole.
    pub fn adapt_recording(&self, recording: &mut Recording) {
        let book = &self.stage.state().book;
        recording.delta.0.retain(|change| {
            let path = book.extent().seen_from_top(&change.path);
            path.is_none_or(|path| book.record.package_around(&path).is_none())
        });
        writers::note_what_project_lacks(book, recording, &self.for_undo.blobs);
    }

    /// These changes are those of a command that has had git put files back.
    pub fn note_reverted_work(&self, changes: &[Change]) -> Result<(), StageError> {
        self.stage.change(|book, _| {
            if let Some(mut git) = book.workspace.repository().and_then(GitVersions::of) {
                for change in changes {
                    cautions::note_reverted_work(book, change, &mut git);
                }
            }
            Ok(())
        })
    }

    /// Has the record follow changes that a file tool has just made in this workspace.
    pub fn note_written(
        &self,
        changes: &ChangeSet,
        workspace: &Workspace,
    ) -> Result<(), StageError> {
        self.with_view(|book, view| view.observe_written(book, changes, workspace))
    }

    /// Takes back the writes to the view that a failed rollback has left half done. Returns what the
    /// user has to know.
    pub fn recover(&self) -> Vec<String> {
        recover(self.view(), &self.stage.folder().journal())
    }

    fn record(&self, scope: Scope<'_>, agent: &mut AgentsPrograms) -> Result<(), StageError> {
        let has_jobs = self.has_jobs();
        let mut recording = Recording::default();
        // Undo names the gap if the view cannot be looked at.
        recording.uncovered.push(Uncovered::CommandInStage);
        let stored = self.with_view(|book, view| {
            recording = agent.record(scope, book, view, has_jobs, &self.for_undo)?;
            Ok(())
        });
        agent.waiting.push(recording);
        stored
    }

    fn has_jobs(&self) -> bool {
        lock(&self.jobs).iter().any(|jobs| jobs.running() > 0)
    }

    fn with_view<T>(
        &self,
        step: impl FnOnce(&mut Book, &mut ViewFiles) -> Result<T, StageError>,
    ) -> Result<T, StageError> {
        self.stage
            .change(|book, view| step(book, view.as_mut().ok_or(StageError::Ended)?))
    }
}

fn has_any_in_dependencies(paths: &[PathBuf], top: &Path) -> bool {
    let mut classifier = Classifier::new(top);
    let mut classes = paths
        .iter()
        .map(|path| classifier.classify(&top.join(path), false).class);
    classes.any(|class| class == Class::Dependencies)
}

fn recover(view: &View, journal: &Path) -> Vec<String> {
    let root = view.root.join("").display().to_string();
    let warnings = disk::recover_moved(journal, &|path| view.path_of_earlier_run(path));
    let in_stage = |warning: &String| format!("in the stage, {}", warning.replace(&root, ""));
    warnings.iter().map(in_stage).collect()
}
