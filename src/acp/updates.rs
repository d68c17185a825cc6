//! Between the agent's terms and the protocol's.

use clap::ValueEnum;
use serde_json::{Value, json};

use crate::agent::{Answer, Event, Question, Topic};
use crate::config::Mode;
use crate::conversation::effect::{Effect, FileChange};
use crate::conversation::{Attachment, CallId, Content, Image, Outcome, Prompt, Status, Step, TodoState, paired};

fn chunk(kind: &str, text: &str) -> Value {
    json!({ "sessionUpdate": kind, "content": { "type": "text", "text": text } })
}

fn text(text: &str) -> Value {
    json!({ "type": "content", "content": { "type": "text", "text": text } })
}

pub fn modes(current: Mode) -> Value {
    let all = Mode::value_variants()
        .iter()
        .map(|mode| json!({ "id": mode.name(), "name": mode.name(), "description": mode.promise() }));
    json!({ "currentModeId": current.name(), "availableModes": all.collect::<Value>() })
}

pub fn prompt(blocks: &Value) -> Prompt {
    let (mut prompt, string) = (Prompt::default(), |value: &Value| value.as_str().unwrap_or_default().to_owned());
    for block in blocks.as_array().into_iter().flatten() {
        match block["type"].as_str().unwrap_or_default() {
            "text" => prompt.text += &string(&block["text"]),
            "image" => prompt
                .images
                .push(Image { media_type: string(&block["mimeType"]), data: string(&block["data"]).into() }),
            "resource" => prompt.attachments.push(Attachment {
                label: string(&block["resource"]["uri"]),
                text: string(&block["resource"]["text"]),
                seen: None,
            }),
            _ => {
                let file = url::Url::parse(&string(&block["uri"])).ok().and_then(|url| url.to_file_path().ok());
                prompt.text += &file.map_or_else(|| string(&block["uri"]), |path| format!(" @\"{}\" ", path.display()));
            }
        }
    }
    prompt
}

pub fn answer(question: Question, outcome: &Value) {
    let answer = match (outcome["optionId"].as_str(), &question.topic) {
        (Some(chosen), Topic::Choice(choice)) if choice.choices.iter().any(|offered| offered == chosen) => {
            Answer::Words(chosen.into())
        }
        (Some("yes"), _) => Answer::Yes,
        (Some("always"), _) => Answer::Always,
        _ => Answer::No,
    };
    question.answer(answer);
}

fn diff(change: &FileChange) -> Value {
    let (path, old) = (change.location.real.to_string_lossy(), change.before.is_some().then(|| change.diff.old.text()));
    json!({ "type": "diff", "path": path, "oldText": old, "newText": change.diff.new.text() })
}

#[derive(Default)]
pub struct Updates {
    /// The calls that have been announced and have no result yet.
    open: Vec<CallId>,
    /// Goes with the next result.
    written: Option<Value>,
}

