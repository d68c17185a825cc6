//! Holds the settings of providers: the presets, and the user's own over them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::environment::variable;
use super::models::{Effort, ModelFacts};

/// This names the protocol that a provider speaks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "")]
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
        match self {
            Self::Chat => "openai-chat",
            Self::Responses => "openai-responses",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
            Self::Ollama => "ollama",
        }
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

/// These settings say where a provider is, what it speaks and where its key comes from.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(description = "")]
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

pub static PRESETS: LazyLock<Vec<(String, ProviderSettings)>> = LazyLock::new(|| {
    let presets: toml::Table =
        toml::from_str(include_str!("../../assets/providers.toml")).expect("the presets are TOML");
    presets
        .into_iter()
        .map(|(name, preset)| {
            (
                name,
                preset.try_into().expect("a preset has only known keys"),
            )
        })
        .collect()
});

pub fn preset(name: &str) -> Option<&'static ProviderSettings> {
    PRESETS
        .iter()
        .find(|(known, _)| known == name)
        .map(|(_, preset)| preset)
}

impl ProviderSettings {
    pub(super) fn key_variables(&self) -> impl Iterator<Item = &String> {
        self.api_key_env.iter().chain(&self.other_api_key_env)
    }

    /// Fills in from `preset` what these settings leave out.
    pub(super) fn over(self, preset: Self) -> Self {
        let from_variable = self
            .base_url_env
            .as_ref()
            .or(preset.base_url_env.as_ref())
            .and_then(|name| variable(name));
        let first_set = preset
            .key_variables()
            .find(|name| variable(name).is_some())
            .cloned();
        Self {
            api: self.api.or(preset.api),
            base_url: self.base_url.or(from_variable).or(preset.base_url),
            api_key_env: self.api_key_env.or(first_set).or(preset.api_key_env),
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

/// A choice is a model together with its provider's settings, which have been checked.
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
    /// The name has the form `PROVIDER/MODEL`.
    pub fn name(&self) -> String {
        format!("{}/{}", self.provider, self.id)
    }

    pub fn has(&self, quirk: Quirk) -> bool {
        self.settings
            .quirks
            .iter()
            .flatten()
            .any(|known| *known == quirk)
    }

    pub fn sends_calls_whole(&self) -> bool {
        matches!(self.api, Api::Gemini | Api::Ollama) || self.has(Quirk::WholeCalls)
    }
}

pub fn address(text: &str, api: Api) -> Option<Url> {
    // OLLAMA_HOST is usually a bare host, with or without a port.
    let text = if api == Api::Ollama && !text.contains("://") {
        let port = if text.contains(':') { "" } else { ":11434" };
        format!("http://{text}{port}")
    } else {
        text.into()
    };
    Url::parse(&text.replace("//0.0.0.0", "//127.0.0.1"))
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_preset_loads_and_a_default_model_has_a_price() {
        assert_eq!(PRESETS.len(), 13);
        for (name, preset) in PRESETS.iter().filter(|(name, _)| name != "openrouter") {
            let priced = |model| {
                ModelFacts::built_in(&format!("{name}/{model}"))
                    .price
                    .is_some()
            };
            assert!(preset.default_model.as_ref().is_none_or(priced), "{name}");
        }
    }
}
