//! Passes an attempt's events on to the user, marked with its number.

use tokio_util::sync::CancellationToken;

use crate::agent::protocol::{Event, Frontend, SharedAnswers};

/// `has_begun` is cancelled when the attempt's first request has been answered in any way.
pub fn relay(
    number: usize,
    user: &Frontend,
    answers: &SharedAnswers,
    has_begun: CancellationToken,
) -> Frontend {
    let passed_on = user.clone();
    user.for_attempt(number, answers).with_sink(move |event| {
        if event.ends_wait_for_model() {
            has_begun.cancel();
        }
        match event {
            Event::Ask(_)
            | Event::QuestionChanged
            | Event::QuestionWithdrawn
            | Event::Unsaved(_) => passed_on.emit(event),
            // Most warnings are about the project, and so come from every attempt.
            Event::Warning(text) => {
                if passed_on.is_first_warning_of(&format!("attempts: {text}")) {
                    passed_on.emit(Event::Warning(format!("attempt {number}: {text}")));
                }
            }
            event => passed_on.emit(Event::InAttempt(number, Box::new(event))),
        }
    })
}
