//! Defines a picture in a prompt or in a call's result.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

/// An image of this size takes 5 MB as base64, which is what the strictest provider allows.
const MAX_BYTES: usize = 3_750_000;

/// An image that no request could carry.
#[derive(Debug, thiserror::Error)]
#[error("the image is over the limit of {}; scale it down", crate::text::size(MAX_BYTES as u64))]
pub struct ImageTooLarge;

/// An image in a format that every provider takes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    /// The bytes are kept as base64, which is how they are stored and sent.
    pub data: Arc<str>,
}

impl Image {
    /// Returns `None` unless the bytes are in a format that every provider takes.
    pub fn of(bytes: &[u8]) -> Option<Result<Self, ImageTooLarge>> {
        let media_type = media_type(bytes)?.into();
        if bytes.len() > MAX_BYTES {
            return Some(Err(ImageTooLarge));
        }
        Some(Ok(Self {
            media_type,
            data: BASE64_STANDARD.encode(bytes).into(),
        }))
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
            && media_type(&start) == Some(&self.media_type)
    }

    pub fn url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.data)
    }
}

fn media_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [
            b'R',
            b'I',
            b'F',
            b'F',
            _,
            _,
            _,
            _,
            b'W',
            b'E',
            b'B',
            b'P',
            ..,
        ] => Some("image/webp"),
        _ => None,
    }
}
