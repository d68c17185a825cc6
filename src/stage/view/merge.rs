//! Brings the project's changes into a stage. A path that conflicts keeps the stage's version.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::files::ViewFiles;
use super::{git, mirror};
use crate::disk;
use crate::files::{FileStamp, Fingerprint, FolderAs, Node};
use crate::stage::book::Book;
use crate::stage::error::StageError;
use crate::stage::index::Given;
use crate::stage::record::{Entry, Save};
use crate::stage::scan::Scan;
use crate::stage::snapshot::Progress;
use crate::tree::{FileState, Role};
use crate::workspace::Class;

/// The user's git may keep moving while it is copied, so a merge starts again only this often.
const MAX_ROUNDS: usize = 3;

/// When a merge is made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    /// The view has just been made, so its build output is the project's own.
    First,
    Later {
        has_jobs: bool,
    },
}

impl Moment {
    fn has_jobs(self) -> bool {
        self == Self::Later { has_jobs: true }
    }
}

impl ViewFiles {
    /// All that has changed in the view has to be in the record.
    pub fn merge(&mut self, book: &mut Book, has_jobs: bool) -> Result<(), StageError> {
        self.merge_at(book, Moment::Later { has_jobs }, None, None)
    }

    /// `first_scan` is a scan of the project that has just been made, with the moment before it.
    pub(super) fn merge_at(
        &mut self,
        book: &mut Book,
        moment: Moment,
        mut first_scan: Option<(Option<git::Position>, Scan)>,
        progress: Option<&Progress<'_>>,
    ) -> Result<(), StageError> {
        for _ in 0..MAX_ROUNDS {
            let began = SystemTime::now();
            let (position, scan) = first_scan.take().unwrap_or_else(|| {
                (
                    git::Position::of(&self.top),
                    Scan::of_project(&book.workspace),
                )
            });
            // Sources come after the build output, so that they are the newer.
            mirror::follow_project(self, book, &scan, progress)?;
            Merge {
                book,
                view: self,
                moment,
                earlier: BTreeMap::new(),
            }
            .run(&scan)?;
            git::follow_project(self, book, &scan)?;
            // An overlay goes on showing the old version of a file that a job holds open.
            if !moment.has_jobs()
                && let Some(view) = &mut book.record.view
            {
                view.merged_at = began;
                book.is_unsaved = true;
            }
            // The files and git's data have to be from the same moment.
            if position == git::Position::of(&self.top) {
                break;
            }
        }
        self.save_index()
    }
}

/// One merge of the paths that the record follows.
struct Merge<'a> {
    book: &'a mut Book,
    view: &'a mut ViewFiles,
    moment: Moment,
    /// The entries that this merge has replaced, for the paths that it then cannot write.
    earlier: BTreeMap<PathBuf, Option<Entry>>,
}

