//! Holds the built-in commands that start with a slash.
//!
//! To add one, give it a row in [`BUILT_IN`]. If the agent has to carry it out, add a variant to
//! [`Command`] too.

use crate::agent::{Command, Extent, QuickCommand, ReviewTarget, SetUp, StageCommand};
use crate::config::Effort;
use crate::effect::JobAction;
use crate::text::close_match;

/// What a slash command asks for.
pub enum Request {
    /// The agent carries this out, once it is idle.
    Agent(Command),
    /// The agent carries this out at once, during a turn too.
    Quick(QuickCommand),
    /// This switches to plan mode, and may say what to plan.
    Plan(Option<String>),
    New,
    /// This lists the open sessions, or shows the one with this number.
    Sessions(Option<usize>),
    Close,
    ChooseEffort,
    Theme(Option<String>),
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
    Misspelt { name: String, likely: String },
    #[error("There is no /{0}. /help lists the commands, and ↑ brings your text back.")]
    Unknown(String),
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
        parse: |argument| alone(argument, Request::Agent(Command::Undo)),
    },
    BuiltIn {
        name: "redo",
        help: "Make them again",
        parse: |argument| alone(argument, Request::Agent(Command::Redo)),
    },
    BuiltIn {
        name: "diff",
        help: "Show the last turn's changes; or /diff all, /diff git",
        parse: |argument| quick(QuickCommand::Changes(Extent::named(argument))),
    },
    BuiltIn {
        name: "stage",
        help: "Review the staged changes; /stage discard drops them",
        parse: stage,
    },
    BuiltIn {
        name: "plan",
        help: "Make a plan before any file is edited",
        parse: |task| Ok(Request::Plan(given(task))),
    },
    BuiltIn {
        name: "review",
        help: "Have the changes reviewed; /review BRANCH compares with that",
        parse: review,
    },
    BuiltIn {
        name: "retry",
        help: "Go on with a turn that failed or was stopped",
        parse: |argument| alone(argument, Request::Agent(Command::Retry)),
    },
    BuiltIn {
        name: "rewind",
        help: "Go back to an earlier prompt: the chat, the files or both",
        parse: |argument| alone(argument, Request::Agent(Command::Rewind)),
    },
    BuiltIn {
        name: "fork",
        help: "Go on in a copy of this session",
        parse: |argument| alone(argument, Request::Agent(Command::Fork)),
    },
    BuiltIn {
        name: "new",
        help: "Start a new session; one that is at work stays open",
        parse: |argument| alone(argument, Request::New),
    },
    BuiltIn {
        name: "clear",
        help: "Start a new session in this one's place",
        parse: |argument| alone(argument, Request::Agent(Command::NewSession)),
    },
    BuiltIn {
        name: "sessions",
        help: "List the open sessions, and go to one",
        parse: sessions,
    },
    BuiltIn {
        name: "close",
        help: "Close this session; /resume opens it again",
        parse: |argument| alone(argument, Request::Close),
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
        parse: |name| quick(QuickCommand::Model(given(name))),
    },
    BuiltIn {
        name: "effort",
        help: "Set how hard the model reasons",
        parse: effort,
    },
    BuiltIn {
        name: "setup",
        help: "Set up a provider and a model",
        parse: |argument| alone(argument, Request::Agent(Command::SetUp(SetUp::AnyProvider))),
    },
    BuiltIn {
        name: "login",
        help: "Sign in with a ChatGPT plan, or to OpenRouter",
        parse: |provider| agent(Command::SetUp(SetUp::SignIn(given(provider)))),
    },
    BuiltIn {
        name: "status",
        help: "Show the model, the mode, the folder and what is running",
        parse: |argument| alone(argument, Request::Quick(QuickCommand::Status)),
    },
    BuiltIn {
        name: "context",
        help: "Show what fills the context, and the cost",
        parse: |argument| alone(argument, Request::Quick(QuickCommand::Context)),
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
        name: "theme",
        help: "Choose the colours",
        parse: |name| Ok(Request::Theme(given(name))),
    },
    BuiltIn {
        name: "reload",
        help: "Read the configuration and the tools again",
        parse: |argument| alone(argument, Request::Reload),
    },
    BuiltIn {
        name: "help",
        help: "List these commands",
        parse: |argument| alone(argument, Request::Help),
    },
    BuiltIn {
        name: "quit",
        help: "Leave",
        parse: |argument| alone(argument, Request::Quit),
    },
];

