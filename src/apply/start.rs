//! Starts a program, confined as its approval says.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::context::ApplyContext;
use super::sandbox::Sandbox;
use crate::conversation::{Digest, Report};
use crate::effect::{Program, Run};
use crate::files;
use crate::policy::Confinement;
use crate::process::{self, Access, Bounds, Child, Input, Spec};
use crate::text::{cause, span};
use crate::workspace::Location;

/// This much of a result is kept free for what we add to the output.
const NOTE_BYTES: usize = 600;

/// The shell function that confines the command after it.
const CONFINED: &str = "redraft_confined";

/// Why a program did not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("{} has changed since it was trusted; the user must run `redraft trust`", .0.display())]
    NoLongerTrusted(PathBuf),
    #[error("{0} cannot be started: {cause}", cause = cause(.1))]
    Spawn(String, io::Error),
    #[error("the sandbox cannot be set up: {}", cause(.0))]
    Sandbox(io::Error),
    #[error(transparent)]
    NoRoom(#[from] process::JobError),
    #[error("the user stopped the turn")]
    Stopped,
}

impl StartError {
    pub fn into_report(self) -> Report {
        match self {
            Self::Stopped => Report::not_run(),
            other => Report::failed(other),
        }
    }
}

pub async fn start(
    run: &Run,
    confinement: &Confinement,
    sandbox: &Arc<Sandbox>,
    context: &ApplyContext<'_>,
) -> Result<Child, StartError> {
    let started = async {
        let spec = spec(run, confinement, sandbox, context).await?;
        if context.stop.is_cancelled() {
            return Err(StartError::Stopped);
        }
        let program = spec.command[0].display().to_string();
        let child = crate::blocking(move || process::spawn(spec)).await;
        child.map_err(|error| StartError::Spawn(program, error))
    };
    // A child that nobody waits for any more is killed as it is dropped.
    context
        .stop
        .run_until_cancelled(started)
        .await
        .unwrap_or(Err(StartError::Stopped))
}

async fn spec(
    run: &Run,
    confinement: &Confinement,
    sandbox: &Arc<Sandbox>,
    context: &ApplyContext<'_>,
) -> Result<Spec, StartError> {
    let looking = |places: &[PathBuf]| Access::for_looking(places, context.project.folders());
    let (bounds, temporary) = match confinement {
        Confinement::None | Confinement::ReadOnlyParts { .. } => (Bounds::None, None),
        Confinement::ReadOnly { places } => (Bounds::Alone(looking(places)), None),
        Confinement::Sandbox(openings) => sandbox
            .prepare(openings, context)
            .await
            .map_err(StartError::Sandbox)?,
    };

    let mut output_bytes = context.limits.result_bytes().saturating_sub(NOTE_BYTES);
    let mut input = if run.background {
        Input::Later
    } else {
        Input::Nothing
    };
    let command = match (&run.program, confinement) {
        (Program::Shell(script), Confinement::ReadOnlyParts { starts, places }) => {
            let launcher =
                process::sandbox::launcher(&looking(places)).map_err(StartError::Sandbox)?;
            process::shell(&confine_parts(script, starts, &launcher).map_err(StartError::Sandbox)?)
        }
        (Program::Shell(script), _) => process::shell(script),
        (
            Program::Tool {
                command,
                pinned,
                input: text,
                ..
            },
            _,
        ) => {
            let pinned = pinned.clone();
            crate::blocking(move || check_pinned(pinned)).await?;
            input = Input::Text(text.clone());
            // Its errors are kept apart, and get the last tenth of the room.
            output_bytes -= output_bytes / 10;
            command.clone()
        }
    };
    Ok(Spec {
        command,
        folder: run
            .folder
            .as_ref()
            .map_or(context.workspace.root(), Location::real)
            .into(),
        input,
        hidden_variables: context.settings.key_variables(),
        temporary,
        bounds,
        output_bytes,
    })
}

/// Puts the launcher before the programs that start at these bytes of the script.
fn confine_parts(script: &str, starts: &[usize], launcher: &[OsString]) -> io::Result<String> {
    let words: Vec<_> = launcher.iter().map(|word| word.to_string_lossy()).collect();
    let launcher = shlex::try_join(words.iter().map(AsRef::as_ref)).map_err(io::Error::other)?;
    // This stays on the first line, so that the shell's errors keep their line numbers.
    let mut confined = format!("{CONFINED}() {{ {launcher} \"$@\"; }}; ");
    let mut copied = 0;
    for &start in starts {
        confined += &format!("{}{CONFINED} ", span(script, copied..start));
        copied = start;
    }
    Ok(confined + span(script, copied..))
}

fn check_pinned(pinned: Vec<(PathBuf, Digest)>) -> Result<(), StartError> {
    for (path, trusted) in pinned {
        if files::digest(&path) != Some(trusted) {
            return Err(StartError::NoLongerTrusted(path));
        }
    }
    Ok(())
}
