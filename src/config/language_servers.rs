//! Holds the `[lsp.NAME]` tables of the settings, and their presets.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;

/// Under a preset's name, give only what differs from the preset.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LanguageServer {
    pub command: Vec<String>,
    /// It checks the files whose names end in these.
    pub extensions: Vec<String>,
    /// The server's own settings.
    pub settings: serde_json::Map<String, serde_json::Value>,
}

static PRESETS: LazyLock<BTreeMap<String, LanguageServer>> = LazyLock::new(|| {
    toml::from_str(include_str!("../../assets/language-servers.toml"))
        .expect("the presets have only known keys")
});

impl LanguageServer {
    /// Fills in what is left out from the preset of this name. An error says what is still missing.
    pub(super) fn complete(&mut self, name: &str) -> Result<(), String> {
        let preset = PRESETS.get(name).cloned().unwrap_or_default();
        if self.command.is_empty() {
            self.command = preset.command;
        }
        if self.extensions.is_empty() {
            self.extensions = preset.extensions;
        }
        for (key, value) in preset.settings {
            self.settings.entry(key).or_insert(value);
        }
        if self.command.is_empty() || self.extensions.is_empty() {
            let presets: Vec<&str> = PRESETS.keys().map(String::as_str).collect();
            return Err(format!(
                "lsp.{name} needs `command` and `extensions`, or the name of a preset: {}",
                presets.join(", ")
            ));
        }
        Ok(())
    }

    pub fn checks(&self, path: &Path) -> bool {
        let Some(extension) = path.extension() else {
            return false;
        };
        self.extensions
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known.trim_start_matches('.')))
    }
}
