//! Reads what a custom agent may not do, as Claude Code, opencode and Cursor write it.
//!
//! A limit that redraft cannot hold exactly is held more tightly, and the user is told.

use std::collections::BTreeSet;

use super::front_matter::Document;

const ALLOWED: [&str; 3] = ["tools", "allowed-tools", "allowedTools"];
const DENIED: [&str; 2] = ["disallowedTools", "disallowed-tools"];
const MAX_REQUESTS: [&str; 5] = ["maxTurns", "max_turns", "steps", "maxSteps", "max_steps"];
/// A key that redraft does not know is taken for a limit if it has one of these in it.
const LIMIT_WORDS: [&str; 9] = [
    "tool",
    "permission",
    "allow",
    "deny",
    "only",
    "sandbox",
    "hook",
    "isolation",
    "restrict",
];
/// To opencode these are one right, so each stands for those that its table does not name.
const EDITING: [&str; 3] = ["edit", "write", "patch"];

/// What an agent's file takes away from it.
#[derive(Clone, Debug, Default)]
pub struct AgentLimits {
    /// `None` stands for all the tools.
    pub tools: Option<Vec<String>>,
    pub denied_tools: Vec<String>,
    /// It works in plan mode, whatever the user's mode is.
    pub only_plans: bool,
    pub max_requests: Option<u32>,
    /// The keys that have had an effect.
    pub(super) keys: Vec<String>,
    /// Each says how a limit is held more tightly than it is written.
    pub(super) tightenings: Vec<String>,
}

impl AgentLimits {
    pub(super) fn of(document: &Document<'_>) -> Self {
        let mut limits = Self::default();
        for key in document.keys() {
            if limits.keys.iter().any(|known| known == key) {
                limits.fall_back_to_plan_mode(&format!("a second `{key}`"));
            } else if limits.read(key, document) {
                limits.keys.push(key.into());
            }
        }
        limits
    }

    /// Returns whether the key has had an effect.
    fn read(&mut self, key: &str, document: &Document<'_>) -> bool {
        let Some(value) = document.field(key) else {
            return false;
        };
        match (key, document.table(key)) {
            ("tools" | "permission", Some(table)) => self.read_table(&table),
            ("permission", None) => self.read_table(&[("*".into(), value)]),
            _ if ALLOWED.contains(&key) => {
                let names = self.names(key, document);
                self.allow_only(names);
            }
            (_, None) if DENIED.contains(&key) => {
                let names = self.names(key, document);
                self.denied_tools.extend(names);
            }
            _ if MAX_REQUESTS.contains(&key)
                && let Ok(most @ 1..) = value.parse() =>
            {
                self.max_requests = Some(most)
            }
            ("permissionMode", _) if value.eq_ignore_ascii_case("plan") => self.only_plans = true,
            // Its other values are about asking less, which the user's own mode decides.
            ("permissionMode", _) => return false,
            ("readonly", _) => {
                self.only_plans |= !matches!(&*value.to_lowercase(), "false" | "no" | "off")
            }
            _ if MAX_REQUESTS.contains(&key)
                || LIMIT_WORDS
                    .iter()
                    .any(|word| key.to_lowercase().contains(word)) =>
            {
                self.fall_back_to_plan_mode(&format!("`{key}`"));
            }
            _ => return false,
        }
        true
    }

    fn names(&mut self, key: &str, document: &Document<'_>) -> Vec<String> {
        let names = document.list(key).unwrap_or_default();
        let mut tools = BTreeSet::from_iter(
            names
                .iter()
                .filter_map(|name| Some(name.split_once('(')?.0)),
        );
        // A tool that is also named by itself is allowed or denied whole, as it is written.
        tools.retain(|tool| !names.iter().any(|name| name == tool));
        for tool in tools {
            self.tightenings.push(format!(
                "it gets no {tool} at all, since redraft cannot hold it to a pattern"
            ));
        }
        names
    }

