//! Finds the paths that have changed in a view. In an overlay only the upper layer is read, so the
//! cost follows what has changed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::files::ViewFiles;
use super::observer::{KeptForUndo, Observer};
use super::{folders, moves, own_refs};
use crate::conversation::Caution;
use crate::disk;
use crate::effect::ChangeSet;
use crate::files::{self, FileStamp, Fingerprint, FolderAs, Node};
use crate::stage::book::Book;
use crate::stage::error::StageError;
use crate::stage::index::Given;
use crate::stage::record::Entry;
use crate::stage::scan::Scan;
use crate::tree::{FileState, Role};
use crate::workspace::Class;
use crate::workspace::Workspace;

impl ViewFiles {
    /// Finds all that has changed, and keeps nothing for undo.
    pub fn observe(&mut self, book: &mut Book) -> Result<(), StageError> {
        let scan = self.observe_sources(book, None)?;
        self.observe_folders(book, &scan, None)
    }

    /// Finds what has changed outside of ignored folders, which is quick enough to follow each command.
    pub fn observe_sources<'a>(
        &'a mut self,
        book: &'a mut Book,
        for_undo: Option<KeptForUndo<'a>>,
    ) -> Result<Scan, StageError> {
        self.catch_up(book)?;
        // Most files of a copy are as they were given, and the scan's threads sort those out.
        let (scan, untouched) = Scan::of_view_without(&self.root, &self.own, |path, stamp| {
            let (path, given) = self.index.paths.get_key_value(path)?;
            let is_untouched =
                !stamp.kind.is_dir() && given.in_view.matches(Fingerprint::of_copy(stamp));
            (is_untouched && is_followed(given)).then_some(path.as_path())
        });
        let touched = self.touched(book, &scan, &untouched);
        let mut observer = Observer::new(book, self, for_undo);
        for (path, role) in touched {
            let entry = observer.book.record.entries.get(&path);
            let folder = entry.map_or(FolderAs::Entry, Entry::folder_as);
            observer.observe(&path, role, folder)?;
        }
        moves::find(&mut observer, &scan)?;
        follow_ignore_rules(&mut observer, &scan);
        own_refs::follow_stash(&mut observer);
        Ok(scan)
    }

    /// Finds what has changed inside ignored folders and in git's refs, which is done once a turn.
    pub fn observe_folders<'a>(
        &'a mut self,
        book: &'a mut Book,
        scan: &Scan,
        for_undo: Option<KeptForUndo<'a>>,
    ) -> Result<(), StageError> {
        let mut observer = Observer::new(book, self, for_undo);
        folders::observe(&mut observer, scan)?;
        own_refs::find(&mut observer, scan);
        own_refs::follow_other_repositories(&mut observer, scan);
        Ok(())
    }

    /// Finds what has changed at those of these paths that lie in an ignored folder and have no entry yet.
    pub fn observe_paths<'a>(
        &'a mut self,
        book: &'a mut Book,
        paths: &[PathBuf],
        for_undo: KeptForUndo<'a>,
    ) -> Result<(), StageError> {
        let mut observer = Observer::new(book, self, Some(for_undo));
        for path in paths {
            let view = &*observer.view;
            let is_known =
                view.is_in_snapshot(path) || observer.book.record.entries.contains_key(path);
            let own = FileStamp::at(&view.own.join(path));
            let is_touched = own.is_some_and(|own| !view.is_untouched(path, &own));
            // A file that the user has saved meanwhile gets its base from what the file tool has read.
            let has_base =
                observer.is_as_given(path) || FileStamp::at(&view.top.join(path)).is_none();
            if !is_known && is_touched && has_base {
                observer.observe(path, Role::Ignored, FolderAs::Entry)?;
            }
        }
        Ok(())
    }

    /// Makes these paths count even if they are ignored, and keeps their cautions for the review. A file
    /// in a staged package gets no entry. The package's entry names it, and the next look finds the change.
    pub fn observe_written(
        &mut self,
        book: &mut Book,
        changes: &ChangeSet,
        workspace: &Workspace,
    ) -> Result<(), StageError> {
        let paths = book
            .record
            .outside_of_packages(&paths_from_top(changes, workspace));
        let opens_bulk = book.record.has_any_in_bulk(&paths);
        let mut observer = Observer::new(book, self, None);
        for file in changes.files() {
            for change in file.by_path() {
                let Ok(path) = change.location.real().strip_prefix(&workspace.extent().top) else {
                    continue;
                };
                if let Some(package) = observer.book.record.package_around(path) {
                    let inside = PathBuf::from_iter(path.iter().skip(package.iter().count()));
                    let written = observer.view.read(path, FolderAs::Entry);
                    observer.update(package, |entry| {
                        let versions = entry.written_inside.entry(inside).or_default();
                        versions.extend(written.map(|node| node.state()));
                    });
                    continue;
                }
                for folder in path
                    .ancestors()
                    .skip(1)
                    .filter(|folder| *folder != Path::new(""))
                {
                    if !observer.view.is_in_snapshot(folder)
                        || observer.book.record.entries.contains_key(folder)
                    {
                        observer.observe(folder, Role::Ignored, FolderAs::Entry)?;
                    }
                }
                start_from_what_was_read(&mut observer, path, change.before)?;
                let mut had_caution = false;
                observer.update(path, |entry| {
                    entry.is_ahead_of_view = false;
                    had_caution = entry.cautions.contains(&Caution::MayLackSave);
                });
                observer.observe(path, Role::Source, FolderAs::Entry)?;
                // A review works out the cautions about content from the content that it shows.
                let lasting = file
                    .cautions
                    .iter()
                    .filter(|caution| !caution.is_about_content());
                let outside = (!change.location.is_inside()).then_some(Caution::Outside);
                observer.update(path, |entry| {
                    entry.role = Role::Source;
                    entry.is_written = true;
                    // A file tool works from the present version, so it never writes over a save.
                    if entry.cautions.contains(&Caution::MayLackSave) && !had_caution {
                        entry
                            .cautions
                            .retain(|caution| *caution != Caution::MayLackSave);
                        entry.last_save = None;
                    }
                    lasting
                        .cloned()
                        .chain(outside)
                        .for_each(|caution| entry.add_caution(caution));
                });
            }
        }
        // The other files of that bulk now need entries, and must not count as the next command's work.
        if opens_bulk {
            self.observe(book)?;
        }
        Ok(())
    }

    /// The paths that may have changed, each with the role that it gets if it has no entry yet.
    fn touched(&self, book: &Book, scan: &Scan, untouched: &[&Path]) -> BTreeMap<PathBuf, Role> {
        let mut touched = BTreeMap::new();
        let mut hiding = HashSet::default();
        let mut seen = untouched.len();
        for (path, found) in &scan.0 {
            let given = self.given(path);
            let was_followed = given.is_some_and(is_followed);
            seen += usize::from(was_followed);
            if (was_followed || (found.is_followed() && found.stamp.has_content()))
                && !self.is_untouched(path, &found.stamp)
            {
                let is_source = found.class == Class::Source && found.stamp.has_content();
                // The new rules then make a source of it, with a caution.
                let replaces_ignored = self.was_ignored(path) && !found.stamp.kind.is_dir();
                let role = if is_source && !replaces_ignored {
                    Role::Source
                } else {
                    role_of(given)
                };
                touched.insert(path.clone(), role);
            }
            let is_listed_whole = found.class == Class::Source && found.stamp.kind.is_dir();
            if self.is_overlay()
                && was_followed
                && (!is_listed_whole || disk::is_opaque(&self.own.join(path)))
            {
                hiding.insert(path.as_path());
            }
        }
        // What the scan has not found is gone, or lies in a folder that is now ignored.
        hiding.retain(|path| self.snapshot.join(path).is_dir());
        let may_lack_any = if self.is_overlay() {
            !hiding.is_empty()
        } else {
            seen < self
                .index
                .paths
                .values()
                .filter(|given| is_followed(given))
                .count()
        };
        if may_lack_any {
            let untouched: HashSet<&Path> = untouched.iter().copied().collect();
            for (path, given) in &self.index.paths {
                let is_missing = is_followed(given)
                    && !untouched.contains(path.as_path())
                    && !scan.0.contains_key(path);
                if is_missing
                    && (!self.is_overlay()
                        || path.ancestors().any(|folder| hiding.contains(folder)))
                {
                    touched.insert(path.clone(), role_of(Some(given)));
                }
            }
        }
        for (path, entry) in &book.record.entries {
            let stamp = scan.0.get(path).map(|found| Fingerprint::of(&found.stamp));
            if entry.role.folder(path).is_some()
                || stamp.is_some_and(|stamp| entry.in_view.matches(stamp))
            {
                touched.remove(path);
            } else {
                touched.insert(path.clone(), entry.role);
            }
        }
        touched
    }
}

