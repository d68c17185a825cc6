//! Attaches the files and the servers' resources that a prompt names with `@`.

use std::sync::Arc;

use serde_json::json;

use super::templates::Expanded;
use crate::agent::env::Setup;
use crate::agent::state::Scope;
use crate::conversation::{Attachment, ForModel, Prompt};
use crate::files::expand_home;
use crate::policy;
use crate::text::{head, span};
use crate::tools::{Context, Proposal, ToolError};

const MAX_MENTIONS: usize = 20;
/// These may follow a mention in a sentence.
const PUNCTUATION: [char; 7] = [',', '.', ';', '?', '!', ')', ':'];
const NOT_THE_USERS: &str =
    "it is outside the project, and a command named it. Name it yourself to attach it";

/// `@path` or `@"a path"`, either with `:10` or `:10-20` after it.
#[derive(Clone, Debug, PartialEq, Eq)]
struct FileMention {
    path: String,
    /// The first line and the last, counted from 1.
    lines: Option<(usize, usize)>,
}

pub async fn attach(
    expanded: Expanded,
    setup: &Arc<Setup>,
    context: &Context,
    scope: &Scope<'_>,
) -> Prompt {
    let Expanded {
        mut prompt,
        users_words,
    } = expanded;
    attach_resources(&mut prompt, &users_words, setup, scope).await;
    let setup = Arc::clone(setup);
    let context = context.clone();
    let (prompt, warnings) =
        crate::blocking(move || attach_files(prompt, &users_words, &setup, &context)).await;
    scope.frontend.warn_of_all(warnings);
    prompt
}

async fn attach_resources(
    prompt: &mut Prompt,
    users_words: &str,
    setup: &Setup,
    scope: &Scope<'_>,
) {
    for (server, uri) in resource_mentions(&prompt.text) {
        if !setup.settings().mcp.contains_key(server) {
            continue;
        }
        let label = format!("{server}:{uri}");
        if !resource_mentions(users_words).contains(&(server, uri)) {
            scope
                .frontend
                .warn(format!("@{label} is not attached: {NOT_THE_USERS}"));
            continue;
        }
        match scope
            .env
            .hub
            .resource(server, uri, &setup.settings().limits)
            .await
        {
            Ok(report) => {
                prompt.attachments.push(Attachment {
                    label,
                    text: report.for_model.output,
                    seen: None,
                });
                prompt.images.extend(report.for_model.images);
            }
            Err(why) => scope
                .frontend
                .warn(format!("@{label} is not attached: {why}")),
        }
    }
}

/// Returns the prompt with its files, and a warning for each that could not be attached.
fn attach_files(
    mut prompt: Prompt,
    users_words: &str,
    setup: &Setup,
    context: &Context,
) -> (Prompt, Vec<String>) {
    let mut context = context.clone();
    for mention in file_mentions(users_words) {
        if let Ok(location) = context.workspace.locate(&mention.path) {
            context.permitted.push(policy::named_by_user(location));
        }
    }
    let mut mentions = file_mentions(&prompt.text);
    // A mention that names nothing is just text, such as a decorator or a person.
    mentions.retain(|mention| {
        context
            .workspace
            .root()
            .join(expand_home(&mention.path))
            .exists()
    });
    let mut warnings = Vec::new();
    for mention in mentions.into_iter().take(MAX_MENTIONS) {
        let path = &mention.path;
        match read(&mention, setup, &context) {
            Ok(ForModel { images, .. }) if !images.is_empty() => prompt.images.extend(images),
            Ok(ForModel { output, seen, .. }) => {
                let label = match mention.lines {
                    Some((first, last)) => format!("{path}, lines {first}-{last}"),
                    None => path.clone(),
                };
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

/// Finds each `@SERVER:URI`.
fn resource_mentions(text: &str) -> Vec<(&str, &str)> {
    let words = text.split_whitespace();
    words
        .filter_map(|word| {
            word.strip_prefix('@')?
                .trim_end_matches(PUNCTUATION)
                .split_once(':')
        })
        .collect()
}

fn file_mentions(text: &str) -> Vec<FileMention> {
    let mut found = Vec::new();
    for (at, _) in text.match_indices('@') {
        let starts_word = head(text, at)
            .chars()
            .next_back()
            .is_none_or(|c| c.is_whitespace() || c == '(');
        let mention = file_mention(span(text, at + 1..));
        if starts_word && !mention.path.is_empty() {
            found.push(mention);
        }
    }
    found.dedup();
    found
}

/// `rest` is the text after an `@`.
fn file_mention(rest: &str) -> FileMention {
    if let Some((path, after)) = rest
        .strip_prefix('"')
        .and_then(|quoted| quoted.split_once('"'))
    {
        return FileMention {
            path: path.into(),
            lines: after.strip_prefix(':').and_then(line_range),
        };
    }
    let word = rest
        .split(char::is_whitespace)
        .next()
        .unwrap_or_default()
        .trim_end_matches(PUNCTUATION);
    if let Some((path, after)) = word.rsplit_once(':')
        && let Some(lines) = line_range(after)
    {
        return FileMention {
            path: path.into(),
            lines: Some(lines),
        };
    }
    FileMention {
        path: word.into(),
        lines: None,
    }
}

/// Reads `10` or `10-20` from the start of `text`.
fn line_range(text: &str) -> Option<(usize, usize)> {
    let digits = text
        .split(|c: char| !c.is_ascii_digit() && c != '-')
        .next()?;
    let (first, last) = digits.split_once('-').unwrap_or((digits, digits));
    Some((first.parse().ok()?, last.parse().ok()?))
}

#[cfg(test)]
mod tests {
    #[test]
    fn mentions_are_found_with_their_lines_and_addresses_are_not() {
        let found = super::file_mentions("See @a.rs:3-9, @\"b c\":2 and (@d/). Mail x@y.z @");
        let found: Vec<_> = found
            .iter()
            .map(|mention| (mention.path.as_str(), mention.lines))
            .collect();
        assert_eq!(
            found,
            [("a.rs", Some((3, 9))), ("b c", Some((2, 2))), ("d/", None)]
        );
    }
}
