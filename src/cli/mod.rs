//! Arguments, wiring and exit codes.

mod args;
mod doctor;
mod listings;
mod logging;
mod signals;
mod trust;
mod undo;

use std::io::{self, IsTerminal, Read, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use args::{Cli, Command, TurnArgs};
use clap::{CommandFactory, Parser};

use crate::agent::{Demo, Ending, Launch, OpenError, Ready, Start};
use crate::config::{ConfigError, Folders};
use crate::conversation::Prompt;
use crate::session::SessionError;
use crate::text::visible::visible;
use crate::{acp, headless, text, tui};
use signals::Signal;

const FAILED: u8 = 1;
const BAD_USAGE: u8 = 2;
const INTERRUPTED: u8 = 130;
const PIPED_BYTES: u64 = 32_000_000;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);

/// Runs the `redraft` command with this process's arguments.
pub fn main() -> ExitCode {
    end_on_panic();
    dispatch(Cli::parse()).unwrap_or_else(|error| {
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        say(&format!("error: {error:#}"));
        ExitCode::from(exit_code(&error))
    })
}

fn exit_code(error: &anyhow::Error) -> u8 {
    match error.downcast_ref() {
        Some(OpenError::Session(SessionError::InUse(_) | SessionError::Newer(..) | SessionError::Io(..))) => FAILED,
        Some(_) => BAD_USAGE,
        None if error.is::<Usage>() || error.is::<ConfigError>() => BAD_USAGE,
        None => FAILED,
    }
}

