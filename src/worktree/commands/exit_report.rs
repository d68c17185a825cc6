//! Watches a running child, and puts its output and its end into words.

use std::time::Duration;

use crate::conversation::{Report, Status};
use crate::effect::{Program, Run};
use crate::policy::Pipes;
use crate::process::{Child, Confined, Exit};
use crate::worktree::context::{RunContext, RunEvent};

/// This stands for the output of a command that succeeded and printed nothing.
pub const NO_OUTPUT: &str = "[No output.]";
const SHOW_TAIL_EVERY: Duration = Duration::from_millis(100);
const TAIL_LINES: usize = 6;

/// Waits for the child's end, and shows the newest lines of its output meanwhile. Returns all of
/// that output.
pub async fn supervise(child: Child, run: &Run, context: &RunContext<'_>) -> (String, Exit) {
    let output = child.output.clone();
    let errors = child.errors.clone();
    let mut finished = std::pin::pin!(child.finish(run.timeout, context.stop));
    let mut bytes_shown = 0;
    let exit = loop {
        if let Ok(exit) = tokio::time::timeout(SHOW_TAIL_EVERY, &mut finished).await {
            break exit;
        }
        let capture = output.lock();
        if capture.total() != bytes_shown {
            bytes_shown = capture.total();
            context.emit(RunEvent::Output(capture.tail(TAIL_LINES)));
        }
    };
    let mut output = output.lock().text();
    if let Some(errors) = errors.filter(|_| !exit.is_success()) {
        output = format!("{}\n{}", output.trim_end(), errors.lock().text())
            .trim_start_matches('\n')
            .into();
    }
    (output, exit)
}

pub fn report(run: &Run, output: &str, exit: Exit, confined: Option<&Confined>) -> Report {
    if let Some(what) = confined.and_then(|confined| confined.held.stopped_before()) {
        let note =
            format!("[It was stopped before {what}. Find another way, or leave this to the user.]");
        let text = format!("{}\n{note}", output.trim_end());
        return Report::failed(text.trim_start()).with_summary("stopped: no room for undo");
    }
    let mut report = report_of_end(run, output, exit);
    for note in confined.map(notes_on_sandbox).unwrap_or_default() {
        report.for_model.output += &format!("\n{note}");
    }
    report
}

/// The sandbox knows for certain what it has refused here, whatever the command has made of that.
pub fn notes_on_sandbox(confined: &Confined) -> Vec<String> {
    let mut notes = Vec::from_iter(confined.gate.iter().flat_map(|gate| gate.take_notes()));
    if let Some(file) = confined.held.hidden_file() {
        let name = file.display();
        notes.push(format!(
            "[The sandbox kept it from {name}: what .redraftignore hides, and that list itself, are \
             closed to commands. Do without it.]"
        ));
    }
    notes
}

fn report_of_end(run: &Run, output: &str, exit: Exit) -> Report {
    if exit.is_success()
        && let Some(code) = code_behind_pipe(run, output)
    {
        // The part's own line may lie in the middle of a long output, which the model is not sent.
        let summary = format!("exit code {code} in a pipe");
        return Report::failed(format!("{}\n[{summary}]", output.trim())).with_summary(summary);
    }
    let note = match exit {
        Exit::Ended {
            leftovers: true, ..
        } => {
            format!("[{exit}. What it left running was stopped: use `background` for that.]")
        }
        Exit::Ended { .. } if !exit.is_success() => format!("[{exit}]"),
        Exit::Ended { .. } if output.trim().is_empty() => NO_OUTPUT.into(),
        Exit::Ended { .. } => String::new(),
        Exit::TimedOut(_) => format!(
            "[It {exit}, and was stopped. Ask for more than limits.command_seconds with \
             timeout_seconds, or use `background`.]"
        ),
        Exit::Stopped => "[The user stopped it.]".into(),
    };
    let mut parts = vec![output.trim_end(), &note];
    parts.retain(|part| !part.is_empty());
    let text = parts.join("\n");
    match exit {
        _ if exit.is_success() => Report::new(Status::Ok, text),
        Exit::Stopped => Report::interrupted(text).with_summary(exit.to_string()),
        _ => Report::failed(text).with_summary(exit.to_string()),
    }
}

pub fn code_behind_pipe(run: &Run, output: &str) -> Option<i32> {
    match &run.program {
        Program::Shell(script) => Pipes::of(script).hidden_code(output),
        Program::Tool { .. } => None,
    }
}
