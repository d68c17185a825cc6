//! Holds the `[limits]` table of the settings.

use std::num::NonZeroU32;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

/// These are the bounds on sizes, waits and retries.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(description = "")]
pub struct Limits {
    /// A file that is read or written, one call's arguments, one stream event.
    file_bytes: NonZeroU32,
    result_bytes: NonZeroU32,
    requests_per_turn: NonZeroU32,
    connect_seconds: NonZeroU32,
    silence_seconds: NonZeroU32,
    command_seconds: NonZeroU32,
    fetch_seconds: NonZeroU32,
    pub retries: u32,
    pub undo_bytes: u64,
    longest_retry_wait_seconds: u32,
}

impl Default for Limits {
    fn default() -> Self {
        let positive = |value| NonZeroU32::new(value).unwrap_or(NonZeroU32::MIN);
        Self {
            file_bytes: positive(32_000_000),
            result_bytes: positive(50_000),
            requests_per_turn: positive(200),
            connect_seconds: positive(15),
            silence_seconds: positive(300),
            command_seconds: positive(120),
            fetch_seconds: positive(30),
            retries: 4,
            undo_bytes: 500_000_000,
            longest_retry_wait_seconds: 300,
        }
    }
}

impl Limits {
    pub fn file_bytes(&self) -> usize {
        self.file_bytes.get() as usize
    }

    pub fn result_bytes(&self) -> usize {
        self.result_bytes.get() as usize
    }

    /// Lowers the limit on results, so that none fills more than about a quarter of a window of
    /// this many tokens.
    pub fn within(self, window: Option<u64>) -> Self {
        let Some(window) = window else { return self };
        match u32::try_from(window.max(2000))
            .ok()
            .and_then(NonZeroU32::new)
        {
            Some(max_bytes) => Self {
                result_bytes: self.result_bytes.min(max_bytes),
                ..self
            },
            None => self,
        }
    }

    pub fn requests_per_turn(&self) -> u32 {
        self.requests_per_turn.get()
    }

    pub fn connect(&self) -> Duration {
        Duration::from_secs(self.connect_seconds.get().into())
    }

    pub fn silence(&self) -> Duration {
        Duration::from_secs(self.silence_seconds.get().into())
    }

    pub fn command(&self) -> Duration {
        Duration::from_secs(self.command_seconds.get().into())
    }

    pub fn fetch(&self) -> Duration {
        Duration::from_secs(self.fetch_seconds.get().into())
    }

    pub fn longest_retry_wait(&self) -> Duration {
        Duration::from_secs(self.longest_retry_wait_seconds.into())
    }
}
