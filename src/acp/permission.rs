//! Puts the agent's questions to the editor as requests for permission.

use serde_json::{Value, json};

use super::content::{diffs, text};
use crate::agent::{Answer, Question, Topic};
use crate::conversation::CallId;
use crate::effect::Effect;

/// Returns `None` for a question that an editor cannot put.
pub fn request(question: &Question) -> Option<Value> {
    let option =
        |id: &str, name: &str, kind: &str| json!({ "optionId": id, "name": name, "kind": kind });
    let mut options = vec![option("yes", "Approve", "allow_once")];
    let mut content: Vec<_> = question
        .reasons
        .iter()
        .map(|reason| text(&format!("Asking because {reason}.")))
        .collect();
    match &question.topic {
        Topic::Pick(_) => return None,
        Topic::GoOn => {}
        Topic::Choice(choice) => {
            content.push(text(&choice.question));
            options = choice
                .choices
                .iter()
                .map(|offered| option(offered, offered, "allow_once"))
                .collect();
        }
        Topic::Effect { effect, always, .. } => {
            if let Some(rule) = always {
                options.push(option("always", &format!("Always: {rule}"), "allow_always"));
            }
            if effect.has_narrow_way() {
                options.push(option("outside", "Run outside the sandbox", "allow_once"));
            }
            match effect {
                Effect::Change(changes) => content.extend(diffs(changes)),
                other => content.push(text(&format!(
                    "{}\n````\n{}\n````",
                    other.question(),
                    other.detail()
                ))),
            }
        }
    }
    options.push(option("no", "Reject", "reject_once"));
    let call = question.call.clone().unwrap_or_else(CallId::random);
    Some(json!({ "toolCall": { "toolCallId": call, "content": content }, "options": options }))
}

pub fn answer(question: Question, outcome: &Value) {
    let answer = match (outcome["optionId"].as_str(), &question.topic) {
        (Some(chosen), Topic::Choice(choice))
            if choice.choices.iter().any(|offered| offered == chosen) =>
        {
            Answer::Words(chosen.into())
        }
        (Some("yes"), _) => Answer::Yes,
        (Some("always"), _) => Answer::Always,
        (Some("outside"), _) => Answer::Outside,
        _ => Answer::No,
    };
    question.answer(answer);
}
