//! Holds stored conversations. A session is a folder, and a message is one file that is written
//! once.

mod about;
mod archive;
mod attempts;
mod error;
mod messages;
mod moved;
mod output;
mod prompts;
mod record;
mod signs;
mod store;
mod writer;

pub use archive::FullHistory;
pub use attempts::{Attempt, Attempts, Dropped, Progress};
pub use error::{SaveError, SessionError};
pub use messages::Session;
pub use moved::{KnownProject, follow_moved_project};
pub use output::SavedOutput;
pub use prompts::PromptHistory;
pub use signs::{Sign, Signs};
pub use store::{Listing, SessionStore};
