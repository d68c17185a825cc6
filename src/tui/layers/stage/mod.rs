//! Implements the review of a stage. Like a question's, its keys answer only when they cannot be
//! typing, and only while it is in view.

mod comments;
mod controls;
mod files;
mod paint;

use std::sync::Arc;
use std::time::Instant;

use comments::{Comments, Spot};
use controls::Act;
use crossterm::event::KeyCode;
use files::Files;
use paint::Painter;
use ratatui::text::Line;

use super::layer::{Layer, Outcome, Panel, Placement, too_small};
use crate::agent::{Command, StageCommand};
use crate::conversation::Prompt;
use crate::stage::StagedChanges;
use crate::text::excerpt;
use crate::text::lines::Lines;
use crate::tui::components::field::Field;
use crate::tui::input::key_press::KeyPress;
use crate::tui::input::keymap::{Action, Keymap};
use crate::tui::input::typing_guard::{KeyUse, TypingGuard};
use crate::tui::render::viewport::Scroll;
use crate::tui::render::wrap::mark_matches;
use crate::tui::session_view::SessionView;
use crate::tui::window::{TerminalTask, Window};

/// Shows the staged changes, and sends the agent what the user decides.
pub struct StageLayer {
    files: Files,
    /// The start of the model's last answer, for when the transcript is out of view.
    answer: String,
    comments: Comments,
    guard: TypingGuard,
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
    pub fn new(staged: Arc<StagedChanges>, answer: &str) -> Self {
        staged.note_shown();
        Self {
            answer: excerpt(answer, 1000),
            files: Files::new(staged),
            comments: Comments::default(),
            guard: TypingGuard::default(),
            typing: None,
            is_full_screen: false,
        }
    }

    fn act_of(&self, key: char) -> Option<Act> {
        let controls = controls::offered(&self.files, &self.comments);
        controls
            .into_iter()
            .find(|control| control.key == key)
            .map(|control| control.act)
    }

