//! Starts the process of a detached turn, and implements `redraft stop`.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::common::{FAILED, here, say, warn};
use crate::agent::{OpenError, TurnState};
use crate::detached::Starter;
use crate::process::start_in_background;
use crate::session::{SessionStore, Sign};

/// The session's id follows this, on the last line that the starter reads.
const BEGUN: &str = "\0begun ";
const LOOK_EVERY: Duration = Duration::from_millis(10);

/// The process that has started this one, as this one's output reaches it.
pub struct Parent;

impl Starter for Parent {
    fn warn(&self, warning: &str) {
        warn(warning);
    }

    fn tell_begun(&self, session: &str) -> io::Result<()> {
        writeln!(io::stdout(), "{BEGUN}{session}")
    }
}

/// What has come of a start.
pub enum Started {
    Session(String),
    /// The process has ended before its turn began, and has said why.
    Ended(ExitCode),
}

/// Runs `redraft run` with these arguments in the background, and waits until its turn has begun.
pub fn start(arguments: impl IntoIterator<Item = OsString>, input: &str) -> Result<Started> {
    let arguments = Vec::from_iter(
        ["run".into(), "--in-background".into()]
            .into_iter()
            .chain(arguments),
    );
    let (mut child, output) = start_in_background(&arguments, input.as_bytes())
        .context("no process can be started for the turn")?;
    for line in BufReader::new(output).lines().map_while(Result::ok) {
        match line.strip_prefix(BEGUN) {
            Some(session) => return Ok(Started::Session(session.into())),
            None => say(&line),
        }
    }
    let code = child
        .wait()?
        .code()
        .and_then(|code| u8::try_from(code).ok());
    Ok(Started::Ended(ExitCode::from(code.unwrap_or(FAILED))))
}

/// Has a background process go on with the turn that this session has handed over.
pub fn go_on(session: &str) -> Result<()> {
    match start(["--resume".into(), session.into()], "")? {
        Started::Session(_) => say(&format!(
            "The turn goes on. To join it: redraft --resume {session}"
        )),
        Started::Ended(_) => {
            bail!("the turn does not go on; `redraft --resume {session}` picks it up")
        }
    }
    Ok(())
}

pub fn stop(session: &str) -> Result<()> {
    let project = here()?.project;
    let store = SessionStore::of(&project);
    let session = store.find(Some(session)).map_err(OpenError::from)?;
    let signs = store.signs_of(&session);
    if !signs.is_up(Sign::Detached) {
        if TurnState::of(&project, &session) != TurnState::Idle {
            bail!("that turn is not detached; stop it where it runs");
        }
        say("That session has no turn running.");
        return Ok(());
    }
    let mut wish = None;
    while signs.is_up(Sign::Detached) {
        // Another `redraft stop` may have the sign up, and may be given up on.
        wish = wish.or_else(|| signs.put_up(Sign::Stop));
        std::thread::sleep(LOOK_EVERY);
    }
    say(&format!(
        "Stopped. What it has done is kept. To go on: redraft --resume {session}"
    ));
    Ok(())
}
