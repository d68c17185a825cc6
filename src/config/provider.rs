use std::path::Path;

use serde::Deserialize;
use url::Url;

use super::{ConfigError, Settings};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum Api {
    #[default]
    #[serde(rename = "openai-chat")]
    Chat,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProviderSettings {
    pub api: Api,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub context_window: Option<u64>,
}

/// A model, with its provider's settings checked.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelChoice {
    pub provider: String,
    pub id: String,
    pub base_url: Url,
    pub settings: ProviderSettings,
}

impl ModelChoice {
    /// `PROVIDER/MODEL`.
    pub fn name(&self) -> String {
        format!("{}/{}", self.provider, self.id)
    }
}

const USUAL_KEY_VARIABLES: [&str; 12] = [
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "OPENROUTER_API_KEY",
    "DEEPSEEK_API_KEY",
    "GROQ_API_KEY",
    "MISTRAL_API_KEY",
    "XAI_API_KEY",
    "AZURE_OPENAI_API_KEY",
    "OLLAMA_API_KEY",
];

impl Settings {
    /// The variables that may hold a provider's key.
    pub fn key_variables(&self) -> Vec<String> {
        let configured = self.providers.values().filter_map(|provider| provider.api_key_env.clone());
        configured.chain(USUAL_KEY_VARIABLES.map(String::from)).collect()
    }

    /// The model that `flag` names, or else the configured one. `file` is only for messages.
    pub fn choose_model(&self, flag: Option<&str>, file: &Path) -> Result<ModelChoice, ConfigError> {
        let file = file.display();
        let name = flag.or(self.model.as_deref()).ok_or_else(|| {
            ConfigError(format!(
                "no model is configured. Put this in {file}, or try `redraft demo`:\n\n\
                 model = \"local/my-model\"\n\n[providers.local]\napi = \"openai-chat\"\nbase_url = \"http://127.0.0.1:8080/v1\""
            ))
        })?;
        let (provider, id) = name
            .split_once('/')
            .filter(|(provider, id)| !provider.is_empty() && !id.is_empty())
            .ok_or_else(|| ConfigError(format!("the model \"{name}\" must be written as PROVIDER/MODEL")))?;
        let settings = self.providers.get(provider).cloned().ok_or_else(|| {
            ConfigError(format!("the provider \"{provider}\" is not known; add [providers.{provider}] to {file}"))
        })?;
        let base_url = (settings.base_url.as_deref())
            .and_then(|url| Url::parse(url).ok())
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| {
                ConfigError(format!(
                    "{file}: providers.{provider} needs a base_url that starts with http:// or https://"
                ))
            })?;
        Ok(ModelChoice { provider: provider.into(), id: id.into(), base_url, settings })
    }
}
