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
        } else if let Some(image) = image
            && image.is_sound()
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
    let output = if !texts.is_empty() {
        texts.join("\n")
    } else if let Some(structured) = result.get("structuredContent") {
        structured.to_string()
    } else {
        "[No text.]".into()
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
