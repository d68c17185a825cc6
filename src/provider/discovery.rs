//! Finds out which models can be used here, with or without a configuration.

use std::collections::HashSet;
use std::time::Duration;

use futures_util::future::join_all;

use super::{Provider, ProviderError};
use crate::config::{Catalogue, Folders, ModelChoice, ModelFacts, Quirk, Settings};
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
    /// The variable for the key that its provider lacks, if it lacks one.
    pub missing_key: Option<String>,
}

impl Offer {
    pub fn detail(&self) -> String {
        let facts = self.facts.to_string();
        let remark = match &self.missing_key {
            _ if self.served => return facts,
            Some(variable) => format!("needs {variable}"),
            None => "not listed by its provider".into(),
        };
        if facts.is_empty() {
            remark
        } else {
            format!("{remark} · {facts}")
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
pub fn by_key(settings: &Settings, folders: &Folders) -> Option<(String, String)> {
    servers(settings, folders)
        .filter(ModelChoice::has_key)
        .find_map(|server| {
            let reason = match &server.settings.api_key_env {
                _ if server.is_signed_in() => "you are signed in to it".into(),
                Some(variable) if crate::config::variable(variable).is_some() => {
                    format!("{variable} is set")
                }
                _ => "it has a key".into(),
            };
            Some((
                format!("{}/{}", server.provider, server.settings.default_model?),
                reason,
            ))
        })
}

/// Picks a model by asking the servers that usually run on this machine, and gives the reason.
pub async fn by_local_server(settings: &Settings, folders: &Folders) -> Option<(String, String)> {
    for Listing { choice, models } in
        list_all(settings, folders, |choice| is_loopback(&choice.base_url)).await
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
pub async fn offers(settings: &Settings, folders: &Folders, use_now: Option<&str>) -> Offers {
    let wanted = |choice: &ModelChoice| {
        settings.providers.contains_key(&choice.provider)
            || choice.has_key()
            || use_now == Some(&choice.provider)
    };
    // A cloud has no list that a key can read.
    let worth_asking = |choice: &ModelChoice| {
        choice.cloud.is_none()
            && (wanted(choice) || (use_now.is_none() && is_loopback(&choice.base_url)))
    };
    let catalogue = Catalogue::load(folders);
    let mut offers = Offers::default();
    let mut names = HashSet::new();
    let mut add =
        |models: &mut Vec<Offer>, server: &ModelChoice, id: &str, listed: Option<ModelFacts>| {
            let model = settings.choose_model_of(server.clone(), id, &catalogue);
            if names.insert(model.name()) {
                let served = listed.is_some();
                let lacks_key = !model.has_key() && !is_loopback(&model.base_url);
                models.push(Offer {
                    missing_key: model.settings.api_key_env.clone().filter(|_| lacks_key),
                    name: model.name(),
                    facts: model
                        .facts
                        .or(listed.unwrap_or_default())
                        .or(model.catalogued),
                    served,
                });
            }
        };
    for Listing { choice, models } in list_all(settings, folders, worth_asking).await {
        match models {
            Ok(models) => {
                for (id, facts) in models {
                    add(&mut offers.models, &choice, &id, Some(facts));
                }
            }
            Err(why) if wanted(&choice) => offers.problems.push(format!(
                "{} did not list its models: {why}",
                choice.provider
            )),
            Err(_) => {}
        }
    }
    for server in servers(settings, folders) {
        let configured = settings
            .models
            .keys()
            .filter_map(|name| name.strip_prefix(&server.provider)?.strip_prefix('/'));
        // Resellers repeat the makers' models, so theirs are shown only to those who use them.
        let is_shown = wanted(&server) || (server.cloud.is_none() && !server.has(Quirk::Router));
        for id in configured.chain(catalogue.ids_of(&server.provider).filter(|_| is_shown)) {
            add(&mut offers.models, &server, id, None);
        }
    }
    offers
        .models
        .sort_by_key(|offer| !offer.served && offer.missing_key.is_some());
    offers
}

/// Every provider whose settings are complete.
fn servers<'a>(
    settings: &'a Settings,
    folders: &'a Folders,
) -> impl Iterator<Item = ModelChoice> + 'a {
    settings
        .provider_names()
        .into_iter()
        .filter_map(|name| settings.choose_provider(name, folders).ok())
}

async fn list_all(
    settings: &Settings,
    folders: &Folders,
    wanted: impl Fn(&ModelChoice) -> bool,
) -> Vec<Listing> {
    join_all(
        servers(settings, folders)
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
