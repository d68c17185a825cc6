//! Tells a change's code from its tests, and so makes the trees that a check runs on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::knowledge::KNOWLEDGE;
use super::report::RunOn;
use super::rust_tests::Halves;
use super::settings::{self, Altered, is_script_of_check, words_of_checks};
use crate::config::PathPatterns;
use crate::files::{Node, has_extension};
use crate::text::file::TextFile;
use crate::tree::show_relative;

/// Each changed path, from the project's folder, with the project's version and the new one.
pub type Changes = BTreeMap<PathBuf, (Node, Node)>;

/// Whether a file is neither a test nor a document, as far as its path tells.
pub fn is_program_code(path: &Path) -> bool {
    !KNOWLEDGE.tests.matches(path) && !KNOWLEDGE.not_code.matches(path)
}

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
    /// The code or a test has gained a call that may end the process with 0.
    pub adds_exit: bool,
    /// The new text of all tests that have changed.
    new_tests: String,
    /// What the change has made of each file with tests.
    tests: BTreeMap<PathBuf, Tests>,
    changes: Changes,
    mixed: BTreeMap<PathBuf, Mixed>,
}

/// The tests in one file.
enum Tests {
    WholeFile,
    /// This text stands below the code.
    InRust(String),
}

/// What one path holds in the two runs that mix old and new.
struct Mixed {
    on_old_tests: Node,
    on_new_tests: Node,
}

impl Mixed {
    fn test(old: &Node, new: &Node) -> Self {
        Self {
            on_old_tests: old.clone(),
            on_new_tests: new.clone(),
        }
    }

    fn code(old: &Node, new: &Node) -> Self {
        Self::test(new, old)
    }

