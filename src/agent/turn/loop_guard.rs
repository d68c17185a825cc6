//! Notices a turn that goes in circles or runs long.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use crate::config::Limits;
use crate::conversation::{Message, Step, paired};

const MAX_REPEATS: u32 = 3;

/// Counts a turn's requests, and how often the same calls have had the same results.
#[derive(Default)]
pub struct LoopGuard {
    requests: u32,
    last_hash: Option<u64>,
    repeats: u32,
}

impl LoopGuard {
    /// Takes one answer with its results. Returns why the user should be asked before the next
    /// request, if they should.
    pub fn check(&mut self, exchange: &[Arc<Message>], limits: &Limits) -> Option<String> {
        self.requests += 1;
        let hash = Some(hash_of(exchange));
        self.repeats = if self.last_hash == hash {
            self.repeats + 1
        } else {
            1
        };
        self.last_hash = hash;
        if self.repeats >= MAX_REPEATS {
            self.repeats = 0;
            return Some(format!(
                "the model has made the same call with the same result {MAX_REPEATS} times running"
            ));
        }
        if self.requests.is_multiple_of(limits.requests_per_turn()) {
            return Some(format!(
                "this turn has made {} requests (limits.requests_per_turn)",
                self.requests
            ));
        }
        None
    }
}

/// An answer counts as a whole, so that a loop of two calls is caught as well.
fn hash_of(exchange: &[Arc<Message>]) -> u64 {
    let mut hasher = DefaultHasher::new();
    for step in paired(exchange) {
        let Step::Model(reply, outcomes) = step else {
            continue;
        };
        for (call, outcome) in reply.calls().zip(outcomes) {
            (
                &call.name,
                call.arguments.get(),
                &outcome.report.for_model.output,
            )
                .hash(&mut hasher);
        }
    }
    hasher.finish()
}
