//! Finding a model when none is configured, and switching.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{Agent, Ending, Event, Item, Launch, Pick, Setup};
use crate::provider::{Provider, discovery};

impl Agent {
    /// The model in use. With none configured it looks for one, and failing that asks.
    pub(super) async fn provider(&mut self, stop: &CancellationToken) -> Result<Arc<Provider>, Ending> {
        if self.setup.provider.is_none() {
            (self.emit)(Event::Activity("looking for a model"));
            let found = match discovery::by_key(&self.setup.settings) {
                None => stop
                    .run_until_cancelled(discovery::by_local_server(&self.setup.settings))
                    .await
                    .ok_or(Ending::Interrupted)?,
                found => found,
            };
            match found {
                Some((name, why)) => {
                    self.relaunch(Launch { found_model: Some(name.clone()), ..self.launch.clone() })?;
                    (self.emit)(Event::Notice(format!(
                        "Using {name}, because {why}. Set `model` in the configuration to choose another."
                    )));
                }
                None => self.guide(stop).await?,
            }
        }
        self.setup.provider.clone().ok_or_else(|| self.no_model())
    }

    pub(super) fn no_model(&self) -> Ending {
        Ending::Unusable(format!(
            "no model is set up. Run `redraft` for a guided set-up, set a key such as ANTHROPIC_API_KEY, or put `model = \"PROVIDER/MODEL\"` in {}",
            self.launch.folders.config_file().display()
        ))
    }

    /// Changes nothing unless the new launch loads.
    pub(super) fn relaunch(&mut self, launch: Launch) -> Result<(), Ending> {
        self.setup = Arc::new(
            Setup::load(&launch, &self.hub, Some(&self.setup)).map_err(|error| Ending::Failed(error.to_string()))?,
        );
        self.launch = launch;
        self.show_status();
        Ok(())
    }

    pub(super) async fn switch_model(&mut self, name: Option<String>, stop: &CancellationToken) -> Result<(), Ending> {
        let name = match name {
            Some(name) => name,
            None => {
                (self.emit)(Event::Activity("listing models"));
                let in_use = self.setup.provider.as_ref().map(|provider| provider.model().provider.as_str());
                let offers = stop
                    .run_until_cancelled(discovery::offers(&self.setup.settings, in_use))
                    .await
                    .ok_or(Ending::Interrupted)?;
                for problem in offers.problems {
                    self.warn(problem);
                }
                let items = offers.models.into_iter().map(|offer| Item::new(&offer.name, offer.detail())).collect();
                self.pick(Pick::open("Model, as PROVIDER/MODEL", items), stop).await?
            }
        };
        self.relaunch(Launch { model: Some(name.clone()), ..self.launch.clone() })?;
        self.notify(format!("Using {name} until redraft ends."))
    }
}
