//! Implements the review of a stage. Like a question's, its keys answer only when they cannot be
//! typing, and only while it is in view.
//!
//! This file takes the keys, and `controls` says what each one is for. They change a `ReviewState`, which
//! `paint` lays out, and `requests` tells the agent of.

mod attempts;
mod checks;
mod comments;
mod controls;
mod files;
mod key_rows;
mod paint;
mod requests;
mod resolving;
mod state;
mod ticks;
mod tree;
mod tree_rows;
mod typing;
mod verdict;

use std::sync::Arc;

use checks::Destination;
use controls::{ALL_KEYS, Act, Controls, Quick};
use crossterm::event::KeyCode;
use paint::{Painter, Places};
use ratatui::layout::Position;
use ratatui::text::Line;
use state::ReviewState;
use tree::Tree;
use typing::{Typed, Typing};

use super::context::{LayerContext, LayerRequest};
use super::layer::{AnswerKey, Guarded, Layer, Outcome, Panel, Placement};
use crate::agent::{AttemptsCommand, Command, Selection, StageChange, StageCommand, StageReview};
use crate::attempts::Table;
use crate::stage::Choices;
use crate::tui::components::composer::Composer;
use crate::tui::components::field::Field;
use crate::tui::components::transcript::{Direction, TranscriptView};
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
            Act::Land(_) if state.ticks.taken().is_empty() => {
                context.flash("No file is taken. Press x to tick the selected one.")
            }
            Act::Land(destination) => {
                let step = state.checks.on_apply_or_commit_key(destination);
                return requests::take_step(step, &mut self.state, context);
            }
            Act::Discard => return requests::close_for(StageCommand::Discard, state, context),
            Act::HandOverConflicts => {
                return requests::close_for(StageCommand::HandOverConflicts, state, context);
            }
            Act::TryAgain => {
                requests::send_about_attempts(Some(AttemptsCommand::TryAgain(None)), context);
                return requests::close(state, context);
            }
            Act::ShowAttempt(direction) => requests::send_about_attempts(
                state
                    .attempts
                    .neighbour(direction)
                    .map(AttemptsCommand::Show),
                context,
            ),
            Act::CompareAttempts => requests::send_about_attempts(
                state
                    .attempts
                    .to_compare_with()
                    .map(AttemptsCommand::Compare),
                context,
            ),
            Act::Leave => return requests::close(&mut self.state, context),
            Act::Comment => self.typing = Typing::of_comment(state),
            Act::Revise => self.typing = Some(Typing::of_note(state)),
            Act::Edit => requests::open_editor(state, context),
            Act::Drop => {
                let change = state
                    .selected_files()
                    .map(|files| StageChange::Drop(files.collect()));
                requests::send_change(change, state, context);
            }
            Act::Resolve(side) => {
                let change = state.choose_side(side);
                requests::send_change(change, state, context);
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
                .ticks
                .toggle_several(0..state.files.staged.files.len(), None),
            Act::ToggleParent => {
                if let Some(parent) = state.files.shown().tree.parent() {
                    state.toggle_row(parent);
                }
            }
            Act::Quick(quick) => self.act_at_once(key, quick),
        }
        Outcome::Consumed
    }

    fn act_at_once(&mut self, key: char, quick: Quick) {
        let state = &mut self.state;
        match quick {
            Quick::ToggleRow => state.toggle_row(state.files.shown().tree.selected()),
            Quick::ToggleHunk => state.toggle_hunk(),
            Quick::ToggleOnlyNewer => state.files.toggle_only_newer(),
            Quick::ToggleFullScreen => self.is_full_screen = !self.is_full_screen,
            Quick::GoToFolder(direction) => state
                .files
                .move_in_tree(|tree| tree.go_to_folder(direction)),
            Quick::NextComment => state.go_to_next_comment(),
            Quick::Unfold => state.files.unfold(),
            Quick::InDiff => {
                if let Some(diff) = state.files.diff_mut() {
                    diff.press(key);
                }
            }
        }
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
                return requests::close(&mut self.state, context);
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
            _ if key.cancels() => return requests::close(&mut self.state, context),
            (KeyCode::Tab, _) => state.go_to_file(Direction::Forwards),
            (KeyCode::BackTab, _) => state.go_to_file(Direction::Backwards),
            (KeyCode::Right, _) => state
                .files
                .move_in_tree(|tree| tree.go_to_row(Direction::Forwards)),
            (KeyCode::Left, _) => state
                .files
                .move_in_tree(|tree| tree.go_to_row(Direction::Backwards)),
            (_, Some(Action::Help)) => context.request(LayerRequest::ShowKeys(&ALL_KEYS)),
            (_, Some(Action::Search)) => self.typing = Some(Typing::of_search()),
            (_, Some(Action::Send)) if context.composer.prompt().text.trim().is_empty() => {
                state.files.move_in_tree(Tree::toggle_fold)
            }
            (_, Some(Action::Send)) => return requests::close_for_composer(state, context),
            // These would send the composer's text, or act on the transcript, which may be hidden.
            (_, Some(Action::StopWithNote | Action::Browse)) => {}
            _ => return Outcome::Passed,
        }
        Outcome::Consumed
    }
}

