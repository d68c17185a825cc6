//! Holds the built-in commands that start with a slash.
//!
//! To add one, give it a row in [`BUILT_IN`]. If the agent has to carry it out, add a variant to
//! [`Command`] too.

use crate::agent::{Command, Extent};
use crate::config::Effort;
use crate::effect::JobAction;
use crate::text::nearest;

/// What a slash command asks for.
pub enum Request {
    /// The agent carries this out, once it is idle.
    Agent(Command),
    CopyAnswer,
    CopyCode,
    Reload,
    Help,
    Quit,
}

/// Why a slash command was not understood.
#[derive(Debug, thiserror::Error)]
pub enum SlashError {
    #[error("There is no /{name}. Did you mean /{likely}? /help lists the commands.")]
    Unknown { name: String, likely: String },
    /// The argument is wrong, and this says what to give.
    #[error("{0}")]
    Usage(&'static str),
}

/// One built-in command.
struct BuiltIn {
    name: &'static str,
    help: &'static str,
    /// This is given the text after the name.
    parse: fn(&str) -> Result<Request, SlashError>,
}

const BUILT_IN: &[BuiltIn] = &[
    BuiltIn {
        name: "undo",
        help: "Revert the last turn's file changes",
        parse: |_| agent(Command::Undo),
    },
    BuiltIn {
        name: "redo",
        help: "Make them again",
        parse: |_| agent(Command::Redo),
    },
    BuiltIn {
        name: "diff",
        help: "Show the last turn's changes; /diff all shows the session's",
        parse: diff,
    },
    BuiltIn {
        name: "rewind",
        help: "Go back to an earlier prompt: the chat, the files or both",
        parse: |_| agent(Command::Rewind),
    },
    BuiltIn {
        name: "fork",
        help: "Go on in a copy of this session",
        parse: |_| agent(Command::Fork),
    },
    BuiltIn {
        name: "new",
        help: "Start a new session",
        parse: |_| agent(Command::NewSession),
    },
    BuiltIn {
        name: "resume",
        help: "Open, rename or delete a session",
        parse: |id| agent(Command::Resume(given(id))),
    },
    BuiltIn {
        name: "rename",
        help: "Give this session a title",
        parse: rename,
    },
    BuiltIn {
        name: "export",
        help: "Write the session to a .md or .html file",
        parse: |path| agent(Command::Export(given(path))),
    },
    BuiltIn {
        name: "copy",
        help: "Copy the last answer; /copy code copies its last code block",
        parse: copy,
    },
    BuiltIn {
        name: "model",
        help: "Switch the model",
        parse: |name| agent(Command::Model(given(name))),
    },
    BuiltIn {
        name: "effort",
        help: "Set how hard the model reasons",
        parse: effort,
    },
    BuiltIn {
        name: "setup",
        help: "Set up a provider and a model",
        parse: |_| agent(Command::SetUp),
    },
    BuiltIn {
        name: "context",
        help: "Show what fills the context, and the cost",
        parse: |_| agent(Command::Context),
    },
    BuiltIn {
        name: "compact",
        help: "Shorten what the model is sent; say what to dwell on",
        parse: |focus| agent(Command::Compact(focus.into())),
    },
    BuiltIn {
        name: "jobs",
        help: "List background commands; /jobs ID reads one, /jobs stop ID stops it",
        parse: jobs,
    },
    BuiltIn {
        name: "rules",
        help: "List the allow and deny rules; /rules revoke RULE takes one back",
        parse: rules,
    },
    BuiltIn {
        name: "mcp",
        help: "Show the MCP servers; /mcp reconnect [NAME] connects again",
        parse: mcp,
    },
    BuiltIn {
        name: "reload",
        help: "Read the configuration and the tools again",
        parse: |_| Ok(Request::Reload),
    },
    BuiltIn {
        name: "help",
        help: "List these commands",
        parse: |_| Ok(Request::Help),
    },
    BuiltIn {
        name: "quit",
        help: "Leave",
        parse: |_| Ok(Request::Quit),
    },
];

/// The name and the help of each command: the built-in ones, and then the user's `own`.
pub fn all(own: &[(String, String)]) -> impl Iterator<Item = (&str, &str)> {
    let built_in = BUILT_IN.iter().map(|command| (command.name, command.help));
    built_in.chain(
        own.iter()
            .map(|(name, help)| (name.as_str(), help.as_str())),
    )
}

/// Returns `None` if the line is a prompt. The user's own commands are prompts too, which the agent
/// fills in.
pub fn parse(line: &str, own: &[(String, String)]) -> Option<Result<Request, SlashError>> {
    let (word, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let name = word.strip_prefix('/')?;
    if let Some(command) = BUILT_IN.iter().find(|command| command.name == name) {
        return Some((command.parse)(argument.trim()));
    }
    // "/etc/hosts" is a path, and starts a prompt.
    if name.contains(['/', '.']) || own.iter().any(|(own, _)| own == name) {
        return None;
    }
    // Other programs have other names for these.
    let likely = match name {
        "exit" | "q" => "quit",
        "clear" | "reset" => "new",
        _ => nearest(name, all(own).map(|(name, _)| name)).unwrap_or_default(),
    };
    Some(Err(SlashError::Unknown {
        name: name.into(),
        likely: likely.into(),
    }))
}

fn agent(command: Command) -> Result<Request, SlashError> {
    Ok(Request::Agent(command))
}

fn given(argument: &str) -> Option<String> {
    (!argument.is_empty()).then(|| argument.into())
}

fn diff(argument: &str) -> Result<Request, SlashError> {
    agent(Command::Changes(if matches!(argument, "" | "turn") {
        Extent::LastTurn
    } else {
        Extent::Session
    }))
}

fn rename(title: &str) -> Result<Request, SlashError> {
    agent(Command::Rename(
        given(title).ok_or(SlashError::Usage("Give the title after /rename."))?,
    ))
}

fn copy(what: &str) -> Result<Request, SlashError> {
    Ok(if what.is_empty() {
        Request::CopyAnswer
    } else {
        Request::CopyCode
    })
}

fn effort(name: &str) -> Result<Request, SlashError> {
    if name == "default" {
        return agent(Command::Effort(None));
    }
    match <Effort as clap::ValueEnum>::from_str(name, true) {
        Ok(effort) => agent(Command::Effort(Some(effort))),
        Err(_) => Err(SlashError::Usage(
            "Give one of none, minimal, low, medium, high, xhigh, max or default.",
        )),
    }
}

fn jobs(argument: &str) -> Result<Request, SlashError> {
    let id = |text: &str| {
        text.trim()
            .parse()
            .map_err(|_| SlashError::Usage("Give a job's number, as in /jobs 1 or /jobs stop 1."))
    };
    agent(Command::Job(match argument.strip_prefix("stop") {
        Some(rest) => JobAction::Stop(id(rest)?),
        None if argument.is_empty() => JobAction::List,
        None => JobAction::Read {
            id: id(argument)?,
            wait: std::time::Duration::ZERO,
        },
    }))
}

fn rules(argument: &str) -> Result<Request, SlashError> {
    match argument.strip_prefix("revoke ") {
        Some(rule) => agent(Command::Rules {
            revoke: Some(rule.trim().into()),
        }),
        None if argument.is_empty() => agent(Command::Rules { revoke: None }),
        None => Err(SlashError::Usage("Use /rules, or /rules revoke RULE.")),
    }
}

fn mcp(argument: &str) -> Result<Request, SlashError> {
    agent(Command::Servers {
        reconnect: argument
            .strip_prefix("reconnect")
            .map(|name| name.trim().into()),
    })
}
