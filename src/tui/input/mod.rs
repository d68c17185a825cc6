//! What the user's keys and typed commands mean.

pub mod keymap;
pub mod typing_guard;
