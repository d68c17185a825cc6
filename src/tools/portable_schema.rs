//! Rewrites a tool's schema into a form that every provider takes, since one that is refused fails
//! every request. Calls are still checked against the original.

use serde_json::{Map, Value, json};

/// References are written out until this many schemas have been. Past that they stand for anything.
const MAX_SCHEMAS: usize = 2000;
const CHOICES: [&str; 3] = ["anyOf", "oneOf", "allOf"];
/// The value of each of these is a schema, a list of schemas, or a table of them by name.
const HOLD_ONE: [&str; 8] = [
    "items",
    "additionalProperties",
    "not",
    "if",
    "then",
    "else",
    "contains",
    "propertyNames",
];
const HOLD_LIST: [&str; 4] = ["anyOf", "oneOf", "allOf", "prefixItems"];
const HOLD_TABLE: [&str; 3] = ["properties", "patternProperties", "dependentSchemas"];
const DROPPED: [&str; 6] = [
    "$ref",
    "$defs",
    "definitions",
    "$schema",
    "$id",
    "$dynamicRef",
];

pub fn portable(source: &Value) -> Value {
    let mut rewriter = Rewriter {
        source,
        following: vec!["#"],
        written: 0,
    };
    let mut root = rewriter.rewrite(source);
    flatten_choices(&mut root);
    for refused in ["not", "enum", "const", "if", "then", "else"] {
        root.shift_remove(refused);
    }
    root.insert("type".into(), "object".into());
    root.entry("properties").or_insert(json!({}));
    root.into()
}

/// One pass over a schema.
struct Rewriter<'a> {
    source: &'a Value,
    /// The references that lead to the present place, for telling a circle.
    following: Vec<&'a str>,
    written: usize,
}

impl<'a> Rewriter<'a> {
    fn rewrite(&mut self, schema: &'a Value) -> Map<String, Value> {
        self.written += 1;
        let mut result = self.follow_reference(schema);
        for (key, value) in schema.as_object().into_iter().flatten() {
            let value = match (key.as_str(), value) {
                (key, _) if DROPPED.contains(&key) => continue,
                ("additionalProperties", Value::Bool(_)) => value.clone(),
                (key, _) if HOLD_ONE.contains(&key) => self.rewrite(value).into(),
                (key, Value::Array(list)) if HOLD_LIST.contains(&key) => list
                    .iter()
                    .map(|one| Value::from(self.rewrite(one)))
                    .collect(),
                (key, Value::Object(table)) if HOLD_TABLE.contains(&key) => table
                    .iter()
                    .map(|(name, one)| (name.clone(), self.rewrite(one)))
                    .collect(),
                _ => value.clone(),
            };
            result.insert(key.clone(), value);
        }
        let is_array = result.get("type").is_some_and(|types| {
            types == "array"
                || types
                    .as_array()
                    .is_some_and(|types| types.contains(&json!("array")))
        });
        if is_array {
            result.entry("items").or_insert(json!({}));
        }
        result
    }

    fn follow_reference(&mut self, schema: &'a Value) -> Map<String, Value> {
        let Some(reference) = schema["$ref"].as_str() else {
            return Map::new();
        };
        let target = reference
            .strip_prefix('#')
            .and_then(|pointer| self.source.pointer(pointer));
        let Some(target) =
            target.filter(|_| !self.following.contains(&reference) && self.written < MAX_SCHEMAS)
        else {
            return Map::new();
        };
        self.following.push(reference);
        let result = self.rewrite(target);
        self.following.pop();
        result
    }
}

/// The root takes the properties of all its branches. What a choice requires is said in words.
fn flatten_choices(root: &mut Map<String, Value>) {
    for key in CHOICES {
        let Some(Value::Array(branches)) = root.shift_remove(key) else {
            continue;
        };
        let mut alternatives = Vec::new();
        for branch in branches {
            let Value::Object(mut branch) = branch else {
                continue;
            };
            flatten_choices(&mut branch);
            for (name, property) in branch
                .get("properties")
                .and_then(Value::as_object)
                .into_iter()
                .flatten()
            {
                add_property(root, name, property, key == "allOf");
            }
            let required = branch
                .get("required")
                .and_then(Value::as_array)
                .cloned()
                .unwrap_or_default();
            if key != "allOf" {
                alternatives.push(
                    required
                        .iter()
                        .filter_map(Value::as_str)
                        .collect::<Vec<_>>()
                        .join(" and "),
                );
            } else if let Value::Array(all) = root.entry("required").or_insert(json!([])) {
                let new: Vec<Value> = required
                    .into_iter()
                    .filter(|name| !all.contains(name))
                    .collect();
                all.extend(new);
            }
        }
        if !alternatives.is_empty() && !alternatives.contains(&String::new()) {
            let earlier = root
                .get("description")
                .and_then(Value::as_str)
                .unwrap_or_default();
            let description = format!("{earlier} Give {}.", alternatives.join(", or "));
            root.insert("description".into(), description.trim().into());
        }
    }
}

fn add_property(root: &mut Map<String, Value>, name: &str, property: &Value, must_fit_all: bool) {
    let Value::Object(properties) = root.entry("properties").or_insert(json!({})) else {
        return;
    };
    match properties.get_mut(name) {
        Some(known) if known == property || must_fit_all => {}
        Some(known) => *known = json!({ "anyOf": [known.take(), property] }),
        None => {
            properties.insert(name.into(), property.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn choices_references_and_bare_arrays_are_rewritten() {
        let object = |properties: Value| json!({ "type": "object", "properties": properties });
        let kind = |name: &str| json!({ "properties": { "kind": { "const": name } } });
        for (source, expected) in [
            (json!({}), object(json!({}))),
            (
                object(json!({ "a": { "type": "array" }, "b": true })),
                object(json!({ "a": { "type": "array", "items": {} }, "b": {} })),
            ),
            (
                json!({ "$ref": "#/$defs/n", "$defs": { "n": { "properties": { "next": { "$ref": "#/$defs/n" }, "$ref": { "type": "string" } } } } }),
                object(json!({ "next": {}, "$ref": { "type": "string" } })),
            ),
            (
                json!({ "oneOf": [kind("a"), kind("b")] }),
                object(json!({ "kind": { "anyOf": [{ "const": "a" }, { "const": "b" }] } })),
            ),
            (
                json!({ "anyOf": [{ "required": ["id"] }, { "required": ["a", "b"] }], "allOf": [{ "required": ["c"] }] }),
                json!({ "type": "object", "properties": {}, "required": ["c"], "description": "Give id, or a and b." }),
            ),
        ] {
            assert_eq!(portable(&source), expected);
        }
    }
}
