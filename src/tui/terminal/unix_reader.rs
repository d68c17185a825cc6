//! Waits for what a Unix terminal sends.

use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use crossterm::event::Event;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use signal_hook::consts::SIGWINCH;

use super::key_bytes::KeyDecoder;

/// The bytes of one key come closer together than this, even over a slow connection.
const LONGEST_GAP_IN_A_KEY: Duration = Duration::from_millis(500);

/// Reads standard input, which is the terminal.
pub struct Reader {
    decoder: KeyDecoder,
    /// A byte arrives here whenever the window changes its size.
    resizes: UnixStream,
}

/// What can be read without waiting.
#[derive(Default)]
struct Ready {
    keys: bool,
    resize: bool,
}

impl Reader {
    pub fn new() -> io::Result<Self> {
        let (resizes, sender) = UnixStream::pair()?;
        signal_hook::low_level::pipe::register(SIGWINCH, sender)?;
        Ok(Self {
            decoder: KeyDecoder::default(),
            resizes,
        })
    }

    /// Waits for an event, and returns all that have come. It returns none at the deadline, and
    /// fails once the terminal is gone.
    pub fn read_batch(&mut self, deadline: Option<Instant>) -> io::Result<Vec<Event>> {
        loop {
            let time_left = deadline.map(|at| at.saturating_duration_since(Instant::now()));
            let waiting_since = Instant::now();
            let ready = self.wait(time_left)?;
            if waiting_since.elapsed() > LONGEST_GAP_IN_A_KEY {
                self.decoder.give_up();
            }
            let mut batch = Vec::new();
            if ready.keys {
                let bytes = self.read_waiting_bytes()?;
                batch = self.decoder.decode(&bytes);
            }
            if ready.resize && self.resizes.read(&mut [0; 64])? > 0 {
                let (columns, rows) = crossterm::terminal::size()?;
                batch.push(Event::Resize(columns, rows));
            }
            if !batch.is_empty() || deadline.is_some_and(|at| at <= Instant::now()) {
                return Ok(batch);
            }
        }
    }

    fn read_waiting_bytes(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut buffer = [0; 4096];
        while self.wait(Some(Duration::ZERO))?.keys {
            // `Stdin` has a buffer, and `poll` would not see the keys that are left in it.
            match rustix::io::read(io::stdin(), &mut buffer) {
                Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
                Ok(count) => bytes.extend(&buffer[..count]),
                Err(Errno::INTR | Errno::AGAIN) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(bytes)
    }

    fn wait(&self, longest: Option<Duration>) -> io::Result<Ready> {
        let input = io::stdin();
        let mut watched = [
            PollFd::new(&input, PollFlags::IN),
            PollFd::new(&self.resizes, PollFlags::IN),
        ];
        let longest = longest.and_then(|longest| Timespec::try_from(longest).ok());
        match poll(&mut watched, longest.as_ref()) {
            // A terminal that has hung up counts as ready, so that the read reports it.
            Ok(_) => Ok(Ready {
                keys: !watched[0].revents().is_empty(),
                resize: !watched[1].revents().is_empty(),
            }),
            Err(Errno::INTR) => Ok(Ready::default()),
            Err(error) => Err(error.into()),
        }
    }
}
