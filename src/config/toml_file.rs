//! Reads the TOML that people write, with errors that name the file, the line and the likely fix.

use std::path::Path;

use serde::de::DeserializeOwned;

use super::error::ConfigError;
use crate::text::visible::invisible_hint;
use crate::{files, text};

/// Returns `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>, ConfigError> {
    files::read_authored(path).map_err(|error| ConfigError(error.to_string()))
}

pub fn parse<T: DeserializeOwned>(source: &str, path: &Path) -> Result<T, ConfigError> {
    toml::from_str(source).map_err(|error| {
        let line = text::head(source, error.span().map_or(0, |span| span.start))
            .matches('\n')
            .count()
            + 1;
        ConfigError(format!(
            "{}, line {line}: {}{}",
            path.display(),
            explain(error.message().trim()),
            invisible_hint(source.lines().nth(line - 1).unwrap_or_default())
        ))
    })
}

/// serde words these as "unknown field `x`, expected one of `a`, `b`".
fn explain(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    if message.starts_with("unknown field")
        && let Some(key) = quoted.next()
    {
        return match text::nearest(key, quoted) {
            Some(known) => format!("unknown key `{key}`; did you mean `{known}`?"),
            None => format!("unknown key `{key}`; remove it"),
        };
    }
    message
        .replace("missing field", "missing key")
        .replace("unknown variant", "unknown value")
}
