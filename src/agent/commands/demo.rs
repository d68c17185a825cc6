//! Plays the demo's one prompt.

use super::prompt;
use crate::agent::input::Mentions;
use crate::agent::protocol::Ending;
use crate::agent::state::{Scope, Transcript};
use crate::conversation::Prompt;

/// This does nothing outside the demo, or once it has been played.
pub async fn play(transcript: &mut Transcript, scope: &Scope<'_>) -> Result<(), Ending> {
    match &scope.env.demo {
        Some(demo) if transcript.recent().is_empty() => {
            prompt::run(
                Prompt::new(&demo.prompt),
                Mentions::Ignore,
                transcript,
                scope,
            )
            .await
        }
        _ => Ok(()),
    }
}
