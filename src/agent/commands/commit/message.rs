//! Asks the user for a commit's message, while the model drafts one.

use std::sync::{Arc, OnceLock};

use tokio::sync::oneshot;

use crate::agent::commands::briefing;
use crate::agent::env::{Environment, Masker};
use crate::agent::exec::Worker;
use crate::agent::protocol::{Answer, CommitQuestion, Ending, Event, Frontend, Topic};
use crate::agent::state::{Budget, KeptMessage, SessionState, Transcript};
use crate::agent::turn::side_request::SideRequest;
use crate::commit::{CommitRequest, PlannedCommit};
use crate::conversation::{Caution, Usage};
use crate::effect::{FileChange, FileDiff};
use crate::lock;
use crate::secrets::Secrets;
use crate::text::excerpt;

const SYSTEM_PROMPT: &str = include_str!("../../../../assets/commit-prompt.md");
const MAX_DIFF_BYTES: usize = 20_000;
const MAX_SUBJECT: usize = 72;

/// What the user has answered.
pub struct Wanted {
    pub request: CommitRequest,
    /// The front end leaves the terminal to git for as long as this lives.
    pub terminal_loan: oneshot::Sender<()>,
}

/// Asks for the messages of one session's commits.
pub struct MessageAsker<'a> {
    pub session: &'a SessionState,
    pub env: &'a Environment,
    pub frontend: &'a Frontend,
    pub budget: &'a Budget,
}

impl MessageAsker<'_> {
    /// Returns `None` if the user wants no commit after all.
    pub async fn ask(
        &self,
        plan: &PlannedCommit,
        transcript: &mut Transcript,
    ) -> Result<Option<Wanted>, Ending> {
        let frontend = self.frontend;
        let changes = plan.changes.clone();
        let files: Vec<FileDiff> = frontend
            .blocking(move || changes.iter().map(FileChange::as_shown).collect())
            .await?;
        let draft = Arc::new(OnceLock::new());
        let (terminal_loan, lent) = oneshot::channel();
        let question = CommitQuestion {
            branch: plan.branch(),
            files: files.clone(),
            draft: Arc::clone(&draft),
            terminal_loan: plan.git.signs().await.then_some(lent),
        };
        let mut cautions = Vec::new();
        for path in &plan.run_by_hooks {
            cautions.push(format!("{path}: {}", Caution::RunByHook));
        }
        let (changes, setup) = (plan.changes.clone(), self.env.setup());
        cautions.extend(
            frontend
                .blocking(move || added_secrets(&changes, setup.secrets()))
                .await?,
        );

        let drafting = frontend.with_stop(frontend.stop.child_token());
        let asking = async {
            let _ends_drafting = drafting.stop.drop_guard_ref();
            frontend.ask(None, Topic::Commit(question), cautions).await
        };
        let mut usage = Usage::default();
        let writing = async {
            let kept = lock(&self.session.uncommitted_message).clone();
            let message = match kept
                .filter(|kept| files.iter().any(|file| kept.paths.contains(&file.path)))
            {
                Some(kept) => kept.text,
                None => {
                    self.draft(plan, &files, transcript, &drafting, &mut usage)
                        .await
                }
            };
            draft.get_or_init(|| message);
            frontend.emit(Event::QuestionChanged);
        };
        let (answer, ()) = tokio::join!(asking, writing);
        transcript.record_spent(usage, frontend).await;
        match answer.ok_or(Ending::Interrupted)? {
            Answer::Commit(request) => {
                self.keep(request.message.clone(), &files);
                Ok(Some(Wanted {
                    request,
                    terminal_loan,
                }))
            }
            // The user has gone back, and their own words wait for the next try.
            Answer::Words(message)
                if draft.get() != Some(&message) && !message.trim().is_empty() =>
            {
                self.keep(message, &files);
                Ok(None)
            }
            _ => Ok(None),
        }
    }

    fn keep(&self, text: String, files: &[FileDiff]) {
        let paths = files.iter().map(|file| file.path.clone()).collect();
        *lock(&self.session.uncommitted_message) = Some(KeptMessage { text, paths });
    }

    /// Has the model write a message. Without an answer from it, the start of the task has to do.
    async fn draft(
        &self,
        plan: &PlannedCommit,
        files: &[FileDiff],
        transcript: &Transcript,
        frontend: &Frontend,
        usage: &mut Usage,
    ) -> String {
        let task = briefing::prompts(transcript)
            .pop()
            .and_then(|task| task.lines().next());
        let fallback = excerpt(task.unwrap_or_default(), MAX_SUBJECT);
        let setup = self.env.setup();
        let Some(provider) = &setup.provider else {
            return fallback;
        };
        let mut text = String::new();
        for message in plan.git.recent_messages().await {
            text += &format!("[A recent message]\n{message}\n\n");
        }
        let project = self.session.worktrees.project().clone();
        let workspace = project.workspace();
        let mut files = files.to_vec();
        files.retain(|file| !workspace.hides(&workspace.real_path(file.path.as_ref())));
        let room = setup.limits_for(provider).result_bytes();
        text +=
            &(briefing::task(transcript) + &briefing::changes(&files, room.min(MAX_DIFF_BYTES)));
        let text = Masker::masked(text, &setup).await;
        let request = SideRequest {
            setup: &setup,
            provider,
            worker: &Worker::new(project, frontend.clone(), self.session, &self.env.hub),
            budget: self.budget,
        };
        match request.ask(SYSTEM_PROMPT, &text, transcript, usage).await {
            Ok(Ok(answer)) if !without_fence(&answer).is_empty() => without_fence(&answer).into(),
            Ok(Err(error)) => {
                frontend.warn(format!(
                    "the model has drafted no message, because {}",
                    error.message
                ));
                fallback
            }
            _ => fallback,
        }
    }
}

/// Models like to put a message in a code block, even when they are told not to.
fn without_fence(answer: &str) -> &str {
    let answer = answer.trim();
    let inside = answer
        .strip_prefix("```")
        .and_then(|rest| rest.strip_suffix("```")?.split_once('\n'));
    inside.map_or(answer, |(_language, message)| message.trim())
}

/// A caution for each file that would bring a secret into git's history.
fn added_secrets(changes: &[FileChange], secrets: &Secrets) -> Vec<String> {
    let mut cautions = Vec::new();
    for change in changes {
        let before = change.before.bytes().unwrap_or_default();
        if let Some(after) = change.after.bytes()
            && let Some(name) = secrets.added(before, after)
        {
            let path = change.location.shown();
            cautions.push(format!("{path}: {}", Caution::AddsSecret { name }));
        }
    }
    cautions
}
