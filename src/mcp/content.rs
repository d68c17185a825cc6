use serde_json::Value;

use crate::config::Limits;
use crate::conversation::{Image, Report, Status};
use crate::text::shorten;

const MAX_IMAGES: usize = 5;

/// Text and images. Anything else is named, so that the model knows of it.
pub fn report<'a>(result: &Value, blocks: impl Iterator<Item = &'a Value>, limits: &Limits) -> Report {
    let (mut texts, mut images) = (Vec::new(), Vec::new());
    for block in blocks.map(|block| block.get("resource").unwrap_or(block)) {
        let media_type = block["mimeType"].as_str().unwrap_or("data");
        let image = block["data"]
            .as_str()
            .or(block["blob"].as_str())
            .map(|data| Image { media_type: media_type.into(), data: data.into() });
        match (block["text"].as_str(), image.filter(|image| image.is_sound() && images.len() < MAX_IMAGES)) {
            (Some(text), _) => texts.push(text.to_owned()),
            (None, Some(image)) => images.push(image),
            (None, None) => {
                texts.push(format!("[Not shown: {media_type} {}]", block["uri"].as_str().unwrap_or_default()))
            }
        }
    }
    let output = match (texts.is_empty(), result.get("structuredContent")) {
        (false, _) => texts.join("\n"),
        (true, Some(structured)) => structured.to_string(),
        (true, None) => "[No text.]".into(),
    };
    let status = if result["isError"] == true { Status::Failed } else { Status::Ok };
    Report::new(status, shorten(&output, limits.result_bytes().saturating_sub(50))).with_images(images)
}
