//! Carries out approved effects. Whatever takes time runs off the agent's thread.

mod changes;
mod command;
mod context;
mod exit_report;
mod fetch;
mod watch;

pub use changes::{ChangeError, commit};
pub use command::CommandRunner;
pub use context::{Applied, ApplyContext, ApplyEvent};

use crate::conversation::Report;
use crate::effect::Effect;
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

    let sandboxed = approved.is_sandboxed();
    match approved.into_effect() {
        Effect::Change(changes) => {
            commands.follow(&changes, context.workspace);
            changes::apply(changes, context).await
        }
        Effect::Run(run) | Effect::RunOutside { run, .. } => {
            commands.run(run, sandboxed, context).await
        }
        Effect::Job(action) => Applied::Done(commands.job(action).await),
        Effect::Remote(call) => {
            Applied::Done(context.hub.call(&call, context.limits, context.stop).await)
        }
        Effect::Fetch(page) => fetch::fetch(page, context).await,
        Effect::ReadOutside(request) => Applied::MayRead(Readable::by_consent(request.location)),
    }
}
