//! Finds out whether a change passes the project's own checks, and what its tests are worth.
//!
//! - `commands` says which checks there are. `implied` finds them in the project's files.
//! - A `Subject` is the exact change that is checked. `parts` tells its code from its tests, and so
//!   gives the four trees that a check can run on.
//! - `examine` decides which of those runs are needed, and comes to a `CheckReport`. `test_results`
//!   reads the names of tests in a run's output, `early_end` whether they all ran, and `compare` sets
//!   two runs side by side.
//! - `stored` keeps each report under the bytes that it was made on.
//!
//! What is known of languages and their runners is in `assets/checks.toml`. Nothing here starts a
//! program: the agent does, as a `Runner`.

mod commands;
mod compare;
mod early_end;
mod examine;
mod implied;
mod knowledge;
mod node_runner;
mod parts;
mod recipes;
mod report;
mod rust_tests;
mod settings;
mod stored;
mod subject;
mod test_results;
mod words;

pub use commands::{Checks, ProjectChoices, Source};
pub use compare::count_new_failures;
pub use examine::{NotRun, Runner, examine, examine_in_place};
pub use parts::{Changes, Parts, is_program_code};
#[cfg(test)]
pub use report::FindingKind;
pub use report::{CheckReport, CheckRun, Finding, RunOn, Verdict};
pub use stored::StoredChecks;
pub use subject::Subject;
pub use test_results::TestResults;
#[cfg(feature = "internals")]
pub use {
    recipes::words_in,
    rust_tests::Halves,
    settings::altered,
    test_results::{short_name, without_passes},
};
