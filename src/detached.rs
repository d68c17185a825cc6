//! Implements the front end of a turn that has no terminal. Its process ends when the turn does.
//!
//! It answers no question. A user who joins takes the turn over, and is asked there.

use std::io;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime};

use crate::agent::{
    Command, DetachedTurn, Ending, Event, Handle, Notification, Question, QuickCommand, Ready,
};
use crate::disk::FileLock;
use crate::project::Project;
use crate::session::{Progress, SessionStore, Sign, Signs};
use crate::text::cause;

/// The signs of other processes are looked at this often.
const LOOK_EVERY: Duration = Duration::from_millis(50);
/// A listing says that the turn is at a usage limit if it waits for longer than this.
const LONG_WAIT: Duration = Duration::from_secs(90);

/// Whoever has started the process, and waits until the turn has begun.
pub trait Starter {
    fn warn(&self, warning: &str);
    fn tell_begun(&self, session: &str) -> io::Result<()>;
}

/// Returns how the turn has ended.
pub fn run(agent: Ready, command: Command, starter: &impl Starter) -> io::Result<Ending> {
    let (project, session) = (agent.project().clone(), agent.session_id().to_owned());
    let mut turn = Background {
        agent: agent.handle(),
        signs: SessionStore::of(&project).signs_of(&session),
        project,
        session,
        phase: Phase::Starting,
        sign: None,
        question: None,
        outcome: Vec::new(),
        ending: None,
    };
    let (sender, events) = mpsc::channel();
    agent.spawn(move |event| drop(sender.send(event)))?;
    turn.agent.send(command);
    let mut next_look = Instant::now();
    loop {
        match events.recv_timeout(next_look.saturating_duration_since(Instant::now())) {
            Ok(Event::Closed) | Err(RecvTimeoutError::Disconnected) => {
                return Ok(turn.ending.unwrap_or(Ending::Interrupted));
            }
            Ok(event) => turn.on_event(event, starter),
            Err(RecvTimeoutError::Timeout) => {}
        }
        if next_look <= Instant::now() {
            turn.follow_signs();
            next_look = Instant::now() + LOOK_EVERY;
        }
    }
}

/// A turn in the background.
struct Background {
    agent: Handle,
    project: Project,
    session: String,
    signs: Signs,
    phase: Phase,
    /// This goes down only once the session is free.
    sign: Option<FileLock>,
    /// To drop a question would answer it.
    question: Option<Question>,
    /// A few words each on what is staged, and on its verdict.
    outcome: Vec<String>,
    ending: Option<Ending>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Starting,
    Working,
    AtLimit,
    /// The turn is over, or has been told to stop or to move.
    Leaving,
    HandedOver,
}

impl Background {
    fn on_event(&mut self, event: Event, starter: &impl Starter) {
        match event {
            Event::Warning(warning) | Event::Unsaved(Some(warning))
                if self.phase == Phase::Starting =>
            {
                starter.warn(&warning)
            }
            Event::TurnBegun if self.phase == Phase::Starting => self.begin(starter),
            Event::Ask(question) if self.phase != Phase::Starting => {
                let news = Notification {
                    end: None,
                    message: "A question waits for your answer.".into(),
                };
                self.agent.send_beside(QuickCommand::Notify(news));
                self.question = Some(question);
            }
            Event::QuestionWithdrawn => self.question = None,
            Event::Retry { wait, .. } if wait > LONG_WAIT && self.phase == Phase::Working => {
                self.phase = Phase::AtLimit;
                self.store(Progress::Begun, Some(SystemTime::now() + wait));
            }
            Event::Text(_) | Event::Call { .. } if self.phase == Phase::AtLimit => {
                self.phase = Phase::Working;
                self.store(Progress::Begun, None);
            }
            Event::InAttempt(_, event) if !matches!(*event, Event::Ended { .. }) => {
                self.on_event(*event, starter)
            }
            Event::Review(review) => {
                self.outcome = vec![format!("Ready for review: {}.", review.staged.summary())];
                self.outcome.extend(
                    review
                        .report
                        .map(|report| format!("{}.", report.verdict.words())),
                );
            }
            Event::HandedOver => self.phase = Phase::HandedOver,
            Event::Ended { ending, .. } if self.ending.is_none() => self.end(ending),
            Event::Ended { .. } => self.agent.quit(),
            _ => {}
        }
    }

    /// A turn that nobody could find or stop must not run.
    fn begin(&mut self, starter: &impl Starter) {
        self.sign = self.signs.put_up(Sign::Detached);
        let begun = match self.sign {
            Some(_) => {
                DetachedTurn::in_background(Progress::Begun).store(&self.project, &self.session)
            }
            None => Err(io::Error::other("the session cannot be stored")),
        };
        self.phase = Phase::Working;
        if let Err(error) = begun.and_then(|()| starter.tell_begun(&self.session)) {
            self.ending = Some(Ending::Failed(format!(
                "the turn was not detached: {}",
                cause(&error)
            )));
            self.phase = Phase::Leaving;
            self.agent.quit();
        }
    }

    fn end(&mut self, ending: Ending) {
        let progress = Progress::from(&Err(ending.clone()));
        self.ending = Some(ending);
        if !matches!(self.phase, Phase::Starting | Phase::HandedOver) {
            self.store(progress.clone(), None);
        }
        // A user who has stopped or joined the turn knows of that.
        if !matches!(self.phase, Phase::Working | Phase::AtLimit) {
            return self.agent.quit();
        }
        self.phase = Phase::Leaving;
        let message = match &progress {
            Progress::Failed(why) => format!("The turn has failed: {why}"),
            Progress::Finished if !self.outcome.is_empty() => self.outcome.join(" "),
            _ => "The turn has ended.".into(),
        };
        self.agent
            .send(Command::Quick(QuickCommand::Notify(Notification {
                end: Some(progress),
                message,
            })));
    }

    fn follow_signs(&mut self) {
        if !matches!(self.phase, Phase::Working | Phase::AtLimit) {
            return;
        }
        // A command that waits for an answer would never end by itself.
        let can_move = !self.agent.is_in_call() || self.question.is_some();
        if self.signs.is_up(Sign::Stop) {
            self.agent.stop();
            self.phase = Phase::Leaving;
        } else if ((can_move && self.signs.is_up(Sign::Join)) || self.signs.is_up(Sign::JoinNow))
            && self.agent.hand_over()
        {
            self.phase = Phase::Leaving;
        }
    }

    fn store(&self, progress: Progress, limit_ends: Option<SystemTime>) {
        let turn = DetachedTurn::InBackground {
            progress,
            limit_ends,
            is_told: false,
        };
        if let Err(error) = turn.store(&self.project, &self.session) {
            tracing::warn!(%error, "the state of a detached turn was not stored");
        }
    }
}
