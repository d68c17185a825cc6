//! Loads the text that people write for agents: instructions, skills, commands and custom agents.
//! None of it runs, so it needs no trust.

mod agent;
mod agent_limits;
pub mod front_matter;
mod instructions;
mod skill;
mod source;
mod template;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use agent::CustomAgent;
use front_matter::Document;
pub use instructions::Instructions;
pub use skill::Skill;
pub use source::Origin;
use source::{GuidanceError, entries, read};
pub use template::{Template, split_arguments};

use crate::config::Folders;
use crate::workspace::Workspace;

/// Commands and agents may lie this many folders deep.
const MAX_DEPTH: usize = 2;
/// Other agents keep their skills and commands in folders of these names.
const SHARED_FOLDERS: [&str; 2] = [".claude", ".agents"];
/// An administrator's instructions for Claude Code are here.
const MANAGED_INSTRUCTIONS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/CLAUDE.md"
} else if cfg!(windows) {
    r"C:\Program Files\ClaudeCode\CLAUDE.md"
} else {
    "/etc/claude-code/CLAUDE.md"
};

/// All the guidance that counts in a workspace.
#[derive(Default)]
pub struct Guidance {
    /// This is ready to follow the system prompt.
    pub instructions: String,
    /// The skills that the model may load.
    pub skills: BTreeMap<String, Skill>,
    pub commands: BTreeMap<String, Template>,
    pub agents: BTreeMap<String, CustomAgent>,
    /// There is a line on each file that was found, with what was ignored of it.
    pub found: Vec<String>,
    /// There is one of these for each file that was skipped, or does not work as it is written.
    pub warnings: Vec<String>,
    /// A command of the same name goes before each of these.
    skill_commands: BTreeMap<String, Template>,
}

/// This is the one built-in command that is a prompt.
const INIT: &str = "init";

/// Where a file of guidance is read from.
#[derive(Clone, Copy)]
struct Provenance<'a> {
    origin: Origin,
    workspace: &'a Workspace,
    is_built_in: fn(&str) -> bool,
}

impl Provenance<'_> {
    /// A repository that could replace `/stage` or `/undo` would act at the user's own keys, so its
    /// command of such a name gets a prefix.
    fn name_for(&self, command: &str) -> String {
        let is_the_users = matches!(self.origin, Origin::User | Origin::TrustedProject);
        if !is_the_users && (command == INIT || (self.is_built_in)(command)) {
            format!("project:{command}")
        } else {
            command.into()
        }
    }
}

impl Guidance {
    /// What is nearer to the workspace comes later, and wins. `trusted` is the project's own
    /// folder, if it counts. `is_built_in` knows the names of the built-in commands.
    pub fn load(
        folders: &Folders,
        workspace: &Workspace,
        trusted: Option<&Path>,
        is_built_in: fn(&str) -> bool,
    ) -> Self {
        let mut levels: Vec<&Path> = workspace.root().ancestors().collect();
        levels.reverse();
        let (levels, above): (Vec<_>, Vec<_>) = levels
            .into_iter()
            .partition(|folder| folder.starts_with(workspace.top()));
        let home = std::env::home_dir();

        let mut instructions = Instructions::new(workspace);
        instructions.add_file(Path::new(MANAGED_INSTRUCTIONS), Origin::User);
        let managed = instructions.files.len();
        instructions.add_folder(folders.config(), Origin::User);
        if let Some(home) = &home {
            if instructions.files.len() == managed {
                instructions.add_file(&home.join(".claude/CLAUDE.md"), Origin::User);
            }
            instructions.add_rules(&home.join(".claude/rules"), 0, Origin::User);
            // Outside the home folder, as in /tmp, anyone may have left such a file.
            for folder in above.iter().filter(|folder| folder.starts_with(home)) {
                instructions.add_file(&folder.join("CLAUDE.md"), Origin::Above);
            }
        }
        for level in &levels {
            instructions.add_folder(level, Origin::Repository);
        }
        let mut guidance = Self::default();
        guidance.take_instructions(instructions);

        let mut bases = Vec::new();
        if let Some(home) = &home {
            bases.extend(SHARED_FOLDERS.map(|name| (home.join(name), Origin::User)));
        }
        bases.push((folders.config().into(), Origin::User));
        for level in levels
            .into_iter()
            .filter(|level| Some(*level) != home.as_deref())
        {
            bases.extend(SHARED_FOLDERS.map(|name| (level.join(name), Origin::Repository)));
        }
        bases.extend(trusted.map(|folder| (folder.into(), Origin::TrustedProject)));
        for (base, origin) in bases {
            guidance.add_folder(
                &base,
                Provenance {
                    origin,
                    workspace,
                    is_built_in,
                },
            );
        }
        for (name, template) in std::mem::take(&mut guidance.skill_commands) {
            guidance.commands.entry(name).or_insert(template);
        }
        let name = if guidance.commands.contains_key(INIT) {
            "redraft:init"
        } else {
            INIT
        };
        guidance.commands.insert(name.into(), Template::init());
        guidance.warnings.dedup();
        guidance
    }

    fn take_instructions(&mut self, instructions: Instructions<'_>) {
        for text in instructions.texts {
            self.instructions += &format!("\n\n{text}");
        }
        for path in instructions.files {
            self.found
                .push(format!("instructions in {}", path.display()));
        }
        for path in instructions.passed_over {
            self.found.push(format!(
                "{} is not read, since its folder has an AGENTS.md",
                path.display()
            ));
        }
        self.warnings.extend(instructions.warnings);
    }

