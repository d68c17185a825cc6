//! Works out what a stage would change in the project as that is now. This reads the record alone,
//! and changes nothing.

mod changes;
mod choices;
mod conflict;
mod file;
mod generated;
mod packages;
mod patch;
mod rows;
mod summary;
mod taken;

pub use changes::StagedChanges;
pub use choices::{Choices, ReviewerFinding};
pub use conflict::Conflict;
pub use file::{ByDefault, StagedFile};
pub use patch::{fits_in_patch, git_patch};
pub use rows::{RowCounts, count_rows};
pub use summary::Summary;
pub use taken::{Taken, leftovers_in, taken_changes, taken_files, with_text};
