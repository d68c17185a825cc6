//! Tells the model where it is: the date, the project's state, the mode, the sandbox and the checks.
//!
//! It is told before the first prompt, and again only when its window lacks today's date or the
//! present mode. So each request still extends the one before.

use std::path::Path;
use std::sync::Arc;

use crate::agent::env::Setup;
use crate::agent::exec::Worker;
use crate::agent::state::Transcript;
use crate::config::{Autonomy, Mode, Settings};
use crate::conversation::window::Window;
use crate::conversation::{Message, Situation};
use crate::process::{sandbox, secret_variables};
use crate::text::{count, excerpt, first_and_more};
use crate::workspace::{View, Workspace, listing};
use crate::worktree::{Git, Worktree};

const MAX_ENTRIES: usize = 40;

/// Records a note with what the model does not know, if there is anything.
pub async fn announce(transcript: &mut Transcript, setup: &Arc<Setup>, worker: &Worker<'_>) {
    if let Some(news) = news(transcript, setup, worker).await {
        transcript.record(news, &worker.frontend).await;
    }
}

pub async fn news(
    transcript: &Transcript,
    setup: &Arc<Setup>,
    worker: &Worker<'_>,
) -> Option<Message> {
    let Worker {
        worktree, frontend, ..
    } = worker;
    let now = jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::system());
    let today = now.strftime("%Y-%m-%d").to_string();
    let mode = worker.mode_under(setup);
    let told = in_window(transcript.recent());
    let last_date = told.iter().rev().find_map(|told| told.date.as_ref());
    let date = (last_date != Some(&today)).then_some(today);

    let about_day = async {
        let Some(date) = &date else {
            return Vec::new();
        };
        let project = describe_project(setup.workspace(), worktree.git()).await;
        vec![format!("[Today is {date}.]"), project]
    };
    let about_mode = async {
        let about_checks = describe_checks(mode, setup, worker).await;
        format!(
            "[{}{about_checks}]",
            describe_mode(mode, setup, worktree).await
        )
    };
    let describing = async { tokio::join!(about_day, about_mode) };
    let (mut lines, mut about_mode) = frontend.unless_stopped(describing).await.ok()?;
    // The conversation holds it masked.
    setup.secrets().mask(&mut about_mode);

    // The sandbox may have changed under the same mode, so the words are compared.
    let last_mode = told.iter().rfind(|told| told.mode.is_some());
    let is_mode_known = last_mode.is_some_and(|told| told.text.ends_with(&about_mode));
    let mode = if is_mode_known { None } else { Some(mode) };
    if mode.is_some() {
        lines.push(about_mode);
    }
    if lines.is_empty() {
        return None;
    }
    let text = lines.join("\n");
    Some(Message::Situation(Situation { date, mode, text }))
}

/// What the model is still sent of that which it has been told here.
fn in_window(messages: &[Arc<Message>]) -> Vec<&Situation> {
    let mut told = Vec::new();
    for message in &messages[Window::start(messages)..] {
        if let Message::Situation(situation) = &**message {
            told.push(situation);
        }
    }
    told
}

async fn describe_mode(mode: Mode, setup: &Setup, worktree: &Worktree) -> String {
    let is_unattended = setup.launch.is_unattended;
    let meaning = match mode.autonomy() {
        Autonomy::Plan => {
            "Plan mode is on: edits are refused. Look into it, then propose a plan.".into()
        }
        Autonomy::Ask if is_unattended => {
            "Nobody is here to approve edits or commands, so those that need approval are refused."
                .into()
        }
        Autonomy::Ask => "You may edit files. The user approves edits and commands.".into(),
        Autonomy::Auto if sandbox::check().is_ok() => {
            // Only a start tells what the sandbox gets on this machine.
            worktree.start_sandbox().await;
            describe_sandbox(setup.settings(), is_unattended, worktree)
        }
        Autonomy::Edits | Autonomy::Auto if is_unattended => {
            "Edits apply at once. Nobody is here to approve a command that needs approval.".into()
        }
        Autonomy::Edits | Autonomy::Auto => {
            "Edits apply at once. The user approves commands.".into()
        }
        Autonomy::Full => "Edits and commands run unasked, with no sandbox.".into(),
    };
    let stage = worktree
        .stage()
        .map(|stage| describe_stage(stage.view(), worktree.project().root()))
        .unwrap_or_default();
    format!("Mode: {}. {stage}{meaning}", mode.name())
}

