//! Searches the web, through the model's own provider or through a service that the user has set.
//!
//! A provider is asked in a request of its own. Its encrypted results thus stay out of the session,
//! which can still go on with any other model.

mod results;
mod through_provider;
mod through_service;

use std::sync::Arc;

pub use results::Results;

use crate::config::{Limits, SearchService, SearchSettings};
use crate::conversation::Usage;
use crate::provider::Provider;

/// The party that answers a search.
pub struct Searcher<'a> {
    settings: &'a SearchSettings,
    party: Party<'a>,
}

enum Party<'a> {
    Provider(&'a Provider, through_provider::Maker),
    Service(through_service::Service),
}

/// What has come of a search. One that has failed may have cost something too.
pub struct Searched {
    pub results: Result<Results, String>,
    pub usage: Usage,
}

impl<'a> Searcher<'a> {
    /// Returns `None` if there is nobody to ask.
    pub fn new(settings: &'a SearchSettings, provider: Option<&'a Arc<Provider>>) -> Option<Self> {
        use through_service::Service;
        let party = match settings.service {
            SearchService::Off => return None,
            SearchService::Provider => {
                Party::Provider(provider?, through_provider::Maker::of(provider?.model())?)
            }
            SearchService::Brave => Party::Service(Service::Brave),
            SearchService::Exa => Party::Service(Service::Exa),
            SearchService::Tavily => Party::Service(Service::Tavily),
            SearchService::Searxng => Party::Service(Service::Searxng),
        };
        Some(Self { settings, party })
    }

    pub fn name(&self) -> &str {
        match self.party {
            Party::Provider(provider, _) => &provider.model().provider,
            Party::Service(service) => service.name(),
        }
    }

    /// The query has to be masked.
    pub async fn search(&self, query: &str, limits: &Limits) -> Searched {
        match self.party {
            Party::Provider(provider, maker) => {
                maker.search(query, provider, self.settings.price).await
            }
            Party::Service(service) => service.search(query, self.settings, limits).await,
        }
    }
}
