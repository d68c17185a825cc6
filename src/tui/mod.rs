//! Implements the terminal interface. It draws when something has changed, and does nothing
//! otherwise.
//!
//! The `App` is a `Window` with a `Tab` for each open session. A tab is a `SessionView` and a stack
//! of `Layers` over it. A key goes to the top layer first, and what no layer takes goes to the
//! view. `plain` is a second interface, which only adds lines.

mod answers;
mod app;
mod components;
mod event_loop;
mod input;
mod layers;
mod layout;
#[cfg(any(test, feature = "internals"))]
pub mod offscreen;
pub mod plain;
mod render;
mod scrollback;
mod session_view;
mod submit;
mod tab;
mod tab_bar;
mod terminal;
mod window;

pub use app::Parting;
pub use event_loop::{Opening, run};
#[cfg(feature = "internals")]
pub use input::{keymap::Action, keymap::Keymap};
#[cfg(all(unix, feature = "internals"))]
pub use terminal::key_bytes::KeyDecoder;
pub use terminal::screen::{is_lent, restore};
