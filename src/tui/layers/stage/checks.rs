//! Holds what a review knows of its checks, and decides what `y` and `g` do about them.

use std::sync::Arc;

use tokio::sync::watch;

use crate::agent::{CheckState, ChecksAtApply, Selection};
use crate::check::{CheckReport, Verdict};
use crate::stage::{StagedChanges, Taken};

/// The checks of what is taken.
pub struct ReviewChecks {
    staged: Arc<StagedChanges>,
    taken: Vec<Taken>,
    /// The agent stops checking a selection when this is dropped.
    state: watch::Receiver<CheckState>,
    /// This is the last report that the user could read.
    seen: Option<Arc<CheckReport>>,
    /// The user has asked for this once, and it has not been done yet.
    pub asked: Option<Destination>,
}

/// Where the taken changes are to go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Destination {
    Apply,
    Commit,
}

/// What follows from `y` or `g`, or from news after it.
pub enum NextStep {
    Land {
        destination: Destination,
        checks: ChecksAtApply,
    },
    Run(Selection),
    Wait,
}

impl ReviewChecks {
    /// The agent has to be sent the selection.
    pub fn new(
        staged: Arc<StagedChanges>,
        taken: Vec<Taken>,
        report: Option<Arc<CheckReport>>,
    ) -> (Self, Selection) {
        let first = report.clone().map_or(CheckState::Running, CheckState::Done);
        let (sender, state) = watch::channel(first);
        let checks = Self {
            staged,
            taken,
            state,
            seen: report,
            asked: None,
        };
        let selection = checks.selection(sender, false);
        (checks, selection)
    }

    pub fn state(&self) -> CheckState {
        self.state.borrow().clone()
    }

    pub fn report(&self) -> Option<Arc<CheckReport>> {
        match self.state() {
            CheckState::Done(report) => Some(report),
            CheckState::Running | CheckState::Stale => None,
        }
    }

    /// The verdict goes at once if other bytes are taken now.
    pub fn follow(&mut self, taken: &[Taken]) -> Option<Selection> {
        if taken == self.taken {
            return None;
        }
        self.taken = taken.to_vec();
        self.asked = None;
        Some(self.start_over(false))
    }

    pub fn run_again(&mut self) -> Selection {
        self.start_over(true)
    }

    /// A second press of the same key goes on, whatever the checks say.
    pub fn on_apply_or_commit_key(&mut self, destination: Destination) -> NextStep {
        if self.asked.replace(destination) == Some(destination) {
            return NextStep::Land {
                destination,
                checks: ChecksAtApply::Skip,
            };
        }
        match self.state() {
            CheckState::Running => NextStep::Wait,
            CheckState::Stale => NextStep::Run(self.run_again()),
            CheckState::Done(report) if report.verdict == Verdict::Failed => NextStep::Wait,
            CheckState::Done(report) if report.verdict == Verdict::Unchecked => NextStep::Land {
                destination,
                checks: ChecksAtApply::Skip,
            },
            CheckState::Done(report) if report.is_outdated => NextStep::Run(self.run_again()),
            CheckState::Done(_) => NextStep::Land {
                destination,
                checks: ChecksAtApply::Confirm,
            },
        }
    }

    /// An apply that waits for the checks goes on only if they have no bad news.
    pub fn on_state_changed(&mut self) -> NextStep {
        let earlier = self.seen.clone();
        let report = match self.state() {
            CheckState::Done(report) => Arc::clone(self.seen.insert(report)),
            CheckState::Stale if self.asked.is_some() => return NextStep::Run(self.run_again()),
            CheckState::Running | CheckState::Stale => return NextStep::Wait,
        };
        let asked = self.asked.take();
        let was_seen = |finding| {
            earlier
                .iter()
                .any(|earlier| earlier.findings.contains(finding))
        };
        let is_good = match report.verdict {
            Verdict::Passed => true,
            Verdict::StillFailing => earlier
                .as_ref()
                .is_some_and(|earlier| earlier.verdict == report.verdict),
            Verdict::Unchecked => !report.has_check(),
            Verdict::Failed => false,
        };
        let Some(destination) = asked else {
            return NextStep::Wait;
        };
        if !is_good || !report.findings.iter().all(was_seen) {
            return NextStep::Wait;
        }
        let checks = if !report.is_outdated {
            ChecksAtApply::Confirm
        } else if earlier.is_some_and(|earlier| earlier.is_outdated) {
            ChecksAtApply::TakeLastRun
        } else {
            // One save may have outdated this run, so the next one may still hold.
            self.asked = asked;
            return NextStep::Run(self.run_again());
        };
        NextStep::Land {
            destination,
            checks,
        }
    }

    fn start_over(&mut self, is_run_wanted: bool) -> Selection {
        let (sender, state) = watch::channel(CheckState::Running);
        self.state = state;
        self.selection(sender, is_run_wanted)
    }

    fn selection(&self, state: watch::Sender<CheckState>, is_run_wanted: bool) -> Selection {
        Selection {
            staged: Arc::clone(&self.staged),
            taken: self.taken.clone(),
            state,
            is_run_wanted,
            keeps_changing: self.seen.as_ref().is_some_and(|seen| seen.is_outdated),
        }
    }
}
