//! Carries out a line that no dialog has taken: a prompt, a slash command or a `!` command.

use super::list::{ListDialog, Purpose};
use super::session::PlainSession;
use crate::agent::{
    AttemptsCommand, Command, Pick, QuickCommand, Slash, SlashCommands, StageCommand,
};
use crate::attempts::Lineup;
use crate::config::Mode;
use crate::conversation::Prompt;
use crate::tui::components::transcript::last_code_block;
use crate::tui::session_view::{Delivery, Detaching};
use crate::tui::submit::{efforts, help, modes};

const KEYS: &str = "Enter sends, and during a turn steers it. Ctrl+J makes a new line. Esc stops the turn. Ctrl+G opens \
    your editor. The up arrow goes through earlier prompts. Ctrl+D quits.";

impl PlainSession {
    pub fn submit(&mut self, prompt: Prompt) {
        let line = prompt.text.trim();
        let config = self.config.clone();
        let commands =
            SlashCommands::in_terminal(config.as_ref().map_or(&[], |config| &config.commands));
        let request = match (commands.parse(line), Command::shell(line)) {
            (Some(Err(error)), _) => return self.desk.say(format!("Error: {error}")),
            (Some(Ok(request)), _) => request,
            (None, Some(command)) => Slash::Agent(command),
            (None, None) => return self.send(prompt),
        };
        if !matches!(request, Slash::Quit | Slash::Close) {
            self.is_quit_asked = false;
        }
        match request {
            Slash::Agent(_)
            | Slash::Attempts(..)
            | Slash::Plan(Some(_))
            | Slash::New
            | Slash::Close
                if self.desk.is_busy =>
            {
                self.outbox.add(prompt, Delivery::AfterTurn);
                self.desk.say("That waits for the end of this turn.");
            }
            Slash::Agent(command) => self.start(command),
            Slash::New => self.start(Command::NewSession),
            Slash::Attempts(lineup, task) => self.start_attempts(lineup, Prompt::new(task)),
            Slash::Quick(command) if self.desk.is_busy => self.desk.agent.send_beside(command),
            Slash::Quick(command) => self.desk.start(Command::Quick(command)),
            Slash::SideQuestion(question) => self
                .desk
                .agent
                .send_beside(QuickCommand::SideQuestion(question)),
            Slash::Plan(None) => self.switch_mode_to(Mode::Plan),
            Slash::Plan(Some(task)) => {
                self.desk.agent.start_in(Mode::Plan);
                self.start(Command::Typed(Prompt::new(task)));
            }
            Slash::Mode(Some(mode)) => self.switch_mode_to(mode),
            Slash::Mode(None) => self.offer(modes(self.desk.agent.mode()), "mode"),
            Slash::ChooseEffort => self.offer(efforts(self.info.effort), "effort"),
            Slash::CopyAnswer => self.copy(self.narrator.newest_answer.clone()),
            Slash::CopyCode => self.copy(
                self.narrator
                    .newest_answer
                    .as_deref()
                    .and_then(last_code_block),
            ),
            Slash::Sessions(_) => self
                .desk
                .say("The plain interface has one session open. /resume goes to another."),
            Slash::Theme(_) => self.desk.say("The plain interface has no colours."),
            Slash::Reload => self.desk.agent.reload(),
            Slash::Help => self.desk.say(format!("{}\n{KEYS}", help(commands))),
            Slash::Detach => self.detach(),
            Slash::Quit | Slash::Close => self.quit(),
        }
    }

    pub fn send(&mut self, prompt: Prompt) {
        self.is_quit_asked = false;
        if self.desk.is_busy && self.has_running_attempts {
            self.outbox.add(prompt, Delivery::AfterTurn);
            self.desk.say("That waits until the attempts have ended.");
        } else if self.desk.is_busy {
            self.outbox.add(prompt, Delivery::AtNextStep);
            self.desk.say("The model gets that at its next step.");
        } else if let Some(lineup) = self.next_attempts.take() {
            self.start_attempts(lineup, prompt);
        } else {
            self.start(Command::Typed(prompt));
        }
    }

    fn start_attempts(&mut self, lineup: Lineup, prompt: Prompt) {
        self.next_attempts = None;
        self.start(Command::Attempts(AttemptsCommand::Start {
            lineup,
            prompt,
            argument: None,
        }));
    }

    /// The agent asks first, if the switch would leave staged changes behind.
    fn switch_mode_to(&mut self, mode: Mode) {
        let leaves_stage = self.desk.agent.mode().works_in_stage() && !mode.works_in_stage();
        if leaves_stage && self.worktrees.staged_files > 0 && !self.desk.is_busy {
            return self.start(Command::Stage(StageCommand::SwitchTo(mode)));
        }
        self.desk.agent.start_in(mode);
        self.desk.say(format!("{}.", mode.promise()));
    }

    fn offer(&mut self, pick: Pick, command: &'static str) {
        self.dialogs.open(
            ListDialog::new(pick, Purpose::Command(command)),
            &mut self.desk,
        );
    }

    fn copy(&mut self, text: Option<String>) {
        let done = text.map(|text| self.clipboard.copy(&text));
        self.desk.say(done.unwrap_or("There is nothing to copy."));
    }

    fn detach(&mut self) {
        if self.info.demo.is_some() {
            self.desk.say("The demo cannot be detached.");
        } else if !self.outbox.is_empty() {
            self.desk
                .say("A prompt still waits to be sent, and would be lost.");
        } else if self.desk.agent.hand_over() {
            self.detaching = Some(Detaching::Asked);
        } else {
            self.desk
                .say("No turn is running, so there is nothing to detach.");
        }
    }

    pub fn quit(&mut self) {
        let has_work = self.desk.is_busy || self.worktrees.is_in_use();
        if has_work && !std::mem::replace(&mut self.is_quit_asked, true) {
            self.desk.say("Something is still running. Do that again to stop it and quit. /detach lets a turn go on.");
        } else {
            self.desk.agent.quit();
        }
    }
}
