//! Defines what one path is to become.

use std::path::Path;

use crate::files::Node;
use crate::tree::{Rebased, show_relative};
use crate::workspace::Location;

/// The result of a rebase, with the contents of its two ends.
pub struct PathPlan {
    pub location: Location,
    pub present: Node,
    pub wanted: Node,
    pub rebased: Rebased,
    /// The user has to decide about it.
    pub is_conflict: bool,
}

impl PathPlan {
    pub fn describe(&self, path: &Path) -> String {
        let verb = match (&self.present, &self.wanted) {
            (_, Node::Absent) => "removed",
            (Node::Absent, _) => "recreated",
            _ => "restored",
        };
        let mut line = format!("{verb:<9} {}", show_relative(path));
        if self.present.is_folder() || self.wanted.is_folder() {
            line += "/";
        }

        if self.is_conflict {
            line += " (later edits replaced)";
        } else if self.rebased.is_merged {
            line += " (later edits kept)";
        }
        line
    }
}
