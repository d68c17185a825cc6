//! Routes each command to the function that carries it out.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::commands::{
    context, demo, export, first_run, listings, models, prompt, reload, rewind, sessions, shell,
    undo,
};
use super::env::Environment;
use super::input::Mentions;
use super::protocol::{Command, Ending, Event, Frontend, Inbox};
use super::state::{Budget, OpenSession, Scope, Start};
use crate::undo::Direction;

const SAVE_AGAIN_AFTER: Duration = Duration::from_secs(2);

/// The open session, the environment that it runs in, and the way to the user.
pub struct Agent {
    // The session is dropped first, because the demo's lies in a folder that goes with the
    // environment.
    pub session: OpenSession,
    pub env: Environment,
    pub frontend: Frontend,
}

impl Agent {
    /// Takes commands until it is told to quit.
    pub async fn serve(mut self, mut inbox: Inbox) {
        self.env.start(&self.frontend).await;
        while let Some((command, stop)) = self.next_command(&mut inbox).await {
            match command {
                Command::Quit => break,
                Command::Reload => {
                    reload::if_asked(&self.env, &self.session.transcript, &self.frontend).await
                }
                Command::Replay => {
                    self.session
                        .transcript
                        .announce(&self.env, &self.frontend)
                        .await
                }
                command => self.run_to_end(command, stop).await,
            }
        }
        self.env.close().await;
        let _ = self.session.transcript.save(&self.frontend).await;
    }

    async fn next_command(&mut self, inbox: &mut Inbox) -> Option<(Command, CancellationToken)> {
        let transcript = &mut self.session.transcript;
        transcript.archive_compacted();
        loop {
            tokio::select! {
                biased;
                command = inbox.recv() => return command,
                () = self.env.hub.news() => reload::if_asked(&self.env, transcript, &self.frontend).await,
                () = tokio::time::sleep(SAVE_AGAIN_AFTER), if transcript.is_unsaved() => {
                    let _ = transcript.save(&self.frontend).await;
                }
            }
        }
    }

    async fn run_to_end(&mut self, command: Command, stop: CancellationToken) {
        let frontend = self.frontend.with_stop(stop);
        let budget = Budget::new(&self.env.setup().launch);
        let ending = self
            .handle_command(command, &frontend, &budget)
            .await
            .err()
            .unwrap_or(Ending::Finished);
        self.env.check_watched_files(&frontend).await;
        // The front end hears of a failure to save, and saving is tried again.
        let _ = self.session.transcript.save(&frontend).await;
        frontend.emit(Event::Ended {
            ending,
            usage: budget.usage(),
        });
    }

    async fn handle_command(
        &mut self,
        command: Command,
        frontend: &Frontend,
        budget: &Budget,
    ) -> Result<(), Ending> {
        let Self { env, session, .. } = self;
        // Getting a model may lead into the demo or out of it, which replaces both the environment
        // and the session.
        match command {
            Command::Prompt(_) | Command::Typed(_) => {
                prompt::prepare(env, session, frontend).await?
            }
            Command::Welcome | Command::Context | Command::Compact(_) => {
                models::ensure(env, session, frontend).await?
            }
            Command::SetUp => first_run::set_up(env, session, frontend).await?,
            _ => {}
        }
        let scope = &Scope::new(env, &session.state, frontend, budget);
        let transcript = &mut session.transcript;
        match command {
            Command::Prompt(prompt) => {
                prompt::run(prompt, Mentions::Ignore, transcript, scope).await
            }
            Command::Typed(prompt) => {
                prompt::run(prompt, Mentions::Attach, transcript, scope).await
            }
            Command::Shell(line) => shell::run(line, transcript, scope).await,
            Command::Welcome | Command::SetUp => demo::play(transcript, scope).await,
            Command::Undo => undo::reverse_newest(Direction::Undo, transcript, scope).await,
            Command::Redo => undo::reverse_newest(Direction::Redo, transcript, scope).await,
            Command::Changes(extent) => undo::show_changes(extent, transcript, scope).await,
            Command::Rewind => rewind::rewind(transcript, scope).await,
            Command::Context => context::describe(transcript, env, frontend),
            Command::Compact(focus) => context::compact(&focus, transcript, scope).await,
            Command::Rename(title) => sessions::rename(title, transcript, env, frontend).await,
            Command::Export(path) => export::export(path, transcript, env, frontend).await,
            Command::Fork => sessions::fork(session, env, frontend).await,
            Command::NewSession => sessions::switch(Start::New, session, env, frontend).await,
            Command::Resume(Some(id)) => {
                sessions::switch(Start::Session(id), session, env, frontend).await
            }
            Command::Resume(None) => sessions::choose(session, env, frontend).await,
            Command::Model(name) => models::switch(name, transcript, env, frontend).await,
            Command::Effort(effort) => models::set_effort(effort, transcript, env, frontend).await,
            Command::Job(action) => listings::jobs(action, env, frontend).await,
            Command::Servers { reconnect } => {
                listings::servers(reconnect, transcript, env, frontend).await
            }
            Command::Rules { revoke } => listings::rules(revoke, env, frontend).await,
            Command::Reload | Command::Replay | Command::Quit => Ok(()),
        }
    }
}
