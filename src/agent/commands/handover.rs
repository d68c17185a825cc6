//! Leaves a running turn for another process to go on with.
//!
//! There is no daemon, and no channel between processes. The turn is stopped, a `Handover` is stored,
//! and the next process goes on from the last whole step. So a question is only ever answered in the
//! process that asks it.

use crate::agent::env::Environment;
use crate::agent::protocol::{Ending, Event, Frontend};
use crate::agent::state::{Budget, DetachedTurn, HandedWork, Handover, SessionState, Transcript};
use crate::text::cause;

/// The turn has to have stopped. Returns how it ends in this process.
pub async fn store(
    work: HandedWork,
    transcript: &mut Transcript,
    session: &SessionState,
    env: &Environment,
    frontend: &Frontend,
    budget: &Budget,
) -> Ending {
    let failed = |why| {
        Ending::Failed(format!(
            "the turn has stopped, and cannot go on elsewhere: {why}"
        ))
    };
    if let Err(error) = transcript.save(frontend).await {
        return failed(error.to_string());
    }
    let setup = env.setup();
    let turn = DetachedTurn::HandedOver(Box::new(Handover {
        work,
        mode: env.controls.mode(),
        model: setup
            .provider
            .as_ref()
            .map(|provider| provider.model().name()),
        effort: setup.settings().effort,
        checks: setup.launch.checks.clone(),
        spending: budget.spending(),
        allowed: session.approvals.allowed(),
        has_cut_work: frontend.handing_over.has_cut_a_call()
            || session.worktrees.running_jobs() > 0,
    }));
    let (project, id) = (env.project.clone(), session.id.clone());
    match crate::blocking(move || turn.store(&project, &id)).await {
        Ok(()) => {
            frontend.emit(Event::HandedOver);
            Ending::Interrupted
        }
        Err(error) => failed(cause(&error)),
    }
}
