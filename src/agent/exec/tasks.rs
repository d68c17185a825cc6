//! Defines what the tool runner needs of sub-agents. A sub-agent runs tools itself, so the runner
//! knows it only by this trait.

use tokio::sync::{mpsc, oneshot};

use crate::agent::protocol::Frontend;
use crate::agent::state::Transcript;
use crate::conversation::{CallId, Message, Report, UndoRecord};
use crate::tools::Task;

/// Whoever does the tasks of `delegate` calls.
#[async_trait::async_trait(?Send)]
pub trait TaskRunner {
    /// Does one task. Each change goes to `changes` as it lands, so that undo has it after a crash
    /// too.
    async fn run(&self, call: CallId, task: Task, changes: ChangeSender) -> Report;
}

/// A sub-agent's way to have its changes stored in its parent's session.
#[derive(Clone)]
pub struct ChangeSender(mpsc::UnboundedSender<Sent>);

/// The parent's end of a [`ChangeSender`].
pub struct ChangeReceiver(mpsc::UnboundedReceiver<Sent>);

/// What a sub-agent sends to its parent.
enum Sent {
    Changes(UndoRecord),
    /// This is dropped once all that came before it is stored.
    Flush(oneshot::Sender<()>),
}

pub fn change_channel() -> (ChangeSender, ChangeReceiver) {
    let (sender, receiver) = mpsc::unbounded_channel();
    (ChangeSender(sender), ChangeReceiver(receiver))
}

// Sending cannot fail, because the receiver lasts until every sender is gone.
impl ChangeSender {
    pub fn send(&self, record: UndoRecord) {
        if !record.is_empty() {
            let _ = self.0.send(Sent::Changes(record));
        }
    }

    /// Waits until all that has been sent is stored.
    pub async fn flush(&self) {
        let (done, stored) = oneshot::channel();
        let _ = self.0.send(Sent::Flush(done));
        let _ = stored.await;
    }
}

impl ChangeReceiver {
    /// Stores what comes, until every sender is gone.
    pub async fn record_all(mut self, transcript: &mut Transcript, frontend: &Frontend) {
        while let Some(sent) = self.0.recv().await {
            match sent {
                Sent::Changes(record) => {
                    let id = CallId::random();
                    transcript
                        .record(Message::SubAgentChanges { id, record }, frontend)
                        .await;
                }
                Sent::Flush(done) => drop(done),
            }
        }
    }
}
