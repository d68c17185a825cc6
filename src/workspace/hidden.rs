//! Loads `.redraftignore`, which names what the model may neither read nor write.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use unicode_normalization::UnicodeNormalization;

use super::error::PathError;
use crate::files::read_authored;

const FILE_NAME: &str = ".redraftignore";

/// The rules hide a name however it is spelled, as long as that spelling could open the file.
#[derive(Clone, Debug)]
pub struct Hidden {
    rules: Gitignore,
    ignores_case: bool,
}

impl Hidden {
    pub fn load(root: &Path) -> Result<Self, PathError> {
        let source = read_authored(&root.join(FILE_NAME))?.unwrap_or_default();
        // Linux too has file systems that ignore case, such as a Windows drive under WSL.
        let ignores_case = cfg!(any(windows, target_os = "macos"))
            || (!source.is_empty() && root.join(FILE_NAME.to_uppercase()).exists());
        Self::parse(&source, root, ignores_case)
    }

    /// A line that cannot be understood is an error: skipping it would show the model what it was
    /// meant to hide.
    fn parse(source: &str, root: &Path, ignores_case: bool) -> Result<Self, PathError> {
        let invalid =
            |line: usize, error: ignore::Error| PathError::BadIgnore(line, error.to_string());
        let mut builder = GitignoreBuilder::new(root);
        for (number, line) in (1..).zip(source.lines()) {
            builder
                .add_line(None, &fold(line, ignores_case))
                .map_err(|error| invalid(number, error))?;
        }
        Ok(Self {
            rules: builder.build().map_err(|error| invalid(1, error))?,
            ignores_case,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// Whether the rules hide this very entry of the folder `root`, whatever they say of those
    /// above it.
    pub fn hides(&self, root: &Path, path: &Path, is_folder: bool) -> bool {
        !self.is_empty()
            && path.strip_prefix(root).is_ok_and(|relative| {
                let folded = PathBuf::from(fold(&relative.to_string_lossy(), self.ignores_case));
                self.rules.matched(folded, is_folder).is_ignore()
            })
    }
}

/// Going by way of upper case joins letters that have two lower cases, such as `s` and `ſ`.
fn fold(text: &str, ignores_case: bool) -> String {
    if ignores_case {
        text.chars()
            .flat_map(char::to_uppercase)
            .flat_map(char::to_lowercase)
            .nfc()
            .collect()
    } else {
        text.nfc().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_hidden_in_each_spelling_that_opens_it() {
        let root = Path::new("root");
        for (rule, name, ignores_case, expected) in [
            ("caf\u{e9}", "cafe\u{301}", false, true),
            ("cafe\u{301}", "caf\u{e9}", false, true),
            ("secret", "SECRET", false, false),
            ("secret", "ſECRET", true, true),
            ("CL\u{c9}S*", "cle\u{301}s.txt", true, true),
            ("ΟΔΟΣ*", "οδοσα", true, true),
        ] {
            let hidden = Hidden::parse(rule, root, ignores_case).unwrap();
            assert_eq!(
                hidden.hides(root, &root.join(name), false),
                expected,
                "{rule} {name}"
            );
        }
    }
}
