//! Takes what a server says unasked: that a list has changed, how far a call has come, or a
//! question.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::{
    ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction, Implementation,
    ProgressNotificationParam, ProgressToken,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot, watch};

use crate::lock;

/// The result of a call waits this long for the tools that the call has switched on.
const RELISTING_PATIENCE: Duration = Duration::from_secs(5);

/// What a server says while a call runs.
pub enum CallEvent {
    Progress(ProgressToken, String),
    /// The answer goes back as the protocol's result.
    Question(Value, oneshot::Sender<Value>),
}

/// Receives one connection's notifications. Its clones share their state.
#[derive(Clone, Default)]
pub struct Listener {
    /// The number of times that the server has said that a list has changed.
    changes: watch::Sender<u64>,
    /// How many of those the published lists have caught up with.
    listed: watch::Sender<u64>,
    /// The newest call is the last.
    calls: Arc<Mutex<Vec<mpsc::Sender<CallEvent>>>>,
}

impl Listener {
    pub fn note_change(&self) {
        self.changes.send_modify(|changes| *changes += 1);
    }

    /// Waits for a change that is not listed yet, and returns the number of all so far.
    pub async fn next_change(&self) -> u64 {
        let listed = *self.listed.borrow();
        let _ = self
            .changes
            .subscribe()
            .wait_for(|changes| *changes > listed)
            .await;
        *self.changes.borrow()
    }

    pub fn note_listed(&self, changes: u64) {
        self.listed.send_replace(changes);
    }

    pub async fn wait_until_listed(&self) {
        // A notification that came just before a result is handled by a task of its own. Tasks run in
        // the order of their start, so that one is done when this one is.
        let _ = tokio::spawn(async {}).await;
        let changes = *self.changes.borrow();
        let mut listed = self.listed.subscribe();
        let _ = tokio::time::timeout(
            RELISTING_PATIENCE,
            listed.wait_for(|listed| *listed >= changes),
        )
        .await;
    }

    /// A call hears what the server says for as long as it keeps the receiver.
    pub fn follow_call(&self) -> mpsc::Receiver<CallEvent> {
        let (sender, words) = mpsc::channel(64);
        let mut calls = lock(&self.calls);
        calls.retain(|call| !call.is_closed());
        calls.push(sender);
        words
    }
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let capabilities =
            serde_json::from_value(json!({ "elicitation": { "form": {}, "url": {} } }));
        ClientConfig::new(
            capabilities.unwrap_or_default(),
            Implementation::new("redraft", env!("CARGO_PKG_VERSION")),
        )
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.note_change();
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.note_change();
    }

    async fn on_resource_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.note_change();
    }

    async fn on_progress(
        &self,
        progress: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let text = match (progress.message, progress.total) {
            (Some(message), _) => message,
            (None, Some(total)) => format!("{} of {total}", progress.progress),
            (None, None) => progress.progress.to_string(),
        };
        for call in lock(&self.calls).iter() {
            let _ = call.try_send(CallEvent::Progress(
                progress.progress_token.clone(),
                text.clone(),
            ));
        }
    }

    /// A question names no call, so it goes to the newest. With no call running, it is declined.
    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let (reply, answer) = oneshot::channel();
        let newest = lock(&self.calls)
            .iter()
            .rfind(|call| !call.is_closed())
            .cloned();
        let question = CallEvent::Question(json!(request), reply);
        match newest {
            Some(call) => drop(call.send(question).await),
            None => drop(question),
        }
        let result = answer
            .await
            .ok()
            .and_then(|result| serde_json::from_value(result).ok());
        Ok(result.unwrap_or_else(|| ElicitResult::new(ElicitationAction::Decline)))
    }
}
