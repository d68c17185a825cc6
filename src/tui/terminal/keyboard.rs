//! Reads the terminal on a thread of its own.

use std::io;
use std::sync::mpsc::{self, Sender};
use std::thread::Builder;
use std::time::Duration;

use crossterm::event::{self, Event};

use crate::agent::Handle;
use crate::tui::Input;

/// The reader waits after each batch until it is told to go on, so the terminal can be lent out in between.
pub struct Keyboard(Sender<()>);

impl Keyboard {
    pub fn listen(inputs: Sender<Input>, agent: Handle) -> io::Result<Self> {
        #[cfg(unix)]
        watch_for_hang_up(agent.clone())?;
        let (read_on, told) = mpsc::channel();
        Builder::new().name("keyboard".into()).spawn(move || {
            while batch().is_ok_and(|batch| inputs.send(Input::Terminal(batch)).is_ok()) && told.recv().is_ok() {}
            agent.quit();
        })?;
        Ok(Self(read_on))
    }

    pub fn read_on(&self) {
        // The reader has ended only if the program is ending.
        let _ = self.0.send(());
    }
}

fn batch() -> io::Result<Vec<Event>> {
    let mut batch = vec![event::read()?];
    while event::poll(Duration::ZERO)? {
        batch.push(event::read()?);
    }
    Ok(batch)
}

/// crossterm spins on a closed terminal instead of failing, and SIGHUP does not always come.
#[cfg(unix)]
fn watch_for_hang_up(agent: Handle) -> io::Result<()> {
    use rustix::event::{PollFd, PollFlags, poll};
    let watch = move || {
        let output = io::stdout();
        let mut watched = [PollFd::new(&output, PollFlags::HUP)];
        while poll(&mut watched, None) == Err(rustix::io::Errno::INTR) {}
        if watched[0].revents().intersects(PollFlags::HUP | PollFlags::ERR) {
            agent.quit();
        }
    };
    Builder::new().name("hang-up".into()).spawn(watch).map(drop)
}