/// These names were built in before any user could have a command of their own under them. Every
/// later one gives way, so that a new release never takes a command from anyone.
const RESERVED: [&str; 21] = [
    "undo", "redo", "diff", "rewind", "fork", "new", "resume", "rename", "export", "copy", "model",
    "effort", "setup", "context", "compact", "jobs", "rules", "mcp", "reload", "help", "quit",
];

fn built_in(own: &[(String, String)]) -> impl Iterator<Item = &'static BuiltIn> {
    BUILT_IN.iter().filter(|command| {
        RESERVED.contains(&command.name) || !own.iter().any(|(name, _)| name == command.name)
    })
}

/// The name and the help of each command: the built-in ones, and then the user's `own`.
pub fn all(own: &[(String, String)]) -> impl Iterator<Item = (&str, &str)> {
    let built_in = built_in(own).map(|command| (command.name, command.help));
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
    if let Some(command) = built_in(own).find(|command| command.name == name) {
        return Some((command.parse)(argument.trim()));
    }
    // "/etc/hosts" is a path, and starts a prompt.
    if name.contains(['/', '.']) || own.iter().any(|(own, _)| own == name) {
        return None;
    }
    // Other programs have these names for it.
    if matches!(name, "exit" | "q") {
        return Some(Ok(Request::Quit));
    }
    Some(Err(
        match close_match(name, all(own).map(|(name, _)| name)) {
            Some(likely) => SlashError::Misspelt {
                name: name.into(),
                likely: likely.into(),
            },
            None => SlashError::Unknown(name.into()),
        },
    ))
}

fn quick(command: QuickCommand) -> Result<Request, SlashError> {
    Ok(Request::Quick(command))
}

fn agent(command: Command) -> Result<Request, SlashError> {
    Ok(Request::Agent(command))
}

/// An argument is refused, since `/undo a.rs` would otherwise undo far more than was meant.
fn alone(argument: &str, request: Request) -> Result<Request, SlashError> {
    if argument.is_empty() {
        Ok(request)
    } else {
        Err(SlashError::Usage(
            "This command takes nothing after its name. ↑ brings your text back.",
        ))
    }
}

fn given(argument: &str) -> Option<String> {
    (!argument.is_empty()).then(|| argument.into())
}

fn review(argument: &str) -> Result<Request, SlashError> {
    if argument.contains(char::is_whitespace) {
        return Err(SlashError::Usage(
            "Use /review, /review stage, /review git or /review BRANCH.",
        ));
    }
    agent(Command::Review(ReviewTarget::named(argument)))
}

fn sessions(argument: &str) -> Result<Request, SlashError> {
    match argument.parse() {
        _ if argument.is_empty() => Ok(Request::Sessions(None)),
        Ok(number) => Ok(Request::Sessions(Some(number))),
        Err(_) => Err(SlashError::Usage(
            "Use /sessions, or give a number, as in /sessions 2.",
        )),
    }
}

fn stage(argument: &str) -> Result<Request, SlashError> {
    match argument {
        "" => agent(Command::Stage(StageCommand::Review)),
        "discard" => agent(Command::Stage(StageCommand::Discard)),
        _ => Err(SlashError::Usage("Use /stage, or /stage discard.")),
    }
}

fn rename(title: &str) -> Result<Request, SlashError> {
    quick(QuickCommand::Rename(
        given(title).ok_or(SlashError::Usage("Give the title after /rename."))?,
    ))
}

fn copy(what: &str) -> Result<Request, SlashError> {
    match what {
        "" => Ok(Request::CopyAnswer),
        "code" => Ok(Request::CopyCode),
        _ => Err(SlashError::Usage("Use /copy, or /copy code.")),
    }
}

fn effort(name: &str) -> Result<Request, SlashError> {
    if name.is_empty() {
        return Ok(Request::ChooseEffort);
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

fn jobs(argument: &str) -> Result<Request, SlashError> {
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

fn rules(argument: &str) -> Result<Request, SlashError> {
    match argument.strip_prefix("revoke ") {
        Some(rule) => quick(QuickCommand::Rules {
            revoke: Some(rule.trim().into()),
        }),
        None if argument.is_empty() => quick(QuickCommand::Rules { revoke: None }),
        None => Err(SlashError::Usage("Use /rules, or /rules revoke RULE.")),
    }
}

fn mcp(argument: &str) -> Result<Request, SlashError> {
    match argument.strip_prefix("reconnect") {
        Some(name) => agent(Command::Reconnect(name.trim().into())),
        None if argument.is_empty() => quick(QuickCommand::Servers),
        None => Err(SlashError::Usage("Use /mcp, or /mcp reconnect [NAME].")),
    }
}
