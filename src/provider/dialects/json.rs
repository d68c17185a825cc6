//! Holds the helpers with which all dialects read JSON. A missing value counts as zero or as empty.

use serde::Deserialize;
use serde_json::Value;

use crate::provider::delta::StreamDelta;
use crate::provider::failure::ProviderError;

pub fn parse<'a, T: Deserialize<'a>>(data: &'a [u8]) -> Result<T, ProviderError> {
    serde_json::from_slice(data).map_err(|error| ProviderError::malformed(&error))
}

pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

/// Makes the deltas for a call that arrives whole, and counts it in `calls`.
pub fn whole_call(calls: &mut usize, name: &Value, arguments: &Value) -> [StreamDelta; 2] {
    *calls += 1;
    let arguments = match arguments {
        Value::Null => "{}".into(),
        Value::String(text) => text.clone(),
        object => object.to_string(),
    };
    [
        StreamDelta::CallOpened { name: text(name) },
        StreamDelta::Arguments {
            call: *calls - 1,
            text: arguments,
        },
    ]
}
