//! Holds the `[permissions]` and `[sandbox]` tables of the settings.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::domain::Domain;

/// These rules say which commands run without asking, and which never run.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(description = "")]
pub struct Permissions {
    #[schemars(with = "Vec<String>")]
    pub allow: Vec<Rule>,
    #[schemars(with = "Vec<String>")]
    pub deny: Vec<Rule>,
    /// Commands that only look run unasked, confined so that they can do nothing else.
    pub read_only_commands: bool,
}

impl Default for Permissions {
    fn default() -> Self {
        Self {
            allow: Vec::new(),
            deny: Vec::new(),
            read_only_commands: true,
        }
    }
}

/// These settings widen what a command in the sandbox may do.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(description = "")]
pub struct SandboxSettings {
    pub network: bool,
    /// Beside the project and the temporary and cache folders.
    pub writable: Vec<String>,
    /// Your own loopback ports that commands may reach, such as that of a database.
    pub ports: Vec<u16>,
    /// Hosts that commands may reach unasked, such as "example.com" or "*.example.com".
    #[schemars(with = "Vec<String>")]
    pub domains: Vec<Domain>,
    /// Hidden entries of your home folder that commands may read, such as "~/.kube".
    pub readable: Vec<String>,
    /// Secret variables that commands get all the same.
    pub variables: Vec<String>,
}

/// A rule holds the words of one simple command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rule {
    pub words: Vec<String>,
    /// The rule ended in a lone `*`, which stands for any further arguments, or none.
    pub open: bool,
}

/// This error holds a text that is not a rule.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the rule \"{0}\" must be one simple command, such as \"cargo test *\"")]
pub struct InvalidRule(String);

impl TryFrom<String> for Rule {
    type Error = InvalidRule;

    fn try_from(text: String) -> Result<Self, InvalidRule> {
        // An operator inside quotes is an argument.
        let is_operator = |word: &String| {
            ["&&", "||", "|", ";", "&", ">", ">>", "<"].contains(&word.as_str())
                && text.split_whitespace().any(|bare| bare == word)
        };
        let mut words = shlex::split(&text).unwrap_or_default();
        if words.is_empty() || words.iter().any(is_operator) {
            return Err(InvalidRule(text));
        }
        let open = words.pop_if(|last| last == "*").is_some();
        Ok(Self { words, open })
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut words: Vec<_> = self.words.iter().map(|word| quoted(word)).collect();
        if self.open {
            words.push("*".into());
        }
        f.write_str(&words.join(" "))
    }
}

/// Quotes a word if it needs that for any reason but a `*`.
fn quoted(word: &str) -> std::borrow::Cow<'_, str> {
    match shlex::try_quote(&word.replace('*', "x")) {
        Ok(quoted) if quoted.len() > word.len() => shlex::try_quote(word).unwrap_or_default(),
        _ => word.into(),
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.to_string()
    }
}
