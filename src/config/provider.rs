//! Providers: the presets, and the user's settings over them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::{ConfigError, Effort, ModelFacts, Settings};
use crate::text::nearest;

/// Ollama's own default is 4,096, past which it drops the oldest messages without a word.
const OLLAMA_WINDOW: u64 = 32_768;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    #[default]
    #[serde(rename = "openai-chat")]
    Chat,
    #[serde(rename = "openai-responses")]
    Responses,
    Anthropic,
    Gemini,
    Ollama,
}

impl Api {
    pub fn name(self) -> &'static str {
        ["openai-chat", "openai-responses", "anthropic", "gemini", "ollama"][self as usize]
    }
}

/// The ways in which a server departs from Chat Completions as OpenAI speaks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Quirk {
    /// It refuses `stream_options`.
    NoStreamOptions,
    /// It refuses a user message straight after a tool result.
    AnswerAfterResults,
    /// It wants `reasoning_content` back on every assistant message.
    ReplayReasoning,
    /// Reasoning is turned off by `thinking`, not by an effort.
    ThinkingSwitch,
    /// `completion_tokens` leaves reasoning out.
    ReasoningCountedApart,
    /// OpenRouter's `reasoning` object, and cache markers for Claude.
    Router,
    /// A call's arguments come in one lump.
    WholeCalls,
    /// Its list of models gives their limits, so it is read before the first request.
    ListsLimits,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProviderSettings {
    pub api: Option<Api>,
    pub base_url: Option<String>,
    /// A variable that, where set, stands in for the preset's `base_url`.
    base_url_env: Option<String>,
    pub api_key_env: Option<String>,
    other_api_key_env: Option<String>,
    pub api_key_command: Option<Vec<String>>,
    pub api_key_file: Option<String>,
    pub api_key_header: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub proxy: Option<String>,
    pub ca_file: Option<String>,
    pub context_window: Option<u64>,
    pub default_model: Option<String>,
    quirks: Option<Vec<Quirk>>,
}

static PRESETS: LazyLock<Vec<(String, ProviderSettings)>> = LazyLock::new(|| {
    let presets: toml::Table =
        toml::from_str(include_str!("../../assets/providers.toml")).expect("the presets are TOML");
    presets.into_iter().map(|(name, preset)| (name, preset.try_into().expect("a preset has only known keys"))).collect()
});

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl ProviderSettings {
    fn over(self, preset: Self) -> Self {
        let from_variable = self.base_url_env.as_ref().or(preset.base_url_env.as_ref()).and_then(|name| variable(name));
        let other = preset.other_api_key_env.filter(|name| variable(name).is_some());
        let usual = preset.api_key_env.clone().filter(|name| variable(name).is_some()).or(other).or(preset.api_key_env);
        Self {
            api: self.api.or(preset.api),
            base_url: self.base_url.or(from_variable).or(preset.base_url),
            api_key_env: self.api_key_env.or(usual),
            api_key_header: self.api_key_header.or(preset.api_key_header),
            default_model: self.default_model.or(preset.default_model),
            quirks: self.quirks.or(preset.quirks),
            ..self
        }
    }

    pub fn has_key(&self) -> bool {
        self.api_key_command.is_some()
            || self.api_key_file.is_some()
            || self.api_key_env.as_deref().and_then(variable).is_some()
    }
}

/// A model, with its provider's settings checked.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelChoice {
    pub provider: String,
    pub id: String,
    pub api: Api,
    pub base_url: Url,
    pub settings: ProviderSettings,
    pub facts: ModelFacts,
    pub effort: Option<Effort>,
}

impl ModelChoice {
    /// `PROVIDER/MODEL`.
    pub fn name(&self) -> String {
        format!("{}/{}", self.provider, self.id)
    }

    pub fn has(&self, quirk: Quirk) -> bool {
        self.settings.quirks.iter().flatten().any(|known| *known == quirk)
    }

