//! Finds the checks that a project's own files imply.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::Glob;

use super::knowledge::{KNOWLEDGE, KnownRunner, Sign, Way};
use super::settings::{parse_document, value_at};
use crate::files::{entries_in, read_authored};
use crate::process::installed;
use crate::workspace::Extent;

/// Each changed path has the checks of the nearest folder at or above it that has any. With no
/// paths, the project's own folder counts. The paths start at the project.
pub fn commands<'a>(extent: &Extent, changed: impl Iterator<Item = &'a Path>) -> Vec<String> {
    let mut starts = BTreeSet::new();
    for path in changed.filter_map(|path| extent.seen_from_top(path)) {
        starts.insert(folder_outside_tests(&path, extent.package()));
    }
    if starts.is_empty() {
        starts.insert(extent.package().into());
    }
    let mut commands = Vec::new();
    let mut seen = BTreeSet::new();
    for start in &starts {
        for folder in start.ancestors() {
            if !seen.insert(folder) {
                break;
            }
            let found = commands_in(folder, extent);
            if !found.is_empty() {
                commands.extend(found);
                break;
            }
        }
    }
    commands.sort();
    commands.dedup();
    commands
}

/// A project that lies among tests or installed packages is only their material. A path above the
/// project, such as a lock file, is checked with the project.
fn folder_outside_tests(path: &Path, package: &Path) -> PathBuf {
    let mut folder = package.to_owned();
    let inside = path
        .parent()
        .and_then(|parent| parent.strip_prefix(package).ok());
    for name in inside.into_iter().flatten() {
        let probe = Path::new(name).join("file");
        if KNOWLEDGE.tests.matches(&probe) || KNOWLEDGE.not_code.matches(&probe) {
            break;
        }
        folder.push(name);
    }
    folder
}

/// The folder starts at the top. The commands run in the project.
fn commands_in(folder: &Path, extent: &Extent) -> Vec<String> {
    let real = extent.top.join(folder);
    let runners = || KNOWLEDGE.runners.iter();
    let mut commands: Vec<String> = runners()
        .filter(|runner| shows_any(&runner.signs, &real))
        .filter_map(|runner| command_of(runner, folder, extent))
        .collect();
    if commands.is_empty() {
        let mut hinted = runners().filter(|runner| shows_any(&runner.hints, &real));
        commands.extend(hinted.find_map(|runner| command_of(runner, folder, extent)));
    }
    commands
}

fn command_of(runner: &KnownRunner, folder: &Path, extent: &Extent) -> Option<String> {
    // Whoever has started redraft in one package wants that package's check.
    let mut in_project = folder
        .ancestors()
        .take_while(|above| above.starts_with(extent.package()));
    let covering = in_project.find(|above| shows_any(&runner.covered_by, &extent.top.join(above)));
    let folder = covering.unwrap_or(folder);
    let command = runner
        .ways
        .iter()
        .find_map(|way| fit(way, folder, &extent.top))?;
    let from_project = extent.seen_from_project(folder);
    if from_project.components().next().is_none() {
        return Some(command);
    }
    let shown = from_project
        .to_str()?
        .replace(std::path::MAIN_SEPARATOR, "/");
    let shown = shown.trim_end_matches('/');
    // A name that starts with a dash would be taken for an option.
    let safe = if shown.starts_with('-') { "./" } else { "" };
    Some(format!(
        "cd {safe}{} && {command}",
        shlex::try_quote(shown).ok()?
    ))
}

/// Returns the way's command if it is right for this folder.
fn fit(way: &Way, folder: &Path, top: &Path) -> Option<String> {
    if way
        .here
        .as_ref()
        .is_some_and(|sign| !shows(sign, &top.join(folder)))
    {
        return None;
    }
    let mut command = way.command.clone();
    if let Some(name) = &way.above {
        let levels = folder.ancestors().position(|above| {
            let path = top.join(above).join(name);
            path.exists() && way.holding.as_ref().is_none_or(|sign| shows(sign, &path))
        })?;
        let up = match levels {
            0 if !command.starts_with("{above}/") => "./".into(),
            _ => "../".repeat(levels),
        };
        command = command.replace("{above}", &format!("{up}{name}"));
    }
    let is_installed = |program: &String| installed(program.as_ref()).is_some();
    way.programs.iter().all(is_installed).then_some(command)
}

fn shows_any(signs: &[Sign], folder: &Path) -> bool {
    signs.iter().any(|sign| shows(sign, folder))
}

fn shows(sign: &Sign, folder: &Path) -> bool {
    let (inside, name) = sign.file.rsplit_once('/').unwrap_or(("", &sign.file));
    let folder = folder.join(inside);
    if !name.contains(['*', '{']) {
        return fits(sign, &folder.join(name));
    }
    let glob = Glob::new(name)
        .expect("the tests have read it")
        .compile_matcher();
    entries_in(&folder).any(|entry| glob.is_match(entry.file_name()) && fits(sign, &entry.path()))
}

fn fits(sign: &Sign, file: &Path) -> bool {
    if sign.key.is_none() && sign.with.is_none() && sign.without.is_none() {
        return file.is_file();
    }
    let Ok(Some(mut text)) = read_authored(file) else {
        return false;
    };
    if let Some(key) = &sign.key {
        match parse_document(file, &text)
            .as_ref()
            .and_then(|document| value_at(document, key))
        {
            Some(value) => text = value.to_string(),
            None => return false,
        }
    }
    sign.with
        .as_ref()
        .is_none_or(|with| with.regex().is_match(&text))
        && !sign
            .without
            .as_ref()
            .is_some_and(|without| without.regex().is_match(&text))
}
