//! Defines what redraft itself tells the model. It goes in messages, because the system prompt must
//! not change.

use std::collections::BTreeSet;
use std::path::Path;

use crate::agent::state::{Scope, Transcript};
use crate::config::Mode;
use crate::conversation::{Message, Step};
use crate::guidance::{self, Origin};

const PLAN_BEGINS: &str =
    "[Plan mode is on: edits are refused. Look into it, then propose a plan.]";
const PLAN_ENDS: &str = "[Plan mode is off: you may edit files.]";

/// Tells the model that plan mode has begun or ended, unless it knows.
pub async fn announce_mode(transcript: &mut Transcript, scope: &Scope<'_>) {
    let last_told = transcript
        .window()
        .steps
        .iter()
        .rev()
        .find_map(|step| match step {
            Step::Note(PLAN_BEGINS) => Some(PLAN_BEGINS),
            Step::Note(PLAN_ENDS) => Some(PLAN_ENDS),
            _ => None,
        });
    let note = if scope.env.controls.mode() == Mode::Plan {
        PLAN_BEGINS
    } else {
        PLAN_ENDS
    };
    if note != last_told.unwrap_or(PLAN_ENDS) {
        transcript.record(Message::Note(note.into()), scope).await;
    }
}

/// Gives the model the instructions of the folders that the messages from `since` on have reached,
/// unless it has them.
pub async fn add_nested_instructions(transcript: &mut Transcript, since: usize, scope: &Scope<'_>) {
    let workspace = scope.env.setup().workspace().clone();
    let mut folders = BTreeSet::new();
    for seen in transcript.recent()[since..]
        .iter()
        .flat_map(|message| message.seen())
    {
        for folder in Path::new(&seen.path).ancestors().skip(1) {
            if folder.is_relative() && !folder.as_os_str().is_empty() {
                folders.insert(workspace.root().join(folder));
            }
        }
    }
    if folders.is_empty() {
        return;
    }
    let read = move |folder: &Path| {
        guidance::instructions_in(folder, Origin::Repository, &workspace).ok()?
    };
    let found: Vec<String> =
        crate::blocking(move || folders.iter().filter_map(|folder| read(folder)).collect()).await;
    for text in found {
        let is_known = transcript
            .window()
            .steps
            .iter()
            .any(|step| matches!(step, Step::Note(note) if *note == text));
        if !is_known {
            transcript.record(Message::Note(text), scope).await;
        }
    }
}
