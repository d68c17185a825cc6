//! Defines a picture in a prompt or in a call's result, and fits it to what providers take.

use std::io::Cursor;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};
use serde::{Deserialize, Serialize};

/// An image of this size takes 5 MB as base64, which is what the strictest provider allows.
const MAX_BYTES: usize = 3_750_000;
/// Anthropic refuses a longer side once a request has over 20 images.
const MAX_SIDE: u32 = 2000;
/// Some provider refuses each of the others.
const TAKEN_EVERYWHERE: [ImageFormat; 2] = [ImageFormat::Png, ImageFormat::Jpeg];

/// An image. It is fitted before it is stored, but an older session may hold any.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    /// The bytes are kept as base64, which is how they are stored and sent.
    pub data: Arc<str>,
}

impl Image {
    /// Returns `None` unless the bytes start like a PNG, JPEG, GIF or WebP image.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let format = image::guess_format(bytes)
            .ok()
            .filter(ImageFormat::reading_enabled)?;
        Some(Self::new(format, bytes))
    }

    fn new(format: ImageFormat, bytes: &[u8]) -> Self {
        Self {
            media_type: format.to_mime_type().into(),
            data: BASE64_STANDARD.encode(bytes).into(),
        }
    }

    /// Scales and converts it as far as that is needed. An error says why it is no image. This is
    /// slow.
    pub fn fitted(&self) -> Result<Self, String> {
        let bytes = BASE64_STANDARD
            .decode(self.data.as_bytes())
            .map_err(|_| "it is not base64")?;
        fit(&bytes).map_err(|error| error.to_string())
    }

    /// Whether it is what it says. One that is not would be refused in every later request.
    pub fn is_sound(&self) -> bool {
        let start = BASE64_STANDARD
            .decode(crate::text::head(&self.data, 16))
            .unwrap_or_default();
        let is_base64 = self.data.len().is_multiple_of(4)
            && self
                .data
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
        is_base64
            && self.data.len() <= MAX_BYTES / 3 * 4
            && image::guess_format(&start)
                .is_ok_and(|format| format.to_mime_type() == self.media_type)
    }

    pub fn url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.data)
    }
}

/// Fits each image. One that cannot be is dropped, and `text` gets a note of that.
pub fn fit_images(images: &mut Vec<Image>, text: &mut String) {
    for image in std::mem::take(images) {
        match image.fitted() {
            Ok(fitted) => images.push(fitted),
            Err(why) => {
                *text += &format!("\n[An image is left out, since it cannot be read: {why}]")
            }
        }
    }
}

/// All of it is decoded even if it is small, since a provider refuses one that is cut short.
fn fit(bytes: &[u8]) -> Result<Image, ImageError> {
    let format = image::guess_format(bytes)?;
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    // A few bytes can claim a size that would fill the memory.
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut pixels = DynamicImage::from_decoder(decoder)?;
    let is_small = pixels.width().max(pixels.height()) <= MAX_SIDE;
    if is_small && bytes.len() <= MAX_BYTES && TAKEN_EVERYWHERE.contains(&format) {
        return Ok(Image::new(format, bytes));
    }
    if !is_small {
        pixels = pixels.thumbnail(MAX_SIDE, MAX_SIDE);
    }
    pixels.apply_orientation(orientation);
    // PNG keeps the text of a screenshot sharp.
    let mut encoded = Vec::new();
    if format != ImageFormat::Jpeg {
        pixels.write_to(Cursor::new(&mut encoded), ImageFormat::Png)?;
        if encoded.len() <= MAX_BYTES {
            return Ok(Image::new(ImageFormat::Png, &encoded));
        }
        encoded.clear();
    }
    pixels
        .into_rgb8()
        .write_to(&mut Cursor::new(&mut encoded), ImageFormat::Jpeg)?;
    Ok(Image::new(ImageFormat::Jpeg, &encoded))
}
