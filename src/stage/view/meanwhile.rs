//! Keeps what the user does between two merges from changing a result in the stage.
//!
//! An overlay has the real project below its snapshot, for the ignored files. So a new file of the
//! user's would show through, and so would the output of their builds.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::files::ViewFiles;
use crate::config::variable;
use crate::disk;
use crate::files::{FileStamp, Fingerprint, visit_below};
use crate::stage::book::Book;
use crate::stage::index::{Given, Origin};
use crate::stage::scan::Scan;
use crate::workspace::Class;

/// The clock by which files are stamped lags by up to this much.
const CLOCK_LAG: Duration = Duration::from_millis(20);

/// What has been done against that in one open view.
#[derive(Default)]
pub struct Meanwhile {
    /// When the user's new files were last hidden.
    hidden_at: Option<SystemTime>,
    /// When the staged files were last marked as new.
    marked_at: Option<SystemTime>,
}

impl Meanwhile {
    /// Deletes from an overlay what the user has added since the last merge. The next one brings it.
    /// `refresh` has the overlay forget which paths it has found missing.
    pub fn hide_new_files(&mut self, files: &mut ViewFiles, book: &Book, refresh: impl FnOnce()) {
        let Some(view) = book.record.view.as_ref().filter(|_| files.is_overlay()) else {
            return;
        };
        let since = self.hidden_at.max(Some(view.merged_at));
        let mut open_folders = given_paths(files, |given| given.origin == Origin::OpenFolder);
        open_folders.push(files.top.clone());
        let has_new = |folder: &PathBuf| {
            FileStamp::at(folder).is_some_and(|stamp| has_changed(&stamp, since))
        };
        if !open_folders.iter().any(has_new) {
            return;
        }
        self.hidden_at = Some(SystemTime::now());
        refresh();
        let scan = Scan::of_project(&book.workspace);
        for (path, found) in scan.sorted(|found| has_changed(&found.stamp, Some(view.merged_at))) {
            if files.given(path).is_some()
                || book.record.entries.contains_key(path)
                || !files.shows_through(path)
            {
                continue;
            }
            if found.belongs_in_snapshot() {
                let _ = disk::remove_tree_in_view(&files.root.join(path));
            } else if found.class == Class::Output {
                files.set_given(
                    path,
                    Given::new(Origin::Live, Class::Output, Fingerprint::default()),
                );
            }
        }
    }

    /// The user may have built their own version since the staged files were written. A build that
    /// goes by times would then take the user's output for that of the staged files.
    pub fn mark_changes_as_new(&mut self, files: &ViewFiles, book: &Book) {
        self.marked_at = Some(SystemTime::now());
        for path in staged_sources(book) {
            let _ = disk::mark_as_new(&files.root.join(path));
        }
    }

    /// Whether the user has built anything that shows in the view, since the changes were marked.
    pub fn has_user_built(&self, files: &ViewFiles, book: &Book) -> bool {
        if files.container.is_none() || staged_sources(book).next().is_none() {
            return false;
        }
        let mut outputs = given_paths(files, |given| {
            given.origin == Origin::Live && given.class == Class::Output
        });
        outputs
            .extend(variable("CARGO_TARGET_DIR").map(|folder| book.workspace.root().join(folder)));
        let since = self.marked_at;
        outputs.iter().any(|output| {
            let mut is_new = FileStamp::at(output).is_some_and(|stamp| has_changed(&stamp, since));
            visit_below(output, &mut |_, found| {
                is_new |= has_changed(&FileStamp::of(found), since);
                !is_new
            });
            is_new
        })
    }
}

/// These paths lie in the real project.
fn given_paths(files: &ViewFiles, is_wanted: impl Fn(&Given) -> bool) -> Vec<PathBuf> {
    let wanted = files
        .index
        .paths
        .iter()
        .filter(|(_, given)| is_wanted(given));
    wanted.map(|(path, _)| files.top.join(path)).collect()
}

fn staged_sources(book: &Book) -> impl Iterator<Item = &Path> {
    let sources = book.record.entries_with_work().filter(|(_, entry)| {
        entry.staged.digest().is_some() && entry.is_change() && entry.role.is_source()
    });
    sources.map(|(path, _)| path.as_path())
}

fn has_changed(stamp: &FileStamp, since: Option<SystemTime>) -> bool {
    stamp.changed >= since.map(|time| time - CLOCK_LAG)
}
