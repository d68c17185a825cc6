//! Reads the log of operations from a session's messages: what each turn and each action changed,
//! and what of that has been undone.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::conversation::{
    Action, ActionKind, CallId, Direction, Message, Operation, Reply, Uncovered, UndoRecord,
};
use crate::text::{count, excerpt};

/// This names changes whose prompts are on another branch of the conversation.
const REWOUND_TURNS: &str = "the rewound turns";

/// A kill during one of these tools has changed nothing. Any other counts as unknown.
const ONLY_READ: [&str; 4] = ["read_file", "list_files", "search_files", "find_tools"];

/// The changes that followed one prompt, or that one action made. A prompt that steers a running
/// turn begins an entry too, so that a rewind can go back to it.
#[derive(Clone, Debug, Default)]
pub struct HistoryEntry {
    /// An entry is named by its first call that changed something. Joined entries have several names.
    pub ids: Vec<CallId>,
    /// The index of the prompt that began it.
    pub start: usize,
    /// The index of the prompt that began its turn.
    turn_start: usize,
    /// What to call it, such as the first words of that prompt in quotes.
    pub title: String,
    pub record: UndoRecord,
    /// If it is one commit of the user's and nothing else, these are the earlier entries in that.
    committed: Option<Vec<CallId>>,
    /// What an unfinished attempt to reverse it may have changed.
    pub attempted: Vec<Operation>,
    /// For an entry that can be redone, these are the ones that were undone.
    undone_entries: Vec<Self>,
}