fn dispatch(cli: Cli) -> Result<ExitCode> {
    if cli.command.is_some() && cli.turn != TurnArgs::default() {
        bail!(Usage("options go after the command, as in `redraft run --mode auto PROMPT`".into()));
    }
    match cli.command {
        Some(Command::Run { json, max_requests, max_cost, turn }) => {
            return run(Launch { max_requests, max_cost, ..here()? }, turn, json);
        }
        Some(Command::Undo) => return undo::run(crate::agent::Command::Undo),
        Some(Command::Redo) => return undo::run(crate::agent::Command::Redo),
        Some(Command::Doctor(list)) => return doctor::run(&list),
        Some(Command::Models(list)) => listings::models(&list)?,
        None => interactive(cli.turn)?,
        Some(Command::Sessions(list)) => listings::sessions(&list)?,
        Some(Command::Tools(list)) => listings::tools(&list)?,
        Some(Command::Rules { revoke, list }) => listings::rules(&list, revoke.as_deref())?,
        Some(Command::Trust) => trust::run()?,
        Some(Command::Demo) => demo()?,
        Some(Command::Acp) => acp()?,
        Some(Command::Mcp { server }) => sign_in(&server)?,
        Some(Command::Completions { shell }) => {
            // clap would panic on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "redraft", &mut script);
            io::stdout().write_all(&script)?;
        }
        Some(Command::Man) => clap_mangen::Man::new(Cli::command()).render(&mut io::stdout())?,
        Some(Command::Schema) => {
            writeln!(io::stdout(), "{:#}", schemars::schema_for!(crate::config::Settings).as_value())?
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn interactive(turn: TurnArgs) -> Result<()> {
    need_terminal()?;
    let (agent, picks) = (open(here()?, &turn)?, turn.resume == Some(None));
    let parting = tui::run(agent, picks.then_some(crate::agent::Command::Resume(None)), turn.prompt)
        .context("the terminal failed")?;
    if let Some(why) = parting.unsaved {
        bail!("the newest messages are not saved: {why}");
    }
    if let Some(session) = parting.session {
        say(&format!("To go on: redraft --resume {session}"));
    }
    Ok(())
}

fn acp() -> Result<()> {
    let launch = here()?;
    logging::start(launch.folders.log_file());
    let input = |signal| if signal == Signal::Reload { acp::Input::Reload } else { acp::Input::End };
    Ok(acp::serve(launch, |inputs| signals::listen(move |signal| drop(inputs.send(input(signal)))))?)
}

fn sign_in(name: &str) -> Result<()> {
    let here = here()?;
    let servers = crate::agent::ProjectConfig::load(&here, &Default::default(), None)?.settings.mcp;
    let server = servers
        .get(name)
        .ok_or_else(|| Usage(format!("no MCP server is named {name}; add [mcp.{name}] to the configuration")))?;
    let signed = block_on(crate::mcp::oauth::sign_in(server, &here.folders, |page| {
        say(&format!("Open this page to sign in:\n{page}"))
    }))?;
    signed.map_err(|error| anyhow::anyhow!("signing in to {name} failed: {error}"))?;
    say("Signed in.");
    Ok(())
}

fn demo() -> Result<()> {
    need_terminal()?;
    let demo = Demo::prepare().context("the demo's scratch folder cannot be made; check TMPDIR")?;
    tui::run(listening(Ready::demo(demo)?)?, None, None).context("the terminal failed")?;
    say("That was a script, and its scratch project is removed. Run `redraft` in a project of yours to use a model.");
    Ok(())
}

fn run(launch: Launch, turn: TurnArgs, json: bool) -> Result<ExitCode> {
    let parts = [turn.prompt.clone(), piped_input()?].into_iter().flatten().filter(|part| !part.trim().is_empty());
    let text = parts.collect::<Vec<_>>().join("\n\n");
    if text.is_empty() {
        bail!(Usage("there is no prompt; give one as an argument, or pipe it in".into()));
    }
    if turn.resume == Some(None) {
        bail!(Usage("--resume needs an id here; `redraft sessions` lists them".into()));
    }
    let ending = headless::run(open(launch, &turn)?.loaded()?, Prompt::new(text), json)
        .context("the output cannot be written")?;
    Ok(code_for(&ending))
}

fn code_for(ending: &Ending) -> ExitCode {
    ExitCode::from(match ending {
        Ending::Finished => 0,
        Ending::Interrupted => INTERRUPTED,
        Ending::Failed(_) => FAILED,
        Ending::Unusable(_) => BAD_USAGE,
    })
}

fn piped_input() -> Result<Option<String>> {
    if io::stdin().is_terminal() {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    io::stdin().take(PIPED_BYTES + 1).read_to_end(&mut bytes).context("the piped input cannot be read")?;
    if bytes.len() as u64 > PIPED_BYTES {
        bail!(Usage(format!(
            "the piped input is over {}; save it to a file, and name the file",
            text::size(PIPED_BYTES)
        )));
    }
    let file =
        text::file::TextFile::decode(bytes).ok_or_else(|| Usage("the piped input is binary; pipe in text".into()))?;
    Ok(Some(file.view().text().into()))
}

fn open(launch: Launch, turn: &TurnArgs) -> Result<Ready> {
    let start = match &turn.resume {
        Some(Some(id)) => Start::Session(id.clone()),
        _ if turn.newest => Start::Newest,
        _ => Start::New,
    };
    logging::start(launch.folders.log_file());
    listening(Ready::open(
        Launch { model: turn.model.clone(), mode: turn.mode, effort: turn.effort.map(Some), ..launch },
        &start,
    )?)
}

/// This folder, with no flags.
fn here() -> Result<Launch> {
    let project = dunce::canonicalize(".").context("the current folder cannot be found; change to one that exists")?;
    Ok(Launch::new(Folders::find()?, project))
}

fn listening(agent: Ready) -> Result<Ready> {
    let handle = agent.handle();
    signals::listen(move |signal| if signal == Signal::Reload { handle.reload() } else { handle.quit() })
        .context("signals cannot be handled")?;
    Ok(agent)
}

fn block_on<T>(work: impl Future<Output = T>) -> Result<T> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work))
}

fn need_terminal() -> Result<()> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        bail!(Usage("the interface needs a terminal; in a script or a pipe, use `redraft run PROMPT`".into()));
    }
    Ok(())
}

/// Unlike `eprintln!`, this does not panic once the terminal is gone.
fn say(message: &str) {
    let _ = writeln!(io::stderr(), "{}", visible(message));
}

/// A panic on any thread ends the program, with the terminal as it was. What is stored is whole at every moment.
fn end_on_panic() {
    std::panic::set_hook(Box::new(|panic| {
        abandon();
        tracing::error!(%panic);
        say(&format!("error: redraft has a bug, and {panic}\nGo on with `redraft --continue`."));
        std::process::exit(FAILED.into());
    }));
}

/// The least that must be done before an exit that runs no destructor.
fn abandon() {
    tui::restore();
    crate::process::kill_all();
}
