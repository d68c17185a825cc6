//! Brings a value into the shape that its schema asks for.

use serde_json::{Map, Value};

use super::json;
use crate::text::json_stream::PathSegment;
use crate::tools::aliases::property_meant_by;
use crate::tools::shape::{fits_type, wanted_types};

/// Whatever has no one meaning is left as it is, for the tool's check to name.
pub fn repair(value: &mut Value, schema: &Value) {
    if !fits_type(value, schema)
        && let Some(converted) = converted(value, schema)
    {
        *value = converted;
    }
    let schema = branch_for(value, schema);
    match value {
        Value::Array(items) => {
            for item in items {
                repair(item, &schema["items"]);
            }
        }
        Value::Object(given) => {
            let Some(properties) = schema["properties"].as_object() else {
                return;
            };
            rename(given, properties);
            gather_into_list(given, schema);
            for (name, value) in given {
                repair(value, properties.get(name).unwrap_or(&Value::Null));
            }
        }
        _ => {}
    }
}

/// Writes `10.0` as `10` where a whole number is wanted. A schema takes both, and Rust only one.
pub fn make_whole(arguments: &mut Value, schema: &Value) {
    for (name, value) in arguments.as_object_mut().into_iter().flatten() {
        if schema["properties"][name]["type"] == "integer"
            && value.is_f64()
            && let Some(whole) = value
                .as_f64()
                .and_then(|number| number.to_string().parse::<i64>().ok())
        {
            *value = whole.into();
        }
    }
}

/// Of a choice of schemas, the only one that takes this type of value.
fn branch_for<'a>(value: &Value, schema: &'a Value) -> &'a Value {
    let branches = ["anyOf", "oneOf"]
        .into_iter()
        .filter_map(|key| schema[key].as_array())
        .flatten();
    match branches
        .filter(|branch| fits_type(value, branch))
        .collect::<Vec<_>>()[..]
    {
        [only] => only,
        _ => schema,
    }
}

fn converted(value: &Value, schema: &Value) -> Option<Value> {
    let wanted = wanted_types(schema);
    if let Some(text) = value.as_str() {
        let parsed = match text.trim() {
            "True" => Some(true.into()),
            "False" => Some(false.into()),
            text => json::parse(text).ok(),
        };
        match parsed {
            Some(parsed) if !parsed.is_null() && fits_type(&parsed, schema) => return Some(parsed),
            // This is one item of a list, as JSON.
            Some(parsed @ Value::Object(_))
                if wanted.contains(&"array") && !fits_type(value, &schema["items"]) =>
            {
                return Some(Value::Array(vec![parsed]));
            }
            // A list that does not parse is no single item.
            None if text.trim_start().starts_with('[') => return None,
            _ => {}
        }
    }
    match value {
        Value::Null | Value::Array(_) => None,
        // A fraction could have been written in several ways, such as 1.1 and 1.10.
        Value::Number(number) if wanted.contains(&"string") && !number.is_f64() => {
            Some(number.to_string().into())
        }
        _ if wanted.contains(&"array") => Some(Value::Array(vec![value.clone()])),
        _ => None,
    }
}

/// An argument keeps its name if the one that it may stand for is given too.
fn rename(given: &mut Map<String, Value>, properties: &Map<String, Value>) {
    let names: Vec<String> = given.keys().cloned().collect();
    for name in names {
        if let Some(meant) = property_meant_by(&name, properties)
            && !given.contains_key(meant)
            && let Some(value) = given.shift_remove(&name)
        {
            given.insert(meant.into(), value);
        }
    }
}

/// Puts the fields of a list's one item, which were given beside the other arguments, into that
/// list.
fn gather_into_list(given: &mut Map<String, Value>, schema: &Value) {
    let Some((list, fields)) = only_list(schema) else {
        return;
    };
    if given.contains_key(list) {
        return;
    }
    let is_field = |name: &String| {
        schema["properties"].get(name).is_none() && property_meant_by(name, fields).is_some()
    };
    let (item, rest): (Map<_, _>, Map<_, _>) = std::mem::take(given)
        .into_iter()
        .partition(|(name, _)| is_field(name));
    *given = rest;
    if !item.is_empty() {
        given.insert(list.into(), Value::Array(vec![item.into()]));
    }
}

/// The name of the one argument that is a list of objects, and the properties of those.
fn only_list(schema: &Value) -> Option<(&str, &Map<String, Value>)> {
    let properties = schema["properties"].as_object()?.iter();
    let mut lists = properties
        .filter_map(|(name, list)| Some((name.as_str(), list["items"]["properties"].as_object()?)));
    let first = lists.next()?;
    lists.next().is_none().then_some(first)
}

/// Where a value that is still streaming will stand after the repair, so that its preview sees
/// that.
pub fn path_meant_by(path: &[PathSegment], mut schema: &Value) -> Vec<PathSegment> {
    let mut meant = Vec::new();
    for segment in path {
        let PathSegment::Key(name) = segment else {
            meant.push(segment.clone());
            schema = &schema["items"];
            continue;
        };
        let property_in = |schema: &'_ Value| {
            schema["properties"]
                .as_object()
                .and_then(|all| property_meant_by(name, all))
                .map(String::from)
        };
        if property_in(schema).is_none()
            && let Some((list, fields)) = only_list(schema)
            && property_meant_by(name, fields).is_some()
        {
            meant.push(PathSegment::Key(list.into()));
            schema = &schema["properties"][list];
        }
        if schema["type"] == "array" {
            meant.push(PathSegment::Index(0));
            schema = &schema["items"];
        }
        let property = property_in(schema).unwrap_or_else(|| name.clone());
        schema = &schema["properties"][&property];
        meant.push(PathSegment::Key(property));
    }
    meant
}
