//! Starts a program, confined as its approval says.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::hosts;
use super::privacy::Variables;
use super::sandbox::{Needs, Prepared, Rights, is_journaled};
use crate::conversation::Report;
use crate::effect::{Opening, Program, Run};
use crate::files;
use crate::policy::{Confinement, Pipes};
use crate::process::{self, Access, Bounds, Child, Input, Network, Shell, Spec, Surroundings};
use crate::stage::StageError;
use crate::text::{cause, span};
use crate::tree::Digest;
use crate::worktree::Worktree;
use crate::worktree::context::RunContext;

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
    #[error(transparent)]
    Stage(#[from] StageError),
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
    worktree: &Worktree,
    context: &RunContext<'_>,
) -> Result<Child, StartError> {
    spawn(spec(run, confinement, worktree, context), context).await
}

/// A language server may run the project's code, so it is sandboxed wherever there is a sandbox. It
/// gets `scratch` to build in, since what it wrote to the project would have no approval.
pub async fn start_language_server(
    command: &[String],
    scratch: &Path,
    worktree: &Worktree,
    context: &RunContext<'_>,
) -> Result<Child, StartError> {
    let spec = async {
        let command = Vec::from_iter(command.iter().map(OsString::from));
        let needs = Needs {
            openings: Vec::new(),
            rights: Rights::ReadOnlyProject,
            program: command.clone(),
            hosts: hosts::without_questions(worktree.project(), context.settings),
        };
        let Prepared {
            bounds,
            mut variables,
            proxy,
        } = match process::sandbox::check() {
            Ok(_) => sandboxed(needs, worktree, context).await?,
            Err(_) => unsandboxed(unconfined(worktree), context),
        };
        variables.extend(surroundings(worktree).variables);
        variables.extend([("CARGO_TARGET_DIR", scratch.into())]);
        Ok(Spec {
            respelling: surroundings(worktree).respelling,
            command,
            folder: worktree.workspace().working_folder(None),
            input: Input::Dialogue,
            hidden_variables: variables.removed,
            variables: variables.set,
            bounds,
            proxy,
            witness: None,
            output_bytes: 4000,
        })
    };
    spawn(spec, context).await
}

async fn spawn(
    spec: impl Future<Output = Result<Spec, StartError>>,
    context: &RunContext<'_>,
) -> Result<Child, StartError> {
    let started = async {
        let spec = spec.await?;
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
    worktree: &Worktree,
    context: &RunContext<'_>,
) -> Result<Spec, StartError> {
    let looking = |places: &[PathBuf]| Access::for_looking(places, worktree.project().folders());

    let Prepared {
        mut bounds,
        mut variables,
        proxy,
    } = match confinement {
        Confinement::None => unsandboxed(unconfined(worktree), context),
        Confinement::ReadOnlyParts { .. } => unsandboxed(Bounds::None, context),
        Confinement::ReadOnly { places } => unsandboxed(Bounds::Alone(looking(places)), context),
        Confinement::Sandbox(openings) => {
            sandboxed(
                needs_of(run, openings, worktree, context),
                worktree,
                context,
            )
            .await?
        }
    };
    variables.extend(surroundings(worktree).variables);
    // uv builds the project again in a stage, and would ask the index for what it has in its cache.
    if worktree.stage().is_some() && stays_offline(run, &bounds, worktree, context) {
        variables.extend([("UV_OFFLINE", "1".into())]);
    }

    // The broker judges each change to these instead, so that `git remote add` works.
    if let Bounds::Alone(access) | Bounds::Contained { access, .. } = &mut bounds
        && is_journaled(confinement)
    {
        access.git_programs.clear();
    }

    let mut output_bytes = context.limits.result_bytes().saturating_sub(NOTE_BYTES);
    let mut input = if run.background {
        Input::Later
    } else {
        Input::Nothing
    };
    variables.extend(run.variables.clone());
    let command = match (&run.program, confinement) {
        (Program::Shell(script), Confinement::ReadOnlyParts { starts, places }) => {
            let launcher =
                process::sandbox::launcher(&looking(places)).map_err(StartError::Sandbox)?;
            let (definition, calls) =
                confine_parts(starts, &launcher).map_err(StartError::Sandbox)?;
            in_shell(definition, script, calls)
        }
        (Program::Shell(script), _) => in_shell(String::new(), script, Vec::new()),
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
        respelling: surroundings(worktree).respelling,
        command,
        folder: worktree.workspace().working_folder(run.folder.as_ref()),
        input,
        hidden_variables: variables.removed,
        variables: variables.set,
        bounds,
        proxy,
        witness: worktree
            .witness(confinement, context)
            .map_err(StartError::Sandbox)?,
        output_bytes,
    })
}

