//! Changes any number of the user's paths, whole or not at all.
//!
//! A transaction is a list of steps, each of which is atomic by itself. Before the first, a
//! rollback log is stored in the journal, and all new contents are put beside their paths. After a
//! failure the steps that were done are reversed, and after a kill the next start does that.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio_util::sync::CancellationToken;

use super::calls::{sync_all, sync_file_systems};
use super::error::ReplaceError;
use super::journal::Locate;
use super::order::{PathChange, steps_in_order};
use super::replace::replace;
use super::rollback::{self, RollbackLog};
use super::step::{Method, Step};
use super::{gate, note};
use crate::effect::{FileIdentity, Move};
use crate::files::Node;

/// Why a transaction did not land.
#[derive(Debug)]
pub struct TransactionError {
    /// The path at which it failed.
    pub path: PathBuf,
    pub cause: ReplaceError,
    /// The paths that are left changed because the rollback failed too. [`recover`] tries them
    /// again.
    pub left_changed: Vec<PathBuf>,
}

/// Makes all of these changes, provided that every path still holds what is expected. Stopping it
/// is a failure.
pub fn commit(
    journal: &Path,
    changes: &[PathChange<'_>],
    moves: &[Move],
    stop: &CancellationToken,
) -> Result<(), TransactionError> {
    let steps = steps_in_order(changes, moves);
    let failed = |step: &Step, cause| TransactionError {
        path: step.path.clone(),
        cause,
        left_changed: Vec::new(),
    };
    let log = match (&steps[..], changes) {
        ([], _) => return Ok(()),
        // The change of one plain path is atomic by itself.
        ([only], [change]) if is_plain(change) => {
            return replace(journal, &only.path, &only.before, &only.after, stop)
                .map_err(|cause| failed(only, cause));
        }
        ([first, ..], _) => RollbackLog::begin(journal, &steps)
            .map_err(|error| failed(first, ReplaceError::Journal(journal.into(), error)))?,
    };
    if let Err((step, cause)) = prepare_all(&steps, stop) {
        log.roll_back(&[]);
        return Err(failed(step, cause));
    }
    let mut are_done = Vec::new();
    // New files do not depend on each other, so those that come in a row are landed side by side.
    for group in steps.chunk_by(|step, next| step.brings_file() && next.brings_file()) {
        if let Err((step, cause)) = run_group(group, &mut are_done, journal, stop) {
            return Err(TransactionError {
                left_changed: log.roll_back(&are_done),
                ..failed(step, cause)
            });
        }
    }
    log.finish();
    Ok(())
}

/// Adds to `are_done` a flag for each of these steps. None is begun once one has failed.
fn run_group<'a>(
    group: &'a [Step],
    are_done: &mut Vec<bool>,
    journal: &Path,
    stop: &CancellationToken,
) -> Result<(), (&'a Step, ReplaceError)> {
    let mut _gate = None;
    if group[0].brings_file() {
        let closed = ReplaceError::unless_locked(journal, gate::close(journal, stop));
        _gate = Some(closed.map_err(|cause| (&group[0], cause))?);
    }
    let has_failed = AtomicBool::new(false);
    let results = crate::in_parallel(group, |step| {
        if has_failed.load(Ordering::Relaxed) {
            return None;
        }
        let result = step.run(journal, stop);
        has_failed.fetch_or(result.is_err(), Ordering::Relaxed);
        Some(result)
    });
    are_done.extend(results.iter().map(|result| matches!(result, Some(Ok(())))));
    for (step, result) in group.iter().zip(results) {
        if let Some(Err(cause)) = result {
            return Err((step, cause));
        }
    }
    Ok(())
}

fn is_plain(change: &PathChange<'_>) -> bool {
    let sides = [change.before, change.after];
    *change.identity == FileIdentity::Kept && !sides.iter().any(|side| side.stays_on_disk())
}

/// Makes all the new contents durable at their temporary paths.
fn prepare_all<'a>(
    steps: &'a [Step],
    stop: &CancellationToken,
) -> Result<(), (&'a Step, ReplaceError)> {
    let mut files = Vec::new();
    let mut bulks = Vec::new();
    let prepare = |step: &Step| {
        if stop.is_cancelled() {
            Err(ReplaceError::Stopped)
        } else {
            step.prepare()
        }
    };
    for (step, prepared) in steps.iter().zip(crate::in_parallel(steps, prepare)) {
        prepared.map_err(|cause| (step, cause))?;
        match (&step.method, &step.after) {
            (Method::ByWayOf(temporary), Node::Bulk(_) | Node::Unread { .. }) => {
                bulks.push(temporary.clone())
            }
            (Method::ByWayOf(temporary), _) => files.push(temporary.clone()),
            _ => {}
        }
    }
    let synced = if bulks.is_empty() {
        sync_all(&files)
    } else {
        sync_file_systems(&[bulks, files].concat())
    };
    synced.map_err(|error| (&steps[0], error.into()))
}

