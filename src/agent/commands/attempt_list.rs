//! Keeps the stored list of attempts true, through revisions, an apply and its undo.

use std::time::Duration;

use crate::agent::protocol::{Confirmation, Ending, Frontend};
use crate::agent::state::Worktrees;
use crate::conversation::{CallId, StageId, Usage};
use crate::session::{Attempt, Attempts, Dropped, Progress};
use crate::text::{cause, count};

/// What one turn adds to its attempt.
#[derive(Default)]
pub struct TurnRecord {
    pub model: Option<String>,
    pub progress: Progress,
    pub has_changed: bool,
    pub usage: Usage,
    pub time: Duration,
}

/// This reads one small file.
pub fn load(worktrees: &Worktrees) -> Attempts {
    Attempts::of(
        worktrees.project().project(),
        worktrees.stage_folder().session(),
    )
}

/// Changes the stored list. An error is a few words on why it is as it was.
pub async fn change(
    worktrees: &Worktrees,
    change: impl FnOnce(&mut Attempts),
) -> Result<(), String> {
    // Attempts that end together would each write over what the other has stored.
    static CHANGING: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let _alone = CHANGING.lock().await;
    let mut attempts = load(worktrees);
    change(&mut attempts);
    let stored = crate::blocking(move || attempts.store()).await;
    stored.map_err(|error| format!("the list of attempts was not stored: {}", cause(&error)))
}

/// Changes what is stored of the attempt that has these worktrees. A failure is only a warning.
pub async fn change_own(
    worktrees: &Worktrees,
    frontend: &Frontend,
    edit: impl FnOnce(&mut Attempt),
) {
    let stage = worktrees.stage_folder().id();
    let changed = change(worktrees, |attempts| {
        attempts.with_stage(stage).map(edit).unwrap_or_default()
    });
    frontend.warn_of_all(changed.await.err());
}

pub fn has_others(worktrees: &Worktrees) -> bool {
    load(worktrees)
        .kept_beside(worktrees.stage_folder().id())
        .next()
        .is_some()
}

pub async fn add_turn(turn: TurnRecord, worktrees: &Worktrees, frontend: &Frontend) {
    let add = |attempt: &mut Attempt| {
        if let Some(model) = turn.model {
            attempt.model = model;
        }
        attempt.progress = turn.progress;
        attempt.has_changed |= turn.has_changed;
        attempt.usage += turn.usage;
        attempt.time += turn.time;
    };
    change_own(worktrees, frontend, add).await;
}

/// Has each attempt's record take in what a command wrote right before a kill.
pub async fn observe_all(worktrees: &Worktrees, frontend: &Frontend) -> Result<(), Ending> {
    for attempt in load(worktrees).kept_beside(worktrees.stage_folder().id()) {
        let other = worktrees.take_those_of(attempt.stage);
        let looked = other.stage(frontend).await;
        worktrees.put_aside(other);
        looked?;
    }
    worktrees.stage(frontend).await.map(drop)
}

/// Fails if the user wants to keep the other attempts. A script has named the command itself.
pub async fn confirm_forgetting(worktrees: &Worktrees, frontend: &Frontend) -> Result<(), Ending> {
    let (attempts, own) = (load(worktrees), worktrees.stage_folder().id());
    let others = match attempts
        .kept_beside(own)
        .filter(|other| other.has_changed)
        .count()
    {
        0 => return Ok(()),
        others => count(others, "other attempt"),
    };
    let question =
        format!("This goes on from the attempt that is shown. {others} would go for good.");
    if frontend.confirm(question, "Drop them, and go on").await? == Confirmation::NobodyToAsk {
        frontend.notify(format!("That drops the last task's {others}."));
    }
    Ok(())
}

/// Empties the list, and removes every stage but the session's own. No undo brings those back.
pub async fn forget_all(worktrees: &Worktrees, frontend: &Frontend) -> Result<(), Ending> {
    let mut attempts = load(worktrees).all;
    if attempts.is_empty() {
        return Ok(());
    }
    attempts.retain(|attempt| attempt.stage != worktrees.stage_folder().id());
    for attempt in attempts {
        let other = worktrees.take_those_of(attempt.stage);
        if !attempt.is_dropped()
            && let Some(sentence) = other.keep_commits().await?
        {
            frontend.notify(sentence);
        }
        if other.stage_folder().path().exists() {
            other.remove_stage().await?;
        }
    }
    change(worktrees, |attempts| attempts.all.clear())
        .await
        .map_err(Ending::Failed)
}

