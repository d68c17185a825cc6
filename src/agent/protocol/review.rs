//! Defines a stage's review, and how its verdict is kept current while it is open.

use std::sync::Arc;

use tokio::sync::watch;

use crate::attempts::Table;
use crate::check::CheckReport;
use crate::stage::{StagedChanges, Taken};

/// Changes that wait for the user. The agent does not wait with them.
#[derive(Clone, Debug)]
pub struct StageReview {
    pub staged: Arc<StagedChanges>,
    /// There is one if the files that are taken by default have been checked.
    pub report: Option<Arc<CheckReport>>,
    /// There is a table if these changes are one attempt among others.
    pub attempts: Option<Arc<Table>>,
}

impl StageReview {
    pub fn report_for(&self, taken: &[Taken]) -> Option<Arc<CheckReport>> {
        self.report
            .clone()
            .filter(|_| taken == Taken::by_default(&self.staged))
    }
}

/// What is taken in an open review. While it is idle, the agent keeps `state` true of that.
#[derive(Debug)]
pub struct Selection {
    pub staged: Arc<StagedChanges>,
    pub taken: Vec<Taken>,
    /// The agent is done with the selection once the receiver is dropped.
    pub state: watch::Sender<CheckState>,
    /// The user has asked for a run, so it may take long and may ask questions.
    pub is_run_wanted: bool,
    /// The project has changed during the last runs too, so one more is enough.
    pub keeps_changing: bool,
}

/// What is known of the checks of a selection.
#[derive(Clone, Debug)]
pub enum CheckState {
    Running,
    /// They have not run on these bytes, and do not start unasked.
    Stale,
    Done(Arc<CheckReport>),
}
