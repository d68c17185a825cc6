//! Repairs a call that is a near miss. Only what has one meaning is repaired, and a call that is
//! valid is never altered. All that comes after sees the repaired call.

mod habits;
mod json;
mod shell;
mod values;

use std::sync::Arc;

pub use json::parse_arguments;
use serde_json::{Value, json};
pub use values::path_meant_by;

use super::registry::Registry;
use super::tool::Tool;
use super::{command, patch};

/// Returns the tool that is meant, and its arguments.
pub fn repair(
    tool: Arc<dyn Tool>,
    mut arguments: Value,
    tools: &Registry,
) -> (Arc<dyn Tool>, Value) {
    let spec = tool.spec();
    values::make_whole(&mut arguments, &spec.parameters);
    if tool.check(&arguments).is_err() {
        values::repair(&mut arguments, &spec.parameters);
        habits::translate(&spec.name, &mut arguments);
        if spec.name == command::NAME {
            shell::join_words(&mut arguments);
        }
    }
    if spec.name == command::NAME
        && tool.check(&arguments).is_ok()
        && let Some(input) = shell::patch_in(&arguments)
        && let Some(patch_tool) = tools.built_in(patch::NAME)
    {
        return (patch_tool, json!({ "input": input }));
    }
    (tool, arguments)
}

#[cfg(test)]
mod tests;
