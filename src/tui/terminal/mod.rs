//! The terminal itself, and what lies beyond the screen.

pub mod background;
pub mod keyboard;
pub mod screen;
