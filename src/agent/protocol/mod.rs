//! Defines what passes between the agent and a front end: commands one way, and events and
//! questions the other.

mod command;
mod event;
mod frontend;
mod handle;
mod question;

pub use command::{Command, Extent};
pub use event::{Ending, Event, StatusInfo, UiConfig};
pub(super) use frontend::Frontend;
pub use handle::Handle;
pub(super) use handle::{Controls, Inbox};
pub use question::{Answer, Item, Pick, Question, Topic};

pub use crate::tools::{Amendment, AmendmentKind};
