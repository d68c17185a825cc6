//! Lists the project or a view by its metadata, with the class of each path.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use tokio_util::sync::CancellationToken;

use crate::disk;
use crate::files::FileStamp;
use crate::workspace::Class;
use crate::workspace::{Next, Walk, Workspace};

/// A larger file is left out of a snapshot.
const MAX_SNAPSHOT_FILE_BYTES: u64 = 100_000_000;

/// What a scan has found. It looks into no folder but a source's. Paths start at the top.
#[derive(Default)]
pub struct Scan(pub HashMap<PathBuf, Found>);

/// One path of a scan.
#[derive(Clone, Copy)]
pub struct Found {
    pub class: Class,
    pub stamp: FileStamp,
}

impl Found {
    /// Whether the record follows this path by itself: a source, or an ignored file among them.
    pub fn is_followed(&self) -> bool {
        self.class == Class::Source || (self.class == Class::Ignored && !self.stamp.kind.is_dir())
    }

    pub fn belongs_in_snapshot(&self) -> bool {
        self.is_followed()
            && self.stamp.has_content()
            && self.stamp.length <= MAX_SNAPSHOT_FILE_BYTES
    }
}

impl Scan {
    pub fn of_project(project: &Workspace) -> Self {
        let top = &project.extent().top;
        let stop = CancellationToken::new();
        let is_own = |path: &Path, stamp: &FileStamp| {
            (stamp.kind.is_dir() && project.is_own(&top.join(path))).then_some(())
        };
        Self::run(&Walk::as_git_sees(top, &stop), is_own).0
    }

    /// Scans a view's own files, under the ignore rules that the view at `root` has.
    pub fn of_view(root: &Path, own_files: &Path) -> Self {
        Self::of_view_without(root, own_files, |_, _| None::<()>).0
    }

    /// Like [`Self::of_view`], without the paths for which `leave_out` returns a value. Those values
    /// come beside the scan.
    pub fn of_view_without<T: Send>(
        root: &Path,
        own_files: &Path,
        leave_out: impl Fn(&Path, &FileStamp) -> Option<T> + Sync,
    ) -> (Self, Vec<T>) {
        let stop = CancellationToken::new();
        let mut walk = Walk::as_git_sees(root, &stop);
        if own_files != root {
            walk = walk.of_mirror(own_files);
        }
        Self::run(&walk, leave_out)
    }

    /// The class of a path, which may lie in a folder that was not looked into. Returns `None` for
    /// one that the scan would have found if it were there.
    pub fn class_of(&self, path: &Path) -> Option<Class> {
        let (at, found) = path
            .ancestors()
            .find_map(|part| Some((part, self.0.get(part)?)))?;
        (at == path || (found.class != Class::Source && found.stamp.kind.is_dir()))
            .then_some(found.class)
    }

    /// The paths in their order, so that a folder comes before what is in it.
    pub fn sorted(&self, is_wanted: impl Fn(&Found) -> bool) -> Vec<(&PathBuf, &Found)> {
        let mut paths = Vec::from_iter(self.0.iter().filter(|(_, found)| is_wanted(found)));
        paths.sort_unstable_by_key(|(path, _)| path.as_os_str());
        paths
    }

    fn run<T: Send>(
        walk: &Walk<'_>,
        leave_out: impl Fn(&Path, &FileStamp) -> Option<T> + Sync,
    ) -> (Self, Vec<T>) {
        let (shares, _) = walk.run(<(Vec<_>, Vec<_>)>::default, |(found, left_out), entry| {
            let Some(metadata) = entry.metadata() else {
                return Next::Skip;
            };
            let path = entry.path_from_start();
            let stamp = FileStamp::of(&metadata);
            if let Some(value) = leave_out(&path, &stamp) {
                left_out.push(value);
                return Next::Skip;
            }
            if disk::is_temporary(&path) {
                return Next::Skip;
            }
            let class = Class::of(entry, &path);
            found.push((path, Found { class, stamp }));
            if class == Class::Source {
                Next::Enter
            } else {
                Next::Skip
            }
        });
        let (found, left_out): (Vec<_>, Vec<_>) = shares.into_iter().unzip();
        let mut scan = Self::default();
        scan.0.reserve(found.iter().map(Vec::len).sum());
        scan.0.extend(found.into_iter().flatten());
        (scan, left_out.into_iter().flatten().collect())
    }
}
