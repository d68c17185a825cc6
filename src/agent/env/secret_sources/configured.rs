//! Gathers the secrets of the user's variables and of redraft's own configuration.

use crate::config::{McpServer, Settings, variable};
use crate::project::Project;
use crate::provider::{key_in_file, sign_in};
use crate::secrets::{Origin, Secret, arguments_as_settings, could_be_secret, in_setting};
use crate::workspace::Workspace;

/// A shorter word is a dummy key for a local server, such as "ollama", and would blot out ordinary text.
const MIN_WORD_BYTES: usize = 12;

/// The parts of a setup that secrets come from.
pub struct Places<'a> {
    pub project: &'a Project,
    pub settings: &'a Settings,
    pub workspace: &'a Workspace,
    /// Some of these have come from a command, and are stored nowhere.
    pub keys_in_use: Vec<String>,
}

/// Providers' keys and the tokens of sign-ins, which may be renewed at any moment. This reads files.
pub fn keys(places: &Places<'_>) -> Vec<Secret> {
    let settings = places.settings;
    let key = |name: &str, value: String| Secret::new(name, &value, "redraft's keys");
    let mut keys = Vec::new();
    for name in settings.key_variables() {
        keys.extend(variable(&name).map(|value| key(&name, value)));
    }
    let providers = settings.providers.values();
    let in_files = providers.filter_map(|provider| key_in_file(provider.api_key_file.as_ref()?));
    let unnamed = in_files
        .chain(places.keys_in_use.clone())
        .chain(sign_in::secrets(places.project.folders()))
        .chain(crate::mcp::oauth::secrets(places.project.folders()));
    keys.extend(unnamed.map(|value| key("key", value)));
    keys.retain(|key| {
        key.value.len() >= MIN_WORD_BYTES || (could_be_secret(&key.value) && !key.is_word())
    });
    keys
}

pub fn in_variables_and_settings(places: &Places<'_>) -> Vec<Secret> {
    let mut secrets = Vec::new();
    for (name, value) in std::env::vars_os() {
        let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
        secrets.extend(in_setting(
            &name,
            &value,
            Origin::Elsewhere,
            "your variables",
        ));
    }
    for (name, provider) in &places.settings.providers {
        let place = format!("the provider {name}");
        let addresses = provider.base_url.iter().chain(&provider.proxy);
        let addresses = addresses.map(|address| ("address", address));
        let headers = provider
            .headers
            .iter()
            .map(|(name, value)| (name.as_str(), value));
        for (name, value) in addresses.chain(headers) {
            secrets.extend(in_setting(name, value, Origin::Elsewhere, &place));
        }
    }
    if let Some(address) = &places.settings.search.base_url {
        secrets.extend(in_setting(
            "address",
            address,
            Origin::Elsewhere,
            "the search service",
        ));
    }
    for (name, server) in &places.settings.mcp {
        secrets.extend(of_server(server, &format!("the MCP server {name}")));
    }
    secrets
}

fn of_server(server: &McpServer, place: &str) -> Vec<Secret> {
    let named = server.env.iter().chain(&server.headers);
    let mut settings = Vec::from_iter(named.map(|(name, value)| (name.as_str(), value.as_str())));
    settings.extend(server.url.as_deref().map(|address| ("address", address)));
    settings.extend(
        server
            .client_secret
            .as_deref()
            .map(|secret| ("client_secret", secret)),
    );
    settings.extend(arguments_as_settings(&server.command));
    let secrets_in = |(name, value): (&str, &str)| {
        let value = server.expand(value).unwrap_or(value.into());
        in_setting(name, &value, Origin::PlaceForSecrets, place)
    };
    let in_file = server
        .env_from_file
        .iter()
        .flat_map(|(name, value)| in_setting(name, value, Origin::PlaceForSecrets, place));
    settings
        .into_iter()
        .flat_map(secrets_in)
        .chain(in_file)
        .collect()
}
