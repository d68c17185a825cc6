//! Reads from a JSON Schema which shape it asks for.

use serde_json::Value;

/// The types that a schema takes. With none named, it takes any.
pub fn wanted_types(schema: &Value) -> Vec<&str> {
    match &schema["type"] {
        Value::String(only) => return vec![only],
        Value::Array(several) => return several.iter().filter_map(Value::as_str).collect(),
        _ => {}
    }
    let branches = ["anyOf", "oneOf"]
        .into_iter()
        .filter_map(|key| schema[key].as_array())
        .flatten();
    let types: Vec<Vec<&str>> = branches.map(wanted_types).collect();
    if types.iter().any(Vec::is_empty) {
        Vec::new()
    } else {
        types.concat()
    }
}

pub fn fits_type(value: &Value, schema: &Value) -> bool {
    let wanted = wanted_types(schema);
    let own = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number)
            if number.as_f64().is_some_and(|number| number.fract() == 0.0)
                && wanted.contains(&"integer") =>
        {
            "integer"
        }
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    wanted.is_empty() || wanted.contains(&own)
}

/// All that a schema asks for in one line, such as `{path: string, limit?: integer}`.
pub fn describe(schema: &Value) -> String {
    if let Some(properties) = schema["properties"].as_object() {
        let field = |(name, property): (&String, &Value)| {
            format!(
                "{name}{}: {}",
                if is_required(name, schema) { "" } else { "?" },
                describe(property)
            )
        };
        return format!(
            "{{{}}}",
            properties.iter().map(field).collect::<Vec<_>>().join(", ")
        );
    }
    if let Some(values) = schema["enum"].as_array() {
        return values
            .iter()
            .map(Value::to_string)
            .collect::<Vec<_>>()
            .join("|");
    }
    match wanted_types(schema)[..] {
        [] => "any".into(),
        ["array"] => format!("[{}]", describe(&schema["items"])),
        ref types => types.join("|"),
    }
}

pub fn is_required(name: &str, schema: &Value) -> bool {
    schema["required"]
        .as_array()
        .is_some_and(|required| required.iter().any(|other| other == name))
}
