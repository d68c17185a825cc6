//! Holds the rules for the paths that are no sources. None of them is ever asked about.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::path_plan::PathPlan;
use crate::files::Node;
use crate::history::git::{GitFiles, GitPlan};
use crate::recording::{git_file, is_shortened};
use crate::text::count;
use crate::tree::{Conflict, FileState, Rebased, show_relative};
use crate::workspace::GitFile;

/// What is done with a path that would change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    /// It changes, unless later work is in the way and the user keeps that.
    Usual,
    Forced,
    /// It stays, and nothing has to be said.
    Skipped,
    /// It stays, since it has changed again.
    Outdated,
}

pub fn rule_for(path: &Path, rebased: &Rebased, git: &GitPlan) -> Rule {
    let unless_outdated = match rebased.conflict {
        Some(Conflict::Content) => Rule::Outdated,
        Some(Conflict::Mode) | None => Rule::Forced,
    };
    let Some((file, folder)) = git_file(path, rebased.area).zip(rebased.area.folder(path)) else {
        return if rebased.area.is_source() {
            Rule::Usual
        } else {
            unless_outdated
        };
    };
    let is_missing = rebased.present == FileState::Absent;
    match (git.files_of(folder), file) {
        (GitFiles::All { .. }, _) => Rule::Forced,
        (_, GitFile::Object) if is_missing => Rule::Forced,
        (GitFiles::Objects, _) => Rule::Skipped,
        (_, GitFile::Log)
            if rebased.conflict.is_none()
                && is_shortened(&rebased.wanted, &rebased.present)
                && !rebased.present.is_folder() =>
        {
            Rule::Forced
        }
        // Git takes a folder without `refs/` for no repository.
        (_, GitFile::Data) if is_missing && rebased.wanted.is_folder() => Rule::Forced,
        (_, GitFile::Setting) | (GitFiles::BesideData, GitFile::Progress) => unless_outdated,
        _ => Rule::Skipped,
    }
}

/// The folders of build output, or of git's, that cannot go back whole.
#[derive(Default)]
pub struct PartlyLeft {
    pub built_again: BTreeSet<PathBuf>,
    pub without_copies: BTreeSet<PathBuf>,
}

impl PartlyLeft {
    /// Half of a new install beside half of the old one would be worse than either. So where copies
    /// are missing, nothing that is there is removed or replaced.
    pub fn leaves(&self, path: &Path, plan: &PathPlan) -> bool {
        let folder = plan.rebased.area.folder(path);
        plan.present != Node::Absent
            && folder.is_some_and(|folder| self.without_copies.contains(folder))
    }

    pub fn describe(&self) -> impl Iterator<Item = String> {
        let line = |why| {
            move |folder: &PathBuf| format!("{}, wholly or in part ({why})", show_relative(folder))
        };
        let built_again = self.built_again.iter().map(line("it has changed since"));
        built_again.chain(
            self.without_copies
                .iter()
                .map(line("there was no room to keep all of it")),
        )
    }
}

/// One line for each folder that goes back as one.
pub fn describe_folders(paths: &BTreeMap<PathBuf, PathPlan>) -> Vec<String> {
    let mut files: BTreeMap<&Path, usize> = BTreeMap::new();
    for (path, plan) in paths {
        if let Some(folder) = plan.rebased.area.folder(path) {
            let is_file = !plan.present.is_folder() && !plan.wanted.is_folder();
            *files.entry(folder).or_default() += usize::from(is_file);
        }
    }
    let line = |(folder, files): (&Path, usize)| match paths.get(folder) {
        Some(plan) if !plan.present.is_folder() && !plan.wanted.is_folder() => {
            plan.describe(folder)
        }
        Some(plan) => format!("{} ({})", plan.describe(folder), count(files, "file")),
        None => format!(
            "restored  {} in {}/",
            count(files, "file"),
            show_relative(folder)
        ),
    };
    files.retain(|folder, files| *files > 0 || paths.contains_key(*folder));
    files.into_iter().map(line).collect()
}
