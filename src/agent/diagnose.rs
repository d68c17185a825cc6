//! Notices what goes wrong with weaker models and local servers, which say nothing of it themselves.

const CALL_MARKS: [&str; 6] =
    ["<tool_call>", "<function=", "[TOOL_CALLS]", "<|python_tag|>", "<invoke name=", "<｜tool▁call"];

pub const NUDGE: &str =
    "[Your last answer had a tool call written as text, so nothing ran. Make it as a real tool call.]";

/// One that is quoted as code is only being talked about.
pub fn has_call_as_text(answer: &str) -> bool {
    let prose = answer.split("```").step_by(2).flat_map(|outside| outside.split('`').step_by(2));
    let is_bare_call = || {
        let value = serde_json::from_str::<serde_json::Value>(answer.trim()).unwrap_or_default();
        value["name"].is_string() && (value["arguments"].is_object() || value["parameters"].is_object())
    };
    prose.into_iter().any(|text| CALL_MARKS.iter().any(|mark| text.contains(mark))) || is_bare_call()
}

/// An estimate is rough, but not by half.
pub fn prompt_was_cut(estimated: u64, counted: u64) -> bool {
    estimated > 3000 && counted > 0 && counted < estimated / 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_in_prose_counts_and_a_quoted_one_does_not() {
        assert!(
            has_call_as_text("Looking.<tool_call>{}</tool_call>")
                && has_call_as_text(r#" {"name":"a","arguments":{}}"#)
        );
        assert!(
            !has_call_as_text("Like so:\n```\n<tool_call>{}\n```") && !has_call_as_text("It emits `<tool_call>` tags.")
        );
    }
}