impl Layer for StageLayer {
    fn on_key(&mut self, key: KeyPress, context: &mut LayerContext<'_>) -> Outcome {
        let outcome = match self.typing.take() {
            Some(typing) => self.on_key_while_typing(typing, key, context),
            None => self.on_key_while_reading(key, context),
        };
        requests::send_choices(&mut self.state, context);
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
                files.move_in_tree(|tree| tree.go_to_row(Direction::Backwards))
            }
            Scroll::Rows(_) | Scroll::Pages(_) => {
                files.move_in_tree(|tree| tree.go_to_row(Direction::Forwards))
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
        requests::send_choices(&mut self.state, context);
    }

    fn waits_for_user(&self) -> bool {
        true
    }

    fn on_check_state_changed(&mut self, context: &mut LayerContext<'_>) -> Outcome {
        let checks = &mut self.state.checks;
        // The message's field must not open under the fingers of a user who is writing something else.
        if checks.asked == Some(Destination::Commit) && !context.composer.is_empty() {
            checks.asked = None;
        }
        let step = checks.on_state_changed();
        let outcome = requests::take_step(step, &mut self.state, context);
        requests::send_choices(&mut self.state, context);
        outcome
    }

    fn on_review_changed(
        &mut self,
        review: &StageReview,
        context: &mut LayerContext<'_>,
    ) -> Outcome {
        requests::send_choices(&mut self.state, context);
        if review.staged.files.is_empty() {
            return requests::close(&mut self.state, context);
        }
        if review.staged.stage != self.state.files.staged.stage {
            self.answer = context.transcript.newest_answer().unwrap_or_default();
            self.before_run = None;
        }
        let (selection, edits) = self.state.refresh(review.clone());
        self.places = Places::default();
        context.request(LayerRequest::KeepChecked(selection));
        requests::give_back(edits, context);
        Outcome::Consumed
    }

    fn on_attempts_changed(&mut self, table: &Arc<Table>) {
        self.state.attempts.table = Some(Arc::clone(table));
    }

    fn as_guarded(&mut self) -> Option<&mut dyn Guarded> {
        Some(self)
    }

    fn on_edited(&mut self, text: String, context: &mut LayerContext<'_>) {
        requests::send_edit(text, &mut self.state, context);
    }
}

impl Guarded for StageLayer {
    fn answer_key(&mut self, key: KeyPress, _: &Composer) -> Option<AnswerKey> {
        let pressed = key.character().filter(|_| self.typing.is_none())?;
        let only_looks = matches!(
            self.controls().act_of(pressed)?,
            Act::Quick(_) | Act::ShowAttempt(_)
        );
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
        requests::send_choices(&mut self.state, context);
        outcome
    }

    fn on_run_begun(&mut self) {
        self.before_run = Some(self.state.ticks.choices().clone());
    }

    fn on_run_was_typing(&mut self, context: &mut LayerContext<'_>) {
        if let Some(choices) = self
            .before_run
            .take()
            .filter(|choices| choices != self.state.ticks.choices())
        {
            self.state.ticks.replace(choices);
            requests::send_choices(&mut self.state, context);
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
