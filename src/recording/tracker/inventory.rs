//! Defines the list of a workspace's paths, and keeps it up to date by scanning what has changed.

use std::fs::FileType;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use foldhash::HashSet;

use super::changed_folders::ChangedFolders;
use super::copier::Copier;
use super::git::GitIndex;
use super::ignored::IgnoredPaths;
use super::items::{Item, Items, KeptIn};
use super::scan::{Scan, TrackContext, scan};
use super::surroundings::Surroundings;
use super::watch::Watch;
use crate::files::FileStamp;

/// The paths of a workspace that are not ignored, as they were before the latest command.
#[derive(Default)]
pub struct Inventory {
    items: Items,
    /// The outermost of the paths that do not count.
    ignored: Vec<(PathBuf, FileStamp)>,
    git: Option<GitIndex>,
    watch: Watch,
    /// Where the workspace may differ from the items.
    changed: ChangedFolders,
    /// These files are looked at each time. One with several names can change through a name that
    /// is not watched, and one without a copy gets another try.
    always_checked: HashSet<PathBuf>,
    surroundings: Surroundings,
}

/// What else is known of the moment before a command.
pub struct Baseline {
    pub scan_began: SystemTime,
    pub scan_ended: SystemTime,
    pub ignored: IgnoredPaths,
}

/// How a workspace differs from its inventory.
pub struct Differences {
    pub scan: Scan,
    /// The inventory's paths that the scan did not come across.
    pub gone: Vec<PathBuf>,
}

impl Inventory {
    pub fn get(&self, path: &Path) -> Option<&Item> {
        self.items.get(path)
    }

    pub fn git(&self) -> Option<&GitIndex> {
        self.git.as_ref()
    }

    /// Finds out where the next scan has to look.
    pub fn gather_changes(&mut self, context: &TrackContext) {
        self.watch.read_into(&mut self.changed);
        for path in self.always_checked.iter().chain(&context.written) {
            self.changed.add_folder_of(path);
        }
        if self.surroundings.have_changed(context.workspace.root()) {
            self.changed = ChangedFolders::everything();
        }
    }

    /// Scans where changes were gathered. Returns `None` if the scan was stopped.
    pub fn differences(
        &mut self,
        context: &TrackContext,
        counts_anyway: impl Fn(&Item, FileType) -> bool + Sync,
        is_unchanged: impl Fn(&Item, &FileStamp) -> bool + Sync,
    ) -> Option<Differences> {
        loop {
            let scan = scan(
                context,
                &self.changed,
                &self.watch,
                &self.ignored,
                |path, kind| self.get(path).is_some_and(|item| counts_anyway(item, kind)),
                |path, stamp| {
                    let Some(item) = self.get(path) else {
                        return true;
                    };
                    item.visit();
                    !is_unchanged(item, stamp)
                },
            );
            // The marks are cleared after a scan that was stopped too.
            let gone = self.items.take_unvisited(&self.changed);
            let differences = Differences { scan: scan?, gone };
            if self.changed.is_everything() || !self.reaches_further(&differences) {
                return Some(differences);
            }
            self.changed = ChangedFolders::everything();
        }
    }

    /// Whether these differences point to others, in folders that were not listed.
    fn reaches_further(&self, differences: &Differences) -> bool {
        let is_unlisted_tree =
            |path: &Path, stamp: &FileStamp| stamp.kind.is_dir() && !self.changed.has_tree_of(path);
        for (path, now) in &differences.scan.differing {
            let before = self.get(path).map(|item| item.stamp);
            // The file that has got this new name has changed with it, and may lie anywhere.
            let is_new_link = now.has_several_names()
                && before
                    .is_none_or(|before| (before.inode, before.names) != (now.inode, now.names));
            // A folder comes or goes without an event when the rules have changed unseen.
            if is_new_link || (before.is_none() && is_unlisted_tree(path, now)) {
                return true;
            }
        }
        differences.gone.iter().any(|path| {
            self.get(path)
                .is_some_and(|item| is_unlisted_tree(path, &item.stamp))
        })
    }

    /// Brings the inventory up to date, and copies what git does not have. Returns `None` if it was
    /// stopped.
    pub fn refresh(&mut self, context: &TrackContext) -> Option<Baseline> {
        let scan_began = SystemTime::now();
        self.gather_changes(context);
        self.follow_git(context.workspace.root());
        // Each turn has a new store, so each turn starts with a whole scan. That also finds what
        // the kernel does not report, such as a write through a hard link that was made elsewhere.
        // A store that has evicted a copy, or had no room for one, also needs a whole scan.
        if !context.blobs.are_spares_in_order() {
            self.changed = ChangedFolders::everything();
            context.blobs.release_spares();
        }
        let is_still_safe = |item: &Item, stamp: &FileStamp| {
            if item.stamp != *stamp || item.is_stamp_unsure {
                return false;
            }
            match &item.source {
                KeptIn::Known(state) => state
                    .digest()
                    .is_none_or(|digest| context.blobs.hold(digest)),
                KeptIn::Git(_) => true,
                KeptIn::Nowhere(_) => false,
            }
        };
        let Differences { mut scan, gone } =
            self.differences(context, |_, _| false, is_still_safe)?;
        self.ignored = scan.ignored;
        if self.changed.has_any_tree() {
            self.surroundings = Surroundings::of(context.workspace.root(), &self.ignored);
        }
        let ignored = IgnoredPaths::list(&self.ignored, &context.workspace);
        let baseline = Baseline {
            scan_began,
            scan_ended: SystemTime::now(),
            ignored,
        };
        for path in gone {
            self.items.remove(&path);
            self.always_checked.remove(&path);
        }

        // Where room or time is short, the small files are the ones that a person wrote.
        scan.differing
            .sort_unstable_by_key(|(_, stamp)| stamp.length);
        let mut copier = Copier::new(context, self.git.as_ref());
        for (path, stamp) in scan.differing {
            if context.stop.is_cancelled() {
                return None;
            }
            let source = copier.secure(&path, &stamp);
            let is_always_checked =
                stamp.has_several_names() || matches!(source, KeptIn::Nowhere(_));
            self.items.insert(
                &path,
                Item::new(stamp, source, stamp.is_too_fresh(scan_began)),
            );
            if is_always_checked {
                self.always_checked.insert(path);
            } else {
                self.always_checked.remove(&path);
            }
        }
        self.changed = ChangedFolders::default();
        Some(baseline)
    }

    /// Forgets the files whose objects the index no longer has, since git may drop those at any
    /// time.
    fn follow_git(&mut self, root: &Path) {
        let earlier_stamp = self.git.as_ref().map(GitIndex::stamp);
        self.git = GitIndex::current(root, self.git.take());
        let git = self.git.as_ref();
        if git.map(GitIndex::stamp) != earlier_stamp {
            self.items.retain(|path, item| match item.source {
                KeptIn::Git(id) => git.and_then(|git| git.object_at(path)) == Some(id),
                _ => true,
            });
            // What was forgotten has to be found again.
            self.changed = ChangedFolders::everything();
        }
    }
}
