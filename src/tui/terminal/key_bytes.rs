//! Turns the bytes that a Unix terminal sends into events.
//!
//! crossterm's own reader drops the form in which xterm and tmux report Shift+Enter, and offers no
//! way to see the bytes first.

use crossterm::event::Event;

const ESCAPE: u8 = 0x1b;
const PASTE_START: &[u8] = b"\x1b[200~";

/// Holds the start of an event whose end has yet to come.
#[derive(Default)]
pub struct KeyDecoder {
    pending: Vec<u8>,
}

impl KeyDecoder {
    /// Drops an unfinished sequence, such as Alt+[ leaves, so that it does not swallow the next key.
    /// A paste is kept, since its rest would be taken for typing.
    pub fn give_up(&mut self) {
        if !self.pending.starts_with(PASTE_START) {
            self.pending.clear();
        }
    }

    /// `bytes` has to be all that the terminal has sent so far, since an escape byte at the end is
    /// taken for the Esc key. A sequence that means nothing to us is dropped.
    pub fn decode(&mut self, bytes: &[u8]) -> Vec<Event> {
        let mut events = Vec::new();
        for (index, &byte) in bytes.iter().enumerate() {
            self.pending.push(byte);
            let next = bytes.get(index + 1);
            if self.pending == [ESCAPE] && next.is_some_and(|&next| next != ESCAPE) {
                continue;
            }
            if let Some(rewritten) =
                in_kitty_form(&self.pending).or_else(|| on_latin_layout(&self.pending))
            {
                self.pending = rewritten;
            }
            match terminput::Event::parse_from(&self.pending) {
                Ok(None) => continue,
                Ok(Some(event)) => events.extend(terminput_crossterm::to_crossterm(event)),
                Err(_) => {}
            }
            self.pending.clear();
        }
        events
    }
}

/// xterm's `ESC [ 27 ; modifiers ; key ~` says the same as kitty's `ESC [ key ; modifiers u`.
fn in_kitty_form(sequence: &[u8]) -> Option<Vec<u8>> {
    let numbers = sequence.strip_prefix(b"\x1b[27;")?.strip_suffix(b"~")?;
    let (modifiers, key) = str::from_utf8(numbers).ok()?.split_once(';')?;
    Some(format!("\x1b[{key};{modifiers}u").into())
}

/// In `ESC [ key : shifted : base ; modifiers u`, the base is the key's place on a US keyboard. A
/// shortcut goes by that if the layout's own letter is not Latin.
fn on_latin_layout(sequence: &[u8]) -> Option<Vec<u8>> {
    const ALT_OR_CONTROL: u32 = 0b110;
    let numbers = sequence.strip_prefix(b"\x1b[")?.strip_suffix(b"u")?;
    let (keys, modifiers) = str::from_utf8(numbers).ok()?.split_once(';')?;
    let mut keys = keys.split(':');
    let (key, base) = (keys.next()?.parse::<u32>().ok()?, keys.nth(1)?);
    let held = modifiers
        .split([':', ';'])
        .next()?
        .parse::<u32>()
        .ok()?
        .checked_sub(1)?;
    let is_shortcut =
        held & ALT_OR_CONTROL != 0 && char::from_u32(key)?.is_alphabetic() && key > 0x7f;
    is_shortcut.then(|| format!("\x1b[{base};{modifiers}u").into())
}

#[cfg(test)]
mod tests {
    use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

    use super::*;

    fn key(code: KeyCode, modifiers: KeyModifiers) -> Event {
        Event::Key(KeyEvent::new(code, modifiers))
    }

    #[test]
    fn each_form_of_a_key_is_read() {
        let shift_enter = key(KeyCode::Enter, KeyModifiers::SHIFT);
        let escape = key(KeyCode::Esc, KeyModifiers::NONE);
        let letter = |letter| key(KeyCode::Char(letter), KeyModifiers::NONE);
        for (bytes, events) in [
            ("\x1b[13;2u", vec![shift_enter.clone()]),
            ("\x1b[27;2;13~é", vec![shift_enter, letter('é')]),
            ("\x1b\r", vec![key(KeyCode::Enter, KeyModifiers::ALT)]),
            ("\x1b[Z", vec![key(KeyCode::BackTab, KeyModifiers::SHIFT)]),
            (
                "\x1b[27;2;9~",
                vec![key(KeyCode::BackTab, KeyModifiers::SHIFT)],
            ),
            ("\x1b\x1b", vec![escape.clone(), escape]),
            (
                "\x1b[968::99;5u",
                vec![key(KeyCode::Char('c'), KeyModifiers::CONTROL)],
            ),
            // On a Dvorak layout the letter counts, and not its place.
            (
                "\x1b[106::99;5u",
                vec![key(KeyCode::Char('j'), KeyModifiers::CONTROL)],
            ),
            ("\x1b[27;5~a", vec![letter('a')]),
            (
                "\x1b[200~a\x1b[27;2;13~\x1b[201~",
                vec![Event::Paste("a\x1b[27;2;13~".into())],
            ),
        ] {
            let decoded = KeyDecoder::default().decode(bytes.as_bytes());
            assert_eq!(decoded, events, "{bytes:?}");
        }
    }

    #[test]
    fn a_sequence_that_is_given_up_swallows_nothing() {
        let mut decoder = KeyDecoder::default();
        assert_eq!(decoder.decode(b"\x1b["), []);
        decoder.give_up();
        assert_eq!(
            decoder.decode(b"\r"),
            [key(KeyCode::Enter, KeyModifiers::NONE)]
        );
    }

    #[test]
    fn an_event_may_come_in_pieces() {
        let mut decoder = KeyDecoder::default();
        assert_eq!(decoder.decode(b"\x1b[200~one\x1b"), []);
        decoder.give_up();
        assert_eq!(decoder.decode(b"[201~\xc3"), [Event::Paste("one".into())]);
        assert_eq!(
            decoder.decode(b"\xa9"),
            [key(KeyCode::Char('é'), KeyModifiers::NONE)]
        );
    }
}
