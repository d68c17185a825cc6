//! Defines what the hub and the connections share.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rmcp::{Peer, RoleClient};
use tokio::sync::Notify;

use super::listener::Listener;
use crate::config::{Folders, Limits};
use crate::conversation::ToolSpec;
use crate::process::Surroundings;
use crate::text::count;

/// An offering lists the tools, prompts and resources of a server that is connected.
pub struct Offering {
    pub(super) peer: Peer<RoleClient>,
    pub(super) listener: Listener,
    /// What the server wants the model to know of it.
    pub instructions: Option<String>,
    pub tools: Vec<ToolSpec>,
    /// Each has its name, its description and the names of its arguments.
    pub prompts: Vec<(String, String, Vec<String>)>,
    pub resources: Vec<String>,
}

/// This says how far a server's connection has come.
#[derive(Clone)]
pub enum State {
    Connecting,
    Ready(Arc<Offering>),
    Failed(String),
}

impl std::fmt::Display for State {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Connecting => f.write_str("connecting"),
            Self::Failed(why) => write!(f, "not connected, because {why}"),
            Self::Ready(offering) => {
                let tools = count(offering.tools.len(), "tool");
                let prompts = count(offering.prompts.len(), "prompt");
                let resources = count(offering.resources.len(), "resource");
                write!(f, "{tools}, {prompts}, {resources}")
            }
        }
    }
}

/// Every server is started with this environment.
#[derive(Clone)]
pub struct McpEnv {
    pub folders: Folders,
    /// A local server starts in this folder.
    pub project: PathBuf,
    pub surroundings: Surroundings,
    pub limits: Limits,
    pub hidden_variables: Vec<String>,
    pub warn: Arc<dyn Fn(String) + Send + Sync>,
}

/// This signals that the state of some server has changed.
#[derive(Default)]
pub struct News {
    unread: AtomicBool,
    arrived: Notify,
}

impl News {
    pub fn announce(&self) {
        self.unread.store(true, Ordering::Relaxed);
        self.arrived.notify_one();
    }

    /// Returns whether there is unread news, and marks it as read.
    pub fn take(&self) -> bool {
        self.unread.swap(false, Ordering::Relaxed)
    }

    pub async fn wait(&self) {
        self.arrived.notified().await;
    }
}
