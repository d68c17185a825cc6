//! Around the draft: completion, history, and sending.

use crossterm::event::{KeyCode, KeyEvent};

use super::Input;
use super::app::App;
use super::overlay::Overlay;
use crate::agent::{Command, Item, Pick};
use crate::text::excerpt;
use crate::tui::components::composer::{Finder, Suggestion};
use crate::tui::components::picker::Picker;
use crate::tui::components::transcript::Voice;
use crate::tui::input::keymap::Action;

impl App {
    /// Up at the top of the draft takes back a waiting message, or else goes into the history.
    pub(super) fn write(&mut self, key: KeyEvent) {
        let (at_top, at_bottom) = self.composer.field.is_at_edges();
        match key.code {
            KeyCode::Up
                if self.composer.is_empty() && (!self.queued.is_empty() || !self.agent.steering().is_empty()) =>
            {
                self.take_back_queued()
            }
            KeyCode::Up if at_top || self.composer.is_recalling() => self.composer.recall(&self.history(), true),
            KeyCode::Down if at_bottom => self.composer.recall(&self.history(), false),
            _ => {
                self.composer.stop_recalling();
                self.composer.field.key(key);
            }
        }
    }

    fn history(&self) -> Vec<String> {
        self.ui_config.as_ref().map(|ui_config| ui_config.prompts.newest_first()).unwrap_or_default()
    }

    pub(super) fn search_history(&mut self) {
        let items =
            self.history().iter().map(|prompt| Item { label: excerpt(prompt, 300), ..Item::new(prompt, "") }).collect();
        self.overlay =
            Some(Overlay::Pick(Picker::new(Pick::closed("Earlier prompts", items), &self.theme).into(), None));
    }

    /// Follows the word before the caret.
    pub(super) fn suggest(&mut self) {
        let word = self.composer.field.word_before_caret();
        let is_command = word.starts_with('/') && self.composer.field.text() == word;
        let wanted = (is_command || word.starts_with('@'))
            && self.overlay.is_none()
            && self.prompt.is_none()
            && !self.composer.is_recalling();
        let word = if wanted { word } else { String::new() };
        if std::mem::replace(&mut self.completion.word, word.clone()) == word {
            return;
        }
        let (Some(query), Some(ui_config)) = (
            word.strip_prefix('@')
                .filter(|query| !query.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-').ends_with(':')),
            &self.ui_config,
        ) else {
            self.finder = None;
            return self.completion.offer(if is_command && wanted { self.commands_like(&word) } else { Vec::new() });
        };
        let inputs = self.inputs.clone();
        let start = || {
            Finder::start(ui_config.workspace.clone(), move |query, paths| {
                drop(inputs.send(Input::Files(query, paths)))
            })
        };
        self.finder.get_or_insert_with(start).ask(query);
    }

    pub fn on_files(&mut self, query: &str, paths: Vec<String>) {
        if self.completion.word.strip_prefix('@') == Some(query) {
            let others = self
                .ui_config
                .iter()
                .flat_map(|ui_config| &ui_config.resources)
                .filter(|name| name.contains(query))
                .cloned();
            self.completion.offer(paths.into_iter().chain(others).map(Suggestion::file).collect());
        }
    }

    /// Whether the key was for the list of suggestions.
    pub(super) fn complete(&mut self, key: KeyEvent, action: Option<Action>) -> bool {
        // Keys that came in one burst have outrun the list.
        let current =
            self.completion.current().filter(|_| self.completion.word == self.composer.field.word_before_caret());
        let Some(text) = current.map(|suggestion| suggestion.text.clone()) else { return false };
        match (key.code, action) {
            (KeyCode::Up | KeyCode::Down, _) => self.completion.step(key.code == KeyCode::Up),
            (KeyCode::Esc, _) => self.completion.offer(Vec::new()),
            (KeyCode::Tab, _) | (_, Some(Action::Send)) => {
                let was_whole = text.trim_end() == self.completion.word;
                self.composer.field.replace_word(&text);
                self.completion.offer(Vec::new());
                return key.code == KeyCode::Tab || !(was_whole || text.starts_with('/'));
            }
            _ => return false,
        }
        true
    }

    /// During a turn a prompt steers it at its next step, unless it is to come `after_turn`.
    pub(super) fn submit(&mut self, after_turn: bool) {
        let prompt = self.composer.prompt();
        let text = prompt.text.trim();
        let (word, argument) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        // "/etc/hosts" is a path, and starts a prompt.
        let done = match (
            word.strip_prefix('/').filter(|name| !name.contains(['/', '.']) && !self.is_prompt_command(name)),
            text.strip_prefix('!'),
        ) {
            (Some(name), _) => self.run_command(name, argument.trim()),
            (_, Some(command)) => self.start_if_idle(Command::Shell(command.trim().into())),
            _ if word.is_empty() => return,
            _ => {
                if self.is_busy() && !after_turn {
                    self.agent.steer(prompt)
                } else {
                    self.queued.push_back(prompt)
                }
                self.send_queued();
                Ok(())
            }
        };
        match done {
            Ok(()) => self.composer.sent(),
            Err(message) => self.transcript.say(Voice::Error, &message),
        }
    }
}
