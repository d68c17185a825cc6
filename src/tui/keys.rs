//! Routes what the user types: to an overlay, to a waiting prompt, to an action, or else to the draft.

use std::time::Instant;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use super::app::{App, TerminalTask};
use super::overlay::Overlay;
use super::prompt::Pressed;
use crate::agent::Answer;
use crate::tui::components::field::Field;
use crate::tui::components::transcript::Voice;
use crate::tui::input::keymap::Action;
use crate::tui::render::viewport::Scroll;

const WHEEL_ROWS: isize = 3;

impl App {
    pub fn on_terminal(&mut self, mut batch: Vec<Event>, now: Instant) {
        let light = self.background.light;
        batch.retain(|event| {
            !self.background.swallows(event) && event.as_key_event().is_none_or(|key| key.kind != KeyEventKind::Release)
        });
        if light != self.background.light {
            self.restyle();
        }
        let alone = batch.iter().filter(|event| matches!(event, Event::Key(_) | Event::Paste(_))).count() == 1;
        let repeated = batch.windows(2).all(|pair| pair[0] == pair[1]);
        for event in gather_paste(batch) {
            match event {
                Event::Key(key) => self.on_key(key, alone || (repeated && self.is_harmless(key) == Some(true)), now),
                Event::Paste(text) => {
                    self.note_typing(now);
                    match self.modal_field() {
                        Some(field) => field.insert(&text),
                        None => self.composer.paste(&text),
                    }
                }
                Event::Mouse(mouse) => self.on_mouse(mouse),
                Event::FocusGained | Event::FocusLost => self.out_of_focus = event == Event::FocusLost,
                Event::Resize(..) => {}
            }
        }
        self.suggest();
    }

    fn is_harmless(&self, key: KeyEvent) -> Option<bool> {
        self.prompt.as_ref().filter(|prompt| prompt.words.is_none())?.is_harmless(key)
    }

    /// A key that came with others was not pressed in answer to anything.
    fn on_key(&mut self, key: KeyEvent, alone: bool, now: Instant) {
        self.status.flash.clear();
        let action = self.keymap.action(key).filter(|&action| self.applies(action, key));
        if let Some(scroll) = self.scroll_for(key, action) {
            return self.scroll(scroll);
        }
        if self.overlay.is_some() {
            self.note_typing(now);
            return self.on_overlay_key(key);
        }
        if let (Some(harmless), Some(prompt)) = (self.is_harmless(key), &mut self.prompt)
            && alone
            && prompt.arming.is_armed(now)
        {
            // A word may start with one of the prompt's keys, so an answer that could be part of one waits to be sure.
            let in_a_word = !self.composer.is_empty() || (!harmless && prompt.arming.was_just_used(now));
            // The editor can open only while the keyboard's thread waits, so not after a hold.
            if !(in_a_word && matches!(key.code, KeyCode::Char('e' | ' '))) {
                prompt.arming.used(key, now);
                return if in_a_word { prompt.arming.hold(key, now) } else { self.press(key) };
            }
        }
        self.note_typing(now);
        let words = self.prompt.as_ref().and_then(|prompt| prompt.words.as_ref()).map(Field::text);
        match (action, words) {
            (Some(Action::Stop | Action::Interrupt), Some(_)) => {
                if let Some(prompt) = &mut self.prompt {
                    prompt.words = None;
                }
            }
            (Some(Action::Send), Some(words)) => {
                self.answer(Some(words).filter(|words| !words.trim().is_empty()).map(Answer::Words))
            }
            (_, None) if self.complete(key, action) => {}
            (Some(action), _) => self.act(action),
            (None, Some(_)) => self.field().key(key),
            (None, None) => self.write(key),
        }
    }

    /// Some keys have another meaning inside a draft.
    fn applies(&self, action: Action, key: KeyEvent) -> bool {
        let is_text = matches!(key.code, KeyCode::Char(_)) && (key.modifiers - KeyModifiers::SHIFT).is_empty();
        let no_draft = self.composer.is_empty() && self.prompt.is_none();
        no_draft || !(is_text || matches!(action, Action::Quit | Action::Search))
    }

    fn act(&mut self, action: Action) {
        match action {
            Action::Send => self.submit(false),
            Action::Queue if self.is_busy() => self.submit(true),
            Action::NewLine => self.field().insert("\n"),
            Action::Stop => self.stop(),
            Action::StopWithNote => self.stop_with_note(),
            Action::Interrupt if !self.composer.is_empty() => self.composer.clear(),
            Action::Interrupt if self.is_busy() => self.stop(),
            Action::Interrupt | Action::Quit => self.agent.quit(),
            Action::Mode => self.agent.set_mode(self.agent.mode().next()),
            Action::History => self.search_history(),
            Action::Editor if self.prompt.is_none() => {
                self.terminal_task =
                    Some(TerminalTask::Edit { text: self.composer.prompt().text, name: "prompt.md".into() })
            }
            Action::PasteImage => self
                .clipboard
                .image()
                .map(|image| self.composer.attach(image))
                .unwrap_or_else(|why| self.status.flash = why),
            Action::Undo | Action::Redo => self.field().undo(action == Action::Redo),
            Action::Search => {
                self.overlay = Some(Overlay::Search(Box::new(Field::new("Search the transcript…", &self.theme))))
            }
            Action::Browse => {
                self.transcript.step(true);
                self.overlay = Some(Overlay::Browse);
            }
            Action::Unfold => self.transcript.unfolded ^= true,
            Action::Suspend => self.terminal_task = Some(TerminalTask::Suspend),
            Action::Help => self.overlay = Some(Overlay::Keys),
            Action::Queue
            | Action::Editor
            | Action::PageUp
            | Action::PageDown
            | Action::ScrollUp
            | Action::ScrollDown => {}
        }
    }

