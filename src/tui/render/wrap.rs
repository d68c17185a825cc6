//! The one way from text to screen rows: controls made visible, tabs expanded, breaks between graphemes.

use std::borrow::Cow;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::text::visible::visible;

const TAB: usize = 4;
const LONG_NAME: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Breaks {
    /// For prose. The space at a break is dropped.
    Words,
    /// For code. Nothing is dropped, and a name is parted only if it is long.
    Code,
    AtTheEdge,
}

struct Cell<'a> {
    text: Cow<'a, str>,
    width: usize,
    style: Style,
}

/// At least one row. A newline starts a new one.
pub fn wrap(spans: &[Span<'_>], width: usize, breaks: Breaks) -> Vec<Line<'static>> {
    let (mut rows, mut cells, mut column) = (Vec::new(), Vec::new(), 0);
    for span in spans {
        for grapheme in span.content.graphemes(true) {
            if grapheme.ends_with('\n') {
                break_line(&std::mem::take(&mut cells), width, breaks, &mut rows);
                column = 0;
            } else {
                let (text, times) = if grapheme == "\t" { (" ", TAB - column % TAB) } else { (grapheme, 1) };
                for cell in (0..times).map(|_| cell(text, span.style)) {
                    column += cell.width;
                    cells.push(cell);
                }
            }
        }
    }
    break_line(&cells, width, breaks, &mut rows);
    rows
}

/// Wraps beside a margin, which holds `mark` on the first row.
pub fn hang(mark: Span<'static>, spans: &[Span<'_>], width: usize, breaks: Breaks) -> Vec<Line<'static>> {
    let blank = Span::styled(" ".repeat(mark.width()), mark.style);
    let mut rows = wrap(spans, width.saturating_sub(mark.width()), breaks);
    for (row, margin) in rows.iter_mut().zip(std::iter::once(mark).chain(std::iter::repeat(blank))) {
        row.spans.insert(0, margin);
    }
    rows
}

/// One row, with an ellipsis if there was more.
pub fn clip(spans: &[Span<'_>], width: usize) -> Line<'static> {
    let mut rows = wrap(spans, width, Breaks::AtTheEdge);
    if rows.len() > 1 {
        rows = wrap(spans, width.saturating_sub(1), Breaks::AtTheEdge);
        let style = rows[0].spans.last().map(|last| last.style).unwrap_or_default();
        rows[0].push_span(Span::styled("…", style));
    }
    rows.swap_remove(0)
}

/// One row with `right` at its right edge, and as much of `left` as fits.
pub fn spread(left: &[Span<'_>], right: &[Span<'_>], width: usize) -> Line<'static> {
    let right = clip(right, width);
    let mut row = clip(left, width.saturating_sub(right.width() + 1));
    row.push_span(" ".repeat(width.saturating_sub(row.width() + right.width())));
    row.spans.extend(right.spans);
    row
}

pub fn pad(row: &mut Line<'static>, width: usize, style: Style) {
    row.push_span(Span::styled(" ".repeat(width.saturating_sub(row.width())), style));
}

/// `lead`, then each key with its label, on as many rows as they need.
pub fn key_rows(
    lead: Span<'static>,
    keys: impl Iterator<Item = (String, String)>,
    key: Style,
    label: Style,
    width: usize,
) -> Vec<Line<'static>> {
    let mut rows = Vec::from_iter((lead.width() > 0).then(|| Line::from(lead)));
    for (name, text) in keys {
        let shown =
            wrap(&[Span::styled(name, key), Span::styled(format!(" {text}").trim_end(), label)], width, Breaks::Code);
        match rows.last_mut().filter(|row| shown.len() == 1 && row.width() + 2 + shown[0].width() <= width) {
            Some(row) => row.extend(std::iter::once(Span::raw("  ")).chain(shown.into_iter().flatten())),
            None => rows.extend(shown),
        }
    }
    rows
}

