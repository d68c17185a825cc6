//! Finds the checks that a project's own files imply.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use globset::Glob;

use super::knowledge::{KNOWLEDGE, KnownRunner, Sign, Way};
use super::parts::Changes;
use super::settings::{parse_document, value_at};
use crate::files::{entries_in, read_authored};
use crate::process::installed;
use crate::tree::show_relative;
use crate::workspace::Extent;

/// The checks of one change, and the changed code that none of them is known to cover.
pub struct Implied {
    pub commands: Vec<String>,
    pub uncovered: Vec<String>,
}

/// The project's own checks always run, since any change may break them. Each changed path also
/// brings those of the nearest package that it lies in.
pub fn for_changes(extent: &Extent, changes: &Changes) -> Implied {
    let own = projects_own(extent);
    let mut implied = Implied {
        commands: own.clone(),
        uncovered: Vec::new(),
    };
    let mut by_folder = BTreeMap::new();
    for (path, (old, new)) in changes {
        let folder = folder_to_search(path, changes);
        let found = by_folder.entry(folder).or_insert_with_key(|folder| {
            let mut below = nearest_below_project(folder, extent, strong_commands_in);
            if below.is_empty() && own.is_empty() {
                below = nearest_below_project(folder, extent, weak_commands_in);
            }
            implied.commands.extend(below.iter().cloned());
            !below.is_empty() || !own.is_empty()
        });
        let is_code = new.bytes().or(old.bytes()).is_some() && !KNOWLEDGE.not_code.matches(path);
        if is_code && !*found {
            implied.uncovered.push(show_relative(path));
        }
    }
    implied.commands.sort();
    implied.commands.dedup();
    implied
}

/// The checks of the project's folder, or else of the nearest one above it in the repository.
fn projects_own(extent: &Extent) -> Vec<String> {
    for folder in extent.package().ancestors() {
        for commands_in in [strong_commands_in, weak_commands_in] {
            let commands = commands_in(folder, extent);
            if !commands.is_empty() {
                return commands;
            }
        }
    }
    Vec::new()
}

/// The folder starts at the project.
fn nearest_below_project(
    folder: &Path,
    extent: &Extent,
    commands_in: fn(&Path, &Extent) -> Vec<String>,
) -> Vec<String> {
    let folders = folder.ancestors().filter(|folder| *folder != Path::new(""));
    let mut found = folders.map(|folder| commands_in(&extent.package().join(folder), extent));
    found
        .find(|commands| !commands.is_empty())
        .unwrap_or_default()
}

/// A package that lies among tests or installed packages is only their material, and one that the
/// change removes cannot be tested. A path above the project is checked with the project.
fn folder_to_search(path: &Path, changes: &Changes) -> PathBuf {
    let mut folder = PathBuf::new();
    for name in path.parent().into_iter().flatten() {
        let as_folder = Path::new(name).join("file");
        let is_material =
            KNOWLEDGE.tests.matches(&as_folder) || KNOWLEDGE.not_code.matches(&as_folder);
        let is_removed = changes
            .get(&folder.join(name))
            .is_some_and(|(_, new)| !new.is_folder());
        if name == ".." || is_material || is_removed {
            break;
        }
        folder.push(name);
    }
    folder
}

/// The folder starts at the top. The commands run in the project.
fn strong_commands_in(folder: &Path, extent: &Extent) -> Vec<String> {
    let by_signs = commands_by(|runner| &runner.signs, folder, extent);
    if !by_signs.is_empty() {
        return by_signs;
    }
    let mut by_hints = commands_by(|runner| &runner.hints, folder, extent);
    by_hints.truncate(1);
    by_hints
}

fn weak_commands_in(folder: &Path, extent: &Extent) -> Vec<String> {
    commands_by(|runner| &runner.weak_hints, folder, extent)
}

fn commands_by(signs: fn(&KnownRunner) -> &[Sign], folder: &Path, extent: &Extent) -> Vec<String> {
    let runners = KNOWLEDGE.runners.iter();
    let shown = runners.filter(|runner| shows_any(signs(runner), &extent.top.join(folder)));
    shown
        .filter_map(|runner| command_of(runner, folder, extent))
        .collect()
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
