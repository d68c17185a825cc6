//! Compares a workspace after a command with its inventory from before.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use foldhash::HashSet;
use gix_hash::ObjectId;
use tokio_util::sync::CancellationToken;

use super::inventory::{Inventory, git_folders_in};
use super::item::KeptIn;
use super::listing::{LeavesOut, Listing};
use super::spares::Spares;
use crate::conversation::{GitChange, GitData, NotCovered};
use crate::files::{FileStamp, Node, clock_tick};
use crate::recording::Recording;
use crate::recording::context::RecordContext;
use crate::recording::hard_links::{Stamps, relinkings};
use crate::recording::places::{Place, Places, git_file};
use crate::recording::replay::LastSign;
use crate::recording::write_log::LoggedWrites;
use crate::store::Keeping;
use crate::tree::{Area, Change, Digest, FileState, UnreadFile, show_relative};
use crate::workspace::{GitFile, GitObjects, Repository, read_git_data};

/// Records what has changed since the inventory was made. After a kill, what has changed later than
/// the `last_sign` of life is left out.
pub fn since(
    inventory: &Inventory,
    may_be_users: bool,
    last_sign: Option<LastSign>,
    context: &RecordContext,
) -> Recording {
    let listing = inventory.list(context, LeavesOut::NoMore, &CancellationToken::new());
    let listing = listing.unwrap_or_default();
    let mut touched = touched_paths(inventory, &listing);
    let root = context.workspace.root();
    if let Some(last_sign) = last_sign {
        touched.retain(|path, _| !last_sign.is_before_change_of(&root.join(path)));
    }
    let (began, ended) = inventory
        .listed
        .unwrap_or((SystemTime::UNIX_EPOCH, SystemTime::UNIX_EPOCH));
    let mut comparison = Comparison::new(inventory, &touched, began, ended, context);
    comparison.compare(&touched, &listing);

    let Comparison {
        mut recording,
        first_gone,
        ..
    } = comparison;
    recording.git = git_changes(inventory, &listing, last_sign, context);
    for change in &mut recording.git {
        change.may_be_users = may_be_users;
    }
    for change in &mut recording.delta.0 {
        change.may_be_users = may_be_users && change.area.is_source();
    }
    recording.complete(first_gone, &context.blobs);
    recording
}

fn touched_paths(inventory: &Inventory, listing: &Listing) -> BTreeMap<PathBuf, Stamps> {
    let mut touched = BTreeMap::new();
    for (path, item) in &inventory.items {
        let now = listing.entries.get(path);
        if !now.is_some_and(|now| item.is_unchanged(now)) {
            touched.insert(path.clone(), (item.stamp, now.copied()));
        }
    }
    for (path, now) in &listing.entries {
        if !inventory.items.contains_key(path) {
            touched.insert(path.clone(), (None, Some(*now)));
        }
    }
    touched
}

fn git_changes(
    inventory: &Inventory,
    listing: &Listing,
    last_sign: Option<LastSign>,
    context: &RecordContext,
) -> Vec<GitChange> {
    let workspace = &context.workspace;
    let now = git_folders_in(listing, context);
    let mut folders: BTreeSet<_> = now
        .iter()
        .map(|real| workspace.recorded_path(real))
        .collect();
    folders.extend(inventory.git_folders.keys().cloned());
    let change_of = |folder: PathBuf| {
        let location = workspace.locate_entry(&folder)?;
        if last_sign.is_some_and(|last_sign| last_sign.is_before_change_in(location.real())) {
            return None;
        }
        let earlier_stamp = inventory.items.get(&folder).and_then(|item| item.stamp);
        let stamps = earlier_stamp.zip(listing.entries.get(&folder));
        let no_data = GitData::default();
        let before = inventory.git_folders.get(&folder).unwrap_or(&no_data);
        let after = read_git_data(location.real());
        // Where files have no time of birth, a folder can seem replaced when it is not.
        if *before == after {
            return None;
        }
        let is_replaced = stamps.is_some_and(|(earlier, now)| !now.is_moved(&earlier));
        GitChange::between_or_whole(folder, before, &after, is_replaced)
    };
    folders.into_iter().filter_map(change_of).collect()
}

/// The work of recording one command's changes to files.
struct Comparison<'a> {
    inventory: &'a Inventory,
    context: &'a RecordContext,
    places: Places,
    spares: Spares,
    /// What other sessions have written while the command ran.
    others: LoggedWrites,
    listing_ended: SystemTime,
    /// The inodes that the touched paths had, by which a file that was only moved is known.
    earlier_inodes: HashSet<u64>,
    /// The files that are large or have no copy, and are still there, at their own paths or at others.
    surviving: HashSet<Digest>,
    first_gone: Option<PathBuf>,
    recording: Recording,
}

