//! Routes what the user types.

use std::time::Instant;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::app::App;
use super::composer::Composer;
use super::prompt::Prompt;
use super::viewport::Scroll;
use crate::agent::Answer;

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
                    self.note_typing(now);
                    self.editor().insert(&text);
                }
                _ => {}
            }
        }
    }

    /// A key that came with others was not pressed in answer to anything.
    fn on_key(&mut self, key: KeyEvent, alone: bool, now: Instant) {
        if let Some((picker, _)) = &mut self.picker {
            let leaves = matches!((key.code, key.modifiers), (KeyCode::Esc, _) | (KeyCode::Char('c'), CONTROL));
            match picker.key(key) {
                Some(value) => self
                    .picker
                    .take()
                    .into_iter()
                    .for_each(|(_, question)| question.answer(Answer::Words(value.clone()))),
                None if leaves => self.stop(),
                None => {}
            }
            return;
        }
        let answers = |prompt: &&mut Prompt| {
            alone && prompt.words.is_none() && prompt.arming.is_armed(now) && prompt.has_key(key)
        };
        if let Some(prompt) = self.prompt.as_mut().filter(answers) {
            return if self.composer.is_empty() { self.press(key) } else { prompt.arming.hold(key, now) };
        }
        if let Some(scroll) = self.scroll_for(key) {
            return match &mut self.prompt {
                Some(prompt) => prompt.scroll(scroll),
                None if self.pane.is_open() => self.pane.scroll(scroll),
                None => self.transcript.scroll(scroll),
            };
        }
        self.note_typing(now);
        let words = self.prompt.as_ref().and_then(|prompt| prompt.words.as_ref()).map(Composer::text);
        match (key.code, key.modifiers) {
            (KeyCode::Esc, _) | (KeyCode::Char('c'), CONTROL) if words.is_some() => {
                self.prompt.iter_mut().for_each(|prompt| prompt.words = None)
            }
            (KeyCode::Enter, PLAIN) if words.is_some() => {
                self.answer(words.filter(|words| !words.trim().is_empty()).map(Answer::Words))
            }
            (KeyCode::Esc, _) => self.stop(),
            (KeyCode::Char('c'), CONTROL) if !self.composer.is_empty() => self.composer.clear(),
            (KeyCode::Char('c'), CONTROL) if self.is_busy() => self.stop(),
            (KeyCode::Char('c' | 'd'), CONTROL) if self.composer.is_empty() => self.agent.quit(),
            (KeyCode::Char('o'), CONTROL) => self.transcript.unfolded ^= true,
            (KeyCode::BackTab, _) => self.agent.set_mode(self.agent.mode().next()),
            (KeyCode::Enter, PLAIN) => self.submit(),
            (KeyCode::Enter, _) | (KeyCode::Char('j'), CONTROL) => self.editor().insert("\n"),
            _ => self.editor().key(key),
        }
    }

    /// Where typing goes.
    pub(super) fn editor(&mut self) -> &mut Composer {
        let query = self.picker.as_mut().map(|(picker, _)| &mut picker.query);
        query.or(self.prompt.as_mut().and_then(|prompt| prompt.words.as_mut())).unwrap_or(&mut self.composer)
    }

    fn note_typing(&mut self, now: Instant) {
        if let Some(held) = self.prompt.as_mut().and_then(|prompt| prompt.arming.typed(now)) {
            self.composer.key(held);
        }
    }

    pub fn release_held_key(&mut self, now: Instant) {
        if let Some(key) = self.prompt.as_mut().and_then(|prompt| prompt.arming.release(now)) {
            self.press(key);
        }
    }

    fn press(&mut self, key: KeyEvent) {
        let answer = self.prompt.as_mut().and_then(|prompt| prompt.press(key, &self.theme));
        self.answer(answer);
    }

    fn answer(&mut self, answer: Option<Answer>) {
        if let Some(answer) = answer
            && let Some(prompt) = self.prompt.take()
        {
            prompt.answer(answer);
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
        (self.prompt, self.picker) = (None, None);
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
