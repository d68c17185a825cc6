//! Wraps the text area crate, which no other file knows.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use tui_textarea::{CursorRenderMode, TextArea, WrapMode};

use crate::text::is_unspaced;
use crate::text::visible::visible;
use crate::tui::render::theme::Theme;

const MAX_ROWS: u16 = 10;

/// A field is a place to type.
pub struct Field(TextArea<'static>);

impl Field {
    pub fn new(placeholder: &str, theme: &Theme) -> Self {
        let mut area = TextArea::default();
        area.set_placeholder_text(placeholder);
        area.set_placeholder_style(theme.quiet);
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
        self.0.move_cursor(tui_textarea::CursorMove::Bottom);
        self.0.move_cursor(tui_textarea::CursorMove::End);
    }

    pub fn move_to_end_of_first_line(&mut self) {
        self.0.move_cursor(tui_textarea::CursorMove::Top);
        self.0.move_cursor(tui_textarea::CursorMove::End);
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
