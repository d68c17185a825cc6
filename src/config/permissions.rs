use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Permissions {
    #[schemars(with = "Vec<String>")]
    pub allow: Vec<Rule>,
    #[schemars(with = "Vec<String>")]
    pub deny: Vec<Rule>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    pub network: bool,
    /// Beside the project and the temporary and cache folders.
    pub writable: Vec<String>,
}

/// The words of one simple command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rule {
    pub words: Vec<String>,
    /// It ended in a lone `*`: any further arguments, or none.
    pub open: bool,
}

impl TryFrom<String> for Rule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        // One inside quotes is an argument.
        let is_operator = |word: &String| {
            ["&&", "||", "|", ";", "&", ">", ">>", "<"].contains(&word.as_str())
                && text.split_whitespace().any(|bare| bare == word)
        };
        let mut words = shlex::split(&text)
            .filter(|words| !words.is_empty() && !words.iter().any(is_operator))
            .ok_or(format!("the rule \"{text}\" must be one simple command, such as \"cargo test *\""))?;
        let open = words.pop_if(|last| last == "*").is_some();
        Ok(Self { words, open })
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let quoted = self.words.iter().map(|word| match shlex::try_quote(&word.replace('*', "x")) {
            Ok(quoted) if quoted.len() > word.len() => shlex::try_quote(word).unwrap_or_default(),
            _ => word.into(),
        });
        f.write_str(&quoted.chain(self.open.then_some("*".into())).collect::<Vec<_>>().join(" "))
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.to_string()
    }
}
