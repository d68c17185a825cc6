//! Attaches the files and the servers' resources that a prompt names with `@`.

use std::sync::Arc;

use serde_json::json;

use super::find_mentions::{FileMention, file_mentions, resource_mentions};
use super::templates::Expanded;
use crate::agent::env::Setup;
use crate::agent::protocol::Frontend;
use crate::conversation::{Attachment, ForModel, Page, Prompt};
use crate::mcp::McpHub;
use crate::policy;
use crate::tools::{Context, Proposal, ToolError};

const MAX_MENTIONS: usize = 20;

const NOT_THE_USERS: &str =
    "it is outside the project, and a command or a script named it. Type it yourself to attach it";

/// Attaches what the text `mentioning` names.
pub async fn attach(
    expanded: Expanded,
    mentioning: String,
    setup: &Arc<Setup>,
    context: &Context,
    hub: &McpHub,
    frontend: &Frontend,
) -> Prompt {
    let Expanded {
        mut prompt,
        users_words,
    } = expanded;
    attach_resources(&mut prompt, &mentioning, &users_words, setup, hub, frontend).await;
    let setup = Arc::clone(setup);
    let context = context.clone();
    let (prompt, warnings) =
        crate::blocking(move || attach_files(prompt, &mentioning, &users_words, &setup, &context))
            .await;
    frontend.warn_of_all(warnings);
    prompt
}

async fn attach_resources(
    prompt: &mut Prompt,
    mentioning: &str,
    users_words: &str,
    setup: &Setup,
    hub: &McpHub,
    frontend: &Frontend,
) {
    for (server, uri) in resource_mentions(mentioning) {
        if !setup.settings().mcp.contains_key(server) {
            continue;
        }
        let label = format!("{server}:{uri}");
        if !resource_mentions(users_words).contains(&(server, uri)) {
            frontend.warn(format!("@{label} is not attached: {NOT_THE_USERS}"));
            continue;
        }
        match hub.resource(server, uri, &setup.settings().limits).await {
            Ok(report) => {
                prompt.attachments.push(Attachment {
                    label,
                    text: report.for_model.output,
                    seen: None,
                });
                prompt.images.extend(report.for_model.images);
            }
            Err(why) => frontend.warn(format!("@{label} is not attached: {why}")),
        }
    }
}

/// Returns the prompt with its files, and a warning for each that could not be attached.
fn attach_files(
    mut prompt: Prompt,
    mentioning: &str,
    users_words: &str,
    setup: &Setup,
    context: &Context,
) -> (Prompt, Vec<String>) {
    let mut context = context.clone();
    let workspace = Arc::clone(&context.workspace);
    let exists = |path: &str| workspace.has_path(path);
    for mention in file_mentions(users_words, exists) {
        if let Ok(location) = context.workspace.locate(&mention.path) {
            context.permitted.push(policy::named_by_user(location));
        }
    }
    let mentions = file_mentions(mentioning, exists);
    let mut warnings = Vec::new();
    if let Some(first) = mentions.get(MAX_MENTIONS) {
        warnings.push(format!(
            "a message takes {MAX_MENTIONS} files, so @{} and those after it are not attached",
            first.path
        ));
    }
    for mention in mentions.into_iter().take(MAX_MENTIONS) {
        let path = &mention.path;
        match read(&mention, setup, &context) {
            Ok(ForModel { images, .. }) if !images.is_empty() => prompt.images.extend(images),
            Ok(ForModel { output, seen, .. }) => {
                let label = label(&mention, seen.as_ref().and_then(|seen| seen.page));
                prompt.attachments.push(Attachment {
                    label,
                    text: output,
                    seen,
                });
            }
            Err(ToolError::NeedsPermission(_)) => {
                warnings.push(format!("@{path} is not attached: {NOT_THE_USERS}"))
            }
            Err(why) => warnings.push(format!("@{path} is not attached: {why}")),
        }
    }
    (prompt, warnings)
}

/// Reads a mention with the tool that the model would use, so that the same limits and rules hold.
fn read(mention: &FileMention, setup: &Setup, context: &Context) -> Result<ForModel, ToolError> {
    let is_folder = context.workspace.locate(&mention.path)?.real().is_dir();
    let tool = setup
        .config
        .tools
        .find(if is_folder { "list_files" } else { "read_file" })?;
    let mut arguments = json!({ "path": mention.path });
    if let (Some((first, last)), false) = (mention.lines, is_folder) {
        arguments["offset"] = first.into();
        arguments["limit"] = last.saturating_sub(first).saturating_add(1).into();
    }
    match tool.propose(&arguments, context)? {
        Proposal::Done(report) => Ok(report.for_model),
        _ => Err(ToolError::new("it cannot be read")),
    }
}

/// Names a file with the part of it that is sent.
fn label(mention: &FileMention, page: Option<Page>) -> String {
    let path = &mention.path;
    let Some(Page {
        start,
        end,
        total,
        is_cut,
    }) = page
    else {
        return path.clone();
    };
    let last_wanted = mention.lines.map_or(total, |(_, last)| last.min(total));
    if is_cut {
        format!("{path}, only the start of line {end} of {total}: the rest was cut")
    } else if end < last_wanted {
        format!(
            "{path}, only lines {}-{end} of {total}: the rest was cut",
            start + 1
        )
    } else {
        format!("{path}, lines {}-{end}", start + 1)
    }
}
