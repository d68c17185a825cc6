//! Implements the terminal interface. It draws when something has changed, and does nothing
//! otherwise.
//!
//! The `App` is a `Window`, one session's `SessionView`, and a stack of `Layers` over it. A key
//! goes to the top layer first, and what no layer takes goes to the view.

mod app;
mod components;
mod event_loop;
mod input;
mod layers;
mod layout;
#[cfg(any(test, feature = "internals"))]
pub mod offscreen;
mod render;
mod session_view;
mod terminal;
mod window;

pub use event_loop::run;
pub use session_view::Parting;
pub use terminal::screen::{is_lent, restore};
