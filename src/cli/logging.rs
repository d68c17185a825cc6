//! Sends the log to a file, and never to the screen.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

use crate::disk;
use crate::secrets::mask_for_log;

const MAX_LOG_BYTES: u64 = 2_000_000;

/// The log is opened with its first line. A log that cannot be written stops nothing.
struct Log<Open>(LazyLock<Option<File>, Open>);

impl<Open: FnOnce() -> Option<File>> Write for Log<Open> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(mut file) = self.0.as_ref() {
            let _ = file.write_all(mask_for_log(&String::from_utf8_lossy(bytes)).as_bytes());
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn start(path: PathBuf) {
    let level = std::env::var("REDRAFT_LOG")
        .ok()
        .and_then(|level| level.parse().ok())
        .unwrap_or(LevelFilter::INFO);
    let log = Mutex::new(Log(LazyLock::new(move || {
        disk::open_log(&path, MAX_LOG_BYTES).ok()
    })));
    // Only our own lines are logged: a library's could quote a header, and so a key.
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(level)
        .with_writer(log)
        .finish();
    let _ = tracing::subscriber::set_global_default(
        subscriber.with(Targets::new().with_target("redraft", level)),
    );
}
