//! Finds what a stage has installed outside the project. That goes with the stage, so the user has
//! to install it again.

use std::collections::BTreeSet;
use std::path::Path;

use super::folder::StageFolder;
use crate::files::visit_below;

/// Each row has a folder of a cache that holds installs, and the command that makes them.
const INSTALLS: [(&str, &str); 6] = [
    ("virtualenvs", "poetry install"),
    ("ms-playwright", "playwright install"),
    ("Cypress", "cypress install"),
    ("puppeteer", "puppeteer browsers install"),
    ("pre-commit", "pre-commit install-hooks"),
    ("renv", "Rscript -e 'renv::restore()'"),
];
/// The folders of those rows lie no deeper in a cache than this.
const MAX_DEPTH: usize = 2;

pub fn to_repeat(folder: &StageFolder) -> Vec<String> {
    let mut commands = BTreeSet::new();
    for cache in folder.own_caches() {
        visit_below(&cache, &mut |path, found| {
            let known = INSTALLS.iter().find(|(name, _)| path.ends_with(name));
            if let Some((_, command)) = known.filter(|_| found.is_dir() && has_install(path)) {
                commands.insert(format!("`{command}`"));
            }
            known.is_none() && path.iter().count() < cache.iter().count() + MAX_DEPTH
        });
    }
    let sentence = |command: &String| {
        format!(
            "The stage has installed something outside the project, which is not applied: run {command} again."
        )
    };
    commands.iter().map(sentence).collect()
}

/// Merely to use an environment writes bytecode and lock files into it.
fn has_install(folder: &Path) -> bool {
    let mut has_content = false;
    visit_below(folder, &mut |path, found| {
        has_content |= found.is_file() && found.len() > 0 && !path.ends_with("db.db");
        !has_content && !path.ends_with("__pycache__")
    });
    has_content
}