/// Drops the other attempts, until the action `by` is undone. Returns what to tell the user.
pub async fn drop_others(by: &CallId, worktrees: &Worktrees, frontend: &Frontend) -> Vec<String> {
    let attempts = load(worktrees);
    let others = attempts.kept_beside(worktrees.stage_folder().id());
    let stages = Vec::from_iter(others.map(|attempt| attempt.stage));
    drop_these(&stages, by, worktrees, frontend).await
}

/// Takes back what these actions have dropped. Returns what to tell the user, if that was anything.
pub async fn bring_back(
    actions: &[CallId],
    worktrees: &Worktrees,
) -> Result<Option<String>, String> {
    let stages = dropped_by(actions, worktrees);
    if stages.is_empty() {
        return Ok(None);
    }
    change(worktrees, |attempts| {
        let back = attempts
            .all
            .iter_mut()
            .filter(|attempt| stages.contains(&attempt.stage));
        for dropped in back.filter_map(|attempt| attempt.dropped.as_mut()) {
            dropped.is_undone = true;
        }
    })
    .await?;
    Ok(Some(format!(
        "That has brought back {}.",
        count(stages.len(), "other attempt")
    )))
}

/// Like [`drop_others`], for a redo of these actions.
pub async fn drop_again(
    actions: &[CallId],
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Vec<String> {
    let stages = dropped_by(actions, worktrees);
    match actions.last() {
        Some(by) => drop_these(&stages, by, worktrees, frontend).await,
        None => Vec::new(),
    }
}

fn dropped_by(actions: &[CallId], worktrees: &Worktrees) -> Vec<StageId> {
    let mut attempts = load(worktrees).all;
    attempts.retain(|attempt| {
        let dropped = attempt.dropped.as_ref();
        attempt.stage != worktrees.stage_folder().id()
            && dropped.is_some_and(|dropped| actions.contains(&dropped.by))
    });
    attempts.into_iter().map(|attempt| attempt.stage).collect()
}

async fn drop_these(
    stages: &[StageId],
    by: &CallId,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Vec<String> {
    if stages.is_empty() {
        return Vec::new();
    }
    let own = worktrees.stage_folder().id();
    let number = load(worktrees)
        .kept()
        .take_while(|attempt| attempt.stage != own)
        .count()
        + 1;
    let marked = change(worktrees, |attempts| {
        for attempt in attempts
            .all
            .iter_mut()
            .filter(|attempt| stages.contains(&attempt.stage))
        {
            attempt.dropped = Some(Dropped {
                by: by.clone(),
                is_undone: false,
            });
        }
    });
    if let Err(why) = marked.await {
        frontend.warn(format!("the other attempts stay, because {why}"));
        return Vec::new();
    }
    let mut sentences = vec![format!(
        "That was attempt {number}, and has dropped {}.",
        count(stages.len(), "other attempt")
    )];
    for &stage in stages {
        let other = worktrees.take_those_of(stage);
        match keep_only_record(&other, frontend).await {
            Ok(sentence) => sentences.extend(sentence),
            Err(Ending::Failed(why)) => {
                frontend.warn(format!("a dropped attempt still takes its room: {why}"))
            }
            Err(_) => {}
        }
        other.close_stage(frontend).await;
    }
    sentences
}

/// Ends the attempt's jobs, and keeps only what an undo needs. Returns a sentence on its commits.
async fn keep_only_record(
    attempt: &Worktrees,
    frontend: &Frontend,
) -> Result<Option<String>, Ending> {
    if !attempt.stage_folder().exists() {
        return Ok(None);
    }
    if let Some(open) = attempt.stage_if_open() {
        open.jobs().stop_all().await;
    }
    let stage = attempt.stage(frontend).await?;
    attempt.stop_stage().await;
    let sentence = attempt.keep_commits().await?;
    crate::blocking(move || stage.keep_only_record()).await?;
    Ok(sentence)
}
