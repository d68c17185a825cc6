//! Reads the environment variables that settings refer to.

/// This says why a text's variables cannot be filled in.
#[derive(Debug, thiserror::Error)]
pub enum ExpandError {
    #[error("a ${{ is never closed")]
    Unclosed,
    #[error("the variable {0} is not set")]
    Unset(String),
}

/// A variable that is blank counts as not set.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

/// Fills in each `${NAME}` and `${NAME:-default}`.
pub fn expand(text: &str) -> Result<String, ExpandError> {
    let mut parts = text.split("${");
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (inside, rest) = part.split_once('}').ok_or(ExpandError::Unclosed)?;
        let value = match inside.split_once(":-") {
            Some((name, default)) => variable(name).unwrap_or_else(|| default.into()),
            None => variable(inside).ok_or_else(|| ExpandError::Unset(inside.into()))?,
        };
        expanded += &value;
        expanded += rest;
    }
    Ok(expanded)
}
