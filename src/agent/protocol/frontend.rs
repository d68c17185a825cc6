//! Defines the agent's way to the user.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use tokio::sync::{Notify, oneshot};
use tokio_util::sync::CancellationToken;

use super::event::{Ending, Event};
use super::handing_over::HandingOver;
use super::question::{Answer, Pick, Question, Topic};
use super::shared_answers::{Asked, SharedAnswers};
use crate::conversation::CallId;
use crate::effect::Choice;
use crate::session::{Sign, Signs};

/// A front end as the agent sees it: it is told of events, is asked questions, and can stop the
/// present command.
#[derive(Clone)]
pub struct Frontend {
    sink: Arc<dyn Fn(Event) + Send + Sync>,
    pub stop: CancellationToken,
    /// The user sends a running command to the background by this.
    pub to_background: Arc<Notify>,
    pub handing_over: Arc<HandingOver>,
    /// This is held while a question is open, so that sub-agents ask one at a time.
    asking: Arc<tokio::sync::Mutex<()>>,
    given_warnings: GivenWarnings,
    /// Other processes see by these that a turn runs, and that a question is open.
    signs: Option<Signs>,
    /// The number of the attempt that this is for, and the answers that the attempts share.
    attempt: Option<(usize, SharedAnswers)>,
}

/// The topics that the user has been warned of in one session.
#[derive(Clone, Default)]
pub struct GivenWarnings(Arc<Mutex<HashSet<String>>>);

impl Frontend {
    pub fn new(sink: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self {
            sink: Arc::new(sink),
            stop: CancellationToken::new(),
            to_background: Arc::default(),
            asking: Arc::default(),
            handing_over: Arc::default(),
            given_warnings: GivenWarnings::default(),
            signs: None,
            attempt: None,
        }
    }

    /// Returns this front end for a session that has had these warnings already.
    pub fn for_session(&self, given_warnings: &GivenWarnings, signs: Signs) -> Self {
        Self {
            given_warnings: given_warnings.clone(),
            signs: Some(signs),
            ..self.clone()
        }
    }

    pub fn for_attempt(&self, number: usize, answers: &SharedAnswers) -> Self {
        Self {
            attempt: Some((number, answers.clone())),
            ..self.clone()
        }
    }

    pub fn attempt(&self) -> Option<usize> {
        self.attempt.as_ref().map(|(number, _)| *number)
    }

    /// The turn counts as running until the result is dropped. Its prompt has to be stored.
    pub fn begin_turn(&self) -> impl Sized + use<> {
        let running = (
            self.put_up(Sign::Working),
            self.handing_over.turns.add_one(),
        );
        self.emit(Event::TurnBegun);
        running
    }

    fn put_up(&self, sign: Sign) -> impl Sized + use<> {
        self.signs.as_ref().and_then(|signs| signs.put_up(sign))
    }

    pub fn with_stop(&self, stop: CancellationToken) -> Self {
        Self {
            stop,
            ..self.clone()
        }
    }

    /// Returns this front end with its events going to `sink`, which may pass some of them on.
    pub fn with_sink(&self, sink: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self {
            sink: Arc::new(sink),
            ..self.clone()
        }
    }

    pub fn emit(&self, event: Event) {
        (self.sink)(event);
    }

    pub fn notify(&self, text: impl Into<String>) {
        self.emit(Event::Notice(text.into()));
    }

    pub fn warn(&self, message: String) {
        tracing::warn!(message);
        self.emit(Event::Warning(message));
    }

    /// Returns true only the first time that a session asks about this topic.
    pub fn is_first_warning_of(&self, topic: &str) -> bool {
        crate::lock(&self.given_warnings.0).insert(topic.into())
    }

    pub fn warn_once(&self, message: String) {
        if self.is_first_warning_of(&message) {
            self.warn(message);
        }
    }

    pub fn warn_of_all(&self, messages: impl IntoIterator<Item = String>) {
        for message in messages {
            self.warn(message);
        }
    }

    pub fn show_activity(&self, activity: &'static str) {
        self.emit(Event::Activity(activity));
    }