    pub fn sends_calls_whole(&self) -> bool {
        matches!(self.api, Api::Gemini | Api::Ollama) || self.has(Quirk::WholeCalls)
    }
}

impl Settings {
    /// The user's own first, then the presets in their order.
    pub fn provider_names(&self) -> Vec<&str> {
        let presets = PRESETS.iter().map(|(name, _)| name.as_str());
        self.providers
            .keys()
            .map(String::as_str)
            .filter(|name| !presets.clone().any(|preset| preset == *name))
            .chain(presets.clone())
            .collect()
    }

    pub fn provider(&self, name: &str) -> Option<ProviderSettings> {
        let preset = PRESETS.iter().find(|(preset, _)| preset == name).map(|(_, preset)| preset.clone());
        let own = self.providers.get(name).cloned();
        (own.is_some() || preset.is_some()).then(|| own.unwrap_or_default().over(preset.unwrap_or_default()))
    }

    /// The variables that may hold a provider's key.
    pub fn key_variables(&self) -> Vec<String> {
        let all = self.providers.values().chain(PRESETS.iter().map(|(_, preset)| preset));
        let named =
            all.flat_map(|provider| [provider.api_key_env.clone(), provider.other_api_key_env.clone()]).flatten();
        named.chain(["ANTHROPIC_AUTH_TOKEN".into()]).collect()
    }

    /// `file` is only for messages.
    pub fn choose_model(&self, name: &str, file: &Path) -> Result<ModelChoice, ConfigError> {
        let (provider, id) =
            name.split_once('/').filter(|(provider, id)| !provider.is_empty() && !id.is_empty()).ok_or_else(|| {
                ConfigError(format!(
                    "the model \"{name}\" must be written as PROVIDER/MODEL; `redraft models` lists some"
                ))
            })?;
        let mut choice = self.choose_provider(provider, file)?;
        let provider_wide = ModelFacts { context_window: choice.settings.context_window, ..ModelFacts::default() };
        choice.facts =
            self.models.get(name).cloned().unwrap_or_default().or(provider_wide).or(ModelFacts::built_in(name));
        choice.facts.context_window =
            choice.facts.context_window.or((choice.api == Api::Ollama).then_some(OLLAMA_WINDOW));
        Ok(ModelChoice { id: id.into(), ..choice })
    }

    /// A choice with no model in it yet, which is enough to ask for a list of them.
    pub fn choose_provider(&self, provider: &str, file: &Path) -> Result<ModelChoice, ConfigError> {
        let file = file.display();
        let settings = self.provider(provider).ok_or_else(|| {
            let likely = nearest(provider, self.provider_names()).unwrap_or_default();
            ConfigError(format!("the provider \"{provider}\" is not known; did you mean {likely}? If not, add [providers.{provider}] to {file}"))
        })?;
        let api = settings.api.unwrap_or_default();
        let base_url = settings.base_url.as_deref().and_then(|text| address(text, api)).ok_or_else(|| {
            ConfigError(format!("{file}: providers.{provider} needs a base_url that starts with http:// or https://"))
        })?;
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

fn address(text: &str, api: Api) -> Option<Url> {
    // OLLAMA_HOST is usually a bare host, with or without a port.
    let bare = api == Api::Ollama && !text.contains("://");
    let text =
        if bare { format!("http://{text}{}", if text.contains(':') { "" } else { ":11434" }) } else { text.into() };
    Url::parse(&text.replace("//0.0.0.0", "//127.0.0.1")).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_preset_loads_and_a_default_model_has_a_price() {
        assert_eq!(PRESETS.len(), 13);
        for (name, preset) in PRESETS.iter().filter(|(name, _)| name != "openrouter") {
            let priced = |model| ModelFacts::built_in(&format!("{name}/{model}")).price.is_some();
            assert!(preset.default_model.as_ref().is_none_or(priced), "{name}");
        }
    }
}