    fn add_folder(&mut self, base: &Path, source: Provenance<'_>) {
        for name in ["settings.json", "settings.local.json"] {
            let path = base.join(name);
            if base.ends_with(".claude") && path.is_file() {
                self.found.push(format!(
                    "{} is not read, so its rules and hooks do not hold; write them in config.toml",
                    path.display()
                ));
            }
        }
        for folder in entries(&base.join("skills"), &mut self.warnings)
            .iter()
            .filter(|path| path.is_dir())
        {
            self.add_file(&folder.join(skill::MAIN_FILE), source, Self::add_skill);
        }
        for (name, path) in markdown_files(&base.join("commands"), "", &mut self.warnings) {
            self.add_file(&path, source, |guidance, document, path, source| {
                let template = Template::of_command(document, path, source.origin)?;
                let name = source.name_for(&name);
                guidance.commands.insert(name.clone(), template);
                guidance.note(
                    &format!("command /{name}"),
                    path,
                    document,
                    &["description"],
                );
                Ok(())
            });
        }
        for (_, path) in markdown_files(&base.join("agents"), "", &mut self.warnings) {
            self.add_file(&path, source, Self::add_agent);
        }
    }

    /// Reads a file with front matter, and gives it to `add`. One that is wrong is skipped.
    fn add_file(
        &mut self,
        path: &Path,
        source: Provenance<'_>,
        add: impl FnOnce(&mut Self, &Document<'_>, &Path, Provenance<'_>) -> Result<(), GuidanceError>,
    ) {
        let added = read(path, source.origin, source.workspace).and_then(|text| match text {
            Some(text) => add(self, &Document::parse(&text, path)?, path, source),
            None => Ok(()),
        });
        if let Err(error) = added {
            self.warnings.push(error.warning());
        }
    }

    fn add_skill(
        &mut self,
        document: &Document<'_>,
        path: &Path,
        source: Provenance<'_>,
    ) -> Result<(), GuidanceError> {
        let origin = source.origin;
        const FOR_USER_ALONE: &str = "disable-model-invocation";
        const FOR_USER_TOO: &str = "user-invocable";
        let (name, skill) = Skill::of(document, path, origin)?;
        self.note(
            &format!("skill {name}"),
            path,
            document,
            &["name", "description", FOR_USER_ALONE, FOR_USER_TOO],
        );
        let command = source.name_for(&command_name(&name));
        if document.switch(FOR_USER_TOO) == Some(false) {
            self.skill_commands.remove(&command);
        } else {
            self.skill_commands.insert(
                command,
                Template::of_skill(&skill.description, skill.text_of(document), origin),
            );
        }
        if document.switch(FOR_USER_ALONE) == Some(true) {
            self.skills.remove(&name);
        } else {
            self.skills.insert(name, skill);
        }
        Ok(())
    }

    fn add_agent(
        &mut self,
        document: &Document<'_>,
        path: &Path,
        source: Provenance<'_>,
    ) -> Result<(), GuidanceError> {
        let origin = source.origin;
        let is_off = document.switch("disable") == Some(true)
            || document.switch("disabled") == Some(true)
            || document.switch("enabled") == Some(false);
        // People keep notes, such as a README, among their agents.
        if document.has_front_matter() && !is_off {
            let agent = CustomAgent::of(document, path, origin)?;
            for tightening in &agent.limits.tightenings {
                self.warnings
                    .push(format!("the agent {}: {tightening}", agent.name));
            }
            self.note(
                &format!("agent {}", agent.name),
                path,
                document,
                &agent.used_fields(),
            );
            self.agents.insert(agent.name.clone(), agent);
        }
        Ok(())
    }

    fn note(&mut self, what: &str, path: &Path, document: &Document<'_>, used_fields: &[&str]) {
        let mut line = format!("{what} in {}", path.display());
        let mut ignored: Vec<&str> = document
            .keys()
            .filter(|key| !used_fields.contains(key))
            .collect();
        let tools = document.list("tools").unwrap_or_default();
        ignored.extend(
            tools
                .iter()
                .map(String::as_str)
                .filter(|tool| tool.contains('(')),
        );
        if document.body.contains("!`") {
            ignored.push("!`…`, which is not run");
        }
        if !ignored.is_empty() {
            line += &format!(" (ignored: {})", ignored.join(", "));
        }
        self.found.push(line);
    }
}

/// Each file comes with its name as a command, which for one in a folder is `FOLDER:NAME`.
fn markdown_files(
    folder: &Path,
    prefix: &str,
    warnings: &mut Vec<String>,
) -> Vec<(String, PathBuf)> {
    let mut files = Vec::new();
    for path in entries(folder, warnings) {
        let name = command_name(&format!(
            "{prefix}{}",
            path.file_stem().unwrap_or_default().display()
        ));
        if path.is_dir() && prefix.matches(':').count() < MAX_DEPTH {
            files.extend(markdown_files(&path, &format!("{name}:"), warnings));
        } else if path.extension().is_some_and(|ending| ending == "md") {
            files.push((name, path));
        }
    }
    files
}

fn command_name(name: &str) -> String {
    name.replace([' ', '.', '/'], "-")
}
