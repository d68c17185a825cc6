//! Defines skills: folders of instructions that the model loads when it needs them.

use std::path::{Path, PathBuf};

use super::front_matter::{Document, MAX_DESCRIPTION, MAX_NAME};
use super::source::{GuidanceError, Origin, read};
use crate::text::excerpt;
use crate::workspace::Workspace;

pub const MAIN_FILE: &str = "SKILL.md";

/// One skill. Its files are read when they are asked for.
#[derive(Clone, Debug)]
pub struct Skill {
    pub description: String,
    /// This is a real path.
    pub folder: PathBuf,
    origin: Origin,
}

impl Skill {
    /// Returns the skill whose main file is at `path`, with its name.
    pub(super) fn of(
        document: &Document<'_>,
        path: &Path,
        origin: Origin,
    ) -> Result<(String, Self), GuidanceError> {
        let folder = path.parent().unwrap_or(path);
        let Some(description) = document.field("description") else {
            return Err(GuidanceError::malformed(
                path,
                1,
                "a skill needs a `description` in its front matter",
            ));
        };
        let folder_name = folder.file_name().unwrap_or_default().to_string_lossy();
        let name = document.field("name").unwrap_or_else(|| folder_name.into());
        let skill = Self {
            description: excerpt(&description, MAX_DESCRIPTION),
            folder: dunce::canonicalize(folder)?,
            origin,
        };
        Ok((excerpt(&name, MAX_NAME), skill))
    }

    /// Reads the skill's instructions, without their front matter.
    pub fn instructions(&self, workspace: &Workspace) -> Result<String, GuidanceError> {
        let path = self.folder.join(MAIN_FILE);
        let text = read(&path, self.origin, workspace)?
            .ok_or(GuidanceError::NoSuchFile(MAIN_FILE.into()))?;
        Ok(self.text_of(&Document::parse(&text, &path)?))
    }

    pub(super) fn text_of(&self, document: &Document<'_>) -> String {
        let folder = self.folder.to_string_lossy();
        format!(
            "{}\n\n[This skill's folder is {folder}.]",
            document.body.trim().replace("${CLAUDE_SKILL_DIR}", &folder)
        )
    }

    /// Reads another file, which has to lie in the skill's folder.
    pub fn read_file(&self, name: &str, workspace: &Workspace) -> Result<String, GuidanceError> {
        match dunce::canonicalize(self.folder.join(name)) {
            Ok(path) if path.starts_with(&self.folder) => {
                Ok(read(&path, self.origin, workspace)?.unwrap_or_default())
            }
            _ => Err(GuidanceError::NoSuchFile(excerpt(name, 100))),
        }
    }
}
