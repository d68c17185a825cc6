//! Copies text to the clipboard, and takes images from it.

use std::io;

use crossterm::clipboard::CopyToClipboard;
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};

use crate::config::variable;
use crate::conversation::Image;

/// Why no image was pasted.
#[derive(Debug, thiserror::Error)]
pub enum PasteError {
    #[error("the clipboard has no image that can be read here; name one with @path")]
    NoImage(#[from] arboard::Error),
    #[error("the image cannot be encoded: {0}")]
    Encoding(#[from] image::ImageError),
}

/// The system's clipboard. It is opened on first use and then kept, because on X11 copied text
/// lives only as long as its owner.
#[derive(Default)]
pub struct Clipboard(Option<arboard::Clipboard>);

impl Clipboard {
    fn system(&mut self) -> Result<&mut arboard::Clipboard, arboard::Error> {
        let opened = match self.0.take() {
            Some(opened) => opened,
            None => arboard::Clipboard::new()?,
        };
        Ok(self.0.insert(opened))
    }

    /// Returns words for the user, which say only what is known to have happened.
    pub fn copy(&mut self, text: &str) -> &'static str {
        let _ = crossterm::execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text));
        let is_remote = variable("SSH_CONNECTION").is_some();
        if !is_remote
            && self
                .system()
                .and_then(|system| system.set_text(text))
                .is_ok()
        {
            "Copied."
        } else {
            "Sent to your terminal's clipboard, if it allows OSC 52."
        }
    }

    pub fn image(&mut self) -> Result<Image, PasteError> {
        let pixels = self.system()?.get_image()?;
        let mut bytes = Vec::new();
        let (width, height) = (pixels.width as u32, pixels.height as u32);
        PngEncoder::new(&mut bytes).write_image(
            &pixels.bytes,
            width,
            height,
            ExtendedColorType::Rgba8,
        )?;
        Ok(Image::of(&bytes).ok_or(arboard::Error::ConversionFailure)?)
    }
}
