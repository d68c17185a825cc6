//! What reaches beyond the screen: the user's editor, the clipboard, notifications.

use std::io;

use crossterm::clipboard::CopyToClipboard;

use crate::config::variable;
use crate::conversation::Image;
use crate::text::cause;
use crate::{disk, files, process};

/// Opens a copy of `text`, outside the project, under a name that tells the editor its language.
pub fn edit(text: &str, name: &str) -> Result<String, String> {
    let editor = variable("VISUAL")
        .or_else(|| variable("EDITOR"))
        .unwrap_or_else(|| if cfg!(windows) { "notepad" } else { "vi" }.into());
    let failed = |error: io::Error| format!("{editor} cannot be run: {}. Set VISUAL or EDITOR", cause(&error));
    let folder = disk::scratch_folder().map_err(failed)?;
    let path = folder.path().join(std::path::Path::new(name).file_name().unwrap_or("draft".as_ref()));
    disk::store(&path, text.as_bytes()).map_err(failed)?;
    match process::run_in_terminal(&editor, &path).map_err(failed)? {
        status if status.success() => {}
        status => {
            return Err(format!(
                "{editor} ended with {status}, so nothing was taken from it. VISUAL or EDITOR names your editor"
            ));
        }
    }
    let file = files::read_text(&path, name, u64::MAX)
        .map_err(|error| error.to_string())?
        .ok_or("the editor removed its file")?;
    // Text that came with CRLF goes back with it, and text that did not loses what the editor added.
    Ok(if text.contains("\r\n") { String::from_utf8_lossy(file.bytes()).into() } else { file.view().text().into() })
}

/// Opened on first use, and kept: on X11 copied text lives only as long as its owner.
#[derive(Default)]
pub struct Clipboard(Option<arboard::Clipboard>);

impl Clipboard {
    fn system(&mut self) -> Result<&mut arboard::Clipboard, arboard::Error> {
        let opened = self.0.take().map_or_else(arboard::Clipboard::new, Ok)?;
        Ok(self.0.insert(opened))
    }

    /// Says only what is known to have happened.
    pub fn copy(&mut self, text: &str) -> &'static str {
        let _ = crossterm::execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text));
        match variable("SSH_CONNECTION").is_none() && self.system().and_then(|system| system.set_text(text)).is_ok() {
            true => "Copied.",
            false => "Sent to your terminal's clipboard, if it allows OSC 52.",
        }
    }

    pub fn image(&mut self) -> Result<Image, String> {
        let missing = |_| "the clipboard has no image that can be read here; name one with @path".to_owned();
        let pixels = self.system().and_then(|system| system.get_image()).map_err(missing)?;
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, pixels.width as u32, pixels.height as u32);
        encoder.set_color(png::ColorType::Rgba);
        encoder
            .write_header()
            .and_then(|mut writer| writer.write_image_data(&pixels.bytes))
            .map_err(|error| error.to_string())?;
        Image::of(&bytes).unwrap_or(Err("the image cannot be encoded".into()))
    }
}

/// OSC 9 where the terminal knows it, and the bell for all the others.
pub fn notify(text: &'static str) {
    let _ = crossterm::execute!(io::stdout(), crossterm::style::Print(format!("\x1b]9;redraft: {text}\x07\x07")));
}
