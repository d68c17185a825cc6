//! Defines a staged change that the user's own change is in the way of.

use std::sync::Arc;

use crate::effect::{FileChange, FileDiff};
use crate::files::Node;
use crate::text::conflicts::{PartialMerge, Side};
use crate::text::diff::Diff;
use crate::text::lines::Lines;

/// The user's side of a conflict.
#[derive(Debug)]
pub struct Conflict {
    /// The way from the user's version to the agent's.
    pub against_users: FileChange,
    /// With none, only one whole version can stay, as of a binary or a deleted file.
    pub lines: Option<PartialMerge>,
}

impl Conflict {
    /// `change` goes from the base to the agent's version.
    pub fn of_file(change: &FileChange, users: Node) -> Self {
        let is_file = |node: &Node| matches!(node, Node::File { .. });
        let has_lines = is_file(&users) && is_file(&change.after);
        let against_users = FileChange::new(change.location.clone(), users, change.after.clone());
        let mut lines = None;
        if has_lines
            && let (Some(from_base), Some(from_users)) = (change.diff(), against_users.diff())
        {
            lines = Some(PartialMerge::new(
                &from_base.old,
                &from_users.old,
                &from_base.new,
            ));
        }
        Self {
            against_users,
            lines: lines.filter(|lines| lines.conflicts() > 0),
        }
    }

    /// Both have changed the same package.
    pub fn of_folder(change: &FileChange) -> Self {
        Self {
            against_users: change.clone(),
            lines: None,
        }
    }

    /// The way from the user's version to one with these sides for its first conflicts.
    pub fn shown_with(&self, sides: &[Side]) -> FileDiff {
        match &self.lines {
            Some(lines) => self.shown_as(Arc::new(Lines::new(lines.text(sides)))),
            None => self.against_users.as_shown(),
        }
    }

    /// The way from the user's version to this text.
    pub fn shown_as(&self, text: Arc<Lines>) -> FileDiff {
        let mut shown = self.against_users.as_shown();
        if let Some(diff) = &mut shown.diff {
            *diff = Arc::new(Diff::new(Arc::clone(&diff.old), text));
        }
        shown
    }

    pub fn describe(&self) -> &'static str {
        match (&self.against_users.before, &self.against_users.after) {
            _ if self.lines.is_some() => "you have both changed the same lines",
            (Node::Absent, _) => "you have deleted this, and the agent has changed it",
            (_, Node::Absent) => "you have changed this, and the agent has deleted or moved it",
            _ => "you have both changed this, and only one version can stay",
        }
    }
}