/// Says how much lies outside the items in view. Empty when nothing does.
pub fn hidden_lines(shown: std::ops::Range<usize>, total: usize, style: Style) -> Line<'static> {
    let sides =
        [("↑", shown.start, "above"), ("↓", total - shown.end, "below")].into_iter().filter(|(_, lines, _)| *lines > 0);
    Line::styled(
        sides
            .map(|(arrow, lines, side)| format!("{arrow} {} {side}  ", crate::text::count(lines, "line")))
            .collect::<String>(),
        style,
    )
}

/// `sought` is in lower case.
pub fn mark_matches(row: &mut Line<'static>, sought: &str, style: Style) {
    if sought.is_empty() {
        return;
    }
    let text = row.to_string();
    // Offsets hold only where lower case is as long.
    let lower = Some(text.to_lowercase())
        .filter(|lower| lower.len() == text.len())
        .unwrap_or_else(|| text.to_ascii_lowercase());
    let found: Vec<_> = lower.match_indices(sought).map(|(at, _)| at..at + sought.len()).collect();
    let mut at = 0;
    let graphemes =
        row.spans.iter().flat_map(|span| span.content.graphemes(true).map(|grapheme| (grapheme, span.style)));
    let cells = graphemes.map(|(grapheme, own)| {
        at += grapheme.len();
        cell(grapheme, if found.iter().any(|bytes| bytes.contains(&(at - 1))) { own.patch(style) } else { own })
    });
    *row = self::row(&cells.collect::<Vec<_>>());
}

fn cell(grapheme: &str, style: Style) -> Cell<'_> {
    let text = visible(grapheme);
    match text.width() {
        // Something to stand on, or it would not be seen at all.
        0 => Cell { text: "◌".into(), width: 1, style },
        width => Cell { text, width, style },
    }
}

fn break_line(mut cells: &[Cell<'_>], width: usize, breaks: Breaks, rows: &mut Vec<Line<'static>>) {
    loop {
        let mut used = 0;
        let overflows = |cell: &Cell<'_>| {
            used += cell.width;
            used > width
        };
        let Some(fitting) = cells.iter().position(overflows) else { return rows.push(row(cells)) };
        let space =
            cells[..=fitting].iter().rposition(|cell| cell.text == " ").filter(|&at| breaks == Breaks::Words && at > 0);
        let after_name =
            cells[..fitting].iter().rposition(|cell| !cell.text.starts_with(|c: char| c.is_alphanumeric() || c == '_'));
        let end = space
            .or(after_name
                .map(|at| at + 1)
                .filter(|&end| breaks != Breaks::AtTheEdge && end + LONG_NAME > fitting && end > fitting / 2))
            .unwrap_or(fitting.max(1));
        rows.push(row(&cells[..end]));
        cells = &cells[end + usize::from(space.is_some())..];
        if cells.is_empty() {
            return;
        }
    }
}

fn row(cells: &[Cell<'_>]) -> Line<'static> {
    let span = |run: &[Cell<'_>]| Span::styled(run.iter().map(|cell| &*cell.text).collect::<String>(), run[0].style);
    cells.chunk_by(|a, b| a.style == b.style).map(span).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn texts(text: &str, width: usize, breaks: Breaks) -> Vec<String> {
        wrap(&[text.into()], width, breaks).iter().map(Line::to_string).collect()
    }

    #[test]
    fn prose_breaks_between_words_and_inside_only_a_long_one() {
        assert_eq!(texts("one two three\nunbreakable", 7, Breaks::Words), ["one two", "three", "unbreak", "able"]);
    }

    #[test]
    fn controls_show_and_tabs_line_up() {
        assert_eq!(texts("a\tb\x1b[2K\r日本", 12, Breaks::Code), ["a   b␛[2K␍", "日本"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn code_loses_nothing_and_fits(text in "[a-z 日é🙂]{0,80}", width in 2usize..30) {
            let rows = texts(&text, width, Breaks::Code);
            prop_assert!(rows.iter().all(|row| row.width() <= width));
            prop_assert_eq!(rows.concat(), text);
        }
    }
}
