//! Holds the settings of providers: the presets, and the user's own over them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::cloud::Cloud;
use super::environment::variable;
use crate::text::is_web_address;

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

/// The ways in which one server differs from others that speak its protocol.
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
    /// It takes `prompt_cache_key`.
    CacheKey,
    /// It wants the output limit as `max_completion_tokens`.
    CompletionTokens,
    /// It sends reasoning as chunks of the content, and wants them back.
    ThinkingChunks,
    /// It can be asked for the notes that Claude writes between calls.
    ProgressNotes,
    /// It can hold a custom tool's input to a grammar.
    Grammars,
    /// Its prices are halved outside DeepSeek's peak hours.
    HalfPriceOffPeak,
    /// It can search the web, with the tool of its protocol's maker.
    WebSearch,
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
    /// A variable with more headers, one `Name: value` to a line.
    headers_env: Option<String>,
    /// These fields are added to each request.
    pub body: serde_json::Map<String, serde_json::Value>,
    /// For Vertex and Bedrock.
    pub region: Option<String>,
    /// For Vertex.
    pub project: Option<String>,
    /// The server of `redraft login`.
    pub sign_in_url: Option<String>,
    pub proxy: Option<String>,
    pub ca_file: Option<String>,
    pub context_window: Option<u64>,
    pub default_model: Option<String>,
    pub(super) quirks: Option<Vec<Quirk>>,
}

/// A provider that redraft knows by name.
pub struct Preset {
    pub name: String,
    pub settings: ProviderSettings,
    pub traits: Traits,
}

/// What only a preset can say. `assets/providers.toml` explains each.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Traits {
    pub cloud: Option<Cloud>,
    pub sign_in: Option<SignInKind>,
}

pub static PRESETS: LazyLock<Vec<Preset>> = LazyLock::new(|| {
    let tables: toml::Table =
        toml::from_str(include_str!("../../assets/providers.toml")).expect("the presets are TOML");
    let mut presets = Vec::new();
    for (name, mut table) in tables {
        let traits = table
            .as_table_mut()
            .and_then(|table| table.remove("traits"));
        presets.push(Preset {
            name,
            settings: table.try_into().expect("a preset has only known keys"),
            traits: traits
                .map(|traits| traits.try_into().expect("so have its traits"))
                .unwrap_or_default(),
        });
    }
    presets
});

/// The ways to sign in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SignInKind {
    Chatgpt,
    Openrouter,
}

pub fn preset(name: &str) -> Option<&'static Preset> {
    PRESETS.iter().find(|preset| preset.name == name)
}

impl ProviderSettings {
    pub(super) fn key_variables(&self) -> impl Iterator<Item = &String> {
        self.api_key_env.iter().chain(&self.other_api_key_env)
    }

    /// Lists the variables that may hold a key. A gateway's key often goes in a header of its own.
    pub(super) fn secret_variables(&self) -> impl Iterator<Item = &String> {
        self.key_variables().chain(&self.headers_env)
    }

    /// Whether the key comes from the variable of this name.
    pub fn takes_key_from(&self, name: &str) -> bool {
        self.api_key_command.is_none()
            && self.api_key_file.is_none()
            && self.api_key_env.as_deref() == Some(name)
    }

    /// Fills in from `preset` what these settings leave out.
    pub(super) fn over(self, preset: Self) -> Self {
        let from_variable = self
            .base_url_env
            .as_ref()
            .or(preset.base_url_env.as_ref())
            .and_then(|name| variable(name));
        let first_set = |settings: &Self| {
            let mut names = settings.key_variables();
            names.find(|name| variable(name).is_some()).cloned()
        };
        let api_key_env = first_set(&self)
            .or(self.api_key_env.clone())
            .or(first_set(&preset))
            .or(preset.api_key_env);
        let headers = self.all_headers(self.headers_env.as_ref().or(preset.headers_env.as_ref()));
        let names_own_key = self.api_key_file.is_some() || self.api_key_env.is_some();
        Self {
            api: self.api.or(preset.api),
            api_key_command: self
                .api_key_command
                .or(preset.api_key_command.filter(|_| !names_own_key)),
            sign_in_url: self.sign_in_url.or(preset.sign_in_url),
            base_url: self.base_url.or(from_variable).or(preset.base_url),
            api_key_env,
            headers,
            api_key_header: self.api_key_header.or(preset.api_key_header),
            default_model: self.default_model.or(preset.default_model),
            quirks: self.quirks.or(preset.quirks),
            ..self
        }
    }

    /// Adds the headers of a variable that has a `Name: value` on each line. The settings' own win.
    fn all_headers(&self, variable_name: Option<&String>) -> BTreeMap<String, String> {
        let listed = variable_name
            .and_then(|name| variable(name))
            .unwrap_or_default();
        let from_variable = listed.lines().filter_map(|line| line.split_once(':'));
        let own = self
            .headers
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()));
        let mut headers = BTreeMap::new();
        for (name, value) in from_variable.chain(own) {
            headers.insert(name.trim().to_lowercase(), value.trim().to_owned());
        }
        headers
    }

    pub(super) fn has_key(&self) -> bool {
        self.api_key_command.is_some()
            || self.api_key_file.is_some()
            || self.api_key_env.as_deref().and_then(variable).is_some()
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
        .filter(is_web_address)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Catalogue, Folders};

    #[test]
    fn every_preset_loads_and_a_default_model_has_a_price() {
        assert_eq!(PRESETS.len(), 16);
        let catalogue = Catalogue::load(&Folders::under("no such folder".as_ref()));
        for Preset { name, settings, .. } in PRESETS.iter() {
            let is_priced = |model| {
                catalogue
                    .get(&format!("{name}/{model}"))
                    .is_some_and(|facts| facts.price.is_some())
            };
            assert!(
                settings.default_model.as_ref().is_none_or(is_priced),
                "{name}"
            );
        }
    }
}
