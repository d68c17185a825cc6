//! Holds the one table of built-in slash commands, for the terminal and for editors.
//!
//! To add one, give it a row in [`BUILT_IN`]. If the agent has to carry it out, add a variant to
//! [`Command`] too.

use super::{Slash, SlashError};
use crate::agent::protocol::command::{
    AttemptsCommand, CheckChoice, Command, Extent, QuickCommand, ReviewTarget, SetUp, StageCommand,
};
use crate::config::{Effort, Mode};
use crate::effect::JobAction;

/// Which front ends have a command. An editor has its own ways to switch sessions and settings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Offered {
    Everywhere,
    InTerminal,
}

/// One built-in command.
pub struct BuiltIn {
    pub name: &'static str,
    pub offered: Offered,
    pub help: &'static str,
    /// This is given the text after the name.
    pub parse: fn(&str) -> Result<Slash, SlashError>,
}

pub const BUILT_IN: &[BuiltIn] = &[
    BuiltIn {
        name: "undo",
        offered: Offered::Everywhere,
        help: "Revert the last turn's file changes",
        parse: |argument| alone(argument, Slash::Agent(Command::Undo)),
    },
    BuiltIn {
        name: "redo",
        offered: Offered::Everywhere,
        help: "Make them again",
        parse: |argument| alone(argument, Slash::Agent(Command::Redo)),
    },
    BuiltIn {
        name: "diff",
        offered: Offered::Everywhere,
        help: "Show the last turn's changes; or /diff all, /diff git",
        parse: diff,
    },
    BuiltIn {
        name: "stage",
        offered: Offered::Everywhere,
        help: "Review the staged changes; /stage discard drops them",
        parse: stage,
    },
    BuiltIn {
        name: "attempts",
        offered: Offered::InTerminal,
        help: "Try a task several times at once, as in /attempts 3 TASK",
        parse: attempts,
    },
    BuiltIn {
        name: "detach",
        offered: Offered::InTerminal,
        help: "Go back to the shell, while the turn goes on",
        parse: |argument| alone(argument, Slash::Detach),
    },
    BuiltIn {
        name: "btw",
        offered: Offered::InTerminal,
        help: "Ask a side question, which stays out of the conversation",
        parse: |question| {
            given(question)
                .map(Slash::SideQuestion)
                .ok_or(SlashError::Usage("Give the question after /btw."))
        },
    },
    BuiltIn {
        name: "commit",
        offered: Offered::InTerminal,
        help: "Commit the last turn's changes; or /commit all",
        parse: commit,
    },
    BuiltIn {
        name: "check",
        offered: Offered::Everywhere,
        help: "Show how a stage is checked; or /check COMMAND, off, auto",
        parse: |argument| agent(Command::Check(CheckChoice::named(argument))),
    },
    BuiltIn {
        name: "mode",
        offered: Offered::InTerminal,
        help: "Switch to plan, ask, stage, edits, auto or full",
        parse: mode,
    },
    BuiltIn {
        name: "plan",
        offered: Offered::InTerminal,
        help: "Make a plan before any file is edited",
        parse: |task| Ok(Slash::Plan(given(task))),
    },
    BuiltIn {
        name: "review",
        offered: Offered::Everywhere,
        help: "Have the changes reviewed; /review BRANCH compares with that",
        parse: review,
    },
    BuiltIn {
        name: "retry",
        offered: Offered::Everywhere,
        help: "Go on with a turn that failed or was stopped",
        parse: |argument| alone(argument, Slash::Agent(Command::Retry)),
    },
    BuiltIn {
        name: "rewind",
        offered: Offered::InTerminal,
        help: "Go back to an earlier prompt: the chat, the files or both",
        parse: |argument| alone(argument, Slash::Agent(Command::Rewind)),
    },
    BuiltIn {
        name: "fork",
        offered: Offered::InTerminal,
        help: "Open a copy of this session and its stage",
        parse: |argument| alone(argument, Slash::Agent(Command::Fork)),
    },
    BuiltIn {
        name: "new",
        offered: Offered::InTerminal,
        help: "Start a new session; one that is at work stays open",
        parse: |argument| alone(argument, Slash::New),
    },
    BuiltIn {
        name: "clear",
        offered: Offered::InTerminal,
        help: "Start a new session in this one's place",
        parse: |argument| alone(argument, Slash::Agent(Command::NewSession)),
    },
    BuiltIn {
        name: "sessions",
        offered: Offered::InTerminal,
        help: "List the open sessions, and go to one",
        parse: sessions,
    },
    BuiltIn {
        name: "close",
        offered: Offered::InTerminal,
        help: "Close this session; /resume opens it again",
        parse: |argument| alone(argument, Slash::Close),
    },
    BuiltIn {
        name: "resume",
        offered: Offered::InTerminal,
        help: "Open, rename or delete a session",
        parse: |id| agent(Command::Resume(given(id))),
    },
    BuiltIn {
        name: "rename",
        offered: Offered::InTerminal,
        help: "Give this session a title",
        parse: rename,
    },
    BuiltIn {
        name: "export",
        offered: Offered::InTerminal,
        help: "Write the session to a .md or .html file",
        parse: |path| agent(Command::Export(given(path))),
    },
    BuiltIn {
        name: "copy",
        offered: Offered::InTerminal,
        help: "Copy the last answer; /copy code copies its last code block",
        parse: copy,
    },
    BuiltIn {
        name: "model",
        offered: Offered::InTerminal,
        help: "Switch the model",
        parse: |name| quick(QuickCommand::Model(given(name))),
    },
    BuiltIn {
        name: "effort",
        offered: Offered::InTerminal,
        help: "Set how hard the model reasons",
        parse: effort,
    },
    BuiltIn {
        name: "setup",
        offered: Offered::InTerminal,
        help: "Set up a provider and a model",
        parse: |argument| alone(argument, Slash::Agent(Command::SetUp(SetUp::AnyProvider))),
    },
    BuiltIn {
        name: "login",
        offered: Offered::InTerminal,
        help: "Sign in with a ChatGPT plan, or to OpenRouter",
        parse: |provider| agent(Command::SetUp(SetUp::SignIn(given(provider)))),
    },
    BuiltIn {
        name: "status",
        offered: Offered::Everywhere,
        help: "Show the model, the mode, the folder and what is running",
        parse: |argument| alone(argument, Slash::Quick(QuickCommand::Status)),
    },
    BuiltIn {
        name: "context",
        offered: Offered::Everywhere,
        help: "Show what fills the context, and the cost",
        parse: |argument| alone(argument, Slash::Quick(QuickCommand::Context)),
    },
    BuiltIn {
        name: "compact",
        offered: Offered::Everywhere,
        help: "Shorten what the model is sent; say what to dwell on",
        parse: |focus| agent(Command::Compact(focus.into())),
    },
    BuiltIn {
        name: "jobs",
        offered: Offered::InTerminal,
        help: "List background commands; /jobs ID reads one, /jobs stop ID stops it",
        parse: jobs,
    },
    BuiltIn {
        name: "rules",
        offered: Offered::InTerminal,
        help: "List the allow and deny rules; /rules revoke RULE takes one back",
        parse: rules,
    },
    BuiltIn {
        name: "secrets",
        offered: Offered::Everywhere,
        help: "List what is masked; /secrets release NAME shows the model one value",
        parse: secrets,
    },
    BuiltIn {
        name: "mcp",
        offered: Offered::InTerminal,
        help: "Show the MCP servers; /mcp reconnect [NAME] connects again",
        parse: mcp,
    },
    BuiltIn {
        name: "theme",
        offered: Offered::InTerminal,
        help: "Choose the colours",
        parse: |name| Ok(Slash::Theme(given(name))),
    },
    BuiltIn {
        name: "reload",
        offered: Offered::InTerminal,
        help: "Read the configuration and the tools again",
        parse: |argument| alone(argument, Slash::Reload),
    },
    BuiltIn {
        name: "help",
        offered: Offered::InTerminal,
        help: "List these commands",
        parse: |argument| alone(argument, Slash::Help),
    },
    BuiltIn {
        name: "quit",
        offered: Offered::InTerminal,
        help: "Leave",
        parse: |argument| alone(argument, Slash::Quit),
    },
];

