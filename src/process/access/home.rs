//! Finds what of the home folder is closed to sandboxed commands and to reads that nobody approves.
//!
//! A list of files with credentials would always lack the next tool's. So every hidden entry is closed,
//! and only what builds need is opened.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{SYSTEM, caches, temporary_folders, toolchains};
use crate::config::{Folders, SandboxSettings, variable};
use crate::effect::Opening;
use crate::files::{entries_in, expand_home, read_authored};
use crate::secrets::{self, Origin, is_secret_file};
use crate::workspace::{self, Workspace};

/// Many programs keep their own folder in one of these, so none of them is ever a toolchain itself.
const SHARED_FOLDERS: [&str; 7] = [
    ".config",
    ".local",
    ".local/share",
    ".local/state",
    ".var",
    "Library",
    "Library/Application Support",
];
/// Each of these variables moves one of those.
const MOVED_BY: [(&str, &str); 4] = [
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
    ("XDG_CACHE_HOME", ".cache"),
];
const CREDENTIAL_NAMES: [&str; 6] = [
    "credential",
    "auth.",
    "token",
    "secret",
    "history",
    "session",
];
const SETTINGS_ENDINGS: [&str; 11] = [
    "config",
    "settings",
    "rc",
    ".conf",
    ".ini",
    ".json",
    ".properties",
    ".toml",
    ".xml",
    ".yaml",
    ".yml",
];

/// What is closed in the home folder.
#[derive(Default)]
pub struct ClosedHome {
    /// These are real paths.
    pub entries: Vec<PathBuf>,
    pub stand_ins: Vec<StandIn>,
}

/// A tool's settings without their tokens, and the variable by which the tool can be given them.
pub struct StandIn {
    pub variable: &'static str,
    pub text: String,
}

/// The real path of the home folder.
struct Home(PathBuf);

impl ClosedHome {
    /// The user has opened the places in `opened`, with any credentials in them. This blocks.
    pub fn find(project: &Workspace, folders: &Folders, opened: &[PathBuf]) -> Self {
        let Some(home) = workspace::home().map(Home) else {
            return Self::default();
        };
        let mut opened = real_paths(opened.iter().cloned());
        let own = [project.extent().top.clone()]
            .into_iter()
            .chain(project.outside_git_folder());
        let own = real_paths(own.chain(temporary_folders()).chain(folders.own()));
        // A project that holds the home folder opens none of its hidden entries.
        opened.extend(own.into_iter().filter(|path| !home.0.starts_with(path)));

        let toolchains = home.toolchains(project, folders);
        let open = BTreeSet::from_iter(toolchains.iter().chain(&opened).cloned());
        let mut entries = Vec::new();
        let hidden = real_paths(home.hidden_entries());
        for entry in &hidden {
            close_around(entry, &open, &home, &mut entries);
        }
        let is_hidden = |place: &&PathBuf| hidden.iter().any(|entry| place.starts_with(entry));
        let mut credentials = home.credentials_in(toolchains.iter().filter(is_hidden));
        credentials.retain(|file| !opened.iter().any(|place| file.starts_with(place)));
        let stand_ins = home.stand_ins(&credentials);
        entries.extend(credentials);
        Self { entries, stand_ins }
    }
}

impl Home {
    fn hidden_entries(&self) -> Vec<PathBuf> {
        let is_hidden = |name: &[u8]| {
            name.starts_with(b".") || (cfg!(target_os = "macos") && name == b"Library")
        };
        let hidden =
            entries_in(&self.0).filter(|entry| is_hidden(entry.file_name().as_encoded_bytes()));
        let moved = MOVED_BY
            .iter()
            .filter_map(|(name, _)| variable(name))
            .map(PathBuf::from);
        hidden
            .map(|entry| entry.path())
            .chain(moved.filter(|path| path.starts_with(&self.0)))
            .collect()
    }

