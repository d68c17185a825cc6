//! Carries out approved effects. Whatever takes time runs off the agent's thread.

mod blame;
mod changes;
mod checks;
mod command;
mod context;
mod exit_report;
mod fetch;
mod git;
mod jobs;
mod rerun;
mod sandbox;
mod staging;
mod start;
mod tracking;
mod watch;

pub use changes::{ChangeError, Destination, commit};
pub use checks::Check;
pub use command::CommandRunner;
pub use context::{Applied, ApplyContext, ApplyEvent};
pub use git::Git;
pub use sandbox::without_container;
pub use staging::in_stage;

use crate::conversation::Report;
use crate::effect::{Effect, Rerun};
use crate::mcp;
use crate::policy::Approved;
use crate::workspace::Readable;

/// Carries out one effect, unless the turn has been stopped.
pub async fn apply(
    approved: Approved,
    commands: &CommandRunner,
    context: &ApplyContext<'_>,
) -> Applied {
    if context.stop.is_cancelled() {
        return Applied::Done(Report::not_run());
    }

    let confinement = approved.confinement().clone();
    let failed = |error| Applied::Done(Report::failed(error));
    match approved.into_effect() {
        Effect::Change(changes) => {
            commands.tracking.follow(&changes, &context.workspace);
            changes::apply(changes, context).await
        }
        Effect::Run(run) => commands.run(run, confinement, context).await,
        Effect::Rerun(Rerun { run, block, .. }) => {
            let mut applied = commands.run(run, confinement, context).await;
            rerun::tell_of_first_run(&mut applied, &block);
            applied
        }
        Effect::Job(action) => jobs::act(&commands.jobs, action, context)
            .await
            .unwrap_or_else(failed),
        Effect::JobInput(input) => jobs::write(&commands.jobs, input, context)
            .await
            .unwrap_or_else(failed),
        Effect::Remote(call) => {
            let user = mcp::User {
                show_progress: &|text| (context.on_event)(ApplyEvent::Output(text)),
                ask: &|choice, reply| (context.on_event)(ApplyEvent::Question(choice, reply)),
            };
            Applied::Done(
                context
                    .hub
                    .call(&call, context.limits, context.stop, &user)
                    .await,
            )
        }
        Effect::Fetch(page) => fetch::fetch(page, context).await,
        Effect::ReadOutside(request) => Applied::MayRead(Readable::by_consent(request.location)),
    }
}
