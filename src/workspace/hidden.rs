//! Loads `.redraftignore`, which names what the model may neither read nor write.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use unicode_normalization::UnicodeNormalization;

use super::error::PathError;
use crate::files::{expand_home, read_authored};
use crate::tree::show_relative;

pub const FILE_NAME: &str = ".redraftignore";

/// The lists of a project's folder, and of those above it in its repository. What any of them hides
/// is hidden.
#[derive(Clone, Debug, Default)]
pub struct Hidden {
    lists: Vec<Arc<List>>,
    /// A stage has its files in the first of these folders, which stands for the second.
    stage: Option<(PathBuf, PathBuf)>,
}

/// The rules hide a name however it is spelled, as long as that spelling could open the file.
#[derive(Debug)]
struct List {
    folder: PathBuf,
    rules: Gitignore,
    ignores_case: bool,
    /// These are the rules in git's own syntax.
    lines: Vec<String>,
    warnings: Vec<String>,
}

impl Hidden {
    pub(super) fn load(root: &Path, top: &Path) -> Result<Self, PathError> {
        let mut hidden = Self::default();
        for folder in root
            .ancestors()
            .take_while(|folder| folder.starts_with(top))
        {
            let source = read_authored(&folder.join(FILE_NAME))?;
            hidden = hidden.with_lists(source.as_slice(), folder)?;
        }
        Ok(hidden)
    }

    pub(super) fn with_lists(
        mut self,
        sources: &[String],
        folder: &Path,
    ) -> Result<Self, PathError> {
        for source in sources {
            // Linux too has file systems that ignore case, such as a Windows drive under WSL.
            let ignores_case = cfg!(any(windows, target_os = "macos"))
                || folder.join(FILE_NAME.to_uppercase()).exists();
            self.lists
                .push(List::parse(source, folder, ignores_case)?.into());
        }
        Ok(self)
    }

    /// The same rules, which also hold for the stage of `original` that lies at `place`.
    pub(super) fn also_at(&self, place: &Path, original: &Path) -> Self {
        Self {
            stage: Some((place.into(), original.into())),
            ..self.clone()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.lists.iter().all(|list| list.rules.is_empty())
    }

    /// The lines that hide nothing.
    pub fn warnings(&self) -> impl Iterator<Item = &String> {
        self.lists.iter().flat_map(|list| &list.warnings)
    }

    /// The rules as git reads them in the folder `top`.
    pub fn as_gitignore(&self, top: &Path) -> Vec<String> {
        let mut rules = Vec::new();
        for list in &self.lists {
            let folder = show_relative(list.folder.strip_prefix(top).unwrap_or(top));
            for line in list.lines.iter().filter(|line| !line.is_empty()) {
                let (sign, rule) = line.split_at(usize::from(line.starts_with('!')));
                let depth = if rule.trim_end_matches('/').contains('/') {
                    ""
                } else {
                    "**/"
                };
                let path = format!("{folder}/{depth}{}", rule.trim_start_matches('/'));
                rules.push(format!("{sign}/{}", path.trim_start_matches('/')));
            }
        }
        rules
    }

    /// The paths of the lists themselves.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.lists.iter().map(|list| list.folder.join(FILE_NAME))
    }

    /// Whether a real path is hidden. As in git, nothing inside a hidden folder can be brought back.
    pub fn hides(&self, path: &Path, is_folder: bool) -> bool {
        let path = self.in_project(path);
        self.lists.iter().any(|list| {
            let mut parts = path.ancestors().take_while(|part| *part != list.folder);
            path.starts_with(&list.folder)
                && parts.any(|part| list.hides(part, is_folder || part != path))
        })
    }

    /// Whether the rules hide this very entry, whatever they say of those above it.
    pub(super) fn hides_entry(&self, path: &Path, is_folder: bool) -> bool {
        let hides = |list: &Arc<List>| list.hides(&self.in_project(path), is_folder);
        self.lists.iter().any(hides)
    }

    /// The project's own path for one that may lie in the stage.
    pub fn in_project<'a>(&self, path: &'a Path) -> Cow<'a, Path> {
        match &self.stage {
            Some((place, original)) if let Ok(inside) = path.strip_prefix(place) => {
                original.join(inside).into()
            }
            _ => path.into(),
        }
    }
}

