//! The text being typed. Only this file knows the text area crate.

use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use tui_textarea::{CursorRenderMode, TextArea, WrapMode};

use super::theme::Theme;
use crate::text::visible::visible;

const MOST_ROWS: u16 = 10;

pub struct Composer(TextArea<'static>);

impl Composer {
    pub fn new(placeholder: &str, theme: &Theme) -> Self {
        let mut area = TextArea::default();
        area.set_placeholder_text(placeholder);
        area.set_placeholder_style(theme.quiet);
        area.set_cursor_line_style(Style::default());
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        area.set_cursor_render_mode(CursorRenderMode::Hidden);
        area.set_max_rows(MOST_ROWS);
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
        self.0.input(key);
    }

    pub fn insert(&mut self, text: &str) {
        self.0.insert_str(visible(&text.replace("\r\n", "\n").replace('\r', "\n")));
    }

    pub fn height(&mut self, width: u16) -> u16 {
        self.0.measure(width).preferred_rows.clamp(1, MOST_ROWS)
    }

    /// Puts the terminal's real cursor at the caret, where an input method looks for it.
    pub fn draw(&self, frame: &mut Frame<'_>, area: Rect) {
        if !area.is_empty() {
            frame.render_widget(&self.0, area);
            frame.set_cursor_position(self.0.rendered_cursor_position().unwrap_or(area.as_position()));
        }
    }
}