    /// The paths in a list of `toolchains`, in their usual places and in those that variables name.
    fn listed(&self, list: &str) -> Vec<PathBuf> {
        let mut paths = Vec::from_iter(list.split(' ').map(|path| self.0.join(path)));
        for (name, usual) in MOVED_BY {
            let Some(folder) = variable(name) else {
                continue;
            };
            let inside = list
                .split(' ')
                .filter_map(|path| Path::new(path).strip_prefix(usual).ok());
            paths.extend(inside.map(|path| Path::new(&folder).join(path)));
        }
        paths
    }

    /// The real paths of all that is open because builds need it.
    fn toolchains(&self, project: &Workspace, folders: &Folders) -> BTreeSet<PathBuf> {
        // A link in the home folder may lead here, and must not close what every program needs.
        let mut places = Vec::from(SYSTEM.map(PathBuf::from));
        places.extend(["/dev", "/proc", "/sys"].map(PathBuf::from));
        for list in [
            toolchains::TOOLCHAINS,
            toolchains::SETTINGS,
            toolchains::SKILLS,
        ] {
            places.extend(self.listed(list));
        }
        let support = self.0.join("Library/Application Support");
        places.extend(
            toolchains::IN_APPLICATION_SUPPORT
                .split(' ')
                .map(|name| support.join(name)),
        );
        places.extend(
            toolchains::VARIABLES
                .split(' ')
                .filter_map(variable)
                .map(PathBuf::from),
        );
        places.extend(caches::all(project.root()));
        places.extend(project.git_places());
        places.extend(
            project
                .repository()
                .and_then(|repository| repository.hooks_folder()),
        );

        let path = std::env::var_os("PATH").unwrap_or_default();
        let mut with_programs = Vec::from_iter(std::env::split_paths(&path));
        with_programs = real_paths(with_programs);
        places.extend(with_programs.iter().map(|folder| self.toolchain_of(folder)));
        with_programs.retain(|folder| folder.starts_with(&self.0));
        // An installer or a manager of dotfiles leaves a link here, to a program in a folder of its own.
        with_programs.extend([folders.tools(), folders.config().join("skills")]);
        with_programs.extend(self.listed(toolchains::SKILLS));
        with_programs.push(project.root().join(".venv/bin"));
        for entry in with_programs.iter().flat_map(|folder| entries_in(folder)) {
            if entry.file_type().is_ok_and(|kind| kind.is_symlink())
                && let Ok(target) = dunce::canonicalize(entry.path())
                && let Some(folder) = target.parent()
            {
                places.push(if folder.ends_with("bin") {
                    self.toolchain_of(folder)
                } else {
                    target
                });
            }
        }
        let mut places = real_paths(places);
        places.retain(|place| !self.is_shared(place));
        BTreeSet::from_iter(places)
    }

    /// A program in `bin` needs the libraries beside that.
    fn toolchain_of(&self, programs: &Path) -> PathBuf {
        match programs.parent() {
            Some(parent)
                if (programs.ends_with("bin") || programs.ends_with("shims"))
                    && !self.is_shared(parent) =>
            {
                parent.into()
            }
            _ => programs.into(),
        }
    }

    fn is_shared(&self, folder: &Path) -> bool {
        self.0.starts_with(folder)
            || SHARED_FOLDERS
                .iter()
                .any(|shared| folder == self.0.join(shared))
    }

