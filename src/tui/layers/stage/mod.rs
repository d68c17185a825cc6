//! Implements the review of a stage. Like a question's, its keys answer only when they cannot be
//! typing, and only while it is in view.
//!
//! This file takes the keys, and `controls` says what each one is for. They change a `ReviewState`, which
//! `paint` lays out.

mod checks;
mod comments;
mod controls;
mod files;
mod key_rows;
mod paint;
mod resolving;
mod state;
mod takings;
mod tree;
mod tree_rows;
mod typing;
mod verdict;

use std::sync::Arc;

use checks::{Landing, NextStep};
use controls::{ALL_KEYS, Act, Controls, Look};
use crossterm::event::KeyCode;
use paint::{Painter, Places};
use ratatui::layout::Position;
use ratatui::text::Line;
use state::ReviewState;
use tree::{Tree, Way};
use typing::{Typed, Typing};

use super::context::{LayerContext, LayerRequest};
use super::layer::{AnswerKey, Guarded, Layer, Outcome, Panel, Placement};
use crate::agent::{Command, Selection, StageChange, StageCommand, StageReview};
use crate::conversation::Prompt;
use crate::stage::{Choices, StagedChanges};
use crate::text::lines::Lines;
use crate::text::without_mentions;
use crate::tui::components::composer::Composer;
use crate::tui::components::field::Field;
use crate::tui::components::transcript::TranscriptView;
use crate::tui::input::key_press::KeyPress;
use crate::tui::input::keymap::{Action, Keymap};
use crate::tui::render::viewport::Scroll;
use crate::tui::render::wrap::mark_matches;

/// Shows the staged changes, and sends the agent what the user decides.
pub struct StageLayer {
    state: ReviewState,
    places: Places,
    /// This is the model's last answer.
    answer: String,
    typing: Option<Typing>,
    is_full_screen: bool,
    /// The choices before the last run of keys, which may yet turn out to be a word.
    before_run: Option<Choices>,
}

impl StageLayer {
    /// The agent has to be sent the selection.
    pub fn new(review: StageReview, answer: String) -> (Self, Selection) {
        let (state, selection) = ReviewState::new(review);
        let layer = Self {
            state,
            places: Places::default(),
            answer,
            typing: None,
            is_full_screen: false,
            before_run: None,
        };
        (layer, selection)
    }

    fn controls(&self) -> Controls {
        Controls::of(&self.state, !self.answer.is_empty())
    }

    fn act(&mut self, key: char, act: Act, context: &mut LayerContext<'_>) -> Outcome {
        let state = &mut self.state;
        if !matches!(act, Act::Land(_)) {
            state.checks.asked = None;
        }
        match act {
            _ if act.needs_agent() && context.is_busy => {
                context.flash("The last step is not done yet.")
            }
            Act::Land(_) if state.takings.taken().is_empty() => {
                context.flash("No file is taken. Press x to tick the selected one.")
            }
            Act::Land(landing) => {
                let step = state.checks.on_landing_key(landing);
                return self.take_step(step, context);
            }
            Act::Discard => return self.close_for(StageCommand::Discard, context),
            Act::HandOverConflicts => {
                return self.close_for(StageCommand::HandOverConflicts, context);
            }
            Act::Leave => return self.close(context),
            Act::Comment => self.typing = Typing::of_comment(state, context.theme),
            Act::Revise => self.typing = Some(Typing::of_note(state, context.theme)),
            Act::Edit => self.open_editor(context),
            Act::Drop => {
                let change = state
                    .selected_files()
                    .map(|files| StageChange::Drop(files.collect()));
                self.send(change, context);
            }
            Act::Resolve(side) => {
                let change = state.choose_side(side);
                self.send(change, context);
            }
            Act::ShowOutput => {
                if let Some(report) = state.checks.report() {
                    context.request(LayerRequest::ShowCheckOutput(report));
                }
            }
            Act::ShowAnswer => context.request(LayerRequest::ShowAnswer(self.answer.clone())),
            Act::CheckAgain => context.request(LayerRequest::KeepChecked(state.checks.run_again())),
            Act::DismissFinding => {
                if let Some(next) = state
                    .files
                    .spot()
                    .and_then(|spot| state.comments.dismiss_finding_at(&spot))
                {
                    state.go_to(&next);
                }
            }
            Act::ToggleAll => state
                .takings
                .toggle_several(0..state.files.staged.files.len(), None),
            Act::ToggleParent => {
                if let Some(parent) = state.files.shown().tree.parent() {
                    state.toggle_row(parent);
                }
            }
            Act::Look(look) => self.look(key, look),
        }
        Outcome::Consumed
    }

