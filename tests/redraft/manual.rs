//! Holds the manual to its links, its length and the tests that it names.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<PathBuf> {
    let mut pages = walk(&root().join("docs"));
    pages.retain(|path| path.extension().is_some_and(|ending| ending == "md"));
    pages.push(root().join("README.md"));
    pages
}

fn text_of(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

/// The parts of a text that stand between these two marks.
fn between<'a>(text: &'a str, start: &'a str, end: &'a str) -> impl Iterator<Item = &'a str> {
    let rests = text.split(start).skip(1);
    rests.filter_map(move |rest| Some(rest.split_once(end)?.0))
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    text_of(page).lines().any(|line| {
        let heading = line.trim_start_matches('#').trim().to_lowercase();
        line.starts_with('#') && heading.replace(' ', "-").replace([',', '\''], "") == anchor
    })
}

#[test]
fn each_link_leads_somewhere() {
    let others = ["CHANGELOG.md", "CONTRIBUTING.md"].map(|name| root().join(name));
    for page in pages().into_iter().chain(others) {
        let text = text_of(&page);
        for link in between(&text, "](", ")").filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => page.clone(),
                file => page.with_file_name(file),
            };
            assert!(
                target.exists() && (anchor.is_empty() || has_heading(&target, anchor)),
                "{link} in {}",
                page.display()
            );
        }
    }
}

#[test]
fn it_stays_short() {
    let words_in = |page: &PathBuf| text_of(page).split_whitespace().count();
    let words: usize = pages().iter().map(words_in).sum();
    assert!(words <= 19_000, "{words} words");
}

#[test]
fn each_claim_of_the_readme_has_tests() {
    let mut sources = walk(&root().join("tests/redraft"));
    sources.retain(|path| path.is_file());
    let sources: String = sources.iter().map(|path| text_of(path)).collect();
    let readme = text_of(&root().join("README.md"));
    let table = text_of(&root().join("docs/testing.md"));
    let claims = Vec::from_iter(between(&readme, "- **", "**"));
    assert!(!claims.is_empty());
    for claim in claims {
        let start = format!("| {claim} | ");
        let tests = between(&table, &start, " |").next().expect(claim);
        for test in tests.split(", ") {
            let definition = format!("fn {}()", test.trim_matches('`'));
            assert!(sources.contains(&definition), "{test}");
        }
    }
}
