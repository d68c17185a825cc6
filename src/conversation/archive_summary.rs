//! Sums up the messages that the model is no longer sent.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::followed::Followed;
use super::message::Message;
use super::report::Todo;
use super::usage::Usage;

const MAX_PROMPTS: usize = 4;

/// The summary holds what every turn may need of the archived messages. Only a new file or skill
/// makes it grow.
#[derive(Clone, Debug, Default)]
pub struct ArchiveSummary {
    pub usage: Usage,
    /// The first says what the session is for, and the last few what is wanted now.
    pub prompts: Vec<String>,
    /// This has each file that a call has shown the model, and whether one changed it.
    pub files: BTreeMap<String, bool>,
    pub todos: Vec<Todo>,
    pub found_tools: Vec<String>,
    pub(super) followed: Followed,
}

impl ArchiveSummary {
    pub fn follow(&mut self, messages: &[Arc<Message>]) {
        for message in messages {
            self.usage += message.usage();
            self.followed.follow(message);
            match &**message {
                Message::User(prompt) if !prompt.is_shell => {
                    if self.prompts.len() == MAX_PROMPTS {
                        self.prompts.remove(1);
                    }
                    self.prompts.push(prompt.text.clone());
                }
                Message::ToolResult(outcome) => {
                    outcome.add_found_tools(&mut self.found_tools);
                    for seen in outcome.report.for_model.all_seen() {
                        *self.files.entry(seen.path.clone()).or_default() |=
                            outcome.name != "read_file";
                    }
                    if let Some(todos) = &outcome.report.for_screen.todos {
                        self.todos.clone_from(todos);
                    }
                }
                _ => {}
            }
        }
    }
}