/// Runs the script after `start`, with its pipes watched. Each of the `insertions` goes before that
/// byte of the script.
fn in_shell(start: String, script: &str, mut insertions: Vec<(usize, String)>) -> Vec<OsString> {
    let shell = Shell::for_commands();
    if shell.is_bash() {
        // At the same byte a trap comes first, since it goes around the whole command.
        insertions.splice(..0, Pipes::of(script).traps());
    }
    insertions.sort_by_key(|(at, _)| *at);
    let mut whole = start;
    let mut copied = 0;
    for (at, text) in insertions {
        whole += span(script, copied..at);
        whole += &text;
        copied = at;
    }
    shell.command(&(whole + span(script, copied..)))
}

/// Even a program with no sandbox gets the stage's view.
fn unconfined(worktree: &Worktree) -> Bounds {
    surroundings(worktree).bounds()
}

fn surroundings(worktree: &Worktree) -> Surroundings {
    let in_stage = worktree.stage().map(|stage| stage.surroundings());
    in_stage.unwrap_or_default()
}

async fn sandboxed(
    needs: Needs,
    worktree: &Worktree,
    context: &RunContext<'_>,
) -> Result<Prepared, StartError> {
    let prepared = worktree.sandbox.prepare(needs, worktree, context).await;
    prepared.map_err(StartError::Sandbox)
}

fn unsandboxed(bounds: Bounds, context: &RunContext<'_>) -> Prepared {
    Prepared {
        bounds,
        variables: Variables::without_keys(context.settings),
        proxy: None,
    }
}

fn needs_of(
    run: &Run,
    openings: &[Opening],
    worktree: &Worktree,
    context: &RunContext<'_>,
) -> Needs {
    Needs {
        openings: openings.to_vec(),
        rights: if run.is_unconfirmed {
            Rights::NoGrantedNetwork
        } else {
            Rights::Usual
        },
        program: match &run.program {
            Program::Tool { command, .. } => command.clone(),
            Program::Shell(_) => Vec::new(),
        },
        hosts: hosts::for_run(run, worktree.project(), context),
    }
}

/// Whether a command may reach no host, and has nobody to ask or is no ground for a question.
fn stays_offline(
    run: &Run,
    bounds: &Bounds,
    worktree: &Worktree,
    context: &RunContext<'_>,
) -> bool {
    let (Bounds::Alone(access) | Bounds::Contained { access, .. }) = bounds else {
        return false;
    };
    let has_no_domain =
        || hosts::allowed_domains(worktree.project(), &context.settings.sandbox.domains).is_empty();
    access.network == Network::Private
        && access.ports.is_empty()
        && (run.is_unconfirmed || (context.is_unattended && has_no_domain()))
}

/// Returns a function that runs the launcher, and a call of it for each of these bytes of a script.
fn confine_parts(
    starts: &[usize],
    launcher: &[OsString],
) -> io::Result<(String, Vec<(usize, String)>)> {
    let words: Vec<_> = launcher.iter().map(|word| word.to_string_lossy()).collect();
    let launcher = shlex::try_join(words.iter().map(AsRef::as_ref)).map_err(io::Error::other)?;
    // This stays on the first line, so that the shell's errors keep their line numbers.
    let definition = format!("{CONFINED}() {{ {launcher} \"$@\"; }}; ");
    let calls = starts.iter().map(|&start| (start, format!("{CONFINED} ")));
    Ok((definition, calls.collect()))
}

fn check_pinned(pinned: Vec<(PathBuf, Digest)>) -> Result<(), StartError> {
    for (path, trusted) in pinned {
        if files::digest(&path) != Some(trusted) {
            return Err(StartError::NoLongerTrusted(path));
        }
    }
    Ok(())
}