impl<'a> Comparison<'a> {
    fn new(
        inventory: &'a Inventory,
        touched: &BTreeMap<PathBuf, Stamps>,
        listing_began: SystemTime,
        listing_ended: SystemTime,
        context: &'a RecordContext,
    ) -> Self {
        let earlier = touched.keys().filter_map(|path| inventory.items.get(path));
        let unread: HashSet<&Digest> = earlier
            .clone()
            .filter_map(|item| match &item.kept {
                KeptIn::Spares(file) if file.length > context.max_file_bytes => Some(&file.key),
                KeptIn::Nowhere(file, _) => Some(&file.key),
                _ => None,
            })
            .collect();
        let present = touched
            .values()
            .filter_map(|(_, now)| Some(now.as_ref()?.as_unread().key));
        Self {
            inventory,
            context,
            places: Places::new(context),
            spares: Spares::of(context),
            others: context.write_log.since(listing_began),
            listing_ended,
            earlier_inodes: earlier.map(|item| item.inode).collect(),
            surviving: present.filter(|key| unread.contains(key)).collect(),
            first_gone: None,
            recording: Recording::default(),
        }
    }

    fn compare(&mut self, touched: &BTreeMap<PathBuf, Stamps>, listing: &Listing) {
        let moves = self.follow_unlisted(touched, listing);
        let mut relinkings = relinkings(touched);
        let mut paths = Vec::from_iter(touched);
        // Files from git come last, because storing them could evict a copy that is still needed.
        let needs_git =
            |(path, _): &(&PathBuf, _)| matches!(self.kept_in(path), Some(KeptIn::Git { .. }));
        paths.sort_by_key(needs_git);
        let mut stores = Vec::new();
        if paths.iter().any(needs_git) {
            stores = object_stores(self.context);
        }
        for (path, (before, now)) in paths {
            let is_moved_here = listing.unlisted.contains(path);
            if self.is_in_unlisted(path) || (is_moved_here && self.kept_in(path).is_none()) {
                continue;
            }
            let now = now.filter(|_| !is_moved_here);
            let is_folder = now.or(*before).is_some_and(|stamp| stamp.kind.is_dir());
            let place = self
                .places
                .of(&self.context.workspace.root().join(path), is_folder);
            match self.changes_of(&place, now, &stores) {
                Ok(changes) => {
                    for mut change in changes {
                        change.relinking = relinkings
                            .remove(path.as_path())
                            .filter(|_| change.area.is_source());
                        self.recording.delta.push(change);
                    }
                }
                Err(_) if self.others.includes(path) => {}
                Err(why @ NotCovered::NotTracked) => {
                    self.recording.warn_at_undo(show_relative(path), why)
                }
                Err(why) => {
                    self.recording.warn_now(show_relative(path), why);
                    if now.is_none() {
                        self.first_gone.get_or_insert_with(|| path.clone());
                    }
                }
            }
        }
        // A move comes last, since it may have gone to a path that the command cleared.
        self.recording.delta.0.extend(moves);
    }

    /// Returns the moves of the folders that were not listed, and names those that are gone.
    fn follow_unlisted(
        &mut self,
        touched: &BTreeMap<PathBuf, Stamps>,
        listing: &Listing,
    ) -> Vec<Change> {
        let mut moves = Vec::new();
        for (path, (before, _)) in touched {
            if self.kept_in(path) != Some(&KeptIn::Unlisted) || listing.unlisted.contains(path) {
                continue;
            }
            let is_it = |now: &&PathBuf| {
                before
                    .zip(listing.entries.get(*now))
                    .is_some_and(|(before, now)| now.is_moved(&before))
            };
            let place = self
                .places
                .of(&self.context.workspace.root().join(path), true);
            let name = show_relative(path) + "/";
            match listing.unlisted.iter().find(is_it) {
                Some(to) => moves.push(Change::of_move(path.clone(), to.clone())),
                None if place.may_yield() => {
                    self.recording.warn_at_undo(name, NotCovered::TooManyFiles)
                }
                None => {
                    self.recording.warn_now(name, NotCovered::TooManyFiles);
                    self.first_gone.get_or_insert_with(|| path.clone());
                }
            }
        }
        moves
    }

