//! `redraft run`: one turn, with nobody to ask.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::agent::{Command, Ending, Event, Ready};
use crate::conversation::{Message, Outcome, Prompt, Status, Usage};
use crate::text::excerpt;
use crate::text::visible::visible;

pub fn run(agent: Ready, prompt: Prompt, json: bool) -> io::Result<Ending> {
    let (handle, (sender, events)) = (agent.handle(), mpsc::channel());
    agent.spawn(move |event| drop(sender.send(event)))?;
    handle.send(Command::Prompt(prompt));
    handle.send(Command::Quit);

    // Only a terminal gets text while it streams: a pipe could not take it back when the request is retried.
    let mut printer: Box<dyn Printer> =
        if json { Box::new(Json) } else { Box::new(Plain { live: io::stdout().is_terminal(), open_line: false }) };
    let mut summary =
        Summary { session: String::new(), ending: Ending::Interrupted, usage: Usage::default(), saved: true };
    let mut printed = Ok(());
    for event in events.iter().take_while(|event| !matches!(event, Event::Closed)) {
        summary.note(&event);
        printed = printed.and_then(|()| printer.event(&event)).inspect_err(|_| handle.stop());
    }
    match printed.and_then(|()| printer.end(&summary)) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(summary.ending),
        printed => printed.map(|()| summary.ending),
    }
}

struct Summary {
    session: String,
    ending: Ending,
    usage: Usage,
    saved: bool,
}

impl Summary {
    fn note(&mut self, event: &Event) {
        match event {
            Event::Opened { session, .. } => self.session = session.clone().unwrap_or_default(),
            Event::Unsaved(problem) => self.saved = problem.is_none(),
            Event::Ended { ending, usage } => (self.ending, self.usage) = (ending.clone(), *usage),
            _ => {}
        }
    }
}

trait Printer {
    fn event(&mut self, event: &Event) -> io::Result<()>;
    fn end(&mut self, summary: &Summary) -> io::Result<()>;
}

fn warning(event: &Event) -> Option<String> {
    match event {
        Event::Warning(message) => Some(message.clone()),
        Event::Unsaved(Some(why)) => Some(format!("the session is not saved, and saving is tried again: {why}")),
        _ => None,
    }
}

struct Json;

impl Json {
    fn line(value: &Value) -> io::Result<()> {
        io::stdout().lock().write_all(format!("{value}\n").as_bytes())
    }

    fn message(message: &Message) -> io::Result<()> {
        match message {
            Message::Assistant(reply) => {
                let text = reply.text();
                if !text.is_empty() {
                    Self::line(&json!({ "type": "text", "text": text }))?;
                }
                reply.calls().try_for_each(|call| {
                    Self::line(
                        &json!({ "type": "tool_call", "id": call.id, "name": call.name, "arguments": call.arguments }),
                    )
                })
            }
            Message::ToolResult(outcome) => {
                let Outcome { call, name, report, .. } = &**outcome;
                Self::line(
                    &json!({ "type": "tool_result", "id": call, "name": name, "status": report.status, "output": report.for_model.output }),
                )
            }
            _ => Ok(()),
        }
    }
}

impl Printer for Json {
    fn event(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::Message(message) => Self::message(message),
            Event::Retry { message, attempt, wait, .. } => Self::line(
                &json!({ "type": "retry", "message": message, "attempt": attempt, "wait_ms": wait.as_millis() }),
            ),
            Event::Notice(message) => Self::line(&json!({ "type": "notice", "message": message })),
            other => {
                warning(other).map_or(Ok(()), |message| Self::line(&json!({ "type": "warning", "message": message })))
            }
        }
    }

    fn end(&mut self, summary: &Summary) -> io::Result<()> {
        if let Ending::Failed(message) | Ending::Unusable(message) = &summary.ending {
            Self::line(&json!({ "type": "error", "message": message }))?;
        }
        Self::line(
            &json!({ "type": "done", "session": summary.session, "usage": summary.usage, "saved": summary.saved }),
        )
    }
}

/// The answer goes to standard output, and all else to standard error.
struct Plain {
    live: bool,
    open_line: bool,
}

impl Plain {
    fn text(&mut self, text: &str) -> io::Result<()> {
        self.open_line = text.chars().last().map_or(self.open_line, |last| last != '\n');
        let mut output = io::stdout().lock();
        output.write_all(visible(text).as_bytes()).and_then(|()| output.flush())
    }

    fn end_line(&mut self) -> io::Result<()> {
        if self.open_line { self.text("\n") } else { Ok(()) }
    }

    fn aside(&mut self, text: &str) -> io::Result<()> {
        self.end_line()?;
        // Losing the commentary is no reason to stop the work.
        let _ = writeln!(io::stderr(), "{}", visible(text));
        Ok(())
    }
}

impl Printer for Plain {
    fn event(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::Text(text) if self.live => self.text(text),
            Event::Message(message) => match &**message {
                Message::Assistant(reply) => {
                    self.text(&if self.live { String::new() } else { reply.text() }).and_then(|()| self.end_line())
                }
                Message::ToolResult(outcome) => {
                    let Outcome { name, subject, report, .. } = &**outcome;
                    let detail = if report.status == Status::Ok || !report.for_screen.summary.is_empty() {
                        &report.for_screen.summary
                    } else {
                        &report.for_model.output
                    };
                    self.aside(&format!(
                        "{} {name} {}  {}",
                        report.status.mark(),
                        excerpt(subject, 100),
                        excerpt(detail, 400)
                    ))
                }
                _ => Ok(()),
            },
            Event::Retry { message, attempt, of, wait } => {
                self.aside(&format!("retry {attempt} of {of} in {:.0?}: {message}", wait))
            }
            Event::Notice(message) => self.aside(message),
            other => warning(other).map_or(Ok(()), |message| self.aside(&format!("warning: {message}"))),
        }
    }

    fn end(&mut self, summary: &Summary) -> io::Result<()> {
        match &summary.ending {
            Ending::Failed(message) | Ending::Unusable(message) => self.aside(&format!("error: {message}")),
            _ if !summary.saved => self.aside("warning: saving never succeeded, so this turn cannot be resumed"),
            _ => self.end_line(),
        }
    }
}
