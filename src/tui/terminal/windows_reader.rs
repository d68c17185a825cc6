//! Waits for what a Windows console sends.

use std::io;
use std::time::{Duration, Instant};

use crossterm::event::{self, Event};

/// A paste comes as keys, with records of Shift between them. A poll that does not wait takes such
/// a record for the end of the input, and the paste would be sent at its first line end.
const GAP_IN_A_BATCH: Duration = Duration::from_millis(10);

/// Reads the console through crossterm.
pub struct Reader;

impl Reader {
    pub fn new() -> io::Result<Self> {
        Ok(Self)
    }

    /// Waits for an event, and returns all that have come. It returns none at the deadline.
    pub fn read_batch(&mut self, deadline: Option<Instant>) -> io::Result<Vec<Event>> {
        if let Some(deadline) = deadline
            && !event::poll(deadline.saturating_duration_since(Instant::now()))?
        {
            return Ok(Vec::new());
        }
        let mut batch = vec![event::read()?];
        while event::poll(GAP_IN_A_BATCH)? {
            batch.push(event::read()?);
        }
        Ok(batch)
    }
}
