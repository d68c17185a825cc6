//! Watches a running child, and puts its output and its end into words.

use std::process::ExitStatus;
use std::time::Duration;

use super::rerun::Finished;
use crate::conversation::Report;
use crate::effect::{Program, Run};
use crate::policy::Pipes;
use crate::process::{Child, Confined, Exit, Output};
use crate::worktree::context::{RunContext, RunEvent};

/// This stands for the output of a command that succeeded and printed nothing.
pub const NO_OUTPUT: &str = "[No output.]";
const SHOW_TAIL_EVERY: Duration = Duration::from_millis(100);
const TAIL_LINES: usize = 6;

/// Shows the newest lines of a child's output for as long as `waiting` takes.
pub async fn show_output<T>(
    output: &Output,
    waiting: impl Future<Output = T>,
    context: &RunContext<'_>,
) -> T {
    let mut waiting = std::pin::pin!(waiting);
    let mut bytes_shown = 0;
    loop {
        if let Ok(result) = tokio::time::timeout(SHOW_TAIL_EVERY, &mut waiting).await {
            return result;
        }
        let capture = output.lock();
        if capture.total() != bytes_shown {
            bytes_shown = capture.total();
            context.emit(RunEvent::Output(capture.tail(TAIL_LINES)));
        }
    }
}

/// Waits for a child's end. Returns all its output.
pub async fn supervise(mut child: Child, run: &Run, context: &RunContext<'_>) -> (String, Exit) {
    let output = child.output.clone();
    let ended = show_output(&output, child.wait(run.timeout, context.stop), context).await;
    collect(child, ended).await
}

/// Returns all the output of a child whose wait is over.
pub async fn collect(child: Child, ended: Result<ExitStatus, Exit>) -> (String, Exit) {
    let (output, errors) = (child.output.clone(), child.errors.clone());
    let exit = child.clear_up(ended).await;
    let mut output = output.lock().text();
    if let Some(errors) = errors.filter(|_| !exit.is_success()) {
        output = format!("{}\n{}", output.trim_end(), errors.lock().text())
            .trim_start_matches('\n')
            .into();
    }
    (output, exit)
}

pub fn finished(run: &Run, output: &str, exit: Exit, confined: Option<Confined>) -> Finished {
    let mut report = report(run, output, exit, confined.as_ref());
    if let Some(folder) = &run.folder {
        let summary = &mut report.for_screen.summary;
        *summary = format!("in {} {summary}", folder.shown()).trim_end().into();
    }
    Finished {
        report,
        exit,
        confined,
    }
}

pub fn report(run: &Run, output: &str, exit: Exit, confined: Option<&Confined>) -> Report {
    if let Some(what) = confined.and_then(|confined| confined.held.stopped_before()) {
        let note =
            format!("[It was stopped before {what}. Find another way, or leave this to the user.]");
        return Report::failed(output.trim())
            .with_note(note)
            .with_summary("stopped: no room for undo");
    }
    let mut report = report_of_end(run, output, exit);
    for note in confined.map(notes_on_sandbox).unwrap_or_default() {
        report.tell_model(note);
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
        return Report::failed(output.trim())
            .with_note(format!("[{summary}]"))
            .with_summary(summary);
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
    let output = output.trim_end();
    let mut report = match exit {
        Exit::Ended {
            leftovers: true, ..
        } if exit.is_success() => Report::ok(output, "what it left running was stopped"),
        _ if exit.is_success() => Report::ok(output, ""),
        Exit::Stopped => Report::interrupted(output).with_summary(exit.to_string()),
        _ => Report::failed(output).with_summary(exit.to_string()),
    };
    if !note.is_empty() {
        report.tell_model(note);
    }
    report
}

pub fn code_behind_pipe(run: &Run, output: &str) -> Option<i32> {
    match &run.program {
        Program::Shell(script) => Pipes::of(script).hidden_code(output),
        Program::Tool { .. } => None,
    }
}
