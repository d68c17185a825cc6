//! Tells images that were dropped on the terminal from other pasted text. A terminal pastes their
//! paths, and each quotes them in its own way.

use std::path::Path;

const ENDINGS: [&str; 5] = [".png", ".jpg", ".jpeg", ".gif", ".webp"];

/// Returns the paths, if the text holds nothing but those of image files.
pub fn images(text: &str) -> Option<Vec<String>> {
    let text = text.trim();
    let readings = [crate::process::words(text), split_after_endings(text)];
    readings.into_iter().find_map(|words| {
        let paths: Option<Vec<String>> = words.into_iter().map(image_path).collect();
        paths.filter(|paths| !paths.is_empty())
    })
}

/// This reads paths whose spaces are not quoted at all.
fn split_after_endings(text: &str) -> Vec<String> {
    let mut paths = Vec::new();
    let mut path = String::new();
    for word in text.split_inclusive(char::is_whitespace) {
        path += word;
        if has_image_ending(path.trim()) {
            paths.push(std::mem::take(&mut path).trim().into());
        }
    }
    if !path.is_empty() {
        paths.push(path);
    }
    paths
}

fn image_path(word: String) -> Option<String> {
    let path = match url::Url::parse(&word) {
        Ok(url) if url.scheme() == "file" => url.to_file_path().ok()?.to_str()?.to_owned(),
        _ => word,
    };
    (has_image_ending(&path) && Path::new(&path).is_file()).then_some(path)
}

fn has_image_ending(path: &str) -> bool {
    let path = path.to_lowercase();
    ENDINGS.iter().any(|ending| path.ends_with(ending))
}
