//! Tools that stand for those of an MCP server.

use std::sync::Arc;

use serde_json::Value;

use super::context::{Context, ToolError};
use super::entry::{Entry, LoadError, Source};
use super::schema::Schema;
use super::tool::{Proposal, Tool, ToolKind, portable_name};
use crate::conversation::ToolSpec;
use crate::effect::{Effect, RemoteCall};
use crate::text::head;
use crate::tree::Digest;

/// One tool of one server.
struct RemoteTool {
    server: String,
    /// The name by which the model knows it.
    name: String,
    original_name: String,
    /// The tool as the server describes it.
    offered: ToolSpec,
    schema: Schema,
}

pub fn remote_tool(server: &str, offered: &ToolSpec) -> Entry {
    let wanted = format!("mcp__{server}__{}", offered.name);
    let mut name = portable_name(&wanted);
    if name != wanted {
        // A name that had to be changed gets a digest, so that `a.b` and `a_b` stay two tools.
        name = format!(
            "{}_{}",
            head(&name, 57),
            head(Digest::of(&wanted).short(), 6)
        );
    }
    let tool: Result<Arc<dyn Tool>, _> = match Schema::compile(offered.parameters.clone()) {
        Ok(schema) => Ok(Arc::new(RemoteTool {
            server: server.into(),
            name: name.clone(),
            original_name: wanted,
            offered: offered.clone(),
            schema,
        })),
        Err(error) => Err(LoadError::RemoteSchema(error)),
    };
    Entry {
        name,
        source: Source::Mcp,
        path: Default::default(),
        tool,
    }
}

impl Tool for RemoteTool {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: self.name.clone(),
            description: self.offered.description.clone(),
            parameters: self.schema.portable.clone(),
            text_grammar: None,
        }
    }

    fn original_name(&self) -> Option<&str> {
        Some(&self.original_name)
    }

    fn subject(&self) -> &str {
        self.schema.first_property()
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Command
    }

    fn check(&self, arguments: &Value) -> Result<(), ToolError> {
        self.schema.check(arguments)
    }

    fn propose(&self, arguments: &Value, _: &Context) -> Result<Proposal, ToolError> {
        Ok(Proposal::Effect(Effect::Remote(RemoteCall {
            name: self.name.clone(),
            server: self.server.clone(),
            tool: self.offered.name.clone(),
            arguments: arguments.clone(),
        })))
    }
}
