//! Reads `AGENTS.md` and its kin.

use std::path::{Path, PathBuf};

use super::source::{Origin, entries, read};
use crate::files::expand_home;
use crate::text::{head, size};
use crate::workspace::Workspace;

/// The first of these that says anything is a folder's instructions.
const OUR_FILES: [&str; 2] = ["AGENTS.override.md", "AGENTS.md"];
/// These stand in where there is neither. Beside an `AGENTS.md` they mostly repeat it.
const STAND_INS: [&str; 2] = ["CLAUDE.md", ".claude/CLAUDE.md"];
const LOCAL_FILE: &str = "CLAUDE.local.md";
/// Every request pays for the instructions, and a repository may bring any amount.
const MAX_BYTES: usize = 128_000;
const MAX_IMPORTS: usize = 20;
const MAX_RULES_DEPTH: usize = 2;

/// The instructions that have been read so far.
pub struct Instructions<'a> {
    workspace: &'a Workspace,
    /// Each file's text stands under a heading.
    pub texts: Vec<String>,
    pub files: Vec<PathBuf>,
    /// These were not read, because their folder has an `AGENTS.md`.
    pub passed_over: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

impl<'a> Instructions<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self {
            workspace,
            texts: Vec::new(),
            files: Vec::new(),
            passed_over: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn add_folder(&mut self, folder: &Path, origin: Origin) {
        let has_ours = OUR_FILES
            .iter()
            .any(|name| self.add_file(&folder.join(name), origin));
        for path in STAND_INS.map(|name| folder.join(name)) {
            if !has_ours {
                self.add_file(&path, origin);
            } else if path.exists() {
                self.passed_over.push(path);
            }
        }
        self.add_rules(&folder.join(".claude/rules"), 0, origin);
        self.add_file(&folder.join(LOCAL_FILE), origin);
    }

    /// A rule keeps its front matter, which tells the model the paths that it is for.
    pub fn add_rules(&mut self, folder: &Path, depth: usize, origin: Origin) {
        for path in entries(folder, &mut self.warnings) {
            if path.is_dir() && depth < MAX_RULES_DEPTH {
                self.add_rules(&path, depth + 1, origin);
            } else if path.extension().is_some_and(|ending| ending == "md") {
                self.add_file(&path, origin);
            }
        }
    }

    /// Returns whether the file says anything.
    pub fn add_file(&mut self, path: &Path, origin: Origin) -> bool {
        // The home folder may be the project too.
        if self.files.iter().any(|known| known == path) {
            return true;
        }
        let mut text = match read(path, origin, self.workspace) {
            Ok(Some(text)) if !text.trim().is_empty() => text,
            Ok(_) => return false,
            Err(error) => {
                self.warnings.push(error.warning());
                return false;
            }
        };
        let is_ours = OUR_FILES.iter().any(|name| path.ends_with(name));
        if !is_ours && origin != Origin::Above {
            text += &self.imports(&text, path, origin, &mut Vec::new());
        }
        let mut instructions = format!(
            "[Instructions from {}]\n{}",
            self.workspace.path_for_commands(path).display(),
            head(text.trim(), MAX_BYTES)
        );
        if text.trim().len() > MAX_BYTES {
            let limit = size(MAX_BYTES as u64);
            instructions += &format!("\n[Cut at {limit}. Read the file for the rest.]");
            self.warnings.push(format!(
                "the model gets only the first {limit} of {}; shorten it, or move parts into skills",
                path.display()
            ));
        }
        self.texts.push(instructions);
        self.files.push(path.into());
        true
    }

    /// The files that `text` names as `@path` outside code, and those that they name. Any other such
    /// word is just text.
    fn imports(
        &mut self,
        text: &str,
        path: &Path,
        origin: Origin,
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
            let real = match dunce::canonicalize(path.with_file_name("").join(expand_home(name))) {
                Ok(real) if real.is_file() && !taken.contains(&real) => real,
                _ => continue,
            };
            if taken.len() == MAX_IMPORTS {
                self.warnings.push(format!(
                    "{} names more files than the {MAX_IMPORTS} that are read, from @{name} on",
                    path.display()
                ));
                break;
            }
            match read(&real, origin, self.workspace) {
                Ok(None) => {}
                Ok(Some(text)) => {
                    taken.push(real.clone());
                    all += &format!(
                        "\n[{name}]\n{text}{}",
                        self.imports(&text, &real, origin, taken)
                    );
                }
                Err(error) => self.warnings.push(error.warning()),
            }
        }
        all
    }
}
