//! Defines what the agent reports to a front end.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;

use super::question::{Pick, Question};
use super::review::StageReview;
use super::slash::CustomCommand;
use crate::attempts::Table;
use crate::check::CheckReport;
use crate::config::{Effort, Keys, Ui};
use crate::conversation::{CallId, Message, Prompt, Usage};
use crate::effect::{ChangeSet, FileDiff, Preview};
use crate::process::JobCounter;
use crate::provider::UsageLimit;
use crate::session::{Attempt, Progress, PromptHistory, SessionError};
use crate::stage::StageError;
use crate::workspace::Workspace;

/// Something that has happened, for a front end to show.
#[derive(Debug)]
pub enum Event {
    /// Everything shown so far gives way to this session.
    Opened {
        /// This is `None` for a session that is not kept.
        session: Option<String>,
        /// There is one once the session is stored.
        title: Option<String>,
        history: Vec<Arc<Message>>,
    },
    StatusInfo(StatusInfo),
    Configured(Arc<UiConfig>),
    /// A message has joined the conversation. A reply takes the place of what streamed before it.
    Message(Arc<Message>),
    Text(String),
    Reasoning(String),
    /// A call has begun to stream, or its subject has become known.
    Call {
        id: CallId,
        name: String,
        subject: String,
    },
    /// This call of the stored history has no result, since it is still to be carried out.
    CallGoesOn(CallId),
    Preview(CallId, Preview),
    /// The call has no preview any more. That is no error: the real attempt decides.
    PreviewFailed(CallId),
    /// These are the newest lines from a running call.
    Output(CallId, String),
    /// The call's changes are on disk.
    Written(CallId, Arc<ChangeSet>),
    Ask(Question),
    /// The open question has more to show, such as a language server's errors.
    QuestionChanged,
    /// The open question needs no answer any more.
    QuestionWithdrawn,
    /// The agent does not wait for this choice. It is to be sent as the argument of this slash
    /// command.
    Offer {
        pick: Pick,
        command: &'static str,
    },
    /// The turn's prompt is in the conversation.
    TurnBegun,
    /// The turn has stopped here, and another process can go on with it.
    HandedOver,
    /// Some of these attempts run from now on. They are in the order of their numbers.
    AttemptsBegun(Vec<Attempt>),
    /// This has happened in the attempt with this number. `Ended` says that its work is over.
    InAttempt(usize, Box<Event>),
    /// All attempts have ended, and the one with this number is the session's own now.
    AttemptsRanked(Arc<Table>, usize),
    /// The open review's table is this from now on.
    AttemptsChanged(Arc<Table>),
    /// The turn's last answer did not come to its end.
    CutOff(CutOff),
    SideAnswer(SideAnswer),
    /// The last answer fits the schema that it was held to, and is this.
    FittingAnswer(Box<serde_json::value::RawValue>),
    /// A turn in plan mode ends with this answer.
    Plan(String),
    /// The session with this id is in use. A front end that has it open too shows it, and says so.
    ShowSession(String, oneshot::Sender<()>),
    /// The user wants this on their clipboard.
    Copy(String),
    /// The user has asked to look through these files.
    Changes {
        title: String,
        files: Vec<FileDiff>,
    },
    Worktrees(WorktreeStatus),
    Review(StageReview),
    /// A review that is open shows this from now on. With no files, it closes.
    ReviewChanged(StageReview),
    /// This stored session is to be opened beside the present one.
    Forked(String),
    /// The row of this run of a check is over. It has passed, or not.
    CheckRunEnded(CallId, bool),
    /// The checks have come to a verdict.
    Checked(Arc<CheckReport>),
    /// The state of the open review's checks has changed.
    CheckStateChanged,
    /// This says how far some long work has come, or is `None` at its end.
    Progress(Option<String>),
    /// This prompt is not part of the conversation, and the user may want to go on from it.
    ReturnPrompt(Prompt),
    /// The agent waits for this, until the next event of the answer.
    Activity(&'static str),
    /// What has streamed since the last message no longer counts.
    Discard,
    /// The request is made again after `wait`.
    Retry {
        message: String,
        attempt: u32,
        of: u32,
        wait: Duration,
    },
    Notice(String),
    Warning(String),
    /// This says why messages are not on disk, or is `None` once they all are again.
    Unsaved(Option<String>),
    /// A command is over.
    Ended {
        ending: Ending,
        usage: Usage,
    },
    /// No event follows this one.
    Closed,
}

/// What has come of a `/btw`. It is no part of the conversation.
#[derive(Debug)]
pub struct SideAnswer {
    pub question: String,
    /// The error says why there is none.
    pub answer: Result<String, String>,
}

impl SideAnswer {
    /// The answer, or a sentence on its lack.
    pub fn words(&self) -> String {
        match &self.answer {
            Ok(answer) => answer.trim().into(),
            Err(why) => format!("There is no answer: {why}"),
        }
    }
}

/// What kept an answer from its end.
#[derive(Clone, Copy, Debug)]
pub enum CutOff {
    OutputLimit,
    Refused,
}

/// How a command ended. Inside the agent it is also the error by which a command ends early.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    Interrupted,
    Failed(String),
    /// Nothing was tried: the flags or the configuration have to change first.
    Unusable(String),
}

