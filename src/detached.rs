//! Implements the front end of a turn that has no terminal. Its process ends when the turn does.
//!
//! It answers no question. A user who joins takes the turn over, and is asked there.

use std::io;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime};

use crate::agent::{
    BackgroundTurn, Command, DetachedTurn, Ending, Event, Handle, Notification, Question,
    QuickCommand, Ready,
};
use crate::disk::FileLock;
use crate::project::Project;
use crate::session::{Progress, SessionStore, Sign, Signs};
use crate::text::cause;

/// The signs of other processes are looked at this often.
const LOOK_EVERY: Duration = Duration::from_millis(50);
/// A listing says that the turn is at a usage limit if it waits for longer than this.
const LONG_WAIT: Duration = Duration::from_secs(90);
const MAX_WARNINGS: usize = 20;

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
        record: BackgroundTurn::default(),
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
    /// A joiner opens the session when this lock is gone, so it is held until the agent has closed.
    sign: Option<FileLock>,
    /// The agent takes a question that is dropped as unanswerable, so an open one is kept here.
    question: Option<Question>,
    record: BackgroundTurn,
    /// A few words each on what is staged, and on its verdict.
    outcome: Vec<String>,
    ending: Option<Ending>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Starting,
    Working,
    AtLimit,
    /// The turn is over, or has been told to stop.
    Leaving,
    /// The turn has been told to hand over, which may yet fail or come too late.
    Moving,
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
            Event::Warning(warning) | Event::Unsaved(Some(warning))
                if self.record.warnings.len() < MAX_WARNINGS =>
            {
                self.record.warnings.push(warning);
                self.store_or_log();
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
                self.record.limit_ends = Some(SystemTime::now() + wait);
                self.store_or_log();
            }
            Event::Text(_) | Event::Call { .. } if self.phase == Phase::AtLimit => {
                self.phase = Phase::Working;
                self.record.limit_ends = None;
                self.store_or_log();
            }
            Event::InAttempt(_, event)
                if !matches!(*event, Event::Ended { .. } | Event::Checked(_)) =>
            {
                self.on_event(*event, starter)
            }
            Event::Checked(report) => self.record.verdict = Some(report.verdict),
            Event::Review(review) => {
                self.record.verdict = None;
                self.outcome = vec![format!("Ready for review: {}.", review.staged.summary())];
                self.outcome.extend(
                    review
                        .report
                        .map(|report| format!("{}.", report.verdict.words())),
                );
            }
            Event::HandedOver => self.phase = Phase::HandedOver,
            Event::Ended { ending, .. } if self.ending.is_none() => self.end(ending),
            // This is the end of the hooks that have told the user of the turn's end.
            Event::Ended { .. } => self.agent.quit(),
            _ => {}
        }
    }

    /// A turn that nobody could find or stop must not run.
    fn begin(&mut self, starter: &impl Starter) {
        self.sign = self.signs.put_up(Sign::Detached);
        let begun = match self.sign {
            Some(_) => self.store(),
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
        let progress = Progress::from(&ending);
        self.ending = Some(ending);
        if self.phase == Phase::Moving {
            self.phase = Phase::Leaving;
        }
        self.record.progress = progress.clone();
        self.record.limit_ends = None;
        self.store_or_log();
        // A user who has stopped or joined the turn knows of that.
        if !matches!(self.phase, Phase::Working | Phase::AtLimit) {
            return self.agent.quit();
        }
        self.phase = Phase::Leaving;
        let message = match &progress {
            Progress::Failed(why) => format!("The turn has failed: {why}"),
            Progress::Finished if !self.outcome.is_empty() => self.outcome.join(" "),
            Progress::Finished if let Some(verdict) = self.record.verdict => {
                format!("The turn has ended. {}.", verdict.words())
            }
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
            self.phase = Phase::Moving;
        }
    }

    fn store(&self) -> io::Result<()> {
        DetachedTurn::InBackground(self.record.clone()).store(&self.project, &self.session)
    }

    /// The record's place belongs to a handover before the turn has begun here, and once it has left.
    fn store_or_log(&self) {
        if !matches!(
            self.phase,
            Phase::Starting | Phase::Moving | Phase::HandedOver
        ) && let Err(error) = self.store()
        {
            tracing::warn!(%error, "the state of a detached turn was not stored");
        }
    }
}
