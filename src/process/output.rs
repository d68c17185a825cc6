//! Drains a child's pipe on a thread of its own.

use std::io::{self, Read};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use tokio::sync::mpsc;

use crate::text::output::Capture;

/// The child's ends of its pipes.
pub struct Streams {
    /// With no pipe, the input is empty.
    pub input: Option<io::PipeReader>,
    pub output: io::PipeWriter,
    pub errors: io::PipeWriter,
}

impl Streams {
    pub fn given_to(self, mut command: Command) -> Command {
        command.stdout(self.output).stderr(self.errors);
        if let Some(input) = self.input {
            command.stdin(input);
        }
        command
    }
}

/// This is a shared handle on what has come through one pipe so far.
#[derive(Clone, Debug)]
pub struct Output(Arc<Mutex<Capture>>);

impl Output {
    pub fn lock(&self) -> MutexGuard<'_, Capture> {
        crate::lock(&self.0)
    }

    /// Reads until the pipe ends or nobody wants the output. `open` is dropped then.
    pub(super) fn fill(
        mut pipe: io::PipeReader,
        bytes: usize,
        open: mpsc::Sender<()>,
    ) -> io::Result<Self> {
        let output = Self(Arc::new(Mutex::new(Capture::new(bytes))));
        let wanted = Arc::downgrade(&output.0);
        std::thread::Builder::new()
            .name("output".into())
            .spawn(move || {
                let _open = open;
                let mut buffer = vec![0; 1 << 16];
                loop {
                    match (pipe.read(&mut buffer), wanted.upgrade()) {
                        (Ok(length @ 1..), Some(capture)) => {
                            Self(capture).lock().push(&buffer[..length])
                        }
                        (Err(error), _) if error.kind() == io::ErrorKind::Interrupted => {}
                        _ => return,
                    }
                }
            })?;
        Ok(output)
    }
}
