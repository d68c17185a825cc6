//! Reads arguments that are not quite a JSON object.

use serde::de::Error;
use serde_json::{Value, json};

/// Some servers encode the arguments a second time, and a proxy may add a third.
const MAX_ENCODINGS: usize = 3;

pub fn parse_arguments(text: &str) -> Result<Value, serde_json::Error> {
    if text.trim().is_empty() {
        return Ok(json!({}));
    }
    let mut value = parse(text)?;
    for _ in 1..MAX_ENCODINGS {
        if let Value::String(inner) = &value {
            value = parse(inner)?;
        }
    }
    if value.is_object() {
        Ok(value)
    } else {
        Err(serde_json::Error::custom("expected an object"))
    }
}

/// Like a strict parse, except that a string may hold a raw newline or tab.
pub fn parse(text: &str) -> Result<Value, serde_json::Error> {
    serde_json::from_str(text)
        .or_else(|error| serde_json::from_str(&escape_raw_whitespace(text)).map_err(|_| error))
}

fn escape_raw_whitespace(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut is_in_string = false;
    let mut follows_backslash = false;
    for character in text.chars() {
        match character {
            // After a backslash it could be a continued line or an escape, so it stays an error.
            '\n' if is_in_string && !follows_backslash => escaped += "\\n",
            '\r' if is_in_string && !follows_backslash => escaped += "\\r",
            '\t' if is_in_string && !follows_backslash => escaped += "\\t",
            _ => escaped.push(character),
        }
        if character == '"' && !follows_backslash {
            is_in_string = !is_in_string;
        }
        follows_backslash = character == '\\' && !follows_backslash;
    }
    escaped
}
