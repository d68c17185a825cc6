//! Tells an answer to a question from typing that happens to meet one.

use std::time::{Duration, Instant};

use super::key_press::{Burst, KeyPress};

/// A question's keys arm once it has been in view, and the keyboard still, for this long.
const QUIET: Duration = Duration::from_millis(400);
/// A key answers only if no other follows it this soon.
const ALONE: Duration = Duration::from_millis(350);

/// What becomes of one of a question's keys.
pub enum KeyUse {
    AtOnce,
    Held,
    AsTyping,
}

/// The timing of one question's keys. Any of them could be the first letter of a sentence.
#[derive(Default)]
pub struct TypingGuard {
    /// When the question was first drawn or a key was last typed, whichever is later.
    quiet_since: Option<Instant>,
    /// The last run of the question's own keys, which may yet turn out to be a word.
    run: String,
    last_key: Option<Instant>,
    /// The last key of the run has not taken effect yet.
    is_holding: bool,
    /// The last key was one that only looks, so the user is reading and not typing.
    is_reading: bool,
}

impl TypingGuard {
    pub fn on_drawn(&mut self, now: Instant) {
        self.quiet_since.get_or_insert(now);
    }

    /// The question has something else to show. A user who is paging through it can go on at once.
    pub fn on_changed(&mut self) {
        if self.is_reading {
            self.quiet_since = None;
        } else {
            *self = Self::default();
        }
    }

    pub fn is_armed(&self, now: Instant) -> bool {
        !self.is_holding && self.quiet_since.is_some_and(|since| now >= since + QUIET)
    }

    /// Decides on `pressed`, which is one of the question's keys. `is_writing` says whether the
    /// composer holds any text.
    pub fn take(
        &mut self,
        pressed: char,
        key: KeyPress,
        only_looks: bool,
        is_writing: bool,
    ) -> KeyUse {
        let is_deliberate =
            key.burst == Burst::Alone || (key.burst == Burst::Repeated && only_looks);
        let is_between_words = pressed == ' ' && is_writing;
        let is_ready = self.is_armed(key.now) || (only_looks && self.is_reading);
        if !is_deliberate || is_between_words || !is_ready {
            return KeyUse::AsTyping;
        }
        // A key that only looks can do no harm, so it need not wait unless a text is being written.
        if only_looks && !is_writing {
            self.on_used(pressed, key.now);
            self.is_reading = true;
            return KeyUse::AtOnce;
        }
        self.hold(pressed, key.now);
        KeyUse::Held
    }

    /// Notes a key of the question's that has taken effect at once.
    fn on_used(&mut self, key: char, now: Instant) {
        if !self.is_run_going(now) {
            self.run.clear();
        }
        self.run.push(key);
        self.last_key = Some(now);
    }

    /// Notes a key of the question's that must stand alone before it takes effect.
    fn hold(&mut self, key: char, now: Instant) {
        self.on_used(key, now);
        self.is_holding = true;
        self.is_reading = false;
    }

    /// When the held key will have stood alone for long enough.
    pub fn held_key_due(&self) -> Option<Instant> {
        if self.is_holding {
            Some(self.last_key? + ALONE)
        } else {
            None
        }
    }

    /// Returns the held key if it is due.
    pub fn release(&mut self, now: Instant) -> Option<char> {
        if now < self.held_key_due()? {
            return None;
        }
        self.is_holding = false;
        std::mem::take(&mut self.run).pop()
    }

    /// Notes a key that is typing. Returns the keys before it that have turned out to be typing
    /// too.
    pub fn on_typed(&mut self, now: Instant) -> String {
        if self.quiet_since.is_some() {
            self.quiet_since = Some(now);
        }
        let is_in_a_word = self.is_holding || self.is_run_going(now);
        self.is_holding = false;
        self.is_reading = false;
        let run = std::mem::take(&mut self.run);
        if is_in_a_word { run } else { String::new() }
    }

    /// When the keys will arm, if that is still to come.
    pub fn arms_at(&self, now: Instant) -> Option<Instant> {
        self.quiet_since
            .map(|since| since + QUIET)
            .filter(|&armed| armed > now)
    }

    pub fn is_run_going(&self, now: Instant) -> bool {
        self.last_key.is_some_and(|last| now < last + ALONE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_that_starts_after_a_pause_is_still_typing() {
        let mut guard = TypingGuard::default();
        let start = Instant::now();
        let at = |milliseconds| start + Duration::from_millis(milliseconds);
        assert!(!guard.is_armed(at(900)));
        guard.on_drawn(start);
        assert!(!guard.is_armed(at(399)) && guard.is_armed(at(700)));
        guard.hold('y', at(700));
        assert_eq!(guard.release(at(780)), None);
        assert_eq!(guard.on_typed(at(780)), "y");
        assert!(!guard.is_armed(at(1100)));
        guard.hold('y', at(1200));
        assert_eq!(guard.release(at(1549)), None);
        assert_eq!(guard.release(at(1550)), Some('y'));
    }
}
