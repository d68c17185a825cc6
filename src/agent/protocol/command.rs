//! Defines what a front end can ask of the agent.

use crate::config::Effort;
use crate::conversation::Prompt;
use crate::effect::JobAction;

/// One thing for the agent to do. Each but `Reload`, `Replay` and `Quit` ends with an `Ended`
/// event.
#[derive(Debug)]
pub enum Command {
    /// Runs a turn with the prompt as it is, which suits one from a script or an editor.
    Prompt(Prompt),
    /// Runs a turn, with the prompt's `@` mentions attached.
    Typed(Prompt),
    /// Runs the user's own command, whose output the model gets to see.
    Shell(String),
    Rename(String),
    Export(Option<String>),
    /// Makes sure of a model, and plays the demo if this is one.
    Welcome,
    /// Guides the user to a provider and a model, even if there is one.
    SetUp,
    Model(Option<String>),
    Effort(Option<Effort>),
    Context,
    /// Compacts the conversation, with a summary that dwells on this.
    Compact(String),
    /// Lists the MCP servers, after reconnecting the one named, or with an empty name those that
    /// have failed.
    Servers {
        reconnect: Option<String>,
    },
    Undo,
    Redo,
    Rewind,
    Fork,
    Changes(Extent),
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

/// How far back `/diff` looks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    LastTurn,
    Session,
}