impl Merge<'_> {
    fn run(mut self, scan: &Scan) -> Result<(), StageError> {
        self.follow_classes(scan);
        for (path, fingerprint) in self.saved_paths(scan) {
            let role = match scan.class_of(&path) {
                Some(Class::Source) | None => Role::Source,
                Some(_) => Role::Ignored,
            };
            self.merge_path(&path, fingerprint, role)?;
        }
        if self.earlier.is_empty() {
            return Ok(());
        }
        self.book.save()?;
        let earlier = &self.earlier;
        let is_changed_by_job = |view: &ViewFiles, path: &Path| {
            self.moment.has_jobs()
                && earlier
                    .get(path)
                    .is_some_and(|entry| has_changed(view, path, entry.as_ref()))
        };
        for path in self.view.catch_up_unless(self.book, is_changed_by_job)? {
            match self.earlier.remove(&path) {
                Some(Some(entry)) => drop(self.book.record.entries.insert(path, entry)),
                Some(None) => drop(self.book.record.entries.remove(&path)),
                None => {}
            }
            self.book.is_unsaved = true;
        }
        if self.moment == Moment::First {
            self.keep_times();
        }
        Ok(())
    }

    /// The project's ignore rules may have changed, and they decide whether a deletion counts.
    fn follow_classes(&mut self, scan: &Scan) {
        for (path, given) in &mut self.view.index.paths {
            if given.is_in_snapshot()
                && let Some(class) = scan.class_of(path)
                && class != given.class
            {
                given.class = class;
                self.view.is_index_unsaved = true;
            }
        }
        let has_jobs = self.moment.has_jobs();
        for (path, entry) in &mut self.book.record.entries {
            if entry.base == entry.staged
                && entry.role.folder(path).is_none()
                && let Some(class) = scan.class_of(path)
            {
                entry.role = if class == Class::Source {
                    Role::Source
                } else {
                    Role::Ignored
                };
                entry.is_written = false;
            }
            if !has_jobs {
                entry.last_save = None;
            }
        }
    }

    /// The paths that the user may have changed since the last merge, with their fingerprints.
    fn saved_paths(&self, scan: &Scan) -> BTreeMap<PathBuf, Fingerprint> {
        let entries = &self.book.record.entries;
        let mut saved = BTreeMap::new();
        let mut check = |path: &Path, known: Fingerprint| {
            let now = match scan.0.get(path) {
                Some(found) => Fingerprint::of(&found.stamp),
                None => Fingerprint::below(&self.view.top, path),
            };
            if !known.matches(now) {
                saved.insert(path.to_owned(), now);
            }
        };
        for (path, entry) in entries {
            if entry.role.folder(path).is_none()
                && !entry.is_ahead_of_view
                && entry.problem.is_none()
            {
                check(path, entry.in_project);
            }
        }
        for (path, given) in &self.view.index.paths {
            if given.is_in_snapshot() && !entries.contains_key(path) {
                check(path, given.in_project);
            }
        }
        for (path, found) in &scan.0 {
            // A path that is no longer ignored is merged like a new one, whatever the view had there.
            let is_given = self.view.is_in_snapshot(path);
            if found.belongs_in_snapshot() && !is_given && !entries.contains_key(path) {
                check(path, Fingerprint::default());
            }
        }
        saved
    }

    fn merge_path(
        &mut self,
        path: &Path,
        fingerprint: Fingerprint,
        role: Role,
    ) -> Result<(), StageError> {
        let known = self.book.record.entries.get(path).cloned();
        let folder = known.as_ref().map_or(FolderAs::Entry, Entry::folder_as);
        let Ok(users) =
            Node::read_any(&self.view.top, path, folder).map(|node| disk::opened(&node))
        else {
            return Ok(());
        };
        let given = self.view.given(path).copied().filter(Given::is_in_snapshot);
        let base = match (&known, given) {
            (Some(entry), _) => self.book.pins.node(&entry.base),
            (None, Some(_)) => Node::read_any(&self.view.snapshot, path, folder).ok(),
            (None, None) => Some(Node::Absent),
        };
        if base.as_ref() == Some(&users) {
            self.follow_later_time(path);
            if let Some(entry) = self.book.record.entries.get_mut(path) {
                entry.in_project = fingerprint;
                self.book.is_unsaved = true;
            } else if let Some(given) = given {
                self.view.set_given(
                    path,
                    Given {
                        in_project: fingerprint,
                        ..given
                    },
                );
            }
            return Ok(());
        }
        let merged = match known.as_ref().filter(|entry| entry.holds_work()) {
            Some(entry) => self.merged_entry(path, entry, base.as_ref(), &users)?,
            None => Some(Entry::unchanged(self.book.pin(&users)?, role)),
        };
        let Some(mut entry) = merged else {
            return Ok(());
        };
        entry.in_project = fingerprint;
        if given.is_none() {
            self.view.forget_given(path);
        }
        let changes_view = known
            .as_ref()
            .is_none_or(|known| known.staged != entry.staged);
        if let (Moment::Later { has_jobs }, Some(base @ (Node::File { .. } | Node::Link(_)))) =
            (self.moment, &base)
        {
            let save = Save {
                before: self.book.pin(base)?,
                is_beside_job: has_jobs,
            };
            // A save that the view never gets cannot be written over there, as when a stash brings
            // back a line that the stage has taken out.
            entry.last_save = (changes_view || has_jobs).then_some(save);
        }
        if changes_view {
            entry.put_ahead_of_view();
            self.earlier.insert(path.into(), known);
        }
        self.book.record.entries.insert(path.into(), entry);
        self.book.is_unsaved = true;
        Ok(())
    }

    /// The entry on top of the user's version. Returns `None` on a conflict.
    fn merged_entry(
        &mut self,
        path: &Path,
        entry: &Entry,
        base: Option<&Node>,
        users: &Node,
    ) -> Result<Option<Entry>, StageError> {
        let Some(staged) = self.book.staged(path, entry).filter(|_| !entry.is_bulk()) else {
            return Ok(None);
        };
        let Some(merged) = self.book.merge(entry, &staged, users) else {
            return Ok(None);
        };
        // To take the staged change out again gives the user's version, unless they overlap.
        let first_base = match &entry.before_overlap {
            Some(state) => self.book.pins.node(state),
            None => base.cloned(),
        };
        let without_change = first_base.and_then(|first| Node::merge(&staged, &merged, &first));
        let before_overlap =
            without_change.filter(|node| node != users && !(node.is_folder() && users.is_folder()));
        // The user's own save is no news to them in the next review.
        let reviewed = entry
            .reviewed
            .as_ref()
            .and_then(|state| self.book.pins.node(state));
        let reviewed = reviewed
            .zip(base)
            .and_then(|(reviewed, base)| Node::merge(base, users, &reviewed));
        let mut pin = |node: Option<Node>| node.map(|node| self.book.pin(&node)).transpose();
        Ok(Some(Entry {
            before_overlap: pin(before_overlap)?,
            reviewed: pin(reviewed)?.or_else(|| entry.reviewed.clone()),
            base: self.book.pin(users)?,
            staged: self.book.pin(&merged)?,
            ..entry.clone()
        }))
    }

    /// The user may have built another version of this file, and then got the old bytes back. The
    /// view would take that build for current if its file kept the old time.
    fn follow_later_time(&self, path: &Path) {
        let time_in = |root: &Path| {
            let stamp = FileStamp::at(&root.join(path)).filter(|stamp| stamp.kind.is_file());
            stamp?.modified
        };
        if let (Some(users), Some(own)) = (time_in(&self.view.top), time_in(&self.view.root))
            && users > own
        {
            let _ = disk::copy_time(&self.view.top.join(path), &self.view.root.join(path));
        }
    }

    /// With the project's own times, the project's build output is fresh in the view too.
    fn keep_times(&self) {
        for path in self.earlier.keys() {
            let entry = self.book.record.entries.get(path);
            if entry.is_some_and(|entry| {
                !entry.is_change() && matches!(entry.staged, FileState::File { .. })
            }) {
                let _ = disk::copy_time(&self.view.top.join(path), &self.view.root.join(path));
            }
        }
    }
}

/// Whether the view no longer has what this entry says, or with none what it was given.
fn has_changed(view: &ViewFiles, path: &Path, entry: Option<&Entry>) -> bool {
    let expected = match entry {
        Some(entry) => Ok(entry.staged.clone()),
        None => Node::read_any(&view.snapshot, path, FolderAs::Entry).map(|node| node.state()),
    };
    view.read(path, FolderAs::Entry).map(|node| node.state()) != expected
}
