//! What passes between the agent and a front end.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;

use crate::config::{Effort, Keys, Ui};
use crate::conversation::effect::{Choice, Effect, FileChange, JobAction, Preview};
use crate::conversation::{CallId, Message, Prompt, Usage};
use crate::session::PromptHistory;
use crate::text::diff::Diff;
pub use crate::tools::rework::Amendment;
use crate::workspace::Workspace;

#[derive(Debug)]
pub enum Command {
    Prompt(Prompt),
    /// A prompt whose `@` mentions are to be attached.
    Typed(Prompt),
    /// The user's own command, whose output the model gets to see.
    Shell(String),
    Rename(String),
    Export(Option<String>),
    /// Makes sure of a model, and plays the demo if this is one.
    Begin,
    SetUp,
    Model(Option<String>),
    Effort(Option<Effort>),
    Context,
    /// With what the summary should dwell on.
    Compact(String),
    /// Lists the MCP servers, after reconnecting the one named, or with no name those that have failed.
    Servers {
        reconnect: Option<String>,
    },
    Undo,
    Redo,
    Rewind,
    Fork,
    Changes {
        whole_session: bool,
    },
    NewSession,
    Resume(Option<String>),
    Reload,
    /// Tells of the open session again, from its start.
    Replay,
    Job(JobAction),
    /// Lists the rules, after revoking the one named.
    Rules {
        revoke: Option<String>,
    },
    Quit,
}

#[derive(Debug)]
pub enum Event {
    /// Everything shown so far gives way to this session.
    Opened {
        /// `None` for one that is not kept.
        session: Option<String>,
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
    Preview(CallId, Preview),
    /// The call has no preview any more. That is no error: the real attempt decides.
    PreviewFailed(CallId),
    /// The newest lines from a running call.
    Output(CallId, String),
    /// The call's change is on disk.
    Written(CallId, Arc<FileChange>),
    Ask(Question),
    /// Files to look through. One that is binary, or no longer kept, has no diff.
    Changes {
        title: String,
        files: Vec<(String, Option<Arc<Diff>>)>,
    },
    /// Text for the user to go on from.
    Compose(String),
    /// What is being waited for, until the next event of the answer.
    Activity(&'static str),
    /// What streamed since the last message is void.
    Void,
    /// The request is made again after `wait`.
    Retry {
        message: String,
        attempt: u32,
        of: u32,
        wait: Duration,
    },
    Notice(String),
    Warning(String),
    /// Why messages are not on disk, or `None` once they all are again.
    Unsaved(Option<String>),
    /// Ends each command but `Reload`, `Replay` and `Quit`.
    Ended {
        ending: Ending,
        usage: Usage,
    },
    /// The last event.
    Closed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    Interrupted,
    Failed(String),
    /// Nothing was tried: the flags or the configuration have to change first.
    Unusable(String),
}

#[derive(Clone, Debug, Default)]
pub struct StatusInfo {
    pub model: String,
    pub effort: Option<Effort>,
    pub tokens: u64,
    pub window: Option<u64>,
    pub cost_usd: Option<f64>,
    pub banner: Option<String>,
    pub branch: Option<String>,
}

/// What an interface needs of the configuration and the project.
#[derive(Debug)]
pub struct UiConfig {
    pub ui: Ui,
    pub keys: BTreeMap<String, Keys>,
    pub themes: PathBuf,
    /// For nameless files. The system's temporary folder may be memory.
    pub scratch: PathBuf,
    pub workspace: Arc<Workspace>,
    pub prompts: PromptHistory,
    /// The user's own slash commands, each with its help.
    pub commands: Vec<(String, String)>,
    /// What can follow `@` beside a path.
    pub resources: Vec<String>,
}

#[derive(Debug)]
pub struct Question {
    pub call: Option<CallId>,
    pub topic: Topic,
    /// Why the mode alone did not settle it.
    pub reasons: Vec<String>,
    pub(super) reply: oneshot::Sender<Answer>,
}

#[derive(Debug)]
pub enum Topic {
    /// `always` is the rule that such an answer would add.
    Effect {
        effect: Effect,
        always: Option<String>,
        /// This file change, and those after it in the same answer.
        waiting: Vec<(CallId, String)>,
    },
    Choice(Choice),
    Pick(Pick),
    /// The turn looks stuck or has run long.
    GoOn,
}

/// A list to choose from, which the user has asked for.
#[derive(Clone, Debug, Default)]
pub struct Pick {
    pub title: String,
    pub items: Vec<Item>,
    /// Typed text that fits no item is an answer too.
    pub open: bool,
    pub secret: bool,
    /// Each is a letter to press with Ctrl, and what that does to the item.
    pub actions: Vec<(char, &'static str)>,
}

impl Pick {
    pub fn closed(title: &str, items: Vec<Item>) -> Self {
        Self { title: title.into(), items, ..Self::default() }
    }

    pub fn open(title: &str, items: Vec<Item>) -> Self {
        Self { open: true, ..Self::closed(title, items) }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Item {
    pub value: String,
    pub label: String,
    pub detail: String,
    pub preview: String,
}

impl Item {
    pub fn new(value: &str, detail: impl Into<String>) -> Self {
        Self { value: value.into(), label: value.into(), detail: detail.into(), preview: String::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Yes,
    Always,
    /// Yes, and to the answer's other file changes too.
    All,
    Amended(Amendment),
    /// One of a list's actions, on this item.
    Act(char, String),
    No,
    /// The answer to a choice, or a rejection with a note.
    Words(String),
    /// There is nobody to ask. A dropped question answers this.
    Nobody,
}

impl Question {
    pub fn answer(self, answer: Answer) {
        // The turn may have been stopped in the meantime.
        let _ = self.reply.send(answer);
    }
}

/// A question about a change that nobody waits for the answer to.
#[cfg(any(test, feature = "internals"))]
pub fn asking_about(path: &str, old: &str, new: &str) -> Event {
    use crate::conversation::effect::Location;
    let [old, new] = [old, new].map(|text| Arc::new(crate::text::lines::Lines::new(text.into())));
    let location = Location { real: path.into(), shown: path.into(), inside: true, protected: false };
    let (before, diff) = (Some(Arc::default()), Arc::new(Diff::new(old, new)));
    let change =
        FileChange { location, before, after: Vec::new(), diff, cautions: Vec::new(), remark: None, seen: None };
    let topic = Topic::Effect { effect: Effect::Write(Arc::new(change)), always: None, waiting: Vec::new() };
    Event::Ask(Question { call: None, topic, reasons: Vec::new(), reply: oneshot::channel().0 })
}