/// The paths of these changes that lie in the view.
pub fn paths_from_top(changes: &ChangeSet, workspace: &Workspace) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for change in changes.files().iter().flat_map(|file| file.by_path()) {
        let path = change.location.real().strip_prefix(&workspace.extent().top);
        paths.extend(path.map(PathBuf::from));
    }
    paths
}

/// Whether the record follows a given path by itself. It does not follow what is in an ignored folder.
fn is_followed(given: &Given) -> bool {
    given.is_in_snapshot() || given.class == Class::Source
}

fn role_of(given: Option<&Given>) -> Role {
    match given {
        Some(given) if given.class == Class::Source => Role::Source,
        _ => Role::Ignored,
    }
}

fn is_ignore_file(path: &Path) -> bool {
    path.ends_with(".gitignore")
}

/// The view has no kept version of a file in an ignored folder, so its base is what the tool found.
fn start_from_what_was_read(
    observer: &mut Observer<'_>,
    path: &Path,
    found: &Node,
) -> Result<(), StageError> {
    let is_known =
        observer.book.record.entries.contains_key(path) || observer.view.is_in_snapshot(path);
    let users = observer.view.top.join(path).symlink_metadata();
    if let (false, Node::File { bytes, .. }, Ok(users)) = (is_known, found, users) {
        let base = Node::File {
            bytes: bytes.clone(),
            mode: Some(files::mode(&users)),
        };
        let base = observer
            .book
            .pin(&base.respelled(&observer.view.for_project))?;
        observer.set(path, Entry::unchanged(base, Role::Source));
    }
    Ok(())
}

