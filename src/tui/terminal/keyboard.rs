//! Reads the terminal on a thread of its own.

use std::io;
use std::sync::mpsc::{self, Sender};
use std::thread::Builder;
use std::time::Instant;

use crossterm::event::Event;

#[cfg(unix)]
use super::unix_reader::Reader;
#[cfg(windows)]
use super::windows_reader::Reader;
use crate::agent::Agents;

/// The reading thread waits after each batch until it is told to go on, so the terminal can be lent
/// out in between.
pub struct Keyboard(Sender<Option<Instant>>);

impl Keyboard {
    /// `deliver` returns whether anyone still listens. The agents are told to quit once the
    /// terminal is gone.
    pub fn listen(
        deliver: impl Fn(Vec<Event>) -> bool + Send + 'static,
        agents: Agents,
    ) -> io::Result<Self> {
        let mut reader = Reader::new()?;
        let (read_on, deadlines) = mpsc::channel();
        Builder::new().name("keyboard".into()).spawn(move || {
            let mut deadline = None;
            while let Ok(batch) = reader.read_batch(deadline)
                && deliver(batch)
                && let Ok(next) = deadlines.recv()
            {
                deadline = next;
            }
            agents.quit();
        })?;
        Ok(Self(read_on))
    }

    /// Has the next batch read. If nothing comes until `deadline`, that batch is empty.
    pub fn read_on(&self, deadline: Option<Instant>) {
        // The reading thread has ended only if the program is ending.
        let _ = self.0.send(deadline);
    }
}
