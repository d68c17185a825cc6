//! A terminal coding agent. The model writes drafts; only an approved draft touches the disk.
//!
//! The interface is the `redraft` command. `docs/architecture.md` has the map of these modules.

mod acp;
mod agent;
mod apply;
mod cli;
mod config;
mod conversation;
mod disk;
mod export;
mod files;
mod guidance;
mod headless;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
mod mcp;
mod net;
mod policy;
mod process;
mod provider;
mod session;
mod text;
mod tools;
mod tui;
mod workspace;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use cli::main;

/// A panic ends the program, so nobody goes on with what a poisoned lock holds.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
