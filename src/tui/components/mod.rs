//! Holds the parts of the screen. Each owns its state, and none knows of the window or the layers.

pub mod composer;
pub mod diff;
pub mod field;
pub mod picker;
pub mod status;
pub mod text_view;
pub mod todos;
pub mod transcript;
pub mod welcome;
