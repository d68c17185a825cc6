//! Side effects as data: what is shown for approval is the value that is applied.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use url::Url;

use super::{Digest, Seen};
use crate::text::diff::Diff;
use crate::text::file::TextFile;
use crate::text::lines::Lines;

#[derive(Clone, Debug)]
pub enum Effect {
    Write(Arc<FileChange>),
    /// Lets a reading tool look at one place outside the project.
    ReadOutside(Location),
    Run(Arc<Run>),
    /// Once more and outside the sandbox, which seems to have blocked it with this output.
    RunOutside(Arc<Run>, String),
    Job(JobAction),
    Fetch(Fetch),
    Remote(RemoteCall),
}

impl Effect {
    pub fn question(&self) -> &'static str {
        match self {
            Self::Write(_) => "Approve this change?",
            Self::ReadOutside(_) => "Approve reading this?",
            Self::Run(run) if run.background => "Approve running this in the background?",
            Self::Run(_) | Self::Job(_) => "Approve running this?",
            Self::RunOutside(..) => "Approve running it again, outside the sandbox?",
            Self::Fetch(_) => "Approve fetching from this site?",
            Self::Remote(_) => "Approve calling this tool?",
        }
    }

    /// All that there is to consent to, except a change's diff.
    pub fn detail(&self) -> String {
        match self {
            Self::Write(change) => change.location.shown.clone(),
            Self::ReadOutside(location) => location.shown.clone(),
            Self::Run(run) => run.program.to_string(),
            Self::RunOutside(run, output) => format!("{}\n\nIts output ended:\n{output}", run.program),
            Self::Job(action) => format!("{action:?}"),
            Self::Fetch(fetch) => fetch.url.to_string(),
            Self::Remote(call) => format!("{} on {}\n{:#}", call.tool, call.server, call.arguments),
        }
    }
}

/// A call of an MCP server's tool.
#[derive(Clone, Debug)]
pub struct RemoteCall {
    /// As the model knows it.
    pub name: String,
    pub server: String,
    pub tool: String,
    pub arguments: serde_json::Value,
}

/// A path with every link in it followed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub real: PathBuf,
    /// Relative to the project if it is inside, and absolute otherwise.
    pub shown: String,
    pub inside: bool,
    /// Writing here could run code later, or change what the model may do.
    pub protected: bool,
}

#[derive(Debug)]
pub struct FileChange {
    pub location: Location,
    /// `None` when the file does not exist.
    pub before: Option<Arc<TextFile>>,
    pub after: Vec<u8>,
    pub diff: Arc<Diff>,
    /// Reasons to ask even where edits are allowed.
    pub cautions: Vec<Caution>,
    pub remark: Option<Remark>,
    /// What the model knows of the file once this is applied.
    pub seen: Option<Seen>,
}

/// How a change came to differ from what the model sent.
#[derive(Clone, Debug)]
pub struct Remark {
    pub label: &'static str,
    pub for_model: String,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Caution {
    #[error("it is outside the project")]
    Outside,
    #[error("the path is protected")]
    Protected,
    #[error("it replaces a file that the model has not read")]
    Unread,
    #[error("it empties the file")]
    Emptied,
    #[error("the file changed while you were looking, so this is now merged with that")]
    Merged,
    #[error("it drops {1} lines behind the comment \"{0}\"")]
    Placeholder(String, usize),
}

/// More of a file change that is still streaming. It can be shown, and nothing else.
#[derive(Clone, Debug)]
pub struct Preview {
    pub path: String,
    pub old: Arc<Lines>,
    /// How many bytes of the new text so far still stand. `text` follows them.
    pub keep: usize,
    pub text: String,
}

#[derive(Debug)]
pub struct Run {
    pub program: Program,
    pub timeout: Option<Duration>,
    pub background: bool,
}

#[derive(Debug)]
pub enum Program {
    Shell(String),
    /// `pinned` files must still have that content when it runs.
    Tool {
        name: String,
        command: Vec<OsString>,
        pinned: Vec<(PathBuf, Digest)>,
        input: String,
    },
}

impl std::fmt::Display for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Shell(command) => f.write_str(command),
            Self::Tool { name, command, input, .. } => {
                write!(f, "{name}: {}\n{input}", command.join(" ".as_ref()).display())
            }
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum JobAction {
    List,
    Read(usize),
    Stop(usize),
}

#[derive(Clone, Debug)]
pub struct Fetch {
    pub url: Url,
    pub first_line: usize,
    /// How many led here.
    pub redirects: u8,
}

/// A question of the model's own.
#[derive(Clone, Debug)]
pub struct Choice {
    pub question: String,
    pub choices: Vec<String>,
}
