//! Implements `/context` and `/compact`.

use crate::agent::env::Environment;
use crate::agent::protocol::{Ending, Frontend};
use crate::agent::state::{ContextUsage, Scope, Transcript};
use crate::agent::turn::compaction;

pub fn describe(
    transcript: &Transcript,
    env: &Environment,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let provider = env.provider()?;
    let usage = ContextUsage::of(transcript.session(), &env.setup(), &provider);
    frontend.notify(usage.describe(provider.facts().context_window));
    Ok(())
}

pub async fn compact(
    focus: &str,
    transcript: &mut Transcript,
    scope: &Scope<'_>,
) -> Result<(), Ending> {
    if !compaction::summarise(transcript, &scope.env.provider()?, focus, scope).await? {
        scope.frontend.notify("There is too little to compact.");
    }
    Ok(())
}
