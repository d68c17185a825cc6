//! Reads `assets/checks.toml`, whose comments say what each field means.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde::Deserialize;

use crate::config::PathPatterns;

pub static KNOWLEDGE: LazyLock<Knowledge> = LazyLock::new(|| {
    toml::from_str(include_str!("../../assets/checks.toml")).expect("the tests have read it")
});

/// All that redraft knows of how projects are tested.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Knowledge {
    pub tests: PathPatterns,
    pub not_code: PathPatterns,
    pub test_definition: Pattern,
    pub call_with_name_and_function: Pattern,
    pub assertion: Pattern,
    pub test_inside_code: Pattern,
    pub exit_call: Pattern,
    pub counted_runner: Pattern,
    pub closing_line: Pattern,
    pub closing_line_of_node: Pattern,
    pub tap_plan: Pattern,
    pub tap_result: Pattern,
    pub variables: BTreeMap<String, String>,
    pub runners: Vec<KnownRunner>,
    pub settings: Vec<SettingsFile>,
    pub outputs: Vec<OutputFormat>,
    pub endings: Vec<FirstAndLastLine>,
}

/// A tool that runs tests, with the signs of a project that uses it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownRunner {
    #[serde(default)]
    pub signs: Vec<Sign>,
    #[serde(default)]
    pub hints: Vec<Sign>,
    #[serde(default)]
    pub weak_hints: Vec<Sign>,
    #[serde(default)]
    pub covered_by: Vec<Sign>,
    pub ways: Vec<Way>,
}

/// A file that a folder has. With a `key`, the patterns are about the value under that.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sign {
    /// Only its last part may be a glob.
    pub file: String,
    pub key: Option<String>,
    pub with: Option<Pattern>,
    pub without: Option<Pattern>,
}

/// One command that starts a runner, and when it is the right one.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Way {
    pub command: String,
    pub here: Option<Sign>,
    pub above: Option<String>,
    pub holding: Option<Sign>,
    #[serde(default)]
    pub programs: Vec<String>,
}

/// Files that decide what a check runs.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SettingsFile {
    pub files: PathPatterns,
    #[serde(default)]
    pub keys: Vec<String>,
    pub part: Option<Pattern>,
    pub recipes_of: Option<String>,
}

/// The lines by which one runner reports its tests.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OutputFormat {
    /// An output is read in this format only if it holds one of these texts.
    pub marks: Vec<String>,
    pub noise: Option<Pattern>,
    pub passed: Option<Pattern>,
    pub failed: Option<Pattern>,
    pub not_a_test: Option<String>,
    pub summary: Option<Pattern>,
}

/// The lines that one runner prints before its tests and after them.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FirstAndLastLine {
    pub first: Pattern,
    pub last: Option<Pattern>,
    /// Where another runner has ended, its tests may have printed the first line. That then counts only
    /// if the command or its output has this too.
    pub sign: Option<Pattern>,
}

/// A regular expression. It is compiled when it is first used, since a project needs few of them.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Pattern {
    source: String,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

impl Pattern {
    pub fn regex(&self) -> &Regex {
        self.compiled
            .get_or_init(|| Regex::new(&self.source).expect("the tests have compiled it"))
    }

    /// Every part of the text that matches.
    pub fn parts_of<'a>(&self, text: &'a str) -> Vec<&'a str> {
        let found = self.regex().find_iter(text);
        found.map(|part| part.as_str().trim()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles_and_needs_some_text_to_match() {
        let mut patterns = vec![
            &KNOWLEDGE.test_definition,
            &KNOWLEDGE.assertion,
            &KNOWLEDGE.call_with_name_and_function,
            &KNOWLEDGE.test_inside_code,
            &KNOWLEDGE.exit_call,
            &KNOWLEDGE.counted_runner,
            &KNOWLEDGE.closing_line,
            &KNOWLEDGE.closing_line_of_node,
            &KNOWLEDGE.tap_plan,
            &KNOWLEDGE.tap_result,
        ];
        for runner in &KNOWLEDGE.runners {
            let of_ways = runner
                .ways
                .iter()
                .flat_map(|way| way.here.iter().chain(&way.holding));
            let own = [
                &runner.signs,
                &runner.hints,
                &runner.weak_hints,
                &runner.covered_by,
            ];
            for sign in own.into_iter().flatten().chain(of_ways) {
                assert!(globset::Glob::new(&sign.file).is_ok(), "{}", sign.file);
                patterns.extend(sign.with.iter().chain(&sign.without));
            }
        }
        patterns.extend(KNOWLEDGE.settings.iter().flat_map(|file| &file.part));
        for format in &KNOWLEDGE.outputs {
            patterns.extend(
                [
                    &format.noise,
                    &format.passed,
                    &format.failed,
                    &format.summary,
                ]
                .into_iter()
                .flatten(),
            );
        }
        for ending in &KNOWLEDGE.endings {
            patterns.push(&ending.first);
            patterns.extend(ending.last.iter().chain(&ending.sign));
        }
        for pattern in patterns {
            assert!(!pattern.regex().is_match(""), "{}", pattern.source);
        }
    }
}
