//! Keeps providers' keys out of what is stored and sent, should a file or a command show one.

use super::Agent;
use crate::config::variable;
use crate::conversation::Message;
use crate::provider::key_in_file;

/// A dummy key for a local server, such as "none", would blot out ordinary words.
const SHORTEST_KEY: usize = 12;

impl Agent {
    pub(super) fn hide_keys(&self, message: &mut Message) {
        let in_use = self.setup.provider.iter().chain(&self.setup.fallback).filter_map(|provider| provider.key());
        let settings = &self.setup.settings;
        let in_files = settings.providers.values().filter_map(|provider| key_in_file(provider.api_key_file.as_ref()?));
        let in_variables = settings.key_variables().into_iter().filter_map(|name| variable(&name));
        for key in in_variables.chain(in_files).chain(in_use).filter(|key| key.len() >= SHORTEST_KEY) {
            let hide = |text: &mut String| text.contains(&key).then(|| *text = text.replace(&key, "[key]")).is_some();
            match message {
                Message::User(prompt) => {
                    hide(&mut prompt.text);
                    prompt.attachments.iter_mut().for_each(|file| _ = hide(&mut file.text));
                }
                // The model has not seen the file as it is, so rewriting it has to ask.
                Message::ToolResult(outcome) => {
                    hide(&mut outcome.report.patch);
                    let hidden = hide(&mut outcome.report.output);
                    outcome.report.seen.take_if(|_| hidden);
                }
                _ => {}
            }
        }
    }
}
