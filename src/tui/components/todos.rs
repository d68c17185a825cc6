//! Shows the model's to-do list.

use ratatui::text::{Line, Span};

use crate::conversation::{Message, Todo, TodoState};
use crate::text::excerpt;
use crate::tui::render::theme::Theme;
use crate::tui::render::wrap::clip;

const MAX_ROWS: usize = 6;

/// This holds the model's plan, which is shown for as long as any of it is left to do.
#[derive(Default)]
pub struct Todos(Vec<Todo>);

impl Todos {
    pub fn follow(&mut self, message: &Message) {
        if let Message::ToolResult(outcome) = message
            && let Some(todos) = &outcome.report.for_screen.todos
        {
            self.0.clone_from(todos);
        }
    }

    pub fn rows(&self, width: usize, theme: &Theme) -> Vec<Line<'static>> {
        let Some(next) = self.0.iter().position(|todo| todo.state != TodoState::Done) else {
            return Vec::new();
        };
        let row = |todo: &Todo| {
            let (mark, style) = match todo.state {
                TodoState::Open => ("○", Default::default()),
                TodoState::Doing => ("●", theme.accent),
                TodoState::Done => ("✓", theme.quiet),
            };
            clip(
                &[Span::styled(
                    format!("{mark} {}", excerpt(&todo.text, width)),
                    style,
                )],
                width,
            )
        };
        let first = next
            .saturating_sub(1)
            .min(self.0.len().saturating_sub(MAX_ROWS));
        self.0.iter().skip(first).take(MAX_ROWS).map(row).collect()
    }
}
