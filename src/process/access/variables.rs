//! Finds the variables of the user's shell that sandboxed commands do not get as they are.

use crate::config::Settings;
use crate::secrets::{Origin, in_setting, without_password};

/// A variable that holds a secret.
pub struct SecretVariable {
    pub name: String,
    /// An address is passed on without its password. With none, pip would turn from the user's own
    /// index to the public one.
    pub stand_in: Option<String>,
}

pub fn secret_variables(settings: &Settings) -> Vec<SecretVariable> {
    let keys = settings.key_variables();
    let mut found = Vec::new();
    for (name, value) in std::env::vars_os() {
        let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
        let has_secret = |value: &str| !in_setting(&name, value, Origin::Elsewhere, "").is_empty();
        let is_key = keys.iter().any(|key| *key == name);
        let is_passed_on = settings
            .sandbox
            .variables
            .iter()
            .any(|given| *given == name);
        let names_git_setting = name.starts_with("GIT_CONFIG_KEY_") && !value.contains("://");
        let is_secret = is_key || has_secret(&value);
        if !is_secret || is_passed_on || names_git_setting {
            continue;
        }
        let rest = without_password(&value);
        let stand_in = if !is_key && !has_secret(&rest) {
            Some(rest)
        } else if name.starts_with("GIT_CONFIG_") {
            // Git refuses to run if one of its numbered settings is missing.
            Some(String::new())
        } else {
            None
        };
        found.push(SecretVariable {
            name: name.into_owned(),
            stand_in,
        });
    }
    found.sort_by(|one, other| one.name.cmp(&other.name));
    found
}
