//! The one retry layer.

use std::time::Duration;

use super::Event;
use crate::config::Limits;
use crate::provider::{ProviderError, Remedy};

const FIRST_WAIT: Duration = Duration::from_millis(500);

/// The attempts that have failed since the last good answer.
#[derive(Default)]
pub struct Retries(u32);

pub struct Retry {
    pub wait: Duration,
    pub event: Event,
}

impl Retries {
    /// The next attempt, or the message to give up with.
    pub fn after(&mut self, failure: ProviderError, limits: &Limits) -> Result<Retry, String> {
        let longest = limits.longest_retry_wait();
        let wait = match failure.remedy {
            Remedy::None | Remedy::Key | Remedy::DropSignatures | Remedy::DropImages => return Err(failure.message),
            Remedy::Shorten(_) => {
                return Err(failure
                    .advise("Compacting cannot make it fit: send less, use /new, or choose a larger model.")
                    .message);
            }
            Remedy::Retry(_) if self.0 >= limits.retries => {
                return Err(failure
                    .advise(&format!("Gave up after {}.", crate::text::count(self.0 as usize + 1, "attempt")))
                    .message);
            }
            Remedy::Retry(Some(asked)) if asked > longest => {
                let (asked, longest) = (asked.as_secs(), longest.as_secs());
                let advice = format!(
                    "It asks for a wait of {asked} s, over limits.longest_retry_wait_seconds ({longest}): try later."
                );
                return Err(failure.advise(&advice).message);
            }
            Remedy::Retry(Some(asked)) => asked,
            // Jitter keeps instances that failed together from coming back together.
            Remedy::Retry(None) => {
                (FIRST_WAIT * (1 << self.0.min(6))).mul_f64(1.0 + fastrand::f64() / 4.0).min(longest)
            }
        };
        self.0 += 1;
        tracing::warn!(failure.message, attempt = self.0, "retrying");
        Ok(Retry { wait, event: Event::Retry { message: failure.message, attempt: self.0, of: limits.retries, wait } })
    }
}
