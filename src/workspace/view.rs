//! Defines how a stage's folders stand for the real ones.

use std::path::{Path, PathBuf};

use super::repository::Repository;

/// Where redraft and commands find the files of a stage.
#[derive(Clone, Debug)]
pub struct View {
    /// The real folder that is staged: the project, or the repository of which that is a package.
    pub original: PathBuf,
    /// redraft finds the stage's version of that folder here.
    pub root: PathBuf,
    /// Commands find it at `original` if this is set, and else at `root`.
    pub is_at_original_path: bool,
    /// Each of these is a cache or a temporary folder of the user's, and the path at which redraft
    /// finds the stage's private layer over it.
    pub layers: Vec<(PathBuf, PathBuf)>,
    /// The temporary folder that the stage has instead, where it has no layer over the user's.
    pub own_temporary: Option<PathBuf>,
}

impl View {
    /// The repository that the stage's files are in. One above a copy has nothing to do with it.
    pub fn repository(&self) -> Option<Repository> {
        Repository::at(&self.root)
    }

    /// Where the view has a file that it had at this path in an earlier run. A mount is reached
    /// through `/proc/PID/root`, so its path is another each time.
    pub fn path_of_earlier_run(&self, path: &Path) -> PathBuf {
        const PARTS_BEFORE_PATH: usize = 4;
        if !path.starts_with("/proc") {
            return path.into();
        }
        let original = Path::new("/")
            .iter()
            .chain(path.iter().skip(PARTS_BEFORE_PATH));
        let place = self.place_of(&original.collect::<PathBuf>());
        // A layer that is gone must not lead a recovery to the user's own files.
        if self.holds(&place) {
            place
        } else {
            self.root.join(".git/gone")
        }
    }

    /// Whether what is written at this real path stays in the stage.
    pub fn holds(&self, real: &Path) -> bool {
        let layers = self.layers.iter().map(|(_, layer)| layer);
        let mut folders = layers.chain([&self.root]).chain(&self.own_temporary);
        folders.any(|folder| real.starts_with(folder))
    }

    /// Where the stage has a real path. Any other path stays as it is.
    pub fn place_of(&self, path: &Path) -> PathBuf {
        // A copy may itself lie inside the project, as when that is the home folder.
        if path.starts_with(&self.root) {
            return path.into();
        }
        let mut places = self
            .pairs()
            .filter_map(|(real, own)| moved(path, real, own));
        places.next().unwrap_or_else(|| path.into())
    }

    /// The reverse of [`Self::place_of`].
    pub fn original_of(&self, place: &Path) -> PathBuf {
        let mut paths = self
            .pairs()
            .filter_map(|(real, own)| moved(place, own, real));
        paths.next().unwrap_or_else(|| place.into())
    }

    pub fn path_for_commands(&self, place: &Path) -> PathBuf {
        if !self.is_at_original_path && place.starts_with(&self.root) {
            place.into()
        } else {
            self.original_of(place)
        }
    }

    /// The project comes first, since it may lie in a temporary folder.
    fn pairs(&self) -> impl Iterator<Item = (&PathBuf, &PathBuf)> {
        let layers = self.layers.iter().map(|(real, own)| (real, own));
        std::iter::once((&self.original, &self.root)).chain(layers)
    }
}

fn moved(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    Some(to.iter().chain(path.strip_prefix(from).ok()?).collect())
}