impl Updates {
    pub fn of(&mut self, event: &Event) -> Vec<Value> {
        let aside = |text: &str| vec![chunk("agent_message_chunk", &format!("\n\n> {text}\n\n"))];
        match event {
            Event::Opened { history, .. } => paired(history).flat_map(|step| self.replay(&step)).collect(),
            Event::Text(text) => vec![chunk("agent_message_chunk", text)],
            Event::Reasoning(text) => vec![chunk("agent_thought_chunk", text)],
            Event::Call { id, name, subject } => vec![self.call(id, name, subject)],
            Event::Output(id, lines) => vec![
                json!({ "sessionUpdate": "tool_call_update", "toolCallId": id, "status": "in_progress", "content": [text(lines)] }),
            ],
            Event::Written(id, change) => {
                self.written = Some(diff(change));
                let locations = json!([{ "path": change.location.real.to_string_lossy() }]);
                vec![json!({ "sessionUpdate": "tool_call_update", "toolCallId": id, "locations": locations })]
            }
            Event::Message(message) => message.outcome().map(|outcome| self.outcome(outcome)).unwrap_or_default(),
            Event::Void => self
                .open
                .drain(..)
                .map(|id| json!({ "sessionUpdate": "tool_call_update", "toolCallId": id, "status": "failed" }))
                .collect(),
            Event::Retry { message, .. } => aside(&format!("Trying again: {message}")),
            Event::Notice(message) | Event::Warning(message) | Event::Unsaved(Some(message)) => aside(message),
            Event::Configured(ui_config) => {
                let commands =
                    ui_config.commands.iter().map(|(name, help)| json!({ "name": name, "description": help }));
                vec![
                    json!({ "sessionUpdate": "available_commands_update", "availableCommands": commands.collect::<Value>() }),
                ]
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
        let said = reply.parts.iter().map(|part| match &part.content {
            Content::Text(text) => chunk("agent_message_chunk", text),
            Content::Reasoning(text) => chunk("agent_thought_chunk", text),
            Content::Call(call) => self.call(&call.id, &call.name, &call.likely_subject()),
        });
        let said: Vec<_> = said.collect();
        said.into_iter().chain(outcomes.iter().flat_map(|outcome| self.outcome(outcome))).collect()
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
        let is_new = !self.open.contains(id);
        self.open.extend(is_new.then(|| id.clone()));
        let title = format!("{name} {}", crate::text::excerpt(subject, 200));
        json!({ "sessionUpdate": if is_new { "tool_call" } else { "tool_call_update" }, "toolCallId": id, "title": title.trim_end(), "kind": kind })
    }

    fn outcome(&mut self, Outcome { call, report, .. }: &Outcome) -> Vec<Value> {
        self.open.retain(|open| open != call);
        let shown = if report.for_screen.patch.is_empty() {
            report.for_model.output.clone()
        } else {
            format!("````diff\n{}````", report.for_screen.patch)
        };
        let status = if report.status == Status::Ok { "completed" } else { "failed" };
        let state = |state| {
            ["pending", "in_progress", "completed"]
                [[TodoState::Open, TodoState::Doing].iter().position(|known| *known == state).unwrap_or(2)]
        };
        let plan = report.for_screen.todos.as_ref().map(|todos| {
            let entries = todos
                .iter()
                .map(|todo| json!({ "content": todo.text, "priority": "medium", "status": state(todo.state) }));
            json!({ "sessionUpdate": "plan", "entries": entries.collect::<Value>() })
        });
        let content = [self.written.take().unwrap_or_else(|| text(&shown))];
        let end =
            json!({ "sessionUpdate": "tool_call_update", "toolCallId": call, "status": status, "content": content });
        std::iter::once(end).chain(plan).collect()
    }

    /// `None` for a question that an editor cannot put.
    pub fn permission(question: &Question) -> Option<Value> {
        let option = |id: &str, name: &str, kind: &str| json!({ "optionId": id, "name": name, "kind": kind });
        let mut options = vec![option("yes", "Approve", "allow_once")];
        let mut content: Vec<_> =
            question.reasons.iter().map(|reason| text(&format!("Asking because {reason}."))).collect();
        match &question.topic {
            Topic::Pick(_) => return None,
            Topic::GoOn => {}
            Topic::Choice(choice) => {
                content.push(text(&choice.question));
                options = choice.choices.iter().map(|offered| option(offered, offered, "allow_once")).collect();
            }
            Topic::Effect { effect, always, .. } => {
                options.extend(always.iter().map(|rule| option("always", &format!("Always: {rule}"), "allow_always")));
                content.push(match effect {
                    Effect::Write(change) => diff(change),
                    other => text(&format!("{}\n````\n{}\n````", other.question(), other.detail())),
                });
            }
        }
        options.push(option("no", "Reject", "reject_once"));
        let call = question.call.clone().unwrap_or_else(CallId::random);
        Some(json!({ "toolCall": { "toolCallId": call, "content": content }, "options": options }))
    }
}
