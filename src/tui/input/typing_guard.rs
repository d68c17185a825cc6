//! Tells an answer to a prompt from typing that happens to meet one.

use std::time::{Duration, Instant};

use crossterm::event::KeyEvent;

/// Keys answer only after the prompt has been in view, and the keyboard still, for this long.
const QUIET: Duration = Duration::from_millis(400);
/// In the middle of a draft, an answer is taken only if no other key follows it this soon.
const ALONE: Duration = Duration::from_millis(350);

#[derive(Default)]
pub struct TypingGuard {
    /// When the prompt was first drawn or a key was last typed, whichever is later.
    quiet_since: Option<Instant>,
    held: Option<(KeyEvent, Instant)>,
    /// The last run of the prompt's own keys.
    used: Vec<(KeyEvent, Instant)>,
}

impl TypingGuard {
    pub fn drawn(&mut self, now: Instant) {
        self.quiet_since.get_or_insert(now);
    }

    pub fn is_armed(&self, now: Instant) -> bool {
        self.held.is_none() && self.quiet_since.is_some_and(|since| now >= since + QUIET)
    }

    /// Gives back the keys that have turned out to be typing too: a held one, and those that only just came.
    pub fn typed(&mut self, now: Instant) -> Vec<KeyEvent> {
        self.quiet_since = self.quiet_since.and(Some(now));
        let (in_a_word, used) = (self.held.take().is_some() || self.was_just_used(now), std::mem::take(&mut self.used));
        used.into_iter().filter(|_| in_a_word).map(|(key, _)| key).collect()
    }

    /// A key that opens a field is plainly not the start of a word.
    pub fn forget(&mut self) {
        self.used.clear();
    }

    pub fn used(&mut self, key: KeyEvent, now: Instant) {
        if !self.was_just_used(now) {
            self.forget();
        }
        self.used.push((key, now));
    }

    pub fn was_just_used(&self, now: Instant) -> bool {
        self.used.last().is_some_and(|(_, used)| now < *used + ALONE)
    }

    pub fn hold(&mut self, key: KeyEvent, now: Instant) {
        self.held = Some((key, now + ALONE));
    }

    /// The held key, once it has stood alone for long enough.
    pub fn release(&mut self, now: Instant) -> Option<KeyEvent> {
        self.held.take_if(|(_, due)| *due <= now).map(|(key, _)| key)
    }

    pub fn next_change(&self, now: Instant) -> Option<Instant> {
        self.held.map(|(_, due)| due).or(self.quiet_since.map(|since| since + QUIET).filter(|&armed| armed > now))
    }
}

#[cfg(test)]
mod tests {
    use crossterm::event::KeyCode;

    use super::*;

    #[test]
    fn a_word_that_starts_after_a_pause_is_still_typing() {
        let (mut arming, start, key) = (TypingGuard::default(), Instant::now(), KeyEvent::from(KeyCode::Char('y')));
        let at = |milliseconds| start + Duration::from_millis(milliseconds);
        assert!(!arming.is_armed(at(900)));
        arming.drawn(start);
        assert!(!arming.is_armed(at(399)) && arming.is_armed(at(700)));
        arming.used(key, at(700));
        arming.hold(key, at(700));
        assert_eq!((arming.release(at(780)), arming.typed(at(780))), (None, vec![key]));
        assert!(!arming.is_armed(at(1100)));
        arming.hold(key, at(1200));
        assert_eq!(arming.release(at(1600)), Some(key));
    }
}
