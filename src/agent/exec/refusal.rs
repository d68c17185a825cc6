//! Defines the ways in which an effect can fail to get consent, and what the model is told of each.

use crate::conversation::Report;
use crate::tools::ToolError;

/// Why an effect was not approved.
pub enum Refusal {
    /// The policy forbids it, in these words.
    Forbidden(String),
    Rejected,
    RejectedWithNote(String),
    /// The user left out every hunk, or edited the change away.
    NothingLeft,
    /// The user's own version cannot be written.
    BadAmendment(ToolError),
    /// There was nobody to ask. The words say why it needed asking.
    Unanswered(String),
    Stopped,
}

impl Refusal {
    /// `so_far` is the report of what the call had done before this effect. The model needs that
    /// more than a refusal, but the user's own words always reach it.
    pub fn into_report(self, so_far: Option<Report>) -> Report {
        match (self, so_far) {
            (Self::RejectedWithNote(note), Some(mut report)) => {
                report.for_model.output += &format!("\nThe user says: {note}");
                report
            }
            (_, Some(report)) => report,
            (Self::RejectedWithNote(note), None) => {
                Report::rejected(format!("The user rejected this, and says: {note}"))
                    .with_summary(format!("rejected: {note}"))
            }
            (Self::Forbidden(why), None) => Report::rejected(why),
            (Self::Rejected, None) => Report::rejected("").with_note(
                "The user rejected this, and nothing was done. Do not repeat it as it is.",
            ),
            (Self::NothingLeft, None) => {
                Report::rejected("The user took out all of the change, so nothing was done.")
            }
            (Self::BadAmendment(error), None) => Report::failed(error),
            (Self::Unanswered(why), None) => Report::rejected(format!(
                "Not done: this needs approval {why}, and nobody is here to give it."
            )),
            (Self::Stopped, None) => Report::not_run(),
        }
    }
}
