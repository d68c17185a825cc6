//! Lists the files of the project's git folders that a stage gets a copy of. That is all but the
//! objects, which it borrows.

use std::path::{Path, PathBuf};

use super::mirror::{Original, Originals};
use crate::files::{FileStamp, visit_below};
use crate::stage::scan::Scan;
use crate::workspace::Class;
use crate::workspace::Repository;

/// A linked worktree has these from the repository that it belongs to.
const SHARED: [&str; 8] = [
    "config",
    "packed-refs",
    "refs",
    "logs/refs",
    "hooks",
    "info",
    "shallow",
    "lfs",
];
/// These tie a git folder to other working trees, or belong to a program of the user's.
const LEFT_OUT: [&str; 6] = [
    "worktrees",
    "commondir",
    "gitdir",
    "locked",
    "gc.pid",
    "fsmonitor--daemon",
];
/// The large stores of git's extensions. LFS finds its own by way of the borrowed objects.
const STORES: [&str; 3] = ["lfs/objects", "lfs/tmp", "annex/objects"];

/// What the project has of git.
#[derive(Default)]
pub struct GitFiles {
    pub originals: Originals,
    /// Each git folder's path in the view, with the repository that it stands for.
    pub folders: Vec<(PathBuf, Repository)>,
}

impl GitFiles {
    pub fn of(top: &Path, project: &Scan) -> Self {
        let mut files = Self::default();
        for (path, found) in project.sorted(|found| found.class == Class::Git) {
            let real = top.join(path);
            let repository = real.parent().and_then(Repository::at);
            match repository {
                // A linked worktree or a submodule that is staged by itself gets a whole git folder.
                Some(repository)
                    if path == Path::new(".git")
                        && !found.stamp.kind.is_dir()
                        && can_be_joined(&repository) =>
                {
                    files.add_outside(repository)
                }
                _ => files.add_tree(&real, path),
            }
        }
        files
    }

    fn add_outside(&mut self, repository: Repository) {
        let git = Path::new(".git");
        let Some(common) = repository.proven_common_folder(&repository.top) else {
            return;
        };
        if repository.git_folder.join("commondir").exists() {
            for name in SHARED {
                self.add_tree(&common.join(name), &git.join(name));
            }
        }
        self.add_tree(
            &dunce::canonicalize(&repository.git_folder).unwrap_or(common),
            git,
        );
        self.folders.retain(|(folder, _)| folder != git);
        self.folders.push((git.into(), repository));
    }

    fn add_tree(&mut self, real: &Path, in_view: &Path) {
        let mut add = |file: &Path, stamp: FileStamp| {
            let path: PathBuf = in_view
                .iter()
                .chain(file.strip_prefix(real).unwrap_or(file))
                .collect();
            let is_in_git_folder = || {
                file.with_file_name("HEAD").is_file()
                    && !path.iter().any(|part| part == "refs" || part == "logs")
            };
            if path.ends_with("objects") && is_in_git_folder() {
                if let (Some(folder), Some(git_folder)) = (path.parent(), file.parent()) {
                    let repository = Repository {
                        top: git_folder.into(),
                        git_folder: git_folder.into(),
                    };
                    self.folders.push((folder.into(), repository));
                }
                return false;
            }
            let is_passing = path
                .extension()
                .is_some_and(|extension| extension == "lock" || extension == "sample");
            let is_left_out = (LEFT_OUT.iter().any(|name| path.ends_with(name))
                && is_in_git_folder())
                || STORES.iter().any(|store| path.ends_with(store));
            let counts = !is_passing && !is_left_out && stamp.has_content();
            if counts {
                self.originals.insert(
                    path,
                    Original {
                        real: file.into(),
                        stamp,
                        class: Class::Git,
                    },
                );
            }
            counts
        };
        if let Some(stamp) = FileStamp::at(real)
            && add(real, stamp)
            && stamp.kind.is_dir()
        {
            visit_below(real, &mut |file, found| add(file, FileStamp::of(found)));
        }
    }
}

/// A linked worktree with a reftable has two lists of tables. Its stage reads the real git folder.
fn can_be_joined(repository: &Repository) -> bool {
    !repository.has_reftable() || repository.common_folder() == repository.git_folder
}