/// A sub-agent's answer ends no turn, so no check follows it.
async fn describe_checks(mode: Mode, setup: &Arc<Setup>, worker: &Worker<'_>) -> String {
    let is_stage = worker.worktree.stage().is_some();
    if mode == Mode::Plan || worker.is_sub_agent || (!is_stage && setup.launch.checks.is_empty()) {
        return String::new();
    }
    let (setup, session) = (Arc::clone(setup), worker.session_id.to_owned());
    let checks = crate::blocking(move || setup.checks_of_stage(&session)).await;
    if checks.commands.is_empty() {
        return String::new();
    }
    format!(
        " When you finish, redraft itself runs {} on your changes, and sends you any new failure.",
        checks.quoted()
    )
}

fn describe_stage(view: &View, project: &Path) -> String {
    let place = if view.is_at_original_path {
        "at the project's own path".into()
    } else {
        format!(
            "in a copy at {}. Commands run there, so give them relative paths: the project's own path is closed to them",
            view.place_of(project).display()
        )
    };
    format!(
        "You work in a stage, a private snapshot of the project {place}. Its changes are applied \
         only once you have finished, so complete the task. Do not commit or stash: that \
         never leaves the stage, and nor does build output. "
    )
}

fn describe_sandbox(all_settings: &Settings, is_unattended: bool, worktree: &Worktree) -> String {
    let settings = &all_settings.sandbox;
    let mut writable = vec!["the project", "temporary folders", "caches"];
    writable.extend(settings.writable.iter().map(String::as_str));
    let mut text = format!(
        "Edits apply at once. Commands run unasked in a sandbox, and write only in {}. ",
        writable.join(", ")
    );
    let withheld = secret_variables(all_settings).into_iter();
    let withheld = first_and_more(
        withheld.map(|secret| excerpt(&secret.name, 60)),
        MAX_ENTRIES,
    );
    if !withheld.is_empty() {
        text += &format!("They do not get the secrets in {}. ", withheld.join(", "));
    }
    if settings.network {
        return text + "They have the network.";
    }
    if worktree.lacks_container() && !sandbox::can_open_one_port() {
        return text + "They can open no socket, so a server needs `outside_sandbox`.";
    }
    text += "They reach the hosts that the user allows, through a proxy";
    if worktree.lacks_container() {
        return text + ". A server needs `outside_sandbox`.";
    }
    text += ", and their own localhost servers";
    for port in &settings.ports {
        text += &format!(", and the user's port {port}");
    }
    if is_unattended {
        text + ". Nobody is here to allow more."
    } else {
        text + ". The user is asked if one is blocked."
    }
}

async fn describe_project(workspace: &Arc<Workspace>, git: Git) -> String {
    let workspace = Arc::clone(workspace);
    let changed = git.count_uncommitted().await;
    crate::blocking(move || {
        let git = match workspace.repository() {
            Some(repository) => {
                let branch = repository.branch().unwrap_or("unknown".into());
                match changed {
                    Some(0) => format!("Git branch: {branch}, clean."),
                    Some(paths) => format!(
                        "Git branch: {branch}, {} uncommitted.",
                        count(paths, "path")
                    ),
                    None => format!("Git branch: {branch}."),
                }
            }
            None => "No git repository.".into(),
        };
        format!("[{git} {}]", describe_top(&workspace))
    })
    .await
}

fn describe_top(workspace: &Workspace) -> String {
    let (plain, ignored) = listing::top_entries(workspace);
    let mut text = if plain.is_empty() {
        "Nothing at the top.".into()
    } else {
        format!("At the top: {}", list(&plain))
    };
    if !ignored.is_empty() {
        text += &format!(" Ignored by git: {}", list(&ignored));
    }
    text
}

fn list(names: &[String]) -> String {
    let names = names.iter().map(|name| excerpt(name, 40));
    first_and_more(names, MAX_ENTRIES).join(", ") + "."
}
