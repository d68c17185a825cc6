//! Turns the agent's events into the protocol's session updates.

use serde_json::{Value, json};

use super::content::{diffs, text};
use crate::agent::Event;
use crate::conversation::{CallId, Content, Outcome, Status, Step, Todo, TodoState, paired};
use crate::text::excerpt;

/// What one session's updates depend on of the events before.
#[derive(Default)]
pub struct Updates {
    /// The calls that have been announced and have no result yet.
    open_calls: Vec<CallId>,
    /// The diffs of what was just written, which go with the next result.
    written: Option<Vec<Value>>,
}

impl Updates {
    pub fn of(&mut self, event: &Event) -> Vec<Value> {
        match event {
            Event::Opened { history, .. } => paired(history)
                .flat_map(|step| self.replay(&step))
                .collect(),
            Event::Text(text) => vec![chunk("agent_message_chunk", text)],
            Event::Reasoning(text) => vec![chunk("agent_thought_chunk", text)],
            Event::Call { id, name, subject } => vec![self.call(id, name, subject)],
            Event::Output(id, lines) => {
                vec![call_update(
                    id,
                    json!({ "status": "in_progress", "content": [text(lines)] }),
                )]
            }
            Event::Written(id, changes) => {
                self.written = Some(diffs(changes));
                let paths = changes
                    .files()
                    .iter()
                    .map(|file| json!({ "path": file.location.real().to_string_lossy() }));
                vec![call_update(
                    id,
                    json!({ "locations": paths.collect::<Value>() }),
                )]
            }
            Event::Message(message) => message
                .outcome()
                .map(|outcome| self.outcome(outcome))
                .unwrap_or_default(),
            Event::Discard => self
                .open_calls
                .drain(..)
                .map(|id| call_update(&id, json!({ "status": "failed" })))
                .collect(),
            Event::Retry { message, .. } => vec![remark(&format!("Trying again: {message}"))],
            Event::Notice(message) | Event::Warning(message) | Event::Unsaved(Some(message)) => {
                vec![remark(message)]
            }
            Event::Configured(config) => {
                let commands: Value = config
                    .commands
                    .iter()
                    .map(|(name, help)| json!({ "name": name, "description": help }))
                    .collect();
                vec![json!({
                    "sessionUpdate": "available_commands_update",
                    "availableCommands": commands,
                })]
            }
            _ => Vec::new(),
        }
    }

    fn replay(&mut self, step: &Step<'_>) -> Vec<Value> {
        let (reply, outcomes) = match step {
            Step::User(prompt) => return vec![chunk("user_message_chunk", &prompt.text)],
            Step::Note(_) => return Vec::new(),
            Step::Model(reply, outcomes) => (reply, outcomes),
        };
        let mut updates = Vec::new();
        for part in &reply.parts {
            updates.push(match &part.content {
                Content::Text(text) => chunk("agent_message_chunk", text),
                Content::Reasoning(text) => chunk("agent_thought_chunk", text),
                Content::Call(call) => self.call(&call.id, &call.name, &call.likely_subject()),
            });
        }
        for outcome in outcomes {
            updates.extend(self.outcome(outcome));
        }
        updates
    }

    fn call(&mut self, id: &CallId, name: &str, subject: &str) -> Value {
        let kind = match name {
            "read_file" => "read",
            "write_to_file" | "edit_file" => "edit",
            "list_files" | "search_files" => "search",
            "execute_command" => "execute",
            "fetch_url" => "fetch",
            _ => "other",
        };
        let title = format!("{name} {}", excerpt(subject, 200));
        let mut update = call_update(id, json!({ "title": title.trim_end(), "kind": kind }));
        if !self.open_calls.contains(id) {
            self.open_calls.push(id.clone());
            update["sessionUpdate"] = "tool_call".into();
        }
        update
    }

    fn outcome(&mut self, Outcome { call, report, .. }: &Outcome) -> Vec<Value> {
        self.open_calls.retain(|open| open != call);
        let status = if report.status == Status::Ok {
            "completed"
        } else {
            "failed"
        };
        let content = match self.written.take() {
            Some(diffs) => diffs,
            None if report.for_screen.patch.is_empty() => vec![text(&report.for_model.output)],
            None => vec![text(&format!("````diff\n{}````", report.for_screen.patch))],
        };
        let mut updates = vec![call_update(
            call,
            json!({ "status": status, "content": content }),
        )];
        if let Some(todos) = &report.for_screen.todos {
            updates.push(json!({
                "sessionUpdate": "plan",
                "entries": todos.iter().map(plan_entry).collect::<Value>(),
            }));
        }
        updates
    }
}

fn chunk(kind: &str, text: &str) -> Value {
    json!({ "sessionUpdate": kind, "content": { "type": "text", "text": text } })
}

/// The protocol has no place for redraft's own words, so they are quoted in the answer.
fn remark(text: &str) -> Value {
    chunk("agent_message_chunk", &format!("\n\n> {text}\n\n"))
}

fn call_update(id: &CallId, mut fields: Value) -> Value {
    fields["sessionUpdate"] = "tool_call_update".into();
    fields["toolCallId"] = json!(id);
    fields
}

fn plan_entry(todo: &Todo) -> Value {
    let status = match todo.state {
        TodoState::Open => "pending",
        TodoState::Doing => "in_progress",
        TodoState::Done => "completed",
    };
    json!({ "content": todo.text, "priority": "medium", "status": status })
}
