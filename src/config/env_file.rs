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
    let value = value.trim();
    let value = match value.chars().next() {
        Some('"') => value
            .strip_prefix('"')?
            .rsplit_once('"')?
            .0
            .replace("\\n", "\n"),
        Some('\'') => value.strip_prefix('\'')?.rsplit_once('\'')?.0.into(),
        _ => value.split(" #").next()?.trim_end().into(),
    };
    Some((name.trim().into(), value))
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
