//! Counts what one command has spent, and keeps it within `--max-requests` and `--max-cost`.

use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::agent::env::Launch;
use crate::agent::protocol::Ending;
use crate::conversation::Usage;
use crate::lock;

/// One command's spending. Its attempts, its sub-agents, its summaries and its failed requests all spend from it.
pub struct Budget(Mutex<Spending>);

/// The limits, and what has been spent so far. A turn that is handed over stores this.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Spending {
    max_requests: Option<u32>,
    max_cost: Option<f64>,
    requests: u32,
    usage: Usage,
    /// An answer has come whose cost is not known.
    is_incomplete: bool,
}

impl Budget {
    pub fn new(launch: &Launch) -> Self {
        Self(Mutex::new(Spending {
            max_requests: launch.max_requests,
            max_cost: launch.max_cost,
            ..Spending::default()
        }))
    }

    pub fn spending(&self) -> Spending {
        lock(&self.0).clone()
    }

    /// Goes on from where another process has left off, under its limits.
    pub fn take_over(&self, spending: Spending) {
        *lock(&self.0) = spending;
    }

    pub fn usage(&self) -> Usage {
        lock(&self.0).usage
    }

    pub fn limits_cost(&self) -> bool {
        lock(&self.0).max_cost.is_some()
    }

    /// A request is counted beforehand, so that requests made side by side cannot pass the cap
    /// together.
    pub fn take_request(&self) -> Result<(), Ending> {
        self.check_cost()?;
        let mut spent = lock(&self.0);
        if let Some(cap) = spent.max_requests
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
        let spent = lock(&self.0);
        let Some(cap) = spent.max_cost else {
            return Ok(());
        };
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
        lock(&self.0).usage += usage;
    }

    /// Pays for an answer that ended properly, and so can be expected to have its usage.
    pub fn pay_for_whole_answer(&self, usage: Usage) {
        self.pay(usage);
        lock(&self.0).is_incomplete |= usage.cost_usd.is_none() || usage.input_tokens == 0;
    }
}
