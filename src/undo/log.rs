//! Defines what each turn changed on disk, and what of that has been undone. It follows from the
//! messages alone.

use std::sync::Arc;

use crate::conversation::{CallId, Message, REWOUND, RecordedChange, Reply, Reversal, UndoRecord};
use crate::text::excerpt;

/// Whether changes are taken back or made again. A redo is the undo of an undo.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Undo,
    Redo,
}

impl Direction {
    pub fn opposite(self) -> Self {
        match self {
            Self::Undo => Self::Redo,
            Self::Redo => Self::Undo,
        }
    }

    pub fn verb(self) -> &'static str {
        match self {
            Self::Undo => "undo",
            Self::Redo => "redo",
        }
    }

    pub fn participle(self) -> &'static str {
        match self {
            Self::Undo => "undone",
            Self::Redo => "redone",
        }
    }

    fn of(reversal: &Reversal) -> Self {
        if reversal.redo {
            Self::Redo
        } else {
            Self::Undo
        }
    }
}

/// What one undo or redo would reverse: usually the changes of one turn.
#[derive(Clone, Debug, Default)]
pub struct UndoEntry {
    /// Each turn is named by its first call that changed something.
    pub turns: Vec<CallId>,
    /// The index of the prompt that began it.
    pub start: usize,
    /// The first words of that prompt.
    pub title: String,
    pub record: UndoRecord,
    /// What an unfinished attempt to reverse it may have changed.
    pub attempted: Vec<RecordedChange>,
}

impl UndoEntry {
    /// Makes one entry of several, which are given oldest first.
    pub fn joined(entries: &[Self]) -> Option<Self> {
        let (first, later) = entries.split_first()?;
        let mut all = first.clone();
        for entry in later.iter().cloned() {
            all.turns.extend(entry.turns);
            all.record.append(entry.record);
            all.attempted.extend(entry.attempted);
        }
        Some(all)
    }

    fn is_among(&self, turns: &[CallId]) -> bool {
        self.turns.iter().any(|turn| turns.contains(turn))
    }
}

/// The two stacks of a session, each oldest first.
#[derive(Debug, Default)]
pub struct UndoLog {
    done: Vec<UndoEntry>,
    /// Each of these holds the changes that undoing made, so that reversing them is the redo.
    undone: Vec<UndoEntry>,
}

impl UndoLog {
    pub fn of(messages: &[Arc<Message>]) -> Self {
        let mut reader = LogReader::default();
        for (index, message) in messages.iter().enumerate() {
            reader.read(index, message, &messages[index + 1..]);
        }
        reader.log
    }

    /// The entries that can be reversed in this direction.
    pub fn entries(&self, direction: Direction) -> &[UndoEntry] {
        match direction {
            Direction::Undo => &self.done,
            Direction::Redo => &self.undone,
        }
    }

    /// The entries that can be undone, of the turns that began at or after this message.
    pub fn done_since(&self, index: usize) -> &[UndoEntry] {
        &self.done[self.done.partition_point(|entry| entry.start < index)..]
    }

    fn entries_mut(&mut self, direction: Direction) -> &mut Vec<UndoEntry> {
        match direction {
            Direction::Undo => &mut self.done,
            Direction::Redo => &mut self.undone,
        }
    }
}

/// Builds the log from one message after another.
#[derive(Default)]
struct LogReader {
    log: UndoLog,
    /// An entry with the present turn's start and title, and nothing else.
    turn: UndoEntry,
    /// Whether further changes join the newest entry.
    is_entry_open: bool,
}

impl LogReader {
    fn read(&mut self, index: usize, message: &Message, later: &[Arc<Message>]) {
        match message {
            Message::User(prompt) if !prompt.steers => {
                self.turn = UndoEntry {
                    start: index,
                    title: excerpt(&prompt.text, 60),
                    ..UndoEntry::default()
                };
                self.is_entry_open = false;
            }
            Message::Assistant(reply) => self.add_unanswered_call(reply, later),
            Message::ToolResult(outcome) | Message::Aside(outcome)
                if !outcome.report.for_undo.is_empty() =>
            {
                // The changes of turns that were rewound belong to no turn that is left.
                let stands_alone = outcome.name == REWOUND;
                if stands_alone {
                    self.is_entry_open = false;
                }
                self.add(&outcome.call, outcome.report.for_undo.clone());
                self.is_entry_open = !stands_alone;
            }
            Message::Reversing(reversal) => {
                let entries = self.log.entries_mut(Direction::of(reversal));
                if let Some(entry) = entries
                    .iter_mut()
                    .rfind(|entry| entry.is_among(&reversal.turns))
                {
                    entry.attempted.clone_from(&reversal.changes);
                }
            }
            Message::Reversal(reversal) => self.reverse(reversal, index),
            _ => {}
        }
    }

    fn add(&mut self, call: &CallId, record: UndoRecord) {
        match self.log.done.last_mut() {
            Some(entry) if self.is_entry_open => entry.record.append(record),
            _ => self.log.done.push(UndoEntry {
                turns: vec![call.clone()],
                record,
                ..self.turn.clone()
            }),
        }
        self.is_entry_open = true;
    }

    /// Calls run in order, so the first one with no result is the one that a kill came in.
    fn add_unanswered_call(&mut self, reply: &Reply, later: &[Arc<Message>]) {
        let results = later.iter().take_while(|next| next.follows_calls());
        let answered = results.filter_map(|next| next.outcome()).count();
        if let Some(call) = reply.calls().nth(answered)
            && call.name != "read_file"
        {
            let what = format!(
                "what `{}` did before redraft was killed",
                call.likely_subject()
            );
            self.add(&call.id, UndoRecord::uncovered(what));
        }
    }

    /// Moves the reversed turns to the other stack, as one entry.
    fn reverse(&mut self, reversal: &Reversal, index: usize) {
        let direction = Direction::of(reversal);
        let entries = self.log.entries_mut(direction);
        let reversed: Vec<UndoEntry> = entries
            .extract_if(.., |entry| entry.is_among(&reversal.turns))
            .collect();
        let (start, title) = match reversed.into_iter().next() {
            Some(first) => (first.start, first.title),
            // After a rewind of the chat too, the turns themselves are on another branch.
            None => (index, "the rewound turns".into()),
        };
        let record = UndoRecord {
            changes: reversal.changes.clone(),
            uncovered: Vec::new(),
        };
        let entry = UndoEntry {
            turns: reversal.turns.clone(),
            start,
            title,
            record,
            attempted: Vec::new(),
        };
        self.log.entries_mut(direction.opposite()).push(entry);
        self.is_entry_open = false;
    }
}
