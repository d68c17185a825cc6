//! Calls the tools of MCP servers. A stage runs a process of its own for each local server that it
//! uses, so that what the server writes stays in the stage.

use super::Worktree;
use super::commands::add_changes;
use super::context::{RunContext, RunEvent};
use crate::conversation::Report;
use crate::effect::RemoteCall;
use crate::files::digest;
use crate::mcp::{McpHub, User};
use crate::policy::{Confinement, run_by};
use crate::stage::OpenStage;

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
            let calling = hub.call(call, context.limits, context.stop, &user);
            if !context.settings.is_local_server(&call.server) {
                return calling.await;
            }
            return match self.begin_tracking(&Confinement::None, context).await {
                Ok(tracking) => {
                    let mut report = calling.await;
                    self.end_tracking(tracking, &mut report, context).await;
                    report
                }
                Err(error) => error.into_report(),
            };
        };
        if let Some(script) = self.staged_script_of(&call.server, context).await {
            return Report::failed(format!(
                "the server was not called: its program {script} is changed in the stage, and would \
                 run outside the sandbox. The user has to apply that change first"
            ));
        }
        let running = match self.begin_in_stage(OpenStage::begin_command).await {
            Ok(running) => running,
            Err(error) => return Report::failed(error),
        };
        let folder = self.workspace().working_folder(None);
        let starting =
            self.local_servers
                .start_twin(hub, &call.server, folder, stage.surroundings());
        let hub = match context.stop.run_until_cancelled(starting).await {
            Some(true) => &self.local_servers,
            Some(false) => hub,
            None => return Report::not_run(),
        };
        let mut report = hub.call(call, context.limits, context.stop, &user).await;
        add_changes(self, running, &mut report, context).await;
        report
    }

    /// A script of this server's that the stage has in another version than the project.
    async fn staged_script_of(&self, server: &str, context: &RunContext<'_>) -> Option<String> {
        let command = context.settings.mcp.get(server)?.command.clone();
        let (project, stage) = (self.project().root().to_owned(), self.workspace());
        crate::blocking(move || {
            let differs =
                |name: &String| digest(&project.join(name)) != digest(&stage.root().join(name));
            run_by(&command, &project).into_iter().find(differs)
        })
        .await
    }
}
