//! Holds what each command does. These are plain functions, and each borrows no more than it needs:
//! one that takes the transcript shared can only look at the conversation.

pub mod context;
pub mod demo;
pub mod export;
pub mod first_run;
pub mod listings;
pub mod models;
pub mod prompt;
pub mod reload;
pub mod rewind;
pub mod sessions;
pub mod shell;
pub mod undo;
