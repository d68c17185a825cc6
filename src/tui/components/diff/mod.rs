//! Diffs on screen: one that is still streaming, and whole ones under review.

mod change_review;
mod errors;
mod paint;
mod pane;
mod review;
mod words;

pub use change_review::{ChangeReview, TakenHunks};
pub use errors::error_rows;
pub use pane::Pane;
pub use review::Review;
