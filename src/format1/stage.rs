//! Upgrades format 1's record of a stage, which held each caution as its sentence.

use serde_json::{Value, json};

use crate::conversation::Caution;

pub fn upgrade_stage_record(record: &mut Value) {
    let entries = record.get_mut("entries").and_then(Value::as_array_mut);
    // Each entry is a pair of its path and its fields.
    for pair in entries.into_iter().flatten() {
        let cautions = pair
            .pointer_mut("/1/cautions")
            .and_then(Value::as_array_mut);
        for stored in cautions.into_iter().flatten() {
            if let Some(caution) = stored.as_str().and_then(caution) {
                *stored = json!(caution);
            }
        }
    }
}

fn caution(sentence: &str) -> Option<Caution> {
    Some(match sentence {
        "it is outside the project" => Caution::Outside,
        "the path is protected" => Caution::Protected,
        "it replaces a file that the model has not read" => Caution::Unread,
        "it deletes a file that the model has not read whole" => Caution::DeletesUnread,
        "the file changed while you were looking, so this is now merged with that" => {
            Caution::Merged
        }
        _ => {
            let (lines, _) = sentence
                .strip_prefix("it drops or changes ")?
                .split_once(' ')?;
            Caution::Unshown {
                lines: lines.parse().ok()?,
            }
        }
    })
}
