//! Tells whether a change alters what a check runs, and takes only that back.

use std::collections::BTreeSet;
use std::path::Path;

use globset::Glob;
use serde_json::Value;

use super::knowledge::KNOWLEDGE;
use super::recipes::{reached, words_in};
use crate::files::{entries_in, has_extension, read_authored};

/// How a file's change alters a check.
#[derive(Debug, PartialEq)]
pub enum Altered {
    /// Only the old file as a whole runs the check as it was.
    WholeFile,
    /// This is the new text, with the old settings in it. Its new dependencies stay.
    Settings(String),
}

/// Returns `None` if the checks run the same with both texts. `words` are those of the checks, and
/// of the scripts that they start.
pub fn altered(path: &Path, old: &str, new: &str, words: &BTreeSet<String>) -> Option<Altered> {
    if old == new {
        return None;
    }
    let file = KNOWLEDGE
        .settings
        .iter()
        .find(|file| file.files.matches(path))?;
    if let Some(program) = &file.recipes_of {
        let [old, new] = [old, new].map(|text| reached(text, &mut words.clone()));
        return (words.contains(program) && old != new).then_some(Altered::WholeFile);
    }
    if let Some(part) = &file.part {
        return (part.parts_of(old) != part.parts_of(new)).then_some(Altered::WholeFile);
    }
    if file.keys.is_empty() {
        return Some(Altered::WholeFile);
    }
    // If either manifest is missing or broken, there are no settings to compare.
    let (old, new) = (parse_document(path, old)?, parse_document(path, new)?);
    let mut restored = new.clone();
    for key in &file.keys {
        restore(&mut restored, &old, key);
    }
    if restored == new {
        return None;
    }
    let text = if has_extension(path, &["toml"]) {
        toml::to_string(&restored).ok()
    } else {
        Some(restored.to_string())
    };
    Some(text.map_or(Altered::WholeFile, Altered::Settings))
}

/// Whether a check runs this file as its script, by its name and by the check's words.
pub fn is_script_of_check(path: &Path, words: &BTreeSet<String>) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut name_parts = name.split(|letter: char| !letter.is_alphanumeric());
    let looks_like_one =
        name_parts.any(|part| ["sh", "test", "tests", "runtests", "check", "ci"].contains(&part));
    looks_like_one
        && words
            .iter()
            .any(|word| path.ends_with(word.trim_start_matches("./")))
}

/// The words of the checks, and of the scripts in the project's folder `root` that those start.
pub fn words_of_checks(commands: &[String], root: &Path) -> BTreeSet<String> {
    let mut words = BTreeSet::from_iter(commands.iter().flat_map(|command| words_in(command)));
    let read = |name: &Path| {
        read_authored(&root.join(name))
            .ok()
            .flatten()
            .unwrap_or_default()
    };
    if ["npm", "pnpm", "yarn", "bun"]
        .iter()
        .any(|program| words.contains(*program))
    {
        let manifest = parse_document("package.json".as_ref(), &read("package.json".as_ref()));
        let test = manifest
            .as_ref()
            .and_then(|manifest| value_at(manifest, "scripts.test"));
        words.extend(words_in(&test.map(ToString::to_string).unwrap_or_default()));
    }
    for known in &KNOWLEDGE.settings {
        if known
            .recipes_of
            .as_ref()
            .is_some_and(|program| words.contains(program))
        {
            for file in entries_in(root).map(|entry| entry.file_name()) {
                if known.files.matches(file.as_ref()) {
                    reached(&read(file.as_ref()), &mut words);
                }
            }
        }
    }
    words
}

/// Reads JSON, or TOML by the file's name. An empty text is no document.
pub fn parse_document(path: &Path, text: &str) -> Option<Value> {
    if has_extension(path, &["toml"]) && !text.is_empty() {
        toml::from_str(text).ok()
    } else {
        serde_json::from_str(text).ok()
    }
}

/// The parts of `key` have dots between them.
pub fn value_at<'a>(document: &'a Value, key: &str) -> Option<&'a Value> {
    key.split('.')
        .try_fold(document, |value, name| value.get(name))
}

/// Gives `new` what `old` has under this key, each part of which is a glob.
fn restore(new: &mut Value, old: &Value, key: &str) {
    let Value::Object(table) = new else { return };
    let (first, rest) = key.split_once('.').unwrap_or((key, ""));
    let glob = Glob::new(first)
        .expect("the tests have read it")
        .compile_matcher();
    let old_names = old.as_object().into_iter().flat_map(|old| old.keys());
    let names = table
        .keys()
        .chain(old_names)
        .filter(|name| glob.is_match(name));
    for name in names.cloned().collect::<Vec<_>>() {
        match (rest, old.get(&name)) {
            ("", Some(value)) => drop(table.insert(name, value.clone())),
            ("", None) => drop(table.shift_remove(&name)),
            _ => {
                let mut inner = table
                    .get(&name)
                    .cloned()
                    .unwrap_or(Value::Object(Default::default()));
                let before = inner.clone();
                restore(&mut inner, &old[&name], rest);
                if inner != before {
                    table.insert(name, inner);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_decides_about_tests_alters_a_check() {
        let whole = || Some(Altered::WholeFile);
        let settings = |text: &str| Some(Altered::Settings(text.into()));
        let scripts = r#"{"scripts":{"test":"jest"}}"#;
        for (path, old, new, expected) in [
            ("Makefile", "test:\n\ta", "test:\n\tb", whole()),
            ("Makefile", "run:\n\ta", "run:\n\tb", None),
            ("justfile", "test:\n a", "test:\n b", None),
            (
                "package.json",
                scripts,
                r#"{"version":"2","scripts":{"test":"jest","dev":"x"}}"#,
                None,
            ),
            (
                "web/package.json",
                scripts,
                r#"{"version":"2","scripts":{"test":"true","pretest":"x"}}"#,
                settings(r#"{"version":"2","scripts":{"test":"jest"}}"#),
            ),
            ("package.json", scripts, "{}", settings(scripts)),
            ("package.json", "", scripts, None),
            ("pyproject.toml", "a = 1", "a = 2\n[tool.ruff]\nb = 1", None),
            (
                "pyproject.toml",
                "a = 1",
                "a = 2\n[tool.pytest]\nb = 1",
                settings("a = 2\n\n[tool]\n"),
            ),
            (
                "Cargo.toml",
                "[lib]",
                "[lib]\ntest = false",
                settings("[lib]\n"),
            ),
            (
                "tox.ini",
                "[pytest]\na=1\n[tox]\nb=1",
                "[pytest]\na=1\n[tox]\nb=2",
                None,
            ),
            (
                "tox.ini",
                "[pytest]\na=1\n",
                "[pytest]\na=1\n\nb=2",
                whole(),
            ),
            ("tests/conftest.py", "", "def shop(): pass", None),
            (
                "tests/conftest.py",
                "",
                "collect_ignore = ['a.py']",
                whole(),
            ),
            (
                "pom.xml",
                "<a/>",
                "<a/><skipTests>true</skipTests>",
                whole(),
            ),
            ("jest.config.js", "", "x", whole()),
            ("app.py", "a", "b", None),
        ] {
            let words = words_in("make test").collect();
            assert_eq!(
                altered(path.as_ref(), old, new, &words),
                expected,
                "{path}: {new}"
            );
        }
    }
}
