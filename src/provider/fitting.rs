//! Fits a request to what its model takes.

use serde_json::Value;

use super::request::Request;
use crate::config::{Effort, ModelFacts};
use crate::conversation::window::BYTES_PER_TOKEN;

/// Routers reserve credit for all that is asked for, and no answer needs more than this.
const USUAL_OUTPUT_TOKENS: u64 = 64_000;
pub const MIN_OUTPUT_TOKENS: u64 = 1024;

/// The nearest effort that the model takes, and the lower of two that are as near. Returns `None`
/// for a model that takes none.
pub fn effort(wanted: Effort, facts: &ModelFacts) -> Option<Effort> {
    let Some(taken) = &facts.efforts else {
        return Some(wanted);
    };
    // Someone who asks for a little reasoning does not want none.
    let rank = |effort: &Effort| {
        (
            *effort == Effort::None && wanted != Effort::None,
            (*effort as u8).abs_diff(wanted as u8),
            *effort,
        )
    };
    taken.iter().copied().min_by_key(rank)
}

/// The output limit of a model for which the user has set none.
pub fn usual_output(facts: &ModelFacts) -> Option<u64> {
    let quarter = facts.context_window.map_or(u64::MAX, |window| window / 4);
    Some(facts.max_output?.min(quarter).min(USUAL_OUTPUT_TOKENS))
}

/// Many servers refuse a request whose input and output limit together pass the window.
pub fn output_beside(request: &Request<'_>, limit: u64, window: Option<u64>) -> u64 {
    let tool_bytes = serde_json::to_string(request.tools).map_or(0, |tools| tools.len());
    let input = request.window.tokens(request.system.len() + tool_bytes)
        + (request.window.reasoning_bytes() / BYTES_PER_TOKEN) as u64;
    let left = window.map_or(u64::MAX, |window| {
        window.saturating_sub(input.saturating_add(input / 10))
    });
    limit.min(left.max(MIN_OUTPUT_TOKENS)).max(1)
}

/// Puts the user's own fields into a request. Tables are merged, and all else is replaced.
pub fn add_fields(body: &mut Value, fields: &serde_json::Map<String, Value>) {
    for (name, value) in fields {
        match (&mut body[name], value) {
            (known @ Value::Object(_), Value::Object(inner)) => add_fields(known, inner),
            (place, _) => *place = value.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_effort_goes_to_the_nearest_and_none_never_costs_more_than_low() {
        use Effort::*;
        for (taken, wanted, sent) in [
            (&[Low, Medium, High][..], None, Some(Low)),
            (&[Low, Medium, High], Max, Some(High)),
            (&[None, Low, High], Medium, Some(Low)),
            (&[None, High, Max], Minimal, Some(High)),
            (&[None, High, Max], None, Some(None)),
            (&[], High, Option::None),
        ] {
            let facts = ModelFacts {
                efforts: Some(taken.into()),
                ..ModelFacts::default()
            };
            assert_eq!(effort(wanted, &facts), sent, "{wanted:?} of {taken:?}");
        }
    }
}
