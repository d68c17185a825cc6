//! Decides when a write uses up the draft that its path has.

use serde_json::Value;

use super::context::Context;
use super::tool::Tool;
use crate::conversation::{Draft, Status};

/// A draft at the path that a call writes to.
pub struct AffectedDraft {
    path: String,
    is_continued: bool,
}

impl AffectedDraft {
    pub fn of(tool: &dyn Tool, arguments: &Value, context: &Context) -> Option<Self> {
        let for_each_file = || {
            tool.file_calls(arguments)
                .iter()
                .find_map(|call| Self::of_one_file(&call.arguments, context))
        };
        Self::of_one_file(arguments, context).or_else(for_each_file)
    }

    fn of_one_file(arguments: &Value, context: &Context) -> Option<Self> {
        let location = context.workspace.locate(arguments["path"].as_str()?).ok()?;
        context.read_state.draft(location.shown())?;
        Some(Self {
            path: location.shown().into(),
            is_continued: arguments["continues"] == true,
        })
    }

    /// Returns what drops the draft, if a call that ends so does. A continuation that never got its
    /// answer can be tried again, and any other write drops the draft.
    pub fn after(self, status: Status) -> Option<Draft> {
        let is_kept = self.is_continued && matches!(status, Status::Failed | Status::Interrupted);
        (!is_kept).then_some(Draft {
            path: self.path,
            text: None,
        })
    }
}
