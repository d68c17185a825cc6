//! Tools that stand for something loaded from elsewhere: a skill, a server's tool, a fresh agent.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::custom::{Entry, Source};
use super::schema::Schema;
use super::{Context, Proposal, Tool, ToolError};
use crate::conversation::effect::{Effect, RemoteCall};
use crate::conversation::{Digest, Report, ToolSpec};
use crate::guidance::{self, Skill};
use crate::text::{head, nearest, shorten};

pub struct Delegate;

impl Tool for Delegate {
    fn spec(&self) -> ToolSpec {
        let description = "Hand a self-contained task to a fresh agent, which sees none of this conversation and returns its last \
                           answer. Good for wide searches. Calls in one answer run side by side.";
        super::spec("delegate", description, &["task"], json!({ "task": { "type": "string" } }))
    }

    fn subject(&self) -> &str {
        "task"
    }

    fn propose(&self, arguments: Value, _: &Context) -> Result<Proposal, ToolError> {
        let task = arguments["task"].as_str().filter(|task| !task.trim().is_empty());
        Ok(Proposal::Task(
            task.ok_or_else(|| ToolError::new("missing argument `task`; say what is to be done"))?.into(),
        ))
    }
}

struct UseSkill(BTreeMap<String, Skill>);

#[derive(Deserialize)]
struct SkillArguments {
    name: String,
    file: Option<String>,
}

pub fn skills(skills: &BTreeMap<String, Skill>) -> Option<Entry> {
    let entry =
        |tool| Entry { name: "use_skill".into(), source: Source::BuiltIn, path: Default::default(), tool: Ok(tool) };
    (!skills.is_empty()).then(|| entry(Arc::new(UseSkill(skills.clone()))))
}

impl Tool for UseSkill {
    fn spec(&self) -> ToolSpec {
        let listed: String = self.0.iter().map(|(name, skill)| format!("\n- {name}: {}", skill.description)).collect();
        let properties = json!({ "name": { "type": "string" }, "file": { "type": "string", "description": "Another file in its folder" } });
        super::spec(
            "use_skill",
            &format!("Load a skill's instructions before work that it fits. The skills:{listed}"),
            &["name"],
            properties,
        )
    }

    fn subject(&self) -> &str {
        "name"
    }

    fn only_reads(&self) -> bool {
        true
    }

    fn propose(&self, arguments: Value, context: &Context) -> Result<Proposal, ToolError> {
        let SkillArguments { name, file } = super::parse(arguments)?;
        let unknown = || {
            ToolError::new(format!(
                "there is no such skill; the nearest is {}",
                nearest(&name, self.0.keys().map(String::as_str)).unwrap_or_default()
            ))
        };
        let (skill, file) = (self.0.get(&name).ok_or_else(unknown)?, file.filter(|file| !file.is_empty()));
        context.workspace.locate(&skill.folder.join(file.as_deref().unwrap_or(".")).to_string_lossy())?;
        let text = guidance::skill_text(skill, file.as_deref()).map_err(ToolError::new)?;
        Ok(Report::ok(shorten(&text, context.limits.result_bytes()), "").into())
    }
}

struct Remote {
    server: String,
    name: String,
    given: ToolSpec,
    schema: Schema,
}

/// A name that had to be changed gets a digest, so that `a.b` and `a_b` stay two tools.
pub fn remote(server: &str, given: &ToolSpec) -> Entry {
    let wanted = format!("mcp__{server}__{}", given.name);
    let name = match super::portable(&wanted) {
        name if name == wanted => name,
        name => format!("{}_{}", head(&name, 57), head(Digest::of(&wanted).short(), 6)),
    };
    let remote = |schema| {
        Arc::new(Remote { server: server.into(), name: name.clone(), given: given.clone(), schema }) as Arc<dyn Tool>
    };
    let tool = Schema::compile(given.parameters.clone()).map(remote).map_err(|why| format!("its input schema {why}"));
    Entry { name, source: Source::Mcp, path: Default::default(), tool }
}

impl Tool for Remote {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: self.name.clone(),
            description: self.given.description.clone(),
            parameters: self.schema.source.clone(),
        }
    }

    fn subject(&self) -> &str {
        self.schema.first_property()
    }

    fn propose(&self, arguments: Value, _: &Context) -> Result<Proposal, ToolError> {
        self.schema.check(&arguments)?;
        Ok(Proposal::Effect(Effect::Remote(RemoteCall {
            name: self.name.clone(),
            server: self.server.clone(),
            tool: self.given.name.clone(),
            arguments,
        })))
    }
}
