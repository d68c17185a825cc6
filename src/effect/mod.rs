//! Defines side effects as data. What is shown for approval is the value that is applied.

mod change_set;
mod file_change;
mod job;
mod preview;
mod renames;
mod rerun;
mod run;

use std::sync::Arc;

pub use crate::conversation::Caution;
pub use change_set::{ChangeSet, Move};
pub use file_change::{
    ChangeKind, EntryChange, FileChange, FileDiff, FileIdentity, MAX_SHOWN_BYTES, Remark,
};
pub use job::{JobAction, JobInput};
pub use preview::Preview;
pub use renames::{MAX_COMPARED_BYTES, find_renames, moved_along};
pub use rerun::{Block, Opening, Rerun};
pub use run::{Program, Run};
use url::Url;

use crate::text::excerpt;
use crate::workspace::Location;

/// Something that a tool wants done and cannot do itself. `policy` judges it, and `execute` carries
/// it out.
#[derive(Clone, Debug)]
pub enum Effect {
    Change(Arc<ChangeSet>),
    ReadOutside(ReadRequest),
    Run(Arc<Run>),
    Rerun(Rerun),
    Job(JobAction),
    JobInput(JobInput),
    Fetch(Fetch),
    Remote(RemoteCall),
}

impl Effect {
    /// What the user is asked.
    pub fn question(&self) -> &'static str {
        match self {
            Self::Change(changes) if changes.files().len() > 1 => "Approve these changes?",
            Self::Change(_) => "Approve this change?",
            Self::ReadOutside(ReadRequest {
                purpose: ReadPurpose::Look,
                ..
            }) => "Approve reading this?",
            Self::ReadOutside(_) => "Approve reading this, to propose a change?",
            Self::Run(run) if run.background => "Approve running this in the background?",
            Self::Run(_) | Self::Job(_) => "Approve running this?",
            Self::Rerun(rerun) => rerun.question(),
            Self::JobInput(_) => "Approve sending this to the job?",
            Self::Fetch(_) => "Approve fetching from this site?",
            Self::Remote(_) => "Approve calling this tool?",
        }
    }

    /// Whether a yes keeps a blocked command in the sandbox, so that running it outside is a
    /// further choice.
    pub fn has_narrow_way(&self) -> bool {
        matches!(self, Self::Rerun(rerun) if rerun.block.opening.is_some())
    }

    /// All that there is to consent to, except the diffs of a change.
    pub fn detail(&self) -> String {
        match self {
            Self::Change(changes) => changes.paths().join("\n"),
            Self::ReadOutside(request) => request.location.shown().into(),
            Self::Run(run) => run.to_string(),
            Self::Rerun(Rerun {
                run, last_output, ..
            }) => {
                format!("{run}\n\nIts output ended:\n{last_output}")
            }
            Self::Job(action) => action.to_string(),
            Self::JobInput(input) => format!(
                "To job {}, which is `{}`:\n{}",
                input.id,
                excerpt(&input.job_command, 200),
                input.lines()
            ),
            Self::Fetch(fetch) => fetch.url.to_string(),
            Self::Remote(call) => format!("{} on {}\n{:#}", call.tool, call.server, call.arguments),
        }
    }
}

/// A tool's request to read one place outside the workspace.
#[derive(Clone, Debug)]
pub struct ReadRequest {
    pub location: Location,
    pub purpose: ReadPurpose,
}

/// What a tool wants to read a place for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadPurpose {
    Look,
    /// Even an edit that fails tells the model something of the file, so a change needs permission
    /// to read too.
    Change,
}

/// A call of an MCP server's tool.
#[derive(Clone, Debug)]
pub struct RemoteCall {
    /// The name by which the model knows the tool.
    pub name: String,
    pub server: String,
    pub tool: String,
    pub arguments: serde_json::Value,
}

/// A request for a web page.
#[derive(Clone, Debug)]
pub struct Fetch {
    pub url: Url,
    pub first_line: usize,
    /// The number of redirects that led to this address.
    pub redirects: u8,
}

/// A question with a few answers to choose from.
#[derive(Clone, Debug)]
pub struct Choice {
    pub question: String,
    pub choices: Vec<String>,
    /// The user may answer in their own words too.
    pub is_open: bool,
}

/// A choice is shown as its question, with the answers numbered from 1 below it.
impl std::fmt::Display for Choice {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.question)?;
        for (number, choice) in (1..).zip(&self.choices) {
            write!(f, "\n  {number}. {choice}")?;
        }
        Ok(())
    }
}
