//! Lists the ignored paths of a workspace. They are never copied, but the user is told when one is
//! lost, unless it looks like build output.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::files::{FileStamp, entries_in, read_bytes};
use crate::workspace::Workspace;

/// This many entries inside ignored folders are checked, the shallowest first. Each costs two
/// system calls for each command.
const MAX_INNER_ENTRIES: usize = 2000;
/// A larger program is taken to be compiled, and is not read.
const MAX_SCRIPT_BYTES: u64 = 200_000;

/// Tools make these folders and files, and can make them again.
const BUILD_NAMES: &str = "\
    .DS_Store .build .cache .coverage .dart_tool .eslintcache .gradle .hypothesis .mypy_cache \
    .next .nox .nuxt .parcel-cache .pytest_cache .ruff_cache .stack-work .svelte-kit .tox .turbo \
    .venv .zig-cache CMakeCache.txt CMakeFiles DerivedData Pods __pycache__ _build bin build \
    coverage dist htmlcov node_modules obj target venv zig-out";
const BUILD_EXTENSIONS: &str = "\
    a aux class d dll dylib exe gcda gcno \
    log map o obj pid pyc pyo so swp tmp tsbuildinfo";
/// A folder that has one of these files is a cache, a Python environment or CMake's.
const BUILD_MARKERS: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"];

/// The ignored paths before a command, from the workspace's root.
pub struct IgnoredPaths(BTreeMap<PathBuf, IgnoredPath>);

/// What is known of one ignored path.
pub struct IgnoredPath {
    pub stamp: FileStamp,
    /// It lies in no other ignored folder.
    pub is_outermost: bool,
    pub is_build_output: bool,
}

impl IgnoredPaths {
    /// Looks into the ignored folders too, except those of git and of build tools.
    pub fn list(outermost: &[(PathBuf, FileStamp)], workspace: &Workspace) -> Self {
        let limit = outermost.len() + MAX_INNER_ENTRIES;
        let mut paths = BTreeMap::new();
        let mut waiting: VecDeque<_> = outermost
            .iter()
            .map(|(path, stamp)| (path.clone(), *stamp, true))
            .collect();
        while let Some((path, stamp, is_outermost)) = waiting.pop_front() {
            let real = workspace.root().join(&path);
            let is_build_output = is_build_output(&path, &real, &stamp);
            if stamp.kind.is_dir()
                && !is_build_output
                && !path.ends_with(".git")
                && !workspace.hides(&real)
            {
                let room = limit.saturating_sub(paths.len() + waiting.len());
                for entry in entries_in(&real).take(room) {
                    if let Ok(found) = entry.metadata() {
                        waiting.push_back((
                            path.join(entry.file_name()),
                            FileStamp::of(&found),
                            false,
                        ));
                    }
                }
            }
            paths.insert(
                path,
                IgnoredPath {
                    stamp,
                    is_outermost,
                    is_build_output,
                },
            );
        }
        Self(paths)
    }

    /// A folder comes before what is in it.
    pub fn iter(&self) -> impl Iterator<Item = (&Path, &IgnoredPath)> {
        self.0
            .iter()
            .map(|(path, ignored)| (path.as_path(), ignored))
    }

    pub fn lists(&self, path: &Path) -> bool {
        self.0.contains_key(path)
    }

    /// Whether the path was ignored, itself or by a folder above it.
    pub fn cover(&self, path: &Path) -> bool {
        path.ancestors().any(|part| self.lists(part))
    }
}

/// This is a guess by names. It is made only for ignored paths, which are rarely written by hand.
fn is_build_output(path: &Path, real: &Path, stamp: &FileStamp) -> bool {
    let is_among = |words: &str, name: &OsStr| words.split(' ').any(|word| name == word);
    if path.iter().any(|name| is_among(BUILD_NAMES, name)) {
        return true;
    }
    let extension = path.extension().unwrap_or_default();
    // A folder such as `conf.d` only looks as if it had one of the files' extensions.
    if stamp.kind.is_dir() {
        return extension == "egg-info"
            || BUILD_MARKERS
                .iter()
                .any(|marker| real.join(marker).exists());
    }
    if is_among(BUILD_EXTENSIONS, extension) {
        return true;
    }
    // A compiled program can be run, has no extension, and is no script.
    stamp.kind.is_file()
        && stamp.mode & 0o111 != 0
        && !path
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().contains(&b'.'))
        && !is_script(real)
}

fn is_script(path: &Path) -> bool {
    matches!(read_bytes(path, "", MAX_SCRIPT_BYTES), Ok(Some(bytes)) if bytes.starts_with(b"#!"))
}

/// The ignored paths that commands have made and that nobody else has changed, each with its latest
/// stamp. Their loss is no cause for a warning.
#[derive(Default)]
pub struct MadeByCommands(BTreeMap<PathBuf, FileStamp>);

impl MadeByCommands {
    pub fn add(&mut self, path: &Path, stamp: FileStamp) {
        self.0.insert(path.into(), stamp);
    }

    pub fn includes(&self, path: &Path) -> bool {
        path.ancestors().any(|part| self.0.contains_key(part))
    }

    /// What has changed between two commands holds someone's own work.
    pub fn forget_edited(&mut self, before_command: &IgnoredPaths) {
        self.0.retain(|path, stamp| {
            before_command
                .0
                .get(path)
                .is_some_and(|now| now.stamp == *stamp)
        });
    }
}
