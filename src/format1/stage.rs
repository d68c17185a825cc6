//! Upgrades format 1's record of a stage. That stage followed the live project, and had no snapshot.

use std::path::Path;

use serde_json::{Value, json};

use super::changes::unknown_version;
use crate::conversation::Caution;
use crate::tree::StoredName;

/// `files` is the folder with the stage's own files.
pub fn upgrade_stage_record(mut old: Value, files: &Path) -> Value {
    let entries = old.get_mut("entries").and_then(Value::as_array_mut);
    // Each entry is a pair of its path and its fields.
    for entry in entries
        .into_iter()
        .flatten()
        .filter_map(|pair| pair.get_mut(1))
    {
        if entry.is_object() {
            upgrade_entry(entry);
        }
    }
    let kind = match old["backing"].get("copy") {
        Some(_) => json!({ "copy_at": StoredName::of_path(files.into()) }),
        None => json!("overlay"),
    };
    json!({
        "version": 1,
        "package": "",
        "entries": old["entries"],
        "view": { "kind": kind, "snapshot": null, "merged_at": old["synced_at"], "package": "" },
        "may_have_unseen_changes": true,
        "own_refs": [],
        "is_review_shown": old["is_review_shown"],
        "has_earlier_review": old["has_earlier_review"],
    })
}

fn upgrade_entry(entry: &mut Value) {
    let sentences = entry["cautions"].as_array().into_iter().flatten();
    let mut cautions = Vec::from_iter(sentences.filter_map(|sentence| caution(sentence.as_str()?)));
    if !entry["suspect_version"].is_null() {
        cautions.push(Caution::MayLackSave);
    }
    entry["cautions"] = json!(cautions);
    if entry["base"].is_null() {
        entry["base"] = json!(unknown_version());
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
