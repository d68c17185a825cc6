//! Where servers, commands and nested instructions meet the conversation.

use std::path::Path;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::typed::PUNCTUATION;
use super::{Agent, Ending, Event};
use crate::conversation::{Attachment, Message, Prompt, Step};
use crate::guidance::{self, Bounds};
use crate::mcp::McpEnv;

impl Agent {
    pub(super) fn connect_servers(&self) {
        let mcp_env = || {
            let (emit, settings) = (Arc::clone(&self.emit), &self.setup.settings);
            let (folders, project, warn) = (
                self.launch.folders.clone(),
                self.launch.project.clone(),
                Arc::new(move |warning| emit(Event::Warning(warning))),
            );
            McpEnv { folders, project, limits: settings.limits, hidden_variables: settings.key_variables(), warn }
        };
        if self.launch.with_servers {
            self.hub.follow(&self.setup.settings.mcp, mcp_env);
        }
    }

    pub(super) async fn wait_for_servers(&self, stop: &CancellationToken) {
        for late in stop.run_until_cancelled(self.hub.settle()).await.into_iter().flatten() {
            self.warn(format!("the MCP server {late} is slow to connect, so its tools are missing until it has"));
        }
    }

    pub(super) async fn show_servers(
        &mut self,
        reconnect: Option<String>,
        stop: &CancellationToken,
    ) -> Result<(), Ending> {
        if let Some(name) = reconnect {
            self.hub.forget(Some(name.as_str()).filter(|name| !name.is_empty()));
            self.reload();
            self.wait_for_servers(stop).await;
        }
        self.notify(self.hub.describe())
    }

    /// The names and help of the commands that are not built in, and what `@` can name on a server.
    pub(super) fn own_commands_and_resources(&self) -> (Vec<(String, String)>, Vec<String>) {
        let mut commands: Vec<_> = self
            .setup
            .guidance
            .commands
            .iter()
            .map(|(name, command)| (name.clone(), command.description.clone()))
            .collect();
        let mut resources = Vec::new();
        for (server, offering) in self.hub.offerings() {
            commands.extend(
                offering
                    .prompts
                    .iter()
                    .map(|(name, help, _)| (format!("mcp__{server}__{name}"), crate::text::excerpt(help, 80))),
            );
            resources.extend(offering.resources.iter().map(|uri| format!("{server}:{uri}")));
        }
        (commands, resources)
    }

    /// A prompt that starts with the name of a command becomes that command's text. Any other stays as it is.
    pub(super) async fn expand_command(&self, prompt: Prompt) -> Result<Prompt, Ending> {
        let Some(line) = prompt.text.trim().strip_prefix('/') else { return Ok(prompt) };
        let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        if let Some(template) = self.setup.guidance.commands.get(name) {
            return Ok(Prompt { text: template.fill(arguments.trim()), ..prompt });
        }
        for (server, offering) in self.hub.offerings() {
            let Some((own, _, wanted)) =
                offering.prompts.iter().find(|(own, ..)| format!("mcp__{server}__{own}") == name)
            else {
                continue;
            };
            let mut words =
                shlex::split(arguments).unwrap_or_else(|| arguments.split_whitespace().map(Into::into).collect());
            let rest = words.split_off(words.len().min(wanted.len().saturating_sub(1)));
            words.extend((!rest.is_empty()).then(|| rest.join(" ")));
            let report = self
                .hub
                .prompt(&server, own, wanted.iter().cloned().zip(words).collect(), &self.setup.settings.limits)
                .await
                .map_err(|error| Ending::Failed(error.to_string()))?;
            return Ok(Prompt { images: report.for_model.images, ..Prompt::new(report.for_model.output) });
        }
        Ok(prompt)
    }

    /// `@SERVER:URI`.
    pub(super) async fn attach_resources(&self, prompt: &mut Prompt) {
        let mentions = prompt
            .text
            .split_whitespace()
            .filter_map(|word| word.strip_prefix('@')?.trim_end_matches(PUNCTUATION).split_once(':'));
        for (server, uri) in mentions.filter(|(server, _)| self.setup.settings.mcp.contains_key(*server)) {
            match self.hub.resource(server, uri, &self.setup.settings.limits).await {
                Ok(report) => {
                    prompt.attachments.push(Attachment {
                        label: format!("{server}:{uri}"),
                        text: report.for_model.output,
                        seen: None,
                    });
                    prompt.images.extend(report.for_model.images);
                }
                Err(why) => self.warn(format!("@{server}:{uri} is not attached: {why}")),
            }
        }
    }

    /// Those of the folders that the messages from `since` on have reached, unless the model has them already.
    pub(super) fn add_nested_instructions(&mut self, since: usize) {
        let (workspace, mut folders) = (Arc::clone(&self.setup.workspace), std::collections::BTreeSet::new());
        for seen in self.session.recent()[since..].iter().flat_map(|message| message.seen()) {
            let above = Path::new(&seen.path)
                .ancestors()
                .skip(1)
                .filter(|folder| folder.is_relative() && !folder.as_os_str().is_empty());
            folders.extend(above.map(|folder| workspace.root().join(folder)));
        }
        for folder in folders {
            let found = guidance::instructions_in(&folder, Some(Bounds::of(&workspace))).ok().flatten();
            let is_new = |text: &String| {
                !self.window().steps.iter().any(|step| matches!(step, Step::Note(note) if note == text))
            };
            if let Some(text) = found.filter(is_new) {
                self.record(Message::Note(text));
            }
        }
    }
}