/// Writes one file that is no part of the project's history, such as an export. `old` is `None` for
/// a new file.
pub fn write_file(
    journal: &Path,
    path: &Path,
    old: Option<&[u8]>,
    new: Vec<u8>,
    stop: &CancellationToken,
) -> Result<(), ReplaceError> {
    let file = |bytes| Node::File {
        bytes: Arc::new(bytes),
        mode: None,
    };
    let before = old.map_or(Node::Absent, |old| file(old.to_vec()));
    replace(journal, path, &before, &file(new), stop)
}

/// Clears up after changes that a kill cut short. Returns what the user has to know.
pub fn recover(journal: &Path) -> Vec<String> {
    recover_moved(journal, &Path::to_owned)
}

/// Recovers files that are reached by other paths than they were then. `locate` gives the present
/// path for each that the journal names.
pub fn recover_moved(journal: &Path, locate: Locate<'_>) -> Vec<String> {
    // Single writes go first, because a transaction's rollback has to find each file whole.
    let mut warnings = note::recover(journal, locate);
    warnings.extend(rollback::recover(journal, locate));
    warnings
}

#[cfg(unix)]
#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn file(bytes: &[u8], mode: u32) -> Node {
        Node::File {
            bytes: Arc::new(bytes.into()),
            mode: Some(mode),
        }
    }

    /// A tree with a change of every kind to make in it.
    struct Fixture {
        _scratch: tempfile::TempDir,
        root: PathBuf,
        journal: PathBuf,
        changes: Vec<(PathBuf, Node, Node)>,
    }

    impl Fixture {
        fn new() -> Self {
            let scratch = tempfile::tempdir().unwrap();
            let top = dunce::canonicalize(scratch.path()).unwrap();
            let root = top.join("project");
            let changes = [
                ("binary", file(b"\0\xff", 0o644), file(b"\xfe\0", 0o644)),
                ("deleted", file(b"gone", 0o600), Node::Absent),
                (
                    "file-to-link",
                    file(b"plain", 0o644),
                    Node::Link("binary".into()),
                ),
                (
                    "folder",
                    Node::Folder { mode: Some(0o555) },
                    file(b"now a file", 0o644),
                ),
                ("folder/inside", file(b"inside", 0o644), Node::Absent),
                ("new/deep/file", Node::Absent, file(b"made", 0o640)),
                ("private", Node::Absent, Node::Folder { mode: Some(0o500) }),
                ("script", file(b"same", 0o644), file(b"same", 0o755)),
            ];
            let changes = changes
                .map(|(name, before, after)| (root.join(name), before, after))
                .into();
            let fixture = Self {
                _scratch: scratch,
                root,
                journal: top.join("journal"),
                changes,
            };
            let initial = fixture.changes.iter().map(|(path, before, _)| PathChange {
                path,
                before: &Node::Absent,
                after: before,
                identity: &FileIdentity::Kept,
            });
            commit(
                &fixture.journal,
                &initial.collect::<Vec<_>>(),
                &[],
                &CancellationToken::new(),
            )
            .unwrap();
            fs::create_dir_all(fixture.root.join("cache/inside")).unwrap();
            fixture
        }

        fn changes(&self) -> Vec<PathChange<'_>> {
            self.changes
                .iter()
                .map(|(path, before, after)| PathChange {
                    path,
                    before,
                    after,
                    identity: &FileIdentity::Kept,
                })
                .collect()
        }

        fn moves(&self) -> [Move; 1] {
            [Move {
                from: self.root.join("cache"),
                to: self.root.join("private/cache"),
            }]
        }

        /// Does what a process has done that is killed after this many steps.
        fn kill_after(&self, count: usize) {
            let steps = steps_in_order(&self.changes(), &self.moves());

            let _log = RollbackLog::begin(&self.journal, &steps).unwrap();
            assert!(prepare_all(&steps, &CancellationToken::new()).is_ok());
            for step in &steps[..count] {
                step.run(&self.journal, &CancellationToken::new()).unwrap();
            }
            assert!(
                recover(&self.journal).is_empty(),
                "a live transaction was recovered"
            );
        }

        fn holds(&self, side: for<'a> fn(&PathChange<'a>) -> &'a Node) -> bool {
            self.changes()
                .iter()
                .all(|change| Node::read(change.path, "", 99).unwrap() == *side(change))
        }

        fn is_as_before(&self) -> bool {
            self.holds(|change| change.before)
                && !self.root.join("new").exists()
                && self.root.join("cache/inside").exists()
        }
    }

    #[test]
    fn every_kind_of_change_lands() {
        let fixture = Fixture::new();
        commit(
            &fixture.journal,
            &fixture.changes(),
            &fixture.moves(),
            &CancellationToken::new(),
        )
        .unwrap();
        assert!(fixture.holds(|change| change.after));
        assert!(fixture.root.join("private/cache/inside").exists());
        assert_eq!(
            fs::read_dir(fixture.journal.join("transactions"))
                .unwrap()
                .count(),
            0
        );
    }

    #[test]
    fn one_file_that_was_saved_meanwhile_keeps_all_from_landing() {
        let mut fixture = Fixture::new();
        fs::write(fixture.root.join("script"), "mine").unwrap();
        let error = commit(
            &fixture.journal,
            &fixture.changes(),
            &fixture.moves(),
            &CancellationToken::new(),
        )
        .unwrap_err();
        assert!(matches!(error.cause, ReplaceError::Changed) && error.left_changed.is_empty());
        assert_eq!(fs::read(&error.path).unwrap(), b"mine");
        fixture.changes.pop();
        assert!(fixture.is_as_before());
    }

    #[test]
    fn a_recovery_keeps_the_modes_that_the_changes_did_not_name() {
        let unnamed = |bytes: &[u8]| Node::File {
            bytes: Arc::new(bytes.into()),
            mode: None,
        };
        let mut fixture = Fixture::new();
        let paths = ["deleted", "script"].map(|name| fixture.root.join(name));
        fixture.changes = vec![
            (paths[0].clone(), unnamed(b"gone"), unnamed(b"new")),
            (paths[1].clone(), unnamed(b"same"), unnamed(b"new")),
        ];
        let steps = steps_in_order(&fixture.changes(), &[]);
        let log = RollbackLog::begin(&fixture.journal, &steps).unwrap();
        let stop = CancellationToken::new();
        steps[0].prepare().unwrap();
        steps[0].run(&fixture.journal, &stop).unwrap();
        drop(log);
        assert_eq!(recover(&fixture.journal).len(), 1);
        assert_eq!(Node::read(&paths[0], "", 99).unwrap(), file(b"gone", 0o600));
    }

    #[test]
    fn a_rollback_names_a_file_that_was_edited_since_and_its_old_bytes_are_kept() {
        let mut fixture = Fixture::new();
        fixture.changes.truncate(1);
        let steps = steps_in_order(&fixture.changes(), &[]);
        let log = RollbackLog::begin(&fixture.journal, &steps).unwrap();
        let stop = CancellationToken::new();
        steps[0].prepare().unwrap();
        steps[0].run(&fixture.journal, &stop).unwrap();
        fs::write(&steps[0].path, "mine").unwrap();
        assert_eq!(log.roll_back(&[true]), [steps[0].path.clone()]);
        assert!(recover(&fixture.journal)[0].contains("Its earlier content is in"));
    }

    #[test]
    fn after_a_kill_at_any_step_all_or_none_has_landed() {
        let fixture = Fixture::new();
        let count = steps_in_order(&fixture.changes(), &fixture.moves()).len();
        for done in 0..=count {
            let fixture = Fixture::new();
            fixture.kill_after(done);
            let warnings = recover(&fixture.journal);
            let is_whole = if done == count {
                fixture.holds(|change| change.after)
            } else {
                fixture.is_as_before()
            };
            assert!(is_whole, "after {done} steps");
            assert_eq!(
                warnings.len(),
                usize::from(done > 0 && done < count),
                "{warnings:?}"
            );
            assert!(recover(&fixture.journal).is_empty());
        }
    }

    #[test]
    fn a_file_that_was_edited_after_the_kill_stays_and_its_earlier_content_is_kept() {
        let fixture = Fixture::new();
        fixture.kill_after(9);
        fs::write(fixture.root.join("binary"), "mine").unwrap();
        let warnings = recover(&fixture.journal);
        let rescued = warnings
            .iter()
            .find_map(|warning| warning.rsplit_once(" is in "))
            .unwrap()
            .1;
        assert_eq!(fs::read(rescued).unwrap(), b"\0\xff");
        assert_eq!(fs::read(fixture.root.join("binary")).unwrap(), b"mine");
        assert_eq!(fs::read(fixture.root.join("deleted")).unwrap(), b"gone");
    }

    #[test]
    fn stopping_the_wait_for_another_write_takes_back_the_steps_before_it() {
        let fixture = Fixture::new();
        let stop = CancellationToken::new();
        let held = gate::enter(&fixture.journal, &stop).unwrap();
        let error = std::thread::scope(|scope| {
            let committing = scope.spawn(|| {
                commit(
                    &fixture.journal,
                    &fixture.changes(),
                    &fixture.moves(),
                    &stop,
                )
            });
            while fixture.root.join("deleted").exists() {
                std::thread::yield_now();
            }
            stop.cancel();
            drop(held);
            committing.join().unwrap().unwrap_err()
        });
        assert!(matches!(error.cause, ReplaceError::Stopped) && fixture.is_as_before());
    }
}
