//! Keeps providers' keys out of what is stored and sent, should a file or a command show one.

use super::Agent;
use crate::config::variable;
use crate::conversation::{Attachment, Message};
use crate::provider::key_in_file;

/// A dummy key for a local server, such as "none", would blot out ordinary words.
const MIN_KEY_BYTES: usize = 12;

impl Agent {
    fn keys(&self) -> Vec<String> {
        let (in_use, settings) = (
            self.setup.provider.iter().chain(&self.setup.fallback).filter_map(|provider| provider.key()),
            &self.setup.settings,
        );
        let in_files = settings.providers.values().filter_map(|provider| key_in_file(provider.api_key_file.as_ref()?));
        let in_variables = settings.key_variables().into_iter().filter_map(|name| variable(&name));
        in_variables.chain(in_files).chain(in_use).filter(|key| key.len() >= MIN_KEY_BYTES).collect()
    }

    pub(super) fn without_keys(&self, mut text: String) -> String {
        hide(&mut text, &self.keys());
        text
    }

    /// Where one is hidden, the model has not seen the file as it is, so rewriting that has to ask.
    pub(super) fn hide_keys(&self, message: &mut Message) {
        match message {
            Message::User(prompt) => {
                let keys = self.keys();
                hide(&mut prompt.text, &keys);
                for Attachment { text, seen, .. } in &mut prompt.attachments {
                    if hide(text, &keys) {
                        *seen = None;
                    }
                }
            }
            Message::ToolResult(outcome) | Message::Hook(outcome) => {
                let keys = self.keys();
                hide(&mut outcome.report.for_screen.patch, &keys);
                if hide(&mut outcome.report.for_model.output, &keys) {
                    outcome.report.for_model.seen = None;
                }
            }
            _ => {}
        }
    }
}

/// Whether there was one.
fn hide(text: &mut String, keys: &[String]) -> bool {
    let found: Vec<_> = keys.iter().filter(|key| text.contains(*key)).collect();
    for key in &found {
        *text = text.replace(*key, "[key]");
    }
    !found.is_empty()
}
