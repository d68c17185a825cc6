//! Reads the arguments of a built-in tool. None is dropped in silence.

use serde::Deserialize;
use serde_json::Value;

use super::context::ToolError;
use super::shape::{self, fits_type, is_required};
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
        let problem = excerpt(&error.to_string(), 300);
        ToolError::new(format!(
            "{problem}; call the tool again with the arguments that it lists"
        ))
    })
}

/// Refuses arguments that are unknown, missing or of the wrong type, at any depth and all at once.
pub fn check(arguments: &Value, schema: &Value) -> Result<(), ToolError> {
    let mut problems = Vec::new();
    find_problems("arguments", arguments, schema, &mut problems);
    problems.dedup();
    if problems.is_empty() {
        Ok(())
    } else {
        Err(refusal(&problems.join("; "), schema))
    }
}

/// Names all that is wanted, so that the next try can be the last.
pub fn refusal(problem: &str, schema: &Value) -> ToolError {
    let wanted = excerpt(&shape::describe(schema), 1000);
    ToolError::new(format!(
        "Not run: {}. Call the tool again with {wanted}",
        excerpt(problem, 400)
    ))
}

fn find_problems(name: &str, value: &Value, schema: &Value, problems: &mut Vec<String>) {
    // A time in seconds is offered as a whole number, and a fraction does no harm.
    let is_fraction = value.is_f64() && schema["type"] == "integer";
    if !fits_type(value, schema) && !is_fraction {
        return problems.push(format!("`{name}` has the wrong type"));
    }
    for item in value.as_array().into_iter().flatten() {
        find_problems(name, item, &schema["items"], problems);
    }
    let (Some(given), Some(known)) = (value.as_object(), schema["properties"].as_object()) else {
        return;
    };
    for (name, value) in given.iter().filter(|(_, value)| !value.is_null()) {
        match known.get(name) {
            Some(schema) => find_problems(name, value, schema, problems),
            None if REMARKS.contains(&name.as_str()) => {}
            None => problems.push(format!("there is no argument `{}`", excerpt(name, 40))),
        }
    }
    for name in known.keys() {
        if is_required(name, schema) && value[name].is_null() {
            problems.push(format!("missing argument `{name}`"));
        }
    }
}
