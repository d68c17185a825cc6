//! Compares a workspace after a command with its inventory from before.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::git::GitIndex;
use super::hard_links::{Stamps, relinkings};
use super::ignored::MadeByCommands;
use super::inventory::{Baseline, Differences, Inventory};
use super::items::{Item, KeptIn};
use super::scan::TrackContext;
use super::uncopied::{Loss, Uncopied};
use crate::conversation::NotCovered;
use crate::files::Node;
use crate::files::{FileStamp, clock_tick};
use crate::recording::Recording;
use crate::recording::write_log::LoggedWrites;
use crate::tree::{Change, Digest, FileState, show_relative};
use crate::workspace::GitObjects;

/// Records what has changed since the baseline. Returns `None` if it was stopped.
/// `made_by_commands` gets what this command has made too.
pub fn since(
    baseline: &Baseline,
    inventory: &mut Inventory,
    made_by_commands: &mut MadeByCommands,
    context: &TrackContext,
) -> Option<Recording> {
    // A command may have changed the ignore files, and what counted before it still counts.
    let was_there = |item: &Item, kind| item.stamp.kind == kind;
    let differences = inventory.differences(context, was_there, is_unchanged)?;
    let uncopied = Uncopied::find(
        &baseline.ignored,
        inventory,
        &differences,
        context.workspace.root(),
    );
    made_by_commands.forget_edited(&baseline.ignored);
    for (path, stamp) in &differences.scan.ignored {
        let is_new =
            !baseline.ignored.cover(path) && !uncopied.moves.iter().any(|(_, to)| to == path);
        if is_new || made_by_commands.includes(path) {
            made_by_commands.add(path, *stamp);
        }
    }
    let touched = touched_paths(differences, inventory);
    if touched.is_empty() && uncopied.moves.is_empty() && uncopied.losses.is_empty() {
        return Some(Recording::default());
    }

    let mut comparison = Comparison {
        baseline,
        inventory,
        context,
        git_objects: inventory.git().and_then(GitIndex::objects),
        others: context.write_log.since(baseline.scan_began),
        touched_inodes: touched
            .values()
            .filter_map(|(before, _)| Some((*before)?.inode))
            .collect(),
        recording: Recording::default(),
    };
    comparison.name_losses(&uncopied.losses, made_by_commands);
    comparison.compare(&touched, &uncopied.moves);
    if let Some(gone) = &uncopied.first_gone {
        comparison.leave_possible_copies_of(gone);
    }
    Some(comparison.finish(uncopied.moves))
}

fn is_unchanged(item: &Item, stamp: &FileStamp) -> bool {
    match item.source {
        KeptIn::Known(FileState::Folder { .. }) => {
            stamp.kind.is_dir() && (stamp.mode, stamp.inode) == (item.stamp.mode, item.stamp.inode)
        }
        // A rename or a backup tool changes only the ctime, so that is not compared here.
        KeptIn::Nowhere(_) => !stamp.is_rewritten(&item.stamp) && stamp.mode == item.stamp.mode,
        _ => !item.is_stamp_unsure && item.stamp == *stamp,
    }
}

fn touched_paths(differences: Differences, inventory: &Inventory) -> BTreeMap<PathBuf, Stamps> {
    let differing = differences
        .scan
        .differing
        .into_iter()
        .map(|(path, stamp)| (path, Some(stamp)));
    let gone = differences.gone.into_iter().map(|path| (path, None));
    let mut touched = BTreeMap::new();
    for (path, after) in differing.chain(gone) {
        let before = inventory.get(&path).map(|item| item.stamp);
        touched.insert(path, (before, after));
    }
    touched
}

/// The work of recording one command's changes.
struct Comparison<'a> {
    baseline: &'a Baseline,
    inventory: &'a Inventory,
    context: &'a TrackContext,
    git_objects: Option<GitObjects>,
    /// What other sessions have written while the command ran.
    others: LoggedWrites,
    /// The inodes of the touched paths, by which a file that was only moved is known.
    touched_inodes: HashSet<u64>,
    recording: Recording,
}

