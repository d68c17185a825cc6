//! Says how often an idle agent looks for changes that nothing tells it of.

use std::time::{Duration, Instant};

pub const LOOK_EVERY: Duration = Duration::from_millis(300);

/// In a large project, looking may take no more than a tenth of the time.
pub fn pause_after_look(began: Instant) -> Duration {
    LOOK_EVERY.max(began.elapsed() * 10)
}