impl Event {
    /// Whether this shows that a request has been answered in any way.
    pub fn ends_wait_for_model(&self) -> bool {
        matches!(
            self,
            Self::Text(_)
                | Self::Reasoning(_)
                | Self::Call { .. }
                | Self::Retry { .. }
                | Self::Ended { .. }
        )
    }
}

impl Ending {
    pub fn failed(why: impl ToString) -> Self {
        Self::Failed(why.to_string())
    }
}

impl From<&Ending> for Progress {
    fn from(ending: &Ending) -> Self {
        match ending {
            Ending::Finished => Self::Finished,
            Ending::Interrupted => Self::Stopped,
            Ending::Failed(why) | Ending::Unusable(why) => Self::Failed(why.clone()),
        }
    }
}

impl From<&Progress> for Ending {
    fn from(progress: &Progress) -> Self {
        match progress {
            Progress::Finished => Self::Finished,
            Progress::Begun | Progress::Stopped => Self::Interrupted,
            Progress::Failed(why) => Self::failed(why),
        }
    }
}

impl From<SessionError> for Ending {
    fn from(error: SessionError) -> Self {
        Self::failed(error)
    }
}

impl From<StageError> for Ending {
    fn from(error: StageError) -> Self {
        match error {
            StageError::Stopped => Self::Interrupted,
            error => Self::failed(error),
        }
    }
}

/// What the session's worktrees hold.
#[derive(Clone, Debug, Default)]
pub struct WorktreeStatus {
    pub staged_files: usize,
    pub conflicts: usize,
    /// A `redraft stage run` is in the stage.
    pub has_visitor: bool,
    /// There is one while the stage is open.
    pub view: Option<Arc<Workspace>>,
    pub jobs: Vec<JobCounter>,
}

impl WorktreeStatus {
    pub fn running_jobs(&self) -> usize {
        self.jobs.iter().map(JobCounter::running).sum()
    }

    /// Whether closing the session would end a program.
    pub fn is_in_use(&self) -> bool {
        self.running_jobs() > 0 || self.has_visitor
    }
}

/// What the status line shows.
#[derive(Clone, Debug, Default)]
pub struct StatusInfo {
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub tokens: u64,
    pub window: Option<u64>,
    pub cost_usd: Option<f64>,
    pub usage_limits: Vec<UsageLimit>,
    pub demo: Option<DemoStatus>,
    /// The name of the project's folder.
    pub folder: String,
    pub branch: Option<String>,
}

impl StatusInfo {
    /// A few words, if a plan or a rate limit is nearly used up.
    pub fn usage_warning(&self) -> Option<String> {
        UsageLimit::warning(&self.usage_limits, jiff::Timestamp::now())
    }
}

/// What the screen says of the demo while that is open.
#[derive(Clone, Debug)]
pub struct DemoStatus {
    pub banner: String,
    /// The user has no model of their own to go on with.
    pub leads_to_setup: bool,
}

/// What an interface needs of the configuration and the project.
#[derive(Debug)]
pub struct UiConfig {
    pub ui: Ui,
    pub keys: BTreeMap<String, Keys>,
    pub themes: PathBuf,
    /// Nameless files go here, because the system's temporary folder may be memory.
    pub scratch: PathBuf,
    pub workspace: Arc<Workspace>,
    pub prompts: PromptHistory,
    /// These win over the built-in commands of their names.
    pub commands: Vec<CustomCommand>,
    /// What can follow `@` beside a path.
    pub resources: Vec<String>,
}
