//! What each turn changed on disk, and what of that has been undone. It follows from the messages alone.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{CallId, Digest, Message};
use crate::text::excerpt;

/// The name under which the changes of turns that were rewound stay undoable.
pub const REWOUND: &str = "rewound";
/// The name under which a sub-agent's changes are stored, before its answer is.
pub const DELEGATED: &str = "delegated";

/// What is at a path. A file's bytes are in the store of copies, unless that had no room.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileState {
    Absent,
    Folder,
    Link(String),
    File { digest: Digest, mode: u32 },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// From the project's folder, with `/` between the parts.
    pub path: String,
    pub before: FileState,
    pub after: FileState,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_command: bool,
}

/// An undo or a redo.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reversal {
    /// Each turn is named by its first call that changed something.
    pub turns: Vec<CallId>,
    pub redo: bool,
    pub changes: Vec<Change>,
    /// What the model is told.
    pub note: String,
}

#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub turns: Vec<CallId>,
    /// The index of the prompt that began it, and its first words.
    pub start: usize,
    pub title: String,
    /// In the order that they were made.
    pub changes: Vec<Change>,
    /// What it did, or may have done, that cannot be undone.
    pub uncovered: Vec<String>,
    /// What unfinished attempts to reverse it may have changed.
    pub attempted: Vec<Change>,
}

#[derive(Debug, Default)]
pub struct UndoLog {
    /// Oldest first.
    pub done: Vec<Entry>,
    /// Each holds the changes that undoing made, so that reversing them is the redo.
    pub undone: Vec<Entry>,
}

impl UndoLog {
    pub fn of(messages: &[Arc<Message>]) -> Self {
        let (mut ledger, mut turn, mut open) = (Self::default(), Entry::default(), false);
        for (index, message) in messages.iter().enumerate() {
            let mut add = |call: &CallId, changes: &[Change], uncovered: &[String], alone: bool| {
                if !std::mem::replace(&mut open, !alone) || alone {
                    ledger.done.push(Entry { turns: vec![call.clone()], ..turn.clone() });
                }
                if let Some(entry) = ledger.done.last_mut() {
                    entry.changes.extend_from_slice(changes);
                    entry.uncovered.extend_from_slice(uncovered);
                }
            };
            match &**message {
                Message::User(prompt) if !prompt.steers => {
                    (turn, open) = (Entry { start: index, title: excerpt(&prompt.text, 60), ..Entry::default() }, false)
                }
                Message::Assistant(reply) => {
                    let later = messages[index + 1..].iter().take_while(|next| next.follows_calls());
                    let answered = later.filter_map(|next| next.outcome()).count();
                    if let Some(call) = reply.calls().nth(answered).filter(|call| call.name != "read_file") {
                        add(
                            &call.id,
                            &[],
                            &[format!("what `{}` did before redraft was killed", call.likely_subject())],
                            false,
                        );
                    }
                }
                Message::ToolResult(outcome) | Message::Hook(outcome)
                    if !outcome.report.changes.is_empty() || !outcome.report.uncovered.is_empty() =>
                {
                    add(&outcome.call, &outcome.report.changes, &outcome.report.uncovered, outcome.name == REWOUND);
                }
                Message::Reversing(Reversal { turns, redo, changes, .. }) => {
                    let entries = if *redo { &mut ledger.undone } else { &mut ledger.done };
                    if let Some(entry) = entries.iter_mut().rfind(|entry| entry.is_among(turns)) {
                        entry.attempted.clone_from(changes);
                    }
                }
                Message::Reversal(reversal) => {
                    ledger.reverse(reversal, index);
                    open = false;
                }
                _ => {}
            }
        }
        ledger
    }

    fn reverse(&mut self, Reversal { turns, redo, changes, .. }: &Reversal, index: usize) {
        let (from, to) = if *redo { (&mut self.undone, &mut self.done) } else { (&mut self.done, &mut self.undone) };
        let taken: Vec<Entry> = from.extract_if(.., |entry| entry.is_among(turns)).collect();
        // After a rewind of the chat too, the turns themselves are on another branch.
        let (start, title) =
            taken.into_iter().next().map_or((index, "the rewound turns".into()), |first| (first.start, first.title));
        to.push(Entry { turns: turns.clone(), start, title, changes: changes.clone(), ..Entry::default() });
    }
}

impl Entry {
    fn is_among(&self, turns: &[CallId]) -> bool {
        self.turns.iter().any(|turn| turns.contains(turn))
    }

    pub fn joined(entries: &[Self]) -> Option<Self> {
        entries.iter().cloned().reduce(|mut all, next| {
            all.turns.extend(next.turns);
            all.changes.extend(next.changes);
            all.uncovered.extend(next.uncovered);
            all.attempted.extend(next.attempted);
            all
        })
    }
}
