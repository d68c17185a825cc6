//! Loads `.redraftignore`, which names what the model may neither read nor write.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::error::PathError;
use crate::files::read_authored;

/// A line that cannot be understood is an error: skipping it would show the model what it was meant
/// to hide.
pub fn load(root: &Path) -> Result<Gitignore, PathError> {
    let invalid = |line: usize, error: ignore::Error| PathError::BadIgnore(line, error.to_string());
    let source = read_authored(&root.join(".redraftignore"))?.unwrap_or_default();
    let mut builder = GitignoreBuilder::new(root);
    builder
        .case_insensitive(cfg!(any(windows, target_os = "macos")))
        .map_err(|error| invalid(1, error))?;
    for (number, line) in (1..).zip(source.lines()) {
        builder
            .add_line(None, line)
            .map_err(|error| invalid(number, error))?;
    }
    builder.build().map_err(|error| invalid(1, error))
}
