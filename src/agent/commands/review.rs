//! Implements `/review`, which has a sub-agent that can only read look over some changes.

use super::changes;
use crate::agent::env::Environment;
use crate::agent::exec::Worker;
use crate::agent::protocol::{Ending, Event, Frontend, ReviewTarget};
use crate::agent::state::{Budget, SessionState, Transcript};
use crate::agent::sub_agent::SubAgents;
use crate::conversation::{Content, Message, Part, Prompt, Reply, StageId, Status, Usage};
use crate::effect::FileDiff;
use crate::guidance::CustomAgent;
use crate::text::count;

const CONTEXT_LINES: usize = 3;
const MAX_FILES_NAMED: usize = 300;

pub async fn run(
    target: ReviewTarget,
    transcript: &mut Transcript,
    session: &SessionState,
    env: &Environment,
    frontend: &Frontend,
    budget: &Budget,
) -> Result<(), Ending> {
    let worktrees = &session.worktrees;
    let has_staged_files = worktrees.count_staged_files(StageId::MAIN).await > 0;
    let mut worktree = worktrees.project().clone();
    let (what, files) = match &target {
        ReviewTarget::Stage | ReviewTarget::Likeliest if has_staged_files => {
            worktree = worktrees.open_stage(StageId::MAIN, frontend).await?;
            let staged = worktree.staged_changes().await?;
            (
                "the staged changes".into(),
                staged.files.into_iter().map(|file| file.shown).collect(),
            )
        }
        ReviewTarget::Stage => ("the staged changes".into(), Vec::new()),
        ReviewTarget::WorkingTree | ReviewTarget::Likeliest => (
            "the uncommitted changes".into(),
            changes::in_git(None, &worktree, frontend).await?,
        ),
        ReviewTarget::SinceBranch(base) => (
            format!("the changes since this branch left {base}"),
            changes::in_git(Some(base), &worktree, frontend).await?,
        ),
    };
    if files.is_empty() {
        let mut notice = format!("There is nothing to review in {what}.");
        if matches!(target, ReviewTarget::WorkingTree | ReviewTarget::Likeliest) {
            notice += " To review the branch that you are on, name its base, as in /review main.";
        }
        frontend.notify(notice);
        return Ok(());
    }
    transcript
        .record(
            Message::User(Prompt::new(format!("Review {what}."))),
            frontend,
        )
        .await;

    let provider = env.setup().require_provider()?;
    let room = env
        .setup()
        .settings()
        .limits
        .within(provider.facts().context_window)
        .result_bytes();
    let worker = Worker::new(worktree, frontend.clone(), session, &env.hub);
    let row = frontend.show_as_call("review", count(files.len(), "file"));
    let report = SubAgents {
        parent: &worker,
        budget,
        env,
    }
    .look_into(
        row,
        task(&what, &files, room),
        CustomAgent::reviewer(),
        transcript,
    )
    .await;
    frontend.emit(Event::Discard);

    transcript
        .record(Message::Spent(report.usage.unwrap_or_default()), frontend)
        .await;
    let findings = report.for_model.output;
    match report.status {
        Status::Ok => {}
        Status::Interrupted => return Err(Ending::Interrupted),
        Status::Failed | Status::Rejected => return Err(Ending::Failed(findings)),
    }
    // The findings join the conversation as an answer, so that the user can say "fix the first".
    frontend.emit(Event::Text(findings.clone()));
    let reply = Reply {
        model: provider.model().name(),
        api: String::new(),
        parts: vec![Part {
            content: Content::Text(findings),
            signature: None,
        }],
        usage: Usage::default(),
    };
    transcript.record(Message::Assistant(reply), frontend).await;
    transcript.show_status(frontend);
    Ok(())
}

/// The files whose diffs do not fit in `room` are only named.
fn task(what: &str, files: &[FileDiff], room: usize) -> String {
    let mut task = format!("Review {what}. The files that you read have these changes in them.\n");
    for FileDiff { path, label, diff } in files.iter().take(MAX_FILES_NAMED) {
        task += &format!("\n--- {path} {label}\n");
        match diff {
            Some(diff) if task.len() < room => {
                task += &diff.patch(CONTEXT_LINES, room - task.len())
            }
            Some(diff) => {
                task += &format!(
                    "[{}. There is no room for its diff, so read the file.]\n",
                    diff.counts()
                )
            }
            None => {}
        }
    }
    if files.len() > MAX_FILES_NAMED {
        task += &format!(
            "\n[Say that {} were not shown to you.]",
            count(files.len() - MAX_FILES_NAMED, "more file")
        );
    }
    task
}
