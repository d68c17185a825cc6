//! Puts a server's question to the user, one field of its form at a time.

use serde_json::{Map, Value, json};
use tokio::sync::oneshot;

use crate::effect::Choice;
use crate::text::excerpt;

const LEAVE_OUT: &str = "Leave this out";
/// A choice is answered by one digit, and one is kept for leaving the field out.
const MAX_CHOICES: usize = 8;

/// The person for whom a call runs.
pub struct User<'a> {
    pub show_progress: &'a dyn Fn(String),
    /// If they give no answer, the sender is dropped.
    pub ask: &'a dyn Fn(Choice, oneshot::Sender<String>),
}

impl User<'_> {
    /// Returns the protocol's result for this request.
    pub async fn answer(&self, server: &str, request: &Value) -> Value {
        let message = excerpt(request["message"].as_str().unwrap_or_default(), 1000);
        let heading = format!("The MCP server {server} asks: {message}");
        let result = match request["url"].as_str() {
            Some(url) => {
                let question =
                    format!("{heading}\nIt wants you to open this in your browser: {url}");
                self.confirm(question, "I have opened it")
                    .await
                    .map(|()| json!({ "action": "accept" }))
            }
            None => self
                .fill_in(&heading, &request["requestedSchema"])
                .await
                .map(|content| json!({ "action": "accept", "content": content })),
        };
        result.unwrap_or_else(|| json!({ "action": "decline" }))
    }

    async fn fill_in(&self, heading: &str, form: &Value) -> Option<Map<String, Value>> {
        let fields = form["properties"].as_object().cloned().unwrap_or_default();
        if fields.is_empty() {
            self.confirm(heading.into(), "Yes").await?;
        }
        let mut content = Map::new();
        for (name, field) in fields {
            let is_required = form["required"]
                .as_array()
                .is_some_and(|required| required.contains(&json!(name)));
            let mut choice = choice_for(heading, &name, &field, is_required);
            loop {
                let answer = self.choose(choice.clone()).await?;
                if answer == LEAVE_OUT && !is_required {
                    break;
                }
                if let Some(value) =
                    value_of(&answer, &field).filter(|value| is_within_bounds(value, &field))
                {
                    content.insert(name, value);
                    break;
                }
                choice = choice_for(
                    &format!("\"{}\" does not fit. {heading}", excerpt(&answer, 40)),
                    &name,
                    &field,
                    is_required,
                );
            }
        }
        Some(content)
    }

    async fn confirm(&self, question: String, yes: &str) -> Option<()> {
        self.choose(Choice {
            question,
            choices: vec![yes.into()],
            is_open: false,
        })
        .await
        .map(drop)
    }

    async fn choose(&self, choice: Choice) -> Option<String> {
        let (reply, answer) = oneshot::channel();
        (self.ask)(choice, reply);
        answer.await.ok()
    }
}

fn choice_for(heading: &str, name: &str, field: &Value, is_required: bool) -> Choice {
    let mut question = format!("{heading}\n{}", field["title"].as_str().unwrap_or(name));
    if let Some(description) = field["description"].as_str() {
        question += &format!(": {}", excerpt(description, 300));
    }
    for (key, words) in [
        ("minimum", "at least"),
        ("maximum", "at most"),
        ("default", "usually"),
    ] {
        if let Some(value) = field.get(key) {
            question += &format!(" ({words} {})", excerpt(&value.to_string(), 40));
        }
    }
    let mut choices: Vec<String> = options(field).into_iter().map(|(label, _)| label).collect();
    let must_be_typed = field["type"] == "array" || choices.len() > MAX_CHOICES;
    if must_be_typed {
        let how_many = if field["type"] == "array" {
            "any, with commas between them,"
        } else {
            "one"
        };
        question += &format!("\nType {how_many} of: {}", choices.join(", "));
        choices.clear();
    }
    let is_open = choices.is_empty();
    if !is_required {
        choices.push(LEAVE_OUT.into());
    }
    Choice {
        question,
        choices,
        is_open,
    }
}

/// The values that a field can have, each with its label. There are none if it takes any.
fn options(field: &Value) -> Vec<(String, Value)> {
    if field["type"] == "boolean" {
        return vec![("Yes".into(), true.into()), ("No".into(), false.into())];
    }
    let field = field.get("items").unwrap_or(field);
    let list = |key: &str| field[key].as_array().cloned().unwrap_or_default();
    let plain = list("enum")
        .into_iter()
        .enumerate()
        .map(|(place, value)| (field["enumNames"][place].clone(), value));
    let titled = [list("oneOf"), list("anyOf")]
        .concat()
        .into_iter()
        .map(|option| (option["title"].clone(), option["const"].clone()));
    plain
        .chain(titled)
        .filter_map(|(label, value)| Some((label.as_str().or(value.as_str())?.to_owned(), value)))
        .collect()
}

fn value_of(answer: &str, field: &Value) -> Option<Value> {
    let options = options(field);
    let option = |answer: &str| {
        options
            .iter()
            .find(|(label, _)| label.eq_ignore_ascii_case(answer.trim()))
            .map(|(_, value)| value.clone())
    };
    match field["type"].as_str() {
        Some("array") => answer.split(',').map(option).collect(),
        _ if !options.is_empty() => option(answer),
        Some("integer") => answer.trim().parse::<i64>().ok().map(Value::from),
        Some("number") => answer
            .trim()
            .parse::<serde_json::Number>()
            .ok()
            .map(Value::from),
        _ => Some(answer.into()),
    }
}

/// Whether a number, or the length of a text or a list, is one that the field takes.
fn is_within_bounds(value: &Value, field: &Value) -> bool {
    let (measure, least, most) = match value {
        Value::Number(number) => (number.as_f64().unwrap_or_default(), "minimum", "maximum"),
        Value::String(text) => (text.chars().count() as f64, "minLength", "maxLength"),
        Value::Array(items) => (items.len() as f64, "minItems", "maxItems"),
        _ => return true,
    };
    field[least].as_f64().is_none_or(|bound| measure >= bound)
        && field[most].as_f64().is_none_or(|bound| measure <= bound)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fields_bounds_hold() {
        let field = json!({ "minimum": 1, "maximum": 5, "maxLength": 2, "minItems": 1 });
        for (value, expected) in [
            (json!(5), true),
            (json!(99), false),
            (json!(0), false),
            (json!("éé"), true),
            (json!("abc"), false),
            (json!([]), false),
        ] {
            assert_eq!(is_within_bounds(&value, &field), expected, "{value}");
        }
    }

    #[test]
    fn an_answer_becomes_a_value_of_its_fields_type() {
        let titled = json!({ "type": "string", "oneOf": [{ "const": "r", "title": "Red" }] });
        let several = json!({ "type": "array", "items": { "enum": ["a", "b"] } });
        for (answer, field, expected) in [
            ("No", json!({ "type": "boolean" }), Some(json!(false))),
            (" 3", json!({ "type": "integer" }), Some(json!(3))),
            ("3.5", json!({ "type": "integer" }), None),
            ("3.5", json!({ "type": "number" }), Some(json!(3.5))),
            ("red", titled.clone(), Some(json!("r"))),
            ("blue", titled, None),
            (
                "Red",
                json!({ "enum": ["r"], "enumNames": ["Red"] }),
                Some(json!("r")),
            ),
            ("b, a", several.clone(), Some(json!(["b", "a"]))),
            ("a, c", several, None),
        ] {
            assert_eq!(value_of(answer, &field), expected, "{answer}");
        }
    }
}
