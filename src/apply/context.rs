//! Defines what an effect is carried out with, and what comes of it.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::config::{Limits, Settings};
use crate::conversation::Report;
use crate::effect::{ChangeSet, Choice, Effect};
use crate::mcp::McpHub;
use crate::project::Project;
use crate::stage::{Stage, SyncContext};
use crate::tools::Editor;
use crate::undo::BlobStore;
use crate::workspace::{Readable, Workspace};

/// What an effect is carried out with.
pub struct ApplyContext<'a> {
    pub project: &'a Project,
    /// This is the stage's view, where there is a stage.
    pub workspace: Arc<Workspace>,
    pub real_workspace: &'a Arc<Workspace>,
    pub stage: Option<&'a Arc<Stage>>,
    pub settings: &'a Settings,
    /// This is `None` in a stage, whose files are not those that the editor shows.
    pub editor: Option<Arc<dyn Editor>>,
    pub hub: &'a McpHub,
    pub blobs: &'a Arc<BlobStore>,
    /// These are the limits of the settings, tightened for the model in use.
    pub limits: &'a Limits,
    pub stop: &'a CancellationToken,
    pub on_event: &'a dyn Fn(ApplyEvent),
    /// This tells the user something at any later time, as a job needs to.
    pub notify: Arc<dyn Fn(String) + Send + Sync>,
}

impl ApplyContext<'_> {
    pub fn sync_context(&self) -> SyncContext {
        SyncContext {
            project: Arc::clone(self.real_workspace),
            blobs: Arc::clone(self.blobs),
        }
    }
}

/// What came of an effect.
pub enum Applied {
    Done(Report),
    /// The tool may be asked again, with permission to read this place.
    MayRead(Readable),
    /// There is a further effect, which needs its own consent.
    FollowUp {
        effect: Effect,
        /// What has happened so far, if the model is to be told of it should consent be refused.
        so_far: Option<Report>,
    },
    /// The file at `path` is no longer the one that the changes were made for. Nothing was written.
    Outdated {
        changes: Arc<ChangeSet>,
        path: PathBuf,
    },
}

/// What there is to show while an effect is carried out.
pub enum ApplyEvent {
    /// These are the newest lines of a running command.
    Output(String),
    Written(Arc<ChangeSet>),
    /// What a call changed has been recorded for undo. Each alarm names something that cannot be
    /// undone.
    Recorded {
        alarms: Vec<String>,
    },
    Warning(String),
    /// The user is to be asked this. If they give no answer, the sender is dropped.
    Question(Choice, oneshot::Sender<String>),
}
