//! Holds the terminal itself, and what lies beyond the screen.

pub mod background;
pub mod clipboard;
pub mod editor;
pub mod keyboard;
pub mod screen;
