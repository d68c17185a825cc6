//! Reads the terminal on a thread of its own.

use std::io;
use std::sync::mpsc::{self, Sender};
use std::thread::Builder;
use std::time::{Duration, Instant};

use crossterm::event::{self, Event};

use crate::agent::Agents;

/// A paste comes as keys on Windows, with records of Shift between them. A poll that does not wait
/// takes such a record for the end of the input, and the paste would be sent at its first line end.
const GAP_IN_A_BATCH: Duration = Duration::from_millis(if cfg!(windows) { 10 } else { 0 });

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
        #[cfg(unix)]
        watch_for_hang_up(agents.clone())?;
        let (read_on, deadlines) = mpsc::channel();
        Builder::new().name("keyboard".into()).spawn(move || {
            let mut deadline = None;
            while let Ok(batch) = read_batch(deadline)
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

fn read_batch(deadline: Option<Instant>) -> io::Result<Vec<Event>> {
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

/// crossterm spins on a closed terminal instead of failing, and SIGHUP does not always come.
#[cfg(unix)]
fn watch_for_hang_up(agents: Agents) -> io::Result<()> {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    // On macOS the first key that is typed uses such a poll up, so it is made anew each second.
    let renew_after = cfg!(target_os = "macos").then_some(Timespec {
        tv_sec: 1,
        tv_nsec: 0,
    });
    let watch = move || {
        let output = io::stdout();
        let mut watched = [PollFd::new(&output, PollFlags::HUP)];
        while matches!(
            poll(&mut watched, renew_after.as_ref()),
            Ok(0) | Err(rustix::io::Errno::INTR)
        ) {}
        if watched[0]
            .revents()
            .intersects(PollFlags::HUP | PollFlags::ERR)
        {
            agents.quit();
        }
    };
    Builder::new().name("hang-up".into()).spawn(watch)?;
    Ok(())
}
