//! Finds out which models can be used here, with or without a configuration.

use std::collections::HashSet;
use std::time::Duration;

use futures_util::future::join_all;

use super::{ListedModel, Provider, ProviderError};
use crate::config::{Catalogue, Folders, ModelChoice, ModelFacts, Quirk, Settings};
use crate::net::is_loopback;
use crate::text::nearest;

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
    drawback: Option<&'static str>,
}

impl Offer {
    fn of(model: ModelChoice, listed: Option<ListedModel>) -> Self {
        let lacks_key = !model.has_key() && !is_loopback(&model.base_url);
        Self {
            name: model.name(),
            served: listed.is_some(),
            missing_key: model.settings.api_key_env.filter(|_| lacks_key),
            drawback: listed.as_ref().and_then(ListedModel::drawback),
            facts: model
                .facts
                .or(listed.unwrap_or_default().facts)
                .or(model.catalogued),
        }
    }

    pub fn detail(&self) -> String {
        let remark = match &self.missing_key {
            _ if self.served => self.drawback.map(String::from),
            Some(variable) => Some(format!("needs {variable}")),
            None => Some("not listed by its provider".into()),
        };
        self.facts.with_remark(remark.as_deref())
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
    models: Result<Vec<ListedModel>, ListingError>,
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

/// Picks a model by asking the servers that usually run on this machine, and gives the reason. It
/// never picks one that would send the user's code elsewhere.
pub async fn by_local_server(settings: &Settings, folders: &Folders) -> Option<(String, String)> {
    for Listing { choice, models } in
        list_all(settings, folders, |choice| is_loopback(&choice.base_url)).await
    {
        if let Ok(models) = models
            && let Some(ListedModel { id, .. }) = models
                .iter()
                .find(|model| !model.is_remote && !model.lacks_tools)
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
    // A cloud has no list that a key can read.
    let worth_asking = |choice: &ModelChoice| {
        choice.cloud.is_none()
            && (is_wanted(choice, settings, use_now)
                || (use_now.is_none() && is_loopback(&choice.base_url)))
    };
    let listings = list_all(settings, folders, worth_asking).await;
    offers_from(listings, settings, folders, use_now)
}

/// Gives the models of the configuration and the catalogue, and asks nobody.
pub fn known_offers(settings: &Settings, folders: &Folders, use_now: Option<&str>) -> Vec<Offer> {
    offers_from(Vec::new(), settings, folders, use_now).models
}

fn is_wanted(server: &ModelChoice, settings: &Settings, use_now: Option<&str>) -> bool {
    settings.providers.contains_key(&server.provider)
        || server.has_key()
        || use_now == Some(&server.provider)
}

fn offers_from(
    listings: Vec<Listing>,
    settings: &Settings,
    folders: &Folders,
    use_now: Option<&str>,
) -> Offers {
    let catalogue = Catalogue::load(folders);
    let model =
        |server: &ModelChoice, id: &str| settings.choose_model_of(server.clone(), id, &catalogue);
    let mut offers = Offers::default();
    for Listing { choice, models } in listings {
        match models {
            Ok(models) => {
                for listed in models {
                    offers
                        .models
                        .push(Offer::of(model(&choice, &listed.id), Some(listed)));
                }
            }
            Err(why) if is_wanted(&choice, settings, use_now) => offers.problems.push(format!(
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
        let is_shown = is_wanted(&server, settings, use_now)
            || (server.cloud.is_none() && !server.has(Quirk::Router));
        for id in configured.chain(catalogue.ids_at(&server).filter(|_| is_shown)) {
            offers.models.push(Offer::of(model(&server, id), None));
        }
    }
    let mut names = HashSet::new();
    offers
        .models
        .retain(|offer| names.insert(offer.name.clone()));
    offers
        .models
        .sort_by_key(|offer| !offer.served && offer.missing_key.is_some());
    offers
}

/// Returns a warning if neither the provider's list nor the catalogue has this model. With no list
/// and no catalogue for the provider, nothing is known against it.
pub async fn check_name(
    model: &ModelChoice,
    settings: &Settings,
    folders: &Folders,
) -> Option<String> {
    let catalogue = Catalogue::load(folders);
    if catalogue.get(&model.name()).is_some() {
        return None;
    }
    let listed = match model.cloud {
        Some(_) => None,
        None => list(settings, model.clone()).await.models.ok(),
    };
    let ModelChoice { provider, id, .. } = model;
    let (lacks, likely) = match &listed {
        Some(models) if models.iter().any(|listed| listed.is_named(id)) => return None,
        // A server that was started with one model answers to any name.
        Some(models) if models.len() == 1 && model.has(Quirk::ListsLimits) => return None,
        Some(models) => (
            format!("{provider} does not list {id}"),
            nearest(id, models.iter().map(|listed| listed.id.as_str())),
        ),
        None if model.is_new => (
            format!("the catalogue has no {provider}/{id}"),
            nearest(id, catalogue.ids_at(model)),
        ),
        None => return None,
    };
    Some(match likely {
        Some(likely) => format!("{lacks}; if requests fail, try {provider}/{likely}"),
        None => format!("{lacks}, so requests may fail"),
    })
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
