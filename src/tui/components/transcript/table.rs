//! Lays a Markdown table out as screen rows.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::tui::render::theme::Theme;
use crate::tui::render::wrap::{Breaks, pad, wrap};

/// This many blanks follow each column.
const GAP: usize = 2;

/// A cell holds the styled text of one column in one row.
pub type Cell = Vec<Span<'static>>;

/// The first row of `table` is its head.
pub fn rows(table: &[Vec<Cell>], width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let Some((head, body)) = table.split_first() else {
        return Vec::new();
    };
    let widths = column_widths(table, head.len(), width);
    let mut rows = wrap_row(head, &widths, theme.strong);
    rows.push(
        widths
            .iter()
            .map(|width| Span::styled("─".repeat(*width) + &" ".repeat(GAP), theme.quiet))
            .collect(),
    );
    for row in body {
        rows.extend(wrap_row(row, &widths, Style::new()));
    }
    rows
}

/// The widest columns give way until the table fits, and their cells wrap.
fn column_widths(table: &[Vec<Cell>], columns: usize, room: usize) -> Vec<usize> {
    let mut widths = vec![0; columns];
    for row in table {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.iter().map(Span::width).sum::<usize>().max(*width);
        }
    }
    let fits = |&max_width: &usize| {
        widths
            .iter()
            .map(|&width| width.min(max_width) + GAP)
            .sum::<usize>()
            <= room + GAP
    };
    let max_width = (1..=room).rev().find(fits).unwrap_or(1);
    widths.iter().map(|&width| width.min(max_width)).collect()
}

fn wrap_row(row: &[Cell], widths: &[usize], style: Style) -> Vec<Line<'static>> {
    let cells: Vec<_> = row
        .iter()
        .zip(widths)
        .map(|(cell, width)| wrap(cell, *width, Breaks::Words))
        .collect();
    let height = cells.iter().map(Vec::len).max().unwrap_or(0);
    let mut lines = vec![Line::default(); height];
    for (index, line) in lines.iter_mut().enumerate() {
        for (cell, width) in cells.iter().zip(widths) {
            let mut part = cell.get(index).cloned().unwrap_or_default();
            pad(&mut part, width + GAP, Style::new());
            line.extend(part.into_iter().map(|span| span.patch_style(style)));
        }
    }
    lines
}
