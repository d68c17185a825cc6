//! Puts the agent's questions to the editor as requests for permission.

use agent_client_protocol_schema::v1::PermissionOptionKind::{AllowAlways, AllowOnce, RejectOnce};
use agent_client_protocol_schema::v1::{PermissionOption, ToolCallContent};

use super::content::diffs;
use crate::agent::{Answer, Question, Topic};
use crate::effect::Effect;
use crate::text::excerpt;

/// What the editor shows of a question.
pub struct Permission {
    /// This is for a question that belongs to no call.
    pub title: String,
    pub content: Vec<ToolCallContent>,
    pub options: Vec<PermissionOption>,
}

/// Returns `None` for a question that an editor cannot put.
pub fn of(question: &Question) -> Option<Permission> {
    let mut options = vec![PermissionOption::new("yes", "Approve", AllowOnce)];
    let mut content: Vec<ToolCallContent> = question
        .reasons
        .iter()
        .map(|reason| format!("Asking because {reason}.").into())
        .collect();
    let title = match &question.topic {
        Topic::Pick(_) | Topic::Commit(_) => return None,
        Topic::GoOn => "Go on with this turn?".into(),
        Topic::Hosts { hosts, command } => {
            let (question, detail) = Topic::about_hosts(hosts, command);
            content.push(format!("{question}\n````\n{detail}\n````").into());
            options.extend([
                PermissionOption::new("always", "Always in this project", AllowAlways),
                PermissionOption::new("everywhere", "Always in every project", AllowAlways),
            ]);
            question.into()
        }
        Topic::Choice(choice) => {
            content.push(choice.question.as_str().into());
            options = choice
                .choices
                .iter()
                .map(|offered| PermissionOption::new(choice_id(offered), offered, AllowOnce))
                .collect();
            excerpt(&choice.question, 200)
        }
        Topic::Effect {
            effect,
            is_in_stage,
            always,
            errors,
            ..
        } => {
            content.extend(
                crate::lock(errors)
                    .iter()
                    .map(|error| format!("New error at {error}").into()),
            );
            if let Some(rule) = always {
                options.push(PermissionOption::new(
                    "always",
                    format!("Always: {rule}"),
                    AllowAlways,
                ));
            }
            if effect.has_narrow_way() {
                options.push(PermissionOption::new(
                    "outside",
                    "Run outside the sandbox",
                    AllowOnce,
                ));
            }
            match effect {
                Effect::Change(changes) => content.extend(diffs(changes)),
                other => content.push(
                    format!(
                        "{}\n````\n{}\n````",
                        other.question(),
                        Topic::about_effect(other, *is_in_stage)
                    )
                    .into(),
                ),
            }
            effect.question().into()
        }
    };
    let no = match &question.topic {
        // The protocol's questions have only buttons.
        Topic::Choice(choice) if choice.is_open => "Skip, and answer in my next message",
        _ => "Reject",
    };
    options.push(PermissionOption::new("no", no, RejectOnce));
    Some(Permission {
        title,
        content,
        options,
    })
}

/// A choice may be "no", which alone is the id of the option that skips the question.
fn choice_id(text: &str) -> String {
    format!("choice: {text}")
}

pub fn answer(topic: &Topic, chosen: &str) -> Answer {
    if let Topic::Choice(choice) = topic
        && let Some(offered) = choice
            .choices
            .iter()
            .find(|offered| choice_id(offered) == chosen)
    {
        return Answer::Words(offered.clone());
    }
    match chosen {
        "yes" => Answer::Yes,
        "always" => Answer::Always,
        "everywhere" => Answer::Everywhere,
        "outside" => Answer::Outside,
        _ => Answer::No,
    }
}
