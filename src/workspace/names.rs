//! Recognises the file names that Windows takes for something else.

use std::path::{Component, Path};

/// The first part of `path` that would open a device, a hidden stream or another file there, and
/// why.
pub fn misread_by_windows(path: &Path) -> Option<(String, &'static str)> {
    let names = path
        .components()
        .filter(|part| matches!(part, Component::Normal(_)));
    names
        .map(|name| name.as_os_str().to_string_lossy())
        .find_map(|name| Some((name.to_string(), fault(&name)?)))
}

fn fault(name: &str) -> Option<&'static str> {
    let stem = name
        .split('.')
        .next()
        .unwrap_or_default()
        .trim_end()
        .to_ascii_uppercase();
    let port = stem
        .strip_prefix("COM")
        .or(stem.strip_prefix("LPT"))
        .and_then(|number| number.parse::<char>().ok());
    if ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&&*stem)
        || port.is_some_and(char::is_numeric)
    {
        Some("it is the name of a device")
    } else if name.contains(|c: char| c < ' ' || "<>:\"|?*".contains(c)) {
        Some("it has a control character, or one of < > : \" | ? *")
    } else {
        name.ends_with(['.', ' '])
            .then_some("it ends in a dot or a space")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn devices_streams_and_disguises_are_told_from_ordinary_names() {
        for path in [
            "nul",
            "a/Con.txt",
            "aux .tar.gz",
            "COM1",
            "lpt²",
            "file:stream",
            ".git./config",
            "a /b",
            "a?",
        ] {
            assert!(misread_by_windows(path.as_ref()).is_some(), "{path}");
        }
        for path in [
            "null",
            "../console.rs",
            "./com10",
            "a.con",
            ".gitignore",
            "a b/c",
        ] {
            assert_eq!(misread_by_windows(path.as_ref()), None);
        }
    }
}
