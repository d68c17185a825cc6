//! Carries out approved effects. Whatever takes time runs off the agent's thread.

mod changes;
mod fetch;

use crate::conversation::Report;
use crate::effect::Effect;
use crate::mcp::McpHub;
use crate::policy::Approved;
use crate::workspace::Readable;
use crate::worktree::{Executed, RunContext, Worktree};

/// Carries out one effect, unless the turn has been stopped.
pub async fn execute(
    approved: Approved,
    worktree: &Worktree,
    hub: &McpHub,
    context: &RunContext<'_>,
) -> Executed {
    if context.stop.is_cancelled() {
        return Executed::Done(Report::not_run());
    }
    match approved.effect().clone() {
        Effect::Change(changes) => {
            changes::land(approved.narrow_to(|_| changes), worktree, context).await
        }
        Effect::Run(run) => worktree.run(approved.narrow_to(|_| run), context).await,
        Effect::Rerun(rerun) => {
            worktree
                .run_again(approved.narrow_to(|_| rerun), context)
                .await
        }
        Effect::Job(action) => worktree.act_on_job(action, context).await,
        Effect::JobInput(input) => {
            worktree
                .write_to_job(approved.narrow_to(|_| input), context)
                .await
        }
        Effect::Remote(call) => Executed::Done(worktree.call_server(&call, hub, context).await),
        Effect::Fetch(page) => fetch::fetch(page, context).await,
        Effect::ReadOutside(request) => Executed::MayRead(Readable::by_consent(request.location)),
    }
}