/// Gives each new path the role that it has under the view's ignore rules. Only the stage's own
/// change of those can take a path off the list, since the user's may be a visit to another branch.
fn follow_ignore_rules(observer: &mut Observer<'_>, scan: &Scan) {
    let entries = &observer.book.record.entries;
    let has_own_rules = entries
        .iter()
        .any(|(path, entry)| is_ignore_file(path) && entry.is_change());
    let mut roles = Vec::new();
    for (path, entry) in entries {
        let is_new = entry.base == FileState::Absent;
        let is_open_to_rules =
            matches!(entry.role, Role::Source | Role::Ignored) && !entry.is_written;
        if !is_open_to_rules
            || entry.staged == FileState::Absent
            || !(is_new || observer.changed.contains_key(path))
        {
            continue;
        }
        let holds_anything = || {
            observer
                .view
                .root
                .join(path)
                .read_dir()
                .is_ok_and(|mut inside| inside.next().is_some())
        };
        let role = match scan.class_of(path) {
            Some(Class::Source) if is_new && entry.staged.is_folder() && holds_anything() => {
                Some(Role::Ignored)
            }
            Some(Class::Source) => Some(Role::Source),
            Some(_) if !is_new || !has_own_rules || entry.staged.is_folder() => continue,
            Some(Class::Ignored) if scan.0.contains_key(path) => Some(Role::Ignored),
            Some(_) => None,
            None => continue,
        };
        if role != Some(entry.role) {
            roles.push((path.clone(), role));
        }
    }
    for (path, role) in roles {
        match role {
            Some(role) => observer.update(&path, |entry| entry.set_role(role)),
            None => {
                observer.book.record.entries.remove(&path);
                observer.book.is_unsaved = true;
            }
        }
    }
}
