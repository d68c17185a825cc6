//! Keeps providers' keys out of what is stored and sent, should a file or a command show one.

use super::Agent;
use crate::config::variable;
use crate::conversation::Message;

/// A dummy key for a local server, such as "none", would blot out ordinary words.
const SHORTEST_KEY: usize = 12;

impl Agent {
    pub(super) fn hide_keys(&self, message: &mut Message) {
        let in_use = self.setup.provider.iter().chain(&self.setup.fallback).filter_map(|provider| provider.key());
        let variables = self.setup.settings.key_variables();
        for key in
            variables.iter().filter_map(|name| variable(name)).chain(in_use).filter(|key| key.len() >= SHORTEST_KEY)
        {
            let hide = |text: &mut String| text.contains(&key).then(|| *text = text.replace(&key, "[key]")).is_some();
            match message {
                Message::User(prompt) => {
                    hide(&mut prompt.text);
                    prompt.attachments.iter_mut().for_each(|file| _ = hide(&mut file.text));
                }
                // The model has not seen the file as it is, so rewriting it has to ask.
                Message::ToolResult(outcome) if outcome.report.output.contains(&key) => {
                    hide(&mut outcome.report.output);
                    outcome.report.seen = None;
                }
                _ => {}
            }
        }
    }
}
