//! Turns what a server returns into a report for the model.

use serde_json::Value;

use crate::config::Limits;
use crate::conversation::{Image, Report, Status};
use crate::text::shorten;

const MAX_IMAGES: usize = 5;

/// Keeps text and images. Anything else is named, so that the model knows of it.
pub fn report<'a>(
    result: &Value,
    blocks: impl Iterator<Item = &'a Value>,
    limits: &Limits,
) -> Report {
    let mut texts = Vec::new();
    let mut images = Vec::new();
    for block in blocks.map(|block| block.get("resource").unwrap_or(block)) {
        let media_type = block["mimeType"].as_str().unwrap_or("data");
        let image = block["data"]
            .as_str()
            .or(block["blob"].as_str())
            .map(|data| Image {
                media_type: media_type.into(),
                data: data.into(),
            });
        if let Some(text) = block["text"].as_str() {
            texts.push(text.to_owned());
        } else if block["type"] == "resource_link" {
            let words = ["name", "uri", "description"].map(|key| block[key].as_str());
            texts.push(format!(
                "[A link to a resource: {}]",
                words.into_iter().flatten().collect::<Vec<_>>().join(", ")
            ));
        } else if let Some(image) = image
            && media_type.starts_with("image/")
            && images.len() < MAX_IMAGES
        {
            images.push(image);
        } else {
            texts.push(format!(
                "[Not shown: {media_type} {}]",
                block["uri"].as_str().unwrap_or_default()
            ));
        }
    }
    // A server is asked to repeat its structured content as text, but many give only a summary
    // there.
    if let Some(structured) = result
        .get("structuredContent")
        .filter(|structured| !structured.is_null())
        && !texts.iter().any(|text| repeats(text, structured))
    {
        texts.push(structured.to_string());
    }
    let output = if texts.is_empty() {
        "[No text.]".into()
    } else {
        texts.join("\n")
    };
    let status = if result["isError"] == true {
        Status::Failed
    } else {
        Status::Ok
    };
    Report::new(
        status,
        shorten(&output, limits.result_bytes().saturating_sub(50)),
    )
    .with_images(images)
}

/// Some servers wrap a plain result in an object with one field.
fn repeats(text: &str, structured: &Value) -> bool {
    let only_field = structured
        .as_object()
        .filter(|fields| fields.len() == 1)
        .and_then(|fields| fields.values().next());
    let parsed = serde_json::from_str::<Value>(text).ok();
    [Some(structured), only_field]
        .into_iter()
        .flatten()
        .any(|value| value == text || parsed.as_ref() == Some(value))
}