    fn look(&mut self, key: char, look: Look) {
        let state = &mut self.state;
        match look {
            Look::ToggleRow => state.toggle_row(state.files.shown().tree.selected()),
            Look::ToggleHunk => state.toggle_hunk(),
            Look::ToggleOnlyNewer => state.files.toggle_only_newer(),
            Look::ToggleFullScreen => self.is_full_screen = !self.is_full_screen,
            Look::GoToFolder(way) => state.files.move_in_tree(|tree| tree.go_to_folder(way)),
            Look::NextComment => {
                if let Some(next) = state.comments.after(state.files.spot().as_ref()) {
                    state.go_to(&next);
                }
            }
            Look::Unfold => state.files.unfold(),
            Look::InDiff => {
                if let Some(diff) = state.files.diff_mut() {
                    diff.press(key);
                }
            }
        }
    }

    fn open_editor(&self, context: &mut LayerContext<'_>) {
        let ReviewState { files, takings, .. } = &self.state;
        let (Some(file), Some(diff)) = (files.selected(), files.diff()) else {
            return;
        };
        if !file.is_conflict() && takings.choices().taken_hunks(file).is_some() {
            return context.flash("Take all hunks first: an edit may change them.");
        }
        context.request(LayerRequest::Edit {
            text: diff.diff().new.text().into(),
            name: diff.path().into(),
        });
    }

    /// The review stays open, and the agent sends it the stage as it is afterwards.
    fn send(&self, change: Option<StageChange>, context: &mut LayerContext<'_>) {
        if let Some(change) = change {
            let command = StageCommand::Change(Arc::clone(&self.state.files.staged), change);
            context.request(LayerRequest::Start(Command::Stage(command)));
        }
    }

    fn take_step(&mut self, step: NextStep, context: &mut LayerContext<'_>) -> Outcome {
        match step {
            NextStep::Land {
                landing,
                skips_checks,
            } => {
                let apply = StageCommand::Apply {
                    staged: Arc::clone(&self.state.files.staged),
                    taken: self.state.takings.taken().to_vec(),
                    skips_checks,
                    commits: landing == Landing::Commit,
                };
                return self.close_for(apply, context);
            }
            NextStep::Run(selection) => context.request(LayerRequest::KeepChecked(selection)),
            NextStep::Wait => {}
        }
        Outcome::Consumed
    }

    /// Tells the agent what has changed of the choices, ahead of any command that may go by them.
    fn settle(&mut self, context: &mut LayerContext<'_>) {
        let ReviewState {
            takings,
            comments,
            checks,
            ..
        } = &mut self.state;
        takings.set_findings(comments.findings());
        if let Some(choices) = takings.news() {
            context
                .requests
                .insert(0, LayerRequest::KeepChoices(choices));
        }
        if let Some(selection) = checks.follow(takings.taken()) {
            context.request(LayerRequest::KeepChecked(selection));
        }
    }

    fn close_for(&mut self, command: StageCommand, context: &mut LayerContext<'_>) -> Outcome {
        context.request(LayerRequest::Start(Command::Stage(command)));
        self.close(context)
    }

    /// What the user has written and not sent goes to the composer, so that none of it is lost.
    fn close(&mut self, context: &mut LayerContext<'_>) -> Outcome {
        if self.state.comments.has_own() {
            context
                .composer
                .take_back(Prompt::new(self.state.comments.for_composer("")));
        }
        self.give_back_drafts(context);
        Outcome::Close
    }

    fn give_back_drafts(&mut self, context: &mut LayerContext<'_>) {
        let ReviewState {
            resolving, files, ..
        } = &mut self.state;
        give_back(
            resolving.keep_only_for(&StagedChanges::default(), &files.staged),
            context,
        );
    }

    fn on_key_while_typing(
        &mut self,
        mut typing: Typing,
        key: KeyPress,
        context: &mut LayerContext<'_>,
    ) -> Outcome {
        let outcome = match typing.on_key(key, &mut self.state, context) {
            Typed::Ended => return Outcome::Consumed,
            Typed::Revision(prompt) => {
                context.request(LayerRequest::Start(Command::Revise(prompt)));
                self.state.comments = Default::default();
                return self.close(context);
            }
            Typed::GoesOn(outcome) => outcome,
        };
        self.typing = Some(typing);
        outcome
    }

