//! `--max-requests` and `--max-cost`. A turn and its sub-agents spend from one budget.

use std::sync::{Arc, Mutex, MutexGuard};

use super::{Ending, Launch};
use crate::conversation::Usage;

#[derive(Clone, Default)]
pub struct Budget(Arc<Mutex<Spent>>);

#[derive(Default)]
struct Spent {
    requests: u32,
    dollars: f64,
    /// An answer has come whose cost is not known.
    unpriced: bool,
}

impl Budget {
    /// Counted beforehand, so that requests made side by side cannot pass the cap together.
    pub fn take_request(&self, Launch { max_requests, max_cost, .. }: &Launch) -> Result<(), Ending> {
        let mut spent = self.spent();
        if max_cost.is_some() && spent.unpriced {
            let why = "an answer came with no usage, or from a model with no price";
            return Err(Ending::Failed(format!("stopped, because --max-cost cannot be kept: {why}")));
        }
        let requests = max_requests.filter(|&cap| spent.requests >= cap).map(|cap| format!("--max-requests {cap}"));
        let cost = max_cost.filter(|&cap| spent.dollars >= cap).map(|cap| format!("--max-cost {cap}"));
        spent.requests += 1;
        requests.or(cost).map_or(Ok(()), |cap| Err(Ending::Failed(format!("stopped at {cap}; go on with --continue"))))
    }

    /// Only an answer that `is_whole` can be expected to have its usage.
    pub fn pay(&self, usage: Usage, is_whole: bool) {
        let mut spent = self.spent();
        spent.dollars += usage.cost_usd.unwrap_or_default();
        spent.unpriced |= is_whole && (usage.cost_usd.is_none() || usage.input_tokens == 0);
    }

    fn spent(&self) -> MutexGuard<'_, Spent> {
        crate::lock(&self.0)
    }
}
