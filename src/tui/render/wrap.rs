//! Holds the one way from text to screen rows. It makes controls visible, expands tabs, and breaks
//! only between graphemes.

use std::borrow::Cow;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::text::visible::visible;

const TAB: usize = 4;
const LONG_NAME: usize = 20;

/// This says where a line that is too long may be broken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Breaks {
    /// Prose breaks between words, and the space at a break is dropped.
    Words,
    /// Code loses nothing, and a name is parted only if it is long.
    Code,
    /// Each row is filled to its last column.
    AtTheEdge,
}

/// A cell is one grapheme, ready to be shown.
struct Cell<'a> {
    text: Cow<'a, str>,
    width: usize,
    style: Style,
}

/// Returns at least one row. A newline starts a new one.
pub fn wrap(spans: &[Span<'_>], width: usize, breaks: Breaks) -> Vec<Line<'static>> {
    let mut rows = Vec::new();
    let mut cells = Vec::new();
    let mut column = 0;
    for span in spans {
        for grapheme in span.content.graphemes(true) {
            if grapheme.ends_with('\n') {
                break_line(&std::mem::take(&mut cells), width, breaks, &mut rows);
                column = 0;
            } else {
                let (text, times) = if grapheme == "\t" {
                    (" ", TAB - column % TAB)
                } else {
                    (grapheme, 1)
                };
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
pub fn hang(
    mark: Span<'static>,
    spans: &[Span<'_>],
    width: usize,
    breaks: Breaks,
) -> Vec<Line<'static>> {
    let blank = Span::styled(" ".repeat(mark.width()), mark.style);
    let mut rows = wrap(spans, width.saturating_sub(mark.width()), breaks);
    for (index, row) in rows.iter_mut().enumerate() {
        row.spans.insert(
            0,
            if index == 0 {
                mark.clone()
            } else {
                blank.clone()
            },
        );
    }
    rows
}

/// Makes one row, with an ellipsis if there was more.
pub fn clip(spans: &[Span<'_>], width: usize) -> Line<'static> {
    let mut rows = wrap(spans, width, Breaks::AtTheEdge);
    if rows.len() > 1 {
        rows = wrap(spans, width.saturating_sub(1), Breaks::AtTheEdge);
        let style = rows[0]
            .spans
            .last()
            .map(|last| last.style)
            .unwrap_or_default();
        rows[0].push_span(Span::styled("…", style));
    }
    rows.swap_remove(0)
}

/// Makes one row with `right` at its right edge, and as much of `left` as fits.
pub fn spread(left: &[Span<'_>], right: &[Span<'_>], width: usize) -> Line<'static> {
    let right = clip(right, width);
    let mut row = clip(left, width.saturating_sub(right.width() + 1));
    row.push_span(" ".repeat(width.saturating_sub(row.width() + right.width())));
    row.spans.extend(right.spans);
    row
}

pub fn pad(row: &mut Line<'static>, width: usize, style: Style) {
    row.push_span(Span::styled(
        " ".repeat(width.saturating_sub(row.width())),
        style,
    ));
}

/// Shows `lead`, then each key with its label, on as many rows as they need.
pub fn key_rows(
    lead: Span<'static>,
    keys: impl Iterator<Item = (String, String)>,
    key: Style,
    label: Style,
    width: usize,
) -> Vec<Line<'static>> {
    let mut rows = Vec::new();
    if lead.width() > 0 {
        rows.push(Line::from(lead));
    }
    for (name, text) in keys {
        let shown = wrap(
            &[
                Span::styled(name, key),
                Span::styled(format!(" {text}").trim_end(), label),
            ],
            width,
            Breaks::Code,
        );
        if let [only] = &shown[..]
            && let Some(row) = rows.last_mut()
            && row.width() + 2 + only.width() <= width
        {
            row.push_span("  ");
            row.extend(shown.into_iter().flatten());
        } else {
            rows.extend(shown);
        }
    }
    rows
}

/// Says how much lies outside the items in view. The row is empty when nothing does.
pub fn hidden_lines(shown: std::ops::Range<usize>, total: usize, style: Style) -> Line<'static> {
    let mut text = String::new();
    if shown.start > 0 {
        text += &format!("↑ {} above  ", crate::text::count(shown.start, "line"));
    }
    if total > shown.end {
        text += &format!(
            "↓ {} below  ",
            crate::text::count(total - shown.end, "line")
        );
    }
    Line::styled(text, style)
}

/// `sought` is in lower case.
pub fn mark_matches(row: &mut Line<'static>, sought: &str, style: Style) {
    if sought.is_empty() {
        return;
    }
    let text = row.to_string();
    // Offsets hold only where lower case is as long.
    let mut lower = text.to_lowercase();
    if lower.len() != text.len() {
        lower = text.to_ascii_lowercase();
    }
    let found: Vec<_> = lower
        .match_indices(sought)
        .map(|(at, _)| at..at + sought.len())
        .collect();
    let mut cells = Vec::new();
    let mut end = 0;
    for span in &row.spans {
        for grapheme in span.content.graphemes(true) {
            end += grapheme.len();
            let is_match = found.iter().any(|bytes| bytes.contains(&(end - 1)));
            cells.push(cell(
                grapheme,
                if is_match {
                    span.style.patch(style)
                } else {
                    span.style
                },
            ));
        }
    }
    *row = self::row(&cells);
}

fn cell(grapheme: &str, style: Style) -> Cell<'_> {
    let text = visible(grapheme);
    match text.width() {
        // A mark without width needs something to stand on, or it would not be seen at all.
        0 => Cell {
            text: "◌".into(),
            width: 1,
            style,
        },
        width => Cell { text, width, style },
    }
}

fn break_line(mut cells: &[Cell<'_>], width: usize, breaks: Breaks, rows: &mut Vec<Line<'static>>) {
    while let Some(fitting) = first_overflow(cells, width) {
        if breaks == Breaks::Words
            && let Some(space) = cells[..=fitting].iter().rposition(|cell| cell.text == " ")
            && space > 0
        {
            rows.push(row(&cells[..space]));
            cells = &cells[space + 1..];
        } else {
            let end = row_end(&cells[..fitting], breaks);
            rows.push(row(&cells[..end]));
            cells = &cells[end..];
        }
        if cells.is_empty() {
            return;
        }
    }
    rows.push(row(cells));
}

/// Finds the first cell that does not fit in `width`.
fn first_overflow(cells: &[Cell<'_>], width: usize) -> Option<usize> {
    let mut used = 0;
    for (index, cell) in cells.iter().enumerate() {
        used += cell.width;
        if used > width {
            return Some(index);
        }
    }
    None
}

/// Says how many cells go on the row: all that fit, unless that would part a short name. It is at
/// least one.
fn row_end(fitting: &[Cell<'_>], breaks: Breaks) -> usize {
    let is_in_name = |cell: &Cell<'_>| {
        cell.text
            .starts_with(|c: char| c.is_alphanumeric() || c == '_')
    };
    if breaks != Breaks::AtTheEdge
        && let Some(before_name) = fitting.iter().rposition(|cell| !is_in_name(cell))
    {
        let end = before_name + 1;
        if end + LONG_NAME > fitting.len() && end > fitting.len() / 2 {
            return end;
        }
    }
    fitting.len().max(1)
}

fn row(cells: &[Cell<'_>]) -> Line<'static> {
    let span = |run: &[Cell<'_>]| {
        Span::styled(
            run.iter().map(|cell| &*cell.text).collect::<String>(),
            run[0].style,
        )
    };
    cells
        .chunk_by(|a, b| a.style == b.style)
        .map(span)
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn texts(text: &str, width: usize, breaks: Breaks) -> Vec<String> {
        wrap(&[text.into()], width, breaks)
            .iter()
            .map(Line::to_string)
            .collect()
    }

    #[test]
    fn prose_breaks_between_words_and_inside_only_a_long_one() {
        assert_eq!(
            texts("one two three\nunbreakable", 7, Breaks::Words),
            ["one two", "three", "unbreak", "able"]
        );
    }

    #[test]
    fn controls_show_and_tabs_line_up() {
        assert_eq!(
            texts("a\tb\x1b[2K\r日本", 12, Breaks::Code),
            ["a   b␛[2K␍", "日本"]
        );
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
