//! Tells a source from what tools have made. That decides whether a stage lists and applies a change
//! of it, and what undo gives up first.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::walk::Entry;

/// These are dependencies even where nobody has told git to ignore them.
const ALWAYS_DEPENDENCIES: [&str; 2] = ["node_modules", "__pypackages__"];
/// A folder with one of these in it is an environment of Python's or conda's.
const ENVIRONMENT_MARKS: [&str; 2] = ["pyvenv.cfg", "conda-meta"];
const DEPENDENCIES: [&str; 10] = [
    ".venv",
    "venv",
    "vendor",
    "bower_components",
    "Pods",
    ".yarn",
    ".bundle",
    "deps",
    "renv",
    ".terraform",
];
const CACHES: [&str; 3] = ["__pycache__", ".pytest_cache", ".DS_Store"];
/// A folder with this file says of itself that it can be made again, as cargo's does.
pub const CACHE_TAG: &str = "CACHEDIR.TAG";
const OUTPUT_NAMES: [&str; 40] = [
    "target",
    "build",
    "_build",
    ".build",
    "dist",
    "dist-newstyle",
    "out",
    "bin",
    "obj",
    "coverage",
    ".coverage",
    "coverage.xml",
    "htmlcov",
    ".nyc_output",
    "_site",
    ".cache",
    ".next",
    ".nuxt",
    ".output",
    ".svelte-kit",
    ".astro",
    ".angular",
    ".turbo",
    ".nx",
    ".parcel-cache",
    ".vite",
    ".eslintcache",
    ".tox",
    ".nox",
    ".hypothesis",
    ".mypy_cache",
    ".ruff_cache",
    ".gradle",
    ".dart_tool",
    ".stack-work",
    ".zig-cache",
    "zig-out",
    "CMakeFiles",
    "DerivedData",
    ".pnpm-store",
];
const OUTPUT_EXTENSIONS: [&str; 21] = [
    "o",
    "obj",
    "a",
    "lib",
    "so",
    "dylib",
    "dll",
    "exe",
    "pdb",
    "d",
    "lo",
    "la",
    "gcda",
    "gcno",
    "class",
    "jar",
    "pyc",
    "pyd",
    "tsbuildinfo",
    "map",
    "beam",
];

/// What a path is. All that lies in a folder which is no source has that folder's class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// Git tracks it, or does not ignore it.
    Source,
    /// Installed packages.
    Dependencies,
    /// A build has made it. A stage starts with the project's, so that its builds are warm.
    Output,
    /// It is made again in no time, so a stage starts without it.
    Cache,
    /// Git ignores it, and it is none of those: a setting, a database, a log.
    Ignored,
    Git,
}

impl Class {
    /// `path` leads to the entry from the top of the tree.
    pub fn of(entry: &Entry<'_>, path: &Path) -> Self {
        let is_tracked = || entry.is_tracked();
        Self::by_rules(
            &entry.path,
            path,
            entry.kind.is_dir(),
            entry.is_ignored,
            is_tracked,
        )
    }

    /// The class that a path in an ignored folder would have if that folder were looked into.
    pub fn in_ignored_folder(real: &Path, path: &Path, is_folder: bool) -> Self {
        Self::by_rules(real, path, is_folder, true, || false)
    }

    pub(super) fn by_rules(
        real: &Path,
        path: &Path,
        is_folder: bool,
        is_ignored: bool,
        is_tracked: impl FnOnce() -> bool,
    ) -> Self {
        if path.ends_with(".git") {
            return Self::Git;
        }
        match Self::whatever_the_rules(real, is_folder) {
            Some(class) if is_ignored || !is_tracked() => class,
            _ if is_ignored => Self::of_ignored(path, is_folder),
            _ => Self::Source,
        }
    }

    /// Whether a tool can make it again.
    pub fn is_built(self) -> bool {
        matches!(self, Self::Dependencies | Self::Output | Self::Cache)
    }

    /// The class that a real path has unless git tracks it.
    pub fn whatever_the_rules(real: &Path, is_folder: bool) -> Option<Self> {
        let has = |name: &&str| is_folder && real.join(name).exists();
        if has_name(real, &CACHES) {
            Some(Self::Cache)
        } else if (is_folder && has_name(real, &ALWAYS_DEPENDENCIES))
            || ENVIRONMENT_MARKS.iter().any(has)
        {
            Some(Self::Dependencies)
        } else {
            has(&CACHE_TAG).then_some(Self::Output)
        }
    }

    /// A folder that holds one tracked file is no longer ignored itself, so the folders above count.
    fn of_ignored(path: &Path, is_folder: bool) -> Self {
        let is_output = |part: &Path| has_name(part, &OUTPUT_NAMES);
        let extension = path.extension().unwrap_or_default();
        if is_folder && has_name(path, &DEPENDENCIES) {
            Self::Dependencies
        } else if path.ancestors().any(is_output)
            || extension == "egg-info"
            || (!is_folder && OUTPUT_EXTENSIONS.iter().any(|known| extension == *known))
        {
            Self::Output
        } else {
            Self::Ignored
        }
    }
}

fn has_name(path: &Path, names: &[&str]) -> bool {
    path.file_name()
        .is_some_and(|name| names.iter().any(|known| name == *known))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ignored_path_is_known_by_its_name() {
        for (path, is_folder, class) in [
            ("vendor", true, Class::Dependencies),
            ("vendor", false, Class::Ignored),
            ("web/dist", true, Class::Output),
            ("build/kept/data.db", false, Class::Output),
            ("src/main.o", false, Class::Output),
            ("src/app.egg-info", true, Class::Output),
            ("conf.d", true, Class::Ignored),
            (".env", false, Class::Ignored),
            ("data", true, Class::Ignored),
        ] {
            assert_eq!(Class::of_ignored(path.as_ref(), is_folder), class, "{path}");
        }
    }
}
