//! Collects the texts that a model works by, so that a compaction can give them back.

use super::message::Message;
use super::report::Status;

/// A note with a folder's instructions starts with this, and the file's path follows.
pub const INSTRUCTIONS_HEADING: &str = "[Instructions from ";
/// The line of a note that names the mode starts with this.
pub const MODE_HEADING: &str = "[Mode: ";
/// The note that gives the date starts with this. It may go on to name the mode.
pub const DATE_HEADING: &str = "[Today is ";
pub const USE_SKILL: &str = "use_skill";

/// The name of the mode that a note announces. A file or a job's output may be quoted in a note, so
/// only one that we made alone counts.
pub fn mode_named_in(note: &str) -> Option<&str> {
    if !note.starts_with(MODE_HEADING) && !note.starts_with(DATE_HEADING) {
        return None;
    }
    let line = note.lines().last()?.strip_prefix(MODE_HEADING)?;
    Some(line.split_once('.')?.0)
}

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
            Message::Note(note) => self.follow_note(note),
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

    fn follow_note(&mut self, note: &str) {
        if let Some(rest) = note.strip_prefix(INSTRUCTIONS_HEADING) {
            let path = rest
                .lines()
                .next()
                .unwrap_or_default()
                .trim_end_matches(']');
            self.add(
                format!("Read {path} again before you work in its folder."),
                note.into(),
            );
        } else if let Some(mode) = mode_named_in(note) {
            self.is_planning = mode == "plan";
        }
    }

    fn add(&mut self, reminder: String, text: String) {
        self.texts.retain(|known| known.reminder != reminder);
        self.texts.push(FollowedText { reminder, text });
    }
}
