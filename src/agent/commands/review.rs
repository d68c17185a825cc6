//! Implements `/review`, which has a sub-agent that can only read look over some changes.

use std::sync::Arc;

use super::{briefing, changes, stage};
use crate::agent::checks::Checker;
use crate::agent::env::Environment;
use crate::agent::exec::Worker;
use crate::agent::protocol::{
    Command, Ending, Event, Frontend, ReviewTarget, StageCommand, StageReview,
};
use crate::agent::state::{Budget, SessionState, Transcript, Worktrees};
use crate::agent::sub_agent::SubAgents;
use crate::conversation::{Content, Message, Part, Prompt, Reply, Status, Usage};
use crate::guidance::CustomAgent;
use crate::stage::{ReviewerFinding, StagedChanges};
use crate::text::{count, findings};

/// Returns the stage's review, if that has got comments.
pub async fn run(
    target: ReviewTarget,
    transcript: &mut Transcript,
    session: &SessionState,
    env: &Environment,
    frontend: &Frontend,
    budget: &Budget,
) -> Result<Option<Command>, Ending> {
    let worktrees = &session.worktrees;
    let has_staged_files = worktrees.count_staged_files().await > 0;
    let mut worktree = worktrees.project().clone();
    let (mut in_stage, mut checks) = (None, String::new());
    let (what, files) = match &target {
        ReviewTarget::Stage | ReviewTarget::Likeliest if has_staged_files => {
            worktree = worktrees.open_stage(frontend).await?;
            let checker = Checker {
                session,
                setup: env.setup(),
                frontend,
            };
            let staged;
            (staged, checks) = describe_checks(worktree.staged_changes().await?, &checker).await;
            let files = &in_stage.insert(staged).files;
            (
                "the staged changes".into(),
                files.iter().map(|file| file.shown.clone()).collect(),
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
        return Ok(None);
    }
    let task = briefing::task(transcript);
    transcript
        .record(
            Message::User(Prompt {
                is_review: true,
                ..Prompt::new(format!("Review {what}."))
            }),
            frontend,
        )
        .await;

    let provider = env.setup().require_provider()?;
    let room = env.setup().limits_for(&provider).result_bytes();
    let worker = Worker::new(worktree, frontend.clone(), session, &env.hub);
    let row = frontend.show_as_call("review", count(files.len(), "file"));
    let report = SubAgents {
        setup: env.current_setup(),
        parent: &worker,
        budget,
        env,
    }
    .look_into(
        row,
        format!("Review {what}. The files that you read have these changes in them.\n\n{task}{checks}{}", briefing::changes(&files, room)),
        CustomAgent::reviewer(),
        transcript,
    )
    .await;
    frontend.emit(Event::Discard);

    transcript
        .record(Message::Spent(report.usage.unwrap_or_default()), frontend)
        .await;
    let answer = report.for_model.output;
    match report.status {
        Status::Ok => {}
        Status::Interrupted => return Err(Ending::Interrupted),
        Status::Failed | Status::Rejected => return Err(Ending::Failed(answer)),
    }
    // The findings join the conversation as an answer, so that the user can say "fix the first".
    frontend.emit(Event::Text(answer.clone()));
    let reply = Reply {
        model: provider.model().name(),
        api: String::new(),
        parts: vec![Part {
            content: Content::Text(answer.clone()),
            signature: None,
        }],
        usage: Usage::default(),
    };
    transcript.record(Message::Assistant(reply), frontend).await;
    transcript.show_status(frontend);
    match in_stage {
        Some(staged) if keep_as_comments(&answer, &staged, worktrees, frontend).await => {
            Ok(Some(Command::Stage(StageCommand::Review)))
        }
        _ => Ok(None),
    }
}

/// Has the stage's next review show the findings on their lines. Returns whether there is any.
async fn keep_as_comments(
    answer: &str,
    staged: &StagedChanges,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> bool {
    let paths = Vec::from_iter(staged.files.iter().map(|file| file.shown.path.as_str()));
    let mut choices = staged.choices.clone();
    choices.findings = Vec::from_iter(findings::in_answer(answer, &paths).into_iter().map(
        |found| ReviewerFinding {
            path: paths[found.file].into(),
            version: staged.files[found.file].version.clone(),
            line: found.line,
            text: found.text,
        },
    ));
    let has_any = !choices.findings.is_empty();
    stage::keep_choices(staged.stage, choices, worktrees, frontend).await;
    has_any
}

/// Only a verdict that is known already is told, so that a review costs no run of the checks.
async fn describe_checks(
    staged: StagedChanges,
    checker: &Checker<'_>,
) -> (Arc<StagedChanges>, String) {
    let StageReview { staged, report, .. } = checker.review_of(staged, None).await;
    let mut text = report.map_or("They have not run on this.".into(), |report| {
        report.for_script()
    });
    let left = Vec::from_iter(staged.left_by_user().map(|file| file.shown.path.as_str()));
    if !left.is_empty() {
        text += &format!(
            "\nThe user has left out all or a part of: {}",
            left.join(", ")
        );
    }
    (staged, format!("[The checks]\n{text}\n\n"))
}