fn quick(command: QuickCommand) -> Result<Slash, SlashError> {
    Ok(Slash::Quick(command))
}

fn agent(command: Command) -> Result<Slash, SlashError> {
    Ok(Slash::Agent(command))
}

/// An argument is refused, since `/undo a.rs` would otherwise undo far more than was meant.
fn alone(argument: &str, request: Slash) -> Result<Slash, SlashError> {
    if argument.is_empty() {
        Ok(request)
    } else {
        Err(SlashError::Usage(
            "This command takes nothing after its name.",
        ))
    }
}

fn given(argument: &str) -> Option<String> {
    (!argument.is_empty()).then(|| argument.into())
}

fn review(argument: &str) -> Result<Slash, SlashError> {
    if argument.contains(char::is_whitespace) {
        return Err(SlashError::Usage(
            "Use /review, /review stage, /review git or /review BRANCH.",
        ));
    }
    agent(Command::Review(ReviewTarget::named(argument)))
}

fn sessions(argument: &str) -> Result<Slash, SlashError> {
    match argument.parse() {
        _ if argument.is_empty() => Ok(Slash::Sessions(None)),
        Ok(number) => Ok(Slash::Sessions(Some(number))),
        Err(_) => Err(SlashError::Usage(
            "Use /sessions, or give a number, as in /sessions 2.",
        )),
    }
}

