//! Reads names and values from settings in any of the usual formats. A strict parser would give up at
//! the first odd line, and so leave the rest unmasked.

use serde_json::Value;

use crate::text::span;

/// A name and its value. A line that is a value alone has the name "".
pub type Setting = (String, String);

pub fn settings_in(text: &str) -> Vec<Setting> {
    let mut settings = Vec::new();
    if let Ok(json @ Value::Object(_)) = serde_json::from_str(text) {
        add_json_settings("", &json, &mut settings);
        return settings;
    }
    let mut end = 0;
    for line in text.split_inclusive('\n') {
        end += line.len();
        match split_setting(line) {
            Some((name, value)) => {
                let readings = readings_of(value, span(text, end - value.len()..));
                settings.extend(readings.into_iter().map(|value| (name.into(), value)));
            }
            None => settings.push((String::new(), line.trim().trim_start_matches("- ").into())),
        }
    }
    settings
}

/// Finds each word that is followed by another, with the signs between them. That reads a connection
/// string, a list of options, XML and `.netrc` alike.
pub fn neighbours(text: &str) -> Vec<(&str, &str, &str)> {
    let is_sign = |character: char| character.is_whitespace() || "=:;,&\"'<>{}".contains(character);
    let mut found = Vec::new();
    let mut rest = text.trim_start_matches(is_sign);
    while let Some(end) = rest.find(is_sign) {
        let (word, after) = rest.split_at(end);
        rest = after.trim_start_matches(is_sign);
        let next = rest.split(is_sign).next().unwrap_or_default();
        found.push((word, span(after, ..after.len() - rest.len()), next));
    }
    found
}

fn add_json_settings(name: &str, json: &Value, settings: &mut Vec<Setting>) {
    match json {
        Value::String(value) => settings.push((name.into(), value.clone())),
        Value::Array(items) => {
            for item in items {
                add_json_settings(name, item, settings);
            }
        }
        Value::Object(fields) => {
            for (name, value) in fields {
                add_json_settings(name, value, settings);
            }
        }
        _ => {}
    }
}

/// Returns the name, and all of the line from where the value starts.
fn split_setting(line: &str) -> Option<(&str, &str)> {
    // A sentence in a comment may have a colon too.
    let is_comment = line.trim_start().starts_with('#');
    let colon = line.find(": ").filter(|_| !is_comment);
    let sign = line.find('=').into_iter().chain(colon).min()?;
    if line.trim_start().starts_with('<') {
        return None;
    }
    let before = span(line, ..sign).trim_end().trim_end_matches(['"', '\'']);
    let is_in_name =
        |character: char| character.is_ascii_alphanumeric() || "_-.".contains(character);
    let name = span(before, before.trim_end_matches(is_in_name).len()..);
    let value = span(line, sign + 1..).trim_start_matches([' ', '\t']);
    // The padding of base64 is no sign.
    let is_padding = value.trim().trim_matches('=').is_empty();
    (!is_padding).then_some((name, value))
}

/// Programs differ on escapes, and on whether a comment needs a space before it. `to_end` goes from the
/// value to the file's end.
fn readings_of(value: &str, to_end: &str) -> Vec<String> {
    if let Some(inner) = quoted(to_end) {
        return vec![inner.into(), unescaped(inner)];
    }
    let before = |text: &str, comment: &str| {
        text.split(comment)
            .next()
            .unwrap_or_default()
            .trim()
            .to_owned()
    };
    vec![before(&before(value, " #"), "\t#"), before(value, "#")]
}

/// What stands between the quote that starts this text and the one that closes it, maybe lines later.
fn quoted(text: &str) -> Option<&str> {
    let quote = text
        .chars()
        .next()
        .filter(|first| "\"'`".contains(*first))?;
    let inner = span(text, 1..);
    let is_escaped = |at: usize| quote == '"' && span(inner, ..at).ends_with('\\');
    let mut ends = inner.match_indices(quote).map(|(at, _)| at);
    Some(span(inner, ..ends.find(|&at| !is_escaped(at))?))
}

fn unescaped(text: &str) -> String {
    let escapes = [("\\n", "\n"), ("\\\"", "\""), ("\\$", "$"), ("\\\\", "\\")];
    let mut plain = text.to_owned();
    for (escape, meant) in escapes {
        plain = plain.replace(escape, meant);
    }
    plain
}
