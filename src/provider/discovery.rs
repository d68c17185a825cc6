//! Finds out which models can be used here, with or without a configuration.

use std::path::Path;
use std::time::Duration;

use futures_util::future::join_all;

use super::Provider;
use crate::config::{CATALOGUE, ModelChoice, ModelFacts, Settings};
use crate::net::is_loopback;

const LOCAL_WAIT: Duration = Duration::from_secs(1);
const REMOTE_WAIT: Duration = Duration::from_secs(10);

pub struct Offer {
    /// `PROVIDER/MODEL`.
    pub name: String,
    pub facts: ModelFacts,
    /// A server lists it. Otherwise only the catalogue does.
    pub served: bool,
}

impl Offer {
    pub fn detail(&self) -> String {
        let parts = [self.facts.to_string(), if self.served { "" } else { "catalogue only" }.into()];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
    }
}

#[derive(Default)]
pub struct Offers {
    pub models: Vec<Offer>,
    pub problems: Vec<String>,
}

/// A model to use when none is configured, and why that one. Nothing is sent anywhere.
pub fn by_key(settings: &Settings) -> Option<(String, String)> {
    settings.provider_names().into_iter().find_map(|name| {
        let provider = settings.provider(name).filter(|provider| provider.has_key())?;
        let set = provider.api_key_env.filter(|variable| crate::config::variable(variable).is_some());
        Some((
            format!("{name}/{}", provider.default_model?),
            set.map_or("it has a key".into(), |variable| format!("{variable} is set")),
        ))
    })
}

/// The same, by asking the servers that usually run on this machine.
pub async fn by_local_server(settings: &Settings) -> Option<(String, String)> {
    let asked = ask(settings, |choice| is_loopback(&choice.base_url)).await;
    asked.into_iter().find_map(|(choice, models)| {
        let (id, _) = models.ok()?.into_iter().next()?;
        Some((
            format!("{}/{id}", choice.provider),
            format!("a server answers at {}", choice.base_url.origin().ascii_serialization()),
        ))
    })
}

/// From each provider that is configured or has a key. With none in `use_now`, local servers are looked for too.
pub async fn offers(settings: &Settings, use_now: Option<&str>) -> Offers {
    let wanted = |choice: &ModelChoice| {
        settings.providers.contains_key(&choice.provider)
            || choice.settings.has_key()
            || use_now == Some(&choice.provider)
    };
    let mut offers = Offers::default();
    for (choice, listed) in
        ask(settings, |choice| wanted(choice) || (use_now.is_none() && is_loopback(&choice.base_url))).await
    {
        match listed {
            Ok(models) => offers.models.extend(models.into_iter().map(|(id, facts)| Offer {
                name: format!("{}/{id}", choice.provider),
                facts,
                served: true,
            })),
            Err(why) if wanted(&choice) => {
                offers.problems.push(format!("{} did not list its models: {why}", choice.provider))
            }
            Err(_) => {}
        }
    }
    for name in settings.models.keys().chain(CATALOGUE.models.keys()) {
        if !offers.models.iter().any(|offer| offer.name == *name) {
            offers.models.push(Offer { name: name.clone(), facts: ModelFacts::default(), served: false });
        }
    }
    for offer in &mut offers.models {
        let known = settings.choose_model(&offer.name, Path::new("")).map(|choice| choice.facts).unwrap_or_default();
        offer.facts = known.or(std::mem::take(&mut offer.facts));
    }
    offers
}

type Listed = Result<Vec<(String, ModelFacts)>, String>;

async fn ask(settings: &Settings, wanted: impl Fn(&ModelChoice) -> bool) -> Vec<(ModelChoice, Listed)> {
    let choices =
        settings.provider_names().into_iter().filter_map(|name| settings.choose_provider(name, Path::new("")).ok());
    let list = async |choice: ModelChoice| {
        let wait = if is_loopback(&choice.base_url) { LOCAL_WAIT } else { REMOTE_WAIT };
        let provider = Provider::new(choice.clone(), settings.limits, None);
        let listed = tokio::time::timeout(wait, provider.models())
            .await
            .map_err(|_| format!("no answer in {} s", wait.as_secs()));
        (choice, listed.and_then(|listed| listed.map_err(|failure| failure.message)))
    };
    join_all(choices.filter(|choice| wanted(choice)).map(list)).await
}
