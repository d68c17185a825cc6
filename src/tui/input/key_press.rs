//! Defines one key as the interface sees it: what it is bound to, and whether it came alone.

use std::time::Instant;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};

use super::keymap::Action;
use crate::tui::render::viewport::Scroll;

/// A key, with all that decides who takes it.
#[derive(Clone, Copy)]
pub struct KeyPress {
    pub event: KeyEvent,
    pub action: Option<Action>,
    pub burst: Burst,
    pub now: Instant,
}

/// What else the terminal sent together with a key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Burst {
    Alone,
    /// The same key came several times, as when it is held down.
    Repeated,
    /// A key that came with others was not pressed in answer to anything.
    Mixed,
}

impl Burst {
    pub fn of(batch: &[Event]) -> Self {
        if batch
            .iter()
            .filter(|event| matches!(event, Event::Key(_) | Event::Paste(_)))
            .count()
            == 1
        {
            Self::Alone
        } else if batch.windows(2).all(|pair| pair[0] == pair[1]) {
            Self::Repeated
        } else {
            Self::Mixed
        }
    }
}

impl KeyPress {
    /// Drops the binding of a key that has another meaning in the middle of a text.
    pub fn while_typing(mut self) -> Self {
        if self.character().is_some()
            || matches!(
                self.action,
                Some(Action::Quit | Action::Search | Action::Background)
            )
        {
            self.action = None;
        }
        self
    }

    /// The character that the key types, if it types one.
    pub fn character(&self) -> Option<char> {
        match (self.event.code, self.event.modifiers - KeyModifiers::SHIFT) {
            (KeyCode::Char(character), KeyModifiers::NONE) => Some(character),
            _ => None,
        }
    }

    /// Esc and Ctrl+C close a layer, however the keys are bound.
    pub fn cancels(&self) -> bool {
        matches!(
            (self.event.code, self.event.modifiers),
            (KeyCode::Esc, _) | (KeyCode::Char('c'), KeyModifiers::CONTROL)
        )
    }

    /// The scroll that the key is bound to.
    pub fn bound_scroll(&self) -> Option<Scroll> {
        match self.action? {
            Action::PageUp => Some(Scroll::Pages(-1)),
            Action::PageDown => Some(Scroll::Pages(1)),
            Action::ScrollUp => Some(Scroll::Rows(-1)),
            Action::ScrollDown => Some(Scroll::Rows(1)),
            _ => None,
        }
    }

    /// The scroll of the key where there is no caret for the arrows, Home and End to move.
    pub fn reading_scroll(&self) -> Option<Scroll> {
        match (self.action, self.event.code) {
            (None, KeyCode::Up) => Some(Scroll::Rows(-1)),
            (None, KeyCode::Down) => Some(Scroll::Rows(1)),
            (None, KeyCode::Home) => Some(Scroll::Start),
            (None, KeyCode::End) => Some(Scroll::End),
            _ => self.bound_scroll(),
        }
    }
}

/// A terminal without bracketed paste sends a paste as a burst of keys. An Enter inside one is a
/// newline.
pub fn gather_paste(batch: Vec<Event>) -> Vec<Event> {
    match batch
        .iter()
        .map(pasted_character)
        .collect::<Option<String>>()
    {
        Some(text) if text.strip_suffix('\r').unwrap_or(&text).contains('\r') => {
            vec![Event::Paste(text)]
        }
        _ => batch,
    }
}

fn pasted_character(event: &Event) -> Option<char> {
    let key = event.as_key_event()?;
    match (key.code, key.modifiers - KeyModifiers::SHIFT) {
        (KeyCode::Enter, KeyModifiers::NONE) => Some('\r'),
        (KeyCode::Char('j'), KeyModifiers::CONTROL) => Some('\n'),
        (KeyCode::Tab, KeyModifiers::NONE) => Some('\t'),
        (KeyCode::Char(character), KeyModifiers::NONE) => Some(character),
        _ => None,
    }
}
