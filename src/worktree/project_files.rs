//! Holds what all the worktrees of one project work with.

use std::sync::{Arc, Mutex};

use crate::lock;
use crate::project::Project;
use crate::store::BlobStore;
use crate::tools::Editor;
use crate::workspace::Workspace;

/// The project's own files, with the store of their earlier contents.
pub struct ProjectFiles {
    identity: Project,
    workspace: Mutex<Arc<Workspace>>,
    blobs: Arc<BlobStore>,
    editor: Option<Arc<dyn Editor>>,
}

impl ProjectFiles {
    pub fn new(
        identity: Project,
        workspace: Arc<Workspace>,
        blobs: Arc<BlobStore>,
        editor: Option<Arc<dyn Editor>>,
    ) -> Self {
        Self {
            identity,
            workspace: Mutex::new(workspace),
            blobs,
            editor,
        }
    }

    /// A reload calls this, because the rules for hidden files may have changed.
    pub fn replace_workspace(&self, workspace: Arc<Workspace>) {
        *lock(&self.workspace) = workspace;
    }

    pub(super) fn identity(&self) -> &Project {
        &self.identity
    }

    pub(super) fn workspace(&self) -> Arc<Workspace> {
        Arc::clone(&lock(&self.workspace))
    }

    pub(super) fn blobs(&self) -> &Arc<BlobStore> {
        &self.blobs
    }

    pub(super) fn editor(&self) -> Option<Arc<dyn Editor>> {
        self.editor.clone()
    }
}
