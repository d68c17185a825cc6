//! Holds the prompt being written: its text, what is folded into it, and the prompts that came
//! before.

mod completion;
mod dropped;
mod files;
mod labels;
mod vim_keys;

pub use completion::{Completion, Suggestion};
#[cfg(feature = "internals")]
pub use files::FileIndex;
pub use files::Finder;
use vim_keys::VimKeys;

use crate::conversation::{Image, Prompt};
use crate::text::vim::Buffer;
use crate::text::{count, size, span};
use crate::tui::components::field::Field;

const FOLD_LINES: usize = 10;
const FOLD_BYTES: usize = 1500;
/// A longer paste is no list of paths.
const MAX_DROP_BYTES: usize = 10_000;
/// Typing in a longer text would lag.
const MAX_OPENED_BYTES: usize = 100_000;

/// This is a long paste or an image, which the field shows only as a label.
enum Folded {
    Text(String),
    Image(Image),
}

/// This remembers an earlier prompt that the field shows.
struct Recalled {
    /// The prompt is this far back in the history.
    place: usize,
    /// This text was in the field before.
    unsent: String,
    /// Once the field has another text, that is the user's own and no arrow replaces it.
    shown: String,
}

/// The composer is where the user writes a prompt.
pub struct Composer {
    pub field: Field,
    /// This is there while the user has vim's keys turned on.
    pub vim: Option<VimKeys>,
    /// Each is kept under the label that stands for it in the field. Deleting the label drops it.
    folded: Vec<(String, Folded)>,
    recalled: Option<Recalled>,
    /// This command was refused. It is in no history, so the up arrow finds it here.
    set_aside: Option<String>,
}

