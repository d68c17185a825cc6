//! Converts the protocol's blocks of content to and from our own types.

use serde_json::{Value, json};

use crate::conversation::{Attachment, Image, Prompt};
use crate::effect::{ChangeSet, FileDiff};
use crate::files::Node;

pub fn text(text: &str) -> Value {
    json!({ "type": "content", "content": { "type": "text", "text": text } })
}

/// One block for each file. One that is not text is described in words.
pub fn diffs(changes: &ChangeSet) -> Vec<Value> {
    let mut blocks = Vec::new();
    for (file, FileDiff { path, label, diff }) in changes.files().iter().zip(changes.diffs()) {
        blocks.push(match diff {
            Some(diff) => {
                let old = (file.before != Node::Absent).then(|| diff.old.text());
                let path = file.location.real().to_string_lossy();
                json!({ "type": "diff", "path": path, "oldText": old, "newText": diff.new.text() })
            }
            None => text(&format!("{path}: {label}")),
        });
    }
    blocks
}

pub fn prompt(blocks: &Value) -> Prompt {
    let string = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut prompt = Prompt::default();
    for block in blocks.as_array().into_iter().flatten() {
        match block["type"].as_str().unwrap_or_default() {
            "text" => prompt.text += &string(&block["text"]),
            "image" => {
                prompt.images.push(Image {
                    media_type: string(&block["mimeType"]),
                    data: string(&block["data"]).into(),
                });
            }
            "resource" => {
                let resource = &block["resource"];
                prompt.attachments.push(Attachment {
                    label: string(&resource["uri"]),
                    text: string(&resource["text"]),
                    seen: None,
                });
            }
            _ => prompt.text += &link_as_text(string(&block["uri"])),
        }
    }
    prompt
}

/// A link to a file becomes a mention of it.
fn link_as_text(uri: String) -> String {
    match url::Url::parse(&uri).map(|url| url.to_file_path()) {
        Ok(Ok(path)) => format!(" @\"{}\" ", path.display()),
        _ => uri,
    }
}
