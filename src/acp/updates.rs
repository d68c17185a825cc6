//! Turns the agent's events into the protocol's session updates.

use std::path::PathBuf;

use agent_client_protocol_schema::v1::{
    AvailableCommand, AvailableCommandsUpdate, ContentChunk, Plan, PlanEntry, PlanEntryPriority,
    PlanEntryStatus, SessionUpdate, ToolCall, ToolCallContent, ToolCallLocation, ToolCallStatus,
    ToolCallUpdate, ToolCallUpdateFields, ToolKind,
};

use super::content::{blocks, diffs, sendable, shown_diff};
use crate::agent::{CustomCommand, Event, SlashCommands};
use crate::conversation::{CallId, Content, Outcome, Status, Step, Todo, TodoState, paired};
use crate::text::excerpt;
use crate::tools::EXECUTE_COMMAND;

/// The subject of these tools is the path that they work on.
const HAVE_PATH: [&str; 4] = ["read_file", "list_files", "write_to_file", "edit_file"];

/// What one session's updates depend on of the events before.
pub struct Updates {
    root: PathBuf,
    /// The calls that have been announced and have no result yet.
    open_calls: Vec<CallId>,
    /// The diffs of what was just written, which go with the next result.
    written: Option<Vec<ToolCallContent>>,
}

impl Updates {
    pub fn new(root: PathBuf) -> Self {
        Self {
            root,
            open_calls: Vec::new(),
            written: None,
        }
    }

    pub fn of(&mut self, event: &Event) -> Vec<SessionUpdate> {
        let fields = ToolCallUpdateFields::new;
        match event {
            Event::Opened { history, .. } => paired(history)
                .flat_map(|step| self.replay(&step))
                .collect(),
            Event::Text(text) => vec![SessionUpdate::AgentMessageChunk(chunk(text))],
            Event::Reasoning(text) => vec![SessionUpdate::AgentThoughtChunk(chunk(text))],
            Event::Call { id, name, subject } => vec![self.call(id, name, subject)],
            Event::Output(id, lines) => vec![call_update(
                id,
                fields()
                    .status(ToolCallStatus::InProgress)
                    .content(vec![lines.as_str().into()]),
            )],
            Event::Written(id, changes) => {
                self.written = Some(diffs(changes));
                let places = changes
                    .files()
                    .iter()
                    .map(|file| ToolCallLocation::new(sendable(file.location.in_project())));
                vec![call_update(
                    id,
                    fields().locations(places.collect::<Vec<_>>()),
                )]
            }
            Event::Message(message) => message
                .outcome()
                .map(|outcome| self.outcome(outcome))
                .unwrap_or_default(),
            Event::CheckRunEnded(id, has_passed) => {
                self.open_calls.retain(|open| open != id);
                vec![call_ended(id, *has_passed)]
            }
            Event::Checked(report) if !report.runs.is_empty() => vec![remark(&report.headline())],
            Event::Discard => self
                .open_calls
                .drain(..)
                .map(|id| call_ended(&id, false))
                .collect(),
            Event::Changes { title, files } => {
                let content = files
                    .iter()
                    .map(|file| shown_diff(file, &self.root.join(&file.path), true))
                    .collect();
                let call = ToolCall::new(CallId::random().to_string(), title)
                    .status(ToolCallStatus::Completed);
                vec![SessionUpdate::ToolCall(call.content(content))]
            }
            Event::Retry { message, .. } => vec![remark(&format!("Trying again: {message}"))],
            Event::Notice(message) | Event::Warning(message) | Event::Unsaved(Some(message)) => {
                vec![remark(message)]
            }
            Event::Configured(config) => {
                vec![SessionUpdate::AvailableCommandsUpdate(
                    AvailableCommandsUpdate::new(available_commands(&config.commands)),
                )]
            }
            _ => Vec::new(),
        }
    }

