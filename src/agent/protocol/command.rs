//! Defines what a front end can ask of the agent.

use std::path::PathBuf;
use std::sync::Arc;

use crate::attempts::Lineup;
use crate::commit::CommitRequest;
use crate::config::{Effort, Mode};
use crate::conversation::{Prompt, StageId};
use crate::effect::JobAction;
use crate::session::Progress;
use crate::stage::{Choices, StagedChanges, Taken};
use crate::text::lines::Lines;

/// One thing for the agent to do. Each but `Reload`, `Replay` and `Quit` ends with an `Ended`
/// event.
#[derive(Debug)]
pub enum Command {
    /// Runs a turn for a script. Only the `@` mentions in `argument`, which is a part of the
    /// prompt, are attached, and only from inside the project.
    Scripted {
        prompt: Prompt,
        argument: String,
    },
    /// Runs a turn, with the prompt's `@` mentions attached.
    Typed(Prompt),
    /// Runs the user's own command, whose output the model gets to see.
    Shell {
        line: String,
        place: ShellPlace,
    },
    /// Runs a turn in the stage, with the user's comments on a review as its prompt.
    Revise(String),
    /// Goes on with a turn that failed.
    Retry,
    Attempts(AttemptsCommand),
    /// Goes on with a turn that another process has handed over, or shows what a detached one has come to.
    Rejoin,
    Review(ReviewTarget),
    Quick(QuickCommand),
    Export(Option<String>),
    /// Makes sure of a model, and plays the demo if this is one.
    Welcome,
    /// Guides the user to a provider and a model, even if there is one.
    SetUp(SetUp),

    /// Compacts the conversation, with a summary that dwells on this.
    Compact(String),
    /// Reconnects the MCP server of this name, or with an empty name those that have failed.
    Reconnect(String),
    /// Commits the last turn's changes, or the session's.
    Commit(Extent),
    Undo,
    Redo,
    Rewind,
    Fork,
    Stage(StageCommand),
    Check(CheckChoice),
    NewSession,
    Resume(Option<String>),
    Reload,
    /// Tells of the open session again, from its start.
    Replay,
    Quit,
}

impl Command {
    /// Returns `None` unless the line starts with `!`, or with `!!`.
    pub fn shell(typed: &str) -> Option<Self> {
        let (line, place) = match typed.strip_prefix("!!") {
            Some(line) => (line, ShellPlace::Project),
            None => (typed.strip_prefix('!')?, ShellPlace::WithTheChanges),
        };
        Some(Self::Shell {
            line: line.trim().into(),
            place,
        })
    }
}

/// What the user does about several attempts at one task. Attempts are named by their numbers.
#[derive(Debug)]
pub enum AttemptsCommand {
    /// There is an `argument` if a script has given the prompt, as in [`Command::Scripted`].
    Start {
        lineup: Lineup,
        prompt: Prompt,
        argument: Option<String>,
    },
    /// Adds attempts at the last task. With no lineup, the user is asked for one.
    TryAgain(Option<Lineup>),
    /// Ranks the attempts that have just run, and makes the best one the session's own.
    Conclude,
    /// Makes this one the session's own.
    Show(usize),
    /// Shows how the session's own differs from this one.
    Compare(usize),
}

/// A command that can run beside a turn, because it adds nothing to the conversation.
#[derive(Debug)]
pub enum QuickCommand {
    Changes(Extent),
    Context,
    Status,
    SideQuestion(String),
    Rename(String),
    /// Switches to this model, or offers a list.
    Model(Option<String>),
    Effort(Option<Effort>),
    /// Saves this theme in the configuration.
    Theme(String),
    Job(JobAction),
    Servers,
    /// Lists the rules, after revoking the one named.
    Rules {
        revoke: Option<String>,
    },
    /// Stores the choices of the open review.
    KeepChoices(StageId, Box<Choices>),
    /// Runs the `notify` hooks.
    Notify(Notification),
    Secrets,
    /// Stops masking one value, which is given by its name or its whole mask.
    ReleaseSecret(String),
}

/// What a detached turn has to tell the user.
#[derive(Debug)]
pub struct Notification {
    /// This is `None` while a question waits.
    pub end: Option<Progress>,
    pub message: String,
}

/// Where the user's own command runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShellPlace {
    /// This is the stage in stage mode, while anything is staged, and else the project.
    WithTheChanges,
    Project,
}

/// What `/review` looks at.
#[derive(Debug)]
pub enum ReviewTarget {
    /// This is the stage if it has changes, and else the working tree.
    Likeliest,
    Stage,
    WorkingTree,
    SinceBranch(String),
}

impl ReviewTarget {
    /// Reads the argument of `/review`.
    pub fn named(argument: &str) -> Self {
        match argument {
            "" => Self::Likeliest,
            "stage" => Self::Stage,
            "git" => Self::WorkingTree,
            base => Self::SinceBranch(base.into()),
        }
    }
}

/// Where a set-up begins.
#[derive(Clone, Debug)]
pub enum SetUp {
    AnyProvider,
    /// It begins with a sign-in, to this provider or to one that the user picks.
    SignIn(Option<String>),
}

/// What the user does with the session's stage.
#[derive(Debug)]
pub enum StageCommand {
    /// This records what a command wrote right before a kill.
    Look,
    /// This opens the view, for `redraft stage run`.
    Open,
    Review,
    /// Applies these files of a review. A conflict may lead to a turn that resolves it.
    Apply {
        staged: Arc<StagedChanges>,
        taken: Vec<Taken>,
        checks: ChecksAtApply,
        /// The user is asked for the commit's message.
        commits: bool,
    },
    /// Applies these paths, or with none all, and asks nothing.
    ApplyPaths {
        paths: Vec<PathBuf>,
        skips_checks: bool,
        commit: Option<CommitRequest>,
    },
    /// Changes what is staged, while its review stays open.
    Change(Arc<StagedChanges>, StageChange),
    /// Has the model make its changes again where they conflict with the user's.
    HandOverConflicts,
    Discard,
    /// Asks before it leaves staged changes for this mode.
    SwitchTo(Mode),
}

/// What an apply from a review still has to do about the checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChecksAtApply {
    /// They run unless their verdict is still true.
    Confirm,
    Skip,
    /// They have just found nothing new, in a project that changes during every run.
    TakeLastRun,
}

/// A change of the user's to the files of a review, which are named by their places in it.
#[derive(Debug)]
pub enum StageChange {
    Edit { file: usize, text: Arc<Lines> },
    Drop(Vec<usize>),
    Resolve { file: usize, resolution: Resolution },
}

/// What takes the place of a conflict.
#[derive(Debug)]
pub enum Resolution {
    UsersFile,
    AgentsFile,
    /// This was made from the user's version that the review showed.
    Text(Arc<Lines>),
}

/// What `/check` does.
#[derive(Debug)]
pub enum CheckChoice {
    Show,
    /// These become the project's checks. With none, checks are off.
    Set(Vec<String>),
    /// The configuration and the project's files decide again.
    Forget,
}

impl CheckChoice {
    /// Reads the argument of `/check`.
    pub fn named(argument: &str) -> Self {
        match argument {
            "" => Self::Show,
            "auto" => Self::Forget,
            "off" => Self::Set(Vec::new()),
            command => Self::Set(vec![command.into()]),
        }
    }
}

/// What `/diff` shows, or `/commit` takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    LastTurn,
    Session,
    WorkingTree,
}
