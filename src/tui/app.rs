//! Routes the agent's events and the user's keys to the window, the layers and the session's view.

use std::time::Instant;

use crossterm::event::{
    Event as TerminalEvent, KeyEvent, KeyEventKind, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::Frame;

use super::components::field::Field;
use super::components::transcript::{Direction, Voice};
use super::input::key_press::{Burst, KeyPress, gather_paste};
use super::input::keymap::Action;
use super::layers::{
    BrowseLayer, ChangesLayer, HelpLayer, Layers, Outcome, PickLayer, QuestionLayer, SearchLayer,
};
use super::layout;
use super::render::viewport::Scroll;
use super::session_view::{Delivery, SessionView};
use super::terminal::editor::EditorError;
use super::window::{TerminalTask, Window};
use crate::agent::{Event, Question, Topic};

const WHEEL_ROWS: isize = 3;

/// The whole interface.
pub struct App {
    pub window: Window,
    pub view: SessionView,
    pub layers: Layers,
}

impl App {
    pub fn new(view: SessionView) -> Self {
        Self {
            window: Window::new(),
            view,
            layers: Layers::default(),
        }
    }

    pub fn on_event(&mut self, event: Event) {
        match event {
            Event::Configured(config) => {
                self.window.config = Some(config);
                self.restyle();
            }
            Event::Ask(question) => self.open_question(question),
            Event::Changes { title, files } => self.layers.push(ChangesLayer::new(title, files)),
            Event::Ended { .. } => {
                self.layers.drop_questions(&mut self.view);
                self.view.on_event(event, &self.window);
            }
            event => self.view.on_event(event, &self.window),
        }
    }

    pub fn on_terminal(&mut self, mut batch: Vec<TerminalEvent>, now: Instant) {
        let was_light = self.window.background.light;
        batch.retain(|event| !self.window.background.swallows(event));
        batch.retain(|event| {
            event
                .as_key_event()
                .is_none_or(|key| key.kind != KeyEventKind::Release)
        });
        if self.window.background.light != was_light {
            self.restyle();
        }
        let burst = Burst::of(&batch);
        for event in gather_paste(batch) {
            match event {
                TerminalEvent::Key(key) => self.on_key(key, burst, now),
                TerminalEvent::Paste(text) => self.on_paste(&text, now),
                TerminalEvent::Mouse(mouse) => self.on_mouse(mouse),
                TerminalEvent::FocusGained => self.window.is_out_of_focus = false,
                TerminalEvent::FocusLost => self.window.is_out_of_focus = true,
                TerminalEvent::Resize(..) => {}
            }
        }
        self.layers.release_held_key(now, &mut self.window);
        if self.layers.is_empty() {
            self.view
                .suggestions
                .follow(&self.view.composer, &self.window);
        } else {
            self.view.suggestions.close();
        }
    }

    pub fn on_files(&mut self, query: &str, paths: Vec<String>) {
        self.view.suggestions.on_files(query, paths, &self.window);
    }

    pub fn on_edited(&mut self, edited: Result<String, EditorError>) {
        match (edited, self.layers.top()) {
            (Err(error), _) => self.view.transcript.say(Voice::Error, &error.to_string()),
            (Ok(text), Some(layer)) => layer.on_edited(text),
            (Ok(text), None) => self.view.composer.set(text.trim_end()),
        }
    }

    /// Returns whether something was left uncoloured at `colour_until`.
    pub fn draw(&mut self, frame: &mut Frame<'_>, now: Instant, colour_until: Instant) -> bool {
        layout::draw(
            frame,
            &self.window,
            &mut self.view,
            &mut self.layers,
            now,
            colour_until,
        )
    }

    /// When the screen will change with no input. This is `None` while nothing is going on.
    pub fn next_change(&self, now: Instant) -> Option<Instant> {
        if self.layers.has_question() {
            self.layers.next_change(now)
        } else {
            self.view.status.next_tick(now)
        }
    }

    fn restyle(&mut self) {
        for problem in self.window.restyle() {
            self.view.transcript.say(Voice::Warning, &problem);
        }
    }

    fn open_question(&mut self, question: Question) {
        if let Topic::Pick(pick) = &question.topic {
            self.layers.push(PickLayer::new(
                pick.clone(),
                Some(question),
                &self.window.theme,
            ));
        } else {
            // It waits below whatever the user has opened, so that it cannot take keys that were
            // meant for that.
            self.layers.insert_at_bottom(QuestionLayer::new(question));
            self.window.call_user("waiting for you");
        }
    }

    fn on_key(&mut self, event: KeyEvent, burst: Burst, now: Instant) {
        self.view.status.flash.clear();
        let mut key = KeyPress {
            event,
            action: self.window.keymap.action(event),
            burst,
            now,
        };
        if !self.view.composer.is_empty() || self.layers.has_question() {
            key = key.while_typing();
        }
        match self.layers.on_key(key, &mut self.view, &mut self.window) {
            Outcome::Passed => {}
            Outcome::StopTurn => return self.stop(),
            Outcome::Consumed | Outcome::Close => return,
        }
        if self.view.on_key(key, &self.window) {
            return;
        }
        if let Some(action) = key.action {
            self.act(action);
        }
    }

    fn act(&mut self, action: Action) {
        let Self {
            window,
            view,
            layers,
        } = self;
        match action {
            Action::Send => {
                view.submit(Delivery::AtNextStep, window);
                if layers.has_question() {
                    view.status.flash = "The question still waits for one of its keys.".into();
                }
            }
            Action::Queue if view.is_busy() => view.submit(Delivery::AfterTurn, window),
            Action::NewLine => self.focused_field().insert("\n"),
            Action::Undo | Action::Redo => self.focused_field().undo(action == Action::Redo),
            Action::Stop => self.stop(),
            Action::StopWithNote => {
                view.stop_for_note();
                layers.drop_questions(view);
                view.submit(Delivery::AfterTurn, window);
            }
            Action::Interrupt if !view.composer.is_empty() => view.composer.clear(),
            Action::Interrupt if view.is_busy() => self.stop(),
            Action::Interrupt | Action::Quit => view.agent.quit(),
            Action::Mode => view.agent.set_mode(view.agent.mode().next()),
            Action::Editor if layers.is_empty() => {
                window.terminal_task = Some(TerminalTask::Edit {
                    text: view.composer.prompt().text,
                    name: "prompt.md".into(),
                });
            }
            Action::PasteImage => match window.clipboard.image() {
                Ok(image) => view.composer.attach(image),
                Err(error) => view.status.flash = error.to_string(),
            },
            Action::Unfold => view.transcript.unfolded = !view.transcript.unfolded,
            Action::Suspend => window.terminal_task = Some(TerminalTask::Suspend),
            Action::History => layers.push(PickLayer::of_prompt_history(window)),
            Action::Search => layers.push(SearchLayer::new(&window.theme)),
            Action::Browse => {
                view.transcript.step(Direction::Backwards);
                layers.push(BrowseLayer);
            }
            Action::Help => layers.push(HelpLayer),
            Action::Queue | Action::Editor => {}
            // Whoever can scroll has taken these already.
            Action::PageUp | Action::PageDown | Action::ScrollUp | Action::ScrollDown => {}
        }
    }

    fn stop(&mut self) {
        // The turn is stopped first, so that a dropped question cannot pass for a rejection.
        self.view.stop();
        self.layers.drop_questions(&mut self.view);
    }

    fn on_paste(&mut self, text: &str, now: Instant) {
        if let Some(layer) = self.layers.top() {
            layer.on_typing(now, &mut self.view);
        }
        match self.layers.field() {
            Some(field) => field.insert(text),
            None => self.view.composer.paste(text),
        }
    }

    fn on_mouse(&mut self, mouse: MouseEvent) {
        let row_in_transcript = self
            .view
            .row_in_transcript((mouse.column, mouse.row).into());
        let scroll = match (mouse.kind, row_in_transcript) {
            (MouseEventKind::ScrollUp, _) => Scroll::Rows(-WHEEL_ROWS),
            (MouseEventKind::ScrollDown, _) => Scroll::Rows(WHEEL_ROWS),
            (MouseEventKind::Down(MouseButton::Left), Some(row)) => {
                return self.view.transcript.click(row);
            }
            _ => return,
        };
        match self.layers.top() {
            _ if row_in_transcript.is_some() => self.view.transcript.scroll(scroll),
            Some(layer) => layer.scroll(scroll, &mut self.view),
            None => self.view.scroll(scroll),
        }
    }

    fn focused_field(&mut self) -> &mut Field {
        self.layers.field().unwrap_or(&mut self.view.composer.field)
    }
}
