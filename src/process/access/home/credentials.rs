//! Finds the credentials inside toolchains, and makes copies of settings without their tokens.

use std::path::{Path, PathBuf};

use super::folder::{Home, existing_real_paths};
use super::lists;
use crate::config::variable;
use crate::files::{entries_in, read_authored};
use crate::secrets::{self, Origin, is_secret_file};
use crate::workspace::{GitConfig, Workspace};

const IN_NAMES_OF_CREDENTIALS: [&str; 7] = [
    "credential",
    "auth.",
    "token",
    "secret",
    "principal",
    "history",
    "session",
];
const SETTINGS_ENDINGS: [&str; 13] = [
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
    ".gradle",
    ".kts",
];
/// A cache, a folder of programs and one of skills have entries of any name, such as `tokenizers`.
const WITHOUT_SETTINGS: [&str; 6] = [".cache", "Caches", "bin", "lib", "include", "skills"];
/// A larger file is a tool's data, and no setting that a person has made.
const MAX_SETTINGS_BYTES: u64 = 20_000;

/// A tool's settings without their tokens, and the variable by which the tool can be given them.
pub struct StandIn {
    pub variable: &'static str,
    pub text: String,
}

/// The real paths of the credentials in these toolchains, and of the settings that have a token.
pub fn find<'a>(toolchains: impl Iterator<Item = &'a PathBuf>, home: &Home) -> Vec<PathBuf> {
    let mut credentials = home.listed(lists::CREDENTIALS);
    let mut settings = Vec::new();
    for place in toolchains
        .cloned()
        .chain(home.listed(lists::DEEPER_SETTINGS))
    {
        if place.is_file() {
            settings.push(place);
            continue;
        }
        if WITHOUT_SETTINGS.iter().any(|name| place.ends_with(name)) {
            continue;
        }
        for entry in entries_in(&place) {
            let name = entry.file_name().to_string_lossy().to_lowercase();
            if IN_NAMES_OF_CREDENTIALS
                .iter()
                .any(|word| name.contains(word))
            {
                credentials.push(entry.path());
            } else if is_secret_file(name.as_ref())
                || SETTINGS_ENDINGS.iter().any(|ending| name.ends_with(ending))
            {
                settings.push(entry.path());
            }
        }
    }
    credentials.extend(
        settings
            .into_iter()
            .filter(|file| text_with_token(file).is_some()),
    );
    existing_real_paths(credentials)
}

pub fn stand_ins(closed: &[PathBuf], home: &Home, project: &Workspace) -> Vec<StandIn> {
    let stand_in = |(path, name): (&str, &'static str)| {
        let mut files = existing_real_paths(home.listed(path)).into_iter();
        let file = files.find(|file| closed.contains(file) && variable(name).is_none())?;
        Some(StandIn {
            variable: name,
            text: without_tokens(&text_with_token(&file)?),
        })
    };
    let mut stand_ins = Vec::from_iter(lists::MOVABLE_SETTINGS.into_iter().filter_map(stand_in));
    // Git fails on any file that it cannot include, so one copy stands for them all.
    if existing_real_paths(project.git_places())
        .iter()
        .any(|file| closed.contains(file))
    {
        let git_folder = project.repository().map(|found| found.git_folder.as_path());
        let text = without_tokens(&GitConfig::users_text(git_folder));
        stand_ins.push(StandIn {
            variable: "GIT_CONFIG_GLOBAL",
            text,
        });
    }
    stand_ins
}

fn text_with_token(file: &Path) -> Option<String> {
    file.metadata()
        .ok()
        .filter(|found| found.len() <= MAX_SETTINGS_BYTES)?;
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
