//! Implements `use_skill`, which loads a skill's instructions or another file of its folder.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::parse;
use super::context::{Context, ToolError};
use super::entry::Entry;
use super::tool::{Proposal, Tool, ToolKind, spec};
use crate::conversation::{Report, ToolSpec, USE_SKILL};
use crate::guidance::Skill;
use crate::text::{nearest, shorten};

/// The tool `use_skill`, with the skills by their names.
struct UseSkill(BTreeMap<String, Skill>);

/// The arguments of `use_skill`.
#[derive(Deserialize)]
struct Arguments<'a> {
    name: &'a str,
    file: Option<&'a str>,
}

/// The tool is offered only where there are skills.
pub fn skill_tool(skills: &BTreeMap<String, Skill>) -> Option<Entry> {
    (!skills.is_empty()).then(|| Entry::built_in(Arc::new(UseSkill(skills.clone()))))
}

impl Tool for UseSkill {
    fn spec(&self) -> ToolSpec {
        let listed: String = self
            .0
            .iter()
            .map(|(name, skill)| format!("\n- {name}: {}", skill.description))
            .collect();
        let properties = json!({
            "name": { "type": "string" },
            "file": { "type": "string", "description": "Another file in its folder" },
        });
        let description =
            format!("Load a skill's instructions before work that it fits. The skills:{listed}");
        spec(USE_SKILL, &description, &["name"], properties)
    }

    fn subject(&self) -> &str {
        "name"
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Read
    }

    fn propose(&self, arguments: &Value, context: &Context) -> Result<Proposal, ToolError> {
        let Arguments { name, file } = parse(arguments)?;
        let Some(skill) = self.0.get(name) else {
            let likely = nearest(name, self.0.keys().map(String::as_str)).unwrap_or_default();
            return Err(ToolError::new(format!(
                "there is no such skill; the nearest is {likely}"
            )));
        };
        let file = file.filter(|file| !file.is_empty());
        // This refuses what `.redraftignore` hides in the same way as the file tools do.
        context
            .workspace
            .locate(&skill.folder.join(file.unwrap_or(".")).to_string_lossy())?;
        let text = match file {
            Some(file) => skill.read_file(file, &context.workspace),
            None => skill.instructions(&context.workspace),
        };
        Ok(Report::ok(
            shorten(
                &text.map_err(ToolError::new)?,
                context.limits.result_bytes(),
            ),
            file.unwrap_or_default(),
        )
        .into())
    }
}
