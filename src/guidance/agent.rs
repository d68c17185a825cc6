//! Defines custom agents: sub-agents with their own prompt, tools and model.

use std::path::Path;

use super::agent_limits::AgentLimits;
use super::front_matter::{Document, MAX_DESCRIPTION, MAX_NAME};
use super::source::{GuidanceError, Origin};
use crate::text::excerpt;

/// What a sub-agent is made from. It can take tools and rights away, and can add none.
#[derive(Clone, Debug)]
pub struct CustomAgent {
    pub name: String,
    pub description: String,
    pub prompt: String,
    pub model: Option<String>,
    pub limits: AgentLimits,
    pub origin: Origin,
}

impl CustomAgent {
    /// The agent behind `/review`.
    pub fn reviewer() -> Self {
        let path = Path::new("reviewer");
        Document::parse(include_str!("../../assets/reviewer-agent.md"), path)
            .and_then(|document| Self::of(&document, path, Origin::User))
            .expect("the built-in agent is valid")
    }

    pub(super) fn of(
        document: &Document<'_>,
        path: &Path,
        origin: Origin,
    ) -> Result<Self, GuidanceError> {
        let Some(description) = document.field("description") else {
            return Err(GuidanceError::malformed(
                path,
                1,
                "an agent needs a `description` in its front matter",
            ));
        };
        let file_name = path.file_stem().unwrap_or_default().to_string_lossy();
        let name = document.field("name").unwrap_or_else(|| file_name.into());
        Ok(Self {
            name: excerpt(&name, MAX_NAME),
            description: excerpt(&description, MAX_DESCRIPTION),
            prompt: document.body.trim().into(),
            model: document.field("model").filter(|model| model != "inherit"),
            limits: AgentLimits::of(document),
            origin,
        })
    }

    /// The fields of its file that have an effect.
    pub(super) fn used_fields(&self) -> Vec<&str> {
        let mut fields = vec!["name", "description", "model"];
        fields.extend(self.limits.keys.iter().map(String::as_str));
        fields
    }
}
