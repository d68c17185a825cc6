//! Watches a running child, and puts its output and its end into words.

use std::time::Duration;

use crate::conversation::{Report, Status};
use crate::process::{Child, Exit};
use crate::worktree::context::{RunContext, RunEvent};

/// This stands for the output of a command that succeeded and printed nothing.
pub const NO_OUTPUT: &str = "[No output.]";
const SHOW_TAIL_EVERY: Duration = Duration::from_millis(100);
const TAIL_LINES: usize = 6;

/// Waits for the child's end, and shows the newest lines of its output meanwhile.
pub async fn supervise(
    child: Child,
    timeout: Option<Duration>,
    context: &RunContext<'_>,
) -> (Report, Exit) {
    let output = child.output.clone();
    let errors = child.errors.clone();
    let mut finished = std::pin::pin!(child.finish(timeout, context.stop));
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
    let errors = match errors {
        Some(errors) if !exit.is_success() => errors.lock().text(),
        _ => String::new(),
    };
    let output = output.lock().text();
    (report(&output, &errors, exit), exit)
}

pub fn report(output: &str, errors: &str, exit: Exit) -> Report {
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
    let mut parts = vec![output.trim_end(), errors.trim_end(), &note];
    parts.retain(|part| !part.is_empty());
    let text = parts.join("\n");
    match exit {
        _ if exit.is_success() => Report::new(Status::Ok, text),
        Exit::Stopped => Report::interrupted(text).with_summary(exit.to_string()),
        _ => Report::failed(text).with_summary(exit.to_string()),
    }
}
