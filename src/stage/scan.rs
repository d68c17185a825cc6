//! Lists a stage's or a project's files by their metadata, under the real project's ignore rules.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use crate::disk;
use crate::files::FileStamp;
use crate::workspace::{Entry, Next, Walk, Workspace};

/// A folder with this file says of itself that it is a cache, as those of pytest and cargo do.
const CACHE_TAG: &str = "CACHEDIR.TAG";

/// What a scan has found. Paths start at the project's folder.
#[derive(Default)]
pub struct Scan {
    pub counted: BTreeMap<PathBuf, FileStamp>,
    /// The outermost of the paths that are ignored.
    pub ignored: Vec<(PathBuf, FileStamp)>,
}

impl Scan {
    /// Scans the real project, from this folder of it down.
    pub fn of_project(project: &Workspace, folder: &Path) -> Self {
        let start = project.root().join(folder);
        Self::run(
            &project.walk_from(&start, &CancellationToken::new()),
            project,
            |_| false,
        )
    }

    /// Scans the stage's own files, which lie in the folder `files`.
    pub fn of_stage(project: &Workspace, files: &Path) -> Self {
        let is_new_cache = |path: &Path| {
            files.join(path).join(CACHE_TAG).exists() && !project.root().join(path).exists()
        };
        Self::run(
            &project.walk(&CancellationToken::new()).of_mirror(files),
            project,
            is_new_cache,
        )
    }

    fn run(
        walk: &Walk<'_>,
        project: &Workspace,
        is_new_cache: impl Fn(&Path) -> bool + Sync,
    ) -> Self {
        let (shares, _) = walk.run(Self::default, |share, entry| {
            let (Some(path), Some(found)) = (project.relative(&entry.path), entry.metadata())
            else {
                return Next::Skip;
            };
            if is_redrafts_own(entry, project) {
                return Next::Skip;
            }
            if entry.is_ignored || (entry.kind.is_dir() && is_new_cache(path)) {
                share.ignored.push((path.into(), FileStamp::of(&found)));
                return Next::Skip;
            }
            share.counted.insert(path.into(), FileStamp::of(&found));
            Next::Enter
        });
        let mut scan = Self::default();
        for share in shares {
            scan.counted.extend(share.counted);
            scan.ignored.extend(share.ignored);
        }
        scan
    }
}

fn is_redrafts_own(entry: &Entry<'_>, project: &Workspace) -> bool {
    disk::is_temporary(&entry.path) || (entry.kind.is_dir() && project.is_own_folder(&entry.path))
}

/// Shows all that lies below a folder to `visit`, each folder before what is in it. `visit` says
/// whether to look inside.
pub fn visit_below(folder: &Path, visit: &mut dyn FnMut(&Path, &FileStamp) -> bool) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let Ok(found) = entry.metadata() else {
            continue;
        };
        let path = entry.path();
        if visit(&path, &FileStamp::of(&found)) && found.is_dir() {
            visit_below(&path, visit);
        }
    }
}

/// The bytes of all files below a folder. The count stops soon after `enough`.
pub fn size_of(folder: &Path, enough: u64) -> u64 {
    let mut bytes: u64 = 0;
    visit_below(folder, &mut |_, stamp| {
        if stamp.kind.is_file() {
            bytes = bytes.saturating_add(stamp.length);
        }
        bytes <= enough
    });
    bytes
}
