//! Counts what one command has spent, and keeps it within `--max-requests` and `--max-cost`.

use std::sync::Mutex;

use crate::agent::env::Launch;
use crate::agent::protocol::Ending;
use crate::conversation::Usage;
use crate::lock;

/// One command's spending. Its sub-agents, its summaries and its failed attempts all spend from it.
pub struct Budget {
    max_requests: Option<u32>,
    max_cost: Option<f64>,
    spent: Mutex<Spent>,
}

/// What has been spent so far.
#[derive(Default)]
struct Spent {
    requests: u32,
    usage: Usage,
    /// An answer has come whose cost is not known.
    is_incomplete: bool,
}

impl Budget {
    pub fn new(launch: &Launch) -> Self {
        Self {
            max_requests: launch.max_requests,
            max_cost: launch.max_cost,
            spent: Mutex::default(),
        }
    }

    pub fn usage(&self) -> Usage {
        lock(&self.spent).usage
    }

    pub fn limits_cost(&self) -> bool {
        self.max_cost.is_some()
    }

    /// A request is counted beforehand, so that requests made side by side cannot pass the cap
    /// together.
    pub fn take_request(&self) -> Result<(), Ending> {
        self.check_cost()?;
        let mut spent = lock(&self.spent);
        if let Some(cap) = self.max_requests
            && spent.requests >= cap
        {
            return Err(Ending::Failed(format!(
                "stopped at --max-requests {cap}; go on with --continue"
            )));
        }
        spent.requests += 1;
        Ok(())
    }

    /// Fails if no further attempt may be made.
    pub fn check_cost(&self) -> Result<(), Ending> {
        let Some(cap) = self.max_cost else {
            return Ok(());
        };
        let spent = lock(&self.spent);
        if spent.is_incomplete {
            let why = "an answer came with no usage, or from a model with no price";
            return Err(Ending::Failed(format!(
                "stopped, because --max-cost cannot be kept: {why}"
            )));
        }
        if spent.usage.cost_usd.unwrap_or_default() >= cap {
            return Err(Ending::Failed(format!(
                "stopped at --max-cost {cap}; go on with --continue"
            )));
        }
        Ok(())
    }

    /// Pays for an attempt that may have ended before it reported its usage.
    pub fn pay(&self, usage: Usage) {
        lock(&self.spent).usage += usage;
    }

    /// Pays for an answer that ended properly, and so can be expected to have its usage.
    pub fn pay_for_whole_answer(&self, usage: Usage) {
        self.pay(usage);
        lock(&self.spent).is_incomplete |= usage.cost_usd.is_none() || usage.input_tokens == 0;
    }
}