    /// Shows the user's own command as a call, until `Event::Discard` takes that row away.
    pub fn show_as_call(&self, name: &str, subject: String) -> CallId {
        let id = CallId::random();
        self.emit(Event::Call {
            id: id.clone(),
            name: name.into(),
            subject,
        });
        id
    }

    /// Waits for `work`, and abandons it if the user stops the command first.
    pub async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T, Ending> {
        self.stop
            .run_until_cancelled(work)
            .await
            .ok_or(Ending::Interrupted)
    }

    /// Runs work that blocks on another thread, and abandons it if the user stops the command
    /// first.
    pub async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Ending> {
        self.unless_stopped(crate::blocking(work)).await
    }

    /// Returns `None` if the user stops the command instead of answering.
    pub async fn ask(
        &self,
        call: Option<&CallId>,
        topic: Topic,
        reasons: Vec<String>,
    ) -> Option<Answer> {
        let _alone = self.stop.run_until_cancelled(self.asking.lock()).await?;
        let asking = self.put_to_user(Question::new(call.cloned(), topic, reasons));
        let answer = self.stop.run_until_cancelled(asking).await?;
        // Stopping drops the question, which must not pass for an answer.
        (!self.stop.is_cancelled()).then_some(answer)
    }

    /// Asks for a command, which may be a job that outlives its turn, or may end before the answer.
    pub async fn ask_until_withdrawn(
        &self,
        call: Option<&CallId>,
        topic: Topic,
        withdrawn: CancellationToken,
    ) -> Option<Answer> {
        let _alone = withdrawn.run_until_cancelled(self.asking.lock()).await?;
        let asking = self.put_to_user(Question::new(call.cloned(), topic, Vec::new()));
        let answer = withdrawn.run_until_cancelled(asking).await;
        if answer.is_none() {
            self.emit(Event::QuestionWithdrawn);
        }
        answer
    }

    /// An attempt gets the answer that another has had to the same question, if there is one.
    async fn put_to_user(
        &self,
        (mut question, answer): (Question, oneshot::Receiver<Answer>),
    ) -> Answer {
        let shared = self.attempt.as_ref().zip(Asked::in_question(&question));
        if let Some(((number, answers), asked)) = &shared
            && let Some(answer) = answers.take(asked, *number)
        {
            return answer;
        }
        let _waiting = self.put_up(Sign::Waiting);
        question.attempt = self.attempt();
        self.emit(Event::Ask(question));
        let Ok(answer) = answer.await else {
            return Answer::Nobody;
        };
        if let Some(((number, answers), asked)) = shared {
            answers.add(asked, *number, answer.clone());
        }
        answer
    }

    /// Asks which of these to do, by their labels. Returns `None` if there is nobody to ask.
    pub async fn choose<T: Copy>(
        &self,
        question: String,
        choices: &[(T, &str)],
    ) -> Result<Option<T>, Ending> {
        let choice = Choice {
            question,
            choices: choices.iter().map(|&(_, label)| label.into()).collect(),
            is_open: false,
        };
        match self.ask(None, Topic::Choice(choice), Vec::new()).await {
            Some(Answer::Words(words)) => match choices.iter().find(|(_, label)| *label == words) {
                Some(&(value, _)) => Ok(Some(value)),
                None => Err(Ending::Interrupted),
            },
            Some(Answer::Nobody) => Ok(None),
            _ => Err(Ending::Interrupted),
        }
    }

    /// Asks whether to go on. A no interrupts the command.
    pub async fn confirm(&self, question: String, label: &str) -> Result<Confirmation, Ending> {
        let chosen = self
            .choose(question, &[(Confirmation::Given, label)])
            .await?;
        Ok(chosen.unwrap_or(Confirmation::NobodyToAsk))
    }

    pub async fn pick(&self, pick: Pick) -> Result<String, Ending> {
        match self.ask(None, Topic::Pick(pick), Vec::new()).await {
            Some(Answer::Words(value)) => Ok(value),
            Some(Answer::Nobody) => Err(Ending::Unusable("there is nobody here to choose".into())),
            _ => Err(Ending::Interrupted),
        }
    }
}

/// What has come of a question that the user has not refused.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Confirmation {
    Given,
    NobodyToAsk,
}
