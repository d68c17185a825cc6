//! Defines what each turn changed on disk, and what of that has been undone. It follows from the
//! messages alone.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::conversation::{
    APPLYING, CallId, Message, NOT_APPLIED, REWOUND, RecordedChange, Reply, Reversal, STAGE_STEP,
    UndoRecord,
};
use crate::text::{count, excerpt};

/// A kill during one of these tools has changed nothing. Any other counts as unknown.
const ONLY_READ: [&str; 4] = ["read_file", "list_files", "search_files", "find_tools"];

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

/// The changes that followed one prompt. A prompt that steers a running turn begins an entry too,
/// so that a rewind can go back to it.
#[derive(Clone, Debug, Default)]
pub struct UndoEntry {
    /// Each entry is named by its first call that changed something.
    pub turns: Vec<CallId>,
    /// The index of the prompt that began it.
    pub start: usize,
    /// The index of the prompt that began its turn.
    turn_start: usize,
    /// What to call it, such as the first words of that prompt in quotes.
    pub title: String,
    pub record: UndoRecord,
    /// What an unfinished attempt to reverse it may have changed.
    pub attempted: Vec<RecordedChange>,
    /// For an entry that can be redone, these are the ones that were undone.
    undone_entries: Vec<Self>,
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
        let later_turns = entries
            .windows(2)
            .filter(|pair| pair[0].turn_start != pair[1].turn_start)
            .count();
        if later_turns > 0 {
            all.title += &format!(" and {}", count(later_turns, "later turn"));
        }
        Some(all)
    }

    /// An entry for changes whose prompts are on another branch of the conversation.
    fn of_rewound_turns(index: usize) -> Self {
        Self::titled("the rewound turns", index)
    }

    /// An entry that began at this message, and at no prompt.
    fn titled(title: &str, index: usize) -> Self {
        Self {
            start: index,
            turn_start: index,
            title: title.into(),
            ..Self::default()
        }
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

    /// What the next undo or redo reverses, which is all of one turn.
    pub fn newest(&self, direction: Direction) -> Option<UndoEntry> {
        let mut turns = self.entries(direction).chunk_by(|earlier, later| {
            earlier.turn_start == later.turn_start && earlier.start < later.start
        });
        UndoEntry::joined(turns.next_back()?)
    }

    /// The entries that can be undone and began at or after this message, as one.
    pub fn done_since(&self, index: usize) -> Option<UndoEntry> {
        let entries: Vec<UndoEntry> = self
            .done
            .iter()
            .filter(|entry| entry.start >= index)
            .cloned()
            .collect();
        UndoEntry::joined(&entries)
    }

    /// The number of turns that those entries belong to.
    pub fn turns_done_since(&self, index: usize) -> usize {
        let entries = self.done.iter().filter(|entry| entry.start >= index);
        entries
            .map(|entry| entry.turn_start)
            .collect::<BTreeSet<_>>()
            .len()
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
            Message::User(prompt) => {
                if !prompt.steers {
                    self.turn.turn_start = index;
                }
                self.turn.title = format!("\"{}\"", excerpt(&prompt.text, 60));
                self.turn.start = index;
                self.is_entry_open = false;
            }
            Message::Assistant(reply) => self.add_unanswered_call(reply, later),
            Message::Aside(outcome) if outcome.name == NOT_APPLIED => {
                self.log.done.pop_if(|entry| entry.start + 1 == index);
            }
            Message::ToolResult(outcome) | Message::Aside(outcome)
                if !outcome.report.for_undo.is_empty() =>
            {
                let record = outcome.report.for_undo.clone();
                match (message, outcome.name.as_str()) {
                    (Message::Aside(_), REWOUND) => {
                        self.add_alone(&outcome.call, record, UndoEntry::of_rewound_turns(index))
                    }
                    (Message::Aside(_), APPLYING | STAGE_STEP) => self.add_alone(
                        &outcome.call,
                        record,
                        UndoEntry::titled(&outcome.subject, index),
                    ),
                    _ => self.add(&outcome.call, record),
                }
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

    /// Adds changes that are a step of their own.
    fn add_alone(&mut self, call: &CallId, record: UndoRecord, named: UndoEntry) {
        self.log.done.push(UndoEntry {
            turns: vec![call.clone()],
            record,
            ..named
        });
        self.is_entry_open = false;
    }

    /// Calls run in order, so the first one with no result is the one that a kill came in.
    fn add_unanswered_call(&mut self, reply: &Reply, later: &[Arc<Message>]) {
        let results = later.iter().take_while(|next| next.follows_calls());
        let answered = results.filter_map(|next| next.outcome()).count();
        if let Some(call) = reply.calls().nth(answered)
            && !ONLY_READ.contains(&call.name.as_str())
        {
            let what = format!(
                "what `{}` did before redraft was killed",
                call.likely_subject()
            );
            self.add(&call.id, UndoRecord::uncovered(what));
        }
    }

    /// Moves the reversed entries to the other stack, as one.
    fn reverse(&mut self, reversal: &Reversal, index: usize) {
        self.is_entry_open = false;
        let direction = Direction::of(reversal);
        let mut reversed_turn = None;
        let is_reversed = |entry: &mut UndoEntry| {
            if entry.is_among(&reversal.turns) {
                reversed_turn = Some((entry.turn_start, entry.start));
                return true;
            }
            // Format 1 may name a whole turn by its first entry alone.
            direction == Direction::Undo
                && reversed_turn
                    .is_some_and(|(turn, start)| turn == entry.turn_start && start < entry.start)
        };
        let mut reversed: Vec<UndoEntry> = self
            .log
            .entries_mut(direction)
            .extract_if(.., is_reversed)
            .collect();

        // A redo that meets no later work leaves all as it was before the undo.
        if let [undone] = &mut reversed[..]
            && !undone.undone_entries.is_empty()
            && is_exact_reverse(&reversal.changes, &undone.record.changes)
        {
            self.log.done.append(&mut undone.undone_entries);
            return;
        }
        let named =
            UndoEntry::joined(&reversed).unwrap_or_else(|| UndoEntry::of_rewound_turns(index));
        for entry in &mut reversed {
            entry.attempted.clear();
        }
        let entry = UndoEntry {
            turns: reversal.turns.clone(),
            record: UndoRecord {
                changes: reversal.changes.clone(),
                uncovered: Vec::new(),
            },
            attempted: Vec::new(),
            undone_entries: if direction == Direction::Undo {
                reversed
            } else {
                Vec::new()
            },
            ..named
        };
        self.log.entries_mut(direction.opposite()).push(entry);
    }
}

fn is_exact_reverse(changes: &[RecordedChange], others: &[RecordedChange]) -> bool {
    changes.len() == others.len()
        && changes
            .iter()
            .zip(others)
            .all(|(change, other)| change.reverses(other))
}
