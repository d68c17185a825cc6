//! Holds the `[permissions]` and `[sandbox]` tables of the settings.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::claude_names;
use super::domain::Domain;
use crate::text::visible::invisible_hint;

/// These rules say which commands run without asking, and which never run.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(description = "")]
pub struct Permissions {
    #[schemars(with = "Vec<String>")]
    pub allow: Vec<Rule>,
    #[schemars(with = "Vec<String>")]
    #[serde(deserialize_with = "deny_rules")]
    pub deny: Vec<Rule>,
    /// Commands that only look run unasked, confined so that they can do nothing else.
    pub read_only_commands: bool,
}

/// A deny rule keeps a last `:*`, by which it catches more than an allow rule covers.
fn deny_rules<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Rule>, D::Error> {
    let rule = |text: String| Rule::try_from(inside("Bash", &text).unwrap_or(&text).to_owned());
    let rules: Result<_, _> = Vec::deserialize(from)?.into_iter().map(rule).collect();
    rules.map_err(serde::de::Error::custom)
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
        let text = from_other_agent(&text).unwrap_or(text);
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

/// Returns what stands in the brackets of a rule such as `Bash(…)`.
fn inside<'a>(tool: &str, rule: &'a str) -> Option<&'a str> {
    rule.trim()
        .strip_prefix(tool)?
        .trim_start()
        .strip_prefix('(')?
        .strip_suffix(')')
}

/// Reads Claude Code's `Bash(git tag:*)`, and Cursor's `Shell(git)`.
fn from_other_agent(text: &str) -> Option<String> {
    if matches!(text, "Bash" | "Shell") {
        return Some("*".into());
    }
    if let Some(command) = inside("Bash", text) {
        return Some(match command.strip_suffix(":*") {
            Some(start) => format!("{start} *"),
            None => command.into(),
        });
    }
    let command = inside("Shell", text)?;
    Some(match command.split_once(':') {
        Some((program, arguments)) => format!("{program} {arguments}"),
        None => format!("{command} *"),
    })
}

impl Rule {
    /// Says why the rule can match no command, if that is so.
    pub fn fault(&self) -> Option<String> {
        let text = self.words.join(" ");
        let hint = invisible_hint(&text);
        if !hint.is_empty() {
            return Some(format!("the rule \"{text}\" can match no command{hint}"));
        }
        let first = self.words.first()?;
        let tool = first.split('(').next().unwrap_or_default();
        let is_tool = first.contains('(') || first.starts_with("mcp__") || is_name_of_tool(tool);
        if !is_tool {
            return None;
        }
        let advice = match tool {
            "Read" | "read_file" => "name the file in .redraftignore",
            "WebFetch" | "fetch_url" => "answer the question about the host",
            "WebSearch" | "web_search" => "choose a `service` under [search], which may be \"off\"",
            _ if tool.starts_with("mcp__") => "use the server's `include` or `exclude`",
            _ => "use a mode, or a before_tool hook",
        };
        Some(format!(
            "the rule \"{text}\" names a tool, and rules are for commands; remove it, and {advice}"
        ))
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

/// Other agents' rules can name a tool, so people write its name where a program belongs.
fn is_name_of_tool(name: &str) -> bool {
    let mut known = claude_names::TOOLS.iter();
    matches!(name, "NotebookEdit" | "apply_patch")
        || known.any(|&(theirs, ours)| name == theirs || name == ours)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_agents_rule_is_read_or_has_a_fault() {
        for (written, meant) in [
            ("Bash(git tag:*)", "git tag *"),
            ("Bash(git push *)", "git push *"),
            ("Bash(npm run build)", "npm run build"),
            ("Bash", "*"),
            ("Shell(rm)", "rm *"),
            ("Shell(curl:*)", "curl *"),
            ("npm run test:*", "npm run test:*"),
        ] {
            let rule = Rule::try_from(written.to_owned()).unwrap();
            assert_eq!((rule.to_string(), rule.fault()), (meant.into(), None));
        }
        for (written, fault) in [
            ("Read(./.env)", ".redraftignore"),
            ("Bash(git tag", "names a tool"),
            ("WebSearch", "names a tool"),
            ("mcp__tracker__close", "`exclude`"),
            ("git\u{a0}push *", "character 4 is the invisible U+00A0"),
        ] {
            let found = Rule::try_from(written.to_owned()).unwrap().fault().unwrap();
            assert!(found.contains(fault), "{found}");
        }
    }
}
