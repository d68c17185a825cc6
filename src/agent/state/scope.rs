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

const MAX_ALARMS_NAMED: usize = 5;
const HISTORY_IS_FULL: &str = "undo's copies have reached their quota, so this project's oldest \
    changes can no longer be undone; raise limits.undo_bytes to keep more";

/// What one command shares with all that it starts. A sub-agent gets a copy with its own front end
/// and jobs.
///
/// It holds no messages: whatever may add one is given the transcript as well.
#[derive(Clone)]
pub struct Scope<'a> {
    pub env: &'a Environment,
    pub session: &'a SessionState,
    pub frontend: Frontend,
    pub runner: &'a CommandRunner,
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
            env.project.data_folder(),
            env.setup().settings().limits.undo_bytes,
        );
        Self {
            env,
            session,
            frontend: frontend.clone(),
            runner: &env.runner,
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
        let frontend = self.frontend.clone();
        ApplyContext {
            project: &self.env.project,
            workspace: setup.workspace(),
            settings: setup.settings(),
            hub: &self.env.hub,
            blobs: &self.blobs,
            limits,
            stop: &self.frontend.stop,
            on_event,
            notify: Arc::new(move |notice| frontend.notify(notice)),
        }
    }

    /// Shows on a call's row what happens while its effect is carried out.
    pub fn show_on_row(&self, call: &CallId, event: ApplyEvent) {
        match event {
            ApplyEvent::Output(lines) => self.frontend.emit(Event::Output(call.clone(), lines)),
            ApplyEvent::Written(changes) => {
                self.frontend.emit(Event::Written(call.clone(), changes))
            }
            other => self.show_warnings(other),
        }
    }

    /// Passes on the warnings among the events. Work that has no row shows nothing else.
    pub fn show_warnings(&self, event: ApplyEvent) {
        match event {
            ApplyEvent::Warning(warning) => self.frontend.warn(warning),
            ApplyEvent::Recorded { alarms } => self.warn_of_undo_gaps(alarms),
            ApplyEvent::Output(_) | ApplyEvent::Written(_) => {}
        }
    }

    /// A build may lose the same file each time it runs, so each is named once in a session.
    fn warn_of_undo_gaps(&self, mut alarms: Vec<String>) {
        alarms.retain(|alarm| self.session.is_first_warning_of(alarm));
        if !alarms.is_empty() {
            let mut named = alarms[..alarms.len().min(MAX_ALARMS_NAMED)].join(", ");
            if alarms.len() > MAX_ALARMS_NAMED {
                named += &format!(" and {} more", alarms.len() - MAX_ALARMS_NAMED);
            }
            self.frontend
                .warn(format!("undo cannot bring back {named}"));
        }
        self.warn_if_history_gave_way();
    }

    pub fn warn_if_history_gave_way(&self) {
        if self.blobs.take_has_evicted_history()
            && self.session.is_first_warning_of(HISTORY_IS_FULL)
        {
            self.frontend.warn(HISTORY_IS_FULL.into());
        }
    }
}
