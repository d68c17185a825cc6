//! Opens an agent, and hands it to a front end: the terminal interface, `redraft run`, or an
//! editor.

use std::io::{self, IsTerminal, Read};
use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::args::TurnArgs;
use super::common::{CHECK_NOT_PASSED, UsageError, exit_code_for, here, say};
use super::logging;
use super::signals::{self, Signal};
use crate::agent::{Command, Demo, Ending, Launch, Ready, Start};
use crate::check::Verdict;
use crate::conversation::Prompt;
use crate::text::file::TextFile;
use crate::text::{count, size};
use crate::{acp, headless, tui};

const MAX_PIPED_BYTES: u64 = 32_000_000;
/// The user is told of a longer wait for piped input.
const QUIET_WAIT: Duration = Duration::from_secs(2);

pub fn interactive(turn: TurnArgs) -> Result<()> {
    need_terminal()?;
    let agent = open(
        Launch {
            is_interactive: true,
            ..here()?
        },
        &turn,
    )?;
    let agents = signals::pass_on(&agent)?;
    let first = (turn.resume == Some(None)).then_some(Command::Resume(None));
    let parting = tui::run(agent, agents, first, turn.prompt).context("the terminal failed")?;
    say_how_to_go_on(parting)
}

pub fn demo() -> Result<()> {
    need_terminal()?;
    let demo = Demo::prepare(Launch {
        is_interactive: true,
        ..here()?
    })
    .context("the demo's scratch folder cannot be made; check TMPDIR")?;
    let agent = Ready::demo(demo)?;
    let agents = signals::pass_on(&agent)?;
    let parting = tui::run(agent, agents, None, None).context("the terminal failed")?;
    // With `/setup` the user may have gone on to a session of their own.
    if !parting.sessions.is_empty() {
        return say_how_to_go_on(parting);
    }
    say(
        "That was a script, and its scratch project is removed. Run `redraft` in a project of \
         yours to use a model.",
    );
    Ok(())
}

pub fn run(launch: Launch, turn: TurnArgs, json: bool) -> Result<ExitCode> {
    let mut parts = Vec::from_iter(turn.prompt.clone());
    parts.extend(piped_input()?);
    parts.retain(|part| !part.trim().is_empty());
    if parts.is_empty() {
        bail!(UsageError(
            "there is no prompt; give one as an argument, or pipe it in".into()
        ));
    }
    if turn.resume == Some(None) {
        bail!(UsageError(
            "--resume needs an id here; `redraft sessions` lists them".into()
        ));
    }
    let launch = Launch {
        is_unattended: true,
        ..launch
    };
    let agent = open(launch, &turn)?;
    signals::pass_on(&agent)?;
    let command = Command::Scripted {
        prompt: Prompt::new(parts.join("\n\n")),
        argument: turn.prompt.unwrap_or_default(),
    };
    let (ending, verdict) =
        headless::run(agent, command, json).context("the output cannot be written")?;
    if ending == Ending::Finished && !turn.checks.is_empty() && verdict != Verdict::Passed {
        return Ok(ExitCode::from(CHECK_NOT_PASSED));
    }
    Ok(exit_code_for(&ending))
}

pub fn acp() -> Result<()> {
    let launch = here()?;
    logging::start(launch.folders().log_file());
    let input_for = |signal| match signal {
        Signal::Reload => acp::Input::Reload,
        Signal::End => acp::Input::End,
    };
    Ok(acp::serve(launch, |inputs| {
        signals::listen(move |signal| drop(inputs.send(input_for(signal))))
    })?)
}

fn open(launch: Launch, turn: &TurnArgs) -> Result<Ready> {
    let start = match &turn.resume {
        Some(Some(id)) => Start::Session(id.clone()),
        _ if turn.newest => Start::Newest,
        _ => Start::New,
    };
    logging::start(launch.folders().log_file());
    let launch = Launch {
        model: turn.model.clone(),
        mode: turn.mode,
        effort: turn.effort.map(Some),
        checks: turn.checks.clone(),
        ..launch
    };
    Ok(Ready::open(launch, &start)?)
}

fn say_how_to_go_on(parting: tui::Parting) -> Result<()> {
    if let Some(answer) = parting.last_answer {
        say(&format!("{}\n", answer.trim()));
    }
    if let Some(why) = parting.unsaved {
        bail!("the newest messages are not saved: {why}");
    }
    for (session, staged_files) in parting.sessions {
        if staged_files > 0 {
            say(&format!(
                "Still staged, and not in your project: {}. To see: redraft stage diff {session}",
                count(staged_files, "file")
            ));
        }
        say(&format!("To go on: redraft --resume {session}"));
    }
    Ok(())
}

fn need_terminal() -> Result<()> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        bail!(UsageError(
            "the interface needs a terminal; in a script or a pipe, use `redraft run PROMPT`"
                .into()
        ));
    }
    Ok(())
}

fn piped_input() -> Result<Option<String>> {
    if io::stdin().is_terminal() {
        return Ok(None);
    }
    let (reading, ended) = mpsc::channel::<()>();
    // A slow command may feed the pipe, so going on without its output would be wrong.
    std::thread::Builder::new().spawn(move || {
        if ended.recv_timeout(QUIET_WAIT) == Err(RecvTimeoutError::Timeout) {
            say("Waiting for the piped input to end. If there is none, run this with < /dev/null.");
        }
    })?;
    let mut bytes = Vec::new();
    io::stdin()
        .take(MAX_PIPED_BYTES + 1)
        .read_to_end(&mut bytes)
        .context("the piped input cannot be read")?;
    drop(reading);
    if bytes.len() as u64 > MAX_PIPED_BYTES {
        let limit = size(MAX_PIPED_BYTES);
        bail!(UsageError(format!(
            "the piped input is over {limit}; save it to a file, and name the file"
        )));
    }
    match TextFile::decode(bytes) {
        Some(file) => Ok(Some(file.view().text().into())),
        None => bail!(UsageError("the piped input is binary; pipe in text".into())),
    }
}
