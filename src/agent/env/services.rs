//! Holds what belongs to a project, and so is shared by all of a window's sessions.

use std::fmt;
use std::sync::{Arc, Mutex, Weak};

use crate::lock;
use crate::worktree::{ProjectFiles, Worktree};

/// The project's files, its blob store and its language servers. Those are slow to start and large,
/// so a second session does not get its own.
///
/// MCP servers are not among them. A server's question does not say which call it is about, so on a
/// shared connection it could reach the wrong session.
pub struct Services {
    pub files: Arc<ProjectFiles>,
    /// No session works in this itself. Each gets its own version of it.
    pub worktree: Worktree,
}

impl Services {
    /// The last session to leave stops the language servers.
    pub async fn leave(self: Arc<Self>) {
        if let Some(services) = Arc::into_inner(self) {
            services.worktree.close().await;
        }
    }
}

/// Where the sessions that come from one launch find each other's services.
#[derive(Clone, Default)]
pub struct SharedServices(Arc<Mutex<Weak<Services>>>);

impl SharedServices {
    /// `files` is called only if no other session is open.
    pub fn join(&self, files: impl FnOnce() -> ProjectFiles) -> Arc<Services> {
        let mut shared = lock(&self.0);
        if let Some(services) = shared.upgrade() {
            return services;
        }
        let files = Arc::new(files());
        let worktree = Worktree::of_project(Arc::clone(&files));
        let services = Arc::new(Services { files, worktree });
        *shared = Arc::downgrade(&services);
        services
    }
}

impl fmt::Debug for SharedServices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SharedServices")
    }
}
