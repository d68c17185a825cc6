//! Routes what the user types.

use std::time::Instant;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::app::App;
use super::viewport::Scroll;

const CONTROL: KeyModifiers = KeyModifiers::CONTROL;
const PLAIN: KeyModifiers = KeyModifiers::NONE;

impl App {
    pub fn on_terminal(&mut self, mut batch: Vec<Event>, now: Instant) {
        batch.retain(|event| {
            matches!(event, Event::Paste(_))
                || event.as_key_event().is_some_and(|key| key.kind != KeyEventKind::Release)
        });
        let alone = batch.len() == 1;
        for event in gather_paste(batch) {
            match event {
                Event::Key(key) => self.on_key(key, alone, now),
                Event::Paste(text) => {
                    self.composer.insert(&text);
                    self.prompt.iter_mut().for_each(|prompt| prompt.typed(now));
                }
                _ => {}
            }
        }
    }

    /// A key that came with others was not pressed in answer to anything.
    fn on_key(&mut self, key: KeyEvent, alone: bool, now: Instant) {
        if let Some(answer) = self.prompt.as_ref().filter(|_| alone).and_then(|prompt| prompt.answer_for(key, now)) {
            return self.prompt.take().into_iter().for_each(|prompt| prompt.answer(answer.clone()));
        }
        if let Some(scroll) = self.scroll_for(key) {
            return match &mut self.prompt {
                Some(prompt) => prompt.scroll(scroll),
                None if self.pane.is_open() => self.pane.scroll(scroll),
                None => self.transcript.scroll(scroll),
            };
        }
        self.prompt.iter_mut().for_each(|prompt| prompt.typed(now));
        match (key.code, key.modifiers) {
            (KeyCode::Esc, _) => self.stop(),
            (KeyCode::Char('c'), CONTROL) if !self.composer.is_empty() => self.composer.clear(),
            (KeyCode::Char('c'), CONTROL) if self.is_busy() => self.stop(),
            (KeyCode::Char('c' | 'd'), CONTROL) if self.composer.is_empty() => self.agent.quit(),
            (KeyCode::BackTab, _) => self.agent.set_mode(self.agent.mode().next()),
            (KeyCode::Enter, PLAIN) => self.submit(),
            (KeyCode::Enter, _) | (KeyCode::Char('j'), CONTROL) => self.composer.insert("\n"),
            _ => self.composer.key(key),
        }
    }

    fn scroll_for(&self, key: KeyEvent) -> Option<Scroll> {
        let free = self.prompt.is_some() || self.composer.is_empty();
        match key.code {
            KeyCode::PageUp => Some(Scroll::Pages(-1)),
            KeyCode::PageDown => Some(Scroll::Pages(1)),
            KeyCode::Up if free => Some(Scroll::Rows(-1)),
            KeyCode::Down if free => Some(Scroll::Rows(1)),
            KeyCode::Home if free => Some(Scroll::Start),
            KeyCode::End if free => Some(Scroll::End),
            _ => None,
        }
    }

    fn stop(&mut self) {
        // The turn is stopped first, so that the dropped question cannot pass for a rejection.
        self.agent.stop();
        self.prompt = None;
        self.take_back_queued();
    }
}

/// A terminal without bracketed paste sends a paste as a burst of keys. An Enter inside one is a newline.
fn gather_paste(batch: Vec<Event>) -> Vec<Event> {
    let character = |event: &Event| match event.as_key_event().map(|key| (key.code, key.modifiers))? {
        (KeyCode::Enter, PLAIN) => Some('\r'),
        (KeyCode::Char('j'), CONTROL) => Some('\n'),
        (KeyCode::Tab, PLAIN) => Some('\t'),
        (KeyCode::Char(character), PLAIN | KeyModifiers::SHIFT) => Some(character),
        _ => None,
    };
    match batch.iter().map(character).collect::<Option<String>>() {
        Some(text) if text.strip_suffix('\r').unwrap_or(&text).contains('\r') => vec![Event::Paste(text)],
        _ => batch,
    }
}
