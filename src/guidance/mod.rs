//! Text that people write for agents: instructions, skills and commands. None of it runs, so it needs no trust.

mod front_matter;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use front_matter::Document;

use crate::config::Folders;
use crate::files::{expand_home, read_authored};
use crate::text::{excerpt, head, size};
use crate::workspace::Workspace;

const INSTRUCTION_FILES: [&str; 3] = ["AGENTS.override.md", "AGENTS.md", "CLAUDE.md"];
const INSTRUCTION_BYTES: usize = 32_000;
const MAX_IN_A_FOLDER: usize = 200;

#[derive(Clone, Debug)]
pub struct Skill {
    pub description: String,
    /// A real path.
    pub folder: PathBuf,
}

#[derive(Clone, Debug)]
pub struct Template {
    pub description: String,
    body: String,
}

#[derive(Default)]
pub struct Guidance {
    /// Ready to follow the system prompt.
    pub instructions: String,
    pub skills: BTreeMap<String, Skill>,
    pub commands: BTreeMap<String, Template>,
    pub problems: Vec<String>,
}

/// A project's file may be a link, but not one that reads something private out to the model.
#[derive(Clone, Copy)]
pub struct Bounds<'a> {
    top: &'a Path,
    workspace: &'a Workspace,
}

impl<'a> Bounds<'a> {
    pub fn of(workspace: &'a Workspace) -> Self {
        let root = workspace.root();
        Self { top: root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(root), workspace }
    }

    fn check(self, path: &Path) -> Result<(), String> {
        let location = self.workspace.locate(&path.to_string_lossy()).map_err(|error| error.to_string())?;
        location
            .real
            .starts_with(self.top)
            .then_some(())
            .ok_or_else(|| format!("{} leads out of the repository", path.display()))
    }
}

fn read(path: &Path, bounds: Option<Bounds<'_>>) -> Result<Option<String>, String> {
    let text = read_authored(path).map_err(|error| error.to_string())?;
    bounds.filter(|_| text.is_some()).map(|bounds| bounds.check(path)).transpose()?;
    Ok(text)
}

/// The first of the usual files in a folder that says anything, under a heading.
pub fn instructions_in(folder: &Path, bounds: Option<Bounds<'_>>) -> Result<Option<String>, String> {
    for path in INSTRUCTION_FILES.map(|name| folder.join(name)) {
        if let Some(mut text) = read(&path, bounds)?.filter(|text| !text.trim().is_empty()) {
            if path.ends_with("CLAUDE.md") {
                text += &imports(&text, &path, bounds, &mut Vec::new());
            }
            let cut = if text.len() > INSTRUCTION_BYTES {
                format!("\n[Cut at {}. Read the file for the rest.]", size(INSTRUCTION_BYTES as u64))
            } else {
                String::new()
            };
            return Ok(Some(format!(
                "[Instructions from {}]\n{}{cut}",
                path.display(),
                head(text.trim(), INSTRUCTION_BYTES)
            )));
        }
    }
    Ok(None)
}

/// The files that `text` names as `@path` outside code, and those that they name. Any other such word is just text.
fn imports(text: &str, path: &Path, bounds: Option<Bounds<'_>>, taken: &mut Vec<PathBuf>) -> String {
    const MAX_IMPORTS: usize = 20;
    let (prose, mut all) = (text.split('`').step_by(2).flat_map(str::split_whitespace), String::new());
    for name in prose.filter_map(|word| word.trim_end_matches([',', '.', ';', ':', ')']).strip_prefix('@')) {
        let real = dunce::canonicalize(path.with_file_name("").join(expand_home(name))).ok();
        let Some(real) = real.filter(|real| taken.len() < MAX_IMPORTS && !taken.contains(real)) else { continue };
        if let Ok(Some(text)) = read(&real, bounds) {
            taken.push(real.clone());
            all += &format!("\n[{name}]\n{text}{}", imports(&text, &real, bounds, taken));
        }
    }
    all
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .take(MAX_IN_A_FOLDER)
        .collect();
    paths.retain(|path| !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b"."));
    paths.sort();
    paths
}

impl Guidance {
    /// What is nearer to the project comes later, and wins. Its `.redraft` counts only if it is `trusted`.
    pub fn load(folders: &Folders, workspace: &Workspace, trusted: bool) -> Self {
        let (mut guidance, bounds, root) = (Self::default(), Bounds::of(workspace), workspace.root());
        let mut levels: Vec<_> = root.ancestors().take_while(|folder| folder.starts_with(bounds.top)).collect();
        levels.reverse();
        for (folder, bounds) in
            [(folders.config(), None)].into_iter().chain(levels.iter().map(|folder| (*folder, Some(bounds))))
        {
            let found = instructions_in(folder, bounds);
            guidance.instructions +=
                &guidance.problems.keep(found).flatten().map(|text| format!("\n\n{text}")).unwrap_or_default();
        }
        guidance.add_command("init", Ok(Some(include_str!("../../assets/init-command.md").into())), Path::new("init"));
        let shared = |folder: &Path| [".claude", ".agents"].map(|name| folder.join(name));
        let users = std::env::home_dir().into_iter().flat_map(|home| shared(&home)).chain([folders.config().into()]);
        let projects = levels.into_iter().flat_map(shared).chain(trusted.then(|| root.join(".redraft")));
        for (base, bounds) in users.map(|base| (base, None)).chain(projects.map(|base| (base, Some(bounds)))) {
            for folder in &entries(&base.join("skills")) {
                guidance.add_skill(folder, bounds);
            }
            guidance.add_commands(&base.join("commands"), "", bounds);
        }
        guidance.problems.dedup();
        guidance
    }

