//! Defines the programs to run.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use crate::tree::Digest;
use crate::workspace::Location;

/// One run of a program in the workspace.
#[derive(Clone, Debug)]
pub struct Run {
    pub program: Program,
    /// The folder that it runs in, unless that is the workspace's root.
    pub folder: Option<Location>,
    pub timeout: Option<Duration>,
    pub background: bool,
    /// It has to run with no sandbox: the model has asked for that, or a read-only run was blocked.
    /// So it asks even where a confined command would not.
    pub unconfined: bool,
    pub variables: Vec<(&'static str, OsString)>,
    /// Nobody has chosen this command, so it gets no port and no network that the user has granted.
    pub is_unconfirmed: bool,
}

impl Run {
    /// A run in the workspace's root, which is waited for.
    pub fn new(program: Program, timeout: Option<Duration>) -> Self {
        Self {
            program,
            folder: None,
            timeout,
            background: false,
            unconfined: false,
            variables: Vec::new(),
            is_unconfirmed: false,
        }
    }
}

/// A run is shown as its program, with its folder before it where there is one.
impl std::fmt::Display for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(folder) = &self.folder {
            writeln!(f, "In {}:", folder.shown())?;
        }
        write!(f, "{}", self.program)
    }
}

/// What is run: a line for the shell, or a program that is given its input.
#[derive(Clone, Debug)]
pub enum Program {
    Shell(String),
    Tool {
        name: String,
        command: Vec<OsString>,
        /// These files must still have this content when it runs.
        pinned: Vec<(PathBuf, Digest)>,
        input: String,
    },
}

impl std::fmt::Display for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Shell(command) => f.write_str(command),
            Self::Tool {
                name,
                command,
                input,
                ..
            } => {
                write!(
                    f,
                    "{name}: {}\n{input}",
                    command.join(" ".as_ref()).display()
                )
            }
        }
    }
}
