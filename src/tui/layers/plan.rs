//! Implements the choice at the end of a plan. Like a question's, its keys answer only when they
//! cannot be typing.

use std::time::Instant;

use ratatui::text::{Line, Span};

use super::layer::{Layer, Outcome, Panel, too_small};
use crate::agent::Command;
use crate::config::Mode;
use crate::conversation::Prompt;
use crate::text::without_mentions;
use crate::tui::input::key_press::KeyPress;
use crate::tui::input::keymap::{Action, Keymap};
use crate::tui::input::typing_guard::{KeyUse, TypingGuard};
use crate::tui::render::wrap::key_rows;
use crate::tui::session_view::SessionView;
use crate::tui::window::{TerminalTask, Window};

/// Each key comes with its label, and with the mode in which it carries the plan out.
const KEYS: [(char, &str, Option<Mode>); 6] = [
    ('y', "yes, ask me each time", Some(Mode::Ask)),
    ('s', "in a stage", Some(Mode::Stage)),
    ('d', "ask only for commands", Some(Mode::Edits)),
    ('a', "in auto mode", Some(Mode::Auto)),
    ('e', "edit the plan", None),
    ('n', "go on planning", None),
];

/// Offers to carry out the plan that the transcript ends with.
pub struct PlanLayer {
    plan: String,
    is_edited: bool,
    guard: TypingGuard,
}

impl PlanLayer {
    pub fn new(plan: String) -> Self {
        Self {
            plan,
            is_edited: false,
            guard: TypingGuard::default(),
        }
    }

    fn carry_out(&self, mode: Mode, view: &mut SessionView) {
        let text = if self.is_edited {
            format!(
                "Carry out the plan as I have edited it:\n\n{}",
                self.plan.trim()
            )
        } else {
            "Carry out the plan.".into()
        };
        view.agent.start_in(mode);
        // The model wrote most of it, so nothing that it mentions is attached.
        view.start(Command::Scripted {
            prompt: Prompt::new(text),
            argument: String::new(),
        });
    }

    /// The user's edits go to the composer, so that they are not lost.
    fn close(&self, view: &mut SessionView) {
        if self.is_edited {
            view.composer.take_back(Prompt::new(format!(
                "I have edited the plan:\n\n{}",
                without_mentions(self.plan.trim())
            )));
        }
    }
}

impl Layer for PlanLayer {
    fn on_key(&mut self, key: KeyPress, view: &mut SessionView, _: &mut Window) -> Outcome {
        if let Some(pressed) = key.character()
            && KEYS.iter().any(|(offered, ..)| *offered == pressed)
            && let KeyUse::Held = self
                .guard
                .take(pressed, key, false, !view.composer.is_empty())
        {
            return Outcome::Consumed;
        }
        if key.bound_scroll().is_none() || self.guard.held_key_due().is_some() {
            self.on_typing(key.now, view);
        }
        match key.action {
            Some(Action::Send | Action::StopWithNote) if !view.composer.is_empty() => {
                self.close(view);
                Outcome::CloseAndPass
            }
            Some(Action::Interrupt) if !view.composer.is_empty() => Outcome::Passed,
            _ if key.cancels() => {
                self.close(view);
                Outcome::Close
            }
            _ => Outcome::Passed,
        }
    }

    fn hint(&self, _: &Keymap) -> String {
        "or type what to change".into()
    }

    fn rows(&mut self, panel: &Panel<'_>) -> Vec<Line<'static>> {
        self.guard.on_drawn(panel.now);
        let theme = panel.context;
        let asks = if self.is_edited {
            "Carry out your edited plan?"
        } else {
            "Carry out this plan?"
        };
        let key_style = if self.guard.is_armed(panel.now) {
            theme.accent.patch(theme.strong)
        } else {
            theme.quiet
        };
        let keys = KEYS
            .iter()
            .map(|(key, label, _)| (key.to_string(), (*label).into()));
        let rows = key_rows(
            Span::styled(asks, theme.strong),
            keys,
            key_style,
            Default::default(),
            panel.width,
        );
        if rows.len() > panel.height {
            self.guard = TypingGuard::default();
            return too_small(panel);
        }
        rows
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

    fn on_edited(&mut self, text: String, _: &mut SessionView) {
        self.guard = TypingGuard::default();
        if text.trim() != self.plan.trim() {
            self.plan = text;
            self.is_edited = true;
        }
    }

    fn release_held_key(
        &mut self,
        now: Instant,
        view: &mut SessionView,
        window: &mut Window,
    ) -> Outcome {
        let released = self.guard.release(now);
        match KEYS.iter().find(|(key, ..)| Some(*key) == released) {
            None => Outcome::Passed,
            Some((_, _, Some(mode))) => {
                self.carry_out(*mode, view);
                Outcome::Close
            }
            Some(('e', ..)) => {
                window.terminal_task = Some(TerminalTask::Edit {
                    text: self.plan.clone(),
                    name: "plan.md".into(),
                });
                Outcome::Consumed
            }
            Some(_) => {
                self.close(view);
                Outcome::Close
            }
        }
    }
}
