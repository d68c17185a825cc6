//! What Enter does with the composer's text: a prompt, or a command that starts with a slash.

use super::app::App;
use super::transcript::Voice;
use crate::agent::Command;
use crate::config::Effort;
use crate::conversation::effect::JobAction;
use crate::text::nearest;

struct Slash {
    name: &'static str,
    help: &'static str,
    run: fn(&mut App, &str) -> Result<(), String>,
}

const COMMANDS: &[Slash] = &[
    Slash { name: "help", help: "List these commands", run: help },
    Slash { name: "new", help: "Start a new session", run: |app, _| app.start_if_idle(Command::NewSession) },
    Slash { name: "resume", help: "Switch to the session with this id", run: resume },
    Slash {
        name: "model",
        help: "Switch the model",
        run: |app, name| app.start_if_idle(Command::Model(Some(name.to_owned()).filter(|name| !name.is_empty()))),
    },
    Slash { name: "effort", help: "Set how hard the model reasons", run: effort },
    Slash { name: "setup", help: "Set up a provider and a model", run: |app, _| app.start_if_idle(Command::SetUp) },
    Slash {
        name: "context",
        help: "Show what fills the context, and the cost",
        run: |app, _| app.start_if_idle(Command::Context),
    },
    Slash {
        name: "compact",
        help: "Shorten what the model is sent; say what to dwell on",
        run: |app, focus| app.start_if_idle(Command::Compact(focus.into())),
    },
    Slash { name: "reload", help: "Read the configuration and the tools again", run: reload },
    Slash { name: "jobs", help: "List background commands; /jobs ID reads one, /jobs stop ID stops it", run: jobs },
    Slash { name: "rules", help: "List the allow and deny rules; /rules revoke RULE takes one back", run: rules },
    Slash { name: "quit", help: "Leave", run: quit },
];

impl App {
    pub(super) fn submit(&mut self) {
        let text = self.composer.text();
        let (word, argument) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
        // "/etc/hosts" is a path, and starts a prompt.
        let done = match word.strip_prefix('/').filter(|name| !name.contains(['/', '.'])) {
            Some(name) => self.run_command(name, argument.trim()),
            None if word.is_empty() => Ok(()),
            None => {
                self.queued.push_back(text.clone());
                self.send_queued();
                Ok(())
            }
        };
        match done {
            Ok(()) => self.composer.clear(),
            Err(message) => self.transcript.say(Voice::Error, &message),
        }
    }

    fn run_command(&mut self, name: &str, argument: &str) -> Result<(), String> {
        let command = COMMANDS.iter().find(|command| command.name == name).ok_or_else(|| {
            let likely = nearest(name, COMMANDS.iter().map(|command| command.name)).unwrap_or_default();
            format!("There is no /{name}. Did you mean /{likely}? /help lists the commands.")
        })?;
        (command.run)(self, argument)
    }

    fn start_if_idle(&mut self, command: Command) -> Result<(), String> {
        if self.is_busy() {
            return Err("A turn is running. Stop it with Esc first.".into());
        }
        self.start(command);
        Ok(())
    }
}

fn help(app: &mut App, _: &str) -> Result<(), String> {
    let lines: Vec<_> = COMMANDS.iter().map(|command| format!("/{:<9} {}", command.name, command.help)).collect();
    app.transcript.say(Voice::Notice, &lines.join("\n"));
    Ok(())
}

fn resume(app: &mut App, id: &str) -> Result<(), String> {
    match id {
        "" => Err("Give the session's id. `redraft sessions` lists them.".into()),
        id => app.start_if_idle(Command::Resume(id.into())),
    }
}

fn effort(app: &mut App, name: &str) -> Result<(), String> {
    let effort = (name != "default").then(|| <Effort as clap::ValueEnum>::from_str(name, true)).transpose();
    app.start_if_idle(Command::Effort(
        effort.map_err(|_| "Give one of none, minimal, low, medium, high, xhigh, max or default.")?,
    ))
}

fn jobs(app: &mut App, argument: &str) -> Result<(), String> {
    let id = |text: &str| text.trim().parse().map_err(|_| "Give a job's number, as in /jobs 1 or /jobs stop 1.");
    app.start_if_idle(Command::Job(match argument.strip_prefix("stop") {
        _ if argument.is_empty() => JobAction::List,
        Some(rest) => JobAction::Stop(id(rest)?),
        None => JobAction::Read(id(argument)?),
    }))
}

fn rules(app: &mut App, argument: &str) -> Result<(), String> {
    match argument.strip_prefix("revoke ").map(|rule| rule.trim().to_owned()) {
        None if !argument.is_empty() => Err("Use /rules, or /rules revoke RULE.".into()),
        revoke => app.start_if_idle(Command::Rules { revoke }),
    }
}

fn reload(app: &mut App, _: &str) -> Result<(), String> {
    app.agent.reload();
    Ok(())
}

fn quit(app: &mut App, _: &str) -> Result<(), String> {
    app.agent.quit();
    Ok(())
}
