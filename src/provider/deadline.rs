//! Decides when a stream has been silent for too long.
//!
//! A server that has stalled often goes on with its pings, so they are no sign of progress. But they
//! are all that comes while a model reasons out of sight, so they count then.

use std::time::Duration;

use tokio::time::Instant;

use super::delta::StreamDelta;

/// Pings keep reasoning alive for this many times the limit on silence. That is an hour by default,
/// which is more than the longest answer takes.
const REASONING_SILENCES: u32 = 12;

/// The time at which a stream is given up.
pub struct Deadline {
    pub at: Instant,
    pub silence: Duration,
    /// Pings cannot put the deadline off past this time.
    latest: Instant,
}

impl Deadline {
    pub fn new(silence: Duration, now: Instant) -> Self {
        let at = now + silence;
        Self {
            at,
            silence,
            latest: at,
        }
    }

    /// Takes in what some bytes have brought, which for a ping is nothing.
    pub fn follow(&mut self, deltas: &[StreamDelta], now: Instant) {
        match deltas.last() {
            None => {}
            Some(StreamDelta::Reasoning(_)) => {
                self.latest = now + self.silence * REASONING_SILENCES
            }
            Some(_) => self.latest = now + self.silence,
        }
        self.at = self.latest.min(now + self.silence);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pings_count_only_while_the_model_reasons_and_not_for_ever() {
        let reasoning = || vec![StreamDelta::Reasoning(String::new())];
        let text = || vec![StreamDelta::Text("a".into())];
        for (reads, expected) in [
            (vec![(4, vec![])], 5),
            (vec![(1, text()), (4, vec![])], 6),
            (vec![(1, reasoning())], 6),
            (vec![(1, reasoning()), (30, vec![])], 35),
            (vec![(1, reasoning()), (59, vec![])], 61),
            (vec![(1, reasoning()), (2, text()), (6, vec![])], 7),
        ] {
            let start = Instant::now();
            let minute = |number: u64| start + Duration::from_secs(60 * number);
            let mut deadline = Deadline::new(Duration::from_secs(300), start);
            for (at, deltas) in &reads {
                deadline.follow(deltas, minute(*at));
            }
            assert_eq!(deadline.at, minute(expected), "{reads:?}");
        }
    }
}