impl Comparison<'_> {
    fn name_losses(&mut self, losses: &[Loss], made_by_commands: &MadeByCommands) {
        for loss in losses
            .iter()
            .filter(|loss| !self.others.includes(&loss.path))
        {
            let path = show_relative(&loss.path) + if loss.is_folder { "/" } else { "" };
            let why = if loss.is_gone {
                NotCovered::IgnoredAndDeleted
            } else {
                NotCovered::IgnoredAndChanged
            };
            let can_be_made_again = loss.is_build_output || made_by_commands.includes(&loss.path);
            if !can_be_made_again {
                self.recording.warn_now(path, why);
            } else if loss.is_gone {
                self.recording.warn_at_undo(path, why);
            }
        }
    }

    fn compare(&mut self, touched: &BTreeMap<PathBuf, Stamps>, moves: &[(PathBuf, PathBuf)]) {
        let sources: HashSet<&Path> = moves.iter().map(|(from, _)| from.as_path()).collect();
        let targets: HashSet<&Path> = moves.iter().map(|(_, to)| to.as_path()).collect();
        let mut relinkings = relinkings(touched);
        let mut paths: Vec<&Path> = touched.keys().map(PathBuf::as_path).collect();
        // Files from git come last, because storing them could evict a copy that is still needed.
        paths.sort_by_key(|path| {
            self.inventory
                .get(path)
                .is_some_and(|item| matches!(item.source, KeptIn::Git(_)))
        });
        for path in paths {
            let is_moved_here = path.ancestors().any(|part| targets.contains(part));
            if sources.contains(path) || (is_moved_here && self.inventory.get(path).is_none()) {
                continue;
            }
            match self.changes_of(path, is_moved_here) {
                Ok(parts) => {
                    for (before, after) in parts {
                        let relinking = relinkings.remove(path);
                        let change = Change {
                            by_command: true,
                            relinking,
                            ..Change::new(path, before, after)
                        };
                        self.recording.delta.push(change);
                    }
                }
                Err(_) if self.others.includes(path) => {}
                Err(why @ NotCovered::NotTracked) => {
                    self.recording.warn_at_undo(show_relative(path), why)
                }
                Err(why) => self.recording.warn_now(show_relative(path), why),
            }
        }
    }

    /// Returns the states between which the command has changed the path, with the earlier contents
    /// made history. What was moved here is not read, because undo moves it away first.
    fn changes_of(
        &self,
        path: &Path,
        is_moved_here: bool,
    ) -> Result<Vec<(FileState, FileState)>, NotCovered> {
        let (earlier, from_git) = match self.inventory.get(path) {
            Some(item) => self.earlier_state(item)?,
            None if self.baseline.ignored.cover(path) || self.is_older_than_command(path) => {
                return Err(NotCovered::NotTracked);
            }
            None => (FileState::Absent, None),
        };
        let present = if is_moved_here {
            FileState::Absent
        } else {
            self.read(path)?.state()
        };
        let parts = self.others.rest_of(path, earlier.clone(), present);
        for (before, _) in &parts {
            match (before.digest(), &from_git) {
                (Some(_), Some(bytes)) if *before == earlier => {
                    drop(self.context.blobs.put_history(bytes)?)
                }
                (Some(digest), _) => self.context.blobs.promote(digest)?,
                (None, _) => {}
            }
        }
        Ok(parts)
    }

    /// A file's bytes come with its state if they are git's.
    fn earlier_state(&self, item: &Item) -> Result<(FileState, Option<Vec<u8>>), NotCovered> {
        match &item.source {
            KeptIn::Nowhere(why) => Err(why.clone()),
            KeptIn::Known(state) => Ok((state.clone(), None)),
            KeptIn::Git(id) => match self
                .git_objects
                .as_ref()
                .and_then(|objects| objects.read(*id, item.stamp.length))
            {
                Some(bytes) if bytes.len() as u64 == item.stamp.length => Ok((
                    FileState::File {
                        digest: Digest::of(&bytes),
                        mode: item.stamp.mode,
                    },
                    Some(bytes),
                )),
                _ => Err(NotCovered::GoneFromGit),
            },
        }
    }

    fn read(&self, path: &Path) -> Result<Node, NotCovered> {
        let TrackContext {
            workspace,
            max_file_bytes,
            ..
        } = self.context;
        // An error calls the file "it", since the warning names the path already.
        Node::read_below(workspace.root(), path, "it", *max_file_bytes).map_err(NotCovered::from)
    }

    /// Keeps undo from deleting or overwriting any file that may hold what the path `gone` held.
    fn leave_possible_copies_of(&mut self, gone: &Path) {
        let mut changes = std::mem::take(&mut self.recording.delta.0);
        let known: HashSet<Digest> = changes
            .iter()
            .filter_map(|change| change.before.digest().cloned())
            .collect();
        let may_hold_it = |change: &mut Change| {
            let has_new_content = change
                .after
                .digest()
                .is_some_and(|digest| !known.contains(digest));
            // A path that existed is kept from undo only if an older file has taken its place.
            has_new_content
                && (change.before == FileState::Absent || self.is_older_than_command(&change.path))
        };
        let left: Vec<_> = changes.extract_if(.., may_hold_it).collect();
        for change in left {
            let why = NotCovered::MayHoldLostFile {
                lost: show_relative(gone),
            };
            self.recording.warn_at_undo(change.shown_path(), why);
        }
        self.recording.delta.0 = changes;
    }

    /// Whether the file was there all along, ignored or outside, and so was not made by this
    /// command.
    fn is_older_than_command(&self, path: &Path) -> bool {
        let Some(stamp) = FileStamp::at(&self.context.workspace.root().join(path)) else {
            return false;
        };
        let is_older = stamp
            .created
            .is_some_and(|made| made + clock_tick(made) < self.baseline.scan_ended);
        is_older && !self.touched_inodes.contains(&stamp.inode)
    }

    fn finish(mut self, moves: Vec<(PathBuf, PathBuf)>) -> Recording {
        let blobs = &self.context.blobs;
        self.recording.sync(blobs);
        let changes = &self.recording.delta.0;
        for change in changes
            .iter()
            .filter(|change| change.after.digest().is_some())
        {
            if let Ok(Node::File { bytes, .. }) = self.read(&change.path) {
                blobs.put_base(&bytes);
            }
        }
        // A move comes last, since it may have gone to a path that the command cleared.
        let moves = moves
            .into_iter()
            .map(|(from, to)| Change::of_move(from, to));
        self.recording.delta.0.extend(moves);
        self.recording
    }
}
