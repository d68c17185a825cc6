//! Adds attempts at the last task, from the state that it began with. The present one stays.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::fork::{self, WayBack};
use super::race;
use crate::agent::commands::attempt_list;
use crate::agent::commands::prompt::UsersTurn;
use crate::agent::protocol::{Command, Ending, Item, Pick};
use crate::agent::state::Transcript;
use crate::attempts::{Lineup, LineupError, MAX_ATTEMPTS};
use crate::config::Mode;
use crate::conversation::{Direction, Message, Operation, UndoRecord};
use crate::history::History;
use crate::session::{Attempt, FullHistory, Progress, Session};
use crate::text::count;
use crate::tree::Delta;

const MOST_OFFERED: usize = 3;

/// Where a task stands in a history. All attempts at it share the messages up to `last`.
#[derive(Clone, Copy)]
pub struct Task {
    prompt: usize,
    pub last: usize,
}

pub async fn run(
    lineup: Option<Lineup>,
    turn: UsersTurn<'_>,
    transcript: &mut Transcript,
) -> Result<Option<Command>, Ending> {
    let (worktrees, frontend) = (&turn.session.worktrees, turn.frontend);
    let history = transcript.full_history(frontend).await;
    let listed = attempt_list::load(worktrees);
    let task = match task_of_table(&history, turn).await {
        Some(task) => task,
        None => newest_task(&history).ok_or(Ending::failed(
            "there is no task yet; give one, as in /attempts 3 TASK",
        ))?,
    };
    let is_listed = listed.task == history.numbers()[task.last];
    let way_back = way_back(&history, task)?;
    let own = own_attempt(&history, task, transcript.session(), turn)?;
    let others = if is_listed {
        listed.kept_beside(own.stage).count()
    } else {
        0
    };
    let lineup = within_room(lineup, MAX_ATTEMPTS.saturating_sub(others + 1), turn).await?;
    let models = fork::models_of(&lineup, turn).await?;
    if !is_listed {
        attempt_list::confirm_forgetting(worktrees, frontend).await?;
        attempt_list::forget_all(worktrees, frontend).await?;
    }
    turn.env.controls.start_in(Mode::Stage);
    let _running = turn.begin(frontend);

    let steering = steering_of(&history, task);
    let start = transcript.session().clone().rewound(history, task.last + 1);
    let mut forks = fork::make(&models, own, &start, Some(&way_back), turn, transcript).await?;
    for fork in &mut forks {
        for message in &steering {
            fork.transcript
                .record(Message::clone(message), &frontend.with_sink(drop))
                .await;
        }
    }
    race::add(forks, turn, transcript).await
}

/// A `!` command and a `/review` are stored as prompts too, but are no tasks.
pub fn newest_task(history: &FullHistory) -> Option<Task> {
    task_before(history, history.messages.len())
}

fn task_before(history: &FullHistory, end: usize) -> Option<Task> {
    let prompt = history.messages[..end].iter().rposition(|message| {
        message
            .prompt()
            .is_some_and(|prompt| !prompt.steers && prompt.is_task())
    })?;
    let with_prompt = history.messages[prompt + 1..end]
        .iter()
        .take_while(|message| {
            matches!(***message, Message::Hooks(_) | Message::Instructions { .. })
        });
    Some(Task {
        prompt,
        last: prompt + with_prompt.count(),
    })
}

/// The attempts in a review stay at their task, whatever the user has said to one of them since.
async fn task_of_table(history: &FullHistory, turn: UsersTurn<'_>) -> Option<Task> {
    turn.checker().attempts().await?;
    let task = attempt_list::load(&turn.session.worktrees).task;
    task_before(
        history,
        history
            .numbers()
            .iter()
            .position(|number| *number == task)?
            + 1,
    )
}

/// The messages from the end of the task's prompt to the next task.
fn turn_of(history: &FullHistory, task: Task) -> &[Arc<Message>] {
    let later = &history.messages[task.last + 1..];
    let is_next = |message: &Arc<Message>| message.prompt().is_some_and(|prompt| !prompt.steers);
    &later[..later.iter().position(is_next).unwrap_or(later.len())]
}