    fn always(version: &Node) -> Self {
        Self::test(version, version)
    }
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
        changes: Changes,
        commands: &[String],
        tests: Option<&PathPatterns>,
        root: &Path,
    ) -> Self {
        let words = words_of_checks(commands, root);
        let mut parts = Self::default();
        for (path, (old, new)) in &changes {
            let is_file = |node: &Node| matches!(node, Node::File { .. } | Node::Link(_));
            let mixed = if is_file(old) || is_file(new) {
                let change = FileChange {
                    path,
                    old,
                    new,
                    old_text: text_of(old),
                    new_text: text_of(new),
                };
                parts.add(
                    &change,
                    tests.unwrap_or(&KNOWLEDGE.tests).matches(path),
                    &words,
                )
            } else {
                // Either side may need a folder or an installed package, so both runs have it.
                Mixed::always(if *new == Node::Absent { old } else { new })
            };
            parts.mixed.insert(path.clone(), mixed);
        }
        Self { changes, ..parts }
    }

    /// What a run of this kind has at each changed path.
    pub fn tree(&self, on: RunOn) -> BTreeMap<PathBuf, Node> {
        let mut tree = BTreeMap::new();
        for (path, (old, new)) in &self.changes {
            let version = match on {
                RunOn::Result | RunOn::OthersTests => new,
                RunOn::Project => old,
                RunOn::OldTests => &self.mixed[path].on_old_tests,
                RunOn::NewTests => &self.mixed[path].on_new_tests,
            };
            tree.insert(path.clone(), version.clone());
        }
        tree
    }

    pub fn has_new_tests(&self) -> bool {
        !self.added_tests.is_empty() || !self.longer_tests.is_empty()
    }

    /// The result of this change, with another one's version of each test that it has changed.
    pub fn tree_with_tests_of(&self, other: &Self) -> BTreeMap<PathBuf, Node> {
        let mut tree = self.tree(RunOn::Result);
        for (path, tests) in &other.tests {
            let (old, theirs) = &other.changes[path];
            let own = tree.get(path).unwrap_or(old);
            let file = match tests {
                Tests::WholeFile if *theirs == Node::Absent => continue,
                Tests::WholeFile => theirs.clone(),
                Tests::InRust(tests) => with_text(
                    own,
                    format!("{}\n{tests}\n", Halves::of(&text_of(own)).code),
                ),
            };
            tree.insert(path.clone(), file);
            for folder in path.ancestors().skip(1) {
                if let Some((_, made)) = other.changes.get(folder) {
                    tree.insert(folder.into(), made.clone());
                }
            }
        }
        tree
    }

    /// Whether every test that the project has is still there, and is still run.
    pub fn has_same_tests(&self) -> bool {
        self.edited_tests.is_empty() && self.settings.is_empty()
    }

    /// Whether this change has added a test of this name, as far as its text tells.
    pub fn adds_test(&self, name: &str) -> bool {
        self.new_tests.contains(name) && !self.edited_tests.values().any(|old| old.contains(name))
    }

    /// Whether this is a changed file of tests, and is meant to give Node's runner one.
    pub fn has_node_tests_in(&self, file: &Path) -> bool {
        let paths = self.tests.keys().filter(|path| file.ends_with(path));
        let mut texts = paths.map(|path| text_of(&self.changes[path].1));
        let definition = KNOWLEDGE.test_definition.regex();
        let call = KNOWLEDGE.call_with_name_and_function.regex();
        texts.any(|text| {
            definition.is_match(&text) || (text.contains("node:test") && call.is_match(&text))
        })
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

    /// Puts the file on the lists that it belongs to.
    fn add(&mut self, change: &FileChange<'_>, is_test: bool, words: &BTreeSet<String>) -> Mixed {
        let FileChange {
            path,
            old,
            new,
            old_text,
            new_text,
        } = change;
        let shown = show_relative(path);
        let is_new = **old == Node::Absent;
        let is_script = !is_test && !is_new && is_script_of_check(path, words);
        let altered = settings::altered(path, old_text, new_text, words);
        if let Some(altered) = altered.or(is_script.then_some(Altered::WholeFile)) {
            self.settings.push(shown);
            return match altered {
                Altered::WholeFile => Mixed::test(old, new),
                Altered::Settings(text) => Mixed::test(&with_text(new, text), new),
            };
        }
        if is_test {
            self.note_exits(change);
            self.new_tests += new_text;
            self.tests.insert(path.to_path_buf(), Tests::WholeFile);
            if !is_new {
                self.note_tests(shown, old_text, new_text);
            } else if !new_text.trim().is_empty() {
                self.added_tests.push(shown);
            }
            return Mixed::test(old, new);
        }
        if KNOWLEDGE.not_code.matches(path) {
            return Mixed::always(new);
        }
        if has_extension(path, &["rs"]) && !old_text.is_empty() && !new_text.is_empty() {
            return self.add_rust(change);
        }
        self.note_exits(change);
        self.note_code(shown, old_text, new_text);
        Mixed::code(old, new)
    }

    fn add_rust(&mut self, change: &FileChange<'_>) -> Mixed {
        let shown = show_relative(change.path);
        let (old, new) = (Halves::of(&change.old_text), Halves::of(&change.new_text));
        if old.code.trim() != new.code.trim() {
            self.note_code(shown.clone(), &old.code, &new.code);
        }
        if old.tests.trim() == new.tests.trim() {
            return Mixed::code(change.old, change.new);
        }
        self.new_tests += &new.tests;
        self.tests
            .insert(change.path.into(), Tests::InRust(new.tests.clone()));
        if !old.tests.is_empty() {
            self.note_tests(shown, &old.tests, &new.tests);
        } else if has_more_tests("", &new.tests) {
            self.added_tests.push(shown);
        }
        Mixed {
            on_old_tests: with_text(change.new, format!("{}\n{}\n", new.code, old.tests)),
            on_new_tests: with_text(change.new, format!("{}\n{}\n", old.code, new.tests)),
        }
    }

    /// Rust is left out, since cargo's own output shows an early end.
    fn note_exits(&mut self, change: &FileChange<'_>) {
        let exits = |text| KNOWLEDGE.exit_call.parts_of(text).len();
        self.adds_exit |= !has_extension(change.path, &["rs"])
            && exits(&change.new_text) > exits(&change.old_text);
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
