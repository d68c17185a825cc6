//! Reads the file of variables that an MCP server's `envFile` names.

use std::collections::BTreeMap;
use std::path::Path;

use super::toml_file;

/// An error reads on from the words "its envFile".
pub fn read(path: &Path) -> Result<BTreeMap<String, String>, String> {
    let source = toml_file::read(path).map_err(|error| format!("cannot be read: {error}"))?;
    let source = source.ok_or_else(|| format!("{} is missing", path.display()))?;
    let mut variables = BTreeMap::new();
    for (number, line) in (1..).zip(source.lines().map(str::trim)) {
        if !line.is_empty() && !line.starts_with('#') {
            // The line is not quoted, since it may hold a secret.
            let Some((name, value)) = variable_in(line) else {
                return Err(format!(
                    "{}, line {number}, is not NAME=value",
                    path.display()
                ));
            };
            variables.insert(name, value);
        }
    }
    Ok(variables)
}

/// Editors take a value as it stands. The libraries for such files read it as a shell would, which cuts
/// a password at its `$`.
fn variable_in(line: &str) -> Option<(String, String)> {
    let (name, value) = line
        .strip_prefix("export ")
        .unwrap_or(line)
        .split_once('=')?;
    let value = match value.trim_start().split_at_checked(1) {
        Some(("\"", rest)) => up_to_closing('"', rest)?.replace("\\n", "\n"),
        Some(("'", rest)) => up_to_closing('\'', rest)?.into(),
        _ => value.split(" #").next()?.trim().into(),
    };
    Some((name.trim().into(), value))
}

/// A value may have quotes in it, so the closing one is the first that only a comment follows.
fn up_to_closing(quote: char, text: &str) -> Option<&str> {
    text.match_indices(quote).find_map(|(at, _)| {
        let (value, rest) = text.split_at(at);
        let rest = rest.strip_prefix(quote)?;
        (rest.trim().is_empty() || (rest.starts_with(' ') && rest.trim_start().starts_with('#')))
            .then_some(value)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_in_a_file_is_taken_as_it_stands() {
        for (line, value) in [
            ("A=pa$word${B}", Some("pa$word${B}")),
            ("export A = My App # a note", Some("My App")),
            (r"A=C:\Users\me", Some(r"C:\Users\me")),
            (r#"A="one # two\nthree" # a note"#, Some("one # two\nthree")),
            ("A='a=b'", Some("a=b")),
            ("A=", Some("")),
            ("A= # a note", Some("")),
            ("A='it's' # don't tell", Some("it's")),
            ("A=\"open", None),
            ("A", None),
        ] {
            assert_eq!(
                variable_in(line),
                value.map(|value| ("A".into(), value.into())),
                "{line}"
            );
        }
    }
}
