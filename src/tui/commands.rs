//! The commands that start with a slash.

use super::app::App;
use crate::agent::Command;
use crate::config::Effort;
use crate::conversation::effect::JobAction;
use crate::text::nearest;
use crate::tui::components::composer::Suggestion;
use crate::tui::components::transcript::Voice;

enum Run {
    /// Makes a command for the agent from the argument.
    Agent(fn(&str) -> Result<Command, String>),
    Here(fn(&mut App, &str)),
}

const COMMANDS: &[(&str, &str, Run)] = &[
    ("undo", "Revert the last turn's file changes", Run::Agent(|_| Ok(Command::Undo))),
    ("redo", "Make them again", Run::Agent(|_| Ok(Command::Redo))),
    (
        "diff",
        "Show the last turn's changes; /diff all shows the session's",
        Run::Agent(|scope| Ok(Command::Changes { whole_session: !matches!(scope, "" | "turn") })),
    ),
    ("rewind", "Go back to an earlier prompt: the chat, the files or both", Run::Agent(|_| Ok(Command::Rewind))),
    ("fork", "Go on in a copy of this session", Run::Agent(|_| Ok(Command::Fork))),
    ("new", "Start a new session", Run::Agent(|_| Ok(Command::NewSession))),
    ("resume", "Open, rename or delete a session", Run::Agent(|id| Ok(Command::Resume(given(id))))),
    (
        "rename",
        "Give this session a title",
        Run::Agent(|title| given(title).map(Command::Rename).ok_or("Give the title after /rename.".into())),
    ),
    ("export", "Write the session to a .md or .html file", Run::Agent(|path| Ok(Command::Export(given(path))))),
    (
        "copy",
        "Copy the last answer; /copy code copies its last code block",
        Run::Here(|app, what| app.copy(app.transcript.newest_source(!what.is_empty()))),
    ),
    ("model", "Switch the model", Run::Agent(|name| Ok(Command::Model(given(name))))),
    ("effort", "Set how hard the model reasons", Run::Agent(effort)),
    ("setup", "Set up a provider and a model", Run::Agent(|_| Ok(Command::SetUp))),
    ("context", "Show what fills the context, and the cost", Run::Agent(|_| Ok(Command::Context))),
    (
        "compact",
        "Shorten what the model is sent; say what to dwell on",
        Run::Agent(|focus| Ok(Command::Compact(focus.into()))),
    ),
    ("jobs", "List background commands; /jobs ID reads one, /jobs stop ID stops it", Run::Agent(jobs)),
    ("rules", "List the allow and deny rules; /rules revoke RULE takes one back", Run::Agent(rules)),
    (
        "mcp",
        "Show the MCP servers; /mcp reconnect [NAME] connects again",
        Run::Agent(|what| {
            Ok(Command::Servers { reconnect: what.strip_prefix("reconnect").map(|name| name.trim().into()) })
        }),
    ),
    ("reload", "Read the configuration and the tools again", Run::Here(|app, _| app.agent.reload())),
    ("help", "List these commands", Run::Here(help)),
    ("quit", "Leave", Run::Here(|app, _| app.agent.quit())),
];

impl App {
    /// Ours, then the user's own, with a line of help each.
    fn commands(&self) -> impl Iterator<Item = (&str, &str)> {
        let own = self
            .ui_config
            .iter()
            .flat_map(|ui_config| &ui_config.commands)
            .map(|(name, help)| (name.as_str(), help.as_str()));
        COMMANDS.iter().map(|command| (command.0, command.1)).chain(own)
    }

    pub(super) fn commands_like(&self, word: &str) -> Vec<Suggestion> {
        let typed = word.trim_start_matches('/');
        let mut fitting: Vec<_> = self.commands().filter(|(name, _)| name.contains(typed)).collect();
        fitting.sort_by_key(|(name, _)| (*name != typed, !name.starts_with(typed)));
        fitting
            .into_iter()
            .map(|(name, help)| Suggestion { label: format!("/{name}"), help: help.into(), text: format!("/{name} ") })
            .collect()
    }

    /// Whether it stands for a prompt, which the agent fills in.
    pub(super) fn is_prompt_command(&self, name: &str) -> bool {
        self.commands().position(|command| command.0 == name).is_some_and(|at| at >= COMMANDS.len())
    }

    pub(super) fn run_command(&mut self, name: &str, argument: &str) -> Result<(), String> {
        match COMMANDS.iter().find(|command| command.0 == name) {
            Some((.., Run::Agent(command))) => self.start_if_idle(command(argument)?),
            Some((.., Run::Here(run))) => {
                run(self, argument);
                Ok(())
            }
            None => {
                let likely = nearest(name, self.commands().map(|command| command.0)).unwrap_or_default();
                Err(format!("There is no /{name}. Did you mean /{likely}? /help lists the commands."))
            }
        }
    }

    pub(super) fn start_if_idle(&mut self, command: Command) -> Result<(), String> {
        if self.is_busy() {
            return Err("A turn is running. Wait for its end, or stop it.".into());
        }
        self.start(command);
        Ok(())
    }
}

fn given(argument: &str) -> Option<String> {
    (!argument.is_empty()).then(|| argument.into())
}

fn help(app: &mut App, _: &str) {
    let lines: Vec<_> = app.commands().map(|(name, help)| format!("/{name:<9} {help}")).collect();
    app.transcript.say(Voice::Notice, &lines.join("\n"));
}

fn effort(name: &str) -> Result<Command, String> {
    let effort = (name != "default").then(|| <Effort as clap::ValueEnum>::from_str(name, true)).transpose();
    effort
        .map(Command::Effort)
        .map_err(|_| "Give one of none, minimal, low, medium, high, xhigh, max or default.".into())
}

fn jobs(argument: &str) -> Result<Command, String> {
    let id = |text: &str| text.trim().parse().map_err(|_| "Give a job's number, as in /jobs 1 or /jobs stop 1.");
    Ok(Command::Job(match argument.strip_prefix("stop") {
        _ if argument.is_empty() => JobAction::List,
        Some(rest) => JobAction::Stop(id(rest)?),
        None => JobAction::Read(id(argument)?),
    }))
}

fn rules(argument: &str) -> Result<Command, String> {
    match argument.strip_prefix("revoke ").map(|rule| rule.trim().to_owned()) {
        None if !argument.is_empty() => Err("Use /rules, or /rules revoke RULE.".into()),
        revoke => Ok(Command::Rules { revoke }),
    }
}