    fn replay(&mut self, step: &Step<'_>) -> Vec<SessionUpdate> {
        let (reply, outcomes) = match step {
            Step::User(prompt) => {
                return blocks(prompt)
                    .into_iter()
                    .map(|block| SessionUpdate::UserMessageChunk(ContentChunk::new(block)))
                    .collect();
            }
            Step::Note(_) => return Vec::new(),
            Step::Model(reply, outcomes) => (reply, outcomes),
        };
        let mut updates = Vec::new();
        for part in &reply.parts {
            updates.push(match &part.content {
                Content::Text(text) => SessionUpdate::AgentMessageChunk(chunk(text)),
                Content::Reasoning(text) => SessionUpdate::AgentThoughtChunk(chunk(text)),
                Content::Call(call) => self.call(&call.id, &call.name, &call.likely_subject()),
            });
        }
        for outcome in outcomes {
            updates.extend(self.outcome(outcome));
        }
        updates
    }

    fn call(&mut self, id: &CallId, name: &str, subject: &str) -> SessionUpdate {
        let title = format!("{name} {}", excerpt(subject, 200))
            .trim_end()
            .to_owned();
        let mut places = Vec::new();
        if HAVE_PATH.contains(&name) && !subject.is_empty() {
            places.push(ToolCallLocation::new(sendable(&self.root.join(subject))));
        }
        if self.open_calls.contains(id) {
            return call_update(
                id,
                ToolCallUpdateFields::new()
                    .title(title)
                    .kind(kind_of(name))
                    .locations(places),
            );
        }
        self.open_calls.push(id.clone());
        SessionUpdate::ToolCall(
            ToolCall::new(id.to_string(), title)
                .kind(kind_of(name))
                .locations(places),
        )
    }

    fn outcome(&mut self, Outcome { call, report, .. }: &Outcome) -> Vec<SessionUpdate> {
        self.open_calls.retain(|open| open != call);
        let content = match self.written.take() {
            Some(diffs) => diffs,
            None if report.for_screen.patch.is_empty() => {
                vec![report.for_model.output.as_str().into()]
            }
            None => vec![format!("````diff\n{}````", report.for_screen.patch).into()],
        };
        let mut updates = vec![call_update(
            call,
            ToolCallUpdateFields::new()
                .status(status(report.status == Status::Ok))
                .content(content),
        )];
        if let Some(todos) = &report.for_screen.todos {
            updates.push(SessionUpdate::Plan(Plan::new(
                todos.iter().map(plan_entry).collect(),
            )));
        }
        updates
    }
}

fn kind_of(tool: &str) -> ToolKind {
    match tool {
        "read_file" => ToolKind::Read,
        "write_to_file" | "edit_file" | "apply_patch" => ToolKind::Edit,
        "list_files" | "search_files" => ToolKind::Search,
        EXECUTE_COMMAND | "check" => ToolKind::Execute,
        "fetch_url" | "web_search" => ToolKind::Fetch,
        _ => ToolKind::Other,
    }
}

fn chunk(text: &str) -> ContentChunk {
    ContentChunk::new(text.into())
}

/// Not every editor has a place for redraft's own words, so they are quoted in the answer.
pub fn remark(text: &str) -> SessionUpdate {
    SessionUpdate::AgentMessageChunk(chunk(&format!(
        "\n\n> {}\n\n",
        text.replace('\n', "  \n> ")
    )))
}

fn call_update(id: &CallId, fields: ToolCallUpdateFields) -> SessionUpdate {
    SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id.to_string(), fields))
}

pub fn call_ended(id: &CallId, has_succeeded: bool) -> SessionUpdate {
    call_update(
        id,
        ToolCallUpdateFields::new().status(status(has_succeeded)),
    )
}

fn status(has_succeeded: bool) -> ToolCallStatus {
    if has_succeeded {
        ToolCallStatus::Completed
    } else {
        ToolCallStatus::Failed
    }
}

fn plan_entry(todo: &Todo) -> PlanEntry {
    let status = match todo.state {
        TodoState::Open => PlanEntryStatus::Pending,
        TodoState::Doing => PlanEntryStatus::InProgress,
        TodoState::Done => PlanEntryStatus::Completed,
    };
    PlanEntry::new(&todo.text, PlanEntryPriority::Medium, status)
}

fn available_commands(custom: &[CustomCommand]) -> Vec<AvailableCommand> {
    let commands = SlashCommands::in_editor(custom).list().into_iter();
    commands
        .map(|(name, help)| AvailableCommand::new(name, help))
        .collect()
}
