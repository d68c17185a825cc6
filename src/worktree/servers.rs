//! Calls the tools of MCP servers. A stage runs a process of its own for each local server that it
//! uses, so that what the server writes stays in the stage.

use super::Worktree;
use super::commands::record_in_stage;
use super::context::{RunContext, RunEvent};
use crate::conversation::Report;
use crate::effect::RemoteCall;
use crate::mcp::{McpHub, User};

impl Worktree {
    /// `hub` has the servers of the project.
    pub async fn call_server(
        &self,
        call: &RemoteCall,
        hub: &McpHub,
        context: &RunContext<'_>,
    ) -> Report {
        let user = User {
            show_progress: &|text| context.emit(RunEvent::Output(text)),
            ask: &|choice, reply| context.emit(RunEvent::Question(choice, reply)),
        };
        let Some(stage) = &self.stage else {
            return hub.call(call, context.limits, context.stop, &user).await;
        };
        if let Err(error) = self.begin_command().await {
            return Report::failed(error);
        }
        let folder = self.workspace().working_folder(None);
        let starting =
            self.local_servers
                .start_twin(hub, &call.server, folder, stage.surroundings());
        let hub = match context.stop.run_until_cancelled(starting).await {
            Some(true) => &self.local_servers,
            Some(false) => hub,
            None => return Report::not_run(),
        };
        let report = hub.call(call, context.limits, context.stop, &user).await;
        report.with_undo(record_in_stage(self, context).await)
    }
}