    fn act(&mut self, key: char, act: Act, view: &mut SessionView, window: &mut Window) -> Outcome {
        match act {
            Act::Apply if self.files.count_taken() == 0 => {
                view.status.flash = "No file is taken. Press x to take the selected one.".into();
            }
            Act::Apply => {
                let apply = StageCommand::Apply {
                    staged: Arc::clone(&self.files.staged),
                    taken: self.files.taken(),
                };
                view.start(Command::Stage(apply));
                return self.close(view);
            }
            Act::Discard => {
                view.start(Command::Stage(StageCommand::Discard));
                return self.close(view);
            }
            Act::Leave => return self.close(view),
            Act::Comment => {
                if let Some(spot) = self.files.spot() {
                    let mut field =
                        Field::new(&format!("Comment on {}…", spot.name()), &window.theme);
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
                self.typing = Some((Typing::Note, Field::new(placeholder, &window.theme)));
            }
            Act::Edit if self.files.has_hunks_left_out() => {
                view.status.flash = "Take all hunks first: an edit may change them.".into();
            }
            Act::Edit => {
                if let Some(diff) = self.files.diff() {
                    window.terminal_task = Some(TerminalTask::Edit {
                        text: diff.diff().new.text().into(),
                        name: diff.path().into(),
                    });
                }
            }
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
        Outcome::Consumed
    }

    /// Comments that were not sent go to the composer, so that none is lost.
    fn close(&mut self, view: &mut SessionView) -> Outcome {
        if !self.comments.is_empty() {
            view.composer
                .take_back(Prompt::new(self.comments.for_composer("")));
        }
        Outcome::Close
    }

    fn on_key_while_typing(&mut self, key: KeyPress, view: &mut SessionView) -> Outcome {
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
                view.start(Command::Revise(self.comments.as_prompt(text.trim())));
                return Outcome::Close;
            }
            (Typing::Search, Some(Action::Send | Action::Search)) => {
                if self.files.shown_mut().search(&text.to_lowercase()) {
                    self.files.unfold();
                } else {
                    view.status.flash = "No match.".into();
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
    fn on_send(&mut self, view: &mut SessionView) -> Outcome {
        let text = view.composer.prompt().text;
        if text.trim().is_empty() {
            return Outcome::Consumed;
        }
        if !self.comments.is_empty() {
            if text.starts_with(['/', '!']) {
                view.status.flash = "Send your comments first, or close the review.".into();
                return Outcome::Consumed;
            }
            view.composer.set(&self.comments.for_composer(&text));
        }
        Outcome::CloseAndPass
    }
}

impl Layer for StageLayer {
    fn on_key(&mut self, key: KeyPress, view: &mut SessionView, window: &mut Window) -> Outcome {
        if self.typing.is_some() {
            self.guard.on_typed(key.now);
            return self.on_key_while_typing(key, view);
        }
        if let Some(pressed) = key.character()
            && let Some(act) = self.act_of(pressed)
        {
            match self
                .guard
                .take(pressed, key, act.acts_at_once(), !view.composer.is_empty())
            {
                KeyUse::AtOnce => return self.act(pressed, act, view, window),
                KeyUse::Held => return Outcome::Consumed,
                KeyUse::AsTyping => {}
            }
        }

        let is_moving = key.reading_scroll().is_some()
            || matches!(
                key.event.code,
                KeyCode::Tab | KeyCode::BackTab | KeyCode::Left | KeyCode::Right
            );
        // Moving about is not typing, but a held key that any other follows is no answer.
        if !is_moving || self.guard.held_key_due().is_some() {
            self.on_typing(key.now, view);
        }
        match (key.event.code, key.action) {
            _ if let Some(scroll) = key.reading_scroll() => self.scroll(scroll, view),
            (KeyCode::Left | KeyCode::Right, _) | (_, Some(Action::Interrupt))
                if !view.composer.is_empty() =>
            {
                return Outcome::Passed;
            }
            _ if key.cancels() => return self.close(view),
            (KeyCode::Tab | KeyCode::Right, _) => self.files.shown_mut().select_next(),
            (KeyCode::BackTab | KeyCode::Left, _) => self.files.shown_mut().select_previous(),
            (_, Some(Action::Search)) => {
                self.typing = Some((
                    Typing::Search,
                    Field::new("Search the changes…", &window.theme),
                ))
            }
            (_, Some(Action::Send)) => return self.on_send(view),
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

    fn rows(&mut self, panel: &Panel<'_>) -> Vec<Line<'static>> {
        self.guard.on_drawn(panel.now);
        let controls = controls::offered(&self.files, &self.comments);
        let mut painter = Painter {
            files: &mut self.files,
            answer: if panel.hides_transcript {
                &self.answer
            } else {
                ""
            },
            comments: &self.comments,
            controls: &controls,
            is_armed: self.guard.is_armed(panel.now) && self.typing.is_none(),
            width: panel.width,
            context: panel.context,
        };
        let Some(mut rows) = painter.rows(panel.height) else {
            // What cannot be seen cannot be approved.
            self.guard = TypingGuard::default();
            return too_small(panel);
        };
        if let Some((Typing::Search, field)) = &self.typing {
            let sought = field.text().to_lowercase();
            for row in &mut rows {
                mark_matches(row, &sought, panel.context.selected);
            }
        }
        rows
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

    fn scroll(&mut self, scroll: Scroll, _: &mut SessionView) {
        self.files.shown_mut().scroll(scroll);
    }

    fn waits_for_user(&self) -> bool {
        true
    }

    fn guard(&self) -> Option<&TypingGuard> {
        Some(&self.guard)
    }

    fn on_covered(&mut self) {
        self.guard = TypingGuard::default();
    }

    fn on_typing(&mut self, now: Instant, view: &mut SessionView) {
        view.composer.field.insert(&self.guard.on_typed(now));
    }

    /// The edit goes to the stage at once, so that it lasts however the review ends.
    fn on_edited(&mut self, text: String, view: &mut SessionView) {
        self.guard = TypingGuard::default();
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
            view.start(Command::Stage(edit));
            self.files.shown_mut().replace_text(text);
        }
    }

    fn release_held_key(
        &mut self,
        now: Instant,
        view: &mut SessionView,
        window: &mut Window,
    ) -> Outcome {
        if let Some(key) = self.guard.release(now)
            && let Some(act) = self.act_of(key)
        {
            return self.act(key, act, view, window);
        }
        Outcome::Passed
    }
}
