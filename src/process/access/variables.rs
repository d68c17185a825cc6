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
        // Git refuses to run if one of its numbered settings is missing.
        let is_needed = name.starts_with("GIT_CONFIG_");
        if settings
            .sandbox
            .variables
            .iter()
            .any(|given| *given == name)
            || name.starts_with("GIT_CONFIG_KEY_") && !value.contains("://")
            || !(is_key || has_secret(&value))
        {
            continue;
        }
        let stand_in = Some(without_password(&value)).filter(|rest| !is_key && !has_secret(rest));
        found.push(SecretVariable {
            stand_in: stand_in.or(is_needed.then(String::new)),
            name: name.into_owned(),
        });
    }
    found.sort_by(|one, other| one.name.cmp(&other.name));
    found
}
