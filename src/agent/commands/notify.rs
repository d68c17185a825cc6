//! Runs the hooks by which a detached turn calls the user.

use serde_json::json;

use crate::agent::env::Environment;
use crate::agent::exec::{run_context, run_of_hook};
use crate::agent::protocol::{Frontend, Notification};
use crate::agent::state::Worktrees;
use crate::config::{HookEvent, Mode};
use crate::conversation::Status;
use crate::policy::Approved;
use crate::session::Progress;
use crate::text::excerpt;

/// They run in the project, so after a turn in a stage they are not sandboxed and can reach the desktop.
pub async fn run(
    mut news: Notification,
    worktrees: &Worktrees,
    env: &Environment,
    frontend: &Frontend,
) {
    let (setup, project) = (env.setup(), worktrees.project());
    setup.secrets().mask_values(&mut news.message);
    let state = news.end.as_ref().map_or("waiting", Progress::name);
    let mode = match env.controls.mode() {
        Mode::Stage => Mode::Ask,
        mode => mode,
    };
    let (workspace, stage) = (project.workspace(), worktrees.stage_folder());
    let context = run_context(&setup, &setup.settings().limits, None, frontend);
    for hook in setup
        .settings()
        .hooks
        .iter()
        .filter(|hook| hook.on == HookEvent::Notify)
    {
        let input = json!({ "state": state, "message": news.message });
        let run = run_of_hook(hook, input, stage.session(), &workspace, &setup);
        let report = project
            .run_for_user(Approved::hook(run, mode.autonomy(), &workspace), &context)
            .await;
        if report.status == Status::Failed {
            frontend.warn(format!(
                "the hook `{}` failed: {}",
                excerpt(&hook.command, 60),
                excerpt(&report.for_model.output, 400)
            ));
        }
    }
}
