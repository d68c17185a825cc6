//! Defines an undo or a redo that is ready to be applied, and what the user and the model are told
//! of it.

use super::log::{Direction, UndoEntry};
use crate::conversation::{Place, RecordedChange, Reversal};
use crate::effect::ChangeSet;
use crate::text::first_and_more;

const MAX_LISTED: usize = 40;

/// A plan whose present contents are safe in the blob store, so that it can be reversed in its
/// turn.
pub struct PreparedUndo {
    pub changes: ChangeSet,
    pub summary: UndoSummary,
}

/// What an undo does. One that reaches both the project and the stage has a plan for each.
#[derive(Default)]
pub struct UndoSummary {
    /// The changes, as they are stored.
    pub recorded: Vec<RecordedChange>,
    /// There is one line on each path.
    pub(super) lines: Vec<String>,
    /// These paths were changed while a command ran, which the user may have done themselves.
    pub(super) command_lines: Vec<String>,
    /// The paths that cannot go back, each with the reason.
    pub(super) left_out: Vec<String>,
}

impl UndoSummary {
    /// Adds a later plan, which takes back changes that were made in this place.
    pub fn append(&mut self, later: Self, place: Place) {
        let remark = if place.is_in_stage() {
            " (in the stage)"
        } else {
            ""
        };
        self.recorded.extend(
            later
                .recorded
                .into_iter()
                .map(|change| RecordedChange { place, ..change }),
        );
        self.lines
            .extend(later.lines.into_iter().map(|line| line + remark));
        self.command_lines
            .extend(later.command_lines.into_iter().map(|line| line + remark));
        self.left_out.extend(later.left_out);
    }

    /// What is stored, with the words for the model and for the user.
    pub fn reversal(&self, entry: &UndoEntry, direction: Direction) -> Reversal {
        let mut note = format!(
            "[The user has {} the file changes made for {}. Read these again before you \
             change them:{}]",
            direction.participle(),
            entry.title,
            indented(&[&self.lines[..], &self.command_lines].concat())
        );
        if self.stages_again(entry, direction) {
            note += "\n[They are out of the real project, and in the stage again.]";
        }
        let changes = [&entry.attempted[..], &self.recorded].concat();
        Reversal {
            turns: entry.turns.clone(),
            redo: direction == Direction::Redo,
            changes,
            note,
            account: self.account(entry, direction),
        }
    }

    /// A rewind may go on to take them out of the stage too.
    fn stages_again(&self, entry: &UndoEntry, direction: Direction) -> bool {
        direction == Direction::Undo
            && !self.recorded.is_empty()
            && entry
                .record
                .changes
                .first()
                .is_some_and(|change| change.place == Place::Applied)
    }

    fn account(&self, entry: &UndoEntry, direction: Direction) -> String {
        let verb = match direction {
            Direction::Undo => "Undid",
            Direction::Redo => "Redid",
        };
        let mut account = format!("{verb} {}:", entry.title);
        account += &match (
            self.lines.is_empty() && self.command_lines.is_empty(),
            self.left_out.is_empty(),
        ) {
            (true, true) => " no file had to change.".into(),
            (true, false) => " no file could be changed.".into(),
            (false, _) => indented(&self.lines),
        };
        if !self.command_lines.is_empty() {
            account += &format!(
                "\nChanged while a command ran:{}",
                indented(&self.command_lines)
            );
        }
        if self.stages_again(entry, direction) {
            account += "\nThose changes are staged again.";
        }
        if !self.left_out.is_empty() {
            account += &format!("\nLeft as it is:{}", indented(&self.left_out));
        }
        let mut uncovered = entry.record.uncovered.clone();
        uncovered.sort();
        uncovered.dedup();
        if entry.record.changes.iter().any(|change| change.by_command) {
            uncovered.push("what its commands did to ignored files, or outside the project".into());
        }
        if !uncovered.is_empty() {
            account += &format!("\nNot covered:{}", indented(&uncovered));
        }
        account
    }
}

/// Puts the first lines each on a row of its own, and counts the rest.
fn indented(lines: &[String]) -> String {
    first_and_more(lines.iter().cloned(), MAX_LISTED)
        .iter()
        .map(|line| format!("\n  {line}"))
        .collect()
}
