//! Implements the review of a stage. Like a question's, its keys answer only when they cannot be
//! typing, and only while it is in view.

mod checks;
mod comments;
mod controls;
mod files;
mod paint;
mod verdict;

use std::sync::Arc;

use checks::{NextStep, ReviewChecks};
use comments::{Comments, Spot};
use controls::Act;
use crossterm::event::KeyCode;
use files::Files;
use paint::Painter;
use ratatui::text::Line;

use super::context::{LayerContext, LayerRequest};
use super::layer::{AnswerKey, Guarded, Layer, Outcome, Panel, Placement};
use crate::agent::{Command, Selection, StageCommand, StageReview};
use crate::conversation::Prompt;
use crate::text::excerpt;
use crate::text::lines::Lines;
use crate::tui::components::composer::Composer;
use crate::tui::components::field::Field;
use crate::tui::components::transcript::TranscriptView;
use crate::tui::input::key_press::KeyPress;
use crate::tui::input::keymap::{Action, Keymap};
use crate::tui::render::viewport::Scroll;
use crate::tui::render::wrap::mark_matches;

/// Shows the staged changes, and sends the agent what the user decides.
pub struct StageLayer {
    files: Files,
    checks: ReviewChecks,
    /// The start of the model's last answer, for when the transcript is out of view.
    answer: String,
    comments: Comments,
    /// This takes the composer's place, so that the composer's text is left alone.
    typing: Option<(Typing, Field)>,
    is_full_screen: bool,
}

/// What is being typed.
enum Typing {
    Comment(Spot),
    Note,
    Search,
}

impl StageLayer {
    /// The agent has to be sent the selection.
    pub fn new(StageReview { staged, report }: StageReview, answer: &str) -> (Self, Selection) {
        staged.note_shown();
        let files = Files::new(Arc::clone(&staged));
        let (checks, selection) = ReviewChecks::new(staged, files.taken(), report);
        let layer = Self {
            answer: excerpt(answer, 1000),
            files,
            checks,
            comments: Comments::default(),
            typing: None,
            is_full_screen: false,
        };
        (layer, selection)
    }

    fn act_of(&self, key: char) -> Option<Act> {
        let controls = controls::offered(&self.files, &self.comments, &self.checks);
        controls
            .into_iter()
            .find(|control| control.key == key)
            .map(|control| control.act)
    }

    fn act(&mut self, key: char, act: Act, context: &mut LayerContext<'_>) -> Outcome {
        self.checks.is_apply_asked &= act == Act::Apply;
        match act {
            Act::Apply if self.files.count_taken() == 0 => {
                context.request(LayerRequest::Flash(
                    "No file is taken. Press x to take the selected one.",
                ));
            }
            Act::Apply => {
                let step = self.checks.on_apply_key();
                return self.take_step(step, context);
            }
            Act::Discard => {
                context.request(LayerRequest::Start(Command::Stage(StageCommand::Discard)));
                return self.close(context);
            }
            Act::Leave => return self.close(context),
            Act::Comment => {
                if let Some(spot) = self.files.spot() {
                    let mut field =
                        Field::new(&format!("Comment on {}…", spot.name()), context.theme);
                    field.insert(self.comments.at(&spot));
                    self.typing = Some((Typing::Comment(spot), field));
                }
            }
            Act::Revise => {
                let placeholder = if self.comments.is_empty() {
                    "Say what to change…"
                } else {
                    "Add a note, or just send…"
                };
                self.typing = Some((Typing::Note, Field::new(placeholder, context.theme)));
            }
            Act::Edit if self.files.has_hunks_left_out() => {
                context.request(LayerRequest::Flash(
                    "Take all hunks first: an edit may change them.",
                ));
            }
            Act::Edit => {
                if let Some(diff) = self.files.diff() {
                    context.request(LayerRequest::Edit {
                        text: diff.diff().new.text().into(),
                        name: diff.path().into(),
                    });
                }
            }
            Act::ShowOutput => {
                if let Some(report) = self.checks.report() {
                    context.request(LayerRequest::ShowCheckOutput(report));
                }
            }
            Act::CheckAgain => context.request(LayerRequest::KeepChecked(self.checks.run_again())),
            Act::ToggleFile => self.files.toggle_file(),
            Act::ToggleOnlyNewer => self.files.toggle_only_newer(),
            Act::ToggleFullScreen => self.is_full_screen = !self.is_full_screen,
            Act::Unfold => self.files.unfold(),
            Act::InDiff => {
                if let Some(diff) = self.files.shown_mut().diff_mut() {
                    diff.press(key);
                }
            }
        }
        self.follow_taken(context);
        Outcome::Consumed
    }

