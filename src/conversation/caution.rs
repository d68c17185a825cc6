//! Defines the reasons to look twice at a change. A stage stores them, so they are part of the
//! stored format.

use serde::{Deserialize, Serialize};

use crate::text::diff::Diff;
use crate::text::{count, excerpt, placeholder};

/// A reason to ask about a change even where edits are allowed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Caution {
    #[error("it is outside the project")]
    Outside,
    #[error("the path is protected")]
    Protected,
    #[error("it replaces a file that the model has not read")]
    Unread,
    #[error("it drops or changes {} that the model has not read", count(*.lines, "line"))]
    Unshown { lines: usize },
    #[error("it deletes a file that the model has not read whole")]
    DeletesUnread,
    #[error("it drops a secret ({name}) that the model has seen only masked")]
    DropsSecret { name: String },
    #[error("it brings a secret ({name}) into a file that git does not ignore")]
    AddsSecret { name: String },
    #[error("it empties the file")]
    Emptied,
    #[error("the file changed while you were looking, so this is now merged with that")]
    Merged,
    #[error("it takes back a save of yours, which a job or a command may have written over")]
    MayLackSave,
    #[error("it changed along with a stash, which may have taken out your own work")]
    Stashed,
    #[error("a git command has taken out edits of yours that were not committed")]
    Reverted,
    #[error("an undo has taken out a change that your project has too")]
    UndoneInProject,
    #[error("it replaces a file of yours that git ignores")]
    ReplacesIgnored,
    #[error(
        "its submodule or nested repository was moved, added or deleted, and no apply does that to git's data"
    )]
    OtherRepository,
    #[error("a git hook of yours runs it, outside the sandbox, as soon as you commit")]
    RunByHook,
    #[error("a binary file holds the path of the stage's copy")]
    NamesCopy,
    #[error("it drops {lines} lines behind the comment \"{comment}\"")]
    Placeholder { comment: String, lines: usize },
}

impl Caution {
    /// The cautions that follow from a change's text alone.
    pub fn about_content(diff: &Diff) -> Vec<Self> {
        let mut cautions = Vec::new();
        if diff.new.text().trim().is_empty() && !diff.old.text().trim().is_empty() {
            cautions.push(Self::Emptied);
        }
        if let Some(comment) = placeholder::find(diff) {
            cautions.push(Self::Placeholder {
                comment: excerpt(comment, 80),
                lines: diff.counts().removed,
            });
        }
        cautions
    }

    /// Joins several into one sentence.
    pub fn list(cautions: &[Self]) -> String {
        let each: Vec<String> = cautions.iter().map(Self::to_string).collect();
        each.join(", and ")
    }

    pub fn is_about_content(&self) -> bool {
        matches!(self, Self::Emptied | Self::Placeholder { .. })
    }
}