    /// The real paths of the credentials in these toolchains, and of the settings that have a token.
    fn credentials_in<'a>(&self, toolchains: impl Iterator<Item = &'a PathBuf>) -> Vec<PathBuf> {
        let mut credentials = self.listed(toolchains::CREDENTIALS);
        let mut settings = self.listed(toolchains::DEEPER_SETTINGS);
        for place in toolchains {
            if place.is_file() {
                settings.push(place.clone());
            } else if Self::keeps_settings(place) {
                for entry in entries_in(place) {
                    let name = entry.file_name().to_string_lossy().to_lowercase();
                    let has = |word: &&str| name.trim_start_matches('.').starts_with(word);
                    if SETTINGS_ENDINGS.iter().any(|ending| name.ends_with(ending))
                        && !CREDENTIAL_NAMES.iter().any(has)
                    {
                        settings.push(entry.path());
                    } else if CREDENTIAL_NAMES.iter().any(has)
                        || (is_secret_file(name.as_ref()) && !name.ends_with(".pem"))
                    {
                        credentials.push(entry.path());
                    }
                }
            }
        }
        credentials.extend(
            settings
                .into_iter()
                .filter(|file| text_with_token(file).is_some()),
        );
        real_paths(credentials)
    }

    /// A cache, a folder of programs and one of skills have entries of any name, such as `tokenizers`.
    fn keeps_settings(toolchain: &Path) -> bool {
        let name = toolchain.file_name().unwrap_or_default();
        let kinds = [".cache", "Caches", "bin", "lib", "include", "skills"];
        !kinds.iter().any(|kind| name == *kind)
    }

    fn stand_ins(&self, closed: &[PathBuf]) -> Vec<StandIn> {
        let stand_in = |(path, name): (&str, &'static str)| {
            let mut files = real_paths(self.listed(path)).into_iter();
            let file = files.find(|file| closed.contains(file) && variable(name).is_none())?;
            Some(StandIn {
                variable: name,
                text: without_tokens(&text_with_token(&file)?),
            })
        };
        toolchains::MOVABLE_SETTINGS
            .into_iter()
            .filter_map(stand_in)
            .collect()
    }
}

/// Closes all of a real path that is neither open nor on the way to something open.
fn close_around(real: &Path, open: &BTreeSet<PathBuf>, home: &Home, closed: &mut Vec<PathBuf>) {
    let is_open = |path: &Path| {
        home.0.starts_with(path) || path.ancestors().any(|folder| open.contains(folder))
    };
    let leads_to_open = |path: &Path| {
        let mut from_here = open.range(path.to_owned()..);
        from_here.next().is_some_and(|next| next.starts_with(path))
    };
    if is_open(real) {
        return;
    }
    if leads_to_open(real) {
        for entry in entries_in(real) {
            match entry.file_type() {
                Ok(kind) if kind.is_symlink() => {
                    // Only a link's target can be closed. One that holds something open is left so, which also ends a loop.
                    let target = real_paths([entry.path()]).into_iter();
                    closed
                        .extend(target.filter(|target| !is_open(target) && !leads_to_open(target)));
                }
                _ => close_around(&entry.path(), open, home, closed),
            }
        }
    } else {
        closed.push(real.into());
    }
}

fn real_paths(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let existing = paths
        .into_iter()
        .filter(|path| path.is_absolute() && path.exists());
    existing.flat_map(dunce::canonicalize).collect()
}

fn text_with_token(file: &Path) -> Option<String> {
    /// A larger file is a tool's data, and no setting that a person has made.
    const MAX_BYTES: u64 = 20_000;
    file.metadata()
        .ok()
        .filter(|found| found.len() <= MAX_BYTES)?;
    let text = read_authored(file).ok()??;
    has_token(&text).then_some(text)
}

fn has_token(text: &str) -> bool {
    !secrets::in_file(text, Origin::Elsewhere, "").is_empty()
}

/// An address stays without its password, so that the tool still asks the user's own mirror.
fn without_tokens(settings: &str) -> String {
    let lines = settings
        .split_inclusive('\n')
        .map(secrets::without_password);
    lines.filter(|line| !has_token(line)).collect()
}

/// The places that the user has opened to commands, for reading or for writing.
pub fn opened_in_home(settings: &SandboxSettings, openings: &[Opening]) -> Vec<PathBuf> {
    let configured = settings.readable.iter().chain(&settings.writable);
    let mut opened = Vec::from_iter(configured.map(|path| expand_home(path)));
    for opening in openings {
        if let Opening::Readable(path) | Opening::Folder(path) = opening {
            opened.push(path.clone());
        }
    }
    opened
}
