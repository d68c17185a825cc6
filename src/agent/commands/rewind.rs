//! Implements `/rewind`, which goes back to an earlier prompt: the chat, the files or both.

use super::perform::Performer;
use super::{attempt_list, undo};
use crate::agent::protocol::{Ending, Event, Frontend, Item, Pick};
use crate::agent::state::{Transcript, Worktrees};

use crate::conversation::{Action, ActionKind, Direction, FinishedAction, Prompt};
use crate::history::History;
use crate::session::FullHistory;
use crate::text::{count, excerpt};

const BOTH: &str = "the chat and the files";
const CHAT: &str = "the chat only";
const FILES: &str = "the files only";

pub async fn rewind(
    transcript: &mut Transcript,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let history = transcript.full_history(frontend).await;
    let log = History::of(&history.messages);
    let Some((index, prompt)) = choose_prompt(&history, &log, frontend).await? else {
        frontend.notify("There is no earlier prompt to go back to.");
        return Ok(());
    };
    let changed_since = log.done_since(index);
    let what = match changed_since {
        Some(_) => {
            frontend
                .pick(Pick::closed(
                    "Rewind",
                    [BOTH, CHAT, FILES].map(|what| Item::new(what, "")).into(),
                ))
                .await?
        }
        None => CHAT.into(),
    };

    let loses_task_of_attempts =
        what != FILES && history.numbers()[index] <= attempt_list::load(worktrees).task;
    if loses_task_of_attempts {
        attempt_list::confirm_forgetting(worktrees, frontend).await?;
    }

    let not_done = "this was not undone";
    let mut performer = Performer {
        transcript,
        worktrees,
        frontend,
        not_done,
    };
    let finished = match changed_since {
        Some(entry) if what != CHAT => {
            undo::reverse(&entry, Direction::Undo, &mut performer).await?
        }
        left_in_place => FinishedAction {
            action: Action::new(
                ActionKind::RewindChat,
                left_in_place.unwrap_or_default().record,
            ),
            for_model:
                "[The user has rewound the conversation to here. Files were left as they are.]"
                    .into(),
            for_user: "Rewound the chat.".into(),
        },
    };
    if what != FILES {
        let warning = history.warning.clone();
        performer.transcript.rewind(history, index);
        performer.transcript.announce(frontend).await;
        frontend.warn_of_all(warning);
        frontend.emit(Event::ReturnPrompt(prompt));
    }
    // This message starts the new branch. Without one, the next start would open the old branch.
    performer.finish(finished).await;
    if loses_task_of_attempts {
        attempt_list::forget_all(worktrees, frontend).await?;
    }
    Ok(())
}

/// Returns the prompt that the user chooses with its index, or `None` if there is none to choose.
async fn choose_prompt(
    history: &FullHistory,
    log: &History,
    frontend: &Frontend,
) -> Result<Option<(usize, Prompt)>, Ending> {
    let mut items = Vec::new();
    for (index, message) in history.messages.iter().enumerate().rev() {
        let Some(prompt) = message.prompt() else {
            continue;
        };
        let detail = match log.turns_done_since(index) {
            0 => String::new(),
            turns => format!("{} changed files since", count(turns, "turn")),
        };
        items.push(Item {
            label: excerpt(&prompt.text, 200),
            ..Item::new(&index.to_string(), detail)
        });
    }
    if items.is_empty() {
        return Ok(None);
    }
    let chosen = frontend
        .pick(Pick::closed("Go back to just before", items))
        .await?;
    let index: usize = chosen.parse().map_err(|_| Ending::Interrupted)?;
    let prompt = history
        .messages
        .get(index)
        .and_then(|message| message.prompt())
        .ok_or(Ending::Interrupted)?;
    // The pasted images come first. Those that the text mentions are attached anew when it is sent.
    let pasted = prompt.text.matches("[image #").count();
    let images = prompt.images.iter().take(pasted).cloned().collect();
    Ok(Some((
        index,
        Prompt {
            images,
            ..Prompt::new(&prompt.text)
        },
    )))
}
