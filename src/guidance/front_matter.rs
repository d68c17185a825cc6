//! Markdown with YAML-like front matter, read as people write it. A YAML parser would refuse an unquoted colon.

use std::path::Path;

pub struct Document<'a> {
    /// Each key with its lines.
    fields: Vec<(&'a str, Vec<&'a str>)>,
    pub body: &'a str,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str, path: &Path) -> Result<Self, String> {
        let (mut lines, mut fields) = (text.trim_start().split_inclusive('\n'), Vec::<(_, Vec<_>)>::new());
        let Some(mut read) = lines.next().filter(|first| first.trim() == "---").map(str::len) else {
            return Ok(Self { fields, body: text });
        };
        for (number, line) in (2..).zip(lines) {
            read += line.len();
            match (line.split_once(':'), fields.last_mut()) {
                _ if line.trim_end() == "---" => return Ok(Self { fields, body: text.trim_start().split_at(read).1 }),
                _ if line.trim().is_empty() || line.starts_with('#') => {}
                (_, Some((_, value))) if line.starts_with([' ', '\t', '-']) => value.push(line.trim()),
                (Some((key, value)), _) => fields.push((key.trim(), vec![value.trim()])),
                (None, _) => {
                    return Err(format!(
                        "{}, line {number}: write `key: value`, or end the front matter with ---",
                        path.display()
                    ));
                }
            }
        }
        Err(format!("{}, line 1: the front matter never ends; close it with ---", path.display()))
    }

    pub fn field(&self, key: &str) -> Option<String> {
        let lines = self
            .fields
            .iter()
            .find(|field| field.0 == key)?
            .1
            .iter()
            .skip_while(|line| line.trim_end_matches(['-', '+']).trim_end_matches(['>', '|']).is_empty());
        let value = lines.copied().collect::<Vec<_>>().join(" ");
        let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
        Some(unquoted.unwrap_or(&value).to_owned()).filter(|value| !value.is_empty())
    }
}
