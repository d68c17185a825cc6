//! Routes each command to the function that carries it out.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::commands::{
    context, demo, export, first_run, listings, models, prompt, quick, reload, review, rewind,
    sessions, shell, stage, undo,
};
use super::env::Environment;
use super::input::{self, Mentions};
use super::protocol::{
    Command, Ending, Event, Frontend, Inbox, QuickCommand, QuickInbox, StageCommand,
};
use super::state::{Budget, OpenSession, Scope, Start, Transcript};
use crate::conversation::Prompt;
use crate::undo::Direction;

const SAVE_AGAIN_AFTER: Duration = Duration::from_secs(2);

/// The open session, the environment that it runs in, and the ways to and from the user.
pub struct Agent {
    // The session is dropped first, because the demo's lies in a folder that goes with the
    // environment.
    pub session: OpenSession,
    pub env: Environment,
    pub frontend: Frontend,
    pub inbox: Inbox,
}

impl Agent {
    /// Takes commands until it is told to quit.
    pub async fn serve(mut self) {
        self.env.start(&self.frontend).await;
        self.session
            .state
            .stage
            .show_status(&self.env, &self.frontend)
            .await;
        while let Some((command, stop)) = self.next_command().await {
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
        self.session
            .state
            .stage
            .close(&self.env, &self.frontend)
            .await;
        self.env.close().await;
        let _ = self.session.transcript.save(&self.frontend).await;
    }

    async fn next_command(&mut self) -> Option<(Command, CancellationToken)> {
        let transcript = &mut self.session.transcript;
        transcript.archive_compacted();
        loop {
            tokio::select! {
                biased;
                // This came as the command that it was to run beside was ending.
                Some((command, stop)) = self.inbox.quick.recv() => {
                    let budget = Budget::new(&self.env.setup().launch);
                    let scope = Scope::new(&self.env, &self.session.state, &self.frontend, &budget);
                    run_beside(command, stop, transcript, &scope).await;
                }
                command = self.inbox.commands.recv() => return command,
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
        self.session
            .state
            .stage
            .show_status(&self.env, &frontend)
            .await;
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
        let Self {
            env,
            session,
            inbox,
            ..
        } = self;
        // These may replace the session, or by way of the demo the environment too. So nothing else
        // runs meanwhile.
        match &command {
            Command::Fork => return sessions::fork(session, env, frontend).await,
            Command::NewSession => {
                return sessions::switch(Start::New, session, env, frontend).await;
            }
            Command::Resume(Some(id)) => {
                return sessions::switch(Start::Session(id.clone()), session, env, frontend).await;
            }
            Command::Resume(None) => return sessions::choose(session, env, frontend).await,
            Command::Scripted { .. }
            | Command::Typed(_)
            | Command::Retry
            | Command::Review(_)
            | Command::Stage(StageCommand::Revise(_)) => {
                let was_in_demo = env.demo.is_some();
                let prepared = prompt::prepare(env, session, frontend).await;
                // The set-up may be left, or may lead to the demo, for which the prompt was not
                // meant.
                let is_unsent = prepared.is_err() || (env.demo.is_some() && !was_in_demo);
                if is_unsent && let Some((prompt, mentions)) = prompt_of(&command) {
                    input::give_back(prompt, &mentions, frontend);
                    return prepared;
                }
                prepared?
            }
            Command::Welcome | Command::Quick(QuickCommand::Context) | Command::Compact(_) => {
                models::ensure(env, session, frontend).await?
            }
            Command::SetUp(way) => first_run::set_up(way.clone(), env, session, frontend).await?,
            _ => {}
        }
        let scope = &Scope::new(env, &session.state, frontend, budget);
        let newest = session.transcript.newest_copy();
        let has_ended = CancellationToken::new();
        let main = async {
            let _ends = has_ended.drop_guard_ref();
            Box::pin(run_in_session(command, &mut session.transcript, scope)).await
        };
        let beside = async {
            while let Some((command, stop)) = next_quick(&mut inbox.quick, &has_ended).await {
                run_beside(command, stop, &newest.get(), scope).await;
            }
        };
        tokio::join!(main, beside).0
    }
}

/// The text that would be lost if this command were not carried out.
fn prompt_of(command: &Command) -> Option<(Prompt, Mentions)> {
    match command {
        Command::Typed(prompt) => Some((prompt.clone(), Mentions::Typed)),
        Command::Scripted { prompt, .. } => Some((prompt.clone(), Mentions::Ignore)),
        Command::Stage(StageCommand::Revise(text)) => Some((Prompt::new(text), Mentions::Ignore)),
        _ => None,
    }
}

async fn next_quick(
    inbox: &mut QuickInbox,
    has_ended: &CancellationToken,
) -> Option<(QuickCommand, CancellationToken)> {
    has_ended.run_until_cancelled(inbox.recv()).await?
}

/// Such a command has no ending of its own, so a failure is told as a warning.
async fn run_beside(
    command: QuickCommand,
    stop: CancellationToken,
    transcript: &Transcript,
    scope: &Scope<'_>,
) {
    let scope = &Scope {
        frontend: scope.frontend.with_stop(stop),
        ..scope.clone()
    };
    if let Err(Ending::Failed(why) | Ending::Unusable(why)) =
        Box::pin(quick::run(command, transcript, scope)).await
    {
        scope.frontend.warn(why);
    }
}

async fn run_in_session(
    command: Command,
    transcript: &mut Transcript,
    scope: &Scope<'_>,
) -> Result<(), Ending> {
    let Scope { env, frontend, .. } = scope;
    match command {
        Command::Scripted { prompt, argument } => {
            prompt::run(prompt, Mentions::InArgument(argument), transcript, scope).await
        }
        Command::Typed(prompt) => prompt::run(prompt, Mentions::Typed, transcript, scope).await,
        Command::Retry => prompt::retry(transcript, scope).await,
        Command::Review(target) => review::run(target, transcript, scope).await,
        Command::Shell(line) => shell::run(line, transcript, scope).await,
        Command::Welcome | Command::SetUp(_) => demo::play(transcript, scope).await,
        Command::Undo => undo::reverse_newest(Direction::Undo, transcript, scope).await,
        Command::Redo => undo::reverse_newest(Direction::Redo, transcript, scope).await,
        Command::Stage(command) => stage::run(command, transcript, scope).await,
        Command::Rewind => rewind::rewind(transcript, scope).await,
        Command::Compact(focus) => context::compact(&focus, transcript, scope).await,
        Command::Export(path) => export::export(path, transcript, env, frontend).await,
        Command::Reconnect(name) => listings::servers(Some(name), transcript, env, frontend).await,
        Command::Quick(command) => quick::run(command, transcript, scope).await,
        // These are carried out before it comes to this.
        Command::Fork
        | Command::NewSession
        | Command::Resume(_)
        | Command::Reload
        | Command::Replay
        | Command::Quit => Ok(()),
    }
}
