//! Finds out which models can be used here, with or without a configuration.

use std::path::Path;
use std::time::Duration;

use futures_util::future::join_all;

use super::{Provider, ProviderError};
use crate::config::{CATALOGUE, ModelChoice, ModelFacts, Settings};
use crate::net::is_loopback;

const LOCAL_WAIT: Duration = Duration::from_secs(1);
const REMOTE_WAIT: Duration = Duration::from_secs(10);

/// An offer is a model that the user could choose.
pub struct Offer {
    /// The name has the form `PROVIDER/MODEL`.
    pub name: String,
    pub facts: ModelFacts,
    /// This is true if a server lists the model, and false if only the catalogue does.
    pub served: bool,
}

impl Offer {
    pub fn detail(&self) -> String {
        let facts = self.facts.to_string();
        if self.served {
            facts
        } else if facts.is_empty() {
            "catalogue only".into()
        } else {
            format!("{facts} · catalogue only")
        }
    }
}

/// This holds the models that were found, and a message for each provider that could not be asked.
#[derive(Default)]
pub struct Offers {
    pub models: Vec<Offer>,
    pub problems: Vec<String>,
}

/// This says why a provider gave no list of its models.
#[derive(Debug, thiserror::Error)]
enum ListingError {
    #[error("no answer in {} s", .0.as_secs())]
    TimedOut(Duration),
    #[error("{}", .0.message)]
    Failed(ProviderError),
}

/// A listing is one provider's answer when it is asked for its models.
struct Listing {
    choice: ModelChoice,
    models: Result<Vec<(String, ModelFacts)>, ListingError>,
}

/// Picks the default model of the first provider that has a key, and gives the reason. Nothing is
/// sent anywhere.
pub fn by_key(settings: &Settings) -> Option<(String, String)> {
    for name in settings.provider_names() {
        let Some(provider) = settings
            .provider(name)
            .filter(|provider| provider.has_key())
        else {
            continue;
        };
        let Some(model) = provider.default_model else {
            continue;
        };
        let reason = match provider.api_key_env {
            Some(variable) if crate::config::variable(&variable).is_some() => {
                format!("{variable} is set")
            }
            _ => "it has a key".into(),
        };
        return Some((format!("{name}/{model}"), reason));
    }
    None
}

/// Picks a model by asking the servers that usually run on this machine, and gives the reason.
pub async fn by_local_server(settings: &Settings) -> Option<(String, String)> {
    for Listing { choice, models } in
        list_all(settings, |choice| is_loopback(&choice.base_url)).await
    {
        if let Ok(models) = models
            && let Some((id, _)) = models.first()
        {
            let reason = format!(
                "a server answers at {}",
                choice.base_url.origin().ascii_serialization()
            );
            return Some((format!("{}/{id}", choice.provider), reason));
        }
    }
    None
}

/// Asks each provider that is configured or has a key. With none in `use_now`, local servers are
/// looked for too.
pub async fn offers(settings: &Settings, use_now: Option<&str>) -> Offers {
    let wanted = |choice: &ModelChoice| {
        settings.providers.contains_key(&choice.provider)
            || choice.settings.has_key()
            || use_now == Some(&choice.provider)
    };
    let worth_asking = |choice: &ModelChoice| {
        wanted(choice) || (use_now.is_none() && is_loopback(&choice.base_url))
    };
    let mut offers = Offers::default();
    for Listing { choice, models } in list_all(settings, worth_asking).await {
        match models {
            Ok(models) => {
                for (id, facts) in models {
                    offers.models.push(Offer {
                        name: format!("{}/{id}", choice.provider),
                        facts,
                        served: true,
                    });
                }
            }
            Err(why) if wanted(&choice) => offers.problems.push(format!(
                "{} did not list its models: {why}",
                choice.provider
            )),
            Err(_) => {}
        }
    }
    for name in settings.models.keys().chain(CATALOGUE.models.keys()) {
        if !offers.models.iter().any(|offer| offer.name == *name) {
            offers.models.push(Offer {
                name: name.clone(),
                facts: ModelFacts::default(),
                served: false,
            });
        }
    }
    for offer in &mut offers.models {
        let known = settings
            .choose_model(&offer.name, Path::new(""))
            .map(|choice| choice.facts)
            .unwrap_or_default();
        offer.facts = known.or(std::mem::take(&mut offer.facts));
    }
    offers
}

async fn list_all(settings: &Settings, wanted: impl Fn(&ModelChoice) -> bool) -> Vec<Listing> {
    let choices = settings
        .provider_names()
        .into_iter()
        .filter_map(|name| settings.choose_provider(name, Path::new("")).ok());
    join_all(
        choices
            .filter(|choice| wanted(choice))
            .map(|choice| list(settings, choice)),
    )
    .await
}

async fn list(settings: &Settings, choice: ModelChoice) -> Listing {
    let wait = if is_loopback(&choice.base_url) {
        LOCAL_WAIT
    } else {
        REMOTE_WAIT
    };
    let provider = Provider::new(choice.clone(), settings.limits, None);
    let models = match tokio::time::timeout(wait, provider.models()).await {
        Ok(answer) => answer.map_err(ListingError::Failed),
        Err(_) => Err(ListingError::TimedOut(wait)),
    };
    Listing { choice, models }
}