    fn kept_in(&self, path: &Path) -> Option<&'a KeptIn> {
        Some(&self.inventory.items.get(path)?.kept)
    }

    fn is_in_unlisted(&self, path: &Path) -> bool {
        path.ancestors()
            .any(|part| self.kept_in(part) == Some(&KeptIn::Unlisted))
    }

    /// Returns what the command has made of the path, with the earlier contents made history.
    fn changes_of(
        &self,
        place: &Place,
        now: Option<FileStamp>,
        stores: &[GitObjects],
    ) -> Result<Vec<Change>, NotCovered> {
        let RecordContext {
            workspace,
            blobs,
            max_file_bytes,
            ..
        } = self.context;
        let kept = self.kept_in(&place.path);
        let is_object = git_file(&place.path, place.area) == Some(GitFile::Object);
        // Git sets an object's time whenever it would write it again.
        if is_object && kept.is_some() && now.is_some() {
            return Ok(Vec::new());
        }
        let mut from_git = None;
        let earlier = match kept {
            None if place.area.is_source()
                && now.is_some_and(|now| self.is_older_than_command(&now)) =>
            {
                return Err(NotCovered::NotTracked);
            }
            None | Some(KeptIn::Unlisted) => FileState::Absent,
            Some(KeptIn::Known(state)) => state.clone(),
            Some(KeptIn::Spares(file) | KeptIn::Nowhere(file, _)) => {
                FileState::Unread(file.clone())
            }
            Some(KeptIn::Git {
                object,
                length,
                mode,
            }) => {
                let bytes = from_git.insert(read_object(object, *length, stores)?);
                FileState::File {
                    digest: Digest::of(bytes),
                    mode: *mode,
                }
            }
        };
        // Undo fetches a moved file from its new path, where it therefore has to be known as before.
        let is_unread =
            place.is_unread || now.is_some_and(|now| self.surviving.contains(&now.as_unread().key));
        let real = workspace.root().join(&place.path);
        let present = Place {
            is_unread,
            ..place.clone()
        }
        .read(&real, now.as_ref(), *max_file_bytes);

        let parts = self
            .others
            .rest_of(&place.path, earlier.clone(), present.state());
        for (before, _) in &parts {
            match (before, &from_git) {
                (FileState::File { .. }, Some(bytes)) if *before == earlier => {
                    drop(blobs.put_history(bytes)?)
                }
                (FileState::File { digest, .. }, _) => blobs.promote(digest)?,
                (FileState::Unread(file), _) => match self.keep_unread(file, place) {
                    // A plan leaves the whole folder if a part of it is missing.
                    Err(_) if place.may_yield() => {}
                    kept => kept?,
                },
                _ => {}
            }
        }
        if let Node::File { bytes, .. } = &present
            && !parts.is_empty()
        {
            blobs.put_base(bytes);
        }
        Ok(Vec::from_iter(
            parts
                .into_iter()
                .map(|(before, after)| place.change(before, after)),
        ))
    }

    fn keep_unread(&self, file: &UnreadFile, place: &Place) -> Result<(), NotCovered> {
        if self.surviving.contains(&file.key) && place.area == Area::Source {
            return Ok(());
        }
        if let Some(KeptIn::Nowhere(_, why)) = self.kept_in(&place.path) {
            return Err(why.clone());
        }
        let spare = self
            .spares
            .find(&place.path, file)
            .ok_or(NotCovered::WrittenInPlace)?;
        self.context
            .blobs
            .unread
            .keep(file, &spare, Keeping::ByLink, place.rank)
    }

    /// Whether the file was there all along, but elsewhere, and so was not made by this command.
    fn is_older_than_command(&self, stamp: &FileStamp) -> bool {
        let is_older = stamp
            .created
            .is_some_and(|made| made + clock_tick(made) < self.listing_ended);
        is_older && !self.earlier_inodes.contains(&stamp.inode)
    }
}

/// The command may have deleted the repository too, so its spares are tried after it.
fn object_stores(context: &RecordContext) -> Vec<GitObjects> {
    let found = Repository::find(context.workspace.root());
    let repositories = found.iter().chain(context.workspace.repository());
    let mut folders =
        Vec::from_iter(repositories.map(|found| found.common_folder().join("objects")));
    folders.push(Spares::of(context).place_of(".git/objects".as_ref()));
    let with_each_hash = |folder: PathBuf| {
        let kinds = gix_hash::Kind::all().iter();
        kinds.filter_map(move |&hash| GitObjects::at(&folder, hash))
    };
    folders.into_iter().flat_map(with_each_hash).collect()
}

fn read_object(object: &str, length: u64, stores: &[GitObjects]) -> Result<Vec<u8>, NotCovered> {
    let id = ObjectId::from_hex(object.as_bytes()).map_err(|_| NotCovered::GoneFromGit)?;
    let mut found = stores.iter().filter_map(|objects| objects.read(id, length));
    found
        .find(|bytes| bytes.len() as u64 == length)
        .ok_or(NotCovered::GoneFromGit)
}
