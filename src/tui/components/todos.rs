//! Shows the model's to-do list.

use ratatui::text::{Line, Span};

use crate::conversation::{Message, Todo, TodoState};
use crate::text::excerpt;
use crate::tui::render::theme::Theme;
use crate::tui::render::wrap::clip;

const MAX_ROWS: usize = 6;

/// This holds the model's to-do list, which is shown until it is done or the user has moved on.
#[derive(Default)]
pub struct Todos(Vec<Todo>);

impl Todos {
    pub fn follow(&mut self, message: &Message) {
        match message {
            Message::ToolResult(outcome) if let Some(todos) = &outcome.report.for_screen.todos => {
                self.0.clone_from(todos)
            }
            // If the list still holds, it comes back with the model's next update.
            Message::User(prompt) if !prompt.steers => self.0.clear(),
            Message::ActionFinished(finished) if finished.action.is_reversal() => self.0.clear(),
            _ => {}
        }
    }

    /// A folded list takes one row, with the next item.
    pub fn rows(&self, is_folded: bool, width: usize, theme: &Theme) -> Vec<Line<'static>> {
        let Some(next) = self.0.iter().position(|todo| todo.state != TodoState::Done) else {
            return Vec::new();
        };
        let span = |todo: &Todo| {
            let (mark, style) = match todo.state {
                TodoState::Open => ("○", Default::default()),
                TodoState::Doing => ("●", theme.accent),
                TodoState::Done => ("✓", theme.quiet),
            };
            Span::styled(format!("{mark} {}", excerpt(&todo.text, width)), style)
        };
        if is_folded {
            let done = self
                .0
                .iter()
                .filter(|todo| todo.state == TodoState::Done)
                .count();
            let progress = Span::styled(format!("{done} of {} done  ", self.0.len()), theme.quiet);
            return vec![clip(&[progress, span(&self.0[next])], width)];
        }
        let first = next
            .saturating_sub(1)
            .min(self.0.len().saturating_sub(MAX_ROWS));
        self.0
            .iter()
            .skip(first)
            .take(MAX_ROWS)
            .map(|todo| clip(&[span(todo)], width))
            .collect()
    }
}
