//! Defines what a tool is given, and how it fails.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::editor::{Editor, as_if_saved};
use crate::config::Limits;
use crate::conversation::ReadState;
use crate::effect::{ReadPurpose, ReadRequest};
use crate::files::ReadError;
use crate::secrets::Secrets;
use crate::text::file::TextFile;
use crate::tree::Digest;
use crate::workspace::{Location, PathError, Readable, Workspace};

/// All that a tool may use.
#[derive(Clone)]
pub struct Context {
    pub workspace: Arc<Workspace>,
    pub read_state: Arc<ReadState>,
    pub seen_texts: Arc<dyn SeenTexts>,
    pub editor: Option<Arc<dyn Editor>>,
    pub limits: Limits,
    pub secrets: Secrets,
    /// The places outside the workspace that this call may read.
    pub permitted: Vec<Readable>,
    /// Long work looks at this, and gives up.
    pub stop: CancellationToken,
}

/// The texts that the model has been shown, which serve as the bases of merges.
pub trait SeenTexts: Send + Sync {
    fn text(&self, digest: &Digest) -> Option<Vec<u8>>;
}

impl Context {
    /// The file as the user sees it, which in an editor may be with unsaved edits.
    pub fn as_user_sees(&self, file: TextFile, location: &Location) -> TextFile {
        let edited = self
            .editor
            .as_deref()
            .and_then(|editor| as_if_saved(&file, location.real(), editor));
        edited.unwrap_or(file)
    }

    /// Returns the permission to read a place. If there is none yet, the error has the user asked,
    /// and the tool is then called again.
    pub fn readable(
        &self,
        location: &Location,
        purpose: ReadPurpose,
    ) -> Result<Readable, ToolError> {
        let permitted = self
            .permitted
            .iter()
            .find(|place| place.location().real() == location.real());
        match self
            .workspace
            .readable(location)
            .or_else(|| permitted.cloned())
        {
            Some(place) => Ok(place),
            None => Err(ToolError::NeedsPermission(ReadRequest {
                location: location.clone(),
                purpose,
            })),
        }
    }
}

/// Why a tool has nothing to propose. The words are for the user and the model alike.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ToolError {
    #[error("{0}")]
    Failed(String),
    /// The user's rules forbid it.
    #[error("{0}")]
    Forbidden(String),
    #[error("{} is outside the project", .0.location.shown())]
    NeedsPermission(ReadRequest),
}

impl ToolError {
    pub fn new(message: impl ToString) -> Self {
        Self::Failed(message.to_string())
    }
}

impl From<PathError> for ToolError {
    fn from(error: PathError) -> Self {
        match error {
            PathError::Ignored(_) => Self::Forbidden(error.to_string()),
            _ => Self::new(error),
        }
    }
}

impl From<ReadError> for ToolError {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::TooLarge(..) => Self::new(format!(
                "{error} (limits.file_bytes); search it, or use a command"
            )),
            _ => Self::new(error),
        }
    }
}