    fn follow_taken(&mut self, context: &mut LayerContext<'_>) {
        if let Some(selection) = self.checks.follow(self.files.taken()) {
            context.request(LayerRequest::KeepChecked(selection));
        }
    }

    fn take_step(&mut self, step: NextStep, context: &mut LayerContext<'_>) -> Outcome {
        match step {
            NextStep::Apply { skips_checks } => {
                let apply = StageCommand::Apply {
                    staged: Arc::clone(&self.files.staged),
                    taken: self.files.taken(),
                    skips_checks,
                };
                context.request(LayerRequest::Start(Command::Stage(apply)));
                return self.close(context);
            }
            NextStep::Run(selection) => context.request(LayerRequest::KeepChecked(selection)),
            NextStep::Wait => {}
        }
        Outcome::Consumed
    }

    /// Comments that were not sent go to the composer, so that none is lost.
    fn close(&mut self, context: &mut LayerContext<'_>) -> Outcome {
        if !self.comments.is_empty() {
            context
                .composer
                .take_back(Prompt::new(self.comments.for_composer("")));
        }
        Outcome::Close
    }

    fn on_key_while_typing(&mut self, key: KeyPress, context: &mut LayerContext<'_>) -> Outcome {
        let Some((typing, field)) = &mut self.typing else {
            return Outcome::Passed;
        };
        let text = field.text();
        match (&*typing, key.action) {
            _ if key.cancels() => self.typing = None,
            (Typing::Comment(spot), Some(Action::Send)) => {
                self.comments.set(spot.clone(), text.trim());
                self.typing = None;
                if !self.files.is_folded()
                    && let Some(diff) = self.files.shown_mut().diff_mut()
                {
                    diff.show_comment(text.trim());
                }
            }
            (Typing::Note, Some(Action::Send))
                if self.comments.is_empty() && text.trim().is_empty() => {}
            (Typing::Note, Some(Action::Send)) => {
                context.request(LayerRequest::Start(Command::Revise(
                    self.comments.as_prompt(text.trim()),
                )));
                return Outcome::Close;
            }
            (Typing::Search, Some(Action::Send | Action::Search)) => {
                if self.files.shown_mut().search(&text.to_lowercase()) {
                    self.files.unfold();
                } else {
                    context.request(LayerRequest::Flash("No match."));
                }
            }
            (_, Some(Action::NewLine | Action::Undo | Action::Redo | Action::Suspend)) => {
                return Outcome::Passed;
            }
            _ => field.key(key.event),
        }
        Outcome::Consumed
    }

    /// Whatever is sent from the composer leaves the review. A prompt takes the comments along.
    fn on_send(&mut self, context: &mut LayerContext<'_>) -> Outcome {
        let text = context.composer.prompt().text;
        if text.trim().is_empty() {
            return Outcome::Consumed;
        }
        if !self.comments.is_empty() {
            if text.starts_with(['/', '!']) {
                context.request(LayerRequest::Flash(
                    "Send your comments first, or close the review.",
                ));
                return Outcome::Consumed;
            }
            context.composer.set(&self.comments.for_composer(&text));
        }
        Outcome::CloseAndPass
    }
}