    fn add_skill(&mut self, folder: &Path, bounds: Option<Bounds<'_>>) {
        let path = folder.join("SKILL.md");
        let skill = |text: String| {
            let document = Document::parse(&text, &path)?;
            let description = document
                .field("description")
                .ok_or(format!("{}, line 1: a skill needs a `description` in its front matter", path.display()))?;
            let name = document
                .field("name")
                .unwrap_or_else(|| folder.file_name().unwrap_or_default().to_string_lossy().into());
            let folder = dunce::canonicalize(folder).map_err(|error| error.to_string())?;
            Ok((excerpt(&name, 64), Skill { description: excerpt(&description, 1024), folder }))
        };
        let found =
            if folder.is_dir() { read(&path, bounds).and_then(|text| text.map(skill).transpose()) } else { Ok(None) };
        self.skills.extend(self.problems.keep(found).flatten());
    }

    fn add_commands(&mut self, folder: &Path, prefix: &str, bounds: Option<Bounds<'_>>) {
        for path in entries(folder) {
            let name = format!("{prefix}{}", path.file_stem().unwrap_or_default().display()).replace([' ', '.'], "-");
            if path.is_dir() && prefix.matches(':').count() < 2 {
                self.add_commands(&path, &format!("{name}:"), bounds);
            } else if path.extension().is_some_and(|ending| ending == "md") {
                self.add_command(&name, read(&path, bounds), &path);
            }
        }
    }

    fn add_command(&mut self, name: &str, text: Result<Option<String>, String>, path: &Path) {
        let template = |text: String| {
            let document = Document::parse(&text, path)?;
            if document.body.trim().is_empty() {
                return Err(format!("{}, line 1: a command needs the text of its prompt", path.display()));
            }
            let description = excerpt(&document.field("description").unwrap_or_else(|| document.body.into()), 80);
            Ok((name.to_owned(), Template { description, body: document.body.trim().into() }))
        };
        self.commands.extend(self.problems.keep(text.and_then(|text| text.map(template).transpose())).flatten());
    }
}

trait Problems {
    fn keep<T>(&mut self, result: Result<T, String>) -> Option<T>;
}

impl Problems for Vec<String> {
    fn keep<T>(&mut self, result: Result<T, String>) -> Option<T> {
        result.map_err(|why| self.push(format!("a file is skipped: {why}"))).ok()
    }
}

/// A skill's instructions without their front matter, or another file of its folder.
pub fn skill_text(skill: &Skill, file: Option<&str>) -> Result<String, String> {
    let name = file.unwrap_or("SKILL.md");
    let path = dunce::canonicalize(skill.folder.join(name))
        .ok()
        .filter(|path| file.is_none() || path.starts_with(&skill.folder));
    let path = path.ok_or_else(|| format!("the skill has no file {}", excerpt(name, 100)))?;
    let text = read(&path, None)?.unwrap_or_default();
    Ok(if file.is_some() {
        text
    } else {
        format!("[Its folder is {}.]\n{}", skill.folder.display(), Document::parse(&text, &path)?.body)
    })
}

impl Template {
    /// `$ARGUMENTS` is all of them and `$1` to `$9` one each, if given. With no such mark, they go at the end.
    pub fn fill(&self, arguments: &str) -> String {
        let words = shlex::split(arguments).unwrap_or_else(|| arguments.split_whitespace().map(Into::into).collect());
        let (mut parts, mut used) = (self.body.split('$'), false);
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let digit = part
                .split_at_checked(1)
                .and_then(|(digit, rest)| Some((digit.parse::<usize>().ok()?.checked_sub(1)?, rest)));
            let word = digit
                .filter(|(_, rest)| !rest.starts_with(|c: char| c.is_ascii_digit()))
                .and_then(|(at, rest)| Some((words.get(at)?.as_str(), rest)));
            let filled = part.strip_prefix("ARGUMENTS").map(|rest| (arguments, rest)).or(word);
            used |= filled.is_some();
            text.extend(<[&str; 2]>::from(filled.unwrap_or(("$", part))));
        }
        if used || arguments.is_empty() { text.trim_end().into() } else { format!("{text}\n\n{arguments}") }
    }
}
