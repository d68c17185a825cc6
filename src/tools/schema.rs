//! Defines the JSON Schema of a tool that is not ours.

use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use serde_json::Value;

use super::arguments;
use super::context::ToolError;
use super::portable_schema::portable;
use crate::text::excerpt;

const LOCATION: &str = "tool:///parameters";

/// Why a schema cannot be used. Each message goes on from the schema's name.
#[derive(Debug, thiserror::Error)]
pub enum SchemaError {
    #[error("must be a table")]
    NotATable,
    #[error("must have type \"object\"")]
    NotAnObject,
    #[error("is not a valid JSON Schema: {0}")]
    Invalid(String),
}

/// A schema that is compiled.
pub struct Schema {
    /// This is the form that the model is shown.
    pub portable: Value,
    schemas: Schemas,
    index: SchemaIndex,
}

impl Schema {
    pub fn compile(mut source: Value) -> Result<Self, SchemaError> {
        let root = source.as_object_mut().ok_or(SchemaError::NotATable)?;
        if root.entry("type").or_insert("object".into()) != "object" {
            return Err(SchemaError::NotAnObject);
        }
        let mut compiler = Compiler::new();
        // With no scheme registered, a `$ref` can load nothing.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        let invalid = |error| SchemaError::Invalid(causes(&format!("{error:#}")));
        compiler
            .add_resource(LOCATION, source.clone())
            .map_err(invalid)?;
        let mut schemas = Schemas::new();
        let index = compiler.compile(LOCATION, &mut schemas).map_err(invalid)?;
        Ok(Self {
            portable: portable(&source),
            schemas,
            index,
        })
    }

    pub fn check(&self, arguments: &Value) -> Result<(), ToolError> {
        self.schemas
            .validate(arguments, self.index)
            .map_err(|error| {
                let causes = causes(&format!("{error:#}"));
                arguments::refusal(
                    &format!("the arguments do not fit the tool ({causes})"),
                    &self.portable,
                )
            })
    }

    /// The name of the first required property, or else of the first one.
    pub fn first_property(&self) -> &str {
        if let Some(required) = self.portable["required"][0].as_str() {
            return required;
        }
        self.portable["properties"]
            .as_object()
            .and_then(|all| all.keys().next())
            .map_or("", String::as_str)
    }
}

/// Leaves out the first of several lines, which only says that validation failed.
fn causes(report: &str) -> String {
    let causes = report.split_once('\n').map_or(report, |(_, causes)| causes);
    excerpt(causes.trim_start_matches([' ', '-']), 400)
}
