//! Reads the configuration and the tools again.

use crate::agent::env::Environment;
use crate::agent::protocol::Frontend;
use crate::agent::state::Transcript;
use crate::text::count;

/// Returns whether that worked. If not, the last good configuration stays.
pub async fn now(env: &Environment, transcript: &Transcript, frontend: &Frontend) -> bool {
    let is_reloaded = env.reload(frontend).await;
    transcript.show_status(frontend);
    is_reloaded
}

/// Reloads if a server's tools have changed, or the user has asked for it.
pub async fn if_asked(env: &Environment, transcript: &Transcript, frontend: &Frontend) {
    // After a stop the request is left standing, so that it is met once the agent is idle.
    if frontend.stop.is_cancelled() {
        return;
    }
    if env.hub.take_news() {
        now(env, transcript, frontend).await;
    }
    if env.controls.take_reload() && now(env, transcript, frontend).await {
        frontend.notify(format!(
            "Reloaded: {}.",
            count(env.setup().config.tools.specs().len(), "tool")
        ));
    }
}
