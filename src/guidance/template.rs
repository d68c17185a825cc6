//! Defines slash commands that stand for a prompt.

use std::path::Path;

use super::front_matter::Document;
use super::source::{GuidanceError, Origin};
use crate::text::{excerpt, span};

/// The prompt that a command stands for, with places for its arguments.
#[derive(Clone, Debug)]
pub struct Template {
    pub description: String,
    pub origin: Origin,
    body: String,
    /// The first argument is `$0` in a skill, and in a command of Claude Code's that has a `$0`. It is
    /// `$1` in any other command.
    first_number: usize,
}

impl Template {
    /// The one built-in template, `/init`.
    pub(super) fn init() -> Self {
        let source = include_str!("../../assets/init-command.md");
        let path = Path::new("init");
        Document::parse(source, path)
            .and_then(|document| Self::of_command(&document, path, Origin::User))
            .expect("the built-in template is valid")
    }

    pub(super) fn of_skill(description: &str, body: String, origin: Origin) -> Self {
        Self {
            description: excerpt(description, 80),
            origin,
            body,
            first_number: 0,
        }
    }

    pub fn of_command(
        document: &Document<'_>,
        path: &Path,
        origin: Origin,
    ) -> Result<Self, GuidanceError> {
        if document.body.trim().is_empty() {
            return Err(GuidanceError::malformed(
                path,
                1,
                "a command needs the text of its prompt",
            ));
        }
        let description = document
            .field("description")
            .unwrap_or_else(|| document.body.into());
        Ok(Self {
            description: excerpt(&description, 80),
            origin,
            body: document.body.trim().into(),
            first_number: if counts_from_zero(document.body, path) {
                0
            } else {
                1
            },
        })
    }

    /// `$ARGUMENTS` is all of them, and `$N` or `$ARGUMENTS[N]` is one, if given. With no such
    /// mark, they go at the end. A backslash before a mark keeps it as it is.
    pub fn fill(&self, arguments: &str) -> String {
        let words = split_arguments(arguments);
        let mut parts = self.body.split('$');
        let mut text = parts.next().unwrap_or_default().to_owned();
        let mut has_mark = false;
        for part in parts {
            let is_mark =
                part.starts_with("ARGUMENTS") || part.starts_with(|c: char| c.is_ascii_digit());
            if is_mark && text.ends_with('\\') {
                text.pop();
                text.extend(["$", part]);
                continue;
            }
            match value_of_mark(part, arguments, &words, self.first_number) {
                Some((value, rest)) => {
                    has_mark = true;
                    text.extend([value, rest]);
                }
                None => text.extend(["$", part]),
            }
        }
        if has_mark || arguments.is_empty() {
            text.trim_end().into()
        } else {
            format!("{text}\n\n{arguments}")
        }
    }
}

/// Claude Code counts from 0, and its older files from 1.
fn counts_from_zero(body: &str, path: &Path) -> bool {
    let is_mark = |(at, mark): (usize, &str)| {
        let after = span(body, at + mark.len()..).trim_start_matches('.');
        let is_price = after.starts_with(|c: char| c.is_ascii_digit());
        !is_price && !span(body, ..at).ends_with('\\')
    };
    path.iter().any(|part| part == ".claude") && body.match_indices("$0").any(is_mark)
}

/// Splits a command's arguments as a shell would, or at blanks if a quote is not closed. There are
/// no comments, so `#123` is an argument.
pub fn split_arguments(arguments: &str) -> Vec<String> {
    // A command line has no NUL in it, so that can stand in for `#` while the line is split.
    match shlex::split(&arguments.replace('#', "\0")) {
        Some(words) => words.iter().map(|word| word.replace('\0', "#")).collect(),
        None => arguments.split_whitespace().map(Into::into).collect(),
    }
}

/// Returns what the mark at the start of `part`, which follows a `$`, stands for, and the text
/// after the mark.
fn value_of_mark<'a>(
    part: &'a str,
    arguments: &'a str,
    words: &'a [String],
    first_number: usize,
) -> Option<(&'a str, &'a str)> {
    if let Some((index, rest)) = part
        .strip_prefix("ARGUMENTS[")
        .and_then(|rest| rest.split_once(']'))
        && let Ok(index) = index.parse::<usize>()
    {
        return Some((words.get(index)?, rest));
    }
    if let Some(rest) = part.strip_prefix("ARGUMENTS") {
        return Some((arguments, rest));
    }
    let (digit, rest) = part.split_at_checked(1)?;
    // "$10" is a price, and not the first argument with a 0 after it.
    if rest.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let index = digit.parse::<usize>().ok()?.checked_sub(first_number)?;
    Some((words.get(index)?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_counts_from_zero_only_if_it_is_claudes_and_has_that_mark() {
        for (folder, body, filled) in [
            (".agents", "$1 for $0", "a for $0"),
            (".claude", "`git show $0`", "`git show a`"),
            (
                ".agents",
                "$1 by `awk '{print $0}'`",
                "a by `awk '{print $0}'`",
            ),
            (".claude", "$1 for $0.50, not \\$0", "a for $0.50, not $0"),
        ] {
            let path = Path::new(folder).join("commands/c.md");
            let document = Document::parse(body, &path).unwrap();
            let template = Template::of_command(&document, &path, Origin::User).unwrap();
            assert_eq!(template.fill("a b"), filled);
        }
    }
}
