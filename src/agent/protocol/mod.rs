//! Defines what passes between the agent and a front end: commands one way, and events and
//! questions the other.

mod agents;
mod command;
mod event;
mod frontend;
mod handing_over;
mod handle;
mod question;
mod review;
mod shared_answers;
mod slash;

pub use agents::Agents;
pub use command::{
    AttemptsCommand, CheckChoice, ChecksAtApply, Command, Extent, Notification, QuickCommand,
    Resolution, ReviewTarget, SetUp, ShellPlace, StageChange, StageCommand,
};
pub use event::{
    CutOff, DemoStatus, Ending, Event, SideAnswer, StatusInfo, UiConfig, WorktreeStatus,
};
pub(super) use frontend::{Confirmation, Frontend, GivenWarnings};
pub use handle::Handle;
pub(super) use handle::{Controls, Inbox, QuickInbox};
pub use question::{Answer, CommitQuestion, Item, Pick, Question, Topic};
pub use review::{CheckState, Selection, StageReview};
pub(super) use slash::is_built_in;
pub use slash::{BUILT_IN_PREFIX, CustomCommand, Slash, SlashCommands, SlashError};

pub use crate::tools::{Amendment, AmendmentKind};
pub(super) use shared_answers::SharedAnswers;
