//! Replaces one folder's path by another's, in links and in text.
//!
//! Installed packages name their project by its absolute path: in a script's first line, in the
//! `.pth` file of an editable install, in a link. A copy at another path runs its own code only if
//! those are respelled, and what comes back from it has to be respelled the other way.

use std::io;
use std::path::{Path, PathBuf};

use memchr::memmem;
use url::Url;

use super::below::{is_package_cache, visit_below};
use super::read::read_bytes;

/// A larger file is data, which is not searched.
const MAX_TEXT_BYTES: u64 = 4_000_000;

/// The way from one folder's path to another's. The default one changes nothing.
#[derive(Clone, Debug, Default)]
pub struct Respelling {
    folders: Option<(PathBuf, PathBuf)>,
    /// Each way to write the one path, with the same way for the other.
    spellings: Vec<(String, String)>,
}

impl Respelling {
    pub fn new(from: &Path, to: &Path) -> Self {
        let mut spellings = Vec::from_iter(spellings(from).into_iter().zip(spellings(to)));
        spellings.retain(|(old, new)| !old.is_empty() && !new.is_empty());
        Self {
            folders: Some((from.into(), to.into())),
            spellings,
        }
    }

    pub fn link(&self, target: PathBuf) -> PathBuf {
        match &self.folders {
            Some((from, to)) if let Ok(inside) = target.strip_prefix(from) => {
                to.iter().chain(inside).collect()
            }
            _ => target,
        }
    }

    /// Returns the file's text if that has to be respelled.
    pub fn file(&self, path: &Path, length: u64) -> io::Result<Option<Vec<u8>>> {
        if self.spellings.is_empty() || length > MAX_TEXT_BYTES {
            return Ok(None);
        }
        Ok(self.text(&std::fs::read(path)?))
    }

    /// Returns `None` if there is nothing to respell. A binary file would break if its length
    /// changed, so it stays as it is.
    pub fn text(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let mut places = self.places_in(bytes);
        if places.is_empty() || bytes.contains(&0) {
            return None;
        }
        // Of the spellings that start at one place, the one that is listed first wins.
        places.sort_by_key(|(start, _)| *start);
        let mut respelled = Vec::new();
        let mut copied = 0;
        for (start, (old, new)) in places {
            if start >= copied {
                respelled.extend(&bytes[copied..start]);
                respelled.extend(new.as_bytes());
                copied = start + old.len();
            }
        }
        respelled.extend(&bytes[copied..]);
        Some(respelled)
    }

    /// Whether these bytes name the old folder.
    pub fn is_named_in(&self, bytes: &[u8]) -> bool {
        !self.places_in(bytes).is_empty()
    }

    /// Whether a binary file at or below this path names the old folder.
    pub fn is_named_in_binary_below(&self, path: &Path) -> bool {
        let names_it = |file: &Path| {
            let bytes = read_bytes(file, "", MAX_TEXT_BYTES).ok().flatten();
            bytes.is_some_and(|bytes| bytes.contains(&0) && self.is_named_in(&bytes))
        };
        if self.spellings.is_empty() {
            return false;
        }
        let mut is_named = names_it(path);
        visit_below(path, &mut |inside, found| {
            is_named |= found.is_file() && names_it(inside);
            !is_named && !is_package_cache(inside)
        });
        is_named
    }

    fn places_in(&self, bytes: &[u8]) -> Vec<(usize, &(String, String))> {
        let is_in_name = |byte: Option<&u8>| {
            byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(byte))
        };
        let mut places = Vec::new();
        for spelling in &self.spellings {
            let old = &spelling.0;
            for start in memmem::find_iter(bytes, old) {
                // A compiler's flag may stand right before a path, as in `-I/project`.
                let is_after_flag = match &bytes[..start] {
                    [before @ .., b'-', _] => !is_in_name(before.last()) && !before.ends_with(b"/"),
                    _ => false,
                };
                let is_whole = (is_after_flag || !is_in_name(bytes[..start].last()))
                    && !is_in_name(bytes.get(start + old.len()));
                if is_whole {
                    places.push((start, spelling));
                }
            }
        }
        places
    }
}

/// A folder in a script's first line, in a URL, as it is, and in JSON.
fn spellings(folder: &Path) -> [String; 4] {
    let plain = folder.to_string_lossy().into_owned();
    // The kernel ends the interpreter's path at a space, and macOS has one in its data folder.
    let first_line = if plain.contains(' ') {
        format!("#!/usr/bin/env -S '{plain}'")
    } else {
        format!("#!{plain}")
    };
    let url = Url::from_file_path(folder).map(String::from);
    let in_json = plain.replace('\\', r"\\");
    [first_line, url.unwrap_or_default(), plain, in_json]
}

#[cfg(unix)]
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_path_is_respelled_and_the_way_back_restores_it() {
        let (project, copy) = (Path::new("/w/app"), Path::new("/my data/copy"));
        for (text, respelled) in [
            ("/w/app/src\n", Some("/my data/copy/src\n")),
            ("A='/w/app':/w/app", Some("A='/my data/copy':/my data/copy")),
            ("cc -I/w/app/h", Some("cc -I/my data/copy/h")),
            ("\"file:///w/app\"", Some("\"file:///my%20data/copy\"")),
            (
                "#!/w/app/bin/python",
                Some("#!/usr/bin/env -S '/my data/copy'/bin/python"),
            ),
            ("/w/app2 /w/app.git /x/w/app /site-a/w/app", None),
            ("\0/w/app", None),
        ] {
            let there = Respelling::new(project, copy).text(text.as_bytes());
            assert_eq!(there.as_deref(), respelled.map(str::as_bytes), "{text}");
            if let Some(there) = there {
                let back = Respelling::new(copy, project).text(&there);
                assert_eq!(back.as_deref(), Some(text.as_bytes()));
            }
        }
    }
}
