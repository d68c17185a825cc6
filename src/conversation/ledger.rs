//! What each turn changed on disk, and what of that has been undone. It follows from the messages alone.

use std::sync::Arc;

use super::{CallId, Message};
pub use super::{DELEGATED, FileState, REWOUND, RecordedChange as Change, Reversal};
use crate::text::excerpt;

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
                    if !outcome.report.for_undo.changes.is_empty() || !outcome.report.for_undo.uncovered.is_empty() =>
                {
                    add(
                        &outcome.call,
                        &outcome.report.for_undo.changes,
                        &outcome.report.for_undo.uncovered,
                        outcome.name == REWOUND,
                    );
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
