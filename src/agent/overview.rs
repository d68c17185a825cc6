//! Says what a stored session is doing, and what it has for the user.

use std::time::SystemTime;

use super::env::ProjectConfig;
use super::state::{BackgroundTurn, DetachedTurn};
use crate::attempts::Table;
use crate::check::{StoredChecks, Verdict};
use crate::project::Project;
use crate::session::{Attempts, Progress, SessionStore, Sign};
use crate::stage::{StageFolder, Summary};
use crate::text::count;
use crate::workspace::Workspace;

/// One session, as a listing shows it.
pub struct Overview {
    pub state: TurnState,
    /// How its detached turn has ended, unless the user has been in the session since.
    pub detached_end: Option<Progress>,
    pub staged: Summary,
    /// The verdict on what is staged, or else that of a detached turn. There is none while a turn runs.
    pub verdict: Option<Verdict>,
    /// The number of attempts with changes, where there is a choice.
    pub attempts: usize,
    /// The attempt on which its review opens has not finished.
    is_unfinished: bool,
    limit_ends: Option<SystemTime>,
}

/// Whether a session has a turn, in any process.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnState {
    Working,
    /// The turn has a question.
    Waiting,
    Idle,
}

impl TurnState {
    pub fn of(project: &Project, session: &str) -> Self {
        let signs = SessionStore::of(project).signs_of(session);
        if !signs.is_up(Sign::Working) && !signs.is_up(Sign::Detached) {
            Self::Idle
        } else if signs.is_up(Sign::Waiting) {
            Self::Waiting
        } else {
            Self::Working
        }
    }
}

impl Overview {
    /// Only with the project's `config` is there a verdict. A stage that cannot be read counts as empty.
    /// This blocks.
    pub fn of(project: &Project, session: &str, config: Option<&ProjectConfig>) -> Self {
        let state = TurnState::of(project, session);
        let detached = DetachedTurn::of(project, session).map(|turn| match turn {
            DetachedTurn::InBackground(turn) => turn,
            DetachedTurn::HandedOver(_) => BackgroundTurn::default(),
        });
        let mut overview = Self {
            state,
            detached_end: None,
            staged: Summary::default(),
            verdict: None,
            attempts: 0,
            is_unfinished: false,
            limit_ends: detached.as_ref().and_then(|turn| turn.limit_ends),
        };
        if let Some(turn) = detached.filter(|_| state == TurnState::Idle) {
            overview.verdict = turn.verdict;
            overview.detached_end = Some(match turn.progress {
                Progress::Begun => Progress::Stopped,
                progress => progress,
            });
        }
        let mut stage = StageFolder::of_session(project, session);
        let config = config.filter(|_| state == TurnState::Idle);
        if let Some(config) = config {
            stage = overview.add_attempts(stage, project, config);
        }
        if stage.exists()
            && let Ok(workspace) = Workspace::new(project.root().into(), &[])
        {
            overview.staged = Summary::count(&stage, workspace.into()).unwrap_or_default();
        }
        if let Some(config) = config.filter(|_| overview.staged.files > 0) {
            let stored = StoredChecks::of(project, session, stage.id());
            let report =
                stored.report_on_stored(&stage, &config.settings.check, project, &config.workspace);
            overview.verdict = Some(report.unwrap_or_default().verdict);
        }
        overview
    }

    /// Returns the stage on which the session will open. After a kill, that may be another than `newest`.
    fn add_attempts(
        &mut self,
        newest: StageFolder,
        project: &Project,
        config: &ProjectConfig,
    ) -> StageFolder {
        let Some(table) =
            Table::beside(&newest, project, &config.settings.check, &config.workspace)
        else {
            return newest;
        };
        self.attempts = table.rows.iter().filter(|row| row.has_changed).count();
        let chosen = if Attempts::of(project, newest.session()).are_running {
            table.best()
        } else {
            table.row_of(newest.id())
        };
        let Some(chosen) = chosen else { return newest };
        self.is_unfinished = chosen.progress != Progress::Finished;
        StageFolder::of(project, newest.session(), chosen.stage)
    }

    /// A few words, such as "ready for review · 2 files staged · checks passed". They may be none.
    pub fn words(&self) -> String {
        let has_changes = self.staged.files > 0 || self.attempts > 0;
        let mut facts: Vec<String> = Vec::new();
        match (self.state, &self.detached_end, self.limit_ends) {
            (TurnState::Working, _, Some(end)) => {
                facts.push(format!("at a usage limit until {}", day_and_time(end)))
            }
            (TurnState::Working, ..) => facts.push("working".into()),
            (TurnState::Waiting, ..) => facts.push("waiting for your answer".into()),
            (_, Some(Progress::Failed(_)), _) => facts.push("failed".into()),
            (_, Some(Progress::Stopped), _) => facts.push("stopped".into()),
            _ if self.is_unfinished => facts.push("unfinished".into()),
            _ if has_changes => facts.push("ready for review".into()),
            (_, Some(_), _) => facts.push("done".into()),
            (TurnState::Idle, None, _) => {}
        }
        if self.attempts > 0 {
            facts.push(count(self.attempts, "attempt"));
        }
        if self.staged.files > 0 {
            facts.push(format!("{} staged", count(self.staged.files, "file")));
        }
        facts.extend(self.verdict.map(|verdict| verdict.words().to_lowercase()));
        facts.join(" · ")
    }
}

fn day_and_time(time: SystemTime) -> String {
    let time = jiff::Timestamp::try_from(time).unwrap_or_default();
    time.to_zoned_datetime(jiff::tz::TimeZone::system())
        .strftime("%a %H:%M")
        .to_string()
}

/// One line on the project's detached turns, but for the session `open`. It tells of an end only once.
/// This blocks.
pub fn take_news_of_detached_turns(
    project: &Project,
    open: &str,
    config: &ProjectConfig,
) -> Option<String> {
    let mut sessions = Vec::new();
    for session in DetachedTurn::sessions_in(project) {
        match DetachedTurn::of(project, &session) {
            _ if session == open => continue,
            None | Some(DetachedTurn::InBackground(BackgroundTurn { is_told: true, .. })) => {
                continue;
            }
            Some(DetachedTurn::InBackground(mut ended))
                if TurnState::of(project, &session) == TurnState::Idle =>
            {
                ended.is_told = true;
                // If this is not stored, the user is only told again.
                let _ = DetachedTurn::InBackground(ended).store(project, &session);
            }
            Some(_) => {}
        }
        sessions.push(session);
    }
    let words = |session: &String| Overview::of(project, session, Some(config)).words();
    match &sessions[..] {
        [] => None,
        [session] => Some(format!(
            "A detached turn: {}. /resume opens it.",
            words(session)
        )),
        _ => Some(format!(
            "{}: {}. /resume lists them.",
            count(sessions.len(), "detached turn"),
            Vec::from_iter(sessions.iter().rev().map(words)).join("; ")
        )),
    }
}
