//! Reads `AGENTS.md` and its kin.

use std::path::{Path, PathBuf};

use super::source::{GuidanceError, Origin, read};
use crate::files::expand_home;
use crate::text::{head, size};
use crate::workspace::Workspace;

const FILE_NAMES: [&str; 3] = ["AGENTS.override.md", "AGENTS.md", "CLAUDE.md"];
const MAX_BYTES: usize = 32_000;
const MAX_IMPORTS: usize = 20;

/// Returns the first of the usual files in a folder that says anything, under a heading.
pub fn instructions_in(
    folder: &Path,
    origin: Origin,
    workspace: &Workspace,
) -> Result<Option<String>, GuidanceError> {
    for name in FILE_NAMES {
        let path = folder.join(name);
        let Some(mut text) = read(&path, origin, workspace)?.filter(|text| !text.trim().is_empty())
        else {
            continue;
        };
        if name == "CLAUDE.md" {
            text += &imports(&text, &path, origin, workspace, &mut Vec::new());
        }
        let mut instructions = format!(
            "[Instructions from {}]\n{}",
            path.display(),
            head(text.trim(), MAX_BYTES)
        );
        if text.len() > MAX_BYTES {
            instructions += &format!(
                "\n[Cut at {}. Read the file for the rest.]",
                size(MAX_BYTES as u64)
            );
        }
        return Ok(Some(instructions));
    }
    Ok(None)
}

/// The files that `text` names as `@path` outside code, and those that they name. Any other such
/// word is just text.
fn imports(
    text: &str,
    path: &Path,
    origin: Origin,
    workspace: &Workspace,
    taken: &mut Vec<PathBuf>,
) -> String {
    let words_outside_code = text.split('`').step_by(2).flat_map(str::split_whitespace);
    let mut all = String::new();
    for word in words_outside_code {
        let Some(name) = word
            .trim_end_matches([',', '.', ';', ':', ')'])
            .strip_prefix('@')
        else {
            continue;
        };
        let Ok(real) = dunce::canonicalize(path.with_file_name("").join(expand_home(name))) else {
            continue;
        };
        if taken.len() < MAX_IMPORTS
            && !taken.contains(&real)
            && let Ok(Some(text)) = read(&real, origin, workspace)
        {
            taken.push(real.clone());
            all += &format!(
                "\n[{name}]\n{text}{}",
                imports(&text, &real, origin, workspace, taken)
            );
        }
    }
    all
}
