//! Finds what builds need of the home folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::folder::{Home, existing_real_paths};
use super::lists;
use crate::config::{Folders, variable};
use crate::files::entries_in;
use crate::process::access::caches;
use crate::workspace::{GitConfig, Workspace};

/// Returns real paths.
pub fn find(home: &Home, project: &Workspace, folders: &Folders) -> BTreeSet<PathBuf> {
    // A command could put a link in such a place, and so open whatever that leads to.
    let is_fixed = |path: &PathBuf| {
        let is_in_project = path.starts_with(&project.extent().top) && !project.holds_home();
        !is_in_project
            && !path
                .parent()
                .is_some_and(|above| above.starts_with(home.0.join(".cache")))
    };
    let mut places = listed(home);
    places.extend(caches::all(project.root()));
    places.extend(project.git_places());
    places.extend(GitConfig::outside_repositories().hooks_folder());
    places.retain(is_fixed);

    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut with_programs = existing_real_paths(std::env::split_paths(&path).filter(is_fixed));
    places.extend(
        with_programs
            .iter()
            .map(|folder| toolchain_of(folder, home)),
    );
    with_programs.retain(|folder| folder.starts_with(&home.0));
    with_programs.extend([folders.tools(), folders.config().join("skills")]);
    with_programs.extend(home.listed(lists::SKILLS));
    places.extend(
        with_programs
            .iter()
            .flat_map(|folder| linked_from(folder, home)),
    );

    let places = existing_real_paths(places).into_iter();
    places.filter(|place| !home.is_shared(place)).collect()
}

fn listed(home: &Home) -> Vec<PathBuf> {
    let mut places = [lists::TOOLCHAINS, lists::SETTINGS, lists::SKILLS]
        .map(|list| home.listed(list))
        .concat();
    let support = home.0.join("Library/Application Support");
    places.extend(
        lists::IN_APPLICATION_SUPPORT
            .split(' ')
            .map(|name| support.join(name)),
    );
    places.extend(
        lists::VARIABLES
            .split(' ')
            .filter_map(variable)
            .map(PathBuf::from),
    );
    places
}

/// An installer or a manager of dotfiles leaves a link to a program that has a folder of its own.
fn linked_from(folder: &Path, home: &Home) -> Vec<PathBuf> {
    let links =
        entries_in(folder).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
    let with_libraries = |target: PathBuf| match target.parent() {
        Some(programs) if programs.ends_with("bin") => toolchain_of(programs, home),
        _ => target,
    };
    let targets = existing_real_paths(links.map(|link| link.path()));
    targets.into_iter().map(with_libraries).collect()
}

/// A program in `bin` needs the libraries beside that.
fn toolchain_of(programs: &Path, home: &Home) -> PathBuf {
    let has_usual_name = programs.ends_with("bin") || programs.ends_with("shims");
    match programs.parent() {
        Some(parent) if has_usual_name && !home.is_shared(parent) => parent.into(),
        _ => programs.into(),
    }
}
