//! Lists the project or a view by its metadata, with the class of each path.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use tokio_util::sync::CancellationToken;

use super::class::Class;
use crate::disk;
use crate::files::FileStamp;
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
        self.is_followed() && self.has_content() && self.stamp.length <= MAX_SNAPSHOT_FILE_BYTES
    }

    /// A socket, a pipe and an overlay's mark of a deletion have none.
    pub fn has_content(&self) -> bool {
        let kind = self.stamp.kind;
        kind.is_file() || kind.is_dir() || kind.is_symlink()
    }
}

impl Scan {
    pub fn of_project(project: &Workspace) -> Self {
        let top = &project.extent().top;
        let stop = CancellationToken::new();
        Self::run(&Walk::as_git_sees(top, &stop), top, |folder| {
            project.is_own_folder(folder)
        })
    }

    /// Scans a view's own files, under the ignore rules that the view at `root` has.
    pub fn of_view(root: &Path, own_files: &Path) -> Self {
        let stop = CancellationToken::new();
        let mut walk = Walk::as_git_sees(root, &stop);
        if own_files != root {
            walk = walk.of_mirror(own_files);
        }
        Self::run(&walk, root, |_| false)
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

    fn run(walk: &Walk<'_>, top: &Path, is_left_out: impl Fn(&Path) -> bool + Sync) -> Self {
        let (shares, _) = walk.run(Vec::new, |share, entry| {
            let (Ok(path), Some(metadata)) = (entry.path.strip_prefix(top), entry.metadata())
            else {
                return Next::Skip;
            };
            if disk::is_temporary(path) || (entry.kind.is_dir() && is_left_out(&entry.path)) {
                return Next::Skip;
            }
            let class = Class::of(entry, path);
            let stamp = FileStamp::of(&metadata);
            share.push((path.to_owned(), Found { class, stamp }));
            if class == Class::Source {
                Next::Enter
            } else {
                Next::Skip
            }
        });
        let mut scan = Self::default();
        scan.0.reserve(shares.iter().map(Vec::len).sum());
        scan.0.extend(shares.into_iter().flatten());
        scan
    }
}
