//! Implements the review of a stage, with its checks.

mod keys;
mod words;

use std::sync::Arc;

use keys::{FileKey, Key};
use tokio::sync::watch;

use super::dialog::{Desk, Dialog, Outcome};
use crate::agent::{
    AttemptsCommand, CheckState, ChecksAtApply, Command, Event, QuickCommand, Resolution,
    Selection, StageChange, StageCommand, StageReview,
};
use crate::check::Verdict;
use crate::stage::{Choices, StagedFile, Taken};
use crate::text::conflicts::{Side, is_marker};
use crate::text::lines::Lines;

pub struct ReviewDialog {
    review: StageReview,
    choices: Choices,
    /// The agent keeps this true of what is taken, until it is dropped.
    checks: watch::Receiver<CheckState>,
    /// The user has last been told this of the checks.
    told: String,
}

impl ReviewDialog {
    pub fn new(review: StageReview, desk: &Desk) -> Self {
        review.staged.note_shown();
        let state = review
            .report_for(&Taken::chosen(&review.staged, &review.staged.choices))
            .map_or(CheckState::Running, CheckState::Done);
        let told = words::of_checks(&state);
        let (sender, checks) = watch::channel(state);
        let dialog = Self {
            choices: review.staged.choices.clone(),
            review,
            checks,
            told,
        };
        dialog.keep_checked(sender, false, desk);
        dialog
    }

    fn taken(&self) -> Vec<Taken> {
        Taken::chosen(&self.review.staged, &self.choices)
    }

    fn keep_checked(&self, state: watch::Sender<CheckState>, is_run_wanted: bool, desk: &Desk) {
        let staged = Arc::clone(&self.review.staged);
        desk.agent.keep_checked(Selection {
            staged,
            taken: self.taken(),
            state,
            is_run_wanted,
            keeps_changing: false,
        });
    }

    fn check_again(&mut self, is_run_wanted: bool, desk: &mut Desk) {
        let (sender, checks) = watch::channel(CheckState::Running);
        self.checks = checks;
        self.keep_checked(sender, is_run_wanted, desk);
        self.tell_of_checks(desk);
    }

    /// Returns whether there was any news.
    fn tell_of_checks(&mut self, desk: &mut Desk) -> bool {
        let words = words::of_checks(&self.checks.borrow());
        let is_news = words != self.told;
        if is_news {
            desk.say(&words);
            self.told = words;
        }
        is_news
    }

    fn act(&mut self, key: Key, desk: &mut Desk) -> Outcome {
        let staged = Arc::clone(&self.review.staged);
        match key {
            Key::Apply { commits } => return self.apply(commits, desk),
            Key::Leave => {
                desk.say("The changes stay staged. /stage opens their review again.");
                return Outcome::Closed;
            }
            Key::Revise(note) => return close_for(Command::Revise(note), desk),
            Key::HandOverConflicts => {
                return close_for(Command::Stage(StageCommand::HandOverConflicts), desk);
            }
            Key::ShowAttempt(number) => {
                desk.start(Command::Attempts(AttemptsCommand::Show(number)))
            }
            Key::CompareWith(number) => {
                desk.start(Command::Attempts(AttemptsCommand::Compare(number)))
            }
            Key::Check => self.check_again(true, desk),
            Key::ShowOutput => desk.say(words::output_of(&self.checks.borrow())),
            Key::ListFiles => words::list_files(&staged, &self.choices, desk),
            Key::ShowDiffs => staged
                .files
                .iter()
                .for_each(|file| desk.show_diff(&words::diff_of(file))),
            Key::Help => desk.say(keys::HELP),
            Key::OnFile(key, number) => match number
                .checked_sub(1)
                .filter(|index| *index < staged.files.len())
            {
                Some(index) => self.act_on_file(key, index, desk),
                None => desk.say(format!("No file has the number {number}. f lists them.")),
            },
        }
        Outcome::Open
    }

    fn act_on_file(&mut self, key: FileKey, index: usize, desk: &mut Desk) {
        let staged = Arc::clone(&self.review.staged);
        let file = &staged.files[index];
        let change = match key {
            FileKey::ShowDiff => return desk.show_diff(&words::diff_of(file)),
            FileKey::Toggle => return self.toggle(index, desk),
            FileKey::Edit => edit(file, index, desk),
            FileKey::Keep(side) => match &file.conflict {
                None => return desk.say("That file has no conflict."),
                Some(conflict) => Some(StageChange::Resolve {
                    file: index,
                    resolution: match &conflict.lines {
                        Some(lines) => Resolution::Text(Arc::new(Lines::new(
                            lines.text(&vec![side; lines.conflicts()]),
                        ))),
                        None if side == Side::Users => Resolution::UsersFile,
                        None => Resolution::AgentsFile,
                    },
                }),
            },
        };
        if let Some(change) = change {
            desk.start(Command::Stage(StageCommand::Change(staged, change)));
        }
    }

