//! Loads the text that people write for agents: instructions, skills and commands. None of it runs,
//! so it needs no trust.

mod front_matter;
mod instructions;
mod skill;
mod source;
mod template;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use instructions::instructions_in;
pub use skill::Skill;
use source::GuidanceError;
pub use source::Origin;
pub use template::{Template, split_arguments};

use crate::config::Folders;
use crate::workspace::Workspace;

const MAX_IN_A_FOLDER: usize = 200;
/// Commands may lie this many folders deep.
const MAX_COMMAND_DEPTH: usize = 2;
/// Other agents keep their skills and commands in folders of these names.
const SHARED_FOLDERS: [&str; 2] = [".claude", ".agents"];

/// All the guidance that counts in a workspace.
#[derive(Default)]
pub struct Guidance {
    /// This is ready to follow the system prompt.
    pub instructions: String,
    pub skills: BTreeMap<String, Skill>,
    pub commands: BTreeMap<String, Template>,
    /// There is one of these for each file that was skipped.
    pub warnings: Vec<String>,
}

impl Guidance {
    /// What is nearer to the workspace comes later, and wins. `trusted` is the project's own
    /// folder, if it counts.
    pub fn load(folders: &Folders, workspace: &Workspace, trusted: Option<&Path>) -> Self {
        let above = workspace.root().ancestors();
        let mut levels: Vec<_> = above
            .take_while(|folder| folder.starts_with(workspace.top()))
            .collect();
        levels.reverse();

        let mut guidance = Self::default();
        guidance.add_instructions(folders.config(), Origin::User, workspace);
        for level in &levels {
            guidance.add_instructions(level, Origin::Repository, workspace);
        }

        guidance.commands.insert("init".into(), Template::init());
        if let Some(home) = std::env::home_dir() {
            for name in SHARED_FOLDERS {
                guidance.add_folder(&home.join(name), Origin::User, workspace);
            }
        }
        guidance.add_folder(folders.config(), Origin::User, workspace);
        for level in levels {
            for name in SHARED_FOLDERS {
                guidance.add_folder(&level.join(name), Origin::Repository, workspace);
            }
        }
        if let Some(folder) = trusted {
            guidance.add_folder(folder, Origin::TrustedProject, workspace);
        }
        guidance.warnings.dedup();
        guidance
    }

    fn add_instructions(&mut self, folder: &Path, origin: Origin, workspace: &Workspace) {
        match instructions_in(folder, origin, workspace) {
            Ok(Some(text)) => self.instructions += &format!("\n\n{text}"),
            Ok(None) => {}
            Err(error) => self.skip(&error),
        }
    }

    fn add_folder(&mut self, base: &Path, origin: Origin, workspace: &Workspace) {
        for folder in entries(&base.join("skills"))
            .iter()
            .filter(|path| path.is_dir())
        {
            match Skill::load(folder, origin, workspace) {
                Ok(skill) => self.skills.extend(skill),
                Err(error) => self.skip(&error),
            }
        }
        self.add_commands(&base.join("commands"), "", origin, workspace);
    }

    /// A command in a folder is named `FOLDER:NAME`.
    fn add_commands(&mut self, folder: &Path, prefix: &str, origin: Origin, workspace: &Workspace) {
        for path in entries(folder) {
            let name = format!("{prefix}{}", path.file_stem().unwrap_or_default().display())
                .replace([' ', '.'], "-");
            if path.is_dir() && prefix.matches(':').count() < MAX_COMMAND_DEPTH {
                self.add_commands(&path, &format!("{name}:"), origin, workspace);
            } else if path.extension().is_some_and(|ending| ending == "md") {
                match Template::load(&path, origin, workspace) {
                    Ok(template) => self
                        .commands
                        .extend(template.map(|template| (name, template))),
                    Err(error) => self.skip(&error),
                }
            }
        }
    }

    fn skip(&mut self, error: &GuidanceError) {
        self.warnings.push(format!("a file is skipped: {error}"));
    }
}

/// A folder's entries in order, without the hidden ones.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let listed = folder.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<_> = listed
        .take(MAX_IN_A_FOLDER)
        .map(|entry| entry.path())
        .collect();
    paths.retain(|path| {
        !path
            .file_name()
            .unwrap_or_default()
            .as_encoded_bytes()
            .starts_with(b".")
    });
    paths.sort();
    paths
}
