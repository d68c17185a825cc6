//! Holds what one command works with.

use std::sync::Arc;

use tokio::sync::{RwLock, oneshot};

use super::budget::Budget;
use super::session_stage::OpenStage;
use super::session_state::SessionState;
use crate::agent::env::{Environment, Setup};
use crate::agent::protocol::{Answer, Ending, Event, Frontend, Topic};
use crate::apply::{ApplyContext, ApplyEvent, CommandRunner, Destination, in_stage};
use crate::config::{Limits, Mode};
use crate::conversation::{CallId, Place};
use crate::effect::Choice;
use crate::stage::{Stage, SyncContext};
use crate::text::first_and_more;
use crate::tools::Editor;
use crate::undo::BlobStore;
use crate::workspace::Workspace;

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
    /// A custom agent has its own prompt, tools and model.
    pub own_setup: Option<Arc<Setup>>,
}

impl<'a> Scope<'a> {
    pub fn new(
        env: &'a Environment,
        session: &'a SessionState,
        frontend: &Frontend,
        budget: &'a Budget,
    ) -> Self {
        Self {
            env,
            session,
            frontend: frontend.clone(),
            runner: &env.runner,
            budget,
            blobs: env.blob_store(),
            change_order: Arc::default(),
            own_setup: None,
        }
    }

    /// A copy that works in this stage. Without one, it works where this scope does.
    pub fn with_stage(&self, open: Option<&'a OpenStage>) -> Self {
        let mut scope = self.clone();
        if let Some(open) = open {
            scope.runner = &open.runner;
        }
        scope
    }

    /// The setup for the next request.
    pub fn setup(&self) -> Arc<Setup> {
        self.own_setup.clone().unwrap_or_else(|| self.env.setup())
    }

    /// The mode that holds here. A turn stays where it began, in the stage or in the project,
    /// whatever is chosen meanwhile.
    pub fn mode(&self) -> Mode {
        let only_plans = self
            .setup()
            .launch
            .agent
            .as_ref()
            .is_some_and(|agent| agent.only_plans);
        match self.env.controls.mode() {
            _ if only_plans => Mode::Plan,
            mode if self.runner.stage().is_some() => mode.min(Mode::Stage),
            Mode::Stage => Mode::Ask,
            mode => mode,
        }
    }

    /// Where files are read and commands run.
    pub fn workspace(&self, setup: &Setup) -> Arc<Workspace> {
        match self.runner.stage() {
            Some(stage) => Arc::new(setup.workspace().seen_through(stage.view())),
            None => Arc::clone(setup.workspace()),
        }
    }

    /// The editor whose unsaved edits count. It does not show a stage's files.
    pub fn editor(&self, setup: &Setup) -> Option<Arc<dyn Editor>> {
        setup
            .launch
            .editor
            .clone()
            .filter(|_| self.runner.stage().is_none())
    }

    pub async fn open_stage(&self) -> Result<OpenStage, Ending> {
        self.session.stage.open(self.env, &self.frontend).await
    }

    pub fn sync_context(&self) -> SyncContext {
        SyncContext {
            project: Arc::clone(self.env.setup().workspace()),
            blobs: Arc::clone(&self.blobs),
        }
    }

    /// Where changes that belong to this place land. The stage is opened and synced if it is that.
    pub async fn destination(&self, place: Place) -> Result<Destination, Ending> {
        let mut destination = Destination {
            project: self.env.project.clone(),
            workspace: Arc::clone(self.env.setup().workspace()),
            stage: None,
            editor: self.env.setup().launch.editor.clone(),
        };
        if place.is_in_stage() {
            destination.editor = None;
            let stage = self.open_stage().await?.stage;
            in_stage(&stage, &self.sync_context(), Stage::sync).await?;
            destination.workspace = Arc::new(destination.workspace.seen_through(stage.view()));
            destination.stage = Some((stage, self.sync_context()));
        }
        Ok(destination)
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
            workspace: self.workspace(setup),
            real_workspace: setup.workspace(),
            stage: self.runner.stage(),
            settings: setup.settings(),
            editor: self.editor(setup),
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
            ApplyEvent::Question(choice, reply) => {
                tokio::spawn(pass_on(choice, call.clone(), reply, self.frontend.clone()));
            }
            other => self.show_warnings(other),
        }
    }

    /// Passes on the warnings among the events. Work that has no row shows nothing else.
    pub fn show_warnings(&self, event: ApplyEvent) {
        match event {
            ApplyEvent::Warning(warning) => self.frontend.warn(warning),
            ApplyEvent::Recorded { alarms } => self.warn_of_undo_gaps(alarms),
            ApplyEvent::Output(_) | ApplyEvent::Written(_) | ApplyEvent::Question(..) => {}
        }
    }

    /// A build may lose the same file each time it runs, so each is named once in a session.
    fn warn_of_undo_gaps(&self, mut alarms: Vec<String>) {
        alarms.retain(|alarm| self.session.is_first_warning_of(alarm));
        if !alarms.is_empty() {
            let named = first_and_more(alarms.into_iter(), MAX_ALARMS_NAMED).join(", ");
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

/// Asks the user a question that has come up while a call runs.
async fn pass_on(choice: Choice, call: CallId, reply: oneshot::Sender<String>, frontend: Frontend) {
    if let Some(Answer::Words(answer)) = frontend
        .ask(Some(&call), Topic::Choice(choice), Vec::new())
        .await
    {
        let _ = reply.send(answer);
    }
}
