//! Works out what a stage would change in the project as that is now. This reads the record alone,
//! and changes nothing.

mod changes;
mod file;
mod generated;
mod packages;
mod patch;
mod rows;
mod summary;
mod taken;

pub use changes::StagedChanges;
pub use file::{ByDefault, StagedFile};
pub use patch::{fits_in_patch, git_patch};
pub use rows::count_rows;
pub use summary::Summary;
pub use taken::{Taken, leftovers_in, taken_changes, with_text};
