//! A terminal coding agent. The model proposes changes, and only an approved change touches the
//! disk.
//!
//! The interface is the `redraft` command. `docs/architecture.md` has the map of these modules.

mod acp;
mod agent;
mod cli;
mod config;
mod conversation;
mod disk;
mod effect;
mod execute;
mod export;
mod files;
mod format1;
mod guidance;
mod headless;
mod history;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
mod lsp;
mod mcp;
mod net;
mod policy;
mod process;
mod project;
mod provider;
mod recording;
mod session;
mod stage;
mod store;
mod text;
mod tools;
mod tree;
mod tui;
mod workspace;
mod worktree;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use cli::main;

/// A panic ends the program, so nobody goes on with what a poisoned lock holds.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs work that blocks on another thread, so that the agent's own stays free. Dropping the future
/// abandons the work but does not end it, so long work should also look at a stop token.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        // The panic hook has ended the program by now, except in a test.
        Err(error) => std::panic::resume_unwind(error.into_panic()),
    }
}

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}
