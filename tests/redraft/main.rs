//! Tests through the real binary, with real files, a loopback server and a pseudo-terminal.
#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod failures;
mod layering;
mod provider;
#[cfg(unix)]
mod review;
mod storage;
mod support;
#[cfg(unix)]
mod terminal;
mod usage;
