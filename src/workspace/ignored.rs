use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::PathError;

pub const FILE: &str = ".redraftignore";

/// A line that cannot be understood is an error: skipping it would show the model what it was meant to hide.
pub fn load(root: &Path) -> Result<Gitignore, PathError> {
    let mut builder = GitignoreBuilder::new(root);
    let invalid = |line: usize, error: ignore::Error| PathError::BadIgnore(line + 1, error.to_string());
    builder.case_insensitive(cfg!(any(windows, target_os = "macos"))).map_err(|error| invalid(0, error))?;
    for (index, line) in crate::files::read_authored(&root.join(FILE))?.unwrap_or_default().lines().enumerate() {
        builder.add_line(None, line).map_err(|error| invalid(index, error))?;
    }
    builder.build().map_err(|error| invalid(0, error))
}
