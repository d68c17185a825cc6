//! Finds a tool call that a weaker model has written into its answer, where nothing runs it.

use serde_json::Value;

use crate::text::span;

const MARKS: [&str; 6] = [
    "<tool_call>",
    "<function=",
    "[TOOL_CALLS]",
    "<|python_tag|>",
    "<invoke name=",
    "<｜tool▁call",
];
/// Each try may read the rest of the answer, so a long one must not get a try for every brace.
const MAX_BRACES_TRIED: usize = 200;
/// A call names its tool at once, so a name that comes later than this is a part of the prose.
const MAX_WORDS_AFTER_MARK: usize = 20;

pub const NOTE: &str = "[Your last answer had a tool call written as text, so nothing ran. Make it as a real tool call.]";
pub const WARNING: &str =
    "the model wrote a tool call as text, so nothing ran; it is asked to make a real one";
pub const FAILURE: &str = "the model wrote a tool call as text again, so the task is not done. Check the \
     server's tool support (--jinja, for llama-server), or choose another model";

/// How sure it is that an answer was meant as a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Finding {
    /// It has the form of one, but the user may have asked for just such a text.
    Likely,
    /// It also names one of the tools.
    Certain,
}

/// What is quoted as code is mostly being talked about, and counts only if it names a tool or is the
/// whole answer.
pub fn find(answer: &str, is_tool: impl Fn(&str) -> bool) -> Option<Finding> {
    let parts = Vec::from_iter(answer.trim().split("```"));
    let is_one_block = matches!(parts[..], ["", _, ""]);
    let judge = |name: &str| {
        if is_tool(name) {
            Finding::Certain
        } else {
            Finding::Likely
        }
    };
    let mut findings = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        let is_block = index % 2 == 1;
        let text = match part.split_once('\n') {
            Some((_language, code)) if is_block => code,
            _ => part,
        };
        if text.trim().starts_with("*** Begin Patch") && (is_one_block || parts.len() == 1) {
            findings.push(Finding::Likely);
        }
        if is_block {
            let name = serde_json::from_str(text)
                .ok()
                .and_then(|value| called_by(&value));
            findings.extend(
                name.map(|name| judge(&name))
                    .filter(|&found| is_one_block || found == Finding::Certain),
            );
        } else {
            findings.extend(bare_call(text).map(|name| judge(&name)));
            findings.extend(words_after_mark(text).map(judge));
        }
    }
    findings.into_iter().max()
}

/// The first few words after a mark such as `<tool_call>`, one of which is the tool's name.
fn words_after_mark(text: &str) -> impl Iterator<Item = &str> {
    let mut prose = text.split('`').step_by(2);
    let rest = prose.find_map(|text| MARKS.iter().find_map(|mark| Some(text.split_once(mark)?.1)));
    let words = rest
        .into_iter()
        .flat_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_'));
    words.take(MAX_WORDS_AFTER_MARK)
}

/// The tool of the first call that stands in this text as JSON, outside any quotes for code.
fn bare_call(mut text: &str) -> Option<String> {
    for _ in 0..MAX_BRACES_TRIED {
        text = span(text, text.find(['{', '`'])?..);
        if let Some(quoted) = text.strip_prefix('`') {
            text = quoted.split_once('`').map_or(quoted, |(_, rest)| rest);
            continue;
        }
        let value = serde_json::Deserializer::from_str(text).into_iter().next();
        if let Some(name) = value.and_then(|value| called_by(&value.ok()?)) {
            return Some(name);
        }
        text = span(text, 1..);
    }
    None
}

fn called_by(value: &Value) -> Option<String> {
    let value = value.get(0).unwrap_or(value);
    let value = value.get("function").unwrap_or(value);
    let has_arguments = !value["arguments"].is_null() || value["parameters"].is_object();
    value["name"]
        .as_str()
        .filter(|_| has_arguments)
        .map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_in_prose_counts_and_a_quoted_one_only_if_it_names_a_tool() {
        let (likely, certain) = (Some(Finding::Likely), Some(Finding::Certain));
        for (answer, expected) in [
            ("Looking.<tool_call>{}</tool_call>", likely),
            ("<function=jobs>", certain),
            (r#" {"name":"a","arguments":{}}"#, likely),
            ("```\n*** Begin Patch\n```", likely),
            ("Like so:\n```\n<tool_call>{}\n```", None),
            ("It emits `<tool_call>` tags.", None),
            (
                r#"I will {now} see `a`. {"name":"jobs","arguments":{"b":"`"}} Then on."#,
                certain,
            ),
            (
                r#"First: [{"function": {"name":"jobs","arguments":"{}"}}]"#,
                certain,
            ),
            (r#"Send `{"name":"jobs","arguments":{}}` to it."#, None),
            (
                "So:\n```json\n{\"name\":\"jobs\",\"arguments\":{}}\n```\nI wait.",
                certain,
            ),
            (
                "See the jobs page:\n```json\n{\"name\":\"a\",\"parameters\":{}}\n```",
                None,
            ),
            (r#"The record is {"name":"jobs"}."#, None),
        ] {
            assert_eq!(find(answer, |name| name == "jobs"), expected, "{answer}");
        }
    }
}
