//! Shows the errors that a language server has found in a change.

use ratatui::text::{Line, Span};

use crate::tui::render::theme::Theme;
use crate::tui::render::wrap::spread;

/// Each error gets one row. The last row counts those that have none.
pub fn error_rows(
    errors: &[String],
    width: usize,
    height: usize,
    theme: &Theme,
) -> Vec<Line<'static>> {
    let mut rows = Vec::new();
    for error in errors.iter().take(height) {
        let more = match errors.len() - rows.len() - 1 {
            more @ 1.. if rows.len() + 1 == height => format!(" +{more}"),
            _ => String::new(),
        };
        rows.push(spread(
            &[Span::styled(format!("✗ {error}"), theme.error)],
            &[Span::styled(more, theme.error)],
            width,
        ));
    }
    rows
}
