//! Finds in a reviewer's answer what it says of which line.

use super::span;

/// One item of the answer.
#[derive(Debug, PartialEq, Eq)]
pub struct Finding {
    /// The place of its path among those that were given.
    pub file: usize,
    pub line: Option<usize>,
    pub text: String,
}

/// Each item of a list, or each section, is about the first of these paths that it names.
pub fn in_answer(answer: &str, paths: &[&str]) -> Vec<Finding> {
    let has_sections = answer
        .lines()
        .filter(|line| line.starts_with('#'))
        .any(|heading| first_place(heading, paths).is_some());
    let mut items: Vec<String> = Vec::new();
    let mut is_open = false;
    let mut is_in_code = false;
    let mut follows_gap = false;
    for line in answer.lines() {
        let start = match line.strip_prefix('#') {
            _ if is_in_code => None,
            Some(heading) => Some(heading.trim_start_matches('#')),
            None if has_sections => None,
            None => after_bullet(line).or(starts_with_place(line, paths).then_some(line)),
        };
        is_in_code ^= line.trim_start().starts_with("```");
        // A paragraph after the list is a last word on the whole.
        is_open &= has_sections
            || is_in_code
            || !follows_gap
            || line.is_empty()
            || line.starts_with([' ', '\t']);
        match (start, items.last_mut()) {
            (Some(start), _) => {
                items.push(start.trim().into());
                is_open = true;
            }
            (None, Some(item)) if is_open => *item += &format!("\n{}", line.trim()),
            (None, _) => {}
        }
        follows_gap = line.is_empty();
    }
    let finding = |item: String| {
        let (_, file, line) = first_place(&item, paths)?;
        Some(Finding {
            file,
            line,
            text: item.trim().replace("**", ""),
        })
    };
    items.into_iter().filter_map(finding).collect()
}

fn after_bullet(line: &str) -> Option<&str> {
    let after_number = line
        .trim_start_matches('*')
        .trim_start_matches(|c: char| c.is_ascii_digit());
    let numbered = after_number
        .strip_prefix(". ")
        .or(after_number.strip_prefix(") "));
    numbered
        .or(line.strip_prefix("- "))
        .or(line.strip_prefix("* "))
}

fn starts_with_place(line: &str, paths: &[&str]) -> bool {
    matches!(
        first_place(line.trim_start_matches(['*', '`']), paths),
        Some((0, _, Some(_)))
    )
}

/// The offset of the first path in the text, which path it is, and the line that follows it.
fn first_place(text: &str, paths: &[&str]) -> Option<(usize, usize, Option<usize>)> {
    let is_in_name = |c: char| c.is_alphanumeric() || "_-/".contains(c);
    let mut places = Vec::new();
    for (file, path) in paths.iter().enumerate() {
        for (at, _) in text.match_indices(path) {
            let (before, after) = (
                span(text, ..at).trim_end_matches("./"),
                span(text, at + path.len()..),
            );
            let goes_on = after.trim_start_matches('.').starts_with(is_in_name);
            if !before.ends_with(is_in_name) && !before.ends_with('.') && !goes_on {
                let number = after
                    .strip_prefix(':')
                    .and_then(|rest| rest.split(|c: char| !c.is_ascii_digit()).next());
                places.push((at, file, number.and_then(|number| number.parse().ok())));
            }
        }
    }
    places.into_iter().min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_item_goes_to_the_first_place_that_it_names() {
        let paths = ["a.py", "src/a.py", "a.py.in"];
        for (answer, expected) in [
            (
                "Two things:\n\n1. `src/a.py:12` leaks.\n   Close it.\n2. **a.py:3-5**: see src/a.py:1\n\nThat is all.",
                &[
                    (1, Some(12), "`src/a.py:12` leaks.\nClose it."),
                    (0, Some(3), "a.py:3-5: see src/a.py:1"),
                ][..],
            ),
            (
                "- ./a.py.in has no test\n- other.py:4 is slow",
                &[(2, None, "./a.py.in has no test")],
            ),
            (
                "### a.py:7\n- wrong\n\nMend it.\n### Summary\nFine.",
                &[(0, Some(7), "a.py:7\n- wrong\n\nMend it.")],
            ),
            (
                "a.py:2: off by one\na.py:9: unused",
                &[
                    (0, Some(2), "a.py:2: off by one"),
                    (0, Some(9), "a.py:9: unused"),
                ],
            ),
            (
                "- a.py:1 use\n```\n- a.py:2\n```",
                &[(0, Some(1), "a.py:1 use\n```\n- a.py:2\n```")],
            ),
            ("I found nothing in a.py that matters.", &[]),
        ] {
            let found = in_answer(answer, &paths);
            let found = Vec::from_iter(
                found
                    .iter()
                    .map(|found| (found.file, found.line, found.text.as_str())),
            );
            assert_eq!(found, expected, "{answer}");
        }
    }
}
