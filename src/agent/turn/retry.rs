//! Implements the one retry layer. It decides whether a failed attempt is made again, and after how
//! long.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::agent::protocol::{Ending, Event, Frontend};
use crate::config::Limits;
use crate::provider::{ProviderError, Remedy};
use crate::text::count;

const FIRST_WAIT: Duration = Duration::from_millis(500);
const MAX_DOUBLINGS: u32 = 6;
/// Most rate limits count by the minute, so the usual four retries outlast one.
const RATE_LIMIT_WAITS: [Duration; 4] = [
    Duration::from_secs(1),
    Duration::from_secs(5),
    Duration::from_secs(20),
    Duration::from_secs(40),
];

/// Plans count by the week at most. A shorter wait would have a faulty server asked without end.
const LIMIT_WAITS: RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_hours(8 * 24);

/// Counts the attempts that have failed since the last good answer.
#[derive(Default)]
pub struct Retries(u32);

/// An attempt that is to be made after a wait.
pub struct Retry {
    pub wait: Duration,
    /// Why the one before it failed.
    message: String,
    attempt: u32,
    of: u32,
}

impl Retries {
    /// Returns the next attempt, or the error to give up with.
    pub fn after(&mut self, error: ProviderError, limits: &Limits) -> Result<Retry, ProviderError> {
        let longest = limits.longest_retry_wait();
        let wait = match error.remedy {
            Remedy::None
            | Remedy::Unknown
            | Remedy::Key
            | Remedy::DropSignatures
            | Remedy::DropEffort
            | Remedy::AddNamespaces
            | Remedy::DropImages
            | Remedy::DropEarlierImages => {
                return Err(error);
            }
            Remedy::Shorten(_) => return Err(cannot_fit(error)),
            Remedy::Retry(_) | Remedy::SlowDown if self.0 >= limits.retries => {
                return Err(error.advise(&format!(
                    "Gave up after {}.",
                    count(self.0 as usize + 1, "attempt")
                )));
            }
            Remedy::Retry(Some(asked)) if asked > longest => {
                return Err(error.advise(&format!(
                    "It asks for a wait of {} s, over limits.longest_retry_wait_seconds ({}): try \
                     later.",
                    asked.as_secs(),
                    longest.as_secs()
                )));
            }
            Remedy::Retry(Some(asked)) => asked,
            Remedy::Retry(None) => {
                with_jitter(FIRST_WAIT * 2_u32.pow(self.0.min(MAX_DOUBLINGS))).min(longest)
            }
            Remedy::SlowDown => {
                with_jitter(RATE_LIMIT_WAITS[(self.0 as usize).min(RATE_LIMIT_WAITS.len() - 1)])
                    .min(longest)
            }
        };
        self.0 += 1;
        tracing::warn!(error.message, attempt = self.0, "retrying");
        Ok(Retry {
            wait,
            message: error.message,
            attempt: self.0,
            of: limits.retries,
        })
    }
}

impl Retry {
    /// Returns the attempt that follows the end of a usage limit, if the provider has named that.
    pub fn after_limit(error: &ProviderError) -> Option<Self> {
        Some(Self {
            wait: error
                .limit_ends_in
                .filter(|wait| LIMIT_WAITS.contains(wait))?,
            message: error.message.clone(),
            attempt: 1,
            of: 1,
        })
    }

    /// Tells the user of the attempt, and waits until it is due.
    pub async fn wait_out(self, frontend: &Frontend) -> Result<(), Ending> {
        let Self {
            wait,
            message,
            attempt,
            of,
        } = self;
        frontend.emit(Event::Retry {
            message,
            attempt,
            of,
            wait,
        });
        frontend.unless_stopped(tokio::time::sleep(wait)).await
    }
}

/// Jitter keeps instances that failed together from coming back together.
fn with_jitter(wait: Duration) -> Duration {
    wait.mul_f64(1.0 + fastrand::f64() / 4.0)
}

/// The error for a conversation that is too long whatever is done.
pub fn cannot_fit(error: ProviderError) -> ProviderError {
    error.advise("Compacting cannot make it fit: send less, use /new, or choose a larger model.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_retries_of_a_rate_limit_outlast_a_minute() {
        let error = ProviderError {
            remedy: Remedy::SlowDown,
            ..ProviderError::fatal("")
        };
        let mut retries = Retries::default();
        let waits = std::iter::from_fn(|| {
            Some(retries.after(error.clone(), &Limits::default()).ok()?.wait)
        });
        assert!((61..120).contains(&waits.sum::<Duration>().as_secs()));
    }
}
