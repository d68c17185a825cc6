//! What the user adds by hand: files named with `@`, and the output of a `!` command.

use std::sync::Arc;

use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{Agent, Ending, Event};
use crate::apply::{Applied, ApplyContext, ApplyEvent};
use crate::conversation::effect::{Effect, Program, Run};
use crate::conversation::{Attachment, CallId, Message, Prompt, Report};
use crate::policy::Approved;
use crate::session::PromptHistory;
use crate::tools::{Context, Proposal};

const MAX_MENTIONS: usize = 20;
/// What may follow a mention in a sentence.
pub const PUNCTUATION: [char; 7] = [',', '.', ';', '?', '!', ')', ':'];

/// `@path`, `@"a path"`, and either with `:10` or `:10-20` after it.
fn mentions(text: &str) -> Vec<(&str, Option<(usize, usize)>)> {
    let starts = text.match_indices('@').filter(|(at, _)| {
        crate::text::head(text, *at).chars().next_back().is_none_or(|c| c.is_whitespace() || c == '(')
    });
    let mention = |(at, _): (usize, &str)| {
        let rest = crate::text::span(text, at + 1..);
        let word = rest.split(char::is_whitespace).next()?.trim_end_matches(PUNCTUATION);
        let quoted = rest.strip_prefix('"').and_then(|rest| rest.split_once('"'));
        let numbers = |after: &str| {
            let digits = after.split(|c: char| !c.is_ascii_digit() && c != '-').next()?;
            let (first, last) = digits.split_once('-').unwrap_or((digits, digits));
            Some((first.parse().ok()?, last.parse().ok()?))
        };
        Some(match (quoted, word.rsplit_once(':').and_then(|(path, after)| Some((path, numbers(after)?)))) {
            (Some((path, after)), _) => (path, after.strip_prefix(':').and_then(numbers)),
            (None, Some((path, lines))) => (path, Some(lines)),
            (None, None) => (word, None),
        })
    };
    let mut found: Vec<_> = starts.filter_map(mention).filter(|(path, _)| !path.is_empty()).collect();
    found.dedup();
    found
}

impl Agent {
    pub(super) fn remember_prompt(&self, text: &str) {
        PromptHistory::new(&self.launch.folders, &self.launch.project).add(&self.without_keys(text.into()));
    }

    /// A mention that names nothing is just text, such as a decorator or a person.
    pub(super) fn attach(&self, mut prompt: Prompt, context: &Context) -> Prompt {
        let text = prompt.text.clone();
        let exists = |(path, _): &(&str, _)| context.workspace.root().join(crate::files::expand_home(path)).exists();
        for (path, lines) in mentions(&text).into_iter().filter(exists).take(MAX_MENTIONS) {
            match self.read_mention(path, lines, context).map(|report| report.for_model) {
                Ok(crate::conversation::ForModel { images, .. }) if !images.is_empty() => prompt.images.extend(images),
                Ok(crate::conversation::ForModel { output, seen, .. }) => {
                    let label =
                        lines.map_or_else(|| path.into(), |(first, last)| format!("{path}, lines {first}-{last}"));
                    prompt.attachments.push(Attachment { label, text: output, seen });
                }
                Err(refusal) => self.warn(format!("@{path} is not attached: {}", refusal.for_model.output)),
            }
        }
        prompt
    }

    fn read_mention(
        &self,
        path: &str,
        lines: Option<(usize, usize)>,
        context: &Context,
    ) -> Result<Report, Box<Report>> {
        let location = context.workspace.locate(path).map_err(Report::failed)?;
        let tool = self.setup.tools.find(if location.real.is_dir() { "list_files" } else { "read_file" })?;
        let arguments = json!({ "path": path, "offset": lines.map(|lines| lines.0), "limit": lines.map(|(first, last)| last.saturating_sub(first) + 1) });
        // Naming it is the user's leave to read it.
        match tool.propose(arguments, &Context { granted: Some(location.real), ..context.clone() })? {
            Proposal::Answer(report) => Ok(*report),
            _ => Err(Report::failed("it moved while it was read").into()),
        }
    }

    pub(super) async fn run_own_command(&mut self, command: String, stop: &CancellationToken) -> Result<(), Ending> {
        let (id, setup, emit, text) =
            (CallId::random(), Arc::clone(&self.setup), Arc::clone(&self.emit), format!("!{command}"));
        self.remember_prompt(&text);
        emit(Event::Call { id: id.clone(), name: "execute_command".into(), subject: command.clone() });
        let progress = |progress| {
            if let ApplyEvent::Output(lines) = progress {
                emit(Event::Output(id.clone(), lines));
            }
        };
        let (settings, run) =
            (&setup.settings, Run { program: Program::Shell(command), timeout: None, background: false });
        let stage = ApplyContext {
            folders: &self.launch.folders,
            workspace: &setup.workspace,
            settings,
            hub: &self.hub,
            limits: &settings.limits,
            stop,
            progress: &progress,
        };
        let applied = self.applier.apply(Approved::typed_by_user(Effect::Run(Arc::new(run))), &stage).await;
        emit(Event::Void);
        if let Applied::Done(report) = applied {
            let output = Attachment {
                label: "output of the user's own command".into(),
                text: report.for_model.output,
                seen: None,
            };
            self.record(Message::User(Prompt { attachments: vec![output], ..Prompt::new(text) }));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn mentions_are_found_with_their_lines_and_addresses_are_not() {
        let found = super::mentions("See @a.rs:3-9, @\"b c\":2 and (@d/). Mail x@y.z @");
        assert_eq!(found, [("a.rs", Some((3, 9))), ("b c", Some((2, 2))), ("d/", None)]);
    }
}