    fn modal_field(&mut self) -> Option<&mut Field> {
        self.overlay.as_mut().and_then(Overlay::field).or(self.prompt.as_mut().and_then(|prompt| prompt.words.as_mut()))
    }

    /// Where typing goes.
    pub(super) fn field(&mut self) -> &mut Field {
        let words = self.prompt.as_mut().and_then(|prompt| prompt.words.as_mut());
        self.overlay.as_mut().and_then(Overlay::field).or(words).unwrap_or(&mut self.composer.field)
    }

    fn note_typing(&mut self, now: Instant) {
        let typed = self.prompt.as_mut().map(|prompt| prompt.arming.typed(now)).unwrap_or_default();
        typed.into_iter().filter(|key| key.code != KeyCode::Tab).for_each(|key| self.composer.field.key(key));
    }

    pub fn release_held_key(&mut self, now: Instant) {
        if let Some(key) = self.prompt.as_mut().and_then(|prompt| prompt.arming.release(now)) {
            self.press(key);
        }
    }

    fn press(&mut self, key: KeyEvent) {
        match self.prompt.as_mut().map(|prompt| prompt.press(key, &self.theme)) {
            Some(Pressed::Answer(answer)) => self.answer(Some(answer)),
            Some(Pressed::Edit(text, name)) => self.terminal_task = Some(TerminalTask::Edit { text, name }),
            _ => {}
        }
    }

    fn answer(&mut self, answer: Option<Answer>) {
        if let Some(answer) = answer
            && let Some(prompt) = self.prompt.take()
        {
            prompt.answer(answer);
        }
    }

    pub fn on_edited(&mut self, edited: Result<String, String>) {
        match (edited, &mut self.prompt) {
            (Err(why), _) => self.transcript.say(Voice::Error, &why),
            (Ok(text), Some(prompt)) => prompt.edited(text),
            (Ok(text), None) => self.composer.set(text.trim_end()),
        }
    }

    fn scroll_for(&self, key: KeyEvent, action: Option<Action>) -> Option<Scroll> {
        let reading = matches!((&self.overlay, &self.prompt), (Some(Overlay::Changes(_)), _) | (None, Some(_)));
        let at_rest = reading || (self.overlay.is_none() && self.composer.is_empty());
        Some(match (action, key.code) {
            _ if matches!(self.overlay, Some(Overlay::Pick(..))) => return None,
            (Some(Action::PageUp), _) => Scroll::Pages(-1),
            (Some(Action::PageDown), _) => Scroll::Pages(1),
            (Some(Action::ScrollUp), _) => Scroll::Rows(-1),
            (Some(Action::ScrollDown), _) => Scroll::Rows(1),
            (None, KeyCode::Up) if reading => Scroll::Rows(-1),
            (None, KeyCode::Down) if reading => Scroll::Rows(1),
            (None, KeyCode::Home) if at_rest => Scroll::Start,
            (None, KeyCode::End) if at_rest => Scroll::End,
            _ => return None,
        })
    }

    fn scroll(&mut self, scroll: Scroll) {
        match (&mut self.overlay, &mut self.prompt) {
            (Some(Overlay::Changes(viewer)), _) => viewer.scroll(scroll),
            (None, Some(prompt)) => prompt.scroll(scroll, &mut self.pane),
            (None, None) if self.pane.is_open() => self.pane.scroll(scroll),
            _ => self.transcript.scroll(scroll),
        }
    }

    fn on_mouse(&mut self, MouseEvent { kind, column, row, .. }: MouseEvent) {
        let in_transcript = self.transcript_area.contains((column, row).into());
        let scroll = match kind {
            MouseEventKind::ScrollUp => Scroll::Rows(-WHEEL_ROWS),
            MouseEventKind::ScrollDown => Scroll::Rows(WHEEL_ROWS),
            MouseEventKind::Down(MouseButton::Left) if in_transcript => {
                return self.transcript.click((row - self.transcript_area.y).into());
            }
            _ => return,
        };
        if in_transcript { self.transcript.scroll(scroll) } else { self.scroll(scroll) }
    }

    pub(super) fn stop(&mut self) {
        self.take_back_queued();
        // The turn is stopped first, so that the dropped question cannot pass for a rejection.
        self.agent.stop();
        self.drop_questions();
    }

    fn stop_with_note(&mut self) {
        if self.composer.is_empty() {
            self.status.flash = "Say what to do instead. A write's finished lines are kept.".into();
        }
        self.agent.stop();
        self.drop_questions();
        self.submit(true);
    }
}

/// A terminal without bracketed paste sends a paste as a burst of keys. An Enter inside one is a newline.
fn gather_paste(batch: Vec<Event>) -> Vec<Event> {
    let character =
        |event: &Event| match event.as_key_event().map(|key| (key.code, key.modifiers - KeyModifiers::SHIFT))? {
            (KeyCode::Enter, KeyModifiers::NONE) => Some('\r'),
            (KeyCode::Char('j'), KeyModifiers::CONTROL) => Some('\n'),
            (KeyCode::Tab, KeyModifiers::NONE) => Some('\t'),
            (KeyCode::Char(character), KeyModifiers::NONE) => Some(character),
            _ => None,
        };
    match batch.iter().map(character).collect::<Option<String>>() {
        Some(text) if text.strip_suffix('\r').unwrap_or(&text).contains('\r') => vec![Event::Paste(text)],
        _ => batch,
    }
}
