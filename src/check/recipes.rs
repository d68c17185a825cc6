//! Finds the part of a `Makefile` or a `justfile` that a check reaches.

use std::collections::BTreeSet;

/// These names bear on every recipe.
const ALWAYS_REACHED: [&str; 7] = [
    "SHELL",
    "MAKEFLAGS",
    ".SHELLFLAGS",
    ".IGNORE",
    ".ONESHELL",
    "export",
    "set",
];

/// Returns the rules and variables that these words lead to, in their order. It adds the words of
/// those to `words`.
pub fn reached(file: &str, words: &mut BTreeSet<String>) -> Vec<String> {
    let blocks = blocks_of(file);
    let mut are_reached = vec![false; blocks.len()];
    while let Some(next) =
        (0..blocks.len()).find(|&at| !are_reached[at] && is_reached(&blocks[at], words))
    {
        are_reached[next] = true;
        words.extend(words_in(&blocks[next]));
    }
    let reached = blocks
        .into_iter()
        .zip(are_reached)
        .filter(|(_, is_reached)| *is_reached);
    reached.map(|(block, _)| block).collect()
}

/// Splits commands and scripts at all that cannot be in a plain path.
pub fn words_in(text: &str) -> impl Iterator<Item = String> {
    text.split(|letter: char| !letter.is_alphanumeric() && !"._-/".contains(letter))
        .filter(|word| word.contains(char::is_alphanumeric))
        .map(String::from)
}

/// A block is a line with the indented ones after it.
fn blocks_of(file: &str) -> Vec<String> {
    let mut blocks: Vec<String> = Vec::new();
    for line in file
        .lines()
        .filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#'))
    {
        match blocks.last_mut() {
            Some(block) if line.starts_with([' ', '\t']) => *block += &format!("\n{line}"),
            _ => blocks.push(line.into()),
        }
    }
    blocks
}

/// A directive such as `include`, and a rule whose target is worked out, may bear on anything.
fn is_reached(block: &str, words: &BTreeSet<String>) -> bool {
    let first_line = block.lines().next().unwrap_or_default();
    match first_line.split_once([':', '=']) {
        Some((names, _)) if !names.contains(['%', '$']) => words_in(names)
            .any(|name| words.contains(&name) || ALWAYS_REACHED.contains(&name.as_str())),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_goal_reaches_its_prerequisites_and_their_variables_and_nothing_else() {
        let file = "VERSION = 1\nRUN ?= sh\n.PHONY: test run\nunit:\n\t$(RUN) unit.sh\n# All.\ntest: unit\nrun:\n\tsh app.sh\ninclude more.mk\n";
        let mut words = BTreeSet::from_iter(words_in("make test"));
        let expected = [
            "RUN ?= sh",
            "unit:\n\t$(RUN) unit.sh",
            "test: unit",
            "include more.mk",
        ];
        assert_eq!(reached(file, &mut words), expected);
        assert!(words.contains("unit.sh") && !words.contains("app.sh"));
    }
}
