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
    sign_in_seconds: NonZeroU32,
    pub retries: u32,
    pub undo_bytes: u64,
    /// The long outputs that one session keeps.
    pub output_bytes: u64,
    /// What one stage may add to the disk, build output included.
    pub stage_bytes: u64,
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
            sign_in_seconds: positive(600),
            retries: 4,
            undo_bytes: 500_000_000,
            output_bytes: 100_000_000,
            stage_bytes: 20_000_000_000,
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

    /// The limits for a call whose long output is saved before it is shortened. It is held in
    /// memory until then.
    pub fn for_whole_output(self) -> Self {
        const WHOLE_OUTPUT_BYTES: NonZeroU32 = NonZeroU32::new(8_000_000).expect("it is not zero");
        Self {
            result_bytes: self.result_bytes.max(WHOLE_OUTPUT_BYTES),
            ..self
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

    pub fn sign_in(&self) -> Duration {
        Duration::from_secs(self.sign_in_seconds.get().into())
    }

    pub fn longest_retry_wait(&self) -> Duration {
        Duration::from_secs(self.longest_retry_wait_seconds.into())
    }
}
