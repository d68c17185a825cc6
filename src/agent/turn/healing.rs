//! Takes out of a request what the provider has refused, so that one bad item does not fail every
//! later one.

use crate::agent::state::Transcript;
use crate::config::ModelFacts;
use crate::conversation::Step;
use crate::provider::{Provider, ProviderError, Remedy};
use crate::text::tokens;

/// No model's window is too small for a shorter conversation.
const LARGE_BYTES: usize = 30_000;

/// Returns a warning for the user if the request has changed, and so is worth another try.
pub fn heal(
    error: &ProviderError,
    provider: &Provider,
    transcript: &mut Transcript,
) -> Option<String> {
    let why = error.message.trim_end_matches('.');
    if error.blames_output_limit
        && let Some(limit) = provider.lower_output_limit()
    {
        return Some(format!(
            "answers are now limited to {} tokens, because {why}",
            tokens(limit)
        ));
    }
    match error.remedy {
        Remedy::DropSignatures if transcript.drop_signatures() => Some(format!(
            "the model's earlier reasoning is left out, because {why}"
        )),
        Remedy::DropImages if provider.facts().images != Some(false) => {
            provider.learn(ModelFacts {
                images: Some(false),
                ..ModelFacts::default()
            });
            Some(format!(
                "images are left out, because {why}. Choose another model to use them"
            ))
        }
        Remedy::DropEarlierImages if transcript.drop_images() => {
            Some(format!("the images so far are left out, because {why}"))
        }
        Remedy::DropEffort if provider.effort().is_some() => {
            provider.learn(ModelFacts {
                efforts: Some(Vec::new()),
                ..ModelFacts::default()
            });
            Some(format!("the effort is left out, because {why}"))
        }
        Remedy::AddNamespaces if provider.add_namespaces() => Some(format!(
            "earlier calls now name their namespaces, because {why}"
        )),
        _ => None,
    }
}

/// Whether the conversation is large, and this model has answered a shorter form of it since the
/// last compaction.
pub fn may_be_too_long(transcript: &Transcript, provider: &Provider) -> bool {
    let window = transcript.window();
    let name = provider.model().name();
    let is_its_answer =
        |step: &Step<'_>| matches!(step, Step::Model(reply, _) if reply.model == name);
    window.bytes() >= LARGE_BYTES
        && window
            .steps
            .iter()
            .skip(window.intact_from)
            .any(is_its_answer)
}
