//! Finds which parts of a command line add no power to what the user has allowed.
//!
//! A part is covered by a rule, by being a `cd` within the project, or by being read-only, which
//! has it confined.

use std::path::{Path, PathBuf};

use super::read_only::{self, Reads};
use super::rules;
use super::shell::{Part, Script, Word};
use crate::config::Rule;
use crate::workspace::{PathError, Workspace};

/// Any `cd` may fail, so each can double the folders that the shell may be in.
const MAX_FOLDERS: usize = 16;

/// How the parts of a plain script are covered.
#[derive(Default)]
pub struct Coverage<'s> {
    pub uncovered: Vec<&'s Part>,
    /// These parts are covered only if they are confined.
    pub read_only: Vec<&'s Part>,
    /// Whether any part is covered by a rule.
    pub has_ruled_part: bool,
    /// The files in the project that the read-only parts name.
    pub named_files: Vec<PathBuf>,
}

/// Whether a part can count as read-only.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReadOnlyParts {
    Count,
    DoNotCount,
}

/// What covers one part.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cover {
    Rule,
    ChangeOfFolder,
    Confinement,
    Nothing,
}

impl<'s> Coverage<'s> {
    /// The script starts in `folder`.
    pub fn of(
        script: &'s Script,
        rules: &[&Rule],
        read_only_parts: ReadOnlyParts,
        workspace: &Workspace,
        folder: &Path,
    ) -> Self {
        let mut shell = Shell {
            workspace,
            folders: vec![folder.into()],
            named_files: Vec::new(),
        };
        let mut covers = Vec::new();
        for part in &script.parts {
            covers.push(if shell.changes_folder_within_project(part) {
                Cover::ChangeOfFolder
            } else if rules.iter().any(|rule| is_covered(rule, &part.words)) {
                Cover::Rule
            } else if read_only_parts == ReadOnlyParts::Count && shell.only_looks(part) {
                Cover::Confinement
            } else {
                Cover::Nothing
            });
        }

        // What is piped into a program can steer it, as in `echo … | sh`. So that does add power.
        for at in (1..covers.len()).rev() {
            let feeds_unconfined = script.parts[at].reads_pipe && covers[at] != Cover::Confinement;
            if feeds_unconfined && covers[at - 1] == Cover::Confinement {
                covers[at - 1] = Cover::Nothing;
            }
        }

        let mut coverage = Self {
            named_files: shell.named_files,
            ..Self::default()
        };
        for (part, cover) in script.parts.iter().zip(covers) {
            match cover {
                Cover::Rule => coverage.has_ruled_part = true,
                Cover::ChangeOfFolder => {}
                Cover::Confinement => coverage.read_only.push(part),
                Cover::Nothing => coverage.uncovered.push(part),
            }
        }
        coverage
    }
}

/// A time limit adds no power, so a rule also covers its command behind `timeout 60`.
fn is_covered(rule: &Rule, words: &[Word]) -> bool {
    if let [Some(program), Some(limit), command @ ..] = words
        && program == "timeout"
        && limit.starts_with(|c: char| c.is_ascii_digit())
        && rules::covers(rule, command)
    {
        return true;
    }
    rules::covers(rule, words)
}

/// Follows a script from part to part.
struct Shell<'a> {
    workspace: &'a Workspace,
    /// The shell is in one of these by now.
    folders: Vec<PathBuf>,
    named_files: Vec<PathBuf>,
}

impl Shell<'_> {
    fn changes_folder_within_project(&mut self, part: &Part) -> bool {
        let Some(words) = part.literal_words() else {
            return false;
        };
        let ["cd", target] = words[..] else {
            return false;
        };
        // The shell takes `..` by name and the system by link, so the two may differ.
        let goes_up = target.split('/').any(|name| name == "..");
        if goes_up || part.has_pattern || target.starts_with(['-', '~']) {
            return false;
        }
        let mut folders = self.folders.clone();
        for folder in &self.folders {
            match self
                .workspace
                .locate(&folder.join(target).to_string_lossy())
            {
                Ok(location) if location.is_inside() => folders.push(location.real().into()),
                _ => return false,
            }
        }
        folders.sort();
        folders.dedup();
        if folders.len() > MAX_FOLDERS {
            return false;
        }
        self.folders = folders;
        true
    }

    fn only_looks(&mut self, part: &Part) -> bool {
        let Some(words) = part.literal_words() else {
            return false;
        };
        let hides_files = self.workspace.hides_anything();
        let is_worth_trying = match read_only::reads(&words) {
            None => false,
            Some(Reads::Nothing) if !part.has_pattern => return true,
            Some(Reads::NamedFiles) if !part.has_pattern => true,
            // Git would have to read the files above the project.
            Some(Reads::WorkingTree) if self.workspace.top() != self.workspace.root() => false,
            Some(_) => !hides_files,
        };
        is_worth_trying && words[1..].iter().all(|word| self.stays_in_view(word, part))
    }

    /// Whether a word, should it be a path, names only what a file tool could read unasked.
    fn stays_in_view(&mut self, word: &str, part: &Part) -> bool {
        let path = match word.split_once('=') {
            Some((option, value)) if option.starts_with('-') => value,
            _ => word,
        };
        if path.starts_with('~') {
            return false;
        }
        for folder in &self.folders {
            let location = match self.workspace.locate(&folder.join(path).to_string_lossy()) {
                Ok(location) => location,
                Err(PathError::Ignored(_)) => return false,
                Err(_) => continue,
            };
            let exists = self.workspace.exists(&location);
            if !location.is_inside() {
                // What is not there is more likely a pattern, as in `grep /api/users`.
                if (exists || part.has_pattern) && path != "/dev/null" {
                    return false;
                }
            } else if self.workspace.is_folder(&location) {
                // A word such as jq's `.` names a folder by chance, which does no harm: none is
                // opened.
                continue;
            } else if exists {
                self.named_files.push(location.real().into());
            }
        }
        true
    }
}
