//! Translates the arguments of other agents' built-in tools that differ from ours in more than
//! their names.

use serde_json::{Map, Value};

/// Whatever has no one meaning is left as it is, for the tool's check to name.
pub fn translate(tool: &str, arguments: &mut Value) {
    let Some(given) = arguments.as_object_mut() else {
        return;
    };
    match tool {
        crate::tools::command::NAME => translate_timeout(given),
        "search_files" => translate_search(given),
        _ => {}
    }
}

fn translate_timeout(given: &mut Map<String, Value>) {
    if !given.contains_key("timeout_seconds")
        && let Some(milliseconds) = given.get("timeout_ms").and_then(Value::as_u64)
    {
        given.shift_remove("timeout_ms");
        given.insert("timeout_seconds".into(), milliseconds.div_ceil(1000).into());
    }
}

fn translate_search(given: &mut Map<String, Value>) {
    // Lines always have their numbers.
    given.shift_remove("-n");
    if let (Some(Value::Bool(ignores_case)), Some(Value::String(pattern))) =
        (given.get("-i"), given.get("pattern"))
    {
        if *ignores_case {
            given.insert("pattern".into(), format!("(?i){pattern}").into());
        }
        given.shift_remove("-i");
    }
    let files_only = match given.get("output_mode").and_then(Value::as_str) {
        Some("content") => false,
        Some("files_with_matches") => true,
        _ => return,
    };
    if !given.contains_key("files_only") {
        given.shift_remove("output_mode");
        given.insert("files_only".into(), files_only.into());
    }
}
