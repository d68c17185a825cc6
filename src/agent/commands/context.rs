//! Implements `/context` and `/compact`.

use crate::agent::env::Environment;
use crate::agent::exec::Worker;
use crate::agent::protocol::{Ending, Frontend};
use crate::agent::state::{Budget, ContextUsage, SessionState, Transcript};
use crate::agent::turn::compaction::Compactor;
use crate::conversation::Usage;

pub fn describe(
    transcript: &Transcript,
    env: &Environment,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let provider = env.setup().require_provider()?;
    let usage = ContextUsage::of(transcript.session(), &env.setup(), &provider);
    frontend.notify(usage.describe(provider.facts().context_window));
    Ok(())
}

pub async fn compact(
    focus: &str,
    transcript: &mut Transcript,
    session: &SessionState,
    env: &Environment,
    frontend: &Frontend,
    budget: &Budget,
) -> Result<(), Ending> {
    let setup = env.setup();
    let project = session.worktrees.project().clone();
    let compactor = Compactor {
        setup: &setup,
        provider: &setup.require_provider()?,
        worker: &Worker::new(project, frontend.clone(), session, &env.hub),
        budget,
    };
    let mut wasted = Usage::default();
    let summarised = compactor.summarise(transcript, focus, &mut wasted).await;
    transcript.record_spent(wasted, frontend).await;
    let Some(shortening) = summarised? else {
        frontend.notify("There is too little to compact.");
        return Ok(());
    };
    if let Some(refusal) = shortening.refusal {
        transcript
            .record_spent(shortening.message.usage(), frontend)
            .await;
        return Err(Ending::Failed(format!(
            "nothing was compacted, because {}",
            refusal.message
        )));
    }
    compactor
        .record(vec![shortening.message], shortening.loss, transcript)
        .await;
    Ok(())
}
