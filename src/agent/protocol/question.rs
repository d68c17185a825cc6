//! Defines what the agent asks the user, and what they can answer.

use std::sync::{Arc, Mutex, OnceLock};

use tokio::sync::oneshot;

use crate::commit::CommitRequest;
use crate::conversation::CallId;
use crate::effect::{ChangeSet, Choice, Effect, FileDiff};
use crate::tools::Amendment;

/// Something that the agent waits for the user to answer.
#[derive(Debug)]
pub struct Question {
    pub call: Option<CallId>,
    pub topic: Topic,
    /// Why the mode alone did not settle it.
    pub reasons: Vec<String>,
    /// The number of the attempt that asks, if one does.
    pub attempt: Option<usize>,
    reply: oneshot::Sender<Answer>,
}

impl Question {
    /// Returns the question, and where its answer will come.
    pub fn new(
        call: Option<CallId>,
        topic: Topic,
        reasons: Vec<String>,
    ) -> (Self, oneshot::Receiver<Answer>) {
        let (reply, answer) = oneshot::channel();
        (
            Self {
                call,
                topic,
                reasons,
                attempt: None,
                reply,
            },
            answer,
        )
    }

    pub fn answer(self, answer: Answer) {
        // The turn may have been stopped in the meantime.
        let _ = self.reply.send(answer);
    }
}

/// What a question is about.
#[derive(Debug)]
pub enum Topic {
    Effect {
        effect: Effect,
        is_in_stage: bool,
        /// The errors that a language server says the change would introduce. A slow server fills
        /// them in while the question is open.
        errors: Arc<Mutex<Vec<String>>>,
        /// The rule that [`Answer::Always`] would add.
        always: Option<String>,
        /// The changes that later calls of the same answer propose. [`Answer::All`] covers these
        /// and no others.
        following: Vec<Arc<ChangeSet>>,
    },
    /// A running command waits to reach these hosts.
    Hosts {
        hosts: Vec<String>,
        command: String,
    },
    Choice(Choice),
    Pick(Pick),
    Commit(CommitQuestion),
    /// The turn looks stuck or has run long.
    GoOn,
}

impl Topic {
    /// All that there is to consent to, except the diffs of a change.
    pub fn about_effect(effect: &Effect, is_in_stage: bool) -> String {
        match effect {
            Effect::Run(_) | Effect::Rerun(_) if is_in_stage => format!(
                "{}\n\nThis runs in the stage, even outside the sandbox, and not in your project.",
                effect.detail()
            ),
            _ => effect.detail(),
        }
    }

    /// Two attempts ask the same if this is equal. It is `None` where they never do.
    pub fn identity(&self) -> Option<String> {
        match self {
            Self::Effect {
                effect: Effect::Change(_),
                ..
            }
            | Self::Pick(_)
            | Self::Commit(_) => None,
            Self::Effect { effect, .. } => {
                Some(format!("{}\n{}", effect.question(), effect.detail()))
            }
            Self::Hosts { hosts, .. } => Some(hosts.join(" ")),
            Self::Choice(choice) => Some(choice.to_string()),
            Self::GoOn => Some(String::new()),
        }
    }

    /// What the user is asked about hosts, and all that there is to consent to.
    pub fn about_hosts(hosts: &[String], command: &str) -> (&'static str, String) {
        let question = match hosts {
            [_] => "Approve reaching this host?",
            _ => "Approve reaching these hosts?",
        };
        (
            question,
            format!(
                "{}\n\nThis command waits for that:\n{command}",
                hosts.join("\n")
            ),
        )
    }
}

/// A commit that waits for its message.
#[derive(Debug)]
pub struct CommitQuestion {
    pub branch: String,
    pub files: Vec<FileDiff>,
    /// The model's draft comes while the question is open.
    pub draft: Arc<OnceLock<String>>,
    /// There is one if git may ask for a passphrase. It needs the terminal until this has closed.
    pub terminal_loan: Option<oneshot::Receiver<()>>,
}

/// A list to choose from, which the user has asked for.
#[derive(Clone, Debug, Default)]
pub struct Pick {
    pub title: String,
    pub items: Vec<Item>,
    /// Typed text that fits no item is an answer too.
    pub open: bool,
    pub secret: bool,
    /// The list starts at the item with this value, so that Enter alone changes nothing.
    pub in_use: Option<String>,
    /// Each of these is a letter to press with Ctrl, and what that does to the item.
    pub actions: Vec<(char, &'static str)>,
}

impl Pick {
    pub fn closed(title: &str, items: Vec<Item>) -> Self {
        Self {
            title: title.into(),
            items,
            ..Self::default()
        }
    }

    /// Marks the item with this value.
    pub fn with_in_use(mut self, value: &str) -> Self {
        if let Some(item) = self.items.iter_mut().find(|item| item.value == value) {
            item.detail = format!("in use  {}", item.detail).trim_end().into();
        }
        self.in_use = Some(value.into());
        self
    }

    pub fn open(title: &str, items: Vec<Item>) -> Self {
        Self {
            open: true,
            ..Self::closed(title, items)
        }
    }
}

/// One row of a [`Pick`].
#[derive(Clone, Debug, Default)]
pub struct Item {
    /// This is the answer if the item is chosen.
    pub value: String,
    pub label: String,
    pub detail: String,
    pub preview: String,
}

impl Item {
    pub fn new(value: &str, detail: impl Into<String>) -> Self {
        Self {
            value: value.into(),
            label: value.into(),
            detail: detail.into(),
            preview: String::new(),
        }
    }
}

/// What the user says to a question.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Yes,
    Always,
    /// The user allows these hosts in every project.
    Everywhere,
    /// The user says yes to a blocked command, and has it run outside the sandbox.
    Outside,
    /// The user says yes, and to the following changes that were shown too.
    All,
    /// The user says yes to their own version of some of the files.
    Amended(Vec<Amendment>),
    /// The user has chosen one of a list's actions, on this item.
    Act(char, String),
    Commit(CommitRequest),
    No,
    /// This is the answer to a choice, or a rejection with a note.
    Words(String),
    /// There is nobody to ask. A dropped question answers this.
    Nobody,
}
