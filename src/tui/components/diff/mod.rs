//! Diffs on screen: one that is still streaming, and a whole one under review.

mod paint;
mod pane;
mod review;
mod viewer;
mod words;

pub use pane::Pane;
pub use review::Review;
pub use viewer::Viewer;
