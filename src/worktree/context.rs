//! Defines what an effect is carried out with, and what comes of it.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::{Notify, oneshot};
use tokio_util::sync::CancellationToken;

use super::Worktree;
use crate::config::{Limits, Settings};
use crate::conversation::{Report, Uncovered, UndoRecord};
use crate::effect::{ChangeSet, Choice, Effect};
use crate::process::HostQuestion;
use crate::recording::Recording;
use crate::workspace::Readable;

/// The limits that an effect runs under, and the way to whoever watches it.
pub struct RunContext<'a> {
    pub settings: &'a Settings,
    /// These are the limits of the settings, tightened for the model in use.
    pub limits: &'a Limits,
    pub stop: &'a CancellationToken,
    /// The user wants the command that is being waited for to go on as a job.
    pub to_background: &'a Notify,
    /// A script runs redraft, so nobody answers a question.
    pub is_unattended: bool,
    /// A job keeps this, since it has news long after the call that started it.
    pub on_event: Arc<dyn Fn(RunEvent) + Send + Sync>,
}

impl RunContext<'_> {
    pub fn emit(&self, event: RunEvent) {
        (self.on_event)(event);
    }

    /// Warns of what undo could not keep, and returns the record for the call's result.
    pub async fn finish_recording(
        &self,
        mut recording: Recording,
        worktree: &Worktree,
    ) -> UndoRecord {
        self.emit(RunEvent::Uncovered(std::mem::take(&mut recording.alarms)));
        let log = recording.id.clone();
        let record = if recording.is_empty() {
            UndoRecord::default()
        } else {
            let worktree = worktree.clone();
            crate::blocking(move || {
                let workspace = worktree.workspace();
                recording.into_record(
                    worktree.id(),
                    workspace.extent().package(),
                    worktree.blobs(),
                )
            })
            .await
        };
        // No message will name the log.
        if let Some(log) = log.filter(|_| record.operations.is_empty()) {
            worktree.logs().remove(&log);
        }
        if worktree.blobs().take_has_evicted_history() {
            self.emit(RunEvent::HistoryEvicted);
        }
        record
    }
}

/// What came of an effect.
pub enum Executed {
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
pub enum RunEvent {
    /// These are the newest lines of a running command.
    Output(String),
    Written(Arc<ChangeSet>),
    /// Undo cannot bring these back.
    Uncovered(Vec<Uncovered>),
    /// The oldest of undo's copies have made room for new ones.
    HistoryEvicted,
    Notice(String),
    Warning(String),
    /// The user is to be asked this. If they give no answer, the sender is dropped.
    Question(Choice, oneshot::Sender<String>),
    Hosts(HostQuestion),
}
