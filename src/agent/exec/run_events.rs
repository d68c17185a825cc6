//! Shows the user what happens while an effect is carried out.

use std::sync::Arc;

use tokio::sync::oneshot;

use super::hosts::ask_about_hosts;
use crate::agent::env::Setup;
use crate::agent::protocol::{Answer, Event, Frontend, Topic};
use crate::config::Limits;
use crate::conversation::{CallId, Uncovered};
use crate::effect::Choice;
use crate::project::Project;
use crate::text::first_and_more;
use crate::worktree::{RunContext, RunEvent};

const MAX_ALARMS_NAMED: usize = 5;
pub const HISTORY_IS_FULL: &str = "undo's copies have reached their quota, so this project's \
    oldest changes can no longer be undone; raise limits.undo_bytes to keep more";

/// Makes a context whose events go to the front end. Work that has no `row`, such as a hook, shows
/// only its warnings.
pub fn run_context<'a>(
    setup: &'a Setup,
    limits: &'a Limits,
    row: Option<&CallId>,
    frontend: &'a Frontend,
) -> RunContext<'a> {
    let row = row.cloned();
    let project = setup.launch.project.clone();
    let watcher = frontend.clone();
    RunContext {
        settings: setup.settings(),
        is_unattended: setup.launch.is_unattended,
        limits,
        stop: &frontend.stop,
        to_background: &frontend.to_background,
        on_event: Arc::new(move |event| show(event, row.clone(), &project, &watcher)),
    }
}

fn show(event: RunEvent, row: Option<CallId>, project: &Project, frontend: &Frontend) {
    match (event, row) {
        (RunEvent::Notice(notice), _) => frontend.notify(notice),
        (RunEvent::Warning(warning), _) => frontend.warn(warning),
        (RunEvent::Uncovered(alarms), _) => warn_of_undo_gaps(alarms, frontend),
        (RunEvent::HistoryEvicted, _) => frontend.warn_once(HISTORY_IS_FULL.into()),
        (RunEvent::Output(lines), Some(row)) => frontend.emit(Event::Output(row, lines)),
        (RunEvent::Written(changes), Some(row)) => frontend.emit(Event::Written(row, changes)),
        (RunEvent::Question(choice, reply), row) => {
            tokio::spawn(ask(choice, row, reply, frontend.clone()));
        }
        (RunEvent::Hosts(question), row) => {
            let (project, frontend) = (project.clone(), frontend.clone());
            tokio::spawn(async move {
                ask_about_hosts(question, row.as_ref(), &project, &frontend).await
            });
        }
        (RunEvent::Output(_) | RunEvent::Written(_), None) => {}
    }
}

/// A build may lose the same file each time it runs, so each is named once in a session.
fn warn_of_undo_gaps(alarms: Vec<Uncovered>, frontend: &Frontend) {
    let mut alarms: Vec<String> = alarms.iter().map(Uncovered::to_string).collect();
    alarms.retain(|alarm| frontend.is_first_warning_of(alarm));
    if !alarms.is_empty() {
        let named = first_and_more(alarms.into_iter(), MAX_ALARMS_NAMED).join(", ");
        frontend.warn(format!("undo cannot bring back {named}"));
    }
}

async fn ask(
    choice: Choice,
    row: Option<CallId>,
    reply: oneshot::Sender<String>,
    frontend: Frontend,
) {
    if let Some(Answer::Words(answer)) = frontend
        .ask(row.as_ref(), Topic::Choice(choice), Vec::new())
        .await
    {
        let _ = reply.send(answer);
    }
}
