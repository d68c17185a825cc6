//! Tools that speak to the user.

use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::parse;
use super::context::{Context, ToolError};
use super::tool::{Proposal, Tool, spec};
use crate::conversation::{Report, Todo, TodoState, ToolSpec};
use crate::effect::Choice;

const MAX_TODOS: usize = 50;
/// Each choice has a digit for its key.
const MAX_CHOICES: usize = 9;

/// The tool `set_todos`.
pub struct SetTodos;

/// The arguments of `set_todos`.
#[derive(Deserialize)]
struct TodoArguments {
    todos: Vec<Todo>,
}

impl Tool for SetTodos {
    fn spec(&self) -> ToolSpec {
        let todo = json!({
            "text": { "type": "string" },
            "state": { "type": "string", "enum": ["open", "doing", "done"] },
        });
        let todos = json!({
            "type": "array",
            "items": { "type": "object", "properties": todo, "required": ["text", "state"] },
        });
        let description = "Show the user your plan for work of several steps. Send the whole list \
                           each time it changes.";
        spec(
            "set_todos",
            description,
            &["todos"],
            json!({ "todos": todos }),
        )
    }

    fn propose(&self, arguments: &Value, _: &Context) -> Result<Proposal, ToolError> {
        let TodoArguments { todos } = parse(arguments)?;
        if todos.len() > MAX_TODOS {
            return Err(ToolError::new(format!(
                "keep the list to {MAX_TODOS} items"
            )));
        }
        let done = format!(
            "{} of {} done",
            todos
                .iter()
                .filter(|todo| todo.state == TodoState::Done)
                .count(),
            todos.len()
        );
        let mut report = Report::ok(format!("The list is shown: {done}."), done);
        report.for_screen.todos = Some(todos);
        Ok(Proposal::from(report))
    }
}

/// The tool `ask_user`.
pub struct AskUser;

/// The arguments of `ask_user`.
#[derive(Deserialize)]
struct QuestionArguments {
    question: String,
    choices: Option<Vec<String>>,
}

impl Tool for AskUser {
    fn spec(&self) -> ToolSpec {
        let properties = json!({
            "question": { "type": "string" },
            "choices": { "type": "array", "items": { "type": "string" } },
        });
        let description =
            "Ask the user about a decision that is theirs and that the project cannot answer.";
        spec("ask_user", description, &["question"], properties)
    }

    fn subject(&self) -> &str {
        "question"
    }

    fn propose(&self, arguments: &Value, _: &Context) -> Result<Proposal, ToolError> {
        let QuestionArguments { question, choices } = parse(arguments)?;
        let choices = choices.unwrap_or_default();
        if choices.len() > MAX_CHOICES {
            return Err(ToolError::new(format!(
                "offer at most {MAX_CHOICES} choices"
            )));
        }
        Ok(Proposal::Question(Choice {
            question,
            choices,
            is_open: true,
        }))
    }
}
