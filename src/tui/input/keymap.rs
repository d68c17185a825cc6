//! What each key does, with the user's bindings over ours.

use std::collections::BTreeMap;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::config::Keys;
use crate::text::nearest;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Send,
    NewLine,
    Queue,
    Stop,
    StopWithNote,
    Interrupt,
    Quit,
    Mode,
    History,
    Editor,
    PasteImage,
    Undo,
    Redo,
    Search,
    Browse,
    Unfold,
    PageUp,
    PageDown,
    ScrollUp,
    ScrollDown,
    Suspend,
    Help,
}

/// Each with its name in the configuration, its keys and its line of help.
const ACTIONS: [(Action, &str, &str, &str); 22] = [
    (Action::Send, "send", "enter", "send, or steer the turn"),
    (Action::NewLine, "new_line", "ctrl+j shift+enter alt+enter", "new line"),
    (Action::Queue, "queue", "tab", "send after this turn"),
    (Action::Stop, "stop", "esc", "stop the turn"),
    (Action::StopWithNote, "stop_with_note", "ctrl+s", "stop, and send the draft"),
    (Action::Interrupt, "interrupt", "ctrl+c", "clear, then stop, then quit"),
    (Action::Quit, "quit", "ctrl+d", "quit, with no draft"),
    (Action::Mode, "mode", "shift+tab", "switch the mode"),
    (Action::History, "history", "ctrl+r", "search earlier prompts"),
    (Action::Editor, "editor", "ctrl+g", "write in your editor"),
    (Action::PasteImage, "paste_image", "ctrl+v", "paste an image"),
    (Action::Undo, "undo", "ctrl+_", "undo typing"),
    (Action::Redo, "redo", "alt+_", "redo typing"),
    (Action::Search, "search", "ctrl+f", "search, with no draft"),
    (Action::Browse, "browse", "ctrl+t", "select, open and copy rows"),
    (Action::Unfold, "unfold", "ctrl+o", "open all rows and reasoning"),
    (Action::PageUp, "page_up", "pageup", "page up"),
    (Action::PageDown, "page_down", "pagedown", "page down"),
    (Action::ScrollUp, "scroll_up", "shift+up", "scroll up"),
    (Action::ScrollDown, "scroll_down", "shift+down", "scroll down"),
    (Action::Suspend, "suspend", "ctrl+z", "suspend"),
    (Action::Help, "help", "?", "these keys"),
];

type Key = (KeyCode, KeyModifiers);

pub struct Keymap(Vec<(Key, String, Action)>);

impl Keymap {
    /// A binding that cannot be used is left out, and reported.
    pub fn new(own: &BTreeMap<String, Keys>) -> (Self, Vec<String>) {
        let (mut keymap, mut problems, names) = (Self(Vec::new()), Vec::new(), ACTIONS.map(|action| action.1));
        for name in own.keys().filter(|name| !names.contains(&name.as_str())) {
            problems.push(format!(
                "keys.{name} is not an action; did you mean {}?",
                nearest(name, names).unwrap_or_default()
            ));
        }
        let (mut rebound, mut kept) = (Vec::new(), Vec::new());
        for (action, name, usual, _) in ACTIONS {
            match own.get(name) {
                Some(keys) => rebound.extend(keys.list().into_iter().map(|key| (action, name, key))),
                None => kept.extend(usual.split(' ').map(|key| (action, name, key))),
            }
        }
        // Ours come first, so that a clash cannot take away the key that sends or stops.
        for (action, name, text) in kept.into_iter().chain(rebound) {
            match parse(text).map(|key| (key, keymap.0.iter().find(|bound| bound.0 == key))) {
                None => problems
                    .push(format!("keys.{name}: \"{text}\" is not a key; write one like ctrl+k, alt+enter or f2")),
                Some((_, Some((.., other)))) => problems
                    .push(format!("keys.{name}: {text} clashes with {}; rebind that too", names[*other as usize])),
                Some((key, None)) => keymap.0.push((key, text.into(), action)),
            }
        }
        (keymap, problems)
    }

    pub fn action(&self, event: KeyEvent) -> Option<Action> {
        let key = match (event.code, event.modifiers) {
            // What terminals send for these.
            (KeyCode::Char('7'), KeyModifiers::CONTROL) => (KeyCode::Char('_'), KeyModifiers::CONTROL),
            (KeyCode::BackTab, modifiers) => (KeyCode::Tab, modifiers | KeyModifiers::SHIFT),
            (code @ KeyCode::Char(_), modifiers) => (code, modifiers - KeyModifiers::SHIFT),
            other => other,
        };
        self.0.iter().find(|bound| bound.0 == key).map(|bound| bound.2)
    }

    pub fn name(&self, action: Action) -> &str {
        self.0.iter().find(|bound| bound.2 == action).map_or("(unbound)", |bound| &bound.1)
    }

    pub fn help(&self) -> impl Iterator<Item = (&str, &'static str)> {
        ACTIONS.into_iter().map(|(action, .., help)| (self.name(action), help))
    }
}

fn parse(text: &str) -> Option<Key> {
    let text = text.to_lowercase();
    let (modifiers, key) = text.rsplit_once('+').unwrap_or(("", &text));
    let modifier = |name| {
        [("ctrl", KeyModifiers::CONTROL), ("alt", KeyModifiers::ALT), ("shift", KeyModifiers::SHIFT)]
            .into_iter()
            .find(|known| known.0 == name)
    };
    let modifiers =
        modifiers.split_terminator('+').try_fold(KeyModifiers::NONE, |all, name| Some(all | modifier(name)?.1))?;
    let code = match key {
        "enter" => KeyCode::Enter,
        "tab" => KeyCode::Tab,
        "esc" => KeyCode::Esc,
        "space" => KeyCode::Char(' '),
        "up" => KeyCode::Up,
        "down" => KeyCode::Down,
        "left" => KeyCode::Left,
        "right" => KeyCode::Right,
        "home" => KeyCode::Home,
        "end" => KeyCode::End,
        "pageup" => KeyCode::PageUp,
        "pagedown" => KeyCode::PageDown,
        _ => key.parse().map(KeyCode::Char).ok().or_else(|| Some(KeyCode::F(key.strip_prefix('f')?.parse().ok()?)))?,
    };
    Some((code, modifiers))
}
