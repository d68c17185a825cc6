//! The JSON Schema of a tool that is not ours.

use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use serde_json::{Value, json};

use super::ToolError;
use crate::text::excerpt;

const LOCATION: &str = "tool:///parameters";

pub struct Schema {
    pub source: Value,
    schemas: Schemas,
    index: SchemaIndex,
}

impl Schema {
    /// Refuses what some provider would, since one bad schema fails every request.
    pub fn compile(mut source: Value) -> Result<Self, String> {
        let root = source.as_object_mut().ok_or("must be a table")?;
        if root.entry("type").or_insert("object".into()) != "object"
            || ["oneOf", "anyOf", "allOf"].iter().any(|key| root.contains_key(*key))
        {
            return Err("must have type \"object\", with no oneOf, anyOf or allOf at its root".into());
        }
        root.entry("properties").or_insert(json!({}));
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        // With no scheme registered, a `$ref` can load nothing.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        let invalid = |error| format!("is not a valid JSON Schema: {}", causes(&format!("{error:#}")));
        compiler.add_resource(LOCATION, source.clone()).map_err(invalid)?;
        let index = compiler.compile(LOCATION, &mut schemas).map_err(invalid)?;
        Ok(Self { source, schemas, index })
    }

    pub fn check(&self, arguments: &Value) -> Result<(), ToolError> {
        let invalid = |error| {
            ToolError::new(format!(
                "the arguments do not fit the tool ({}); call it again",
                causes(&format!("{error:#}"))
            ))
        };
        self.schemas.validate(arguments, self.index).map_err(invalid)
    }

    pub fn first_property(&self) -> &str {
        let any = || self.source["properties"].as_object()?.keys().next().map(String::as_str);
        self.source["required"][0].as_str().or_else(any).unwrap_or_default()
    }
}

/// The first of several lines only says that validation failed.
fn causes(report: &str) -> String {
    excerpt(report.split_once('\n').map_or(report, |(_, causes)| causes).trim_start_matches([' ', '-']), 400)
}
