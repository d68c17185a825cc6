//! Defines what can be done with the commands that run in the background.

use std::time::Duration;

/// What is to be done with the background jobs, each of which has a number.
#[derive(Clone, Debug)]
pub enum JobAction {
    List,
    Read {
        id: usize,
        wait: Duration,
    },
    /// This only finds the job. What is judged and written is the [`JobInput`] that follows.
    Write {
        id: usize,
        text: String,
        wait: Duration,
    },
    Stop(usize),
}

impl std::fmt::Display for JobAction {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::List => f.write_str("list the jobs"),
            Self::Read { id, .. } => write!(f, "read job {id}"),
            Self::Write { id, .. } => write!(f, "write to job {id}"),
            Self::Stop(id) => write!(f, "stop job {id}"),
        }
    }
}

/// Text for a job's input, with all that it takes to judge it.
#[derive(Clone, Debug)]
pub struct JobInput {
    pub id: usize,
    pub job_command: String,
    pub is_sandboxed: bool,
    /// The job has been given this much of the line that `text` goes on with.
    pub unfinished_line: String,
    pub text: String,
    pub wait: Duration,
}

impl JobInput {
    /// The input as the job will read it, from the start of a line.
    pub fn lines(&self) -> String {
        format!("{}{}", self.unfinished_line, self.text)
    }
}