/// What the user has added to the task while it ran is a part of it.
fn steering_of(history: &FullHistory, task: Task) -> Vec<Arc<Message>> {
    let messages = turn_of(history, task).iter();
    messages
        .filter(|message| message.prompt().is_some())
        .cloned()
        .collect()
}

/// The turn that has been taken already, as an attempt.
fn own_attempt(
    history: &FullHistory,
    task: Task,
    session: &Session,
    turn: UsersTurn<'_>,
) -> Result<Attempt, Ending> {
    let (messages, numbers) = (turn_of(history, task), history.numbers());
    let mut attempt = Attempt {
        stage: session.stage(),
        model: turn.env.setup().require_provider()?.model().name(),
        ..Attempt::default()
    };
    for (index, message) in messages.iter().enumerate() {
        // In a forked session, such a message may have the cost of the original's other attempts.
        if !matches!(**message, Message::Spent(_)) {
            attempt.usage += message.usage();
        }
        attempt.has_changed |= message
            .undo_record()
            .is_some_and(|record| !record.is_empty());
        attempt.progress = match &**message {
            Message::Assistant(reply) if reply.calls().next().is_none() => Progress::Finished,
            Message::Assistant(_) | Message::TurnStopped => Progress::Stopped,
            Message::TurnFailed(why) => {
                Progress::Failed(why.lines().next().unwrap_or_default().into())
            }
            _ => continue,
        };
        if let Some(reply) = message.reply() {
            attempt.model.clone_from(&reply.model);
            attempt.time = session
                .time_between(numbers[task.last], numbers[task.last + 1 + index])
                .unwrap_or_default();
        }
    }
    Ok(attempt)
}

fn way_back(history: &FullHistory, task: Task) -> Result<WayBack, Ending> {
    let log = History::of(&history.messages);
    let since = log.done_since(task.prompt).unwrap_or_default().record;
    if since
        .operations
        .iter()
        .any(|operation| !operation.project.is_empty() || !operation.git.is_empty())
    {
        return Err(Ending::failed(
            "the last task has changed your project, so it cannot begin from the same state; /undo that first",
        ));
    }
    let earlier = log
        .entries(Direction::Undo)
        .iter()
        .filter(|entry| entry.start < task.prompt);
    let staged_before =
        BTreeSet::from_iter(earlier.flat_map(|entry| paths_in_stage(&entry.record)));
    let mut undone = UndoRecord::default();
    for mut stage in since
        .operations
        .iter()
        .map(|operation| operation.stage.clone())
    {
        stage.files = Delta(
            stage
                .files
                .iter()
                .filter(|change| staged_before.contains(&change.path))
                .cloned()
                .collect(),
        );
        stage
            .bases
            .retain(|change| staged_before.contains(&change.path));
        undone.append(UndoRecord::new(
            Operation {
                stage,
                ..Operation::default()
            },
            Vec::new(),
        ));
    }
    Ok(WayBack {
        left_out: paths_in_stage(&since)
            .filter(|path| !staged_before.contains(path))
            .collect(),
        undone,
    })
}

fn paths_in_stage(record: &UndoRecord) -> impl Iterator<Item = PathBuf> {
    record
        .operations
        .iter()
        .flat_map(|operation| operation.stage.paths())
        .cloned()
}

/// Asks for a lineup if there is none.
async fn within_room(
    lineup: Option<Lineup>,
    room: usize,
    turn: UsersTurn<'_>,
) -> Result<Lineup, Ending> {
    let too_many = Ending::Failed(format!(
        "a task can have {MAX_ATTEMPTS} attempts, and this one has room for {room} more"
    ));
    let lineup = match lineup {
        Some(lineup) => lineup,
        None if room == 0 => return Err(too_many),
        None => {
            let item = |number: usize| Item {
                label: count(number, "more attempt"),
                ..Item::new(&number.to_string(), "")
            };
            let items = (1..=room.min(MOST_OFFERED)).map(item).collect();
            let pick = Pick::open(
                "Try again. Choose how often, or type models as a/one,b/two",
                items,
            );
            turn.frontend
                .pick(pick)
                .await?
                .parse()
                .map_err(|error: LineupError| Ending::failed(error))?
        }
    };
    if lineup.0.len() > room {
        return Err(too_many);
    }
    Ok(lineup)
}
