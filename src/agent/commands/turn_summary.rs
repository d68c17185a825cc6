//! Sums up a turn for the person who watches, and keeps that with the session.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::changes;
use crate::agent::protocol::{Ending, Event, Frontend};
use crate::agent::state::Transcript;
use crate::conversation::{Message, UndoRecord, Usage};
use crate::effect::FileDiff;
use crate::lock;
use crate::text::diff::Counts;
use crate::text::{count, duration};
use crate::tree::show_relative;
use crate::worktree::Worktree;

const MAX_LISTED: usize = 8;
const MAX_PLACES: usize = 3;
/// To count the lines of more changes than this would keep the user waiting.
const MAX_COMPARED: usize = 500;

/// What a turn has done so far.
pub struct TurnSummary {
    began: Instant,
    /// The turn has run for this long in other processes.
    earlier: Duration,
    done: Arc<Mutex<Done>>,
}

#[derive(Default)]
struct Done {
    has_prompt: bool,
    has_calls: bool,
    record: UndoRecord,
    usage: Usage,
}

impl Done {
    fn follow(&mut self, message: &Message) {
        self.has_prompt |= message.prompt().is_some();
        self.has_calls |= message.outcome().is_some();
        self.record
            .append(message.undo_record().cloned().unwrap_or_default());
        self.usage += message.usage();
    }
}

impl TurnSummary {
    /// The summary follows the messages that go through the front end that this returns.
    pub fn begin(has_prompt: bool, user: &Frontend) -> (Self, Frontend) {
        let done = Arc::new(Mutex::new(Done {
            has_prompt,
            ..Done::default()
        }));
        let summary = Self {
            began: Instant::now(),
            earlier: Duration::ZERO,
            done: Arc::clone(&done),
        };
        let passed_on = user.clone();
        let frontend = user.with_sink(move |event| {
            if let Event::Message(message) = &event {
                lock(&done).follow(message);
            }
            passed_on.emit(event);
        });
        (summary, frontend)
    }

    /// Counts in what the turn has done before this process had it.
    pub fn add_earlier(&mut self, time: Duration, transcript: &Transcript) {
        let messages = transcript.recent();
        let is_start =
            |message: &Arc<Message>| message.prompt().is_some_and(|prompt| !prompt.steers);
        for message in &messages[messages.iter().rposition(is_start).unwrap_or(0)..] {
            lock(&self.done).follow(message);
        }
        self.earlier = time;
    }

    pub fn usage(&self) -> Usage {
        lock(&self.done).usage
    }

    /// Records the summary and any failure. Returns the ending, with what to do about it.
    pub async fn end(
        self,
        ending: Result<(), Ending>,
        transcript: &mut Transcript,
        worktree: &Worktree,
        frontend: &Frontend,
    ) -> Result<(), Ending> {
        let done = std::mem::take(&mut *lock(&self.done));
        if !done.has_prompt {
            return ending;
        }
        if done.has_calls || !done.record.operations.is_empty() {
            let mut facts = duration(self.earlier + self.began.elapsed());
            if let Some(cost) = done.usage.cost_usd {
                facts += &format!(" · ${cost:.2}");
            }
            let mut summary = describe(&done.record, &facts, worktree).await;
            let places = other_places(&done.record);
            if !places.is_empty() {
                summary += &format!("\nAlso changed: {}", places.join(", "));
            }
            transcript
                .record(Message::TurnSummary(summary), frontend)
                .await;
        }
        let (ending, message) = match ending {
            Err(Ending::Failed(why)) => {
                let why = format!("{why}\n/retry tries again from here.");
                (Ending::Failed(why.clone()), Message::TurnFailed(why))
            }
            Err(Ending::Interrupted) => (Ending::Interrupted, Message::TurnStopped),
            other => return other,
        };
        transcript.record(message, frontend).await;
        Err(ending)
    }
}

async fn describe(record: &UndoRecord, facts: &str, worktree: &Worktree) -> String {
    let verb = if worktree.stage().is_some() {
        "Staged"
    } else {
        "Changed"
    };
    let changes = record.changes().map(|(_, change)| change);
    let changes = Vec::from_iter(changes.filter(|change| change.area.is_source()));
    if changes.len() > MAX_COMPARED {
        let paths: BTreeSet<_> = changes.iter().map(|change| &change.path).collect();
        return format!(
            "{verb} {} · {facts}\n/diff shows them.",
            count(paths.len(), "path")
        );
    }
    let by_commands: BTreeSet<String> = changes
        .iter()
        .filter(|change| change.by_command)
        .map(|change| change.shown_path())
        .collect();
    let files = changes::compare(record, worktree.id(), worktree).await;
    if files.is_empty() {
        if !record.uncovered.is_empty() {
            return format!("Changed only what undo does not cover · {facts}");
        }
        let what = if other_places(record).is_empty() {
            "file"
        } else {
            "source"
        };
        return format!("No {what} changed · {facts}");
    }
    let total: Counts = files.iter().map(FileDiff::counts).sum();
    let mut lines = Vec::new();
    for FileDiff { path, label, diff } in &files {
        let mut words = vec![path.clone()];
        if let Some(diff) = diff {
            words.push(diff.counts().to_string());
        }
        if !label.is_empty() {
            words.push(label.clone());
        }
        if by_commands.contains(path) {
            words.push("by a command".into());
        }
        lines.push(words.join("  "));
    }
    if lines.len() > MAX_LISTED {
        lines.truncate(MAX_LISTED - 1);
        lines.push(format!(
            "and {} more, which /diff shows",
            files.len() - lines.len()
        ));
    }
    format!(
        "{verb} {}, {total} · {facts}\n{}",
        count(files.len(), "file"),
        lines.join("\n")
    )
}

/// Where commands have changed build output, packages, git's data or something outside the project.
fn other_places(record: &UndoRecord) -> Vec<String> {
    let mut places = Vec::new();
    for operation in &record.operations {
        let listed = operation.list.iter().flat_map(|list| list.places.clone());
        let in_stage = operation.stage.files.iter();
        let folders = in_stage.filter_map(|change| change.area.folder(&change.path));
        for place in listed.chain(folders.map(show_relative)) {
            if !places.contains(&place) {
                places.push(place);
            }
        }
    }
    if places.len() > MAX_PLACES {
        places.truncate(MAX_PLACES);
        places.push("and more".into());
    }
    places
}
