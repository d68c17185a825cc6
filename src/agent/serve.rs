//! Takes the front end's commands, one at a time.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::demo::Demo;
use super::handle::Inbox;
use super::turn::Turn;
use super::{Agent, Command, Ending, Event, Launch, Sink, Start, claim};
use crate::config::Mode;
use crate::conversation::{Prompt, Status, Usage};
use crate::session::{Claimed, SessionError};
use crate::{disk, policy};

const SAVE_AGAIN_AFTER: Duration = Duration::from_secs(2);

/// Sends the last event, after a panic too.
struct Closing(Sink);

impl Drop for Closing {
    fn drop(&mut self) {
        (self.0)(Event::Closed);
    }
}

impl Agent {
    pub(super) fn spawn(self, inbox: Inbox, unloaded: Option<Claimed>) -> std::io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let work = move || {
            let _closing = Closing(Arc::clone(&self.emit));
            runtime.block_on(self.serve(inbox, unloaded));
            // A read that hangs on a dead mount must not hold up the exit.
            runtime.shutdown_background();
        };
        std::thread::Builder::new().name("agent".into()).spawn(work).map(drop)
    }

    async fn serve(mut self, mut inbox: Inbox, unloaded: Option<Claimed>) {
        if let Some(loaded) = unloaded.map(Claimed::load) {
            let (session, warnings) = loaded
                .unwrap_or_else(|error| (self.catalog().create(), vec![format!("{error}. This is a new session")]));
            self.session = session;
            self.announce(warnings);
        }
        self.report_problems(self.setup.warnings());
        self.connect_servers();
        for problem in disk::recover(&self.launch.folders.journal()) {
            self.warn(problem);
        }
        while let Some((command, stop)) = self.next_command(&mut inbox).await {
            match command {
                Command::Quit => break,
                Command::Reload => self.reload_if_asked(),
                Command::Replay => self.announce(Vec::new()),
                command => {
                    let mut usage = Usage::default();
                    let ending =
                        self.handle_command(command, &stop, &mut usage).await.err().unwrap_or(Ending::Finished);
                    if let Some(warning) = self.applier.check_watched(&self.launch.project) {
                        self.warn(warning);
                    }
                    self.save();
                    (self.emit)(Event::Ended { ending, usage });
                }
            }
        }
        self.applier.jobs.stop_all().await;
        self.hub.close().await;
        self.save();
    }

    async fn next_command(&mut self, inbox: &mut Inbox) -> Option<(Command, CancellationToken)> {
        self.session.archive_compacted();
        crate::process::return_free_memory();
        loop {
            tokio::select! {
                biased;
                command = inbox.recv() => return command,
                () = self.hub.news() => self.reload_if_asked(),
                () = tokio::time::sleep(SAVE_AGAIN_AFTER), if self.unsaved => self.save(),
            }
        }
    }

    async fn handle_command(
        &mut self,
        command: Command,
        stop: &CancellationToken,
        usage: &mut Usage,
    ) -> Result<(), Ending> {
        match command {
            Command::Prompt(prompt) => self.turn(prompt, false, stop, usage).await,
            Command::Typed(prompt) => self.turn(prompt, true, stop, usage).await,
            Command::Shell(command) => self.run_own_command(command, stop).await,
            Command::Rename(title) => self.rename(&title),
            Command::Export(path) => self.export(path),
            Command::Resume(None) => self.choose_session(stop).await,
            Command::Begin => {
                self.provider(stop).await?;
                self.play_demo(stop, usage).await
            }
            Command::SetUp => {
                self.guide(stop).await?;
                self.play_demo(stop, usage).await
            }
            Command::Undo => self.undo(false, stop).await,
            Command::Redo => self.undo(true, stop).await,
            Command::Rewind => self.rewind(stop).await,
            Command::Fork => self.fork(),
            Command::Changes { whole_session } => self.show_changes(whole_session),
            Command::NewSession => self.switch(&Start::New),
            Command::Resume(Some(id)) => self.switch(&Start::Session(id)),
            Command::Model(name) => self.switch_model(name, stop).await,
            Command::Effort(effort) => self.relaunch(Launch { effort: Some(effort), ..self.launch.clone() }),
            Command::Context => {
                let provider = self.provider(stop).await?;
                self.notify(self.describe_context(&provider))
            }
            Command::Compact(focus) => {
                let mut turn = Turn::new(self.provider(stop).await?, stop, usage);
                let gained = self.compact(&turn.provider(), 0, &focus, &mut turn).await?;
                if gained { Ok(()) } else { self.notify("There is too little to compact.".into()) }
            }
            Command::Job(action) => match self.applier.job(action).await {
                report if report.status == Status::Ok => self.notify(report.for_model.output),
                report => Err(Ending::Failed(report.for_model.output)),
            },
            Command::Servers { reconnect } => self.show_servers(reconnect, stop).await,
            Command::Rules { revoke } => self.rules(revoke.as_deref()),
            Command::Reload | Command::Replay | Command::Quit => Ok(()),
        }
    }

    pub(super) fn switch(&mut self, start: &Start) -> Result<(), Ending> {
        self.session
            .save()
            .map_err(|why| Ending::Failed(format!("this session stays open, because it is not saved yet: {why}")))?;
        match claim(&self.catalog(), start)
            .and_then(|claimed| claimed.map_or_else(|| Ok((self.catalog().create(), Vec::new())), Claimed::load))
        {
            Ok((session, warnings)) => {
                (self.session, self.visited, self.unsealed_steps) = (session, Vec::new(), 0);
                self.announce(warnings);
                Ok(())
            }
            Err(SessionError::InUse(id)) if id == self.session.id() => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    fn rules(&self, revoke: Option<&str>) -> Result<(), Ending> {
        revoke.map(|name| self.grants().revoke(name)).transpose().map_err(Ending::Failed)?;
        let lines: Vec<_> = policy::list_rules(&self.setup.settings.permissions, &self.grants())
            .iter()
            .map(ToString::to_string)
            .collect();
        self.notify(if lines.is_empty() { "There are no rules.".into() } else { lines.join("\n") })
    }

    pub(super) fn enter_demo(&mut self) -> Result<(), Ending> {
        let demo = Demo::prepare()
            .map_err(|error| Ending::Failed(format!("the demo's scratch folder cannot be made: {error}")))?;
        self.relaunch(demo.launch.clone())?;
        self.demo = Some(demo);
        self.controls.set_mode(Mode::Ask);
        self.switch(&Start::New)
    }

    async fn play_demo(&mut self, stop: &CancellationToken, usage: &mut Usage) -> Result<(), Ending> {
        match self.demo.as_ref().filter(|_| self.session.recent().is_empty()) {
            Some(demo) => self.turn(Prompt::new(&demo.prompt), false, stop, usage).await,
            None => Ok(()),
        }
    }
}
