//! Holds the prompts that were sent during a turn, and wait for their moment.

use std::collections::VecDeque;

use ratatui::text::{Line, Span};

use crate::agent::Handle;
use crate::conversation::Prompt;
use crate::text::excerpt;
use crate::tui::render::theme::Theme;
use crate::tui::render::wrap::clip;

/// When a prompt that is sent during a turn reaches the model.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// It steers the running turn.
    AtNextStep,
    AfterTurn,
}

/// The waiting prompts. Those that steer are held by the agent's handle, where the running turn can
/// take them.
pub struct Outbox {
    agent: Handle,
    after_turn: VecDeque<Prompt>,
}

impl Outbox {
    pub fn new(agent: Handle) -> Self {
        Self {
            agent,
            after_turn: VecDeque::new(),
        }
    }

    pub fn add(&mut self, prompt: Prompt, delivery: Delivery) {
        match delivery {
            Delivery::AtNextStep => self.agent.steer(prompt),
            Delivery::AfterTurn => self.after_turn.push_back(prompt),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.after_turn.is_empty() && self.agent.steering().is_empty()
    }

    /// Returns the prompt that starts the next turn. Steering that came too late for its own turn
    /// goes first.
    pub fn next_after_turn(&mut self) -> Option<Prompt> {
        self.after_turn = self.take_all().into();
        self.after_turn.pop_front()
    }

    pub fn take_all(&mut self) -> Vec<Prompt> {
        let mut all = self.agent.take_steering();
        all.extend(self.after_turn.drain(..));
        all
    }

    pub fn rows(&self, width: usize, theme: &Theme) -> Vec<Line<'static>> {
        let row = |when: &str, text: String| {
            clip(
                &[
                    Span::styled(format!("{when} (↑ takes it back): "), theme.quiet),
                    text.into(),
                ],
                width,
            )
        };
        let steering = self
            .agent
            .steering()
            .into_iter()
            .map(|text| row("at the next step", text));
        let after_turn = self
            .after_turn
            .iter()
            .map(|prompt| row("after this turn", excerpt(&prompt.text, 300)));
        steering.chain(after_turn).collect()
    }
}
