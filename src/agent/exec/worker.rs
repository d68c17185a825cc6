//! Defines one agent at work: the session's own, or a sub-agent.

use std::sync::Arc;

use crate::agent::env::Setup;
use crate::agent::protocol::Frontend;
use crate::agent::state::{Approvals, SessionState, Transcript};
use crate::config::Mode;
use crate::conversation::Message;
use crate::mcp::McpHub;
use crate::provider::Provider;
use crate::tools;
use crate::worktree::Worktree;

/// Where an agent's calls take effect, who is asked about them, and who watches. From here there is
/// no way to another worktree, to the configuration or to a change of mode.
pub struct Worker<'a> {
    pub worktree: Worktree,
    pub frontend: Frontend,
    pub session_id: &'a str,
    pub is_sub_agent: bool,
    pub(super) approvals: &'a Approvals,
    pub(super) hub: &'a McpHub,
}

impl<'a> Worker<'a> {
    pub fn new(
        worktree: Worktree,
        frontend: Frontend,
        session: &'a SessionState,
        hub: &'a McpHub,
    ) -> Self {
        Self {
            worktree,
            frontend,
            session_id: &session.id,
            is_sub_agent: false,
            approvals: &session.approvals,
            hub,
        }
    }

    /// A sub-agent works in the same worktree under the same mode, with jobs of its own.
    pub fn sub_agent(&self, frontend: Frontend) -> Self {
        Self {
            worktree: self.worktree.with_own_jobs(),
            frontend,
            is_sub_agent: true,
            ..*self
        }
    }

    /// The user's mode. Confinement follows from this alone, and never from a sub-agent's own mode.
    pub fn users_mode(&self) -> Mode {
        self.approvals.mode_in(&self.worktree)
    }

    /// The mode that the model is told of.
    pub fn mode_under(&self, setup: &Setup) -> Mode {
        if setup.only_plans() {
            Mode::Plan
        } else {
            self.users_mode()
        }
    }

    /// Records a message that shows or changes files. The language servers hear of those files,
    /// since even one that was only read may have been saved by the user.
    pub async fn record(&self, message: Message, transcript: &mut Transcript) {
        self.worktree.tell_language_servers(&message).await;
        transcript.record(message, &self.frontend).await;
    }

    /// What tools get to know for calls that are written after the messages so far.
    pub fn tool_context(
        &self,
        transcript: &Transcript,
        setup: &Setup,
        provider: &Provider,
    ) -> tools::Context {
        tools::Context {
            workspace: self.worktree.workspace(),
            read_state: Arc::clone(transcript.session().read_state()),
            editor: self.worktree.editor(),
            seen_texts: self.worktree.blobs().clone(),
            limits: setup.limits_for(provider),
            secrets: setup.secrets().clone(),
            permitted: Vec::new(),
            stop: self.frontend.stop.clone(),
        }
    }
}
