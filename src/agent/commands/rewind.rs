//! Implements `/rewind`, which goes back to an earlier prompt: the chat, the files or both.

use super::undo::{self};
use crate::agent::protocol::{Ending, Event, Frontend, Item, Pick};
use crate::agent::state::{Transcript, Worktrees};

use crate::conversation::{Message, Prompt, REWOUND, Report};
use crate::session::FullHistory;
use crate::text::{count, excerpt};
use crate::undo::{Direction, UndoLog};

const BOTH: &str = "the chat and the files";
const CHAT: &str = "the chat only";
const FILES: &str = "the files only";

pub async fn rewind(
    transcript: &mut Transcript,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let history = transcript.full_history(frontend).await;
    let log = UndoLog::of(&history.messages);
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

    // A message has to follow the rewind, or the next start would open the old branch.
    let (message, for_user) = match changed_since {
        Some(entry) if what != CHAT => {
            let reversal =
                undo::reverse(&entry, Direction::Undo, transcript, worktrees, frontend).await?;
            let account = reversal.account.clone();
            (Message::Reversal(reversal), account)
        }
        left_in_place => {
            let note =
                "[The user has rewound the conversation to here. Files were left as they are.]";
            let report = Report::ok(note, "").with_undo(left_in_place.unwrap_or_default().record);
            (Message::aside(REWOUND, report), "Rewound the chat.".into())
        }
    };
    if what != FILES {
        let warning = history.warning.clone();
        transcript.rewind(history, index);
        transcript.announce(frontend).await;
        frontend.warn_of_all(warning);
        frontend.emit(Event::ReturnPrompt(prompt));
    }
    transcript.record(message, frontend).await;
    frontend.notify(for_user);
    Ok(())
}

/// Returns the prompt that the user chooses with its index, or `None` if there is none to choose.
async fn choose_prompt(
    history: &FullHistory,
    log: &UndoLog,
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
