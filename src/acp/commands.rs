//! Holds the built-in slash commands that make sense in an editor.

use agent_client_protocol_schema::v1::AvailableCommand;

use crate::agent::{Command, Extent, QuickCommand, ReviewTarget, StageCommand};
use crate::conversation::Prompt;

/// Each has its name, its help, and what it makes of the text after its name.
type BuiltIn = (&'static str, &'static str, fn(&str) -> Command);

const BUILT_IN: [BuiltIn; 9] = [
    ("undo", "Revert the last turn's file changes", |_| {
        Command::Undo
    }),
    ("redo", "Make them again", |_| Command::Redo),
    (
        "diff",
        "Show the last turn's changes; or /diff all, /diff git",
        |argument| Command::Quick(QuickCommand::Changes(Extent::named(argument))),
    ),
    ("stage", "Review the staged changes", |_| {
        Command::Stage(StageCommand::Review)
    }),
    (
        "review",
        "Have the changes reviewed; /review BRANCH compares with that",
        |argument| Command::Review(ReviewTarget::named(argument)),
    ),
    (
        "retry",
        "Go on with a turn that failed or was stopped",
        |_| Command::Retry,
    ),
    (
        "compact",
        "Shorten what the model is sent; say what to dwell on",
        |focus| Command::Compact(focus.into()),
    ),
    (
        "context",
        "Show what fills the context, and the cost",
        |_| Command::Quick(QuickCommand::Context),
    ),
    (
        "status",
        "Show the model, the mode, the folder and what is running",
        |_| Command::Quick(QuickCommand::Status),
    ),
];

/// A command of the user's `own` goes before a built-in one of its name.
fn built_in(own: &[(String, String)]) -> impl Iterator<Item = BuiltIn> {
    BUILT_IN
        .into_iter()
        .filter(|(name, ..)| !own.iter().any(|(theirs, _)| theirs == name))
}

pub fn available(own: &[(String, String)]) -> Vec<AvailableCommand> {
    let ours = built_in(own).map(|(name, help, _)| AvailableCommand::new(name, help));
    ours.chain(
        own.iter()
            .map(|(name, help)| AvailableCommand::new(name, help)),
    )
    .collect()
}

pub fn parse(prompt: Prompt, own: &[(String, String)]) -> Command {
    let line = prompt.text.trim().strip_prefix('/').unwrap_or_default();
    let (typed, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    match built_in(own).find(|(name, ..)| *name == typed) {
        // `/undo a.rs` would undo far more than was meant, so the model gets it as a request.
        Some(("undo" | "redo", ..)) if !argument.is_empty() => Command::Typed(prompt),
        Some((_, _, command)) => command(argument.trim()),
        None => Command::Typed(prompt),
    }
}
