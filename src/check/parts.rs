//! Tells a change's code from its tests, and so makes the trees that a check runs on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::knowledge::KNOWLEDGE;
use super::report::RunOn;
use super::rust_tests::Halves;
use super::settings::{self, Altered, is_script_of_check, parse_document, value_at, words_in};
use crate::config::PathPatterns;
use crate::files::{Node, read_authored};
use crate::text::file::TextFile;
use crate::tree::show_relative;

/// Each changed path, from the project's folder, with the project's version and the new one.
pub type Changes = BTreeMap<PathBuf, (Node, Node)>;

/// A change, sorted by what each path is to its tests. The lists hold paths as they are shown.
#[derive(Default)]
pub struct Parts {
    /// These tests were there before, and are changed or gone. Each comes with its old text.
    pub edited_tests: BTreeMap<String, String>,
    /// These are new, or define a test or make an assertion that is.
    pub added_tests: Vec<String>,
    /// These have only grown in another way.
    pub longer_tests: Vec<String>,
    /// These alter what a check runs.
    pub settings: Vec<String>,
    /// In these files, tests have changed that cannot be parted from the code.
    pub unparted: Vec<String>,
    pub has_code: bool,
    result: BTreeMap<PathBuf, Node>,
    with_old_tests: BTreeMap<PathBuf, Node>,
    with_old_code: BTreeMap<PathBuf, Node>,
}

/// One changed path that is no folder.
struct FileChange<'a> {
    path: &'a Path,
    old: &'a Node,
    new: &'a Node,
    /// The texts are empty for what is absent or no text.
    old_text: String,
    new_text: String,
}

impl Parts {
    /// `root` is the project's folder, and `tests` what the user says its tests are.
    pub fn of(
        changes: &Changes,
        commands: &[String],
        tests: Option<&PathPatterns>,
        root: &Path,
    ) -> Self {
        let words = words_of_checks(commands, root);
        let mut parts = Self::default();
        for (path, (old, new)) in changes {
            parts.result.insert(path.clone(), new.clone());
            // A folder comes with the files in it, and installed packages serve old code as well.
            let is_file = |node: &Node| matches!(node, Node::File { .. } | Node::Link(_));
            if !is_file(old) && !is_file(new) {
                if *new != Node::Absent {
                    parts.with_old_code.insert(path.clone(), new.clone());
                    parts.with_old_tests.insert(path.clone(), new.clone());
                }
                continue;
            }
            let change = FileChange {
                path,
                old,
                new,
                old_text: text_of(old),
                new_text: text_of(new),
            };
            let is_test = tests.unwrap_or(&KNOWLEDGE.tests).matches(path);
            let (with_old_tests, with_old_code) = parts.sort(&change, is_test, &words);
            parts.with_old_tests.insert(path.clone(), with_old_tests);
            parts.with_old_code.insert(path.clone(), with_old_code);
        }
        parts
    }

    /// What a run of this kind has in the place of the project's own files.
    pub fn tree(&self, on: RunOn) -> BTreeMap<PathBuf, Node> {
        match on {
            RunOn::Result => self.result.clone(),
            RunOn::Project => BTreeMap::new(),
            RunOn::OldTests => self.with_old_tests.clone(),
            RunOn::NewTests => self.with_old_code.clone(),
        }
    }

    /// Whether every test that the project has is still there, and is still run.
    pub fn has_same_tests(&self) -> bool {
        self.edited_tests.is_empty() && self.settings.is_empty()
    }

    /// The changed files behind these old tests. A name that no file has may come from any of them.
    pub fn behind_old_tests(&self, names: &[&str]) -> Vec<String> {
        let tests = &self.edited_tests;
        let is_found = |name: &&str| tests.values().any(|text| text.contains(name));
        let are_all_found = !names.is_empty() && names.iter().all(is_found);
        let mut paths = self.settings.clone();
        for (path, text) in tests {
            if !are_all_found || names.iter().any(|name| text.contains(name)) {
                paths.push(path.clone());
            }
        }
        paths
    }

