//! Turns the records of a Windows console into the keys that were typed.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::keymap::Keymap;

/// Nobody holds down more keys at once.
const MAX_HELD: usize = 10;

/// Follows which keys are held down.
#[derive(Default)]
pub struct KeyRecords {
    /// These are in lower case, since Shift may be let go before its key.
    held: Vec<String>,
}

impl KeyRecords {
    /// Returns `None` for a record that types nothing.
    pub fn typed(&mut self, event: Event, keymap: &Keymap) -> Option<Event> {
        let Event::Key(mut key) = event else {
            return Some(event);
        };
        let is_release = key.kind == KeyEventKind::Release;
        match key.code {
            KeyCode::Modifier(_) | KeyCode::Null => return None,
            KeyCode::Char(character) if !character.is_ascii() => {
                let name = character.to_lowercase().to_string();
                let was_held = self.held.contains(&name);
                self.held.retain(|held| *held != name);
                if !is_release {
                    self.held.insert(0, name);
                    self.held.truncate(MAX_HELD);
                } else if was_held {
                    return None;
                } else {
                    // A character that is entered by its number, with Alt, comes only as a release.
                    key = KeyEvent::from(key.code);
                }
            }
            _ if is_release => return None,
            _ => {}
        }
        if is_alt_gr(key) && keymap.action(key).is_none() {
            key.modifiers = KeyModifiers::NONE;
        }
        if key.modifiers - KeyModifiers::SHIFT == KeyModifiers::CONTROL
            && let Some(latin) = key.code.as_char().and_then(latin_at)
        {
            key.code = KeyCode::Char(latin);
        }
        Some(Event::Key(key))
    }
}

/// The Latin letter on the same key as this Cyrillic one. A Windows console and tmux report only the
/// layout's own letter, also with Ctrl held.
fn latin_at(letter: char) -> Option<char> {
    let mut keys = "йцукенгшщзфыівапролдячсмить"
        .chars()
        .zip("qwertyuiopassdfghjklzxcvbnm".chars());
    keys.find_map(|(own, latin)| (own == letter).then_some(latin))
}

/// AltGr comes as Ctrl+Alt, with the character that it makes. That is never a plain letter or
/// digit.
fn is_alt_gr(key: KeyEvent) -> bool {
    key.modifiers
        .contains(KeyModifiers::CONTROL | KeyModifiers::ALT)
        && matches!(key.code, KeyCode::Char(character) if !character.is_ascii_alphanumeric())
}

#[cfg(test)]
mod tests {
    use KeyEventKind::{Press, Release};

    use super::*;

    #[test]
    fn each_character_is_typed_once() {
        let (none, alt_gr) = (
            KeyModifiers::NONE,
            KeyModifiers::CONTROL | KeyModifiers::ALT,
        );
        let (keymap, _) = Keymap::new(&Default::default());
        let mut records = KeyRecords::default();
        for (character, modifiers, kind, expected) in [
            ('@', alt_gr, Press, Some(none)),
            ('@', alt_gr, Release, None),
            ('b', alt_gr, Press, Some(alt_gr)),
            ('ą', alt_gr, Press, Some(none)),
            ('ą', alt_gr, Release, None),
            ('Ж', none, Press, Some(none)),
            ('ж', none, Release, None),
            ('é', none, Release, Some(none)),
            ('é', none, Release, Some(none)),
        ] {
            let record = KeyEvent::new_with_kind(KeyCode::Char(character), modifiers, kind);
            let typed = records
                .typed(Event::Key(record), &keymap)
                .and_then(|event| event.as_key_press_event());
            assert_eq!(
                typed.map(|key| key.modifiers),
                expected,
                "{character} {kind:?}"
            );
        }
    }
}
