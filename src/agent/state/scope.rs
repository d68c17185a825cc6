//! Holds what one command works with.

use std::sync::Arc;

use tokio::sync::RwLock;

use super::budget::Budget;
use super::session_state::SessionState;
use crate::agent::env::{Environment, Setup};
use crate::agent::protocol::{Event, Frontend};
use crate::apply::{ApplyContext, ApplyEvent, CommandRunner};
use crate::config::Limits;
use crate::conversation::CallId;
use crate::undo::BlobStore;

/// What one command shares with all that it starts. A sub-agent gets a copy with its own front end
/// and jobs.
///
/// It holds no messages: whatever may add one is given the transcript as well.
#[derive(Clone)]
pub struct Scope<'a> {
    pub env: &'a Environment,
    pub session: &'a SessionState,
    pub frontend: Frontend,
    pub commands: &'a CommandRunner,
    pub budget: &'a Budget,
    pub blobs: Arc<BlobStore>,
    /// A file tool holds this alone until its change is recorded, so that changes are recorded in
    /// the order they land.
    pub change_order: Arc<RwLock<()>>,
}

impl<'a> Scope<'a> {
    pub fn new(
        env: &'a Environment,
        session: &'a SessionState,
        frontend: &Frontend,
        budget: &'a Budget,
    ) -> Self {
        let blobs = BlobStore::new(
            env.project.blobs_folder(),
            env.setup().settings().limits.undo_bytes,
        );
        Self {
            env,
            session,
            frontend: frontend.clone(),
            commands: &env.commands,
            budget,
            blobs: Arc::new(blobs),
            change_order: Arc::default(),
        }
    }

    pub fn apply_context<'c>(
        &'c self,
        setup: &'c Setup,
        limits: &'c Limits,
        on_event: &'c dyn Fn(ApplyEvent),
    ) -> ApplyContext<'c> {
        ApplyContext {
            folders: self.env.project.folders(),
            workspace: setup.workspace(),
            settings: setup.settings(),
            hub: &self.env.hub,
            blobs: &self.blobs,
            limits,
            stop: &self.frontend.stop,
            on_event,
        }
    }

    /// Shows on a call's row what happens while its effect is carried out.
    pub fn show_on_row(&self, call: &CallId, event: ApplyEvent) {
        match event {
            ApplyEvent::Output(lines) => self.frontend.emit(Event::Output(call.clone(), lines)),
            ApplyEvent::Written(changes) => {
                self.frontend.emit(Event::Written(call.clone(), changes))
            }
            ApplyEvent::Warning(warning) => self.frontend.warn(warning),
        }
    }
}