impl List {
    /// A line that cannot be understood is an error: skipping it would show the model what it was
    /// meant to hide.
    fn parse(source: &str, folder: &Path, ignores_case: bool) -> Result<Self, PathError> {
        let invalid =
            |line: usize, error: ignore::Error| PathError::BadIgnore(line, error.to_string());
        let mut builder = GitignoreBuilder::new(folder);
        let (mut lines, mut warnings) = (Vec::new(), Vec::new());
        for (number, line) in (1..).zip(source.lines()) {
            let meant = as_meant(line, folder);
            if meant.starts_with("~/") || meant.split('/').any(|part| part == "..") {
                warnings.push(format!(
                    "{FILE_NAME}, line {number}: {meant} hides nothing, since a list holds only \
                     for what is in its own folder; put the list in a folder above that path"
                ));
            }
            // Git's own reading stays, unless it would bring something back that was not meant.
            let as_written = (meant != line && !line.starts_with('!')).then_some(line);
            if let Some(line) = as_written {
                let _ = builder.add_line(None, &fold(line, ignores_case));
            }
            builder
                .add_line(None, &fold(&meant, ignores_case))
                .map_err(|error| invalid(number, error))?;
            lines.push(meant);
        }
        Ok(Self {
            folder: folder.into(),
            rules: builder.build().map_err(|error| invalid(1, error))?,
            ignores_case,
            lines,
            warnings,
        })
    }

    fn hides(&self, path: &Path, is_folder: bool) -> bool {
        path.strip_prefix(&self.folder).is_ok_and(|relative| {
            let folded = PathBuf::from(fold(&relative.to_string_lossy(), self.ignores_case));
            self.rules.matched(folded, is_folder).is_ignore()
        })
    }
}

/// People write paths here as they do elsewhere, and git's syntax would let those hide nothing.
fn as_meant(line: &str, folder: &Path) -> String {
    let is_padding = |character: char| character.is_whitespace() || character == '\u{200b}';
    let mut rule = line.trim_start_matches(is_padding);
    if rule.starts_with('#') {
        return String::new();
    }
    for comment in [" #", "\t#", " // "] {
        rule = rule.split(comment).next().unwrap_or_default();
    }
    let (sign, rule) = match rule.strip_prefix('!') {
        Some(rule) => ("!", rule),
        None => ("", rule),
    };
    let rule = rule
        .trim_end_matches(is_padding)
        .trim_matches(['"', '\'', '“', '”']);

    // A backslash escapes these, and stands for a slash before anything else.
    const ESCAPED: [char; 5] = [' ', '#', '!', '[', ']'];
    let mut parts = rule.split('\\');
    let mut path = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        path.push(if part.starts_with(ESCAPED) { '\\' } else { '/' });
        path += part;
    }
    match expand_home(&path).strip_prefix(folder) {
        Ok(inside) if folder.parent().is_some() && inside != "" => {
            format!("{sign}/{}", inside.to_string_lossy().replace('\\', "/"))
        }
        _ => match path.strip_prefix("./") {
            Some(inside) => format!("{sign}/{inside}"),
            None => format!("{sign}{path}"),
        },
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

    fn hides(rules: &str, name: &str, ignores_case: bool) -> bool {
        let root = Path::new("/shop");
        let hidden = Hidden {
            lists: vec![List::parse(rules, root, ignores_case).unwrap().into()],
            stage: None,
        };
        hidden.hides(&root.join(name), false)
    }

    #[test]
    fn a_name_is_hidden_in_each_spelling_that_opens_it() {
        for (rule, name, ignores_case, expected) in [
            ("caf\u{e9}", "cafe\u{301}", false, true),
            ("cafe\u{301}", "caf\u{e9}", false, true),
            ("secret", "SECRET", false, false),
            ("secret", "ſECRET", true, true),
            ("CL\u{c9}S*", "cle\u{301}s.txt", true, true),
            ("ΟΔΟΣ*", "οδοσα", true, true),
        ] {
            assert_eq!(hides(rule, name, ignores_case), expected, "{rule} {name}");
        }
    }

    #[test]
    fn a_line_hides_what_its_writer_meant() {
        for rule in [
            "./data",
            "./data/pay.csv",
            "data/ # of customers",
            "data\t# of customers",
            "  data/",
            "data/\u{a0}",
            "\"data/pay.csv\"",
            "data\\pay.csv",
            ".\\data\\*.csv",
            "data\\",
            "/shop/data",
        ] {
            assert!(hides(rule, "data/pay.csv", false), "{rule}");
            assert!(!hides(rule, "src/pay.rs", false), "{rule}");
        }
        assert!(hides("a #1.txt", "a #1.txt", false));
        assert!(hides("\\#notes", "#notes", false));
        assert!(!hides("./data", "src/data", false));
        assert!(!hides("  # data", "data", false));
        assert!(!hides("*.csv\n!./open.csv # is public", "open.csv", false));
    }

    #[test]
    fn a_line_for_another_folder_is_warned_of() {
        let list = List::parse("data\n../keys\n~/.ssh", "/shop".as_ref(), false).unwrap();
        assert_eq!(list.warnings.len(), 2);
        assert!(list.warnings[0].starts_with(".redraftignore, line 2: ../keys hides nothing"));
    }
}