impl HistoryEntry {
    /// Makes one entry of several, which are given oldest first.
    pub fn joined(entries: &[Self]) -> Option<Self> {
        let (first, later) = entries.split_first()?;
        let mut all = first.clone();
        for entry in later.iter().cloned() {
            all.committed = None;
            all.ids.extend(entry.ids);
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

    pub fn is_commit(&self) -> bool {
        self.committed.is_some()
    }

    /// Whether this is a commit, or one among these entries holds it.
    pub fn is_committed(&self, entries: &[Self]) -> bool {
        self.is_commit()
            || entries
                .iter()
                .filter_map(|entry| entry.committed.as_ref())
                .any(|ids| self.is_among(ids))
    }

    /// An entry that began at this message, and at no prompt.
    fn titled(title: String, index: usize) -> Self {
        Self {
            start: index,
            turn_start: index,
            title,
            ..Self::default()
        }
    }

    fn is_among(&self, ids: &[CallId]) -> bool {
        self.ids.iter().any(|id| ids.contains(id))
    }
}

/// The two stacks of a session, each oldest first.
#[derive(Debug, Default)]
pub struct History {
    done: Vec<HistoryEntry>,
    /// Each of these holds the changes that undoing made, so that reversing them is the redo.
    undone: Vec<HistoryEntry>,
    /// The last thing that changed files was an undo or a redo that did not come to its end.
    pub cut_short: Option<Direction>,
}

impl History {
    pub fn of(messages: &[Arc<Message>]) -> Self {
        let mut reader = LogReader::default();
        for (index, message) in messages.iter().enumerate() {
            reader.read(index, message, &messages[index + 1..]);
        }
        reader.log
    }

    /// The entries that can be reversed in this direction.
    pub fn entries(&self, direction: Direction) -> &[HistoryEntry] {
        match direction {
            Direction::Undo => &self.done,
            Direction::Redo => &self.undone,
        }
    }

    /// What the next undo or redo reverses, which is all of one turn.
    pub fn newest(&self, direction: Direction) -> Option<HistoryEntry> {
        let mut turns = self.entries(direction).chunk_by(|earlier, later| {
            earlier.turn_start == later.turn_start && earlier.start < later.start
        });
        HistoryEntry::joined(turns.next_back()?)
    }

    /// The entries that can be undone and began at or after this message, as one.
    pub fn done_since(&self, index: usize) -> Option<HistoryEntry> {
        let entries: Vec<HistoryEntry> = self
            .done
            .iter()
            .filter(|entry| entry.start >= index)
            .cloned()
            .collect();
        HistoryEntry::joined(&entries)
    }

    /// The number of turns that those entries belong to.
    pub fn turns_done_since(&self, index: usize) -> usize {
        let entries = self.done.iter().filter(|entry| entry.start >= index);
        entries
            .map(|entry| entry.turn_start)
            .collect::<BTreeSet<_>>()
            .len()
    }

    fn entries_mut(&mut self, direction: Direction) -> &mut Vec<HistoryEntry> {
        match direction {
            Direction::Undo => &mut self.done,
            Direction::Redo => &mut self.undone,
        }
    }
}

/// Builds the log from one message after another.
#[derive(Default)]
struct LogReader {
    log: History,
    /// An entry with the present turn's start and title, and nothing else.
    turn: HistoryEntry,
    /// Whether further changes join the newest entry.
    is_entry_open: bool,
}

impl LogReader {
    fn read(&mut self, index: usize, message: &Message, later: &[Arc<Message>]) {
        let has_changed_files = message
            .undo_record()
            .is_some_and(|record| !record.is_empty());
        if has_changed_files || matches!(message, Message::ActionFinished(_)) {
            self.log.cut_short = None;
        }
        match message {
            // A `!` command is no turn, so what a job changes meanwhile joins the turn before it.
            Message::User(prompt) if !prompt.is_shell => {
                if !prompt.steers {
                    self.turn.turn_start = index;
                }
                self.turn.title = format!("\"{}\"", excerpt(&prompt.text, 60));
                self.turn.start = index;
                self.is_entry_open = false;
            }
            Message::Assistant(reply) => self.add_unanswered_call(reply, later),
            Message::ToolResult(outcome) => self.add(&outcome.call, &outcome.report.for_undo),
            Message::Hooks(run) => self.add(&run.id, &run.record),
            Message::SubAgentChanges { id, record } | Message::LateChanges { id, record } => {
                self.add(id, record)
            }
            Message::ActionBegun(action) => match &action.kind {
                ActionKind::Reverse { direction, entries } => {
                    // An abandoned attempt has changed nothing, so an earlier one stays cut short.
                    if !matches!(
                        later.first().map(|next| &**next),
                        Some(Message::ActionAbandoned)
                    ) {
                        self.log.cut_short = Some(*direction);
                    }
                    let mut stack = self.log.entries_mut(*direction).iter_mut();
                    if let Some(entry) = stack.rfind(|entry| entry.is_among(entries)) {
                        entry.attempted.clone_from(&action.record.operations);
                    }
                }
                // After a kill it may have landed, so it counts from here on.
                _ => self.add_action(action, index),
            },
            Message::ActionFinished(finished) => match &finished.action.kind {
                ActionKind::Reverse { direction, entries } => {
                    self.reverse(entries, *direction, &finished.action.record, index)
                }
                _ => self.add_action(&finished.action, index),
            },
            Message::ActionAbandoned => {
                self.log.done.pop_if(|entry| entry.start + 1 == index);
            }
            _ => {}
        }
    }

    fn add(&mut self, call: &CallId, record: &UndoRecord) {
        if record.is_empty() {
            return;
        }
        let record = record.clone();
        match self.log.done.last_mut() {
            Some(entry) if self.is_entry_open => entry.record.append(record),
            _ => self.log.done.push(HistoryEntry {
                ids: vec![call.clone()],
                record,
                ..self.turn.clone()
            }),
        }
        self.is_entry_open = true;
    }

    /// An action of the user's is an entry of its own.
    fn add_action(&mut self, action: &Action, index: usize) {
        // A commit is known only at its end, so that adds to what the action began with.
        self.log.done.pop_if(|entry| entry.ids.contains(&action.id));
        if action.record.is_empty() {
            return;
        }
        let title = match &action.kind {
            ActionKind::Apply => "the apply of the stage".into(),
            ActionKind::Commit { .. } => "the commit".into(),
            ActionKind::Drop => "the dropping of staged files".into(),
            ActionKind::Resolve { path } => format!("the resolving of {path}"),
            ActionKind::Discard => "the discarding of the stage".into(),
            ActionKind::Edit { path } => format!("your edit of {path}"),
            ActionKind::TakeUsersVersion => "taking your version of the conflicts".into(),
            ActionKind::RewindChat | ActionKind::Reverse { .. } => REWOUND_TURNS.into(),
        };
        self.log.done.push(HistoryEntry {
            ids: vec![action.id.clone()],
            record: action.record.clone(),
            committed: match &action.kind {
                ActionKind::Commit { entries } => Some(entries.clone()),
                _ => None,
            },
            ..HistoryEntry::titled(title, index)
        });
        self.is_entry_open = false;
    }

    /// Calls run in order, so the first one with no result is the one that a kill came in.
    fn add_unanswered_call(&mut self, reply: &Reply, later: &[Arc<Message>]) {
        let results = later.iter().take_while(|next| next.follows_calls());
        let answered = results.filter_map(|next| next.outcome()).count();
        let mut until_next_prompt = later.iter().take_while(|next| next.prompt().is_none());
        if let Some(call) = reply.calls().nth(answered)
            && !until_next_prompt.any(|next| matches!(**next, Message::LateChanges { .. }))
            && !ONLY_READ.contains(&call.name.as_str())
        {
            let subject = call.likely_subject();
            self.add(
                &call.id,
                &UndoRecord::uncovered(Uncovered::KilledCall { subject }),
            );
        }
    }

    /// Moves the reversed entries to the other stack, as one.
    fn reverse(&mut self, ids: &[CallId], direction: Direction, record: &UndoRecord, index: usize) {
        self.is_entry_open = false;

        let mut reversed_turn = None;
        let is_reversed = |entry: &mut HistoryEntry| {
            if entry.is_among(ids) {
                reversed_turn = Some((entry.turn_start, entry.start));
                return true;
            }
            // The later entries of a turn go with its first, whether they are named or not.
            direction == Direction::Undo
                && reversed_turn
                    .is_some_and(|(turn, start)| turn == entry.turn_start && start < entry.start)
        };
        let mut reversed: Vec<HistoryEntry> = self
            .log
            .entries_mut(direction)
            .extract_if(.., is_reversed)
            .collect();

        // A redo that meets no later work leaves all as it was before the undo.
        if let [undone] = &mut reversed[..]
            && !undone.undone_entries.is_empty()
            && is_exact_reverse(record, &undone.record)
        {
            self.log.done.append(&mut undone.undone_entries);
            return;
        }
        let named = HistoryEntry::joined(&reversed)
            .unwrap_or_else(|| HistoryEntry::titled(REWOUND_TURNS.into(), index));
        for entry in &mut reversed {
            entry.attempted.clear();
        }
        let entry = HistoryEntry {
            ids: ids.to_vec(),
            record: record.clone(),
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

fn is_exact_reverse(record: &UndoRecord, other: &UndoRecord) -> bool {
    let git = |record: &UndoRecord| {
        let changes = record
            .operations
            .iter()
            .flat_map(|operation| &operation.git);
        changes.count()
    };
    git(record) == git(other)
        && record.changes().count() == other.changes().count()
        && record
            .changes()
            .zip(other.changes())
            .all(|((made_in, change), (other_in, other))| {
                made_in == other_in && change.reverses(other)
            })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conversation::FinishedAction;

    #[test]
    fn a_redo_stays_cut_short_until_one_finishes() {
        let kind = ActionKind::Reverse {
            direction: Direction::Redo,
            entries: Vec::new(),
        };
        let action = Action::new(kind, UndoRecord::default());
        let begun = Arc::new(Message::ActionBegun(action.clone()));
        let abandoned = Arc::new(Message::ActionAbandoned);
        let finished = Arc::new(Message::ActionFinished(FinishedAction {
            action,
            for_model: String::new(),
            for_user: String::new(),
        }));
        for (messages, cut_short) in [
            (vec![&begun], Some(Direction::Redo)),
            (vec![&begun, &abandoned], None),
            (vec![&begun, &begun, &abandoned], Some(Direction::Redo)),
            (vec![&begun, &begun, &finished], None),
        ] {
            let messages: Vec<_> = messages.into_iter().cloned().collect();
            assert_eq!(History::of(&messages).cut_short, cut_short, "{messages:?}");
        }
    }
}