    fn toggle(&mut self, index: usize, desk: &mut Desk) {
        let staged = &self.review.staged;
        let file = &staged.files[index];
        if staged.are_taken(&self.choices)[index] {
            self.choices.leave(file);
            desk.say(format!("{} is left out.", file.shown.path));
        } else {
            self.choices.take(file);
            desk.say(format!("{} is taken.", file.shown.path));
        }
        desk.agent.send_beside(QuickCommand::KeepChoices(
            staged.stage,
            Box::new(self.choices.clone()),
        ));
        self.check_again(false, desk);
    }

    /// The agent runs the checks that are still due, and asks once more if they fail.
    fn apply(&self, commits: bool, desk: &mut Desk) -> Outcome {
        let taken = self.taken();
        if taken.is_empty() {
            desk.say("No file is taken. x NUMBER takes one.");
            return Outcome::Open;
        }
        let checks = match &*self.checks.borrow() {
            CheckState::Done(report) if report.verdict == Verdict::Unchecked => ChecksAtApply::Skip,
            _ => ChecksAtApply::Confirm,
        };
        let staged = Arc::clone(&self.review.staged);
        close_for(
            Command::Stage(StageCommand::Apply {
                staged,
                taken,
                checks,
                commits,
            }),
            desk,
        )
    }
}

fn close_for(command: Command, desk: &mut Desk) -> Outcome {
    desk.start(command);
    Outcome::Closed
}

fn edit(file: &StagedFile, index: usize, desk: &mut Desk) -> Option<StageChange> {
    let Some(diff) = words::diff_of(file)
        .diff
        .filter(|_| !file.is_whole_folder() && (file.is_conflict() || file.stays_a_file()))
    else {
        desk.say("That has no text to edit.");
        return None;
    };
    let mut text = desk.console.edit(diff.new.text(), &file.shown.path)?;
    // The editor opens again while a marker is left, so that no half-done edit is lost. Leaving it unchanged gives up.
    let mut before = diff.new.text().to_owned();
    while file.is_conflict() && text != before && text.lines().any(is_marker) {
        desk.say("Your edit still has conflict markers. Remove them, or close the editor unchanged to drop the edit.");
        before = text;
        text = desk.console.edit(&before, &file.shown.path)?;
    }
    let text = Arc::new(Lines::new(Some(text).filter(|text| *text != before)?));
    Some(if file.is_conflict() {
        StageChange::Resolve {
            file: index,
            resolution: Resolution::Text(text),
        }
    } else {
        StageChange::Edit { file: index, text }
    })
}

impl Dialog for ReviewDialog {
    fn show(&self, desk: &mut Desk) {
        words::show(&self.review, &self.choices, desk);
        desk.say(&self.told);
    }

    fn question(&self) -> String {
        let staged = &self.review.staged;
        let commit = if staged.is_in_repository {
            " g commit;"
        } else {
            ""
        };
        format!(
            "Approve {} of {}? y apply;{commit} n not now; r NOTE send it back; ? more keys.",
            self.taken().len(),
            crate::text::count(staged.files.len(), "file")
        )
    }

    fn on_line(&mut self, line: &str, desk: &mut Desk) -> Outcome {
        match Key::parse(line) {
            None => Outcome::Passed,
            Some(_) if desk.is_busy => {
                desk.say("Your last key is still being carried out.");
                Outcome::Open
            }
            Some(key) => self.act(key, desk),
        }
    }

    fn on_event(&mut self, event: &Event, desk: &mut Desk) -> Outcome {
        match event {
            Event::CheckStateChanged if self.tell_of_checks(desk) => Outcome::Open,
            Event::ReviewChanged(review) if review.staged.files.is_empty() => {
                desk.say("Nothing is staged any more.");
                Outcome::Closed
            }
            Event::ReviewChanged(review) => {
                *self = Self::new(review.clone(), desk);
                self.show(desk);
                Outcome::Open
            }
            Event::AttemptsChanged(table) => {
                self.review.attempts = Some(Arc::clone(table));
                Outcome::Passed
            }
            _ => Outcome::Passed,
        }
    }

    fn is_guarded(&self, line: &str) -> bool {
        matches!(
            Key::parse(line),
            Some(Key::Apply { .. } | Key::HandOverConflicts | Key::OnFile(FileKey::Keep(_), _))
        )
    }
}
