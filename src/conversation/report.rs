//! Says how a tool call ended. These types are part of the stored format.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::image::Image;
use super::undo_record::UndoRecord;
use super::usage::Usage;
use crate::text::line_set::LineSet;
use crate::text::lines::Lines;
use crate::tree::Digest;

/// The result of a call, in one part for each of its three readers. The parts are stored as one
/// flat object.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub status: Status,
    #[serde(flatten)]
    pub for_model: ForModel,
    #[serde(flatten)]
    pub for_screen: ForScreen,
    #[serde(flatten)]
    pub for_undo: UndoRecord,
    /// What the call spent on requests of its own, as a sub-agent or a search does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// The user stopped the call before it began.
    #[serde(skip)]
    pub is_not_run: bool,
}

/// What the model is told of a call, and what it knows of files as a result.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ForModel {
    pub output: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// The file that the call was about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen: Option<Seen>,
    /// Further files: the rest of a change set, and those that a hook changed from a text that the
    /// model knew.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also_seen: Vec<Seen>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub draft: Option<Draft>,
    /// These tools were held back, and are offered from now on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub found_tools: Vec<String>,
}

impl ForModel {
    /// Every file that this shows the model, oldest text first.
    pub fn all_seen(&self) -> impl Iterator<Item = &Seen> {
        self.seen.iter().chain(&self.also_seen)
    }
}

/// What the screen shows of a call, beside its output.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ForScreen {
    /// A few words for the call's row, such as "+14 -3".
    #[serde(skip_serializing_if = "String::is_empty")]
    pub summary: String,
    /// A unified diff, which the row opens to.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub patch: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub todos: Option<Vec<Todo>>,
    /// These parts of the output speak to the model, so no person is shown them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub model_notes: Vec<String>,
    /// The path of the file with the whole output, if the model got only its start and its end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved_output: Option<String>,
}

impl Report {
    pub fn new(status: Status, output: impl Into<String>) -> Self {
        let for_model = ForModel {
            output: output.into(),
            ..ForModel::default()
        };
        Self {
            status,
            for_model,
            ..Self::default()
        }
    }

    pub fn ok(output: impl Into<String>, summary: impl Into<String>) -> Self {
        Self::new(Status::Ok, output).with_summary(summary)
    }

    pub fn failed(output: impl ToString) -> Self {
        Self::new(Status::Failed, output.to_string())
    }

    pub fn rejected(output: impl Into<String>) -> Self {
        Self::new(Status::Rejected, output)
    }

    pub fn interrupted(output: impl Into<String>) -> Self {
        Self::new(Status::Interrupted, output)
    }

    /// The report of a call that the user stopped before it had done anything.
    pub fn not_run() -> Self {
        Self {
            is_not_run: true,
            ..Self::interrupted("").with_note(NOT_RUN)
        }
    }

    /// Adds a line to the output that only the model reads.
    pub fn tell_model(&mut self, note: impl AsRef<str>) {
        let separator = if self.for_model.output.is_empty() {
            ""
        } else {
            "\n"
        };
        let line = format!("{separator}{}", note.as_ref());
        self.for_model.output += &line;
        self.for_screen.model_notes.push(line);
    }

    pub fn with_note(mut self, note: impl AsRef<str>) -> Self {
        self.tell_model(note);
        self
    }

    /// The output as a person sees it.
    pub fn shown_output(&self) -> Cow<'_, str> {
        let mut output = Cow::from(&self.for_model.output);
        for note in &self.for_screen.model_notes {
            if let Some(start) = output.rfind(note) {
                output.to_mut().replace_range(start..start + note.len(), "");
            }
        }
        output
    }

    pub fn with_summary(mut self, summary: impl Into<String>) -> Self {
        self.for_screen.summary = summary.into();
        self
    }

    pub fn with_seen(mut self, seen: Option<Seen>) -> Self {
        self.for_model.seen = seen;
        self
    }

    pub fn with_images(mut self, images: Vec<Image>) -> Self {
        self.for_model.images = images;
        self
    }

    pub fn with_undo(mut self, record: UndoRecord) -> Self {
        self.for_undo = record;
        self
    }
}

/// The model is told this of a call that the user stopped before it began.
pub const NOT_RUN: &str = "Not run: the user stopped the turn.";

/// Whether a call did what it was asked to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Ok,
    Failed,
    Rejected,
    Interrupted,
}

impl Status {
    pub fn mark(self) -> char {
        match self {
            Self::Ok => '✓',
            Self::Failed => '✗',
            Self::Rejected => '⊘',
            Self::Interrupted => '■',
        }
    }
}

/// One item of the model's plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Todo {
    pub text: String,
    pub state: TodoState,
}

/// How far the model has come with an item of its plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TodoState {
    Open,
    Doing,
    Done,
}

/// The finished lines of a write that was cut off, which a later call can continue.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Draft {
    pub path: String,
    /// `None` drops the draft that the path had.
    pub text: Option<Arc<str>>,
}

/// The text that the model now believes a file to have.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Seen {
    pub path: String,
    pub text: Digest,
    /// The part that the model was shown, if it was not shown all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page: Option<Page>,
    /// For a text that a change has led to, these are the lines that the model has still not been
    /// shown.
    #[serde(default, skip_serializing_if = "LineSet::is_empty")]
    pub unshown: LineSet,
    /// The text itself, on its way to the blob store, where it serves as the base of a merge.
    #[serde(skip)]
    pub content: Option<Arc<Lines>>,
}

impl Seen {
    pub fn whole(path: &str, text: &Arc<Lines>) -> Self {
        Self {
            path: path.into(),
            text: Digest::of(text.text()),
            page: None,
            unshown: LineSet::default(),
            content: Some(Arc::clone(text)),
        }
    }
}

/// A range of a file's lines, counted from 0.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Page {
    pub start: usize,
    pub end: usize,
    pub total: usize,
    /// The page is one line, of which only the start was shown.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut: bool,
}
