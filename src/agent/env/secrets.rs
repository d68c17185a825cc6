//! Keeps providers' keys out of what is stored and sent, should a file or a command show one.

use super::setup::Setup;
use crate::config::variable;
use crate::conversation::{Message, Situation};
use crate::provider::{key_in_file, sign_in};

/// A dummy key for a local server, such as "none", would blot out ordinary words.
const MIN_KEY_BYTES: usize = 12;

/// Every key that redraft knows of.
pub struct Secrets(Vec<String>);

impl Secrets {
    /// This reads the files that hold keys.
    pub fn of(setup: &Setup) -> Self {
        let settings = setup.settings();
        let in_variables = settings
            .key_variables()
            .into_iter()
            .filter_map(|name| variable(&name));
        let in_files = settings
            .providers
            .values()
            .filter_map(|provider| key_in_file(provider.api_key_file.as_ref()?));
        let in_use = setup.providers().filter_map(|provider| provider.key());
        Self(
            in_variables
                .chain(in_files)
                .chain(in_use)
                .chain(sign_in::secrets(setup.launch.folders()))
                .chain(crate::mcp::oauth::secrets(setup.launch.folders()))
                .filter(|key| key.len() >= MIN_KEY_BYTES)
                .collect(),
        )
    }

    /// Returns whether the text had a key in it.
    pub fn hide_in(&self, text: &mut String) -> bool {
        let mut has_key = false;
        for key in &self.0 {
            if text.contains(key) {
                *text = text.replace(key, "[key]");
                has_key = true;
            }
        }
        has_key
    }

    /// Where a key is hidden, the model has not seen the file as it is, so rewriting that has to
    /// ask.
    pub fn hide_in_message(&self, message: &mut Message) {
        match message {
            Message::User(prompt) => {
                self.hide_in(&mut prompt.text);
                for attachment in &mut prompt.attachments {
                    if self.hide_in(&mut attachment.text) {
                        attachment.seen = None;
                    }
                }
            }
            Message::ToolResult(outcome) => {
                let report = &mut outcome.report;
                self.hide_in(&mut report.for_screen.patch);
                self.hide_in(&mut report.for_screen.summary);
                if self.hide_in(&mut report.for_model.output) {
                    report.for_model.seen = None;
                }
            }
            Message::Hooks(run) => {
                self.hide_in(&mut run.output);
            }
            Message::ActionFinished(finished) => {
                self.hide_in(&mut finished.for_model);
                self.hide_in(&mut finished.for_user);
            }
            Message::Note(text)
            | Message::Situation(Situation { text, .. })
            | Message::Instructions { text, .. }
            | Message::TurnSummary(text)
            | Message::CheckSentBack(text)
            | Message::TurnFailed(text) => {
                self.hide_in(text);
            }
            _ => {}
        }
    }
}
