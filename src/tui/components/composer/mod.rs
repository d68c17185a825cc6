//! The message being written: its text, what is folded into it, and the prompts that came before.

mod completion;
mod files;
mod sieve;

pub use completion::{Completion, Suggestion};
#[cfg(feature = "internals")]
pub use files::FileIndex;
pub use files::Finder;

use crate::conversation::{Image, Prompt};
use crate::text::{count, size};
use crate::tui::components::field::Field;
use crate::tui::render::theme::Theme;

const FOLD_LINES: usize = 10;
const FOLD_BYTES: usize = 1500;

enum Folded {
    Text(String),
    Image(Image),
}

pub struct Composer {
    pub field: Field,
    /// Each under the words that stand for it in the field. Deleting those drops it.
    folded: Vec<(String, Folded)>,
    /// How far back in the history the field is, and the draft that it replaced.
    recalled: Option<(usize, String)>,
}

impl Composer {
    pub fn new(theme: &Theme) -> Self {
        Self { field: Field::new("Ask redraft…", theme), folded: Vec::new(), recalled: None }
    }

    pub fn is_empty(&self) -> bool {
        self.field.is_empty()
    }

    fn fold(&mut self, what: String, content: Folded) {
        let label = format!("[{what} #{}]", self.folded.len() + 1);
        self.field.insert(&label);
        self.folded.push((label, content));
    }

    pub fn paste(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        match text.lines().count() {
            lines if lines > FOLD_LINES => self.fold(format!("pasted {}", count(lines, "line")), Folded::Text(text)),
            _ if text.len() > FOLD_BYTES => {
                self.fold(format!("pasted {}", size(text.len() as u64)), Folded::Text(text))
            }
            _ => self.field.insert(&dropped_image(&text).unwrap_or(text)),
        }
    }

    pub fn attach(&mut self, image: Image) {
        self.fold("image".into(), Folded::Image(image));
    }

    /// With every paste unfolded.
    pub fn prompt(&self) -> Prompt {
        let (typed, mut prompt) = (self.field.text(), Prompt::default());
        let mut places: Vec<_> =
            self.folded.iter().filter_map(|(label, content)| Some((typed.find(label)?, label, content))).collect();
        places.sort_by_key(|place| place.0);
        let mut done = 0;
        for (at, label, content) in places {
            match content {
                Folded::Image(image) => prompt.images.push(image.clone()),
                Folded::Text(text) => {
                    prompt.text.extend([crate::text::span(&typed, done..at), text]);
                    done = at + label.len();
                }
            }
        }
        prompt.text += crate::text::span(&typed, done..);
        prompt
    }

    /// What was folded is kept, since undo can bring its words back.
    pub fn clear(&mut self) {
        self.field.clear();
        self.recalled = None;
    }

    pub fn sent(&mut self) {
        self.clear();
        self.folded.clear();
    }

    pub fn set(&mut self, text: &str) {
        self.field.clear();
        if text.len() > 20 * FOLD_BYTES { self.paste(text) } else { self.field.insert(text) }
    }

    /// After what is there already.
    pub fn take_back(&mut self, prompt: Prompt) {
        self.field.insert(if self.is_empty() { "" } else { "\n" });
        self.field.insert(&prompt.text);
        for image in prompt.images {
            self.attach(image);
        }
    }

    /// One step back or forward in `history`, which is newest first. Past the newest, the draft comes back.
    pub fn recall(&mut self, history: &[String], backwards: bool) {
        let (place, draft) = match self.recalled.take() {
            Some((place, draft)) => (
                if backwards { Some((place + 1).min(history.len().saturating_sub(1))) } else { place.checked_sub(1) },
                draft,
            ),
            None if backwards && !history.is_empty() => (Some(0), self.field.text()),
            None => return,
        };
        self.set(place.and_then(|place| history.get(place)).unwrap_or(&draft));
        self.recalled = place.map(|place| (place, draft));
    }

    pub fn stop_recalling(&mut self) {
        self.recalled = None;
    }

    pub fn is_recalling(&self) -> bool {
        self.recalled.is_some()
    }
}

/// A file dropped on the terminal is pasted as its path.
fn dropped_image(text: &str) -> Option<String> {
    let [path] = <[String; 1]>::try_from(crate::process::words(text.trim())).ok()?;
    let is_image =
        [".png", ".jpg", ".jpeg", ".gif", ".webp"].iter().any(|ending| path.to_lowercase().ends_with(ending));
    (is_image && std::path::Path::new(&path).is_file()).then(|| completion::mention(&path))
}
