//! Reads the arguments of a built-in tool. None is dropped in silence.

use serde::Deserialize;
use serde_json::Value;

use super::context::ToolError;
use crate::text::excerpt;

/// Models add these to say why they make a call. They plainly change nothing.
const REMARKS: [&str; 7] = [
    "comment",
    "description",
    "explanation",
    "justification",
    "reason",
    "reasoning",
    "thought",
];

/// Reads a built-in tool's arguments, with an error that the model can act on.
pub fn parse<'a, T: Deserialize<'a>>(arguments: &'a Value) -> Result<T, ToolError> {
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        let problem = excerpt(&error.to_string(), 300).replace("missing field", "missing argument");
        ToolError::new(format!(
            "{problem}; call the tool again with the arguments that it lists"
        ))
    })
}

/// Refuses by name any argument, at any depth, that the schema does not list.
pub fn refuse_unknown(arguments: &Value, schema: &Value) -> Result<(), ToolError> {
    if let Some(items) = arguments.as_array() {
        return items
            .iter()
            .try_for_each(|item| refuse_unknown(item, &schema["items"]));
    }
    let (Some(given), Some(known)) = (arguments.as_object(), schema["properties"].as_object())
    else {
        return Ok(());
    };

    let mut unknown = Vec::new();
    for (name, value) in given {
        match known.get(name) {
            Some(schema) => refuse_unknown(value, schema)?,
            None if value.is_null() || REMARKS.contains(&name.as_str()) => {}
            None => unknown.push(format!("`{}`", excerpt(name, 40))),
        }
    }
    if unknown.is_empty() {
        return Ok(());
    }
    let known: Vec<&str> = known.keys().map(String::as_str).collect();
    Err(ToolError::new(format!(
        "Not run: there is no argument {}; call the tool again with only these: {}",
        excerpt(&unknown.join(" or "), 300),
        known.join(", ")
    )))
}
