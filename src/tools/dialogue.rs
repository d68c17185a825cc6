//! Tools that speak to the user.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Context, Proposal, Tool, ToolError};
use crate::conversation::effect::Choice;
use crate::conversation::{Report, Todo, TodoState, ToolSpec};

const MAX_TODOS: usize = 50;
/// Each has a digit for its key.
const MAX_CHOICES: usize = 9;

pub struct SetTodos;

#[derive(Deserialize)]
struct Todos {
    todos: Vec<Todo>,
}

impl Tool for SetTodos {
    fn spec(&self) -> ToolSpec {
        let todo =
            json!({ "text": { "type": "string" }, "state": { "type": "string", "enum": ["open", "doing", "done"] } });
        let todos = json!({ "type": "array", "items": { "type": "object", "properties": todo, "required": ["text", "state"] } });
        let description =
            "Show the user your plan for work of several steps. Send the whole list each time it changes.";
        super::spec("set_todos", description, &["todos"], json!({ "todos": todos }))
    }

    fn propose(&self, arguments: Value, _: &Context) -> Result<Proposal, ToolError> {
        let Todos { todos } = super::parse(arguments)?;
        if todos.len() > MAX_TODOS {
            return Err(ToolError::new(format!("keep the list to {MAX_TODOS} items")));
        }
        let done =
            format!("{} of {} done", todos.iter().filter(|todo| todo.state == TodoState::Done).count(), todos.len());
        let mut report = Report::ok(format!("The list is shown: {done}."), done);
        report.for_screen.todos = Some(todos);
        Ok(Proposal::from(report))
    }
}

pub struct AskUser;

#[derive(Deserialize)]
struct Question {
    question: String,
    choices: Option<Vec<String>>,
}

impl Tool for AskUser {
    fn spec(&self) -> ToolSpec {
        let properties =
            json!({ "question": { "type": "string" }, "choices": { "type": "array", "items": { "type": "string" } } });
        let description = "Ask the user about a decision that is theirs and that the project cannot answer.";
        super::spec("ask_user", description, &["question"], properties)
    }

    fn subject(&self) -> &str {
        "question"
    }

    fn propose(&self, arguments: Value, _: &Context) -> Result<Proposal, ToolError> {
        let Question { question, choices } = super::parse(arguments)?;
        match choices.unwrap_or_default() {
            choices if choices.len() > MAX_CHOICES => {
                Err(ToolError::new(format!("offer at most {MAX_CHOICES} choices")))
            }
            choices => Ok(Proposal::Question(Choice { question, choices })),
        }
    }
}
