//! Implements `/jobs`, `/mcp` and `/rules`.

use super::reload;
use crate::agent::env::Environment;
use crate::agent::protocol::{Ending, Frontend};
use crate::agent::state::{Transcript, Worktrees};
use crate::config::Mode;
use crate::effect::JobAction;
use crate::policy::{self, Grants};

/// The stage has jobs of its own, which are the ones meant in `stage` mode, once there are any.
pub async fn jobs(
    action: JobAction,
    mode: Mode,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let worktree = match worktrees.stage_if_open() {
        Some(stage) if mode.works_in_stage() && stage.jobs().has_had_any() => stage,
        _ => worktrees.project().clone(),
    };
    frontend.notify(
        worktree
            .job_for_user(action)
            .await
            .map_err(Ending::failed)?,
    );
    Ok(())
}

/// An empty name in `reconnect` stands for all the servers that have failed.
pub async fn servers(
    reconnect: Option<String>,
    transcript: &Transcript,
    env: &Environment,
    frontend: &Frontend,
) -> Result<(), Ending> {
    if let Some(name) = reconnect {
        env.hub
            .forget(if name.is_empty() { None } else { Some(&name) });
        reload::now(env, transcript, frontend).await;
        env.wait_for_servers(frontend).await;
    }
    frontend.notify(env.hub.describe());
    Ok(())
}

pub async fn rules(
    revoke: Option<String>,
    env: &Environment,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let setup = env.setup();
    let revoked = revoke.as_ref().map(|name| format!("Revoked `{name}`."));
    let listed = crate::blocking(move || {
        let project = &setup.launch.project;
        if let Some(name) = revoke {
            Grants::revoke(&name, project).map_err(Ending::failed)?;
        }
        Ok::<_, Ending>(policy::list_rules(setup.settings(), project))
    });
    let lines: Vec<String> = listed.await?.iter().map(ToString::to_string).collect();
    if let Some(revoked) = revoked {
        frontend.notify(revoked);
    }
    frontend.notify(if lines.is_empty() {
        "There are no rules.".into()
    } else {
        lines.join("\n")
    });
    Ok(())
}
