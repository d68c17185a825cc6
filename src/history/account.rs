//! Puts into words what an undo or a redo has done.

use std::collections::HashSet;

use super::log::HistoryEntry;
use crate::conversation::{Direction, Uncovered};
use crate::text::first_and_more;

const MAX_LISTED: usize = 40;

/// What a landing does, with one line for each path.
#[derive(Default)]
pub struct Account {
    pub(super) lines: Vec<String>,
    /// These paths were changed while a command ran, and the user may have done that themselves.
    pub(super) unsure_lines: Vec<String>,
    /// The model must not hear of these lines' paths.
    pub(super) hidden_lines: HashSet<String>,
    /// The paths that cannot be changed, each with the reason.
    pub left_out: Vec<String>,
    /// Something that the project gives up is staged afterwards.
    pub(super) is_staged_again: bool,
}

impl Account {
    pub(super) fn append_stage(&mut self, stage: Self) {
        let marked = |line: String| line + " (in the stage)";
        self.lines.extend(stage.lines.into_iter().map(marked));
        self.unsure_lines
            .extend(stage.unsure_lines.into_iter().map(marked));
        for line in stage.left_out {
            if !self.left_out.contains(&line) {
                self.left_out.push(line);
            }
        }
    }

    pub fn for_model(&self, entry: &HistoryEntry, direction: Direction) -> String {
        let mut lines = [&self.lines[..], &self.unsure_lines].concat();
        lines.retain(|line| !self.hidden_lines.contains(line));
        let mut note = format!(
            "[The user has {} the file changes made for {}. Read these again before you \
             change them:{}]",
            direction.participle(),
            entry.title,
            indented(&lines)
        );
        if self.stages_again(direction) {
            note += "\n[They are out of the real project, and in the stage again.]";
        }
        note
    }

    /// After a redo, what is staged is the rest that the apply had left.
    fn stages_again(&self, direction: Direction) -> bool {
        self.is_staged_again && direction == Direction::Undo
    }

    pub fn for_user(&self, entry: &HistoryEntry, direction: Direction) -> String {
        let verb = match direction {
            Direction::Undo => "Undid",
            Direction::Redo => "Redid",
        };
        let mut account = format!("{verb} {}:", entry.title);
        account += &match (
            self.lines.is_empty() && self.unsure_lines.is_empty(),
            self.left_out.is_empty(),
        ) {
            (true, true) => " no file had to change.".into(),
            (true, false) => " no file could be changed.".into(),
            (false, _) => indented(&self.lines),
        };
        if !self.unsure_lines.is_empty() {
            account += &format!(
                "\nChanged perhaps by you (a redo brings these back):{}",
                indented(&self.unsure_lines)
            );
        }
        if self.stages_again(direction) {
            account += "\nThose changes are staged again.";
        }
        if !self.left_out.is_empty() {
            account += &format!("\nLeft as it is:{}", indented(&self.left_out));
        }
        let mut uncovered: Vec<String> = entry
            .record
            .uncovered
            .iter()
            .map(Uncovered::to_string)
            .collect();
        uncovered.sort();
        uncovered.dedup();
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