impl Composer {
    pub fn new() -> Self {
        Self {
            field: Field::new("Ask redraft…"),
            vim: None,
            folded: Vec::new(),
            recalled: None,
            set_aside: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.field.is_empty()
    }

    pub fn use_vim_keys(&mut self, wanted: bool) {
        self.vim = wanted.then(|| self.vim.take().unwrap_or_default());
    }

    /// Whether letters are commands now, as they are in vim's normal and visual modes.
    pub fn takes_commands(&self) -> bool {
        self.vim.as_ref().is_some_and(|vim| !vim.is_inserting())
    }

    /// Leaves vim's insert or visual mode. Returns false if there was none to leave.
    pub fn escape(&mut self) -> bool {
        let Some(vim) = self.vim.as_mut().filter(|vim| vim.takes_escape()) else {
            return false;
        };
        vim.escape(&mut self.field);
        true
    }

    /// Takes keys that were held back, as if they were pressed now.
    pub fn type_keys(&mut self, keys: &str) {
        self.edit(|field, vim| match vim {
            Some(vim) => keys.chars().for_each(|key| vim.type_key(key, field)),
            None => field.insert(keys),
        });
    }

    /// Changes the text, in which the label of a paste or an image counts as one character.
    pub fn edit<T>(&mut self, change: impl FnOnce(&mut Field, Option<&mut VimKeys>) -> T) -> T {
        if self.folded.is_empty() {
            return change(&mut self.field, self.vim.as_mut());
        }
        let before = self.field.text();
        let result = change(&mut self.field, self.vim.as_mut());
        let labels = Vec::from_iter(self.folded.iter().map(|(label, _)| label.as_str()));
        if let Some(buffer) = labels::mend(&before, &self.field.text(), &labels) {
            self.amend_last_edit(&buffer);
        }
        result
    }

    /// The new text takes that edit's place in the field's history, so that one undo takes it back.
    fn amend_last_edit(&mut self, wanted: &Buffer) {
        self.field.undo(false);
        let text = self.field.text();
        let (removed, inserted) = labels::difference(&text, &wanted.text);
        let start = span(&text, ..removed.start).chars().count();
        self.field
            .replace(start, span(&text, removed).chars().count(), inserted);
        self.field.set_buffer(wanted);
    }

    pub fn has_folded_paste(&self) -> bool {
        self.paste_nearest_caret().is_some()
    }

    /// Puts the text of a folded paste in the place of its label. The error is for the user.
    pub fn open_paste(&mut self) -> Result<(), String> {
        let Some((start, label, text)) = self.paste_nearest_caret() else {
            return Ok(());
        };
        if text.len() > MAX_OPENED_BYTES {
            return Err(format!(
                "That paste is over {}",
                size(MAX_OPENED_BYTES as u64)
            ));
        }
        let (length, text) = (label.chars().count(), text.to_owned());
        self.field.replace(start, length, &text);
        Ok(())
    }

    /// Gives the number of characters before its label, the label and the text.
    fn paste_nearest_caret(&self) -> Option<(usize, &str, &str)> {
        if self.folded.is_empty() {
            return None;
        }
        let buffer = self.field.buffer();
        let pastes = self
            .folded
            .iter()
            .filter_map(|(label, content)| match content {
                Folded::Text(text) => Some((
                    buffer.text.split_once(label)?.0.chars().count(),
                    &**label,
                    &**text,
                )),
                Folded::Image(_) => None,
            });
        pastes.min_by_key(|(start, label, _)| (start + label.len() / 2).abs_diff(buffer.cursor))
    }

    fn fold(&mut self, what: String, content: Folded) {
        // A prompt from the history may hold a label that stands for nothing any more.
        let text = self.field.text();
        let mut labels = (self.folded.len() + 1..).map(|number| format!("[{what} #{number}]"));
        let is_free = |label: &String| {
            !text.contains(label) && self.folded.iter().all(|(taken, _)| taken != label)
        };
        let label = labels.find(is_free).unwrap_or_default();
        self.edit(|field, _| field.insert(&label));
        self.folded.push((label, content));
    }

    pub fn paste(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let lines = text.lines().count();
        if text.len() < MAX_DROP_BYTES
            && let Some(paths) = dropped::images(&text)
        {
            // A mention has to start a word.
            let gap = if self.field.word_before_caret().is_empty() {
                ""
            } else {
                " "
            };
            let mentions: String = paths.iter().map(|path| completion::mention(path)).collect();
            self.field.insert(&format!("{gap}{mentions}"));
        } else if lines > FOLD_LINES {
            self.fold(
                format!("pasted {}", count(lines, "line")),
                Folded::Text(text),
            );
        } else if text.len() > FOLD_BYTES {
            self.fold(
                format!("pasted {}", size(text.len() as u64)),
                Folded::Text(text),
            );
        } else {
            self.edit(|field, _| field.insert(&text));
        }
    }

    pub fn attach(&mut self, image: Image) {
        self.fold("image".into(), Folded::Image(image));
    }

    /// Makes the prompt, with every paste unfolded.
    pub fn prompt(&self) -> Prompt {
        let typed = self.field.text();
        let mut prompt = Prompt::default();
        let mut places: Vec<_> = self
            .folded
            .iter()
            .flat_map(|(label, content)| {
                typed
                    .match_indices(label)
                    .map(move |(at, _)| (at, label, content))
            })
            .collect();
        places.sort_by_key(|place| place.0);
        let mut done = 0;
        for (at, label, content) in places {
            match content {
                Folded::Image(image) => prompt.images.push(image.clone()),
                Folded::Text(text) => {
                    prompt.text.extend([span(&typed, done..at), text]);
                    done = at + label.len();
                }
            }
        }
        prompt.text += span(&typed, done..);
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
        self.set_aside = None;
        if let Some(vim) = &mut self.vim {
            vim.start_over();
        }
    }

    pub fn set_aside(&mut self) {
        self.set_aside = Some(self.field.text());
        self.clear();
    }

    pub fn set(&mut self, text: &str) {
        self.field.clear();
        if text.len() > 20 * FOLD_BYTES {
            self.paste(text)
        } else {
            self.field.insert(text)
        }
    }

    /// Puts a prompt back into the field, after what is there already.
    pub fn take_back(&mut self, prompt: Prompt) {
        self.field.move_to_end();
        self.field.insert(if self.is_empty() { "" } else { "\n" });
        // Each image gets a new label in the place of its old one.
        let mut rest = prompt.text.as_str();
        for image in prompt.images {
            if let Some((before, label)) = rest.split_once("[image #")
                && let Some((number, after)) = label.split_once(']')
                && number.parse::<usize>().is_ok()
            {
                self.field.insert(before);
                rest = after;
            }
            self.attach(image);
        }
        self.field.insert(rest);
    }

    /// Goes one step back in `history`, which is newest first.
    pub fn recall_older(&mut self, history: &[String]) {
        if self.is_empty()
            && let Some(text) = self.set_aside.take()
        {
            return self.field.insert(&text);
        }
        let Some(oldest) = history.len().checked_sub(1) else {
            return;
        };
        let (place, unsent) = match self.take_recalled() {
            Some(Recalled { place, unsent, .. }) => (oldest.min(place + 1), unsent),
            None => (0, self.field.text()),
        };
        self.recall(&history[place], place, unsent);
    }

    fn recall(&mut self, prompt: &str, place: usize, unsent: String) {
        self.set(prompt);
        self.recalled = Some(Recalled {
            place,
            unsent,
            shown: self.field.text(),
        });
    }

    fn take_recalled(&mut self) -> Option<Recalled> {
        if !self.is_recalling() {
            self.stop_recalling();
        }
        self.recalled.take()
    }

    /// Goes one step forward in `history`. Past the newest prompt, the unsent text comes back.
    pub fn recall_newer(&mut self, history: &[String]) {
        let Some(Recalled { place, unsent, .. }) = self.take_recalled() else {
            return;
        };
        if let Some(place) = place.checked_sub(1)
            && let Some(prompt) = history.get(place)
        {
            self.recall(prompt, place, unsent);
        } else {
            self.set(&unsent);
        }
    }

    pub fn stop_recalling(&mut self) {
        self.recalled = None;
    }

    pub fn is_recalling(&self) -> bool {
        self.recalled
            .as_ref()
            .is_some_and(|recalled| recalled.shown == self.field.text())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_earlier_prompt_that_has_been_edited_is_not_lost_to_an_arrow() {
        let history = ["see [image #1]".to_owned(), "older".to_owned()];
        let mut composer = Composer::new();
        composer.recall_older(&history);
        composer.attach(Image {
            media_type: "image/png".into(),
            data: "".into(),
        });
        assert!(!composer.is_recalling());
        composer.recall_older(&history);
        composer.recall_newer(&history);
        let prompt = composer.prompt();
        assert_eq!(prompt.text, "see [image #1][image #2]");
        assert_eq!(prompt.images.len(), 1);
    }

    #[test]
    fn an_image_that_is_taken_back_keeps_its_place_and_has_one_label() {
        let mut composer = Composer::new();
        composer.take_back(Prompt {
            images: vec![Image {
                media_type: "image/png".into(),
                data: "".into(),
            }],
            ..Prompt::new("compare [image #7] with the page")
        });
        let prompt = composer.prompt();
        assert_eq!(prompt.text, "compare [image #1] with the page");
        assert_eq!(prompt.images.len(), 1);
    }
}
