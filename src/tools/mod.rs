//! Holds what the model can call. A tool can only read, and only where it has permission. Anything
//! else it hands back as an effect.
//!
//! To add a tool, implement [`Tool`] in a file of its own, and list it in [`Registry::new`].

mod aliases;
mod amend;
mod arguments;
mod command;
mod context;
pub mod custom;
mod delegate;
mod dialogue;
mod drafts;
mod edit;
mod editor;
mod entry;
mod fetch;
mod find;
mod jobs;
mod list;
mod missing;
pub mod notebook;
mod offer;
mod patch;
pub mod portable_schema;
mod previews;
mod read;
mod rebase;
mod registry;
mod remote;
pub mod repair;
mod schema;
mod search;
mod shape;
mod skill;
mod skipped;
mod target;
mod tool;
mod walk;
mod web_search;
mod write;

pub use amend::{Amendment, AmendmentKind, amend};
pub use command::NAME as EXECUTE_COMMAND;
pub use context::{Context, SeenTexts, ToolError};
pub use drafts::AffectedDraft;
pub use editor::{Editor, as_if_saved};
pub use entry::{Entry, Source};
pub use offer::Offer;
pub use read::page;
pub use rebase::{ApprovedBy, rebase};
pub use registry::Registry;
pub use remote::remote_tool;
pub use skill::skill_tool;
pub use tool::{Previewer, Proposal, Salvage, Task, Tool, ToolKind, portable_name};