    fn allow_only(&mut self, mut names: Vec<String>) {
        if let Some(earlier) = &self.tools {
            names.retain(|name| earlier.contains(name));
        }
        self.tools = Some(names);
    }

    /// Reads opencode's tables, in which `*` stands for the tools that are not named.
    fn read_table(&mut self, table: &[(String, String)]) {
        let mut allowed = Vec::new();
        let mut allows_others = true;
        for (name, value) in table {
            let mut names = vec![name.clone()];
            if EDITING.contains(&name.as_str()) {
                let unnamed = EDITING
                    .into_iter()
                    .filter(|other| table.iter().all(|(name, _)| name != other));
                names.extend(unnamed.map(String::from));
            }
            let value = value.to_lowercase().replace(['"', '\'', ' ', '{', '}'], "");
            let value = value.strip_prefix("*:").unwrap_or(&value);
            if matches!(value, "true" | "allow") {
                allowed.extend(names);
                continue;
            }
            if name == "external_directory" {
                self.fall_back_to_plan_mode(&format!("`{name}`"));
                continue;
            }
            if !matches!(value, "false" | "deny") {
                self.tightenings.push(format!(
                    "`{name}` is denied, since redraft can only allow or deny an agent a whole tool"
                ));
            }
            if name == "*" {
                allows_others = false;
            } else {
                self.denied_tools.extend(names);
            }
        }
        if !allows_others {
            self.allow_only(allowed);
        }
    }

    fn fall_back_to_plan_mode(&mut self, what: &str) {
        self.only_plans = true;
        self.tightenings.push(format!(
            "it works in plan mode, since redraft cannot hold it to {what}"
        ));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(fields: &str) -> String {
        let text = format!("---\n{fields}\n---\n");
        let limits = AgentLimits::of(&Document::parse(&text, "a".as_ref()).unwrap());
        let mut words = Vec::from_iter(
            limits
                .tools
                .map(|names| format!("only({})", names.join(","))),
        );
        words.extend(limits.denied_tools.iter().map(|name| format!("-{name}")));
        words.extend(limits.only_plans.then(|| "plans".into()));
        words.extend(limits.max_requests.map(|most| most.to_string()));
        words.extend(limits.tightenings.iter().map(|_| "warns".into()));
        words.join(" ")
    }

    #[test]
    fn a_limit_is_held_or_tightened_and_never_lifted() {
        for (fields, expected) in [
            ("tools: Read,\u{a0}Grep\ncolor: red", "only(Read,Grep)"),
            (
                "tools:\n  - Read\n  - Bash(git:*)",
                "only(Read,Bash(git:*)) warns",
            ),
            ("tools\u{200b}: Read", "only(Read)"),
            (
                "tools:\n  write: false # no\n  bash: true",
                "-write -edit -patch",
            ),
            ("tools: { \"*\": false, read: true }", "only(read)"),
            (
                "permission:\n  bash:\n    \"*\": ask\n    ls: allow\n  webfetch: deny",
                "-bash -webfetch warns",
            ),
            (
                "permission: { bash: { a: deny, b: allow }, read: allow }",
                "-bash warns",
            ),
            ("permission:\n  bash:\n    \"*\": allow", ""),
            ("tools: { write: true, edit: true, patch: false }", "-patch"),
            ("tools: [\n  Bash(a:*),\n  Bash\n]", "only(Bash(a:*),Bash)"),
            ("permission: deny", "only()"),
            ("permission: allow\npermissionMode: acceptEdits", ""),
            (
                "permissions:\n  - action: edit\n    effect: deny",
                "plans warns",
            ),
            ("disallowedTools:\n  Bash: true", "plans warns"),
            ("readonly: true", "plans"),
            ("readonly: false", ""),
            ("read_only: true", "plans warns"),
            ("steps: 5", "5"),
            ("maxTurns: few", "plans warns"),
            ("tools: Read\ntools: Grep", "only(Read) plans warns"),
        ] {
            assert_eq!(summary(fields), expected, "{fields}");
        }
    }
}
