//! Changes any number of the user's paths, whole or not at all.
//!
//! A transaction is a list of steps, each of which is atomic by itself. Before the first, a
//! rollback log is stored in the journal. After a failure the steps that were done are reversed,
//! and after a kill the next start does that.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::note;
use super::replace::{ReplaceError, replace};
use super::rollback::{self, RollbackLog};
use crate::files::Node;

/// What one real path holds, and what it is to hold.
#[derive(Clone, Copy)]
pub struct PathChange<'a> {
    pub path: &'a Path,
    pub before: &'a Node,
    pub after: &'a Node,
}

/// Why a transaction did not land.
#[derive(Debug)]
pub struct CommitError {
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
    stop: &CancellationToken,
) -> Result<(), CommitError> {
    let steps = steps_in_order(changes);
    let failed = |step: &PathChange<'_>, cause| CommitError {
        path: step.path.into(),
        cause,
        left_changed: Vec::new(),
    };
    let log = match &steps[..] {
        [] => return Ok(()),
        // One step is atomic by itself.
        [only] => {
            return replace(journal, only.path, only.before, only.after, stop)
                .map_err(|cause| failed(only, cause));
        }
        [first, ..] => {
            let logged = steps
                .iter()
                .map(|step| rollback::Step::new(step.path, step.before, step.after))
                .collect();
            RollbackLog::begin(journal, logged)
                .map_err(|error| failed(first, ReplaceError::Journal(journal.into(), error)))?
        }
    };
    for (done, step) in steps.iter().enumerate() {
        if let Err(cause) = replace(journal, step.path, step.before, step.after, stop) {
            return Err(CommitError {
                left_changed: log.roll_back(done),
                ..failed(step, cause)
            });
        }
    }
    log.finish();
    Ok(())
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
    // Single writes go first, because a transaction's rollback has to find each file whole.
    let mut warnings = note::recover(journal);
    warnings.extend(rollback::recover(journal));
    warnings
}

/// What is in the way goes first, deepest first. Then the rest comes, from the top.
fn steps_in_order<'a>(changes: &[PathChange<'a>]) -> Vec<PathChange<'a>> {
    let mut removals = Vec::new();
    let mut additions = Vec::new();
    for &change in changes {
        match (change.before, change.after) {
            (Node::Absent, Node::Absent) | (Node::Folder, Node::Folder) => {}
            (Node::Absent, _) | (Node::File { .. }, Node::File { .. }) => additions.push(change),
            (_, Node::Absent) => removals.push(change),
            _ => {
                removals.push(PathChange {
                    after: &Node::Absent,
                    ..change
                });
                additions.push(PathChange {
                    before: &Node::Absent,
                    ..change
                });
            }
        }
    }
    removals.sort_by_key(|step| std::cmp::Reverse(step.path));
    additions.sort_by_key(|step| step.path);
    removals.into_iter().chain(additions).collect()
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
                ("folder", Node::Folder, file(b"now a file", 0o644)),
                ("folder/inside", file(b"inside", 0o644), Node::Absent),
                ("new/deep/file", Node::Absent, file(b"made", 0o640)),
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
            });
            commit(
                &fixture.journal,
                &initial.collect::<Vec<_>>(),
                &CancellationToken::new(),
            )
            .unwrap();
            fixture
        }

        fn changes(&self) -> Vec<PathChange<'_>> {
            self.changes
                .iter()
                .map(|(path, before, after)| PathChange {
                    path,
                    before,
                    after,
                })
                .collect()
        }

        /// Does what a process has done that is killed after this many steps.
        fn kill_after(&self, count: usize) {
            let steps = steps_in_order(&self.changes());
            let logged = steps
                .iter()
                .map(|step| rollback::Step::new(step.path, step.before, step.after))
                .collect();
            let _log = RollbackLog::begin(&self.journal, logged).unwrap();
            for step in &steps[..count] {
                replace(
                    &self.journal,
                    step.path,
                    step.before,
                    step.after,
                    &CancellationToken::new(),
                )
                .unwrap();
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
            self.holds(|change| change.before) && !self.root.join("new").exists()
        }
    }

    #[test]
    fn every_kind_of_change_lands() {
        let fixture = Fixture::new();
        commit(
            &fixture.journal,
            &fixture.changes(),
            &CancellationToken::new(),
        )
        .unwrap();
        assert!(fixture.holds(|change| change.after));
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
            &CancellationToken::new(),
        )
        .unwrap_err();
        assert!(matches!(error.cause, ReplaceError::Changed) && error.left_changed.is_empty());
        assert_eq!(fs::read(&error.path).unwrap(), b"mine");
        fixture.changes.pop();
        assert!(fixture.is_as_before());
    }

    #[test]
    fn after_a_kill_at_any_step_all_or_none_has_landed() {
        let count = steps_in_order(&Fixture::new().changes()).len();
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
        fixture.kill_after(6);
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
    fn stopping_the_wait_for_a_held_file_takes_back_the_steps_before_it() {
        let fixture = Fixture::new();
        let stop = CancellationToken::new();
        let _held =
            note::Note::open(&fixture.journal, &fixture.root.join("script"), &stop).unwrap();
        let error = std::thread::scope(|scope| {
            let committing = scope.spawn(|| commit(&fixture.journal, &fixture.changes(), &stop));
            while !fixture.root.join("new/deep/file").exists() {
                std::thread::yield_now();
            }
            stop.cancel();
            committing.join().unwrap().unwrap_err()
        });
        assert!(matches!(error.cause, ReplaceError::Stopped) && fixture.is_as_before());
    }
}