impl Layer for StageLayer {
    fn on_key(&mut self, key: KeyPress, context: &mut LayerContext<'_>) -> Outcome {
        if self.typing.is_some() {
            return self.on_key_while_typing(key, context);
        }
        match (key.event.code, key.action) {
            _ if let Some(scroll) = key.reading_scroll() => self.scroll(scroll, context.transcript),
            (KeyCode::Left | KeyCode::Right, _) | (_, Some(Action::Interrupt))
                if !context.composer.is_empty() =>
            {
                return Outcome::Passed;
            }
            _ if key.cancels() && self.checks.is_apply_asked => self.checks.is_apply_asked = false,
            _ if key.cancels() => return self.close(context),
            (KeyCode::Tab | KeyCode::Right, _) => self.files.shown_mut().select_next(),
            (KeyCode::BackTab | KeyCode::Left, _) => self.files.shown_mut().select_previous(),
            (_, Some(Action::Search)) => {
                self.typing = Some((
                    Typing::Search,
                    Field::new("Search the changes…", context.theme),
                ))
            }
            (_, Some(Action::Send)) => return self.on_send(context),
            // These would send the composer's text, or act on the transcript, which may be hidden.
            (_, Some(Action::StopWithNote | Action::Browse)) => {}
            _ => return Outcome::Passed,
        }
        Outcome::Consumed
    }

    fn hint(&self, keymap: &Keymap) -> String {
        let send = keymap.name(Action::Send);
        match self.typing {
            Some((Typing::Comment(_), _)) => format!("{send} keep · esc back"),
            Some((Typing::Note, _)) => format!("{send} send · esc back"),
            Some((Typing::Search, _)) => format!("{send} next match · esc back"),
            None => format!("↑↓ line · ←→ file · {} search", keymap.name(Action::Search)),
        }
    }

    fn rows(&mut self, panel: &Panel<'_>) -> Option<Vec<Line<'static>>> {
        let controls = controls::offered(&self.files, &self.comments, &self.checks);
        let mut painter = Painter {
            files: &mut self.files,
            answer: if panel.hides_transcript {
                &self.answer
            } else {
                ""
            },
            comments: &self.comments,
            checks: &self.checks,
            controls: &controls,
            is_armed: panel.is_armed && self.typing.is_none(),
            width: panel.width,
            context: panel.context,
        };
        let mut rows = painter.rows(panel.height)?;
        if let Some((Typing::Search, field)) = &self.typing {
            let sought = field.text().to_lowercase();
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
        self.typing.as_mut().map(|(_, field)| field)
    }

    fn scroll(&mut self, scroll: Scroll, _: &mut TranscriptView) {
        self.files.shown_mut().scroll(scroll);
    }

    fn waits_for_user(&self) -> bool {
        true
    }

    fn on_check_state_changed(&mut self, context: &mut LayerContext<'_>) -> Outcome {
        let step = self.checks.on_state_changed();
        self.take_step(step, context)
    }

    fn as_guarded(&mut self) -> Option<&mut dyn Guarded> {
        Some(self)
    }

    /// The edit goes to the stage at once, so that it lasts however the review ends.
    fn on_edited(&mut self, text: String, context: &mut LayerContext<'_>) {
        let Some(earlier) = self.files.diff().map(|diff| Arc::clone(&diff.diff().new)) else {
            return;
        };
        if earlier.text() != text {
            let file = self.files.shown().selected();
            let edit = StageCommand::Edit {
                staged: Arc::clone(&self.files.staged),
                file,
                earlier,
                text: Arc::new(Lines::new(text.clone())),
            };
            context.request(LayerRequest::Start(Command::Stage(edit)));
            self.files.shown_mut().replace_text(text);
            self.follow_taken(context);
        }
    }
}

impl Guarded for StageLayer {
    fn answer_key(&mut self, key: KeyPress, _: &Composer) -> Option<AnswerKey> {
        let pressed = key.character().filter(|_| self.typing.is_none())?;
        let only_looks = self.act_of(pressed)?.acts_at_once();
        Some(AnswerKey {
            pressed,
            only_looks,
        })
    }

    fn on_answer_key(&mut self, pressed: char, context: &mut LayerContext<'_>) -> Outcome {
        match self.act_of(pressed) {
            Some(act) => self.act(pressed, act, context),
            None => Outcome::Passed,
        }
    }

    fn only_moves(&self, key: KeyPress) -> bool {
        let selects = matches!(
            key.event.code,
            KeyCode::Tab | KeyCode::BackTab | KeyCode::Left | KeyCode::Right
        );
        self.typing.is_none() && (selects || key.reading_scroll().is_some())
    }
}
