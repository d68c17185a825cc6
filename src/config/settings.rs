//! Loads the settings as a whole, and chooses a model from them.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::{Table, Value};

use super::error::ConfigError;
use super::extensions::{Hook, McpServer};
use super::limits::Limits;
use super::mode::Mode;
use super::models::{Effort, ModelFacts};
use super::permissions::{Permissions, SandboxSettings};
use super::provider::{Api, ModelChoice, PRESETS, ProviderSettings, address, preset};
use super::toml_file;
use super::ui::{Keys, Ui};
use crate::text::nearest;

/// Ollama's own default is 4,096, past which it drops the oldest messages without a word.
const OLLAMA_WINDOW: u64 = 32_768;

/// This holds all that a `config.toml` can say.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(description = "")]
pub struct Settings {
    pub model: Option<String>,
    pub fallback_model: Option<String>,
    pub effort: Option<Effort>,
    pub mode: Mode,
    pub providers: BTreeMap<String, ProviderSettings>,
    pub models: BTreeMap<String, ModelFacts>,
    pub limits: Limits,
    pub permissions: Permissions,
    pub sandbox: SandboxSettings,
    pub mcp: BTreeMap<String, McpServer>,
    pub hooks: Vec<Hook>,
    pub ui: Ui,
    pub keys: BTreeMap<String, Keys>,
}

impl Settings {
    /// Loads the user's settings, with a trusted project's over them. Lists add up.
    pub fn load(user: &Path, project: Option<&Path>) -> Result<Self, ConfigError> {
        let user_source = toml_file::read(user)?.unwrap_or_default();
        let settings: Self = toml_file::parse(&user_source, user)?;
        let Some(project) = project else {
            return Ok(settings);
        };
        let Some(source) = toml_file::read(project)? else {
            return Ok(settings);
        };
        let own: Self = toml_file::parse(&source, project)?;
        if !own.providers.is_empty() {
            let why =
                "a project may not define providers, since keys and code would go where it says";
            return Err(ConfigError(format!(
                "{}: {why}; move them to {}",
                project.display(),
                user.display()
            )));
        }
        let mut merged: Table = toml_file::parse(&user_source, user)?;
        overlay(&mut merged, toml_file::parse(&source, project)?);
        let mut merged: Self = merged
            .try_into()
            .map_err(|error| ConfigError(format!("{}: {error}", project.display())))?;
        // A server is replaced whole: the user's headers must not go to the project's address.
        merged.mcp.extend(own.mcp);
        Ok(merged)
    }

    /// The user's own providers come first, then the presets in their order.
    pub fn provider_names(&self) -> Vec<&str> {
        let own = self.providers.keys().filter(|name| preset(name).is_none());
        let presets = PRESETS.iter().map(|(name, _)| name);
        own.chain(presets).map(String::as_str).collect()
    }

    pub fn provider(&self, name: &str) -> Option<ProviderSettings> {
        let preset = preset(name).cloned();
        let own = self.providers.get(name).cloned();
        if own.is_none() && preset.is_none() {
            return None;
        }
        Some(own.unwrap_or_default().over(preset.unwrap_or_default()))
    }

    /// Lists the variables that may hold a provider's key.
    pub fn key_variables(&self) -> Vec<String> {
        let all = self
            .providers
            .values()
            .chain(PRESETS.iter().map(|(_, preset)| preset));
        let named = all.flat_map(ProviderSettings::key_variables).cloned();
        named.chain(["ANTHROPIC_AUTH_TOKEN".into()]).collect()
    }

    /// `file` is only for messages.
    pub fn choose_model(&self, name: &str, file: &Path) -> Result<ModelChoice, ConfigError> {
        let Some((provider, id)) = name
            .split_once('/')
            .filter(|(provider, id)| !provider.is_empty() && !id.is_empty())
        else {
            return Err(ConfigError(format!(
                "the model \"{name}\" must be written as PROVIDER/MODEL; `redraft models` lists \
                 some"
            )));
        };
        let mut choice = self.choose_provider(provider, file)?;
        let provider_wide = ModelFacts {
            context_window: choice.settings.context_window,
            ..ModelFacts::default()
        };
        choice.facts = self
            .models
            .get(name)
            .cloned()
            .unwrap_or_default()
            .or(provider_wide)
            .or(ModelFacts::built_in(name));
        if choice.api == Api::Ollama && choice.facts.context_window.is_none() {
            choice.facts.context_window = Some(OLLAMA_WINDOW);
        }
        Ok(ModelChoice {
            id: id.into(),
            ..choice
        })
    }

    /// Makes a choice with no model in it yet, which is enough to ask for a list of them.
    pub fn choose_provider(&self, provider: &str, file: &Path) -> Result<ModelChoice, ConfigError> {
        let file = file.display();
        let Some(settings) = self.provider(provider) else {
            let likely = nearest(provider, self.provider_names()).unwrap_or_default();
            return Err(ConfigError(format!(
                "the provider \"{provider}\" is not known; did you mean {likely}? If not, add \
                 [providers.{provider}] to {file}"
            )));
        };
        let api = settings.api.unwrap_or_default();
        let Some(base_url) = settings
            .base_url
            .as_deref()
            .and_then(|text| address(text, api))
        else {
            return Err(ConfigError(format!(
                "{file}: providers.{provider} needs a base_url that starts with http:// or https://"
            )));
        };
        Ok(ModelChoice {
            provider: provider.into(),
            id: String::new(),
            api,
            base_url,
            settings,
            facts: ModelFacts::default(),
            effort: self.effort,
        })
    }
}

fn overlay(base: &mut Table, over: Table) {
    for (key, value) in over {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(base)), Value::Table(over)) => overlay(base, over),
            (Some(Value::Array(base)), Value::Array(more)) => base.extend(more),
            (_, value) => {
                base.insert(key, value);
            }
        }
    }
}
