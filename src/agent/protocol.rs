//! What passes between the agent and a front end.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;

use crate::conversation::effect::{Choice, Effect, JobAction, Preview};
use crate::conversation::{CallId, Message, Prompt, Usage};

#[derive(Debug)]
pub enum Command {
    Prompt(Prompt),
    NewSession,
    Resume(String),
    Reload,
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
        session: String,
        history: Vec<Arc<Message>>,
    },
    Gauges(Gauges),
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
    Ask(Question),
    /// What streamed since the last message is void, and the request is made again after `wait`.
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
    /// Ends each command but `Reload` and `Quit`.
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
}

#[derive(Clone, Debug, Default)]
pub struct Gauges {
    pub model: String,
}

#[derive(Debug)]
pub struct Question {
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
    },
    Choice(Choice),
    /// The turn looks stuck or has run long.
    GoOn,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Yes,
    Always,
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
