//! Defines the command line. The doc comments on commands and options are their help text.

use clap::{Args, Parser, Subcommand};

use crate::config::{Effort, Mode};

/// A coding agent whose changes stream as a live diff. Nothing touches the disk before you approve.
#[derive(Debug, Parser)]
#[command(name = "redraft", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub turn: TurnArgs,
}

/// A command is what redraft does in place of opening its interface.
#[derive(Debug, Subcommand)]
pub enum Command {
    /// Run one turn without the interface. Piped input is appended to the prompt
    Run {
        /// Print one JSON event a line
        #[arg(long)]
        json: bool,
        /// Fail rather than ask the model for more answers than this
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        max_requests: Option<u32>,
        /// Fail rather than make another request once the turn has cost this many US dollars
        #[arg(long, value_name = "USD", value_parser = dollars)]
        max_cost: Option<f64>,
        #[command(flatten)]
        turn: TurnArgs,
    },
    /// List this project's sessions, newest first
    Sessions(ListArgs),
    /// List the tools, with each one's source, real path and any problem
    Tools(ListArgs),
    /// List the allow and deny rules for this project
    Rules {
        /// Take back a rule that was added at a question
        #[arg(long, value_name = "RULE")]
        revoke: Option<String>,
        #[command(flatten)]
        list: ListArgs,
    },
    /// Trust the project's present .redraft/ and .mcp.json, and print what they contain
    Trust,
    /// Revert the file changes of the newest turn of this project's newest session
    Undo,
    /// Make them again
    Redo,
    /// List the models that your providers offer, and the built-in catalogue
    Models(ListArgs),
    /// Check the configuration, provider, storage, sandbox and terminal
    Doctor(ListArgs),
    /// Try the interface with a scripted model, in a scratch project
    Demo,
    /// Speak the Agent Client Protocol on standard input and output, for an editor
    Acp,
    /// Sign in to a remote MCP server
    Mcp { server: String },
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
    /// Print the JSON Schema of the configuration
    Schema,
}

/// These options are shared by the commands that print a list.
#[derive(Debug, Args)]
pub struct ListArgs {
    /// Print a JSON array
    #[arg(long)]
    pub json: bool,
}

/// These options say what to ask, with which model and in which session.
#[derive(Debug, Default, PartialEq, Args)]
pub struct TurnArgs {
    /// What to ask
    pub prompt: Option<String>,
    /// How much may happen without asking [default: ask]
    #[arg(long)]
    pub mode: Option<Mode>,
    /// The model to use in place of the configured one
    #[arg(long, value_name = "PROVIDER/MODEL")]
    pub model: Option<String>,
    /// How hard the model reasons [default: the provider's]
    #[arg(long)]
    pub effort: Option<Effort>,
    /// Go on with this project's newest session
    #[arg(long = "continue", short = 'c', conflicts_with = "resume")]
    pub newest: bool,
    /// Go on with a session, by its id or the start or end of it. With no id, choose one
    #[arg(long, short, value_name = "ID")]
    pub resume: Option<Option<String>>,
}

/// This error is for a cost limit that is not a positive number.
#[derive(Debug, thiserror::Error)]
#[error("give an amount above 0, such as 0.50")]
struct InvalidAmount;

fn dollars(text: &str) -> Result<f64, InvalidAmount> {
    match text.trim_start_matches('$').parse() {
        Ok(amount) if amount > 0.0 => Ok(amount),
        _ => Err(InvalidAmount),
    }
}
