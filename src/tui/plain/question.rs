//! Puts the agent's question to the user.

use super::dialog::{Desk, Dialog, Outcome, key_and_rest};
use crate::agent::{Answer, Event, Question, Topic};
use crate::effect::Effect;
use crate::tui::answers::further_answers;

/// The question is taken when it is answered.
pub struct QuestionDialog(pub Option<Question>);

impl QuestionDialog {
    fn topic(&self) -> &Topic {
        self.0
            .as_ref()
            .map_or(&Topic::GoOn, |question| &question.topic)
    }

    fn keys(&self) -> Vec<(char, String, Answer)> {
        if let Topic::Choice(_) = self.topic() {
            return vec![('n', "none".into(), Answer::No)];
        }
        let mut keys = vec![
            ('y', "yes".into(), Answer::Yes),
            ('n', "no".into(), Answer::No),
        ];
        keys.extend(further_answers(self.topic()));
        keys
    }

    fn takes_note(&self) -> bool {
        matches!(self.topic(), Topic::Effect { .. } | Topic::Hosts { .. })
    }

    fn answer_in(&self, line: &str) -> Option<Answer> {
        if let Some((key, rest)) = key_and_rest(line) {
            if let Some((.., answer)) = self
                .keys()
                .into_iter()
                .find(|(own, ..)| *own == key && rest.is_empty())
            {
                return Some(answer);
            }
            if matches!(key, 'r' | 'n') && !rest.is_empty() && self.takes_note() {
                return Some(Answer::Words(rest.into()));
            }
        }
        let Topic::Choice(choice) = self.topic() else {
            return None;
        };
        let numbered = line
            .parse()
            .ok()
            .and_then(|number: usize| choice.choices.get(number.checked_sub(1)?));
        let in_words = (choice.is_open && !line.starts_with(['/', '!'])).then_some(line);
        Some(Answer::Words(
            numbered.map(String::as_str).or(in_words)?.into(),
        ))
    }

    fn show_errors(&self, desk: &mut Desk) {
        if let Topic::Effect { errors, .. } = self.topic() {
            for error in crate::lock(errors).iter() {
                desk.say(format!("New error at {error}"));
            }
        }
    }
}

impl Dialog for QuestionDialog {
    fn show(&self, desk: &mut Desk) {
        let Some(question) = &self.0 else {
            return;
        };
        if let Some(number) = question.attempt {
            desk.say(format!("Attempt {number} asks."));
        }
        match &question.topic {
            Topic::Effect {
                effect: Effect::Change(changes),
                ..
            } => changes.diffs().iter().for_each(|file| desk.show_diff(file)),
            Topic::Effect {
                effect,
                is_in_stage,
                ..
            } => desk.say(Topic::about_effect(effect, *is_in_stage)),
            Topic::Hosts { hosts, command } => desk.say(Topic::about_hosts(hosts, command).1),
            Topic::Choice(choice) => desk.say(choice.to_string()),
            Topic::GoOn | Topic::Pick(_) | Topic::Commit(_) => {}
        }
        self.show_errors(desk);
        for reason in &question.reasons {
            desk.say(format!("Asking because {reason}."));
        }
    }

    fn question(&self) -> String {
        let asks = match self.topic() {
            Topic::Effect { effect, .. } => effect.question(),
            Topic::Hosts { hosts, command } => Topic::about_hosts(hosts, command).0,
            Topic::Choice(choice) if choice.is_open => "Type a number or your own answer, or",
            Topic::Choice(_) => "Type a number, or",
            Topic::GoOn | Topic::Pick(_) | Topic::Commit(_) => "Approve going on?",
        };
        let mut keys = Vec::from_iter(
            self.keys()
                .iter()
                .map(|(key, label, _)| format!("{key} {label}")),
        );
        if self.takes_note() {
            keys.push("r NOTE reject with a note".into());
        }
        format!("{asks} {}.", keys.join("; "))
    }

    fn on_line(&mut self, line: &str, _: &mut Desk) -> Outcome {
        let Some(answer) = self.answer_in(line) else {
            return Outcome::Passed;
        };
        if let Some(question) = self.0.take() {
            question.answer(answer);
        }
        Outcome::Closed
    }

    fn on_event(&mut self, event: &Event, desk: &mut Desk) -> Outcome {
        match event {
            Event::QuestionChanged => {
                self.show_errors(desk);
                Outcome::Open
            }
            Event::QuestionWithdrawn => {
                desk.say("That question needs no answer any more.");
                Outcome::Closed
            }
            // A job may ask about a host, and goes on after its turn.
            Event::Ended { .. } if !matches!(self.topic(), Topic::Hosts { .. }) => Outcome::Closed,
            _ => Outcome::Passed,
        }
    }

    fn is_guarded(&self, line: &str) -> bool {
        self.answer_in(line).is_some()
    }

    fn is_question(&self) -> bool {
        true
    }
}

/// A job goes on after Esc, and would ask again if its question went unanswered.
impl Drop for QuestionDialog {
    fn drop(&mut self) {
        if let Some(question) = self
            .0
            .take_if(|question| matches!(question.topic, Topic::Hosts { .. }))
        {
            question.answer(Answer::No);
        }
    }
}
