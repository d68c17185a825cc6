//! Collects the texts that a model works by, so that a compaction can give them back.

use super::message::{Message, Situation};
use super::mode::Mode;
use super::report::Status;

pub const USE_SKILL: &str = "use_skill";

/// The loaded skills, the folders' instructions, and the newest answer in plan mode.
#[derive(Clone, Debug, Default)]
pub struct Followed {
    /// The newest is the last.
    texts: Vec<FollowedText>,
    is_planning: bool,
}

#[derive(Clone, Debug)]
struct FollowedText {
    /// This stands in for the text where there is no room for that. No two texts have the same.
    reminder: String,
    text: String,
}

impl Followed {
    pub fn follow(&mut self, message: &Message) {
        match message {
            Message::Instructions { path, text } => self.add(
                format!("Read {path} again before you work in its folder."),
                text.clone(),
            ),
            Message::Situation(Situation {
                mode: Some(mode), ..
            }) => self.is_planning = *mode == Mode::Plan,
            // A skill's other files have their names as their summaries.
            Message::ToolResult(outcome)
                if outcome.name == USE_SKILL
                    && outcome.report.status == Status::Ok
                    && outcome.report.for_screen.summary.is_empty() =>
            {
                let name = &outcome.subject;
                self.add(
                    format!(
                        "You had loaded the skill {name}. Load it again before you go on with it."
                    ),
                    format!(
                        "[The skill {name}, which you have loaded]\n{}",
                        outcome.report.for_model.output
                    ),
                );
            }
            Message::Assistant(reply) if self.is_planning && reply.calls().next().is_none() => self
                .add(
                    "You had proposed a plan, which is too long to repeat.".into(),
                    format!("[Your last answer in plan mode]\n{}", reply.text()),
                ),
            _ => {}
        }
    }

    /// Gives the texts that fit into `room` bytes, the newest first, and a reminder of each other
    /// one.
    pub fn describe(&self, mut room: usize) -> String {
        let mut all = String::new();
        for FollowedText { reminder, text } in self.texts.iter().rev() {
            if text.len() <= room {
                room -= text.len();
                all += &format!("\n{text}\n");
            } else {
                all += &format!("\n{reminder}\n");
            }
        }
        all
    }

    fn add(&mut self, reminder: String, text: String) {
        self.texts.retain(|known| known.reminder != reminder);
        self.texts.push(FollowedText { reminder, text });
    }
}
