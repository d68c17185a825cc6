//! Holds what the subcommands share: where they run, how they speak, and how they end.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::agent::{Ending, Launch};
use crate::config::Folders;
use crate::project::Project;
use crate::session::follow_moved_project;
use crate::text::visible::visible;

pub const FAILED: u8 = 1;
pub const BAD_USAGE: u8 = 2;
pub const CHECK_NOT_PASSED: u8 = 3;
pub const INTERRUPTED: u8 = 130;

/// An error in how redraft was called.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub String);

/// The launch for this folder, with no flags.
pub fn here() -> Result<Launch> {
    let root = dunce::canonicalize(".")
        .context("the current folder cannot be found; change to one that exists")?;
    let project = Project::new(Folders::find()?, root);
    follow_moved_project(&project, None);
    Ok(Launch::new(project))
}

pub fn exit_code_for(ending: &Ending) -> ExitCode {
    ExitCode::from(match ending {
        Ending::Finished => 0,
        Ending::Interrupted => INTERRUPTED,
        Ending::Failed(_) => FAILED,
        Ending::Unusable(_) => BAD_USAGE,
    })
}

pub fn block_on<T>(work: impl Future<Output = T>) -> Result<T> {
    Ok(tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(work))
}

/// Prints a line to standard error. Unlike `eprintln!`, this does not panic once the terminal is
/// gone.
pub fn say(message: &str) {
    let _ = writeln!(io::stderr(), "{}", visible(message));
}

pub fn warn(warning: impl std::fmt::Display) {
    say(&format!("warning: {warning}"));
}

/// Asks a question whose default is no. Where nobody can answer, this says `hint` instead.
pub fn agrees(question: &str, hint: &str) -> bool {
    if !io::stdin().is_terminal() {
        say(hint);
        return false;
    }
    say(&format!("{question} [y/N]"));
    let answer = io::stdin().lines().next().and_then(Result::ok);
    answer.is_some_and(|answer| ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

/// Does the least that must be done before an exit that runs no destructor.
pub fn abandon() {
    crate::tui::restore();
    crate::process::kill_all();
}
