//! Notices a turn that goes in circles or runs long.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use crate::config::Limits;
use crate::conversation::{Message, Step, paired};

const SAME_IN_A_ROW: u32 = 3;

#[derive(Default)]
pub struct Guard {
    requests: u32,
    last: Option<u64>,
    repeats: u32,
}

impl Guard {
    /// Takes one answer with its results, and says why the user should be asked before the next request.
    pub fn check(&mut self, exchange: &[Arc<Message>], limits: &Limits) -> Option<String> {
        self.requests += 1;
        // An answer counts as a whole, so that a loop of two calls is caught as well.
        let mut hasher = DefaultHasher::new();
        for step in paired(exchange) {
            let Step::Model(reply, outcomes) = step else { continue };
            for (call, outcome) in reply.calls().zip(outcomes) {
                (&call.name, call.arguments.get(), &outcome.report.for_model.output).hash(&mut hasher);
            }
        }
        let this = hasher.finish();
        self.repeats = if self.last.replace(this) == Some(this) { self.repeats + 1 } else { 1 };
        if self.repeats >= SAME_IN_A_ROW {
            self.repeats = 0;
            return Some(format!(
                "the model has made the same call with the same result {SAME_IN_A_ROW} times running"
            ));
        }
        let reached = self.requests.is_multiple_of(limits.requests_per_turn());
        reached.then(|| format!("this turn has made {} requests (limits.requests_per_turn)", self.requests))
    }
}
