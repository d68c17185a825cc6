//! Defines a call whose streaming is over.

use std::sync::Arc;

use serde_json::Value;

use crate::conversation::{CallId, Outcome, Report};
use crate::effect::Effect;
use crate::secrets::Mask;
use crate::tools::{AffectedDraft, Context, Proposal, Tool, ToolError, ToolKind};

/// A call that is ready to run, or has the report that it ends in.
pub struct CompletedCall {
    pub ticket: Ticket,
    pub kind: ToolKind,
    pub invocation: Result<Invocation, Box<Report>>,
}

/// A tool with the whole arguments of one call.
#[derive(Clone)]
pub struct Invocation {
    pub tool: Arc<dyn Tool>,
    pub arguments: Arc<Value>,
}

impl Invocation {
    /// Asks the tool on another thread. That changes nothing, so it can be abandoned or done again.
    pub async fn propose(&self, context: &Context) -> Proposal {
        let Self { tool, arguments } = self.clone();
        work_out(context, move |context| {
            tool.check(&arguments)
                .and_then(|()| tool.propose(&arguments, context))
                .and_then(|proposal| refuse_masks(proposal, &arguments))
                .unwrap_or_else(Proposal::from)
        })
        .await
    }

    pub async fn affected_draft(&self, context: &Context) -> Option<AffectedDraft> {
        if self.tool.kind() != ToolKind::Change {
            return None;
        }
        let Self { tool, arguments } = self.clone();
        let context = context.clone();
        crate::blocking(move || AffectedDraft::of(&*tool, &arguments, &context)).await
    }
}

/// A program or a server would take a mask for the value, and might store it in the value's place.
fn refuse_masks(proposal: Proposal, arguments: &Value) -> Result<Proposal, ToolError> {
    let Proposal::Effect(Effect::Run(_) | Effect::Job(_) | Effect::Fetch(_) | Effect::Remote(_)) =
        proposal
    else {
        return Ok(proposal);
    };
    match Mask::all_in(&arguments.to_string()).next() {
        Some((_, mask)) => Err(ToolError::new(format!(
            "Not run: {mask} is a mask and no value. Have the command itself get the value from where it \
             is kept, as `. ./.env` and \"$NAME\" do. The user can release a value with /secrets"
        ))),
        None => Ok(proposal),
    }
}

/// Works out a proposal on another thread. One that is finished after a stop may be cut short, so
/// it does not count.
pub async fn work_out(
    context: &Context,
    work: impl FnOnce(&Context) -> Proposal + Send + 'static,
) -> Proposal {
    let own_context = context.clone();
    match context
        .stop
        .run_until_cancelled(crate::blocking(move || work(&own_context)))
        .await
    {
        Some(proposal) if !context.stop.is_cancelled() => proposal,
        _ => Report::not_run().into(),
    }
}

/// The right to report a call. It is not `Clone`, so that happens once.
pub struct Ticket {
    pub call: CallId,
    pub name: String,
    pub subject: String,
}

impl Ticket {
    pub fn into_outcome(self, report: Report) -> Outcome {
        Outcome {
            call: self.call,
            name: self.name,
            subject: self.subject,
            report,
        }
    }
}
