//! Reads Markdown with YAML-like front matter as people write it. A YAML parser would refuse an
//! unquoted colon.

use std::path::Path;

use super::source::GuidanceError;
use crate::text::span;
use crate::text::visible::is_invisible;

/// A skill's or an agent's name and description go into every request, so they are cut to these
/// many characters.
pub const MAX_NAME: usize = 64;
pub const MAX_DESCRIPTION: usize = 1024;

/// A Markdown file, parted into its front matter and the rest.
pub struct Document<'a> {
    /// Each key comes with the lines of its value, which keep their indentation.
    fields: Vec<(&'a str, Vec<&'a str>)>,
    pub body: &'a str,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str, path: &Path) -> Result<Self, GuidanceError> {
        let trimmed = text.trim_start();
        let mut lines = trimmed.split_inclusive('\n');
        let mut fields: Vec<(&str, Vec<&str>)> = Vec::new();
        let Some(opening) = lines.next().filter(|first| first.trim() == "---") else {
            return Ok(Self { fields, body: text });
        };
        let mut bytes_read = opening.len();
        for (number, line) in (2..).zip(lines) {
            bytes_read += line.len();
            if line.trim_end() == "---" {
                return Ok(Self {
                    fields,
                    body: span(trimmed, bytes_read..),
                });
            }
            if line.trim().is_empty() || line.starts_with('#') {
                continue;
            }
            if line.starts_with(|first: char| first.is_whitespace() || "-]}".contains(first))
                && let Some((_, value)) = fields.last_mut()
            {
                value.push(line.trim_end());
            } else if let Some((key, value)) = line.split_once(':') {
                fields.push((bare(key), vec![value.trim()]));
            } else {
                return Err(GuidanceError::malformed(
                    path,
                    number,
                    "write `key: value`, or end the front matter with ---",
                ));
            }
        }
        Err(GuidanceError::malformed(
            path,
            1,
            "the front matter never ends; close it with ---",
        ))
    }

    pub fn has_front_matter(&self) -> bool {
        !self.fields.is_empty()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|(key, _)| *key)
    }

    pub fn switch(&self, key: &str) -> Option<bool> {
        let value = self.field(key)?.to_lowercase();
        Some(matches!(
            value.split_whitespace().next()?,
            "true" | "yes" | "on" | "1"
        ))
    }

    /// Reads names that have commas or blanks between them, or are a YAML list. What stands in
    /// parentheses after a name stays with it.
    pub fn list(&self, key: &str) -> Option<Vec<String>> {
        let mut depth = 0_usize;
        let mut is_between_names = |c: char| {
            match c {
                '(' => depth += 1,
                ')' => depth = depth.saturating_sub(1),
                _ => {}
            }
            depth == 0 && (", []\"'".contains(c) || is_invisible(c))
        };
        let value = self.field(key)?;
        let names = value
            .split(&mut is_between_names)
            .filter(|name| !matches!(*name, "" | "-"));
        Some(names.map(String::from).collect())
    }

    /// Reads a field that maps names to values, on one line in braces or on several. Returns `None`
    /// for any other. What is nested deeper stays a part of its name's value.
    pub fn table(&self, key: &str) -> Option<Vec<(String, String)>> {
        let (_, lines) = self.fields.iter().find(|(name, _)| *name == key)?;
        let whole = self.field(key)?;
        let in_braces = whole
            .strip_prefix('{')
            .and_then(|rest| rest.strip_suffix('}'));
        let entries = match in_braces {
            Some(inside) => entries_in_braces(inside),
            None => entries_on_lines(lines)?,
        };
        let split = |entry: &String| {
            let (name, value) = entry.split_once(':')?;
            let is_name = !name.contains(['(', ',']) && !name.trim_start().starts_with('-');
            is_name.then(|| (bare(name).into(), bare(value).into()))
        };
        entries.iter().map(split).collect()
    }

    /// Returns a field's value as one line, without its quotes. An empty one counts as missing.
    pub fn field(&self, key: &str) -> Option<String> {
        let (_, lines) = self.fields.iter().find(|(name, _)| *name == key)?;
        // A description may well speak of "bug #12". In any other field that starts a comment.
        let without_comment = |line: &'a str| match line.split_once(" #") {
            _ if key == "description" => line,
            _ if line.starts_with('#') => "",
            Some((value, _)) => value.trim_end(),
            None => line,
        };
        // A value of several lines opens with a mark such as `>-` or `|`.
        let is_mark = |line: &&str| {
            line.trim_end_matches(['-', '+'])
                .trim_end_matches(['>', '|'])
                .is_empty()
        };
        let value = lines
            .iter()
            .map(|line| without_comment(line.trim()))
            .filter(|line| !line.is_empty())
            .skip_while(is_mark)
            .collect::<Vec<_>>()
            .join(" ");
        let unquoted = ['"', '\'']
            .into_iter()
            .find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
        let value = unquoted.unwrap_or(&value);
        (!value.is_empty()).then(|| value.into())
    }
}

fn entries_in_braces(inside: &str) -> Vec<String> {
    let mut depth = 0;
    let is_between_entries = |c: char| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0 && c == ','
    };
    inside
        .split(is_between_entries)
        .filter(|entry| !entry.trim().is_empty())
        .map(String::from)
        .collect()
}

/// A line that is indented further than the first belongs to the entry above it. Returns `None` if
/// there is no line.
fn entries_on_lines(lines: &[&str]) -> Option<Vec<String>> {
    let indent = |line: &str| line.chars().take_while(|c| c.is_whitespace()).count();
    let mut lines = lines
        .iter()
        .filter(|line| !line.is_empty() && !line.trim_start().starts_with('#'))
        .peekable();
    let top = indent(lines.peek()?);
    let mut entries: Vec<String> = Vec::new();
    for line in lines {
        let line = line.split(" #").next().unwrap_or_default();
        match entries.last_mut() {
            Some(entry) if indent(line) > top => *entry += line,
            _ => entries.push(line.into()),
        }
    }
    Some(entries)
}

/// Takes off the quotes, and what a copy from a web page brings along.
fn bare(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || is_invisible(c) || c == '"' || c == '\'')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_is_no_part_of_a_value() {
        let text = "---\ntools: Read # no Bash\n  # nor Write\n  - Grep\nmodel: haiku # cheap\ndescription: bug #1\n---\n";
        let document = Document::parse(text, Path::new("a")).unwrap();
        assert_eq!(document.list("tools").unwrap(), ["Read", "Grep"]);
        assert_eq!(document.field("model").unwrap(), "haiku");
        assert_eq!(document.field("description").unwrap(), "bug #1");
    }
}
