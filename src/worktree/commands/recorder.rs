//! Holds what records one session's commands, and the recordings that no report has taken yet. Every
//! method blocks.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::git_guard::UsersVersions;
use crate::conversation::CallId;
use crate::lock;
use crate::recording::{
    Journal, Logs, RecordContext, Recording, RunningCommand, Scanner, replay_all_but,
};

/// Sub-agents share it, so that no change is recorded twice.
pub struct Recorder {
    pub journal: Journal,
    pub scanner: Mutex<Scanner>,
    pub users_versions: UsersVersions,
    pub logs: Mutex<Logs>,
    /// The real paths that file tools have written.
    pub written: Mutex<BTreeSet<PathBuf>>,
    /// Each sandboxed command holds a copy of this for as long as a scan follows it.
    pub sandboxed_scans: Arc<()>,
    /// The next report takes all of these, so changes are stored in the order in which they were made.
    waiting: Mutex<Vec<Recording>>,
}

/// How the changes of one running command are recorded.
pub enum Method {
    Journal,
    Scan {
        running: RunningCommand,
        sandboxed: Option<Arc<()>>,
    },
}

/// Takes back what a sandboxed command may not leave, and returns the warning for that.
pub type TakeBack<'a> = &'a dyn Fn(&mut Recording) -> Option<String>;

impl Recorder {
    pub fn new() -> Self {
        Self {
            journal: Journal::default(),
            scanner: Mutex::default(),
            users_versions: UsersVersions::from_now(),
            logs: Mutex::default(),
            written: Mutex::default(),
            sandboxed_scans: Arc::default(),
            waiting: Mutex::default(),
        }
    }

    /// Has all that has changed so far wait for a report. Returns the warning of `take_back`.
    pub fn collect(
        &self,
        method: Method,
        context: &RecordContext,
        take_back: TakeBack<'_>,
    ) -> Option<String> {
        let mut waiting = lock(&self.waiting);
        let (mut recording, is_sandboxed) = match method {
            Method::Journal => (self.journal.take(context), true),
            Method::Scan { running, sandboxed } => {
                drop(running);
                (lock(&self.scanner).take(context), sandboxed.is_some())
            }
        };
        let warning = is_sandboxed.then(|| take_back(&mut recording));
        waiting.push(recording);
        warning.flatten()
    }

    /// Also collects what jobs under a scan have changed, and what a kill has kept from being
    /// reported. `stored` are the logs that messages hold.
    pub fn collect_all(
        &self,
        mut stored: Vec<CallId>,
        context: &RecordContext,
        take_back: TakeBack<'_>,
    ) -> Vec<String> {
        let mut warnings = Vec::from_iter(self.collect(Method::Journal, context, take_back));
        self.journal.end_turn();
        let mut waiting = lock(&self.waiting);
        let mut scanner = lock(&self.scanner);
        scanner.recover(context);
        let mut by_jobs = scanner.take(context);
        if Arc::strong_count(&self.sandboxed_scans) > 1 {
            warnings.extend(take_back(&mut by_jobs));
        }
        waiting.push(by_jobs);

        stored.extend(waiting.iter().filter_map(|recording| recording.id.clone()));
        stored.extend(self.journal.live_log());
        let mut replayed = replay_all_but(&stored, context);
        for recording in &mut replayed {
            if recording.is_by_journal {
                warnings.extend(take_back(recording));
            }
        }
        waiting.splice(..0, replayed);
        warnings
    }

    pub fn take_waiting(&self) -> Vec<Recording> {
        std::mem::take(&mut lock(&self.waiting))
    }
}
