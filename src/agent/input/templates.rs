//! Replaces a slash command that stands for a prompt with that prompt.

use crate::agent::env::{Setup, prompt_command_name};
use crate::agent::protocol::Ending;
use crate::conversation::Prompt;
use crate::guidance::{Origin, split_arguments};
use crate::mcp::McpHub;

/// A prompt that may hold words of someone other than the user.
pub struct Expanded {
    pub prompt: Prompt,
    /// The text that the user has written or trusted. Only a mention in this may reach outside the
    /// workspace.
    pub users_words: String,
}

/// A prompt that starts with the name of a template, or of a server's prompt, becomes that. Any
/// other stays as it is.
pub async fn expand(typed: Prompt, setup: &Setup, hub: &McpHub) -> Result<Expanded, Ending> {
    let line = typed.text.trim().strip_prefix('/').unwrap_or_default();
    let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    if let Some(template) = setup.config.guidance.commands.get(name) {
        let text = template.fill(arguments.trim());
        let users_words = match template.origin {
            Origin::User | Origin::TrustedProject => text.clone(),
            Origin::Repository | Origin::Above => typed.text.clone(),
        };
        return Ok(Expanded {
            prompt: Prompt { text, ..typed },
            users_words,
        });
    }
    for (server, offering) in hub.offerings() {
        for (offered, _, parameters) in &offering.prompts {
            if prompt_command_name(&server, offered) == name {
                let arguments = parameters
                    .iter()
                    .cloned()
                    .zip(values_for(parameters.len(), arguments))
                    .collect();
                let filled = hub
                    .prompt(&server, offered, arguments, &setup.settings().limits)
                    .await;
                let filled = filled.map_err(Ending::failed)?.for_model;
                let images = [typed.images, filled.images].concat();
                return Ok(Expanded {
                    prompt: Prompt {
                        text: filled.output,
                        images,
                        ..typed
                    },
                    users_words: typed.text,
                });
            }
        }
    }
    Ok(Expanded {
        users_words: typed.text.clone(),
        prompt: typed,
    })
}

/// Gives one word to each parameter, and all that are left to the last.
fn values_for(parameters: usize, arguments: &str) -> Vec<String> {
    let mut words = split_arguments(arguments);
    let rest = words.split_off(words.len().min(parameters.saturating_sub(1)));
    if !rest.is_empty() {
        words.push(rest.join(" "));
    }
    words
}