    fn on_key_while_reading(&mut self, key: KeyPress, context: &mut LayerContext<'_>) -> Outcome {
        let state = &mut self.state;
        match (key.event.code, key.action) {
            _ if let Some(scroll) = key.reading_scroll() => self.scroll(scroll, context.transcript),
            (KeyCode::Left | KeyCode::Right, _) | (_, Some(Action::Interrupt))
                if !context.composer.is_empty() =>
            {
                return Outcome::Passed;
            }
            _ if key.cancels() && state.checks.asked.is_some() => state.checks.asked = None,
            _ if key.cancels() => return self.close(context),
            (KeyCode::Tab, _) => state.go_to_file(Way::Forwards),
            (KeyCode::BackTab, _) => state.go_to_file(Way::Backwards),
            (KeyCode::Right, _) => state
                .files
                .move_in_tree(|tree| tree.go_to_row(Way::Forwards)),
            (KeyCode::Left, _) => state
                .files
                .move_in_tree(|tree| tree.go_to_row(Way::Backwards)),
            (_, Some(Action::Help)) => context.request(LayerRequest::ShowKeys(&ALL_KEYS)),
            (_, Some(Action::Search)) => self.typing = Some(Typing::of_search(context.theme)),
            (_, Some(Action::Send)) => return self.on_send(context),
            // These would send the composer's text, or act on the transcript, which may be hidden.
            (_, Some(Action::StopWithNote | Action::Browse)) => {}
            _ => return Outcome::Passed,
        }
        Outcome::Consumed
    }

    /// Whatever is sent from the composer leaves the review. A prompt takes the user's comments along.
    fn on_send(&mut self, context: &mut LayerContext<'_>) -> Outcome {
        let text = context.composer.prompt().text;
        if text.trim().is_empty() {
            self.state.files.move_in_tree(Tree::toggle_fold);
            return Outcome::Consumed;
        }
        if (self.state.comments.has_own() || self.state.resolving.has_any_draft())
            && text.starts_with(['/', '!'])
        {
            context.flash("Send your comments first, or close the review.");
            return Outcome::Consumed;
        }
        if self.state.comments.has_own() {
            context
                .composer
                .set(&self.state.comments.for_composer(&text));
        }
        self.give_back_drafts(context);
        Outcome::CloseAndPass
    }
}

fn give_back(edits: Vec<String>, context: &mut LayerContext<'_>) {
    for edit in edits {
        context
            .composer
            .take_back(Prompt::new(without_mentions(&edit)));
    }
}

impl Layer for StageLayer {
    fn on_key(&mut self, key: KeyPress, context: &mut LayerContext<'_>) -> Outcome {
        let outcome = match self.typing.take() {
            Some(typing) => self.on_key_while_typing(typing, key, context),
            None => self.on_key_while_reading(key, context),
        };
        self.settle(context);
        outcome
    }

    fn hint(&self, keymap: &Keymap) -> String {
        match &self.typing {
            Some(typing) => typing.hint(keymap),
            None if self.state.files.shown().tree.selected_file().is_none() => {
                format!("↑↓ row · {} open or fold", keymap.name(Action::Send))
            }
            None => "↑↓ line · tab file".into(),
        }
    }

