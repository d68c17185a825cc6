//! Has an agent carry out one command that needs no model, such as `redraft undo`.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::Result;

use super::common::{exit_code_for, here, say, warn};
use super::signals;
use crate::agent::{
    Answer, Command, Ending, Event, Launch, OpenError, Ready, StageCommand, Start, Topic,
};
use crate::effect::Choice;
use crate::session::SessionError;
use crate::text::visible::visible;

pub fn open(start: &Start) -> Result<Ready> {
    let launch = Launch {
        with_servers: false,
        ..here()?
    };
    match Ready::open(launch.clone(), start) {
        Err(OpenError::Session(SessionError::NoneYet)) => Ok(Ready::open(launch, &Start::New)?),
        opened => Ok(opened?),
    }
}

pub fn run(start: &Start, command: Command) -> Result<ExitCode> {
    let mut end = Ending::Interrupted;
    let agent = open(start)?;
    // All else can be cut off at any point, but git's hooks have to be waited for.
    if let Command::Stage(StageCommand::ApplyPaths {
        commit: Some(_), ..
    }) = command
    {
        signals::pass_on(&agent)?;
    }
    for event in agent.run_one(command)? {
        match event {
            // The work is done whether or not anyone reads of it.
            Event::Notice(account) => drop(writeln!(io::stdout(), "{}", visible(&account))),
            Event::Checked(report) => say(&report.for_script()),
            Event::Warning(warning) | Event::Unsaved(Some(warning)) => warn(warning),
            // Any other question is dropped, which tells the agent that nobody can answer it.
            Event::Ask(question) if io::stdin().is_terminal() => {
                if let Topic::Choice(choice) = &question.topic {
                    let answer = ask(choice).unwrap_or(Answer::No);
                    question.answer(answer);
                }
            }
            Event::Ended { ending, .. } => end = ending,
            _ => {}
        }
    }
    if let Ending::Failed(why) = &end {
        say(&format!("error: {why}"));
    }
    Ok(exit_code_for(&end))
}

fn ask(choice: &Choice) -> Option<Answer> {
    say(&format!("{choice}\nType a number, or nothing to cancel:"));
    let number: usize = io::stdin().lines().next()?.ok()?.trim().parse().ok()?;
    choice
        .choices
        .get(number.checked_sub(1)?)
        .cloned()
        .map(Answer::Words)
}
