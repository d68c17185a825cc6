//! Gathers what is true of each attempt now.

use std::sync::Arc;
use std::time::Duration;

use crate::check::{CheckReport, Finding, StoredChecks, Verdict};
use crate::config::CheckSettings;
use crate::conversation::StageId;
use crate::project::Project;
use crate::session::{Attempt, Attempts, Progress};
use crate::stage::{StageFolder, StagedChanges};
use crate::text::diff::Counts;
use crate::workspace::Workspace;

/// The attempts that the user can choose from, in the order of their numbers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub rows: Vec<Row>,
}

/// One attempt.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub number: usize,
    pub stage: StageId,
    pub model: String,
    pub progress: Progress,
    pub has_changed: bool,
    pub files: usize,
    pub counts: Counts,
    /// The verdict of its last checks. A stale one still orders the rows, and is never shown.
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    /// It or the project has changed since the checks that this row tells of.
    pub is_stale: bool,
    /// It has been checked, but has not been tried on the others' tests as it is now.
    pub lacks_cross_check: bool,
    /// How many of the others' tests failed on it, when any last ran.
    pub fails_of_others: Option<usize>,
    pub cost_usd: Option<f64>,
    pub time: Duration,
}

impl Table {
    /// The session may be in use elsewhere. A stage that cannot be read counts as empty. This blocks.
    pub fn load(
        project: &Project,
        session: &str,
        settings: &CheckSettings,
        workspace: &Arc<Workspace>,
    ) -> Self {
        let attempts = Attempts::of(project, session);
        let mut rows = Vec::new();
        for (index, attempt) in attempts.kept().enumerate() {
            let folder = StageFolder::of(project, session, attempt.stage);
            let staged = StagedChanges::stored(&folder, Arc::clone(workspace)).unwrap_or_default();
            let stored = StoredChecks::of(project, session, attempt.stage);
            let report = stored.report_on(&staged, settings, project, workspace);
            let is_current = report.is_some();
            let report = report.or_else(|| stored.newest_report());
            let is_stale = !is_current && report.is_some();
            let report = report.unwrap_or_default();
            let is_cross_checked = attempts
                .cross_checked
                .iter()
                .any(|subject| Some(subject) == report.subject.as_ref());
            let mut row = Row::new(index + 1, attempt, &staged, report);
            row.is_stale = is_stale && row.has_changed;
            row.lacks_cross_check = !is_cross_checked
                && row.has_changed
                && row.progress == Progress::Finished
                && row.verdict != Verdict::Unchecked;
            rows.push(row);
        }
        Self { rows }
    }

    /// Like [`Self::load`], if there is anything to choose beside this stage.
    pub fn beside(
        stage: &StageFolder,
        project: &Project,
        settings: &CheckSettings,
        workspace: &Arc<Workspace>,
    ) -> Option<Self> {
        Attempts::of(project, stage.session())
            .kept_beside(stage.id())
            .next()?;
        let table = Self::load(project, stage.session(), settings, workspace);
        let is_other = |row: &Row| row.stage != stage.id() && row.has_changed;
        table.rows.iter().any(is_other).then_some(table)
    }

    /// An error names the numbers that there are.
    pub fn row_with_number(&self, number: usize) -> Result<&Row, String> {
        let row = self.rows.iter().find(|row| row.number == number);
        row.ok_or_else(|| match self.rows.len() {
            0 | 1 => format!("there is no attempt {number}: this session has none to choose from"),
            last => format!("there is no attempt {number}; choose one from 1 to {last}"),
        })
    }

    pub fn row_of(&self, stage: StageId) -> Option<&Row> {
        self.rows.iter().find(|row| row.stage == stage)
    }

    /// Whether nothing is left to run before the order can be trusted.
    pub fn is_complete(&self) -> bool {
        self.rows.iter().all(|row| {
            row.progress == Progress::Finished && !row.is_stale && !row.lacks_cross_check
        })
    }

    pub fn has_several_models(&self) -> bool {
        self.rows.iter().any(|row| row.model != self.rows[0].model)
    }
}

impl Row {
    pub fn present_verdict(&self) -> Verdict {
        if self.is_stale {
            Verdict::Unchecked
        } else {
            self.verdict
        }
    }

    fn new(number: usize, attempt: &Attempt, staged: &StagedChanges, report: CheckReport) -> Self {
        let was_cut_off = attempt.progress == Progress::Begun;
        // Half a change often passes the tests, which says nothing of the task.
        let verdict = match (&attempt.progress, report.verdict) {
            (Progress::Finished, verdict) | (_, verdict @ Verdict::Failed) => verdict,
            _ => Verdict::Unchecked,
        };
        Self {
            number,
            stage: attempt.stage,
            model: attempt.model.clone(),
            progress: attempt.progress.clone(),
            has_changed: (attempt.has_changed || was_cut_off) && !staged.files.is_empty(),
            files: staged.files.len(),
            counts: staged.counts(),
            verdict,
            fails_of_others: attempt.fails_of_others,
            lacks_cross_check: false,
            findings: report.findings,
            is_stale: false,
            cost_usd: attempt.usage.cost_usd,
            time: attempt.time,
        }
    }
}
