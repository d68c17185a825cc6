//! Wraps the text area crate, which no other file knows.

use std::ops::Range;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use tui_textarea::{CursorMove, CursorRenderMode, TextArea, WrapMode};
use unicode_segmentation::UnicodeSegmentation;

use crate::text::is_unspaced;
use crate::text::vim::Buffer;
use crate::text::visible::visible;

const MAX_ROWS: u16 = 10;

/// A field is a place to type.
pub struct Field(TextArea<'static>);

impl Field {
    pub fn new(placeholder: &str) -> Self {
        let mut area = TextArea::default();
        area.set_placeholder_text(placeholder);
        area.set_cursor_line_style(Style::default());
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        area.set_cursor_render_mode(CursorRenderMode::Hidden);
        area.set_max_rows(MAX_ROWS);
        area.set_max_histories(1000);
        Self(area)
    }

    pub fn mask(&mut self) {
        self.0.set_mask_char('•');
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn text(&self) -> String {
        self.0.lines().join("\n")
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn key(&mut self, key: KeyEvent) {
        match (key.code, key.modifiers) {
            // This key works as in readline. The text area would undo.
            (KeyCode::Char('u'), KeyModifiers::CONTROL) => self.0.delete_line_by_head(),
            (KeyCode::Enter, _) => false,
            _ => self.0.input(key),
        };
    }

    pub fn move_to_end(&mut self) {
        self.0.move_cursor(CursorMove::Bottom);
        self.0.move_cursor(CursorMove::End);
    }

    pub fn move_to_end_of_first_line(&mut self) {
        self.0.move_cursor(CursorMove::Top);
        self.0.move_cursor(CursorMove::End);
    }

    pub fn insert(&mut self, text: &str) {
        self.0
            .insert_str(visible(&text.replace("\r\n", "\n").replace('\r', "\n")));
    }

    pub fn undo(&mut self, redo: bool) {
        if redo {
            self.0.redo()
        } else {
            self.0.undo()
        };
    }

    /// Returns whether the caret is on the first line, and whether it is on the last.
    pub fn is_at_edges(&self) -> (bool, bool) {
        let (row, _) = self.0.cursor();
        (row == 0, row + 1 == self.0.lines().len())
    }

    pub fn word_before_caret(&self) -> String {
        let (row, column) = self.0.cursor();
        let before: String = self
            .0
            .lines()
            .get(row)
            .into_iter()
            .flat_map(|line| line.chars().take(column))
            .collect();
        let word = before
            .rsplit(char::is_whitespace)
            .next()
            .unwrap_or_default();
        // Where a language has no spaces, a mention starts a word of its own.
        match word.rsplit_once('@') {
            Some((text, name)) if text.ends_with(is_unspaced) => format!("@{name}"),
            _ => word.into(),
        }
    }

    pub fn replace_word(&mut self, text: &str) {
        for _ in self.word_before_caret().chars() {
            self.0.delete_char();
        }
        self.insert(text);
    }

    /// Replaces `length` characters from this one on.
    pub fn replace(&mut self, start: usize, length: usize, text: &str) {
        self.0.move_cursor(CursorMove::Jump(0, 0));
        for _ in 0..start {
            self.0.move_cursor(CursorMove::Forward);
        }
        self.0.delete_str(length);
        self.insert(text);
    }

    pub fn buffer(&self) -> Buffer {
        let (row, column) = self.0.cursor();
        let lines = self.0.lines();
        let start: String = lines[row].chars().take(column).collect();
        let above: usize = lines[..row]
            .iter()
            .map(|line| line.graphemes(true).count() + 1)
            .sum();
        Buffer {
            text: self.text(),
            cursor: above + start.graphemes(true).count(),
        }
    }

    /// A mere move of the cursor keeps the scrolling and the text area's own undo.
    pub fn set_buffer(&mut self, Buffer { text, cursor }: &Buffer) {
        let before = before(text, *cursor);
        let place = (
            before.matches('\n').count(),
            last_line(&before).chars().count(),
        );
        match (u16::try_from(place.0), u16::try_from(place.1)) {
            (Ok(row), Ok(column)) if *text == self.text() => {
                self.0.move_cursor(CursorMove::Jump(row, column))
            }
            _ => self
                .0
                .set_lines(visible(text).split('\n').map(String::from).collect(), place),
        }
    }

    /// Shows these graphemes, and no others, as selected.
    pub fn highlight(&mut self, graphemes: Option<Range<usize>>, style: Style) {
        self.0.clear_custom_highlight();
        if let Some(Range { start, end }) = graphemes {
            let text = self.text();
            // The text area counts a highlight's columns in bytes.
            let [start, end] = [start, end].map(|place| {
                let before = before(&text, place);
                (before.matches('\n').count(), last_line(&before).len())
            });
            self.0.custom_highlight((start, end), style, 1);
        }
    }

    pub fn height(&mut self, width: u16) -> u16 {
        self.0.measure(width).preferred_rows.clamp(1, MAX_ROWS)
    }

    /// Puts the terminal's real cursor at the caret, where an input method looks for it.
    pub fn draw(&mut self, frame: &mut Frame<'_>, area: Rect, placeholder: Style) {
        self.0.set_placeholder_style(placeholder);
        if !area.is_empty() {
            frame.render_widget(&self.0, area);
            frame.set_cursor_position(
                self.0
                    .rendered_cursor_position()
                    .unwrap_or(area.as_position()),
            );
        }
    }
}

fn before(text: &str, graphemes: usize) -> String {
    text.graphemes(true).take(graphemes).collect()
}

fn last_line(text: &str) -> &str {
    text.rsplit('\n').next().unwrap_or_default()
}
