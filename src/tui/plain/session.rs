//! Connects one agent with the console: its events become lines, and lines become its commands.

use std::sync::Arc;

use super::commit::CommitDialog;
use super::dialog::Desk;
use super::dialog_stack::Dialogs;
use super::list::{ListDialog, Purpose};
use super::narrator::Narrator;
use super::plan::PlanDialog;
use super::question::QuestionDialog;
use super::review::ReviewDialog;
use crate::agent::{
    Command, Ending, Event, Question, StageReview, StatusInfo, Topic, UiConfig, WorktreeStatus,
};
use crate::attempts::Lineup;
use crate::conversation::{Message, Prompt};
use crate::tui::app::Parting;
use crate::tui::session_view::{Detaching, Outbox};
use crate::tui::terminal::clipboard::Clipboard;

pub struct PlainSession {
    pub desk: Desk,
    pub dialogs: Dialogs,
    pub narrator: Narrator,
    pub outbox: Outbox,
    pub clipboard: Clipboard,
    pub config: Option<Arc<UiConfig>>,
    pub info: StatusInfo,
    pub worktrees: WorktreeStatus,
    /// The next prompt gets these attempts.
    pub next_attempts: Option<Lineup>,
    pub has_running_attempts: bool,
    pub detaching: Option<Detaching>,
    /// The user's last line has asked to quit while something runs.
    pub is_quit_asked: bool,
    /// The session's id, if it is kept.
    id: Option<String>,
    has_prompt: bool,
    unsaved: Option<String>,
    /// This is opened when the running command has finished.
    decision: Option<Decision>,
}

enum Decision {
    Review(StageReview),
    Plan,
}

impl PlainSession {
    pub fn new(desk: Desk, next_attempts: Option<Lineup>) -> Self {
        Self {
            outbox: Outbox::new(desk.agent.clone()),
            desk,
            dialogs: Dialogs::default(),
            narrator: Narrator::default(),
            clipboard: Clipboard::default(),
            config: None,
            info: StatusInfo::default(),
            worktrees: WorktreeStatus::default(),
            next_attempts,
            has_running_attempts: false,
            detaching: None,
            is_quit_asked: false,
            id: None,
            has_prompt: false,
            unsaved: None,
            decision: None,
        }
    }

    pub fn on_event(&mut self, event: Event) {
        let desk = &mut self.desk;
        self.narrator.tell(&event, &mut desk.console);
        self.dialogs.on_event(&event, desk);
        match event {
            Event::Opened {
                session, history, ..
            } => self.on_opened(session, &history),
            Event::Configured(config) => self.config = Some(config),
            Event::StatusInfo(info) => self.info = info,
            Event::Worktrees(worktrees) => self.worktrees = worktrees,
            Event::Unsaved(problem) => self.unsaved = problem,
            Event::Message(message) => self.has_prompt |= message.prompt().is_some(),
            Event::Ask(question) => self.ask(question),
            Event::Offer { pick, command } => self
                .dialogs
                .open(ListDialog::new(pick, Purpose::Command(command)), desk),
            Event::Review(review) => self.decision = Some(Decision::Review(review)),
            Event::Plan(_) => self.decision = self.decision.take().or(Some(Decision::Plan)),
            Event::Changes { title, files } => {
                desk.say(title);
                files.iter().for_each(|file| desk.show_diff(file));
            }
            Event::Copy(text) => desk.say(self.clipboard.copy(&text)),
            Event::Forked(id) => desk.say(format!("The fork is stored. /resume {id} opens it.")),
            Event::ReturnPrompt(prompt) => self.take_back(vec![prompt]),
            Event::AttemptsBegun { .. } => self.has_running_attempts = true,
            Event::HandedOver => self.detaching = Some(Detaching::HandedOver),
            Event::Ended { ending, .. } => self.on_end(&ending),
            _ => {}
        }
    }

    /// When the same session is opened again, as for another attempt, all but its end is on the screen already.
    fn on_opened(&mut self, id: Option<String>, history: &[Arc<Message>]) {
        let is_same = id.is_some() && id == self.id;
        if self.id.is_some() && !is_same {
            self.desk.say(if history.is_empty() {
                "This is a new session."
            } else {
                "This is another session."
            });
        }
        let last_answer = history
            .iter()
            .rposition(|message| message.reply().is_some());
        let start = if is_same {
            last_answer.unwrap_or(history.len())
        } else {
            0
        };
        self.narrator
            .replay(&history[start..], &mut self.desk.console);
        self.has_prompt = !history.is_empty();
        self.id = id;
    }

    fn ask(&mut self, question: Question) {
        let desk = &mut self.desk;
        match &question.topic {
            Topic::Pick(pick) => self.dialogs.open(
                ListDialog::new(pick.clone(), Purpose::Question(Some(question.into()))),
                desk,
            ),
            Topic::Commit(_) => self.dialogs.open(CommitDialog::new(question), desk),
            _ => self.dialogs.open(QuestionDialog(Some(question)), desk),
        }
    }

    fn on_end(&mut self, ending: &Ending) {
        self.desk.is_busy = false;
        self.has_running_attempts = false;
        self.is_quit_asked = false;
        if let Ending::Failed(why) | Ending::Unusable(why) = ending {
            if self.detaching == Some(Detaching::Asked) {
                self.detaching = Some(Detaching::Failed(why.clone()));
            }
            self.take_back_waiting();
        }
        while !self.desk.is_busy
            && let Some(prompt) = self.outbox.next_after_turn()
        {
            self.submit(prompt);
        }
        // A prompt that was queued has begun the next turn, which ends with its own review.
        match self
            .decision
            .take()
            .filter(|_| *ending == Ending::Finished && !self.desk.is_busy)
        {
            Some(Decision::Review(review)) => self
                .dialogs
                .open(ReviewDialog::new(review, &self.desk), &mut self.desk),
            Some(Decision::Plan) => self.dialogs.open(PlanDialog, &mut self.desk),
            None => {}
        }
    }

    pub fn start(&mut self, command: Command) {
        self.dialogs.keep_only_questions();
        self.desk.start(command);
    }

    /// Stops the turn, and gives back the prompts that waited for it.
    pub fn stop(&mut self) {
        self.take_back_waiting();
        // The turn is stopped first, so that a dropped question cannot pass for a rejection.
        self.desk.agent.stop();
        self.dialogs.drop_questions();
    }

    fn take_back_waiting(&mut self) {
        let waiting = self.outbox.take_all();
        self.take_back(waiting);
    }

    fn take_back(&mut self, prompts: Vec<Prompt>) {
        if !prompts.is_empty() {
            let typed = Some(self.desk.console.line().to_owned()).filter(|line| !line.is_empty());
            let texts = Vec::from_iter(
                typed
                    .into_iter()
                    .chain(prompts.into_iter().map(|prompt| prompt.text)),
            );
            self.desk
                .say("This was not sent, and is back in your line:");
            self.desk.console.replace_line(&texts.join("\n"));
        }
    }

    /// The answer is on the screen already, so the parting does not repeat it.
    pub fn into_parting(self) -> Parting {
        let mut parting = Parting {
            unsaved: self.unsaved,
            ..Parting::default()
        };
        let id = self.id.filter(|_| self.has_prompt);
        if self.detaching == Some(Detaching::HandedOver) {
            parting.handed_over.extend(id);
        } else {
            parting
                .sessions
                .extend(id.map(|id| (id, self.worktrees.staged_files)));
        }
        if let Some(Detaching::Failed(why)) = self.detaching {
            parting.not_handed_over = Some(why);
        }
        parting
    }
}
