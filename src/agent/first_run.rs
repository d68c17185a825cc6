//! The guided set-up: pick a provider and a model, try them, and only then write them down.

use tokio_util::sync::CancellationToken;
use toml_edit::{DocumentMut, Item as Entry, Table, value};

use super::{Agent, Ending, Event, Item, Launch, Pick};
use crate::config::{CATALOGUE, ModelChoice, Settings, toml_file};
use crate::conversation::Step;
use crate::conversation::window::Window;
use crate::net::is_loopback;
use crate::provider::{Provider, Remedy, Request};
use crate::text::diff::Diff;
use crate::text::lines::Lines;
use crate::{disk, files};

const DEMO: &str = "demo";
const OTHER: &str = "other";

/// What the user has given so far.
#[derive(Default)]
struct Given {
    provider: String,
    base_url: Option<String>,
    key: Option<String>,
}

impl Agent {
    pub(super) async fn guide(&mut self, stop: &CancellationToken) -> Result<(), Ending> {
        loop {
            let provider = self.pick(self.providers(), stop).await.map_err(|ending| match ending {
                Ending::Unusable(_) => self.no_model(),
                other => other,
            })?;
            if provider == DEMO {
                return self.enter_demo();
            }
            match self.try_provider(provider, stop).await {
                Err(Ending::Failed(why)) => self.warn(format!("nothing was saved, because {why}")),
                done => return done,
            }
        }
    }

    fn providers(&self) -> Pick {
        let settings = &self.setup.settings;
        let item = |name: &str| {
            Item::new(name, settings.provider(name).and_then(|provider| provider.base_url).unwrap_or_default())
        };
        let mut items: Vec<_> = settings.provider_names().into_iter().filter(|name| *name != OTHER).map(item).collect();
        items.insert(0, Item::new(DEMO, "see redraft work first, with a scripted model"));
        items.push(Item::new(OTHER, "any server that speaks OpenAI's Chat Completions"));
        Pick::closed("Set up a model: choose a provider", items)
    }

    async fn try_provider(&mut self, provider: String, stop: &CancellationToken) -> Result<(), Ending> {
        let (mut settings, file) = (self.setup.settings.clone(), self.launch.folders.config_file());
        let failed = |error: crate::config::ConfigError| Ending::Failed(error.to_string());
        let mut given = Given { provider, ..Given::default() };
        let mut needs_address = [OTHER, "azure"].contains(&&*given.provider);
        while std::mem::take(&mut needs_address) || settings.choose_provider(&given.provider, &file).is_err() {
            given.base_url = Some(
                self.pick(Pick::open("The server's base URL, with its http:// or https://", Vec::new()), stop).await?,
            );
            settings.providers.entry(given.provider.clone()).or_default().base_url.clone_from(&given.base_url);
        }
        let choice = settings.choose_provider(&given.provider, &file).map_err(failed)?;
        let models = self.list_with_key(&choice, &settings, &mut given, stop).await?;
        let id = self.pick(Pick::open("Choose a model, or type its name", models), stop).await?;
        let choice = settings.choose_model(&format!("{}/{id}", given.provider), &file).map_err(failed)?;

        (self.emit)(Event::Activity("trying the model"));
        let (name, trial) = (choice.name(), Provider::new(choice, settings.limits, None).with_key(given.key.clone()));
        let window = Window { steps: vec![Step::Note("Say OK.")], intact_from: 0 };
        let request = Request {
            system: "Answer in one word.",
            tools: &self.setup.tools.specs()[..1],
            window,
            cache_key: "trial",
        };
        stop.run_until_cancelled(trial.complete(&request))
            .await
            .ok_or(Ending::Interrupted)?
            .map_err(|failure| Ending::Failed(failure.message))?;

        self.write_down(&name, &given)
            .map_err(|why| Ending::Failed(format!("{} cannot be written: {why}", file.display())))?;
        self.relaunch(Launch { model: None, ..self.launch.clone() })?;
        self.notify(format!("{name} works, and is saved in {}.", file.display()))
    }

    /// Asks for a key where one is needed. A server with no list of models may still have one that works.
    async fn list_with_key(
        &self,
        choice: &ModelChoice,
        settings: &Settings,
        given: &mut Given,
        stop: &CancellationToken,
    ) -> Result<Vec<Item>, Ending> {
        let mut needs_key =
            !choice.settings.has_key() && choice.settings.api_key_env.is_some() && !is_loopback(&choice.base_url);
        loop {
            if needs_key {
                let title = format!("The key for {} (it is kept in a file that only you can read)", choice.provider);
                given.key = Some(self.pick(Pick { secret: true, ..Pick::open(&title, Vec::new()) }, stop).await?);
            }
            (self.emit)(Event::Activity("listing models"));
            let provider = Provider::new(choice.clone(), settings.limits, None).with_key(given.key.clone());
            let mut models = match stop.run_until_cancelled(provider.models()).await.ok_or(Ending::Interrupted)? {
                Ok(models) => models,
                Err(failure) if failure.remedy == Remedy::Key && given.key.is_some() => {
                    return Err(Ending::Failed("the server refused that key".into()));
                }
                Err(failure) if failure.remedy == Remedy::Key => {
                    needs_key = true;
                    continue;
                }
                Err(failure) if matches!(failure.remedy, Remedy::Retry(_)) => {
                    return Err(Ending::Failed(failure.message));
                }
                Err(_) => Vec::new(),
            };
            let known = |id: &str| CATALOGUE.models.get(&format!("{}/{id}", choice.provider)).cloned();
            models.sort_by_key(|(id, _)| (choice.settings.default_model.as_ref() != Some(id), known(id).is_none()));
            return Ok(models
                .into_iter()
                .map(|(id, facts)| Item::new(&id, known(&id).unwrap_or(facts).to_string()))
                .collect());
        }
    }

    /// Whatever else is in the file stays as it is, comments and line ends too.
    fn write_down(&self, model: &str, given: &Given) -> Result<(), Box<dyn std::error::Error>> {
        let folders = &self.launch.folders;
        let path = files::resolve(&self.launch.project, &folders.config_file()).map_err(|(_, error)| error)?;
        let old = files::read_text(&path, "it", u64::MAX)?;
        let (exists, old) = (old.is_some(), old.unwrap_or_default());
        let mut document: DocumentMut = old.view().text().parse()?;
        document["model"] = value(model);
        let key_file = folders.key_file(&crate::tools::portable(&given.provider));
        given.key.as_ref().map(|key| disk::store_with_folder(&key_file, key.as_bytes())).transpose()?;
        for (name, text) in [
            ("base_url", given.base_url.clone()),
            ("api_key_file", given.key.as_ref().map(|_| key_file.display().to_string())),
        ] {
            let Some(text) = text else { continue };
            let mut implicit = Table::new();
            implicit.set_implicit(true);
            document["providers"].or_insert(Entry::Table(implicit))[&given.provider].or_insert(toml_edit::table())
                [name] = value(text);
        }
        toml_file::parse::<Settings>(&document.to_string(), &path)?;
        let new = old.encode(&Diff::new(old.view().clone(), Lines::new(document.to_string()).into()))?;
        Ok(disk::replace(&folders.journal(), &path, exists.then(|| old.bytes()), &new)?)
    }
}