    /// Lists the path, and returns its version beside the old tests and that beside the old code.
    fn sort(&mut self, change: &FileChange<'_>, is_test: bool, words: &[String]) -> (Node, Node) {
        let FileChange {
            path,
            old_text,
            new_text,
            ..
        } = change;
        let (old, new) = (change.old.clone(), change.new.clone());
        let shown = show_relative(path);
        let is_script = !is_test && old != Node::Absent && is_script_of_check(path, words);
        let altered = settings::altered(path, old_text, new_text, words);
        if let Some(altered) = altered.or(is_script.then_some(Altered::WholeFile)) {
            self.settings.push(shown);
            return match altered {
                Altered::WholeFile => (old, new),
                Altered::Settings(text) => (with_text(&new, text), new),
            };
        }
        if is_test {
            if old != Node::Absent {
                self.note_tests(shown, old_text, new_text);
            } else if !new_text.trim().is_empty() {
                self.added_tests.push(shown);
            }
            return (old, new);
        }
        if KNOWLEDGE.not_code.matches(path) {
            return (new.clone(), new);
        }
        let is_rust = path.extension().is_some_and(|extension| extension == "rs");
        if is_rust && !old_text.is_empty() && !new_text.is_empty() {
            return self.sort_rust(change);
        }
        self.note_code(shown, old_text, new_text);
        (new, old)
    }

    fn sort_rust(&mut self, change: &FileChange<'_>) -> (Node, Node) {
        let shown = show_relative(change.path);
        let (old, new) = (Halves::of(&change.old_text), Halves::of(&change.new_text));
        if old.code.trim() != new.code.trim() {
            self.note_code(shown.clone(), &old.code, &new.code);
        }
        if old.tests.trim() == new.tests.trim() {
            return (change.new.clone(), change.old.clone());
        }
        if old.tests.is_empty() {
            self.added_tests
                .extend(has_more_tests("", &new.tests).then_some(shown));
        } else {
            self.note_tests(shown, &old.tests, &new.tests);
        }
        (
            with_text(change.new, format!("{}\n{}\n", new.code, old.tests)),
            with_text(change.new, format!("{}\n{}\n", old.code, new.tests)),
        )
    }

    fn note_tests(&mut self, shown: String, old: &str, new: &str) {
        self.edited_tests.insert(shown.clone(), old.into());
        if has_more_tests(old, new) {
            self.added_tests.push(shown);
        } else if new.len() > old.len() {
            self.longer_tests.push(shown);
        }
    }

    fn note_code(&mut self, shown: String, old: &str, new: &str) {
        self.has_code = true;
        let inside = &KNOWLEDGE.test_inside_code;
        if inside.parts_of(old) != inside.parts_of(new) {
            self.unparted.push(shown);
        }
    }
}

fn has_more_tests(old: &str, new: &str) -> bool {
    let known = KNOWLEDGE.test_definition.parts_of(old);
    let defined = KNOWLEDGE.test_definition.parts_of(new);
    let assertions = |text| KNOWLEDGE.assertion.parts_of(text).len();
    defined.iter().any(|test| !known.contains(test)) || assertions(new) > assertions(old)
}

/// The words of the checks, and of the project's scripts that those start.
fn words_of_checks(commands: &[String], root: &Path) -> Vec<String> {
    let mut words = Vec::from_iter(commands.iter().flat_map(|command| words_in(command)));
    let read = |name| {
        read_authored(&root.join(name))
            .ok()
            .flatten()
            .unwrap_or_default()
    };
    let mut scripts = String::new();
    for word in &words {
        match word.as_str() {
            "make" => scripts += &read("Makefile"),
            "just" => scripts += &read("justfile"),
            "npm" | "pnpm" | "yarn" | "bun" => {
                let manifest = parse_document("package.json".as_ref(), &read("package.json"));
                let test = manifest
                    .as_ref()
                    .and_then(|manifest| value_at(manifest, "scripts.test"));
                scripts.extend(test.map(ToString::to_string));
            }
            _ => {}
        }
    }
    words.extend(words_in(&scripts));
    words
}

fn text_of(node: &Node) -> String {
    let file = node
        .bytes()
        .and_then(|bytes| TextFile::decode(bytes.to_vec()));
    file.map(|file| file.view().text().into())
        .unwrap_or_default()
}

fn with_text(file: &Node, text: String) -> Node {
    match file {
        Node::File { mode, .. } => Node::File {
            bytes: Arc::new(text.into_bytes()),
            mode: *mode,
        },
        other => other.clone(),
    }
}