fn stage(argument: &str) -> Result<Slash, SlashError> {
    match argument {
        "" => agent(Command::Stage(StageCommand::Review)),
        "discard" => agent(Command::Stage(StageCommand::Discard)),
        _ => Err(SlashError::Usage("Use /stage, or /stage discard.")),
    }
}

/// With no task, the last one is tried again.
fn attempts(argument: &str) -> Result<Slash, SlashError> {
    let (lineup, task) = argument
        .split_once(char::is_whitespace)
        .unwrap_or((argument, ""));
    match (lineup.parse(), given(task.trim())) {
        (Ok(lineup), Some(task)) => Ok(Slash::Attempts(lineup, task)),
        (Ok(lineup), None) => agent(Command::Attempts(AttemptsCommand::TryAgain(Some(lineup)))),
        (Err(_), _) if argument.is_empty() => {
            agent(Command::Attempts(AttemptsCommand::TryAgain(None)))
        }
        (Err(_), _) => Err(SlashError::Usage(
            "Give a number up to 8 or models first, as in /attempts 3 TASK or /attempts a/one,b/two TASK.",
        )),
    }
}

fn diff(argument: &str) -> Result<Slash, SlashError> {
    quick(QuickCommand::Changes(match argument {
        "" | "turn" => Extent::LastTurn,
        "all" => Extent::Session,
        "git" => Extent::WorkingTree,
        _ => return Err(SlashError::Usage("Use /diff, /diff all or /diff git.")),
    }))
}

fn commit(argument: &str) -> Result<Slash, SlashError> {
    match argument {
        "" => agent(Command::Commit(Extent::LastTurn)),
        "all" => agent(Command::Commit(Extent::Session)),
        _ => Err(SlashError::Usage(
            "Use /commit, or /commit all. You are then asked for the message.",
        )),
    }
}

fn rename(title: &str) -> Result<Slash, SlashError> {
    quick(QuickCommand::Rename(
        given(title).ok_or(SlashError::Usage("Give the title after /rename."))?,
    ))
}

fn copy(what: &str) -> Result<Slash, SlashError> {
    match what {
        "" => Ok(Slash::CopyAnswer),
        "code" => Ok(Slash::CopyCode),
        _ => Err(SlashError::Usage("Use /copy, or /copy code.")),
    }
}

fn mode(name: &str) -> Result<Slash, SlashError> {
    match <Mode as clap::ValueEnum>::from_str(name, true) {
        _ if name.is_empty() => Ok(Slash::Mode(None)),
        Ok(mode) => Ok(Slash::Mode(Some(mode))),
        Err(_) => Err(SlashError::Usage(
            "Give one of plan, ask, stage, edits, auto or full.",
        )),
    }
}

fn effort(name: &str) -> Result<Slash, SlashError> {
    if name.is_empty() {
        return Ok(Slash::ChooseEffort);
    }
    if name == "default" {
        return quick(QuickCommand::Effort(None));
    }
    match <Effort as clap::ValueEnum>::from_str(name, true) {
        Ok(effort) => quick(QuickCommand::Effort(Some(effort))),
        Err(_) => Err(SlashError::Usage(
            "Give one of none, minimal, low, medium, high, xhigh, max or default.",
        )),
    }
}

fn jobs(argument: &str) -> Result<Slash, SlashError> {
    let id = |text: &str| {
        text.trim()
            .parse()
            .map_err(|_| SlashError::Usage("Give a job's number, as in /jobs 1 or /jobs stop 1."))
    };
    quick(QuickCommand::Job(match argument.strip_prefix("stop") {
        Some(rest) => JobAction::Stop(id(rest)?),
        None if argument.is_empty() => JobAction::List,
        None => JobAction::Read {
            id: id(argument)?,
            wait: std::time::Duration::ZERO,
        },
    }))
}

fn rules(argument: &str) -> Result<Slash, SlashError> {
    match argument.strip_prefix("revoke ") {
        Some(rule) => quick(QuickCommand::Rules {
            revoke: Some(rule.trim().into()),
        }),
        None if argument.is_empty() => quick(QuickCommand::Rules { revoke: None }),
        None => Err(SlashError::Usage("Use /rules, or /rules revoke RULE.")),
    }
}

fn secrets(argument: &str) -> Result<Slash, SlashError> {
    match argument.strip_prefix("release ") {
        Some(name) => quick(QuickCommand::ReleaseSecret(name.trim().into())),
        None if argument.is_empty() => quick(QuickCommand::Secrets),
        None => Err(SlashError::Usage("Use /secrets, or /secrets release NAME.")),
    }
}

fn mcp(argument: &str) -> Result<Slash, SlashError> {
    match argument.strip_prefix("reconnect") {
        Some(name) => agent(Command::Reconnect(name.trim().into())),
        None if argument.is_empty() => quick(QuickCommand::Servers),
        None => Err(SlashError::Usage("Use /mcp, or /mcp reconnect [NAME].")),
    }
}
