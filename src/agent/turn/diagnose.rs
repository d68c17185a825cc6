//! Notices a local server that cuts the prompt without saying so.

use crate::agent::env::Setup;
use crate::agent::protocol::Frontend;
use crate::agent::state::{ContextUsage, Transcript};
use crate::config::Api;
use crate::conversation::Reply;
use crate::provider::Provider;

/// Warns, once in a session, if the server counted far fewer tokens for this reply than it was
/// sent.
pub fn warn_if_prompt_was_cut(
    reply: &Reply,
    transcript: &Transcript,
    setup: &Setup,
    provider: &Provider,
    frontend: &Frontend,
) {
    // Ollama is told to refuse instead, and leaves cached tokens out of its count. Images cannot be
    // estimated.
    if provider.model().api == Api::Ollama || transcript.window().has_images() {
        return;
    }
    let estimated = ContextUsage::of(transcript.session(), setup, provider).estimated_tokens();
    let counted = reply.usage.input_tokens;
    // An estimate is rough, but not by half.
    let was_cut = estimated > 3000 && counted > 0 && counted < estimated / 2;
    if was_cut && frontend.is_first_warning_of("a cut prompt") {
        frontend.warn(format!(
            "the server counted {counted} of about {estimated} tokens, so it seems to cut the \
             prompt. Raise its context size, or set context_window to match"
        ));
    }
}
