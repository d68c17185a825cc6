//! Holds what the user's keys and typed commands mean.

pub mod key_press;
pub mod key_records;
pub mod keymap;
pub mod typing_guard;
