//! Implements `redraft undo` and `redraft redo`.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::mpsc;

use anyhow::Result;

use super::common::{exit_code_for, here, say};
use crate::agent::{Answer, Command, Ending, Event, Launch, OpenError, Ready, Start, Topic};
use crate::effect::Choice;
use crate::session::SessionError;
use crate::text::visible::visible;

pub fn run(command: Command) -> Result<ExitCode> {
    let launch = Launch {
        with_servers: false,
        ..here()?
    };
    let agent = match Ready::open(launch.clone(), &Start::Newest) {
        Err(OpenError::Session(SessionError::NoneYet)) => Ready::open(launch, &Start::New)?,
        opened => opened?,
    };
    let handle = agent.handle();
    let (sender, events) = mpsc::channel();
    agent.spawn(move |event| drop(sender.send(event)))?;
    handle.send(command);
    handle.send(Command::Quit);

    let mut end = Ending::Interrupted;
    for event in events {
        match event {
            // The work is done whether or not anyone reads of it.
            Event::Notice(account) => drop(writeln!(io::stdout(), "{}", visible(&account))),
            Event::Warning(warning) | Event::Unsaved(Some(warning)) => {
                say(&format!("warning: {warning}"))
            }
            Event::Ask(question) if io::stdin().is_terminal() => {
                let answer = match &question.topic {
                    Topic::Choice(choice) => ask(choice),
                    _ => None,
                };
                question.answer(answer.unwrap_or(Answer::No));
            }
            Event::Ended { ending, .. } => end = ending,
            Event::Closed => break,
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
