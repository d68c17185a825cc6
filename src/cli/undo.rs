//! `redraft undo` and `redraft redo`.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::mpsc;

use anyhow::Result;

use super::say;
use crate::agent::{Answer, Command, Ending, Event, OpenError, Ready, Start, Topic};
use crate::conversation::effect::Choice;
use crate::session::SessionError;
use crate::text::visible::visible;

pub fn run(command: Command) -> Result<ExitCode> {
    let launch = crate::agent::Launch { with_servers: false, ..super::here()? };
    let agent = match Ready::open(launch.clone(), &Start::Newest) {
        Err(OpenError::Session(SessionError::NoneYet)) => Ready::open(launch, &Start::New)?,
        opened => opened?.loaded()?,
    };
    let (handle, (sender, events), mut end) = (agent.handle(), mpsc::channel(), Ending::Interrupted);
    agent.spawn(move |event| drop(sender.send(event)))?;
    handle.send(command);
    handle.send(Command::Quit);
    for event in events.iter().take_while(|event| !matches!(event, Event::Closed)) {
        match event {
            // It is done whether or not anyone reads of it.
            Event::Notice(account) => drop(writeln!(io::stdout(), "{}", visible(&account))),
            Event::Warning(warning) | Event::Unsaved(Some(warning)) => say(&format!("warning: {warning}")),
            Event::Ask(question) if io::stdin().is_terminal() => {
                let answer = if let Topic::Choice(choice) = &question.topic { ask(choice) } else { None };
                question.answer(answer.unwrap_or(Answer::No));
            }
            Event::Ended { ending, .. } => end = ending,
            _ => {}
        }
    }
    if let Ending::Failed(why) = &end {
        say(&format!("error: {why}"));
    }
    Ok(super::code_for(&end))
}

fn ask(Choice { question, choices }: &Choice) -> Option<Answer> {
    let numbered: String = (1..).zip(choices).map(|(number, choice)| format!("\n  {number}. {choice}")).collect();
    say(&format!("{question}{numbered}\nType a number, or nothing to cancel:"));
    let number: usize = io::stdin().lines().next()?.ok()?.trim().parse().ok()?;
    choices.get(number.checked_sub(1)?).cloned().map(Answer::Words)
}