    fn rows(&mut self, panel: &Panel<'_>) -> Option<Vec<Line<'static>>> {
        let mut painter = Painter {
            controls: &self.controls(),
            state: &mut self.state,
            places: &mut self.places,
            answer: &self.answer,
            is_armed: panel.is_armed && self.typing.is_none(),
            panel,
        };
        let mut rows = painter.rows()?;
        // Only the painting tells whether a file has been in view to its end.
        if painter.state.note_viewed() {
            rows = painter.rows()?;
        }
        if let Some(sought) = self.typing.as_ref().and_then(Typing::sought) {
            for row in &mut rows {
                mark_matches(row, &sought, panel.context.selected);
            }
        }
        Some(rows)
    }

    fn placement(&self) -> Placement {
        if self.is_full_screen {
            Placement::FullScreen
        } else {
            Placement::BesideOrFullScreen
        }
    }

    fn field(&mut self) -> Option<&mut Field> {
        self.typing.as_mut().map(|typing| &mut typing.field)
    }

    /// A folder has no lines, so there the arrows go through the tree.
    fn scroll(&mut self, scroll: Scroll, _: &mut TranscriptView) {
        let files = &mut self.state.files;
        match scroll {
            _ if files.shown().tree.selected_file().is_some() => files.diffs_mut().scroll(scroll),
            Scroll::Rows(..0) | Scroll::Pages(..0) => {
                files.move_in_tree(|tree| tree.go_to_row(Way::Backwards))
            }
            Scroll::Rows(_) | Scroll::Pages(_) => {
                files.move_in_tree(|tree| tree.go_to_row(Way::Forwards))
            }
            Scroll::Start | Scroll::To(_) | Scroll::End => {}
        }
    }

    fn on_wheel(&mut self, rows: isize, at: Position, _: &mut TranscriptView) {
        if self.places.row_of_tree(at.y.into()).is_some() {
            self.places.tree_top = self.places.tree_top.saturating_add_signed(rows);
        } else if let Some(diff) = self.state.files.diff_mut() {
            diff.scroll(Scroll::Rows(rows));
        }
    }

    fn on_click(&mut self, at: Position, context: &mut LayerContext<'_>) {
        if self.typing.is_some() {
            return;
        }
        if let Some(row) = self.places.row_of_tree(at.y.into()) {
            let is_on_box = tree_rows::box_columns(self.state.files.shown().tree.row(row))
                .contains(&at.x.into());
            self.state.click_row(row, is_on_box);
        } else if let (Some(row), Some(diff)) = (
            self.places.row_of_diff(at.y.into()),
            self.state.files.diff_mut(),
        ) {
            diff.click(row);
        }
        self.settle(context);
    }

    fn waits_for_user(&self) -> bool {
        true
    }

    fn on_check_state_changed(&mut self, context: &mut LayerContext<'_>) -> Outcome {
        let checks = &mut self.state.checks;
        // The message's field must not open under the fingers of a user who is writing something else.
        if checks.asked == Some(Landing::Commit) && !context.composer.is_empty() {
            checks.asked = None;
        }
        let step = checks.on_state_changed();
        let outcome = self.take_step(step, context);
        self.settle(context);
        outcome
    }

    fn on_review_changed(
        &mut self,
        review: &StageReview,
        context: &mut LayerContext<'_>,
    ) -> Outcome {
        self.settle(context);
        if review.staged.files.is_empty() {
            return self.close(context);
        }
        let (selection, edits) = self.state.refresh(review.clone());
        self.places = Places::default();
        context.request(LayerRequest::KeepChecked(selection));
        give_back(edits, context);
        Outcome::Consumed
    }

    fn as_guarded(&mut self) -> Option<&mut dyn Guarded> {
        Some(self)
    }

    /// The edit goes to the stage at once, so that it lasts however the review ends.
    fn on_edited(&mut self, text: String, context: &mut LayerContext<'_>) {
        let files = &self.state.files;
        let (Some(file), Some(diff)) = (files.selected_index(), files.diff()) else {
            return;
        };
        let change = if diff.diff().new.text() == text {
            None
        } else if files.staged.files[file].is_conflict() {
            self.state.resolve_with(text)
        } else {
            Some(StageChange::Edit {
                file,
                text: Arc::new(Lines::new(text)),
            })
        };
        self.send(change, context);
    }
}

impl Guarded for StageLayer {
    fn answer_key(&mut self, key: KeyPress, _: &Composer) -> Option<AnswerKey> {
        let pressed = key.character().filter(|_| self.typing.is_none())?;
        let only_looks = matches!(self.controls().act_of(pressed)?, Act::Look(_));
        Some(AnswerKey {
            pressed,
            only_looks,
        })
    }

    fn on_answer_key(&mut self, pressed: char, context: &mut LayerContext<'_>) -> Outcome {
        let Some(act) = self.controls().act_of(pressed) else {
            return Outcome::Passed;
        };
        let outcome = self.act(pressed, act, context);
        self.settle(context);
        outcome
    }

    fn on_run_begun(&mut self) {
        self.before_run = Some(self.state.takings.choices().clone());
    }

    fn on_run_was_typing(&mut self, context: &mut LayerContext<'_>) {
        if let Some(choices) = self
            .before_run
            .take()
            .filter(|choices| choices != self.state.takings.choices())
        {
            self.state.takings.replace(choices);
            self.settle(context);
        }
    }

    fn only_moves(&self, key: KeyPress) -> bool {
        let selects = matches!(
            key.event.code,
            KeyCode::Tab
                | KeyCode::BackTab
                | KeyCode::Left
                | KeyCode::Right
                | KeyCode::Enter
                | KeyCode::Esc
        );
        self.typing.is_none()
            && (selects || key.reading_scroll().is_some() || key.action == Some(Action::Help))
    }
}
