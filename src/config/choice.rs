//! Defines a model together with all that it takes to reach it.

use std::path::PathBuf;

use url::Url;

use super::cloud::Cloud;
use super::models::{Effort, ModelFacts};
use super::provider::{Api, ProviderSettings, Quirk, SignInKind};

/// A choice is a model together with its provider's settings, which have been checked.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelChoice {
    pub provider: String,
    pub id: String,
    pub api: Api,
    pub base_url: Url,
    pub cloud: Option<Cloud>,
    pub settings: ProviderSettings,
    /// This is there if the provider offers a sign-in.
    pub sign_in: Option<SignIn>,
    /// What the user has configured.
    pub facts: ModelFacts,
    /// What the catalogue says of it, or else of its family.
    pub catalogued: ModelFacts,
    /// The provider has models in the catalogue, and this is none of them.
    pub is_new: bool,
    pub effort: Option<Effort>,
}

/// How a provider's users can sign in.
#[derive(Clone, Debug, PartialEq)]
pub struct SignIn {
    pub kind: SignInKind,
    pub server: Url,
    pub file: PathBuf,
    /// The user has signed in, and that counts before any key.
    pub is_in_use: bool,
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

    pub fn is_signed_in(&self) -> bool {
        self.sign_in
            .as_ref()
            .is_some_and(|sign_in| sign_in.is_in_use)
    }

    /// Whether requests are paid from a ChatGPT plan, which takes fewer of their fields.
    pub fn uses_plan(&self) -> bool {
        self.sign_in
            .as_ref()
            .is_some_and(|sign_in| sign_in.is_in_use && sign_in.kind == SignInKind::Chatgpt)
    }

    pub fn has_key(&self) -> bool {
        self.is_signed_in() || self.settings.has_key()
    }

    pub fn sends_calls_whole(&self) -> bool {
        matches!(self.api, Api::Gemini | Api::Ollama) || self.has(Quirk::WholeCalls)
    }
}
