//! Holds the terminal itself, and what lies beyond the screen.

pub mod background;
pub mod clipboard;
pub mod editor;
#[cfg(unix)]
pub mod key_bytes;
pub mod keyboard;
pub mod screen;
#[cfg(unix)]
mod unix_reader;
#[cfg(windows)]
mod windows_reader;
