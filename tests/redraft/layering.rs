//! Holds the source to the map in `docs/architecture.md`.

use std::path::Path;

use crate::support::walk;

/// A module may use its own row's modules only where `SIDEWAYS` says so, and any row below.
const ROWS: &[&[&str]] = &[
    &["cli", "internals"],
    &["tui", "headless", "acp"],
    &["agent"],
    &["apply", "export"],
    &["provider", "policy", "session", "mcp"],
    &["disk", "process", "net"],
    &["tools"],
    &["guidance"],
    &["config"],
    &["workspace"],
    &["files"],
    &["conversation", "text"],
];
const SIDEWAYS: &[(&str, &str)] = &[("conversation", "text")];

/// What only these modules may mention.
const CONFINED: &[(&[&str], &[&str])] = &[
    (&["anyhow"], &["cli"]),
    (&["ratatui", "crossterm"], &["tui", "internals"]),
    (&["reqwest"], &["provider", "net", "mcp"]),
    (&["process::Command", "CommandWrap"], &["process"]),
    (&["fs::write", "fs::rename", "fs::remove_", "fs::create_dir", "File::create", "OpenOptions"], &["disk"]),
];

/// Each file's top module, name and source without its tests.
fn sources() -> Vec<(String, String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let source = |path: std::path::PathBuf| {
        let text = std::fs::read_to_string(&path).ok()?;
        let name = path.strip_prefix(&root).ok()?.with_extension("");
        let module = name.iter().next()?.to_str().filter(|module| !["lib", "main"].contains(module))?.to_owned();
        Some((module, name.display().to_string(), text.split("#[cfg(test)]\nmod tests {").next()?.to_owned()))
    };
    walk(&root).into_iter().filter_map(source).collect()
}

#[test]
fn a_module_uses_only_the_rows_below_it() {
    let row = |module: &str| ROWS.iter().position(|row| row.contains(&module));
    for (module, file, text) in sources() {
        let own = row(&module).unwrap_or_else(|| panic!("{module} is not on the map"));
        for path in text.split("crate::").skip(1) {
            let group = path.strip_prefix('{').and_then(|group| group.split('}').next());
            let names: Vec<&str> = group.map_or(vec![path], |group| group.split(',').collect());
            for used in names.iter().filter_map(|name| name.trim().split(|c: char| !c.is_alphanumeric()).next()) {
                let allowed =
                    used == module || row(used).is_none_or(|other| other > own) || SIDEWAYS.contains(&(&module, used));
                assert!(allowed, "{file} uses {used}");
            }
        }
    }
}

#[test]
fn powers_stay_in_their_modules() {
    for (module, file, text) in sources() {
        for (words, owners) in CONFINED {
            let found = words.iter().find(|word| text.contains(**word));
            assert!(found.is_none() || owners.contains(&module.as_str()), "{file} mentions {found:?}");
        }
    }
}
